//! A change is a plan, then its application. Everything around those two is done here, once.

mod chain;
mod choose;
mod execute;
mod progress;
mod report;
mod show;
mod step;
mod undo;

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use choose::{plan_line, unchecked_line};
pub use progress::Progress;
pub use report::{Report, ReportItem, StepReport, StepState};
pub use step::{Scope, Step, Task};
pub use undo::Record;
pub(crate) use undo::{Undoer, command as undo_command, take_back};

use crate::door::Pass;
use crate::lock::Lock;
use crate::{Cancel, Code, Context, Cx, Error, Result, Settings};
use choose::Choice;

/// The arguments of a command that changes things, and how it does so.
///
/// From these functions the command gets `--check`, `--force`, `--yes`, `--json`, the picker,
/// numbered sections, the summary, a history entry, `undo` and a status refresh.
///
/// ```
/// use dot_tree::{Access, Call, Change, Command, Cx, Item, OrFail, Progress, Result, Step, System, Task, Tool};
///
/// /// Make the folders that are missing
/// #[derive(clap::Args)]
/// struct Make {
///     /// Folders at home
///     names: Vec<String>,
/// }
///
/// impl Change<()> for Make {
///     type Work = std::path::PathBuf;
///     type Undo = ();
///
///     fn plan(&self, cx: &Cx<()>) -> Result<Vec<Step<Self::Work>>> {
///         let tasks = self.names.iter().map(|name| Task::new(Item::new("folders", name), cx.dirs().home.join(name)));
///         Ok(vec![Step::new("folders", "folders", tasks.filter(|task| !task.work.exists()).collect())])
///     }
///
///     fn apply(_: &Cx<()>, step: &Step<Self::Work>, progress: &Progress<()>) -> Result<()> {
///         let made = step.tasks.iter().try_for_each(|task| std::fs::create_dir(&task.work));
///         progress.changed(step.tasks.iter().filter(|task| task.work.exists()).map(|task| task.item.clone()));
///         made.or_fail("make a folder")
///     }
/// }
///
/// # let home = tempfile::tempdir().unwrap();
/// let system = System::root().command(Command::change::<Make>("make", Access::Write));
/// let tool = Tool::new("demo", "1.0.0", "A demonstration").at_home(home.path()).mount(system);
/// let call = Call::new("make").with("names", ["notes"]);
/// assert_eq!(tool.call(&call, &())?.json()["changed"], true);
/// assert_eq!(tool.call(&call, &())?.json()["changed"], false);
/// # Ok::<(), dot_tree::Error>(())
/// ```
pub trait Change<C>: Sync {
    /// What an item carries from plan to apply.
    type Work: Send + Sync;
    /// What takes back the change of one item.
    type Undo: Serialize + DeserializeOwned + Sync;

    /// Finds what there is to do, and changes nothing. Steps with no items are dropped.
    fn plan(&self, cx: &Cx<C>) -> Result<Vec<Step<Self::Work>>>;

    /// Plans some steps again, because time has passed or an earlier stage changed something.
    /// Worth implementing where planning is slow.
    fn replan(&self, cx: &Cx<C>, _ids: &[&str]) -> Result<Vec<Step<Self::Work>>> {
        self.plan(cx)
    }

    /// Does one step; all that it needs is in its tasks. Call [`Progress::record`] before changing
    /// anything, and [`Progress::changed`] with what is found to have changed afterwards.
    fn apply(cx: &Cx<C>, step: &Step<Self::Work>, progress: &Progress<Self::Undo>) -> Result<()>;

    /// Plans the tasks that would take back what the step `id` recorded, for [`Change::apply`] to do.
    /// So an undo is an ordinary run, and can be undone itself.
    ///
    /// Leave out an item whose change never happened. [Hold](crate::Item::hold) one that has changed
    /// since, or cannot go back.
    fn undo(_cx: &Cx<C>, id: &str, _records: Vec<Record<Self::Undo>>) -> Result<Step<Self::Work>> {
        Ok(Step::new(id, id, Vec::new()))
    }

