//! A change is a plan, then its application. Everything around those two is done here, once.

mod choice;
mod choose;
mod execute;
mod follow_up;
mod forward;
mod locking;
mod plan;
mod progress;
mod report;
mod reversal;
mod show;
mod step;
mod undo;

use std::collections::HashSet;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use choose::{plan_line, unchecked_line};
pub use follow_up::{FileChanges, Forecast};
pub(crate) use plan::Changer;
pub use progress::Progress;
pub use report::{Report, ReportItem, StepReport, StepState};
pub use reversal::Record;
pub use step::{Scope, Step, Task};
pub(crate) use undo::command as undo_command;

use crate::door::Pass;
use crate::{Cancel, Context, Cx, Item, Pick, Result, Settings};
use choice::Choice;
use execute::Chosen;
use plan::{Arguments, Part, Plan};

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
    type Work: Send + Sync + 'static;
    /// What takes back the change of one item.
    type Undo: Serialize + DeserializeOwned + Sync;

    /// Refuses bad arguments before a job is started for them. It must be quick, and check nothing.
    fn validate(&self, _cx: &Cx<C>) -> Result<()> {
        Ok(())
    }

    /// Finds what there is to do, and changes nothing. Steps with no items are dropped.
    fn plan(&self, cx: &Cx<C>) -> Result<Vec<Step<Self::Work>>>;

    /// Plans some steps again, because time has passed or an earlier stage changed something.
    /// Only items that the first plan had are kept. Worth implementing where planning is slow.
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

    /// Runs while the person is being asked about `items`, and is cancelled when they have answered.
    /// It may fill caches, and nothing else.
    fn while_asking(&self, _cx: &Cx<C>, _items: &[&Item]) {}

    /// What to say when none of `steps` has anything to do.
    fn nothing_to_do(&self, _cx: &Cx<C>, _steps: &[&Step<Self::Work>]) -> String {
        "Nothing to do".to_owned()
    }
}

/// Runs a call to `change`, with the follow-ups that it makes necessary.
pub(crate) fn run<C: Settings, A: Change<C>>(cx: &Cx<C>, change: &A, pass: Pass) -> Result<Report> {
    let context = **cx;
    carry_out(context, pass, || {
        let steps = change.plan(cx)?;
        let idle = change.nothing_to_do(cx, &steps.iter().collect::<Vec<_>>());
        let steps = plan::erase_all(steps);
        let follow_ups = follow_up::plan(context, &steps)?;
        let mut parts = vec![Part {
            command: context.session.leaf,
            steps,
            follows: Vec::new(),
            planner: Box::new(Arguments::<C, A>::new(change)),
        }];
        parts.extend(follow_ups);
        Ok(Plan { parts, idle, is_partial: false })
    })
}

/// Makes a plan, and shows it or runs it.
fn carry_out<'a>(
    context: Context<'a>,
    pass: Pass,
    make_plan: impl FnOnce() -> Result<Plan<'a>>,
) -> Result<Report> {
    if context.call().check {
        return Ok(preview(context, make_plan()?));
    }
    let mut report = pick_and_run(context, pass, make_plan)?;
    if report.run.is_some() {
        for observer in context.tool().systems().iter().filter_map(|system| system.after_change) {
            // The change has been made, whatever becomes of the news of it.
            let _ = observer(&context, &mut report);
        }
        if !context.attended() && report.steps.iter().any(|step| step.state != StepState::Done) {
            context.announce_soon();
        }
    }
    Ok(report)
}

fn preview(context: Context<'_>, plan: Plan<'_>) -> Report {
    let mut reports = Vec::new();
    for part in &plan.parts {
        for step in &part.steps {
            if step.runs_by_default() && step.has_something_to_say() {
                let report = StepReport::planned(step);
                reports.push(report.placed(context, part.command, &part.follows, step));
            }
        }
    }
    Report { unproven: plan.is_unproven(), ..Report::planned(reports, plan.idle) }
}

