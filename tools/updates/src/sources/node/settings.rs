//! Settings in the form of `.npmrc`, which pnpm and bun read too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dot_tree::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::http::{Login, Logins, Route, Server, Trouble};
use crate::{Cx, disk};

/// The keys of a manager's answer that are worth keeping, as [`key`] spells them. None is a secret.
const KEPT: [&str; 11] = [
    "cache",
    "tag",
    "before",
    "minreleaseage",
    "minreleaseageexclude",
    "minimumreleaseage",
    "minimumreleaseageexclude",
    "prefix",
    "userconfig",
    "globalconfig",
    "npmversion",
];

/// Each key's values. Only a list has more than one.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Settings(BTreeMap<String, Vec<String>>);

/// Where a manager's packages come from.
pub(super) struct Registries {
    /// What the manager has said, which holds no secret.
    pub(super) told: Settings,
    /// What its files and variables say now, credentials included.
    pub(super) written: Settings,
}

/// One spelling for `min-release-age`, `minReleaseAge` and `MIN_RELEASE_AGE`.
fn key(name: &str) -> String {
    if name.starts_with(['/', '@']) {
        return name.to_owned();
    }
    name.replace(['-', '_'], "").to_lowercase()
}

fn is_registry(key: &str) -> bool {
    key == "registry" || (key.starts_with('@') && key.ends_with(":registry"))
}

impl Settings {
    /// What may be stored of the answer to `config list --json`.
    pub(super) fn from_answer(answer: &BTreeMap<String, Value>) -> Self {
        let word = |value: &Value| match value {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        let mut settings = Settings::default();
        for (name, value) in answer {
            let key = key(name);
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let values = values.iter().filter_map(word);
            if is_registry(&key) {
                settings.0.insert(key, values.map(|address| Login::strip(&address)).collect());
            } else if KEPT.contains(&key.as_str()) {
                settings.0.insert(key, values.collect());
            }
        }
        settings
    }

    /// Drops the addresses that can be read from `written` at each check, since a path may be a token.
    pub(super) fn forget_addresses_in(&mut self, written: &Settings) {
        let plain = |address: &str| Login::strip(address).trim_end_matches('/').to_owned();
        self.0.retain(|key, values| {
            let told = values.last().map(|address| plain(address));
            !is_registry(key) || told != written.get(key).map(plain)
        });
    }

    /// What `files` say, the weakest first, and over that the variables that start with `prefix`.
    pub(super) fn read(cx: &Cx, files: &[PathBuf], prefix: &str) -> Result<Self> {
        let mut settings = Settings::default();
        for file in files {
            settings.read_file(cx, file)?;
        }
        settings.read_variables(cx, prefix);
        Ok(settings)
    }

    /// Adds what `file` says, in place of what was set before.
    pub(super) fn read_file(&mut self, cx: &Cx, file: &Path) -> Result<()> {
        if let Some(text) = disk::text(file)? {
            self.0.extend(Settings::parse(&text, &cx.variables()).0);
        }
        Ok(())
    }

    /// Adds the variables that start with `prefix`, such as `npm_config_`, in any letter case.
    fn read_variables(&mut self, cx: &Cx, prefix: &str) {
        for (name, value) in cx.variables() {
            if let Some((start, rest)) = name.split_at_checked(prefix.len())
                && start.eq_ignore_ascii_case(prefix)
                && !value.is_empty()
            {
                self.set(rest, value);
            }
        }
    }

    pub(super) fn set(&mut self, name: &str, value: String) {
        self.set_list(name, vec![value]);
    }

    pub(super) fn set_list(&mut self, name: &str, values: Vec<String>) {
        self.0.insert(key(name), values);
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        let value = self.list(name).last()?;
        Some(value.as_str()).filter(|value| !["", "null", "false"].contains(value))
    }

    pub(super) fn list(&self, name: &str) -> &[String] {
        self.0.get(&key(name)).map(Vec::as_slice).unwrap_or_default()
    }

    pub(super) fn path(&self, cx: &Cx, name: &str) -> Option<PathBuf> {
        Some(cx.dirs().expand(self.get(name)?))
    }

    /// Only the addresses of registries.
    fn registries(&self) -> Self {
        let registries = self.0.iter().filter(|(key, _)| is_registry(key));
        Settings(registries.map(|(key, values)| (key.clone(), values.clone())).collect())
    }

    /// A general INI parser would end a key at its colon, as in `//host/:_authToken`.
    fn parse(text: &str, variables: &BTreeMap<String, String>) -> Self {
        let mut settings = Settings::default();
        let lines = text.split(['\n', '\r']).map(str::trim);
        // npm takes no setting from below a section's heading.
        for line in lines.take_while(|line| !line.starts_with('[')) {
            let Some((name, value)) = line.split_once('=') else { continue };
            let name = expand(&unquote(name), variables);
            let value = expand(&unquote(value), variables);
            match name.strip_suffix("[]") {
                Some(list) => settings.0.entry(key(list)).or_default().push(value),
                None if name.is_empty() => {}
                None => settings.set(&name, value),
            }
        }
        settings
    }

    /// The login for the longest start of `url` that has one, as in `//host/path/:_authToken`.
    fn login(&self, url: &Url) -> Option<Login> {
        let whole = format!("//{}{}", url.authority(), url.path());
        let mut starts = Vec::new();
        for (slash, _) in whole.match_indices('/').skip(2) {
            starts.extend([&whole[..slash], &whole[..=slash]]);
        }
        starts.into_iter().rev().find_map(|start| {
            let get = |name: &str| self.get(&format!("{start}:{name}"));
            if let Some(token) = get("_authToken") {
                return Some(Login::bearer(token));
            }
            if let Some(encoded) = get("_auth") {
                return Some(Login::verbatim(format!("Basic {encoded}")));
            }
            let password = BASE64_STANDARD.decode(get("_password")?).ok()?;
            Some(Login::basic(get("username")?, &String::from_utf8_lossy(&password)))
        })
    }
}

/// A value without its quotes, or without the comment after it.
fn unquote(text: &str) -> String {
    let text = text.trim();
    let single_quoted = || Some(text.strip_prefix('\'')?.strip_suffix('\'')?.to_owned());
    let bare = || text.split([';', '#']).next().unwrap_or_default().trim().to_owned();
    serde_json::from_str(text).ok().or_else(single_quoted).unwrap_or_else(bare)
}

/// Replaces `${NAME}`, and `${NAME?}`, which is empty if the variable is unset.
fn expand(text: &str, variables: &BTreeMap<String, String>) -> String {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let replaced = piece.split_once('}').and_then(|(name, rest)| {
            let value = variables.get(name.trim_end_matches('?')).map(String::as_str);
            Some([value.or(name.ends_with('?').then_some(""))?, rest].concat())
        });
        expanded += &replaced.unwrap_or_else(|| format!("${{{piece}"));
    }
    expanded
}

