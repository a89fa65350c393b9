//! What every source of updates has in common.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dot_tree::{Error, Finding, Findings, Forecast, Item, Record, Result};
use serde::{Deserialize, Serialize};

use crate::Cx;
use crate::identity::Identity;
use crate::manager::Failure;
use crate::policy;

pub(crate) type Step = dot_tree::Step<Work>;
pub(crate) type Progress<'a> = dot_tree::Progress<'a, Before>;

pub(crate) enum Work {
    Update,
    /// Go back to this.
    Restore(Before),
}

/// An item as it was before a run: what taking the run back needs.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Before {
    pub(crate) name: String,
    /// A version, or a commit.
    pub(crate) version: String,
    /// What the run meant to make it, for a run that died before it could say what it had done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) planned: Option<String>,
    /// A repo's folder, and the upstream of the branch that was moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) place: Option<(PathBuf, String)>,
    /// The versions of the plugins that its manager moves along with it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) plugins: BTreeMap<String, String>,
}

pub(crate) trait Source: Send + Sync {
    fn about(&self) -> About;

    /// Starts no process.
    fn presence(&self, cx: &Cx) -> Presence;

    /// Needs no root, and changes nothing but our cache. What cannot be updated is held, with the reason.
    fn check(&self, cx: &Cx) -> Result<Findings>;

    /// What `step` will do to the folders that other systems work from.
    fn forecasts(&self, _: &Cx, _step: &Step) -> Result<Vec<Forecast>> {
        Ok(Vec::new())
    }

    /// Whether planning again within a run uses [`Source::recheck`], in place of a new check.
    fn keeps_to_plan(&self) -> bool {
        false
    }

    /// The `planned` items as things stand on this machine now, each with the same target.
    fn recheck(&self, _: &Cx, planned: Vec<Item>) -> Result<Vec<Item>> {
        Ok(planned)
    }

    fn apply(&self, cx: &Cx, step: &Step, progress: &Progress) -> Result<()>;

    /// What [`Source::apply`] does when nothing was checked, for a plan that has no items to show.
    fn unchecked_work(&self) -> Option<String> {
        None
    }

    /// Downloads `items`, if [`About::fetches`], and runs none of their code. It may fill `scratch`.
    fn fetch(&self, _: &Cx, _items: &[Item], _scratch: &Path) -> Result<(), Failure> {
        Err(Error::failed("it cannot download ahead").into())
    }

    /// What would take back `records`, each with what to go back to. Those that cannot go back are held.
    fn undo(&self, _: &Cx, _: Vec<Record<Before>>) -> Result<Vec<(Item, Before)>> {
        Ok(Vec::new())
    }

    /// The names of all that it has, pending or not.
    fn names(&self, _: &Cx) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The names that each item answers to, if an item can have several.
    fn identities(&self, _: &Cx) -> Result<Vec<Identity>> {
        Ok(Vec::new())
    }

    /// A name as a person wrote it, in the form that [`Source::identities`] has.
    fn normalize_name(&self, _: &Cx, written: &str) -> String {
        written.to_owned()
    }

    /// What an interrupted run has left half done, if anything.
    fn damage(&self, _: &Cx) -> Result<Option<Finding>> {
        Ok(None)
    }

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
    /// It can install wanted packages.
    pub(crate) installs: bool,
    /// It can download ahead.
    pub(crate) fetches: bool,
    /// It runs without being picked or named. If not, its items are never counted.
    pub(crate) ticked: bool,
    pub(crate) in_status: bool,
    /// Set if it cannot keep a hold from our config: how to hold NAME instead.
    pub(crate) holds_itself: Option<&'static str>,
}

/// The order in which sources are applied.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    System,
    Runtimes,
    Rest,
    Last,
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
            installs: true,
            fetches: false,
            ticked: true,
            in_status: true,
            holds_itself: None,
        }
    }

    pub(crate) const fn indivisible(mut self) -> Self {
        self.divisible = false;
        self
    }

    pub(crate) const fn without_undo(mut self) -> Self {
        self.undoable = false;
        self
    }

    pub(crate) const fn without_installs(mut self) -> Self {
        self.installs = false;
        self
    }

    pub(crate) const fn fetches(mut self) -> Self {
        self.fetches = true;
        self
    }

    /// For a manager that runs on nothing that an earlier stage may replace.
    pub(crate) const fn steady(mut self) -> Self {
        self.volatile = false;
        self
    }

    pub(crate) const fn attended(mut self) -> Self {
        self.attended = true;
        self
    }

    pub(crate) const fn unticked(mut self) -> Self {
        self.ticked = false;
        self
    }

    pub(crate) const fn holds_itself(mut self, how: &'static str) -> Self {
        self.holds_itself = Some(how);
        self
    }
}

impl Presence {
    /// Each of `programs` is a name, or alternatives such as `paru|yay`.
    pub(crate) fn of_programs(cx: &Cx, programs: &[&str]) -> Self {
        match programs.iter().find(|names| names.split('|').all(|name| cx.find(name).is_none())) {
            Some(names) => {
                Presence::Absent(format!("`{}` is not on PATH", names.replace('|', "` or `")))
            }
            None => Presence::Found,
        }
    }
}

/// Why the items of an unticked source are not counted.
pub(crate) const ONLY_IF_PICKED: &str = "updated only if you pick it or name it";

/// Checks a source within the deadline, and applies the config's holds to what it finds.
pub(crate) fn check(source: &dyn Source, cx: &Cx) -> Result<Findings> {
    let cx = &cx.within(cx.config.timeout.0);
    // First, since a remote that hangs can use up the whole deadline.
    let holds = policy::Holds::of(source, cx)?;
    let mut findings = source.check(cx)?;
    holds.apply(source, cx, &mut findings.items)?;
    if !source.about().ticked {
        for item in findings.items.iter_mut().filter(|item| item.counts()) {
            *item = item.clone().hold(ONLY_IF_PICKED);
        }
    }
    Ok(findings)
}

/// Whether an update of its source would do something about `item`.
pub(crate) fn is_pending(item: &Item) -> bool {
    item.counts() || item.reason.as_deref() == Some(ONLY_IF_PICKED)
}
