//! Which indexes uv asks, from its variables, a tool's receipt and `uv.toml`.

use std::collections::HashSet;
use std::path::PathBuf;

use dot_tree::{Period, Result};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Deserialize;
use toml::{Table, Value};

use crate::http::{Login, Logins, Route, Server, Trouble};
use crate::memory::{Lesson, Topic};
use crate::pick::AgeLimit;
use crate::registry::python::{Indexes, Strategy};
use crate::{Cx, disk};

/// Settings that do not bear on which release uv takes. Those about certificates matter
/// only after a refusal, and then uv is asked anyway.
const HARMLESS: [&str; 29] = [
    "add-bounds",
    "allow-insecure-host",
    "audit",
    "cache-dir",
    "compile-bytecode",
    "concurrent-builds",
    "concurrent-downloads",
    "concurrent-installs",
    "config-settings",
    "config-settings-package",
    "extra-build-dependencies",
    "extra-build-variables",
    "fork-strategy",
    "link-mode",
    "native-tls",
    "no-build-isolation",
    "no-cache",
    "pip",
    "preview",
    "preview-features",
    "publish-url",
    "pypy-install-mirror",
    "python-downloads",
    "python-install-mirror",
    "python-preference",
    "required-version",
    "system-certs",
    "tls-ca-store",
    "trusted-publishing",
];

/// Variables that bear on it, and that dot does not follow.
const NOT_FOLLOWED: [&str; 12] = [
    "UV_CONSTRAINT",
    "UV_EXCLUDE",
    "UV_EXCLUDE_NEWER_PACKAGE",
    "UV_FIND_LINKS",
    "UV_NO_BINARY",
    "UV_NO_BINARY_PACKAGE",
    "UV_NO_BUILD_PACKAGE",
    "UV_NO_INDEX",
    "UV_OFFLINE",
    "UV_OVERRIDE",
    "UV_RESOLUTION",
    "UV_TORCH_BACKEND",
];

/// The settings from one place.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(super) struct Layer {
    index: Vec<Index>,
    index_url: Option<String>,
    extra_index_url: Vec<String>,
    index_strategy: Option<String>,
    prerelease: Option<String>,
    no_build: Option<bool>,
    keyring_provider: Option<String>,
    exclude_newer: Option<String>,
    /// In a receipt, the length of time that `exclude-newer` was worked out from.
    exclude_newer_span: Option<String>,
    #[serde(flatten)]
    others: Table,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Index {
    name: Option<String>,
    url: String,
    default: bool,
    /// Used only by packages that name it, which a tool cannot.
    explicit: bool,
    format: Option<String>,
    authenticate: Option<String>,
    #[serde(flatten)]
    others: Table,
}

/// What applies to every tool.
pub(super) struct UvSettings {
    variables: Layer,
    /// The strongest first.
    files: Vec<Layer>,
    /// The uv that would install.
    program: Option<PathBuf>,
}

impl UvSettings {
    pub(super) fn read(cx: &Cx, program: Option<PathBuf>) -> Result<Self> {
        let mut files = Vec::new();
        for file in config_files(cx) {
            files.extend(disk::toml::<Table>(&file)?.map(Layer::of));
        }
        Ok(UvSettings { variables: Layer::of_variables(cx), files, program })
    }

    /// For `uv tool`, with the `options` of a tool's receipt.
    pub(super) fn for_tool(&self, cx: &Cx, options: &Table) -> Result<Indexes, Trouble> {
        let receipt = Layer::of(options.clone());
        let layers: Vec<&Layer> =
            [&self.variables, &receipt].into_iter().chain(&self.files).collect();
        self.indexes(cx, &layers)
    }

    /// For `uv pip`, with what its command line says.
    pub(super) fn for_pip(&self, cx: &Cx, arguments: Table) -> Result<Indexes, Trouble> {
        let arguments = Layer::of(arguments);
        let sections = self.files.iter().filter_map(|file| file.others.get("pip")?.as_table());
        let sections: Vec<Layer> = sections.cloned().map(Layer::of).collect();
        let layers = [&arguments, &self.variables].into_iter().chain(&sections).chain(&self.files);
        self.indexes(cx, &layers.collect::<Vec<_>>())
    }

    /// Whether a setting has uv build some package from source, which beats `--no-build`.
    pub(super) fn insists_on_source(&self, options: &Table) -> bool {
        let insists = |table: &Table| {
            table.keys().any(|key| key.to_lowercase().replace('_', "-").contains("no-binary"))
        };
        let layers = self.files.iter().chain([&self.variables]).map(|layer| &layer.others);
        let with_pip =
            layers.flat_map(|table| [Some(table), table.get("pip").and_then(Value::as_table)]);
        with_pip.flatten().chain([options]).any(insists)
    }

