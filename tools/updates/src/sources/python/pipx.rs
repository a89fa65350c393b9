use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dot_tree::{Error, Findings, Item, OrFail, Program, Result};
use pep440_rs::{Version, VersionSpecifiers};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Table;
use url::Url;

use super::pip_settings::Options;
use super::uv_settings::UvSettings;
use super::venv::{Venv, range_in};
use super::{Found, NEEDS_BUILD, check, download_wheels, registry_key, resolver};
use crate::http::Trouble;
use crate::manager::{Failure, Manager, Order, Versions, spec};
use crate::pick::{AgeLimit, Choice, Obstacle, Published as Date, Release, pick};
use crate::registry::python::{Indexes, Interpreter, Query};
use crate::registry::{Answer, Package};
use crate::source::{About, Progress, Stage};
use crate::{Cx, disk};

const ID: &str = "pipx";
const METADATA: &str = "pipx_metadata.json";
const APPS_AT_ONCE: usize = 4;

pub(in crate::sources) struct Pipx;

struct App {
    /// Its environment's name, which is the package's unless it has a suffix.
    name: String,
    venv: Venv,
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    main_package: Main,
    #[serde(default)]
    injected_packages: BTreeMap<String, IgnoredAny>,
    /// `uv`, or else pip installs.
    backend: Option<String>,
}

/// The package that an environment was made for.
#[derive(Deserialize)]
struct Main {
    package: String,
    package_version: String,
    package_or_url: String,
    #[serde(default)]
    pinned: bool,
    #[serde(default)]
    pip_args: Vec<String>,
    cooldown_days: Option<u32>,
    lock_file: Option<IgnoredAny>,
}

/// An app that came from an index.
struct Published {
    app: App,
    version: Version,
    python: Interpreter,
    indexes: Result<Indexes, Trouble>,
}

impl Manager for Pipx {
    const ABOUT: About = About::new(ID, "pipx apps", Stage::Rest).fetches();
    const PROGRAMS: &[&str] = &["pipx"];
    const IDENTITY: (&str, &str) = ("--version", r"^\d+\.\d+\S*\s*$");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let uv = UvSettings::read(cx, its_uv(cx)).map_err(Trouble::from);
        let folder = venvs_folder(cx);
        let read = |name: &str| {
            Ok(match App::read(cx, name)? {
                None => Found::Nothing,
                Some(app) if app.main().package_or_url.contains(['/', '@']) => {
                    Found::Foreign(app.version().to_owned())
                }
                Some(app) => Found::Published(Published::new(cx, app, &uv)),
            })
        };
        let items = check(cx, ID, &folder, read)?;
        // pipx rewrites its record even when it is only asked something.
        let programs = disk::names(&folder)?.into_iter().map(|name| folder.join(name).join("bin"));
        Ok(Findings { items, watch: programs.collect() })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let names = disk::names(&venvs_folder(cx))?;
        let apps = names.iter().filter_map(|name| App::read(cx, name).ok()?);
        Ok(apps.map(|app| (app.name.clone(), app.version().to_owned())).collect())
    }

    /// `pipx upgrade` repeats all that pipx recorded of an install, but most releases take no
    /// version. A constraint gives it one, in either direction, and leaves no pin behind.
    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let scratch = disk::scratch(cx)?;
        let command = |item: &Item| {
            let installed = App::read(cx, &item.name)?;
            let Some((app, to)) = installed.zip(item.to.as_ref()) else {
                return Ok(self.program(cx).args(["install", &spec(item, "==")]));
            };
            let file =
                disk::put(scratch.path(), &app.name, &format!("{}=={to}", app.main().package))?;
            // The variable is a list with spaces between its entries, and a URL has none.
            let unusable = |()| Error::failed(format!("pip cannot be told to use {file:?}"));
            let url = Url::from_file_path(&file).map_err(unusable)?;
            let variable = if app.uses_uv() { "UV_CONSTRAINT" } else { "PIP_CONSTRAINT" };
            // The variable would take the place of those in pip's files.
            let theirs = if app.uses_uv() {
                cx.variables().remove(variable).unwrap_or_default()
            } else {
                Options::default().constraints(cx, &app.venv)?.join(" ")
            };
            let constraints = format!("{theirs} {url}");
            // Around injected packages pipx gives uv constraints of its own, which hide the
            // variable. A pipx that does so takes the version itself.
            let is_hidden = app.uses_uv() && !app.metadata.injected_packages.is_empty();
            let target = if is_hidden { spec(item, "==") } else { app.name };
            Ok(self.program(cx).env(variable, constraints.trim()).args(["upgrade", &target]))
        };
        order.side_by_side(cx, progress, APPS_AT_ONCE, command)
    }

    fn fetch(&self, cx: &Cx, items: &[Item], scratch: &Path) -> Result<(), Failure> {
        download_wheels(items, |item| {
            let absent = || Error::failed("pipx can only download for an app that it has");
            let app = App::read(cx, &item.name)?.ok_or_else(absent)?;
            if app.uses_uv() && UvSettings::read(cx, None)?.insists_on_source(&Table::new()) {
                return Err(Error::failed(NEEDS_BUILD));
            }
            let wanted =
                format!("{}=={}", app.requirement(), item.to.as_deref().unwrap_or_default());
            let command: &[&str] = if app.uses_uv() {
                &["install", &wanted, "--no-build", "--refresh", "--target"]
            } else {
                // pip builds a dependency that is given by its URL, whatever it is told.
                &["download", &wanted, "--no-deps", "--only-binary=:all:", "--dest"]
            };
            let folder = scratch.join(&app.name).to_string_lossy().into_owned();
            app.pip(cx, &[command, &[&folder]].concat())
        })
    }

    fn runtime(&self, cx: &Cx, item: &Item) -> Result<String> {
        Venv { folder: venvs_folder(cx).join(&item.name) }.python_version(cx)
    }
}

