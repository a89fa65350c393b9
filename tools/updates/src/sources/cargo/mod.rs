mod config;
mod installs;

use std::path::Path;
use std::sync::OnceLock;

use dot_tree::{Error, Findings, Item, Result};
use semver::Version;

use crate::http::{Server, Trouble};
use crate::manager::{BUILDS_AT_ONCE, Failure, Manager, Order, Versions, download, spec};
use crate::pick::Choice;
use crate::registry::{self, Answer, Package, crates};
use crate::source::{About, Progress, Stage};
use crate::{Cx, disk};
use config::Config;
use installs::Install;

const ID: &str = "cargo";

pub(super) struct Cargo;

/// A crate that came from a registry.
struct Published<'a> {
    install: &'a Install,
    version: Version,
    registry: String,
    server: Result<Server, Trouble>,
    /// The installed Rust's version, asked for at most once in a check.
    rust: &'a OnceLock<Result<String>>,
}

impl Manager for Cargo {
    const ABOUT: About = About::new(ID, "cargo crates", Stage::Rest).fetches();
    const PROGRAMS: &[&str] = &["cargo"];
    const IDENTITY: (&str, &str) = ("--version", r"^cargo \d");

    fn is_in_use(&self, cx: &Cx) -> bool {
        // A config that cannot be read is for the check to report.
        Config::read(cx)
            .map_or(true, |config| config.install_root(cx).join(installs::LIST).exists())
    }

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let config = Config::read(cx)?;
        let root = config.install_root(cx);
        let installs = installs::read(&root)?;
        let rust = OnceLock::new();
        let mut items = Vec::new();
        let mut published = Vec::new();
        for install in &installs {
            // One from a path or from git would be replaced by its namesake.
            match (config.registry_of(cx, &install.source), Version::parse(&install.version)) {
                (Some(registry), Ok(version)) => {
                    let server = config.server(cx, &registry);
                    published.push(Published { install, version, registry, server, rust: &rust });
                }
                _ => {
                    let why = "not installed from a registry in cargo's config";
                    items.push(registry::left_alone(ID, &install.name, &install.version, why));
                }
            }
        }
        items.extend(registry::survey(cx, ID, &published)?);
        Ok(Findings { items, watch: vec![root.join(installs::LIST)] })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let installs = installs::read(&Config::read(cx)?.install_root(cx))?;
        Ok(installs.into_iter().map(|install| (install.name, install.version)).collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let config = Config::read(cx)?;
        let installs = installs::read(&config.install_root(cx))?;
        order.side_by_side(cx, progress, BUILDS_AT_ONCE, |item| {
            let old = installs.iter().find(|install| install.name == item.name);
            let install = self
                .program(cx)
                .args(["install", "--locked", &item.name])
                .args(item.to.iter().map(|version| format!("--version={version}")))
                .args(old.and_then(|old| registry_argument(cx, &config, old)))
                .args(old.iter().flat_map(|old| old.build.arguments()));
            Ok(install)
        })
    }

    /// Gets each crate, and then what its own lock file names. cargo downloads for one at a time.
    fn fetch(&self, cx: &Cx, items: &[Item], scratch: &Path) -> Result<(), Failure> {
        let config = Config::read(cx)?;
        let installs = installs::read(&config.install_root(cx))?;
        for item in items {
            let old = installs.iter().find(|install| install.name == item.name);
            let registry = old.and_then(|old| config.registry_of(cx, &old.source));
            let registry = registry.unwrap_or_else(|| config::CRATES_IO.to_owned());
            let wanted = item.to.as_ref().map_or_else(|| "*".to_owned(), |to| format!("={to}"));
            let dependency = format!(
                "[dependencies.{:?}]\nversion = {wanted:?}\nregistry = {registry:?}\n",
                item.name
            );
            let fetch = self.program(cx).args(["fetch", "--manifest-path"]);
            download(fetch.clone().arg(empty_package(scratch, "", &dependency)?))?;

            let sources = config.home.join("registry/src");
            let unpacked = disk::names(&sources)?
                .into_iter()
                .map(|registry| sources.join(registry).join(spec(item, "-")));
            if let Some(folder) = unpacked.into_iter().find(|it| it.join("Cargo.lock").exists()) {
                download(fetch.arg(folder.join("Cargo.toml")).arg("--locked"))?;
            }
        }
        Ok(())
    }

    fn runtime(&self, cx: &Cx, _: &Item) -> Result<String> {
        rust_version(cx)
    }
}

fn registry_argument(cx: &Cx, config: &Config, install: &Install) -> Option<String> {
    let registry = config.registry_of(cx, &install.source)?;
    (!config.is_default(cx, &registry)).then(|| format!("--registry={registry}"))
}

fn rust_version(cx: &Cx) -> Result<String> {
    let exit = cx.program("cargo").arg("--version").read()?;
    let version = exit.stdout.split([' ', '-']).nth(1).filter(|it| Version::parse(it).is_ok());
    Ok(version.ok_or_else(|| exit.nonsense(&exit.stdout))?.to_owned())
}

/// Writes the manifest of a package with no code, with more of `[package]` and more tables.
fn empty_package(folder: &Path, fields: &str, tables: &str) -> Result<std::path::PathBuf> {
    let package = "[package]\nname = \"dot-check\"\nedition = \"2021\"\n";
    disk::put(
        folder,
        "Cargo.toml",
        &format!("{package}{fields}[lib]\npath = \"none.rs\"\n[workspace]\n{tables}"),
    )
}

impl Published<'_> {
    fn rust(&self, cx: &Cx) -> Result<String> {
        self.rust.get_or_init(|| rust_version(cx)).clone()
    }
}

impl Package for Published<'_> {
    fn name(&self) -> &str {
        &self.install.name
    }

    fn version(&self) -> &str {
        &self.install.version
    }

    fn registry(&self) -> String {
        self.registry.clone()
    }

    fn ask_registry(&self, cx: &Cx) -> Answer {
        let server = self.server.as_ref().map_err(Clone::clone)?;
        crates::ask(cx, server, self.name(), &self.version, || Ok(self.rust(cx)?))
    }

    /// cargo has no check of its own. Pretending to add the crate to an empty package asks the
    /// registry, and passes over releases that need a newer Rust.
    fn ask_manager(&self, cx: &Cx) -> Answer {
        let scratch = disk::scratch(cx)?;
        let rust = format!("rust-version = \"{}\"\n", self.rust(cx)?);
        let add = cx
            .program("cargo")
            .env("CARGO_NET_RETRY", "0")
            .env("CARGO_TERM_QUIET", "false")
            .args(["add", "--dry-run", "--color=never", "--manifest-path"])
            .arg(empty_package(scratch.path(), &rust, "")?)
            .args(["--registry", &self.registry, "--", self.name()]);
        let exit = add.accept(&[]).read()?;
        if exit.stderr.contains(&format!("`{}` could not be found", self.name())) {
            return Err(Trouble::NotFound);
        }
        exit.success()?;
        let adding = format!("Adding {} v", self.name());
        let newest = exit.stderr.lines().find_map(|line| {
            Version::parse(line.trim().strip_prefix(&adding)?.split(' ').next()?).ok()
        });
        let newest =
            newest.ok_or_else(|| Error::failed("cargo did not say which version it would add"))?;
        let take = newest.cmp_precedence(&self.version).is_gt().then(|| newest.to_string());
        Ok(Choice { take, ..Choice::default() })
    }
}
