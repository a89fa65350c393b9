//! What every source of updates has in common.

use std::borrow::Cow;

use dot_tree::{Findings, Item, Result};
use serde::{Deserialize, Serialize};

use crate::Cx;
use crate::config::same;

pub(crate) type Step = dot_tree::Step<()>;
pub(crate) type Progress<'a> = dot_tree::Progress<'a, Before>;

/// An item as it was before a run: what taking the run back needs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Before {
    pub(crate) name: String,
    /// A version, or a commit.
    pub(crate) version: String,
    /// Where it is, if its name does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) place: Option<String>,
}

pub(crate) trait Source: Send + Sync {
    fn about(&self) -> About;

    /// Starts no process.
    fn presence(&self, cx: &Cx) -> Presence;

    /// Needs no root, and changes nothing but our cache. What cannot be updated is held, with the reason.
    fn check(&self, cx: &Cx) -> Result<Findings>;

    fn apply(&self, cx: &Cx, step: &Step, progress: &Progress) -> Result<()>;

    /// Whether an item that could not be checked may yet be updated with the person's help.
    fn person_can_help(&self, _: &Item) -> bool {
        false
    }
}

#[derive(Clone)]
pub(crate) struct About {
    pub(crate) id: Cow<'static, str>,
    pub(crate) title: Cow<'static, str>,
    pub(crate) stage: Stage,
    /// Its items can be updated one by one.
    pub(crate) divisible: bool,
    /// It may need the terminal.
    pub(crate) attended: bool,
    /// It runs on something that an earlier stage may replace.
    pub(crate) volatile: bool,
    pub(crate) undoable: bool,
    /// Set if it cannot keep a hold from our config: how to hold NAME instead.
    pub(crate) holds_itself: Option<&'static str>,
}

/// The order in which sources are applied.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    System,
    Runtimes,
    Rest,
}

pub(crate) enum Presence {
    Found,
    /// It can be applied, but not checked.
    Uncheckable,
    Absent(String),
}

impl About {
    pub(crate) const fn new(id: &'static str, title: &'static str, stage: Stage) -> Self {
        let system = matches!(stage, Stage::System);
        let (id, title) = (Cow::Borrowed(id), Cow::Borrowed(title));
        About {
            id,
            title,
            stage,
            divisible: true,
            attended: system,
            volatile: !system,
            undoable: true,
            holds_itself: None,
        }
    }

    pub(crate) const fn indivisible(mut self) -> Self {
        self.divisible = false;
        self
    }

    pub(crate) const fn holds_itself(mut self, how: &'static str) -> Self {
        self.holds_itself = Some(how);
        self
    }
}

impl Presence {
    pub(crate) fn of_programs(cx: &Cx, programs: &[&str]) -> Self {
        match programs.iter().find(|program| cx.find(program).is_none()) {
            Some(program) => Presence::Absent(format!("`{program}` is not on PATH")),
            None => Presence::Found,
        }
    }
}

/// Checks a source within the deadline, and applies the config's holds to what it finds.
pub(crate) fn check(source: &dyn Source, cx: &Cx) -> Result<Findings> {
    let mut findings = source.check(&cx.within(cx.config.timeout.0))?;
    let id = source.about().id;
    for item in &mut findings.items {
        if cx.config.holds(&id).any(|name| same(name, &item.name)) {
            *item =
                Item { kind: dot_tree::Kind::Change, ..item.clone() }.hold("held in the config");
        }
    }
    Ok(findings)
}