fn venvs_folder(cx: &Cx) -> PathBuf {
    let legacy = || Some(cx.dirs().home.join(".local/pipx")).filter(|home| home.exists());
    let home = disk::folder_from(cx, "PIPX_HOME").or_else(legacy);
    home.unwrap_or_else(|| cx.dirs().data_home.join("pipx")).join("venvs")
}

/// pipx prefers a uv that was installed beside it.
fn its_uv(cx: &Cx) -> Option<PathBuf> {
    let beside = cx.find("pipx")?.canonicalize().ok()?.with_file_name("uv");
    if beside.exists() { Some(beside) } else { cx.find("uv") }
}

impl App {
    /// `None` for what an install that broke off has left.
    fn read(cx: &Cx, name: &str) -> Result<Option<Self>> {
        let venv = Venv { folder: venvs_folder(cx).join(name) };
        let metadata = disk::json(&venv.folder.join(METADATA))?;
        Ok(metadata.map(|metadata| App { name: name.to_owned(), venv, metadata }))
    }

    fn main(&self) -> &Main {
        &self.metadata.main_package
    }

    fn version(&self) -> &str {
        &self.main().package_version
    }

    fn uses_uv(&self) -> bool {
        self.metadata.backend.as_deref() == Some("uv")
    }

    /// The package with its extras. An upgrade drops the range that it was installed with.
    fn requirement(&self) -> &str {
        self.main().package_or_url.split(['=', '<', '>', '~', '!']).next().unwrap_or_default()
    }

    /// Its own installer, on its own indexes.
    fn pip<'a>(&self, cx: &Cx<'a>, command: &[&str]) -> Result<Program<'a>> {
        let arguments = Options::of_arguments(&self.main().pip_args);
        let pip = cx.program("pipx").args(["runpip", &self.name]).args(command);
        if self.uses_uv() {
            return Ok(arguments.direct_uv(pip));
        }
        arguments.direct_pip(cx, &self.venv, pip.env("PIP_RETRIES", "1"))
    }

    fn cooldown(&self, cx: &Cx) -> Option<AgeLimit> {
        let from_variable =
            cx.variable("PIPX_COOLDOWN").and_then(|days| days.to_str()?.parse().ok());
        let days = self.main().cooldown_days.max(from_variable)?;
        AgeLimit::new(Duration::from_hours(24) * days, "pipx's cooldown")
    }

    /// The range of its package that each injected one requires, since an upgrade leaves those as
    /// they are, and that each of pip's files of constraints does.
    fn caps(&self, cx: &Cx) -> Result<Vec<(String, VersionSpecifiers)>> {
        let package = &self.main().package;
        let mut caps = Vec::new();
        for name in self.metadata.injected_packages.keys() {
            let range = self.venv.distribution(name)?.and_then(|it| it.range_for(package));
            caps.extend(range.map(|range| (name.clone(), range)));
        }
        if !self.uses_uv() {
            for file in Options::of_arguments(&self.main().pip_args).constraints(cx, &self.venv)? {
                let text = disk::text(&cx.dirs().expand(&file))?.unwrap_or_default();
                caps.extend(range_in(text.lines(), package).map(|range| (file, range)));
            }
        }
        Ok(caps)
    }

    fn why_left_alone(&self) -> Option<&'static str> {
        if self.main().pinned {
            return Some("pinned in pipx");
        }
        self.main().lock_file.is_some().then_some("installed from a lock file")
    }
}

