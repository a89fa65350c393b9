use std::collections::BTreeMap;
use std::path::PathBuf;

use dot_tree::{Dirs, Error, Findings, OrFail, Result};
use serde::Deserialize;

use crate::manager::{Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, version};

const ID: &str = "cargo";

pub(super) struct Cargo;

/// How a crate was installed, as cargo has recorded it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Install {
    #[serde(skip)]
    version: String,
    features: Vec<String>,
    all_features: bool,
    no_default_features: bool,
}

impl Manager for Cargo {
    const ABOUT: About = About::new(ID, "cargo crates", Stage::Rest);
    const PROGRAMS: &[&str] = &["cargo"];
    const IDENTITY: (&str, &str) = ("--version", r"^cargo \d");

    fn is_in_use(&self, cx: &Cx) -> bool {
        record(cx).exists()
    }

    /// cargo has no check of its own. Pretending to add the crates to an empty package asks the
    /// registry with cargo's own mirrors and logins, and passes over releases that need a newer Rust.
    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let (mut installs, mut findings) =
            (installs(cx)?, Findings { items: Vec::new(), watch: vec![record(cx)] });
        if installs.is_empty() {
            return Ok(findings);
        }
        let about = self.program(cx).arg("--version").read()?;
        let rust = about
            .stdout
            .split([' ', '-'])
            .nth(1)
            .filter(|rust| semver::Version::parse(rust).is_ok())
            .ok_or_else(|| about.nonsense(&about.stdout))?;
        let folder = cx.dirs().cache("index/cargo");
        Dirs::create(&folder)?;
        let manifest = format!(
            "[package]\nname = \"dot-check\"\nedition = \"2021\"\nrust-version = \"{rust}\"\n[lib]\npath = \"none.rs\"\n[workspace]\n"
        );
        std::fs::write(folder.join("Cargo.toml"), manifest)
            .or_fail(format_args!("write to {}", folder.display()))?;

        let add = self
            .program(cx)
            .env("CARGO_NET_RETRY", "0")
            .env("CARGO_TERM_QUIET", "false")
            .args(["add", "--dry-run", "--color=never", "--manifest-path"]);
        let add = add.arg(folder.join("Cargo.toml")).accept(&[0, 101]);
        // cargo gives up at a crate that has no release left, so that one is taken out.
        let exit = loop {
            let exit = add.clone().args(installs.keys()).read()?;
            if exit.code() == Some(0) {
                break exit;
            }
            let is_gone =
                |name: &&String| exit.stderr.contains(&format!("`{name}` could not be found"));
            let gone = installs.keys().find(is_gone).cloned().ok_or_else(|| exit.error())?;
            installs.remove(&gone);
            findings.items.push(version::unchecked(ID, &gone, "not in the registry"));
            if installs.is_empty() {
                return Ok(findings);
            }
        };
        for (name, install) in &installs {
            let latest = exit.stderr.lines().find_map(|line| {
                line.trim().strip_prefix(&format!("Adding {name} v"))?.split(' ').next()
            });
            findings.items.extend(version::semantic_update(
                ID,
                name,
                &install.version,
                latest.ok_or_else(|| exit.nonsense(&exit.stderr))?,
            ));
        }
        Ok(findings)
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(every_install(cx)?
            .into_iter()
            .map(|(name, _, install)| (name, install.version))
            .collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let (installs, fresh) = (installs(cx)?, Install::default());
        order.run_each(cx, progress, |item| {
            let old = installs.get(&item.name).unwrap_or(&fresh);
            let flags = [
                (old.all_features, "--all-features"),
                (old.no_default_features, "--no-default-features"),
            ];
            let cargo = self
                .program(cx)
                .args(["install", "--locked", &item.name])
                .args(item.to.iter().map(|version| format!("--version={version}")));
            cargo
                .args(flags.iter().filter(|(set, _)| *set).map(|(_, flag)| flag))
                .args(old.features.iter().map(|feature| format!("--features={feature}")))
        })
    }
}

fn record(cx: &Cx) -> PathBuf {
    let home =
        cx.variable("CARGO_HOME").map_or_else(|| cx.dirs().home.join(".cargo"), PathBuf::from);
    let configured = || {
        let config: toml::Table =
            std::fs::read_to_string(home.join("config.toml")).ok()?.parse().ok()?;
        Some(home.parent()?.join(config.get("install")?.get("root")?.as_str()?))
    };
    let root = cx.variable("CARGO_INSTALL_ROOT").map(PathBuf::from).or_else(configured);
    root.unwrap_or(home).join(".crates2.json")
}

/// The crates from crates.io. One from a path or from git would be replaced by its namesake.
fn installs(cx: &Cx) -> Result<BTreeMap<String, Install>> {
    let published = |source: &str| {
        source.contains("rust-lang/crates.io-index") || source.contains("index.crates.io")
    };
    Ok(every_install(cx)?
        .into_iter()
        .filter(|(_, source, _)| published(source))
        .map(|(name, _, install)| (name, install))
        .collect())
}

/// Each crate's name, source and record.
fn every_install(cx: &Cx) -> Result<Vec<(String, String, Install)>> {
    #[derive(Default, Deserialize)]
    struct Record {
        installs: BTreeMap<String, Install>,
    }
    let text = std::fs::read_to_string(record(cx)).unwrap_or_default();
    let found: Record = if text.is_empty() {
        Record::default()
    } else {
        serde_json::from_str(&text).or_fail(format_args!("read {}", record(cx).display()))?
    };
    let install = |(key, install): (String, Install)| match key.splitn(3, ' ').collect::<Vec<_>>()[..]
    {
        [name, version, source] => Ok((
            name.to_owned(),
            source.to_owned(),
            Install { version: version.to_owned(), ..install },
        )),
        _ => Err(Error::failed(format!("cannot understand cargo's record of {key:?}"))),
    };
    found.installs.into_iter().map(install).collect()
}
