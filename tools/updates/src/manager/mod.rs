//! What a package manager has to provide. `shared` makes a source of it.

mod shared;

use std::collections::BTreeMap;

use dot_tree::{Finding, Findings, Item, Program, Result};
use jiff::Timestamp;

use crate::Cx;
use crate::source::{About, Progress};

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

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()>;

    /// False where its program is here but plainly has nothing to manage. Starts no process.
    fn is_in_use(&self, _: &Cx) -> bool {
        true
    }

    /// The newest update of `item` that was released before `cutoff`. Without dates, that is its `to`.
    fn newest_before(&self, _: &Cx, item: &Item, _cutoff: Timestamp) -> Result<Option<String>> {
        Ok(item.to.clone())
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

/// What a manager is to do.
pub(crate) struct Order {
    pub(crate) goal: Goal,
    pub(crate) items: Vec<Item>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Goal {
    /// Upgrade everything, of which the items are what is known. Only system managers are asked this.
    UpgradeAll,
    /// Upgrade these and leave the rest.
    Upgrade,
    /// Install these, which have no `to`.
    Install,
    /// Put these at exactly their `to`, which may be older.
    Restore,
}

impl Order {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.items.iter().map(|item| item.name.as_str())
    }

    /// Each item as `name` + `separator` + `to`.
    pub(crate) fn specs(&self, separator: &str) -> impl Iterator<Item = String> {
        self.items.iter().map(move |item| spec(item, separator))
    }

    /// Does the items one at a time, so that one failure does not hold the rest back.
    pub(crate) fn each(&self, cx: &Cx, change: impl Fn(&Item) -> Result<()>) -> Result<()> {
        let mut result = Ok(());
        for item in &self.items {
            cx.cancel().checkpoint()?;
            result = result.and(change(item));
        }
        result
    }

    /// As [`Order::each`], where an item takes one program.
    pub(crate) fn run_each<'a>(
        &self,
        cx: &Cx,
        progress: &Progress,
        program: impl Fn(&Item) -> Program<'a>,
    ) -> Result<()> {
        self.each(cx, |item| program(item).stream(progress).map(drop))
    }
}

/// `name` + `separator` + `to`, or the name alone for one that is to be installed.
pub(crate) fn spec(item: &Item, separator: &str) -> String {
    item.to
        .as_ref()
        .map_or_else(|| item.name.clone(), |version| format!("{}{separator}{version}", item.name))
}
