//! cargo's config: where it installs, and where each registry is.

use std::path::PathBuf;

use dot_tree::Result;
use toml::{Table, Value};

use crate::http::{Login, NO_NETWORK, Route, Server, Trouble};
use crate::memory::{Lesson, Topic};
use crate::{Cx, disk};

pub(super) const CRATES_IO: &str = "crates-io";
/// More than any chain of `replace-with` that is not a loop.
const MOST_REPLACEMENTS: usize = 10;

pub(super) struct Config {
    pub(super) home: PathBuf,
    /// Each file that `cargo install` reads, the strongest first.
    files: Vec<(PathBuf, Table)>,
}

impl Config {
    pub(super) fn read(cx: &Cx) -> Result<Self> {
        let home =
            disk::folder_from(cx, "CARGO_HOME").unwrap_or_else(|| cx.dirs().home.join(".cargo"));
        let above = home.ancestors().skip(1).map(|folder| folder.join(".cargo"));
        let mut candidates = vec![home.join("credentials"), home.join("credentials.toml")];
        for folder in [home.clone()].into_iter().chain(above.filter(|folder| *folder != home)) {
            candidates.extend([folder.join("config"), folder.join("config.toml")]);
        }
        let mut files = Vec::new();
        for file in candidates.into_iter().filter(|file| file.is_file()) {
            files.extend(disk::toml(&file)?.map(|table| (file, table)));
        }
        Ok(Config { home, files })
    }

    /// The folder with the records of what is installed.
    pub(super) fn install_root(&self, cx: &Cx) -> PathBuf {
        self.path(cx, &["install", "root"]).unwrap_or_else(|| self.home.clone())
    }

    /// The name of the registry that a crate's recorded `source` is.
    pub(super) fn registry_of(&self, cx: &Cx, source: &str) -> Option<String> {
        if source.starts_with("registry+") && source.ends_with("/rust-lang/crates.io-index") {
            return Some(CRATES_IO.to_owned());
        }
        let tables = self.files.iter().filter_map(|(_, file)| file.get("registries")?.as_table());
        let mut names: Vec<String> = tables.flat_map(Table::keys).cloned().collect();
        names.extend(cx.variables().keys().filter_map(|variable| {
            let name = variable.strip_prefix("CARGO_REGISTRIES_")?.strip_suffix("_INDEX")?;
            Some(name.to_lowercase().replace('_', "-"))
        }));
        let wanted = source.trim_start_matches("registry+").trim_end_matches('/');
        names.into_iter().find(|name| {
            let index = self.text(cx, &["registries", name, "index"]);
            index.is_some_and(|index| index.trim_end_matches('/') == wanted)
        })
    }

    /// Whether a plain `cargo install` would go to `registry`.
    pub(super) fn is_default(&self, cx: &Cx, registry: &str) -> bool {
        self.text(cx, &["registry", "default"]).as_deref().unwrap_or(CRATES_IO) == registry
    }

    /// The sparse index that stands for `registry`, after any replacement.
    pub(super) fn server(&self, cx: &Cx, registry: &str) -> Result<Server, Trouble> {
        let has_includes = self.files.iter().any(|(_, file)| file.contains_key("include"));
        let protocol = self.text(cx, &["registries", CRATES_IO, "protocol"]);
        if has_includes || (registry == CRATES_IO && protocol.as_deref() == Some("git")) {
            return Err(Trouble::AskManager);
        }
        let replacements = std::iter::successors(Some(registry.to_owned()), |name| {
            self.text(cx, &["source", name, "replace-with"])
        });
        let name = replacements.take(MOST_REPLACEMENTS).last().unwrap_or_default();
        let route = Route {
            proxy: self.text(cx, &["http", "proxy"]).filter(|proxy| !proxy.is_empty()),
            certificate_files: self.path(cx, &["http", "cainfo"]).into_iter().collect(),
            ..Route::default()
        };
        if name == CRATES_IO {
            return Server::new(&public_index(cx).ok_or(Trouble::AskManager)?, &route);
        }
        let index = self.text(cx, &["source", &name, "registry"]);
        let index = index.or_else(|| self.text(cx, &["registries", &name, "index"]));
        let sparse = index.as_ref().and_then(|index| index.strip_prefix("sparse+"));
        let token = self.text(cx, &["registries", &name, "token"]);
        Ok(Server::new(sparse.ok_or(Trouble::AskManager)?, &route)?
            .or_login(|_| token.map(Login::verbatim)))
    }

    /// A setting from its variable, or else from the strongest file that has it.
    fn text(&self, cx: &Cx, key: &[&str]) -> Option<String> {
        from_variable(cx, key).or_else(|| Some(self.find(key)?.1.to_owned()))
    }

    /// A relative path starts from the folder above the one that its file is in.
    fn path(&self, cx: &Cx, key: &[&str]) -> Option<PathBuf> {
        if let Some(path) = from_variable(cx, key) {
            return Some(cx.dirs().home.join(path));
        }
        let (file, path) = self.find(key)?;
        Some(file.parent()?.parent()?.join(path))
    }

    fn find(&self, key: &[&str]) -> Option<(&PathBuf, &str)> {
        let (first, rest) = key.split_first()?;
        self.files.iter().find_map(|(file, table)| {
            let value =
                rest.iter().try_fold(table.get(*first)?, |inner: &Value, part| inner.get(part));
            Some((file, value?.as_str()?))
        })
    }
}

fn from_variable(cx: &Cx, key: &[&str]) -> Option<String> {
    // cargo does not read `[source]` from variables.
    if key.first() == Some(&"source") {
        return None;
    }
    let name = format!("CARGO_{}", key.join("_")).to_uppercase().replace('-', "_");
    cx.variable(&name)?.into_string().ok()
}

/// Where cargo goes with no config. It has no command that says so, but it names the address
/// when it cannot get there.
fn public_index(cx: &Cx) -> Option<String> {
    let programs = [cx.find("cargo")?];
    let learn = || {
        let empty_home = disk::scratch(cx)?;
        let search = cx
            .program("cargo")
            .inside("/")
            .args(["search", "nothing", "--registry", CRATES_IO])
            .env("CARGO_HOME", empty_home.path())
            .env("CARGO_HTTP_PROXY", NO_NETWORK)
            .env("no_proxy", "")
            .env("NO_PROXY", "")
            .env("CARGO_NET_OFFLINE", "false")
            .env("CARGO_NET_RETRY", "0");
        let exit = search.accept(&[101]).read()?;
        let mut quoted = exit.stderr.split('`').filter(|part| part.starts_with("https://"));
        Ok(Lesson::of(quoted.find_map(|url| Some(url.strip_suffix("config.json")?.to_owned()))))
    };
    Topic { name: "cargo", programs: &programs, variables: &[] }.recall(cx, learn).ok()?
}