fn pick_and_run<'a>(
    context: Context<'a>,
    pass: Pass,
    make_plan: impl FnOnce() -> Result<Plan<'a>>,
) -> Result<Report> {
    let mut lock = Some(context.lock_system()?);
    let mut plan = make_plan()?;
    for part in &mut plan.parts {
        part.steps.sort_by_key(|step| (step.stage, !step.attended));
    }
    // A person may think for hours, so nobody waits on the lock meanwhile.
    let picks = ask(context, pass, &plan, &mut || lock = None)?;

    let had_work = plan.steps().any(choose::would_run);
    let unproven = plan.is_unproven();
    let mut parts = as_picked(plan.parts, picks);
    let is_partial =
        plan.is_partial || parts.iter().flat_map(|part| &part.choices).any(Choice::is_partial);
    drop_orphans(&mut parts);
    if !parts.iter().flat_map(|part| &part.choices).any(Choice::will_show) {
        return Ok(if had_work {
            Report::idle("Nothing was picked, so nothing changed".to_owned())
        } else {
            Report { unproven, is_whole: !is_partial, ..Report::idle(plan.idle) }
        });
    }

    let _lock = match lock {
        Some(lock) => lock,
        None => {
            let lock = context.lock_system()?;
            // The parts of other systems are planned again when their turn comes.
            for part in parts.iter_mut().filter(|part| context.is_of_system(part.command)) {
                let running = part.choices.iter_mut().filter(|choice| choice.will_run());
                choice::replan(running.collect(), |ids| part.planner.replan(context, ids));
            }
            lock
        }
    };
    let mut report = execute::run(context, parts)?;
    let needs_person = report.steps.iter().any(|step| step.state == StepState::NeedsYou);
    report.is_whole = report.error.is_none() && !needs_person && !is_partial;
    Ok(report)
}

/// Asks the person, if anyone is to be asked, while the plan's commands fill their caches.
fn ask(
    context: Context<'_>,
    pass: Pass,
    plan: &Plan<'_>,
    before_asking: &mut dyn FnMut(),
) -> Result<Vec<Pick>> {
    let needs_confirming = |part: &Part<'_>| {
        part.steps.iter().any(choose::would_run)
            && follow_up::admit(context, part.command).is_ok_and(|pass| pass == Pass::Confirm)
    };
    let mut follow_ups = plan.parts.iter().filter(|part| !part.follows.is_empty());
    let pass = if follow_ups.any(needs_confirming) { Pass::Confirm } else { pass };

    let answered = Cancel::default();
    let fill_caches = || {
        for part in &plan.parts {
            let items: Vec<&Item> = part.steps.iter().flat_map(Step::items).collect();
            let context = Context { cancel: &answered, ..context.of_command(part.command) };
            part.planner.while_asking(context, &items);
        }
    };
    std::thread::scope(|scope| {
        let mut filling = None;
        let picks = choose::ask(context, pass, plan, &mut || {
            before_asking();
            filling.get_or_insert_with(|| scope.spawn(fill_caches));
        });
        answered.stop();
        picks
    })
}

fn as_picked(parts: Vec<Part<'_>>, picks: Vec<Pick>) -> Vec<Chosen<'_>> {
    let mut picks = picks.into_iter();
    let mut chosen = Vec::new();
    for Part { command, steps, follows, planner } in parts {
        let choices = steps.into_iter().zip(&mut picks).map(|(step, pick)| Choice::new(step, pick));
        chosen.push(Chosen { command, choices: choices.collect(), follows, planner });
    }
    chosen
}

/// Drops the follow-ups of items that were not picked.
fn drop_orphans(parts: &mut Vec<Chosen<'_>>) {
    let running = parts.iter().flat_map(|part| &part.choices).filter(|choice| choice.will_run());
    let mut ids = HashSet::new();
    for choice in running {
        ids.extend(choice.step.items().map(|item| item.id.clone()));
        ids.extend(choice.step.forecasts_of_tasks().map(|forecast| forecast.item.clone()));
    }
    parts.retain(|part| part.follows.is_empty() || part.follows.iter().any(|id| ids.contains(id)));
}
