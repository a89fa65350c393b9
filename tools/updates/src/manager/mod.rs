//! What a package manager has to provide. `shared` makes a source of it.

mod order;
mod shared;
mod transcript;
mod warnings;

use std::collections::BTreeMap;
use std::path::Path;

use dot_tree::{Error, Finding, Findings, Item, Program, Result};

use crate::Cx;
use crate::identity::Identity;
use crate::source::{About, Progress};
pub(crate) use order::{Batch, Goal, Order, spec};
pub(crate) use transcript::Failure;

/// One compiler fills the cores, but not while it downloads or links.
pub(crate) const BUILDS_AT_ONCE: usize = 2;

/// Installed versions, by name.
pub(crate) type Versions = BTreeMap<String, String>;

pub(crate) trait Manager: Send + Sync {
    const ABOUT: About;
    /// What must be on `PATH`; the manager itself comes first. `paru|yay` means either.
    const PROGRAMS: &[&str];
    /// An argument, and a pattern that the manager's answer to it matches and a namesake's does not.
    const IDENTITY: (&str, &str);

    fn outdated(&self, cx: &Cx) -> Result<Findings>;

    fn installed(&self, cx: &Cx) -> Result<Versions>;

    /// An item that fails alone is noted in `order`. An error means that the whole order failed.
    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()>;

    /// The names that each package answers to, if its name depends on what else is installed.
    fn identities(&self, _: &Cx) -> Result<Vec<Identity>> {
        Ok(Vec::new())
    }

    /// The plugins that an update of the package `name` moves along with it.
    fn plugins(&self, _: &Cx, _name: &str) -> Versions {
        Versions::new()
    }

    /// False where its program is here but plainly has nothing to manage. Starts no process.
    fn is_in_use(&self, _: &Cx) -> bool {
        true
    }

    /// Downloads `items` into its own cache, and runs none of their code. It may fill `scratch`.
    fn fetch(&self, _: &Cx, _items: &[Item], _scratch: &Path) -> Result<(), Failure> {
        Err(Error::failed("it cannot download ahead").into())
    }

    /// What `item` runs on or is built with. A release that failed is tried again when this changes.
    fn runtime(&self, _: &Cx, _item: &Item) -> Result<String> {
        Ok(String::new())
    }

    /// The names, of `items`, whose `to` is known to be out of reach.
    fn unobtainable(&self, _: &Cx, _items: &[Item]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// What an interrupted run has left half done, if anything.
    fn damage(&self, _: &Cx) -> Result<Option<Finding>> {
        Ok(None)
    }

    /// The manager itself.
    fn program<'a>(&self, cx: &Cx<'a>) -> Program<'a> {
        cx.program(
            Self::PROGRAMS[0]
                .split('|')
                .find(|name| cx.find(name).is_some())
                .unwrap_or(Self::PROGRAMS[0]),
        )
    }
}

/// Runs a program that downloads. Unlike an install, it is stopped by a cancel.
pub(crate) fn download(program: Program<'_>) -> Result<(), Failure> {
    let exit = program.accept(&[]).read()?;
    if exit.code() == Some(0) { Ok(()) } else { Err(Failure::of_exit(&exit)) }
}

/// As [`download`], with a program for each of `items`.
pub(crate) fn download_each<'a>(
    items: &[Item],
    program: impl Fn(&Item) -> Result<Program<'a>> + Sync,
) -> Result<(), Failure> {
    const AT_ONCE: usize = 4;
    dot_tree::parallel(items, AT_ONCE, |item| download(program(item)?)).into_iter().collect()
}