fn first_cap(caps: &[(String, VersionSpecifiers)], version: &Version) -> Option<Obstacle> {
    let (name, _) = caps.iter().find(|(_, range)| !range.contains(version))?;
    Some(Obstacle::CappedBy(name.clone()))
}

impl Published {
    fn new(cx: &Cx, app: App, uv: &Result<UvSettings, Trouble>) -> Result<Self> {
        let python = app.venv.interpreter(cx)?;
        let arguments = Options::of_arguments(&app.main().pip_args);
        let indexes = if app.uses_uv() {
            uv.as_ref().map_err(Clone::clone).and_then(|uv| uv.for_pip(cx, arguments.for_uv()))
        } else {
            arguments.indexes(cx, &app.venv)
        };
        let with_cooldown = |indexes: Indexes| Indexes {
            age: AgeLimit::stricter(indexes.age, app.cooldown(cx)),
            ..indexes
        };
        Ok(Published {
            version: app.version().parse().or_fail("read its version")?,
            python,
            indexes: indexes.map(with_cooldown),
            app,
        })
    }

    fn ask_pip(&self, cx: &Cx) -> Answer {
        let package = &self.app.main().package;
        let exit = self.app.pip(cx, &["index", "versions", "-vv", package])?.accept(&[]).read()?;
        // pip passes over an index that is dead or refuses, and says so only when it is verbose.
        let is_trouble =
            |line: &&str| line.starts_with("Could not fetch URL") && !line.contains(": 404 ");
        if let Some(line) = exit.stdout.lines().find(is_trouble) {
            return Err(Trouble::Failed(line.trim_end_matches(" - skipping").to_owned()));
        }
        if exit.stderr.contains("No matching distribution") {
            return Err(Trouble::NotFound);
        }
        exit.success()?;
        let listed = exit.stdout.lines().find_map(|line| line.strip_prefix("Available versions: "));
        let listed = listed.ok_or_else(|| exit.nonsense(&exit.stdout))?;
        let versions = listed.split(", ").filter_map(|text| text.parse::<Version>().ok());
        let caps = self.app.caps(cx)?;
        let release = |version: Version| {
            let obstacle = first_cap(&caps, &version);
            Ok(Release { version: version.to_string(), published: Date::Undated, obstacle })
        };
        pick(versions.filter(|version| *version > self.version).map(release), None)
    }

    fn ask_uv(&self, cx: &Cx) -> Answer {
        let scratch = disk::scratch(cx)?;
        let file = disk::put(scratch.path(), "requirements.txt", self.app.requirement())?;
        let compile = self.app.pip(cx, &["compile"])?.args(resolver::FLAGS).arg(file);
        resolver::choose(cx, compile, &self.app.main().package, &self.version)
    }
}

impl Package for Published {
    fn name(&self) -> &str {
        &self.app.name
    }

    fn version(&self) -> &str {
        self.app.version()
    }

    fn registry(&self) -> String {
        registry_key(&self.indexes)
    }

    fn ask_registry(&self, cx: &Cx) -> Answer {
        let indexes = self.indexes.as_ref().map_err(Clone::clone)?;
        let caps = self.app.caps(cx)?;
        let objection = |version: &Version| first_cap(&caps, version);
        let query = Query {
            installed: &self.version,
            python: &self.python,
            prereleases: false,
            objection: &objection,
        };
        let choice = indexes.project(cx, &self.app.main().package)?.choose(cx, &query)?;
        Ok(Choice { left_alone: self.app.why_left_alone(), ..choice })
    }

    fn ask_manager(&self, cx: &Cx) -> Answer {
        let choice = if self.app.uses_uv() { self.ask_uv(cx)? } else { self.ask_pip(cx)? };
        Ok(Choice { left_alone: self.app.why_left_alone(), ..choice })
    }
}