impl Registries {
    /// The registry of the package `name`, with its login.
    pub(super) fn server(&self, cx: &Cx, name: &str) -> Result<Server, Trouble> {
        let address = self.address_for(name).ok_or(Trouble::AskManager)?;
        let server = Server::new(address, &self.route(cx))?;
        let registries = self.written.registries();
        let in_addresses =
            Logins::in_addresses(registries.0.values().flatten().map(String::as_str));
        Ok(server.or_login(|url| self.written.login(url).or_else(|| in_addresses.find(url))))
    }

    pub(super) fn address_for(&self, name: &str) -> Option<&str> {
        let scope = name.split_once('/').map(|(scope, _)| format!("{scope}:registry"));
        scope.and_then(|key| self.address(&key)).or_else(|| self.address("registry"))
    }

    fn address(&self, key: &str) -> Option<&str> {
        // npm leaves out of its answer any address that may have a secret in it.
        self.told.get(key).or_else(|| self.written.get(key))
    }

    fn route(&self, cx: &Cx) -> Route {
        let written = &self.written;
        let files = [written.path(cx, "cafile"), disk::folder_from(cx, "NODE_EXTRA_CA_CERTS")];
        Route {
            proxy: written.get("https-proxy").or(written.get("proxy")).map(str::to_owned),
            no_proxy: written.get("noproxy").map(|_| written.list("noproxy").join(",")),
            certificate_files: files.into_iter().flatten().collect(),
            certificates: written.list("ca").to_vec(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(text: &str) -> Settings {
        Settings::parse(text, &BTreeMap::from([("TOKEN".to_owned(), "abc".to_owned())]))
    }

    #[test]
    fn a_login_goes_to_its_own_host_and_path_alone() {
        let settings = parse(
            "; a=b\r\n//host/team/:_authToken = ${TOKEN}${NONE?} # mine\r\n\r\n\
             //host:8/:username=me\n//host:8/:_password=\"cHc=\"\n",
        );
        let login = |url: &str| settings.login(&Url::parse(url).unwrap());
        assert!(login("https://host/team/npm/") == Some(Login::bearer("abc")));
        assert!(login("http://host:8/") == Some(Login::basic("me", "pw")));
        for other in ["https://host/", "https://host/teams/", "https://host.evil/team/"] {
            assert!(login(other).is_none(), "{other}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_quoted_value_comes_back_whole(value in "[^$]{0,20}") {
            let settings = parse(&format!("Some-Key = {}\n", Value::from(value.as_str())));
            prop_assert_eq!(settings.list("someKey"), [value]);
        }
    }
}
