//! Which indexes pip asks, from its files, its variables and an app's own arguments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dot_tree::{OrFail, Program, Result};
use ini::{Ini, ParseOption};
use toml::{Table, Value};

use super::uv_settings::{age_limit, is_on};
use super::venv::Venv;
use crate::http::{Login, Logins, Route, Server, Trouble};
use crate::memory::{self, Lesson, Topic};
use crate::registry::python::{Indexes, Strategy};
use crate::{Cx, disk};

/// Options that bear on which release pip takes, and that dot does not follow.
const NOT_FOLLOWED: [&str; 11] = [
    "all-releases",
    "constraint",
    "find-links",
    "ignore-requires-python",
    "isolated",
    "no-binary",
    "no-index",
    "only-binary",
    "only-final",
    "prefer-binary",
    "python-version",
];

/// Each option's values, by its long name.
#[derive(Default)]
pub(super) struct Options(BTreeMap<String, Vec<String>>);

impl Options {
    /// Reads the arguments that pipx passes on for an app.
    pub(super) fn of_arguments(arguments: &[String]) -> Self {
        let mut options = Options::default();
        let mut words = arguments.iter().peekable();
        while let Some(word) = words.next() {
            let (flag, attached) = match word.split_once('=') {
                Some((flag, value)) if word.starts_with("--") => (flag, value),
                _ if word.starts_with("--") => (word.as_str(), ""),
                _ => word.split_at_checked(2).unwrap_or((word, "")),
            };
            let name = match flag {
                "-i" => "index-url",
                "-f" => "find-links",
                "-c" => "constraint",
                long => long.trim_start_matches('-'),
            };
            let separate = words.next_if(|next| attached.is_empty() && !next.starts_with('-'));
            let value = separate.map_or(attached, String::as_str);
            let value = if value.is_empty() { "true" } else { value };
            options.0.entry(name.to_owned()).or_default().push(value.to_owned());
        }
        options
    }

    /// Has a `pip` command go where an install with these arguments would. They go in variables,
    /// since an address may have a password in it, and `[install]` is for no other command.
    pub(super) fn direct_pip<'a>(
        &self,
        cx: &Cx,
        venv: &Venv,
        mut pip: Program<'a>,
    ) -> Result<Program<'a>> {
        let all = self.over_configured(cx, venv)?;
        for name in
            ["index-url", "no-index", "pre", "cert", "client-cert", "proxy", "uploaded-prior-to"]
        {
            if let Some(value) = all.last(name) {
                pip = pip.env(variable(name), value);
            }
        }
        for name in ["extra-index-url", "find-links", "trusted-host"] {
            if !all.list(name).is_empty() {
                pip = pip.env(variable(name), all.list(name).join(" "));
            }
        }
        Ok(pip)
    }

    /// The same for a `uv pip` command, which reads its own settings for any command.
    pub(super) fn direct_uv<'a>(&self, mut uv: Program<'a>) -> Program<'a> {
        for (name, variable, separator) in [
            ("index-url", "UV_DEFAULT_INDEX", " "),
            ("default-index", "UV_DEFAULT_INDEX", " "),
            ("index", "UV_INDEX", " "),
            ("extra-index-url", "UV_EXTRA_INDEX_URL", " "),
            ("constraint", "UV_CONSTRAINT", " "),
            ("find-links", "UV_FIND_LINKS", ","),
            ("trusted-host", "UV_INSECURE_HOST", " "),
        ] {
            if !self.list(name).is_empty() {
                uv = uv.env(variable, self.list(name).join(separator));
            }
        }
        let flags = ["no-index", "pre"].into_iter().filter(|name| self.is_on(name));
        uv.args(flags.map(|name| format!("--{name}")))
    }

    /// The files of constraints that pip reads in `venv`, where these are its arguments.
    pub(super) fn constraints(&self, cx: &Cx, venv: &Venv) -> Result<Vec<String>> {
        Ok(self.over_configured(cx, venv)?.list("constraint").to_vec())
    }

    /// As `uv.toml` would have them.
    pub(super) fn for_uv(&self) -> Table {
        let mut table = Table::new();
        for (name, values) in &self.0 {
            let last = values.last().map(String::as_str).unwrap_or_default();
            let (key, value) = match name.as_str() {
                "index-url" | "default-index" => {
                    let index = Table::from_iter([
                        ("url".to_owned(), Value::from(last)),
                        ("default".to_owned(), Value::from(true)),
                    ]);
                    ("index", Value::from(vec![index]))
                }
                "extra-index-url" => ("extra-index-url", Value::from(values.clone())),
                "pre" => ("prerelease", Value::from("allow")),
                "no-cache-dir" => continue,
                other => (other, Value::from(last)),
            };
            table.insert(key.to_owned(), value);
        }
        table
    }

    /// For pip in `venv`, where these are its arguments.
    pub(super) fn indexes(&self, cx: &Cx, venv: &Venv) -> Result<Indexes, Trouble> {
        let all = self.over_configured(cx, venv)?;
        if NOT_FOLLOWED.iter().any(|name| !all.list(name).is_empty()) {
            return Err(Trouble::AskManager);
        }
        let main = match all.last("index-url") {
            Some(address) => address.to_owned(),
            None => public_index(cx, venv).ok_or(Trouble::AskManager)?,
        };
        let addresses =
            || [&main].into_iter().chain(all.list("extra-index-url")).map(String::as_str);
        let logins = Logins::in_addresses(addresses());
        let route = all.route(cx);
        let mut servers = Vec::new();
        for address in addresses() {
            let server = Server::new(address, &route)?;
            servers.push(
                server.or_login(|url| logins.find(url).or_else(|| Login::from_netrc(cx, url))),
            );
        }
        let age = all.last("uploaded-prior-to");
        Ok(Indexes {
            servers,
            strategy: Strategy::AllIndexes,
            age: age.map(|text| age_limit(text, "pip's uploaded-prior-to allows")).transpose()?,
            prereleases: all.is_on("pre"),
            wheels_only: false,
        })
    }

    /// What pip's files say, over that its variables, and over that these arguments.
    fn over_configured(&self, cx: &Cx, venv: &Venv) -> Result<Self> {
        let form = || ParseOption {
            enabled_quote: false,
            enabled_escape: false,
            enabled_indented_mutiline_value: true,
            ..ParseOption::default()
        };
        let mut files = Vec::new();
        for file in config_files(cx, &venv.folder) {
            let text = disk::text(&file)?.unwrap_or_default().replace("\r\n", "\n");
            let parsed = Ini::load_from_str_opt(&text, form());
            files.push(parsed.or_fail(format_args!("read {}", file.display()))?);
        }
        let mut options = Options::default();
        for section in ["global", "install"] {
            for (name, value) in
                files.iter().filter_map(|file| file.section(Some(section))).flatten()
            {
                options.set(name, value);
            }
        }
        for (name, value) in cx.variables() {
            if let Some(name) = name.strip_prefix("PIP_") {
                options.set(name, &value);
            }
        }
        for (name, values) in &self.0 {
            options.0.entry(name.clone()).or_default().extend(values.iter().cloned());
        }
        Ok(options)
    }

    fn set(&mut self, name: &str, value: &str) {
        let name = name.to_lowercase().replace('_', "-").trim_start_matches('-').to_owned();
        let values = match name.as_str() {
            "extra-index-url" | "constraint" => {
                value.split_whitespace().map(str::to_owned).collect()
            }
            _ => vec![value.trim().to_owned()],
        };
        if !value.trim().is_empty() {
            self.0.insert(name, values);
        }
    }

    fn route(&self, cx: &Cx) -> Route {
        let named = self.last("cert").map(|file| cx.dirs().expand(file));
        let bundles = ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];
        let bundle = || bundles.iter().find_map(|name| disk::folder_from(cx, name));
        Route {
            proxy: self.last("proxy").map(str::to_owned),
            certificate_files: named.or_else(bundle).into_iter().collect(),
            ..Route::default()
        }
    }

    fn list(&self, name: &str) -> &[String] {
        self.0.get(name).map(Vec::as_slice).unwrap_or_default()
    }

    fn last(&self, name: &str) -> Option<&str> {
        self.list(name).last().map(String::as_str)
    }

    fn is_on(&self, name: &str) -> bool {
        self.last(name).is_some_and(is_on)
    }
}