    /// Runs while the person is being asked about `steps`, and is cancelled when they have answered.
    /// It may fill caches, and nothing else.
    fn while_asking(&self, _cx: &Cx<C>, _steps: &[Step<Self::Work>]) {}

    /// What to say when none of `steps` has anything to do.
    fn nothing_to_do(&self, _cx: &Cx<C>, _steps: &[&Step<Self::Work>]) -> String {
        "Nothing to do".to_owned()
    }
}

pub(crate) fn run<C: Settings, A: Change<C>>(cx: &Cx<C>, change: &A, pass: Pass) -> Result<Report> {
    let mut report = plan_and_apply(cx, change, pass)?;
    if let Some(run) = report.run {
        for observer in cx.tool().systems().iter().filter_map(|system| system.after_change) {
            // The change has been made, whatever becomes of the news of it.
            let _ = observer(cx, &mut report);
        }
        if !cx.attended() && report.steps.iter().any(|step| step.state != StepState::Done) {
            cx.announce_soon();
        }
        chain::follow_up(**cx, run, &mut report);
    }
    Ok(report)
}

fn plan_and_apply<C: Settings, A: Change<C>>(cx: &Cx<C>, change: &A, pass: Pass) -> Result<Report> {
    if cx.call().check {
        let steps = change.plan(cx)?;
        let shown =
            steps.iter().filter(|step| step.runs_by_default() && step.has_something_to_say());
        let idle = change.nothing_to_do(cx, &steps.iter().collect::<Vec<_>>());
        let shown = shown.map(|step| StepReport::planned(step).with_retry(**cx, step)).collect();
        let unproven = steps.iter().any(|step| !step.unchecked.is_empty());
        return Ok(Report { unproven, ..Report::planned(shown, idle) });
    }

    let mut lock = Some(cx.lock_system()?);
    let mut steps = change.plan(cx)?;
    steps.sort_by_key(|step| (step.stage, !step.attended));
    let answered = Cancel::default();
    let choices = std::thread::scope(|scope| {
        let choices = choose::ask(**cx, pass, &steps, &mut || {
            // A person may think for hours, so nobody waits on the lock meanwhile.
            lock = None;
            scope.spawn(|| change.while_asking(&cx.cancelled_by(&answered), &steps));
        });
        answered.stop();
        choices
    })?;
    let mut choices: Vec<_> =
        steps.into_iter().zip(choices).map(|(step, pick)| Choice::new(step, pick)).collect();
    if !choices.iter().any(Choice::will_show) {
        let steps: Vec<_> = choices.iter().map(|choice| &choice.step).collect();
        if steps.iter().any(|step| step.has_work() && step.runs_by_default()) {
            return Ok(Report::idle("Nothing was picked, so nothing changed".to_owned()));
        }
        let unproven = steps.iter().any(|step| !step.unchecked.is_empty());
        return Ok(Report { unproven, ..Report::idle(change.nothing_to_do(cx, &steps)) });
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

    /// Fails as `busy` while a change or a job is running, in any system.
    pub fn expect_idle(&self) -> Result<()> {
        let mut locks =
            self.tool().systems().iter().map(|system| Context { system, ..*self }.change_lock());
        if let Some(held) = locks.find(|lock| Lock::is_held(lock)) {
            return Err(busy(&Lock::holder(&held)));
        }
        let running = self.jobs()?.into_iter().find(|job| job.state == crate::JobState::Running);
        running.map_or(Ok(()), |job| Err(busy(&format!("job {} (`{}`)", job.id, job.line))))
    }

    fn lock_system(&self) -> Result<Lock> {
        let path = self.change_lock();
        let lock = match self.call().queue {
            true => Lock::wait_for(&path, self.cancel())?,
            false => Lock::try_take(&path)?.ok_or_else(|| busy(&Lock::holder(&path)))?,
        };
        Ok(lock.sign(&format!(
            "`{}` ({}, pid {})",
            self.command_line(),
            self.call().origin,
            std::process::id()
        )))
    }
}

fn busy(holder: &str) -> Error {
    Error::new(Code::Busy, format!("busy: {holder} is still running"))
        .hint("try again when it has finished")
}