    /// A receipt's `options` as a `uv.toml` that has the same effect.
    pub(super) fn as_config(&self, options: &Table) -> Table {
        let mut config = options.clone();
        if let Some(span) = config.remove("exclude-newer-span") {
            config.insert("exclude-newer".to_owned(), span);
        }
        // The person's own line has the login, and this one would hide it.
        let configured = self.files.iter().find_map(|file| file.index_url.as_deref());
        let recorded = config.get("index-url").and_then(Value::as_str);
        if configured.map(Login::strip) == recorded.map(Login::strip) {
            config.remove("index-url");
        }
        config
    }

    /// `layers` has the strongest first. Their lists add up.
    fn indexes(&self, cx: &Cx, layers: &[&Layer]) -> Result<Indexes, Trouble> {
        if layers.iter().any(|layer| !layer.is_understood()) {
            return Err(Trouble::AskManager);
        }
        let first = |setting: fn(&Layer) -> Option<&String>| {
            layers.iter().find_map(|layer| setting(layer)).map(String::as_str)
        };
        let strategy = match first(|layer| layer.index_strategy.as_ref()) {
            None | Some("first-index") => Strategy::FirstIndex,
            Some("unsafe-best-match") => Strategy::AllIndexes,
            Some(_) => return Err(Trouble::AskManager),
        };
        let age = first(|layer| layer.exclude_newer_span.as_ref().or(layer.exclude_newer.as_ref()));
        Ok(Indexes {
            servers: self.servers(cx, layers)?,
            strategy,
            age: age.map(|text| age_limit(text, "uv's exclude-newer allows")).transpose()?,
            prereleases: first(|layer| layer.prerelease.as_ref()) == Some("allow"),
            wheels_only: layers.iter().find_map(|layer| layer.no_build) == Some(true),
        })
    }

    fn servers(&self, cx: &Cx, layers: &[&Layer]) -> Result<Vec<Server>, Trouble> {
        let all = listed_indexes(layers);
        // A receipt has its addresses without their logins.
        let overridden = layers.iter().filter_map(|layer| layer.index_url.as_deref());
        let logins = Logins::in_addresses(all.iter().map(|it| it.url.as_str()).chain(overridden));
        let keyring = layers.iter().find_map(|layer| layer.keyring_provider.as_deref());
        let has_other_logins = keyring.is_some_and(|it| it != "disabled") || has_stored_logins(cx);

        let in_force = in_order(&all);
        let mut servers: Vec<Server> = Vec::new();
        for index in in_force.iter().filter(|index| !index.explicit) {
            let server = Server::new(&index.url, &Route::default())?.or_login(|url| {
                index.login(cx).or_else(|| logins.find(url)).or_else(|| Login::from_netrc(cx, url))
            });
            // Some indexes tell a stranger that they have no such package, and the next one would be asked.
            let may_need_login =
                has_other_logins || index.authenticate.as_deref() == Some("always");
            if may_need_login && !server.has_login() {
                return Err(Trouble::AskManager);
            }
            servers.push(server);
        }
        if !in_force.iter().any(|index| index.default) {
            let public = self.public_index(cx).ok_or(Trouble::AskManager)?;
            servers.push(Server::new(&public, &Route::default())?);
        }
        Ok(servers)
    }

    /// Where uv goes with no config.
    fn public_index(&self, cx: &Cx) -> Option<String> {
        let program = self.program.as_ref()?;
        let learn = || {
            let flags = ["--no-config", "--offline", "--no-header", "--emit-index-url"];
            let compile = cx.program(program).args(["pip", "compile", "-"]).args(flags);
            let exit = compile.input("\n").read()?;
            let address = exit.stdout.lines().find_map(|line| line.strip_prefix("--index-url "));
            Ok(Lesson::of(address.map(Login::strip)))
        };
        let programs = std::slice::from_ref(program);
        let name = format!("uv-{}", crate::memory::digest(program));
        Topic { name: &name, programs, variables: &[] }.recall(cx, learn).ok()?
    }
}

/// Every index that `layers` name, in any of uv's ways, the strongest first.
fn listed_indexes(layers: &[&Layer]) -> Vec<Index> {
    let mut all: Vec<Index> = layers.iter().flat_map(|layer| layer.index.clone()).collect();
    for url in layers.iter().flat_map(|layer| &layer.extra_index_url) {
        all.push(Index::at(url));
    }
    if let Some(url) = layers.iter().find_map(|layer| layer.index_url.as_ref()) {
        all.push(Index { default: true, ..Index::at(url) });
    }
    all
}

/// The first of each name, with the first default one last and no other default one.
fn in_order(all: &[Index]) -> Vec<&Index> {
    let mut names = HashSet::new();
    let mut indexes: Vec<&Index> = all.iter().collect();
    indexes.retain(|index| index.name.as_ref().is_none_or(|name| names.insert(name)));
    let default = indexes.iter().copied().find(|index| index.default);
    indexes.retain(|index| !index.default);
    indexes.extend(default);
    indexes
}

