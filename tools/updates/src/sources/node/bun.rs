use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use dot_tree::{Findings, Item, Result};
use serde::Deserialize;
use url::Url;

use super::globals::{self, Checker, Global, OwnAge};
use super::runtime::Node;
use super::settings::{Registries, Settings};
use crate::http::{Login, NO_NETWORK};
use crate::manager::{Failure, Manager, Order, Versions, download, spec};
use crate::memory::{Lesson, Topic};
use crate::source::{About, Progress, Stage};
use crate::{Cx, disk};

const ID: &str = "bun";
const SECOND: Duration = Duration::from_secs(1);

pub(in crate::sources) struct Bun;

/// The `[install]` table of `.bunfig.toml`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Bunfig {
    registry: Option<Registry>,
    scopes: BTreeMap<String, Registry>,
    global_dir: Option<String>,
    cafile: Option<String>,
    minimum_release_age: Option<f64>,
    minimum_release_age_excludes: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Registry {
    Address(String),
    WithLogin {
        url: Option<String>,
        token: Option<String>,
        username: Option<String>,
        password: Option<String>,
    },
}

impl Manager for Bun {
    const ABOUT: About = About::new(ID, "bun globals", Stage::Rest).fetches();
    const PROGRAMS: &[&str] = &["bun"];
    const IDENTITY: (&str, &str) = ("--version", r"^\d+\.\d+\.\d+\S*\s*$");

    fn is_in_use(&self, cx: &Cx) -> bool {
        // A config that cannot be read is for the check to report.
        Bunfig::read(cx).map_or(true, |bunfig| bunfig.project(cx).join("package.json").exists())
    }

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let bunfig = Bunfig::read(cx)?;
        let project = bunfig.project(cx);
        let seconds = bunfig.minimum_release_age.unwrap_or_default().to_string();
        let checker = Checker {
            id: ID,
            runtime: Node::find(cx)?.runtime,
            age: OwnAge {
                limit: OwnAge::limit(&seconds, SECOND, "bun's minimumReleaseAge"),
                exempt: bunfig.minimum_release_age_excludes.clone(),
            },
            registries: bunfig.registries(cx)?,
            view: |cx, empty| {
                cx.program("bun").inside(empty).args(["info", "--json", "--no-cache"])
            },
        };
        let mut findings = checker.check(cx, &Global::of_project(&project)?)?;
        findings.watch = vec![project.join("package.json")];
        Ok(findings)
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(globals::versions(Global::of_project(&Bunfig::read(cx)?.project(cx))?))
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        order.together(self, cx, progress, order.items.iter().collect(), |batch| {
            let add = self.program(cx).args(["add", "--global"]);
            Ok(add.args((!batch.downloaded).then_some("--no-cache")).args(batch.specs("@")))
        })
    }

    fn fetch(&self, cx: &Cx, items: &[Item], scratch: &Path) -> Result<(), Failure> {
        disk::put(scratch, "package.json", "{}")?;
        let add = self.program(cx).inside(scratch).args(["add", "--ignore-scripts", "--force"]);
        download(add.args(items.iter().map(|item| spec(item, "@"))))
    }

    fn runtime(&self, cx: &Cx, _: &Item) -> Result<String> {
        Node::version(cx)
    }
}

impl Bunfig {
    fn read(cx: &Cx) -> Result<Self> {
        #[derive(Default, Deserialize)]
        struct File {
            #[serde(default)]
            install: Bunfig,
        }
        let file: File = disk::toml(&config_file(cx, ".bunfig.toml"))?.unwrap_or_default();
        Ok(file.install)
    }

    /// The folder whose `package.json` lists the globals.
    fn project(&self, cx: &Cx) -> PathBuf {
        let configured = || Some(cx.dirs().expand(self.global_dir.as_ref()?));
        let usual = || {
            let cache = disk::folder_from(cx, "XDG_CACHE_HOME");
            let beside_cache = || cache.as_ref().unwrap_or(&cx.dirs().home).join(".bun");
            disk::folder_from(cx, "BUN_INSTALL").unwrap_or_else(beside_cache).join("install/global")
        };
        disk::folder_from(cx, "BUN_INSTALL_GLOBAL_DIR").or_else(configured).unwrap_or_else(usual)
    }

