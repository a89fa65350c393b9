use std::path::{Path, PathBuf};
use std::time::Duration;

use dot_tree::{Error, Findings, Item, Program, Result};
use rustix::fs::Access;

use super::globals::{self, Checker, Global, OwnAge};
use super::runtime::Node;
use super::settings::{Registries, Settings};
use super::tarballs;
use crate::Cx;
use crate::manager::{Failure, Manager, Order, Versions, download, spec};
use crate::memory::{Lesson, Topic};
use crate::pick::AgeLimit;
use crate::registry::npm::Runtime;
use crate::source::{About, Progress, Stage};

const ID: &str = "npm";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const INSTALL: [&str; 3] = ["install", "--no-audit", "--no-fund"];

pub(in crate::sources) struct Npm;

/// What npm has said of itself.
struct Setup {
    node: Node,
    told: Settings,
    /// Where the global packages are.
    modules: PathBuf,
}

impl Manager for Npm {
    const ABOUT: About = About::new(ID, "npm globals", Stage::Rest).fetches();
    const PROGRAMS: &[&str] = &["npm"];
    const IDENTITY: (&str, &str) = ("--version", r"^\d+\.\d+\.\d+\S*\s*$");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let Setup { node, told, modules } = Setup::find(cx)?;
        let written = written(cx, &told)?;
        let mut globals = Global::all_in(&modules)?;
        if let Some(cache) = told.path(cx, "cache") {
            tarballs::mark(cx, &cache, &mut globals);
        }
        let checker = Checker {
            id: ID,
            runtime: Runtime { npm: told.get("npm-version").map(str::to_owned), ..node.runtime },
            age: own_age(&told),
            registries: Registries { told, written },
            view: |cx, empty| {
                npm(cx).args(["view", "--json", "--fetch-retries=0", "--cache"]).arg(empty)
            },
        };
        let mut findings = checker.check(cx, &globals)?;
        for item in findings.items.iter_mut().filter(|item| item.counts()) {
            if let Some(why) = why_not_ours(cx, &modules.join(&item.name))? {
                *item = item.clone().hold(why);
            }
        }
        findings.watch.push(modules);
        Ok(findings)
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(globals::versions(Global::all_in(&Setup::find(cx)?.modules)?))
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        order.together(self, cx, progress, order.items.iter().collect(), |batch| {
            let cache = if batch.downloaded { "--prefer-offline" } else { "--prefer-online" };
            Ok(npm(cx).args(INSTALL).args([cache, "--"]).args(batch.specs("@")))
        })
    }

    /// `npm cache add` would skip the dependencies, so this installs into a scratch prefix.
    fn fetch(&self, cx: &Cx, items: &[Item], scratch: &Path) -> Result<(), Failure> {
        // The global config is found through the prefix.
        let global_config = Setup::find(cx)?.told.get("globalconfig").map(str::to_owned);
        let install = npm(cx)
            .args(INSTALL)
            .args(["--prefer-online", "--ignore-scripts", "--no-bin-links"])
            // A dependency from git is built even under --ignore-scripts.
            .arg("--git=/dev/null")
            .args(global_config.map(|file| format!("--globalconfig={file}")))
            .arg("--prefix")
            .arg(scratch);
        download(install.arg("--").args(items.iter().map(|item| spec(item, "@"))))
    }

    fn runtime(&self, cx: &Cx, _: &Item) -> Result<String> {
        Node::version(cx)
    }
}

impl Setup {
    fn find(cx: &Cx) -> Result<Self> {
        follow_mise(cx)?;
        let node = Node::find(cx)?;
        let programs = [cx.find("npm").unwrap_or_default(), node.file.clone()];
        let topic = Topic {
            name: ID,
            programs: &programs,
            variables: &["npm_config_", "prefix", "destdir"],
        };
        let told = topic.recall(cx, || {
            let exit = npm(cx).args(["config", "list", "--json", "--logs-max=0"]).read()?;
            // Its answer may hold secrets, so it is not quoted.
            let nonsense = || Error::failed("cannot understand npm's settings");
            let mut told = Settings::from_answer(&exit.json().map_err(|_| nonsense())?);
            told.get("prefix").ok_or_else(nonsense)?;
            told.forget_addresses_in(&written(cx, &told)?);
            Ok(Lesson { files: config_files(cx, &told), ..Lesson::of(told) })
        })?;
        let modules = told.path(cx, "prefix").unwrap_or_default().join("lib/node_modules");
        Ok(Setup { node, told, modules })
    }
}

fn written(cx: &Cx, told: &Settings) -> Result<Settings> {
    Settings::read(cx, &config_files(cx, told), "npm_config_")
}

/// The weakest first.
fn config_files(cx: &Cx, told: &Settings) -> Vec<PathBuf> {
    ["globalconfig", "userconfig"].iter().filter_map(|key| told.path(cx, key)).collect()
}

fn own_age(told: &Settings) -> OwnAge {
    let days = told.get("min-release-age");
    let by_days = days.and_then(|days| OwnAge::limit(days, DAY, "npm's min-release-age"));
    let cutoff = told.get("before").and_then(|date| date.parse().ok());
    let by_date = cutoff.map(|cutoff| AgeLimit { cutoff, setting: "npm's `before` allows" });
    OwnAge { limit: by_days.or(by_date), exempt: told.list("min-release-age-exclude").to_vec() }
}

fn npm<'a>(cx: &Cx<'a>) -> Program<'a> {
    cx.program("npm").args(["--global", "--no-update-notifier"])
}

/// `PATH` may name a Node that mise has since replaced, or one project's. The globals are those of
/// the Node that mise uses at home.
fn follow_mise(cx: &Cx) -> Result<()> {
    let npm = cx.find("npm").unwrap_or_default();
    let node = npm
        .ancestors()
        .find(|folder| folder.parent().is_some_and(|parent| parent.ends_with("installs/node")));
    if let Some(node) = node.filter(|_| cx.find("mise").is_some()) {
        let active = cx.program("mise").args(["where", "node"]).accept(&[]).read()?;
        if active.code() == Some(0) {
            cx.follow_move(node, Path::new(active.stdout.trim_end_matches('\n')));
        }
    }
    Ok(())
}

/// Why the package in `folder` is not dot's to replace.
fn why_not_ours(cx: &Cx, folder: &Path) -> Result<Option<&'static str>> {
    if folder.parent().is_some_and(|parent| rustix::fs::access(parent, Access::WRITE_OK).is_err()) {
        return Ok(Some("installed where only root can write"));
    }
    let is_owned = system_owns(cx, &folder.join("package.json"))?;
    Ok(is_owned.then_some("belongs to the system's package manager"))
}

fn system_owns(cx: &Cx, file: &Path) -> Result<bool> {
    if !file.starts_with("/usr") || file.starts_with("/usr/local") {
        return Ok(false);
    }
    for (program, query) in [("dpkg-query", "--search"), ("pacman", "-Qo"), ("rpm", "-qf")] {
        if cx.find(program).is_some()
            && cx.program(program).arg(query).arg(file).accept(&[]).read()?.code() == Some(0)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