/// Whether `uv auth login` has been used.
fn has_stored_logins(cx: &Cx) -> bool {
    let usual = || cx.dirs().data_home.join("uv/credentials");
    let folder = disk::folder_from(cx, "UV_CREDENTIALS_DIR").unwrap_or_else(usual);
    folder.join("credentials.toml").exists()
}

impl Layer {
    /// A table of another shape is kept whole, as settings that are not understood.
    fn of(table: Table) -> Self {
        table.clone().try_into().unwrap_or(Layer { others: table, ..Layer::default() })
    }

    fn of_variables(cx: &Cx) -> Self {
        let variables = cx.variables();
        let get = |name: &str| variables.get(name).filter(|value| !value.is_empty()).cloned();
        let words = |name: &str| -> Vec<String> {
            get(name).unwrap_or_default().split_whitespace().map(str::to_owned).collect()
        };
        let default = get("UV_DEFAULT_INDEX").map(|url| Index { default: true, ..Index::at(&url) });
        let not_followed = NOT_FOLLOWED.iter().filter(|name| get(name).is_some());
        Layer {
            index: words("UV_INDEX").iter().map(|url| Index::at(url)).chain(default).collect(),
            index_url: get("UV_INDEX_URL"),
            extra_index_url: words("UV_EXTRA_INDEX_URL"),
            index_strategy: get("UV_INDEX_STRATEGY"),
            prerelease: get("UV_PRERELEASE"),
            no_build: get("UV_NO_BUILD").map(|value| is_on(&value)),
            keyring_provider: get("UV_KEYRING_PROVIDER"),
            exclude_newer: get("UV_EXCLUDE_NEWER"),
            exclude_newer_span: None,
            others: not_followed.map(|name| ((*name).to_owned(), Value::from(true))).collect(),
        }
    }

    fn is_understood(&self) -> bool {
        let is_empty = |value: &Value| value.as_table().is_some_and(Table::is_empty);
        self.others.iter().all(|(key, value)| HARMLESS.contains(&key.as_str()) || is_empty(value))
            && self.index.iter().all(Index::is_understood)
    }
}

impl Index {
    /// `URL` or `NAME=URL`
    fn at(text: &str) -> Self {
        match text.split_once('=').filter(|(name, _)| !name.contains([':', '/'])) {
            Some((name, url)) => {
                Index { name: Some(name.to_owned()), url: url.to_owned(), ..Index::default() }
            }
            None => Index { url: text.to_owned(), ..Index::default() },
        }
    }

    fn is_understood(&self) -> bool {
        let harmless = ["publish-url", "cache-control"];
        self.format.as_deref().is_none_or(|format| format == "simple")
            && self.others.keys().all(|key| harmless.contains(&key.as_str()))
    }

    /// From `UV_INDEX_NAME_USERNAME` and `UV_INDEX_NAME_PASSWORD`.
    fn login(&self, cx: &Cx) -> Option<Login> {
        let name = self.name.as_ref()?.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let get = |part: &str| {
            cx.variable(&format!("UV_INDEX_{}_{part}", name.to_uppercase()))?.into_string().ok()
        };
        Some(Login::basic(&get("USERNAME").unwrap_or_default(), &get("PASSWORD")?))
    }
}

pub(super) fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "on", "y", "t"].contains(&value.to_lowercase().as_str())
}

/// A moment, a day or a length of time, as uv and pip take them.
pub(super) fn age_limit(text: &str, setting: &'static str) -> Result<AgeLimit, Trouble> {
    let moment = || text.parse::<Timestamp>().ok();
    let end_of_day = || {
        let next_day = text.parse::<Date>().ok()?.tomorrow().ok()?;
        TimeZone::system().to_timestamp(next_day.into()).ok()
    };
    let before_now = || Timestamp::now().checked_sub(text.parse::<Period>().ok()?.0).ok();
    let cutoff = moment().or_else(end_of_day).or_else(before_now).ok_or(Trouble::AskManager)?;
    Ok(AgeLimit { cutoff, setting })
}

pub(super) fn ignores_config(cx: &Cx) -> bool {
    cx.variable("UV_NO_CONFIG").is_some_and(|value| is_on(&value.to_string_lossy()))
}

/// The strongest first. A tool does not read a project's.
fn config_files(cx: &Cx) -> Vec<PathBuf> {
    if let Some(file) = disk::folder_from(cx, "UV_CONFIG_FILE") {
        return vec![file];
    }
    if ignores_config(cx) {
        return Vec::new();
    }
    let folders = disk::system_config_folders(cx).into_iter().chain(["/etc".into()]);
    let system = folders.map(|folder| folder.join("uv/uv.toml")).find(|file| file.exists());
    [cx.dirs().config_home.join("uv/uv.toml")].into_iter().chain(system).collect()
}
