//! What a manager is to do, and the ways to do it so that each item has a result of its own.

use std::collections::HashMap;
use std::sync::Mutex;

use dot_tree::{Code, Error, Item, Program, Result, locked, parallel};

use super::transcript::{Cause, Failure, Transcript};
use super::{Manager, Versions};
use crate::Cx;
use crate::source::Progress;

pub(crate) struct Order {
    pub(crate) goal: Goal,
    pub(crate) items: Vec<Item>,
    /// For [`Goal::Restore`]: the versions that plugins go back to, by the name of their item.
    pub(crate) plugins: HashMap<String, Versions>,
    /// The items were downloaded ahead, so what the manager has cached is recent.
    pub(super) downloaded: bool,
    failures: Mutex<Vec<(Item, Failure)>>,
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

/// The items of one transaction.
pub(crate) struct Batch<'a> {
    pub(crate) items: Vec<&'a Item>,
    /// The manager may trust its cache.
    pub(crate) downloaded: bool,
}

impl Order {
    pub(crate) fn new(goal: Goal, items: Vec<Item>) -> Self {
        Order {
            goal,
            items,
            plugins: HashMap::new(),
            downloaded: false,
            failures: Mutex::default(),
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.items.iter().map(|item| item.name.as_str())
    }

    /// Each item as `name` + `separator` + `to`.
    pub(crate) fn specs(&self, separator: &str) -> impl Iterator<Item = String> {
        self.items.iter().map(move |item| spec(item, separator))
    }

    /// Does the items one at a time, so that one failure does not hold the rest back.
    pub(crate) fn each(&self, cx: &Cx, change: impl Fn(&Item) -> Result<()>) -> Result<()> {
        for item in &self.items {
            cx.cancel().checkpoint()?;
            if let Err(error) = change(item) {
                self.fail(item, error);
            }
        }
        Ok(())
    }

    /// As [`Order::each`], where an item takes one program.
    pub(crate) fn run_each<'a>(
        &self,
        cx: &Cx,
        progress: &Progress,
        program: impl Fn(&Item) -> Program<'a>,
    ) -> Result<()> {
        for item in &self.items {
            cx.cancel().checkpoint()?;
            self.run_alone(progress, item, Ok(program(item)));
        }
        Ok(())
    }

    /// Runs a program for each item, `width` at a time, for tools that share nothing.
    pub(crate) fn side_by_side<'a>(
        &self,
        cx: &Cx,
        progress: &Progress,
        width: usize,
        program: impl Fn(&Item) -> Result<Program<'a>> + Sync,
    ) -> Result<()> {
        // `parallel` would widen while a long build runs, so each worker takes from a queue.
        let queue = Mutex::new(self.items.iter());
        let next = || locked(&queue).next().filter(|_| !cx.cancel().is_set());
        parallel(&vec![(); width.min(self.items.len())], width, |()| {
            while let Some(item) = next() {
                self.run_alone(progress, item, program(item));
            }
        });
        cx.cancel().checkpoint()
    }

    /// Does `items` in one transaction. If that fails, the item that it failed on is dropped and
    /// the rest run together again. Where the manager does not say which, they run in halves.
    pub(crate) fn together<'a>(
        &self,
        manager: &impl Manager,
        cx: &Cx,
        progress: &Progress,
        items: Vec<&Item>,
        program: impl Fn(&Batch) -> Result<Program<'a>>,
    ) -> Result<()> {
        let mut batches = vec![Batch { items, downloaded: self.downloaded }];
        while let Some(batch) = batches.pop() {
            if batch.items.is_empty() {
                continue;
            }
            cx.cancel().checkpoint()?;
            let specs: Vec<String> = batch.specs(" ").collect();
            progress.line(&format!("Installing {}", specs.join(", ")));
            let Err(failure) = Transcript::run(program(&batch)?, progress, "") else { continue };

            // Some managers keep what they had done before the failure.
            let installed = manager.installed(&cx.despite_cancel())?;
            let mut left = batch.items;
            left.retain(|item| match (installed.get(&item.name), &item.to) {
                (Some(now), Some(to)) => now != to,
                (now, _) => now.is_none(),
            });
            let again = |items| Batch { items, downloaded: false };
            if batch.downloaded {
                // The cache may be what it failed on.
                batches.push(again(left));
            } else if failure.cause == Cause::Machine || left.len() == 1 {
                for item in left {
                    self.fail(item, failure.clone());
                }
            } else if let Some(culprit) = failure.culprit(&left) {
                self.fail(left.remove(culprit), failure);
                batches.push(again(left));
            } else {
                let second_half = left.split_off(left.len() / 2);
                batches.extend([again(second_half), again(left)]);
            }
        }
        Ok(())
    }

    /// Notes that `item` has failed. The others go on.
    pub(crate) fn fail(&self, item: &Item, failure: impl Into<Failure>) {
        locked(&self.failures).push((item.clone(), failure.into()));
    }

    /// The failures so far, in the order of the items.
    pub(super) fn take_failures(&self) -> Vec<(Item, Failure)> {
        let mut failures = std::mem::take(&mut *locked(&self.failures));
        failures.sort_by_key(|(failed, _)| self.items.iter().position(|item| item.id == failed.id));
        failures
    }

    fn run_alone(&self, progress: &Progress, item: &Item, program: Result<Program<'_>>) {
        progress.line(&format!("Installing {}", spec(item, " ")));
        let prefix = if self.items.len() > 1 { format!("{}: ", item.name) } else { String::new() };
        let ran = program.map_err(Failure::from);
        if let Err(failure) = ran.and_then(|program| Transcript::run(program, progress, &prefix)) {
            self.fail(item, failure);
        }
    }
}

impl Batch<'_> {
    /// Each item as `name` + `separator` + `to`.
    pub(crate) fn specs(&self, separator: &str) -> impl Iterator<Item = String> {
        self.items.iter().map(move |item| spec(item, separator))
    }
}

/// `name` + `separator` + `to`, or the name alone for one that is to be installed.
pub(crate) fn spec(item: &Item, separator: &str) -> String {
    item.to
        .as_ref()
        .map_or_else(|| item.name.clone(), |version| format!("{}{separator}{version}", item.name))
}

/// The step's error for items that failed: the first real failure, under its item's name.
pub(super) fn summary(failures: &[(Item, Failure)]) -> Option<Error> {
    let is_failure = |error: &Error| !matches!(error.code, Code::NeedsYou | Code::Interrupted);
    let first_real = failures.iter().find(|(_, failure)| is_failure(&failure.error));
    let (item, failure) = first_real.or(failures.first())?;
    let mut error = failure.error.clone();
    if is_failure(&error) && !error.message.starts_with(&item.name) {
        error.message = format!("{}: {}", item.name, error.message);
    }
    if failures.len() > 1 {
        error.message += &format!(" (and {} more)", failures.len() - 1);
    }
    Some(error)
}
