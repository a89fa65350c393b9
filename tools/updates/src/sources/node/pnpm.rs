use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dot_tree::{Error, Findings, Item, Result, parallel};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::globals::{self, Checker, Global, OwnAge};
use super::runtime::Node;
use super::settings::{Registries, Settings};
use crate::manager::{Batch, Failure, Manager, Order, Versions, download, spec};
use crate::memory::{Lesson, Topic};
use crate::source::{About, Progress, Stage};
use crate::{Cx, disk, version};

const ID: &str = "pnpm";
const MINUTE: Duration = Duration::from_secs(60);
/// From pnpm 11, in minutes. `pnpm config` does not show defaults.
const DEFAULT_RELEASE_AGE: &str = "1440";

pub(in crate::sources) struct Pnpm;

/// What pnpm has said of itself.
#[derive(Serialize, Deserialize)]
struct Setup {
    major: u64,
    /// The answer to `pnpm root --global`.
    root: PathBuf,
    told: Settings,
}

/// Packages that were installed together. pnpm 10 has one such folder, and later ones have many.
struct Project {
    folder: PathBuf,
    globals: Vec<Global>,
}

/// What pnpm 11 records of install scripts, and neither repeats nor prints.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Builds {
    allow_builds: BTreeMap<String, Value>,
    ignored_builds: Vec<String>,
}

impl Manager for Pnpm {
    const ABOUT: About = About::new(ID, "pnpm globals", Stage::Rest).fetches();
    const PROGRAMS: &[&str] = &["pnpm"];
    const IDENTITY: (&str, &str) = ("--version", r"^\d+\.\d+\.\d+\S*\s*$");

    fn is_in_use(&self, cx: &Cx) -> bool {
        cx.variable("PNPM_HOME").is_some() || cx.dirs().data_home.join("pnpm/global").exists()
    }

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let setup = Setup::find(cx)?;
        let globals = setup.globals()?;
        let written = setup.written(cx)?;
        let checker = Checker {
            id: ID,
            runtime: Node::find(cx)?.runtime,
            age: setup.own_age(),
            registries: Registries { told: setup.told, written },
            view: |cx, empty| {
                let cache = empty.as_os_str();
                let pnpm =
                    cx.program("pnpm").env("XDG_CACHE_HOME", cache).env("npm_config_cache", cache);
                pnpm.args(["view", "--json", "--config.fetch-retries=0"])
            },
        };
        let mut findings = checker.check(cx, &globals)?;
        findings.watch.push(setup.root);
        Ok(findings)
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(globals::versions(Setup::find(cx)?.globals()?))
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let setup = Setup::find(cx)?;
        let before = setup.globals()?;
        let result = order.together(self, cx, progress, order.items.iter().collect(), |batch| {
            // Read for each batch, since an earlier one may have changed a neighbour.
            let specs = setup.specs(batch)?;
            let allowed = setup.allowed_builds(cx, &batch.items)?;
            let add = self.program(cx).args(["add", "--global"]);
            let add = add.args(allowed.iter().map(|name| format!("--allow-build={name}")));
            Ok(add.args(batch.downloaded.then_some("--prefer-offline")).args(specs))
        });
        for project in setup.projects()? {
            globals::keep_ranges(&project.folder, &before)?;
        }
        let skipped = setup.builds(&order.items.iter().collect::<Vec<_>>())?.ignored_builds;
        if !skipped.is_empty() {
            let names = skipped.join(", ");
            progress.note(&format!(
                "pnpm did not build {names}, which may not work without `--allow-build`"
            ));
        }
        result
    }

    fn fetch(&self, cx: &Cx, items: &[Item], scratch: &Path) -> Result<(), Failure> {
        disk::put(scratch, "package.json", "{}")?;
        let flags = ["--ignore-scripts", "--ignore-pnpmfile", "--ignore-workspace"];
        let add = self.program(cx).inside(scratch).arg("add").args(flags);
        download(add.args(items.iter().map(|item| spec(item, "@"))))
    }

    fn runtime(&self, cx: &Cx, _: &Item) -> Result<String> {
        Node::version(cx)
    }
}

