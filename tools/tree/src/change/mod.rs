//! A change is a plan, then its application. Everything around those two is done here, once.

mod choose;
mod execute;
mod progress;
mod report;
mod show;
mod step;

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use progress::Progress;
pub use report::{Report, ReportItem, StepReport, StepState};
pub use step::{Scope, Step, Task};

use crate::door::Pass;
use crate::lock::Lock;
use crate::{Code, Context, Cx, Error, Result, Settings};
use choose::Choice;

/// The arguments of a command that changes things, and how it does so.
///
/// From these functions the command gets `--check`, `--force`, `--yes`, `--json`, the picker,
/// numbered sections, the summary, a history entry and a status refresh.
pub trait Change<C>: clap::Args + Sync {
    /// What an item carries from plan to apply.
    type Work: Send + Sync;
    /// What takes back the change of one item.
    type Undo: Serialize + DeserializeOwned;

    /// What to say when no step has anything to do.
    const NOTHING_TO_DO: &'static str = "Nothing to do";

    /// Finds what there is to do, and changes nothing. Steps with no items are dropped.
    fn plan(&self, cx: &Cx<C>) -> Result<Vec<Step<Self::Work>>>;

    /// Plans some steps again, because time has passed or an earlier stage changed something.
    /// Worth implementing where planning is slow.
    fn replan(&self, cx: &Cx<C>, _ids: &[&str]) -> Result<Vec<Step<Self::Work>>> {
        self.plan(cx)
    }

    /// Does one step. Call [`Progress::record`] before changing anything, and
    /// [`Progress::changed`] with what is found to have changed afterwards.
    fn apply(
        &self,
        cx: &Cx<C>,
        step: &Step<Self::Work>,
        progress: &Progress<Self::Undo>,
    ) -> Result<()>;
}

pub(crate) fn run<C: Settings, A: Change<C>>(cx: &Cx<C>, change: &A, pass: Pass) -> Result<Report> {
    if cx.call().check {
        let steps = change.plan(cx)?;
        let shown =
            steps.iter().filter(|step| step.runs_by_default() && step.has_something_to_say());
        return Ok(Report::planned(shown.map(StepReport::planned).collect(), A::NOTHING_TO_DO));
    }

    let mut lock = Some(cx.lock_system()?);
    let mut steps = change.plan(cx)?;
    steps.sort_by_key(|step| (step.stage, !step.attended));
    // A person may think for hours, so nobody waits on the lock meanwhile.
    let choices = choose::ask(**cx, pass, &steps, &mut || lock = None)?;
    let mut choices: Vec<_> =
        steps.into_iter().zip(choices).map(|(step, pick)| Choice::new(step, pick)).collect();
    if !choices.iter().any(Choice::will_show) {
        let passed_over = choices.iter().any(|choice| choice.step.has_work());
        return Ok(Report::idle(if passed_over {
            "Nothing was picked, so nothing changed"
        } else {
            A::NOTHING_TO_DO
        }));
    }
    let _lock = match lock {
        Some(lock) => lock,
        None => {
            let lock = cx.lock_system()?;
            choose::replan(
                cx,
                change,
                choices.iter_mut().filter(|choice| choice.will_run()).collect(),
            );
            lock
        }
    };
    execute::run(cx, change, choices)
}

impl Context<'_> {
    /// Held while a system is being changed.
    pub(crate) fn change_lock(&self) -> PathBuf {
        self.dirs().state(format!("locks/change-{}", self.system.name))
    }

    fn lock_system(&self) -> Result<Lock> {
        let path = self.change_lock();
        let Some(lock) = Lock::try_take(&path)? else {
            let busy =
                Error::new(Code::Busy, format!("busy: {} is still running", Lock::holder(&path)));
            return Err(busy.hint("try again when it has finished"));
        };
        Ok(lock.sign(&format!(
            "`{}` ({}, pid {})",
            self.command_line(),
            self.call().origin,
            std::process::id()
        )))
    }
}