    /// bun has no command that shows its settings, so they are read in its order.
    fn registries(&self, cx: &Cx) -> Result<Registries> {
        let mut written = Settings::default();
        written.read_file(cx, &config_file(cx, ".npmrc"))?;
        let default = || public_registry(cx);
        if let Some(registry) = &self.registry {
            registry.add_to(cx, &mut written, "registry", default);
        }
        let from_variable = |ending: &str| {
            let starts = ["BUN_CONFIG_", "NPM_CONFIG_"].map(|start| format!("{start}{ending}"));
            let mut names =
                starts.into_iter().chain([format!("npm_config_{ending}").to_lowercase()]);
            names
                .find_map(|name| cx.variable(&name)?.into_string().ok().filter(|it| !it.is_empty()))
        };
        let overriding = Registry::WithLogin {
            url: from_variable("REGISTRY"),
            token: from_variable("TOKEN"),
            username: None,
            password: None,
        };
        overriding.add_to(cx, &mut written, "registry", default);
        for (scope, registry) in &self.scopes {
            let key = format!("@{}:registry", scope.trim_start_matches('@'));
            registry.add_to(cx, &mut written, &key, default);
        }
        if let Some(file) = &self.cafile {
            written.set("cafile", file.clone());
        }
        Ok(Registries { told: written.registries(), written })
    }
}

impl Registry {
    /// Writes it as `.npmrc` would have it, under `key`.
    fn add_to(
        &self,
        cx: &Cx,
        settings: &mut Settings,
        key: &str,
        default: impl Fn() -> Option<String>,
    ) {
        let value = |text: &String| match text.strip_prefix('$') {
            Some(name) => cx.variable(name)?.into_string().ok(),
            None => Some(text.clone()),
        };
        let given = match self {
            Registry::Address(address) => value(address),
            Registry::WithLogin { url, .. } => url.as_ref().and_then(value),
        };
        let inherited = || settings.get("registry").map(str::to_owned).or_else(default);
        let Some(address) = given.or_else(inherited) else { return };
        if let (Registry::WithLogin { token, username, password, .. }, Ok(url)) =
            (self, Url::parse(&address))
        {
            let place = format!("//{}{}/", url.authority(), url.path().trim_end_matches('/'));
            let password = password.as_ref().and_then(value).map(|it| BASE64_STANDARD.encode(it));
            let entries = [
                ("_authToken", token.as_ref().and_then(value)),
                ("username", username.as_ref().and_then(value)),
                ("_password", password),
            ];
            for (name, value) in entries {
                if let Some(value) = value {
                    settings.set(&format!("{place}:{name}"), value);
                }
            }
        }
        settings.set(key, address);
    }
}

/// bun looks under `XDG_CONFIG_HOME` only where that is set.
fn config_file(cx: &Cx, name: &str) -> PathBuf {
    let moved = disk::folder_from(cx, "XDG_CONFIG_HOME").map(|folder| folder.join(name));
    moved.filter(|file| file.exists()).unwrap_or_else(|| cx.dirs().home.join(name))
}

/// Where bun goes with no config. It prints that only when rehearsing a publish, which is done
/// for an empty package, with no way out to the network.
fn public_registry(cx: &Cx) -> Option<String> {
    let programs = [cx.find("bun")?];
    let learn = || {
        let scratch = disk::scratch(cx)?;
        disk::put(scratch.path(), "package.json", r#"{"name": "nothing", "version": "0.0.0"}"#)?;
        let rehearsal = cx
            .program("bun")
            .inside(scratch.path())
            .args(["publish", "--dry-run"])
            .env("HOME", scratch.path())
            .env("XDG_CONFIG_HOME", scratch.path())
            .env("BUN_CONFIG_TOKEN", "none")
            .env("https_proxy", NO_NETWORK);
        let exit = rehearsal.read()?;
        let address = exit.stdout.lines().find_map(|line| line.strip_prefix("Registry: "));
        Ok(Lesson::of(address.map(Login::strip)))
    };
    Topic { name: ID, programs: &programs, variables: &[] }.recall(cx, learn).ok()?
}