impl Setup {
    fn find(cx: &Cx) -> Result<Self> {
        let program = cx.find("pnpm").unwrap_or_default();
        let is_shim = program.parent().is_some_and(|folder| folder.ends_with("shims"));
        let variables = ["npm_config_", "pnpm_", "xdg_", "corepack_"];
        Topic { name: ID, programs: &[program], variables: &variables }.recall(cx, || {
            let mut files = npmrc_files(cx);
            files.push(cx.dirs().config_home.join("pnpm/config.yaml"));
            // Says which pnpm is behind corepack's.
            files.push(cx.dirs().home.join(".cache/node/corepack/lastKnownGood.json"));
            Ok(Lesson { facts: Setup::learn(cx)?, files, lasting: !is_shim })
        })
    }

    fn learn(cx: &Cx) -> Result<Self> {
        let questions: [&[&str]; 2] = [&["config", "list", "--json"], &["root", "--global"]];
        let answers = parallel(&questions, 2, |words| cx.program("pnpm").args(*words).read());
        let answers = answers.into_iter().collect::<Result<Vec<_>>>()?;
        // Its answer may hold secrets, so it is not quoted.
        let nonsense = || Error::failed("cannot understand pnpm's settings");
        let config: BTreeMap<String, Value> = answers[0].json().map_err(|_| nonsense())?;
        let root = answers[1].stdout.lines().rfind(|line| line.starts_with('/'));
        let mut setup = Setup {
            major: major_version(cx, &config)?.ok_or_else(nonsense)?,
            root: root.ok_or_else(nonsense)?.into(),
            told: Settings::from_answer(&config),
        };
        setup.told.forget_addresses_in(&setup.written(cx)?);
        Ok(setup)
    }

    fn written(&self, cx: &Cx) -> Result<Settings> {
        let prefix = if self.major < 11 { "npm_config_" } else { "pnpm_config_" };
        Settings::read(cx, &npmrc_files(cx), prefix)
    }

    fn own_age(&self) -> OwnAge {
        let default = (self.major >= 11).then_some(DEFAULT_RELEASE_AGE);
        let minutes = self.told.get("minimumReleaseAge").or(default);
        OwnAge {
            limit: minutes.and_then(|it| OwnAge::limit(it, MINUTE, "pnpm's minimumReleaseAge")),
            exempt: self.told.list("minimumReleaseAgeExclude").to_vec(),
        }
    }

    fn projects(&self) -> Result<Vec<Project>> {
        let mut folders: Vec<PathBuf> = Vec::new();
        if self.root.ends_with("node_modules") {
            folders.extend(self.root.parent().map(Path::to_owned));
        } else {
            // A folder counts while a link leads to it.
            let entries = disk::names(&self.root)?.into_iter().map(|name| self.root.join(name));
            folders.extend(entries.filter(|entry| entry.is_symlink()));
        }
        let project =
            |folder: PathBuf| Ok(Project { globals: Global::of_project(&folder)?, folder });
        folders.into_iter().map(project).collect()
    }

    fn globals(&self) -> Result<Vec<Global>> {
        Ok(self.projects()?.into_iter().flat_map(|project| project.globals).collect())
    }

