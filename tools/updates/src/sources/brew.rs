use dot_tree::{Findings, Program, Result};
use serde::Deserialize;

use crate::manager::{Goal, Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, parse, version};

const ID: &str = "brew";

/// Not run for real: see the manual.
pub(super) struct Brew;

#[derive(Deserialize)]
struct Outdated {
    formulae: Vec<Package>,
    casks: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    installed_versions: Vec<String>,
    current_version: String,
    #[serde(default)]
    pinned: bool,
}

impl Manager for Brew {
    // It upgrades a package's dependents with it, so only its own pins hold.
    const ABOUT: About = About::new(ID, "Homebrew", Stage::Runtimes)
        .without_undo()
        .holds_itself("run `brew pin NAME` instead");
    const PROGRAMS: &[&str] = &["brew"];
    const IDENTITY: (&str, &str) = ("--version", r"^Homebrew ");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        // This fetches the lists without updating Homebrew itself.
        let exit = brew(cx)
            .env("HOMEBREW_FORCE_API_AUTO_UPDATE", "1")
            .args(["outdated", "--json=v2"])
            .read()?;
        parse::expect_no("falling back to cached", &exit)?;
        let Outdated { formulae, casks } = exit.json()?;
        let item = |package: Package| {
            // A tap's formula is listed by its full name here, and by its last part everywhere else.
            let item = version::update(
                ID,
                package.name.rsplit('/').next()?,
                package.installed_versions.last()?,
                &package.current_version,
            );
            Some(if package.pinned { item.hold("pinned in Homebrew") } else { item })
        };
        Ok(formulae.into_iter().chain(casks).filter_map(item).collect())
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let exit = brew(cx).args(["list", "--versions"]).read()?;
        let newest = |versions: &str| {
            versions
                .split(' ')
                .max_by_key(|version| version::numbers(version))
                .unwrap_or_default()
                .to_owned()
        };
        Ok(parse::rows(&exit, r"^(\S+) (.+)$", None)?
            .into_iter()
            .map(|[name, versions]| (name.to_owned(), newest(versions)))
            .collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        brew(cx)
            .arg(if order.goal == Goal::Install { "install" } else { "upgrade" })
            .args(order.names())
            .stream(progress)
            .map(drop)
    }
}

fn brew<'a>(cx: &Cx<'a>) -> Program<'a> {
    cx.program("brew").env("HOMEBREW_NO_AUTO_UPDATE", "1").env("HOMEBREW_NO_ASK", "1")
}
