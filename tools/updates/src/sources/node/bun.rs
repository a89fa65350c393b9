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
            view: |cx, _| {
                let project = Bunfig::read(cx).unwrap_or_default().project(cx);
                cx.program("bun").inside(project).args(["info", "--json", "--no-cache"])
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
        let project = Bunfig::read(cx)?.project(cx);
        let before = Global::of_project(&project)?;
        let result = order.together(self, cx, progress, order.items.iter().collect(), |batch| {
            let add = self.program(cx).args(["add", "--global"]);
            Ok(add.args((!batch.downloaded).then_some("--no-cache")).args(batch.specs("@")))
        });
        result.and(globals::keep_ranges(&project, &before))
    }

    fn fetch(&self, cx: &Cx, items: &[Item], scratch: &Path) -> Result<(), Failure> {
        disk::put(scratch, "package.json", "{}")?;
        let project = Bunfig::read(cx)?.project(cx);
        for name in [".npmrc", "bunfig.toml"].iter().filter(|name| project.join(name).exists()) {
            disk::link(&project.join(name), &scratch.join(name))?;
        }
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
        let file: File = disk::toml(&config_folder(cx).join(".bunfig.toml"))?.unwrap_or_default();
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
        // With no address to go to, bun is asked.
        if self.project(cx).join("bunfig.toml").exists() {
            return Ok(Registries { told: Settings::default(), written });
        }
        let npmrc = Some(config_folder(cx).join(".npmrc")).filter(|file| file.exists());
        written.read_file(cx, &npmrc.unwrap_or_else(|| cx.dirs().home.join(".npmrc")))?;
        written.read_file(cx, &self.project(cx).join(".npmrc"))?;
        let default = || public_registry(cx);
        if let Some(registry) = &self.registry {
            registry.add_to(cx, &mut written, "registry", default);
        }
        let overriding = Registry::WithLogin {
            url: from_variable(cx, "REGISTRY"),
            token: from_variable(cx, "TOKEN"),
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
        Ok(Registries { told: Settings::default(), written })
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
            Registry::Address(address) => Some(address),
            Registry::WithLogin { url, .. } => url.as_ref(),
        };
        // An unset variable stays as it is written, and so leads to no other registry.
        let given = given.map(|text| value(text).unwrap_or_else(|| text.clone()));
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

fn from_variable(cx: &Cx, setting: &str) -> Option<String> {
    let names = [
        format!("BUN_CONFIG_{setting}"),
        format!("NPM_CONFIG_{setting}"),
        format!("npm_config_{}", setting.to_lowercase()),
    ];
    let mut values = names.iter().filter_map(|name| cx.variable(name)?.into_string().ok());
    values.find(|value| !value.is_empty())
}

fn config_folder(cx: &Cx) -> PathBuf {
    disk::folder_from(cx, "XDG_CONFIG_HOME").unwrap_or_else(|| cx.dirs().home.clone())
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