    /// The packages whose install scripts the person has allowed. pnpm does not repeat that itself.
    fn allowed_builds(&self, cx: &Cx, items: &[&Item]) -> Result<Vec<String>> {
        if self.major > 10 {
            let answers = self.builds(items)?.allow_builds.into_iter();
            return Ok(answers.filter(|(_, yes)| *yes == true).map(|(name, _)| name).collect());
        }
        // pnpm 10 keeps them in the settings of its one folder, which `--global` then ignores.
        let folder = self.root.parent().unwrap_or(&self.root);
        if !folder.join("pnpm-workspace.yaml").exists() {
            return Ok(Vec::new());
        }
        let exit = cx.program("pnpm").inside(folder).args(["config", "list", "--json"]).read()?;
        // Its answer may hold secrets, so it is not quoted.
        let config: Value =
            exit.json().map_err(|_| Error::failed("cannot understand pnpm's settings"))?;
        let names = config["only-built-dependencies"].as_array().into_iter().flatten();
        Ok(names.filter_map(Value::as_str).map(str::to_owned).collect())
    }

    /// The records of the folders that have any of `items`.
    fn builds(&self, items: &[&Item]) -> Result<Builds> {
        let mut all = Builds::default();
        if self.major != 11 {
            return Ok(all);
        }
        for project in self.projects()? {
            if project.globals.iter().any(|global| items.iter().any(|it| it.name == global.name)) {
                // In spite of its name it is JSON. Without it, the scripts only stay blocked.
                let file = project.folder.join("node_modules/.modules.yaml");
                let builds: Builds = disk::json(&file).ok().flatten().unwrap_or_default();
                all.allow_builds.extend(builds.allow_builds);
                all.ignored_builds.extend(builds.ignored_builds);
            }
        }
        Ok(all)
    }

    /// What to give `pnpm add`. From pnpm 11, adding a package removes those that were installed
    /// together with it, unless they are named again, with commas between them.
    fn specs(&self, batch: &Batch) -> Result<Vec<String>> {
        let mut alone = batch.items.clone();
        let mut specs = Vec::new();
        let projects = if self.major >= 11 { self.projects()? } else { Vec::new() };
        for project in projects {
            let item_for =
                |global: &Global| batch.items.iter().find(|item| item.name == global.name);
            if project.globals.iter().all(|global| item_for(global).is_none()) {
                continue;
            }
            let mut members = Vec::new();
            for global in &project.globals {
                alone.retain(|item| item.name != global.name);
                members.push(match item_for(global) {
                    Some(item) => spec(item, "@"),
                    None => project.unchanged(global)?,
                });
            }
            specs.push(members.join(","));
        }
        specs.extend(alone.into_iter().map(|item| spec(item, "@")));
        Ok(specs)
    }
}

impl Project {
    /// What installs `global` again just as it is.
    fn unchanged(&self, global: &Global) -> Result<String> {
        let manifest = global.manifest.as_ref().map_err(Clone::clone)?;
        let spec = global.spec.as_deref().unwrap_or_default();
        let source = match spec.split_once(':') {
            None => manifest.version.clone(),
            Some(("npm", _)) => format!("npm:{}@{}", manifest.name, manifest.version),
            Some((kind @ ("link" | "file"), path)) => {
                format!("{kind}:{}", self.folder.join(path).display())
            }
            Some(_) => spec.to_owned(),
        };
        Ok(format!("{}@{source}", global.name))
    }
}

/// The user agent starts with the version, unless the person has set another.
fn major_version(cx: &Cx, config: &BTreeMap<String, Value>) -> Result<Option<u64>> {
    let agent = config.get("userAgent").or(config.get("user-agent"));
    let text = match agent.and_then(|agent| agent.as_str()?.strip_prefix("pnpm/")) {
        Some(rest) => rest.to_owned(),
        None => cx.program("pnpm").arg("--version").read()?.stdout,
    };
    Ok(version::numbers(&text).first().copied())
}

/// The weakest first.
fn npmrc_files(cx: &Cx) -> Vec<PathBuf> {
    let named = ["NPM_CONFIG_USERCONFIG", "npm_config_userconfig"];
    let user = named.iter().find_map(|name| disk::folder_from(cx, name));
    let own = cx.dirs().config_home.join("pnpm");
    vec![
        user.unwrap_or_else(|| cx.dirs().home.join(".npmrc")),
        own.join("rc"),
        own.join("auth.ini"),
    ]
}