fn variable(option: &str) -> String {
    format!("PIP_{}", option.to_uppercase().replace('-', "_"))
}

/// The weakest first.
fn config_files(cx: &Cx, venv: &Path) -> Vec<PathBuf> {
    let named = disk::folder_from(cx, "PIP_CONFIG_FILE");
    if named.as_deref() == Some(Path::new("/dev/null")) {
        return Vec::new();
    }
    let folders = disk::system_config_folders(cx);
    let mut files: Vec<PathBuf> =
        folders.iter().map(|folder| folder.join("pip/pip.conf")).collect();
    files.push("/etc/pip.conf".into());
    if !named.as_ref().is_some_and(|file| file.exists()) {
        files.push(cx.dirs().home.join(".pip/pip.conf"));
        files.push(cx.dirs().config_home.join("pip/pip.conf"));
    }
    files.push(venv.join("pip.conf"));
    files.extend(named);
    files
}

/// Where pip goes with no config.
fn public_index(cx: &Cx, venv: &Venv) -> Option<String> {
    const QUERY: &str = "from pip._internal.models.index import PyPI; print(PyPI.simple_url)";
    let programs = [venv.python().canonicalize().ok()?];
    let name = format!("pip-{}", memory::digest(&programs));
    let learn = || {
        let exit = cx.program(venv.python()).args(["-I", "-c", QUERY]).read()?;
        Ok(Lesson::of(exit.stdout.trim().to_owned()))
    };
    Topic { name: &name, programs: &programs, variables: &[] }.recall(cx, learn).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_read_in_each_of_their_forms() {
        let line =
            "-ihttps://a/?x=1 --no-deps --extra-index-url https://b --extra-index-url=c --pre -f d";
        let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
        let options = Options::of_arguments(&words);
        assert_eq!(options.list("index-url"), ["https://a/?x=1"]);
        assert_eq!(options.list("extra-index-url"), ["https://b", "c"]);
        assert_eq!(options.list("find-links"), ["d"]);
        assert!(options.is_on("pre"));
    }
}
