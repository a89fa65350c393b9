//! Running what was picked of a plan: part by part, and within a part stage by stage.

use std::collections::HashSet;
use std::sync::Mutex;

use super::choice::{self, Choice};
use super::plan::{AnyStep, Changer, Planner};
use super::report::Ending;
use super::{Change, Progress, Report, Step, StepReport, StepState};
use crate::error::contained;
use crate::lock::Lock;
use crate::status::Which;
use crate::store::{Run, RunState};
use crate::{Context, Error, Event, Leaf, Result, Settings, locked, parallel};

/// A [part](super::plan::Part) of a plan, as it was picked.
pub(super) struct Chosen<'a> {
    pub(super) command: &'a Leaf,
    pub(super) choices: Vec<Choice>,
    pub(super) follows: Vec<String>,
    pub(super) planner: Box<dyn Planner + 'a>,
}

/// Where one step stands in a run.
#[derive(Clone, Copy)]
pub(super) struct Slot<'a> {
    /// In the system of `command`.
    pub(super) context: Context<'a>,
    pub(super) run: &'a Run<'a>,
    pub(super) command: &'a Leaf,
    pub(super) follows: &'a [String],
    /// From 1.
    pub(super) number: usize,
}

struct Execution<'a> {
    context: Context<'a>,
    run: &'a Run<'a>,
    reports: Vec<StepReport>,
    /// How many steps the parts that have not started will show.
    steps_ahead: usize,
    /// A step that the caller named is not done.
    named_undone: bool,
    /// A vital step has failed.
    halted: bool,
}

/// The caller holds the lock of `context`'s system.
pub(super) fn run(context: Context<'_>, parts: Vec<Chosen<'_>>) -> Result<Report> {
    let run = Run::begin(context)?;
    let choices = parts.iter().flat_map(|part| &part.choices);
    let mut execution = Execution {
        context,
        run: &run,
        reports: Vec::new(),
        steps_ahead: choices.filter(|choice| choice.will_show()).count(),
        named_undone: false,
        halted: false,
    };
    let mut applied = Vec::new();
    for part in parts {
        applied.push((part.command, execution.part(part)));
    }

    let ending =
        Ending { interrupted: context.cancel().is_set(), named_undone: execution.named_undone };
    let mut report = Report::ran(run.id, execution.reports, ending);
    if let Err(unrecorded) = run.end(RunState::after(report.error.as_ref()), report.error.as_ref())
    {
        report.error.get_or_insert(unrecorded);
    }
    for (command, ids) in applied {
        refresh_status(context.of_command(command), &ids);
    }
    Ok(report)
}

impl Execution<'_> {
    /// Returns the ids of the steps that were applied.
    fn part(&mut self, part: Chosen<'_>) -> Vec<String> {
        let Chosen { command, mut choices, follows, planner } = part;
        let context = self.context.of_command(command);
        let replan = |ids: &[&str]| planner.replan(context, ids);
        self.steps_ahead -= choices.iter().filter(|choice| choice.will_show()).count();
        if !follows.is_empty() && !self.has_changed_any(&follows) {
            return Vec::new();
        }

        // Another system's part was planned without its lock, and before the earlier parts ran.
        let is_guest = !self.context.is_of_system(command);
        let lock = is_guest.then(|| context.wait_for_lock()).transpose();
        let replan_locked = |ids: &[&str]| match &lock {
            Ok(_) => replan(ids),
            Err(error) => Err(error.clone()),
        };
        if is_guest || !follows.is_empty() {
            choice::replan_follow_up(&mut choices, replan_locked);
        }
        let _lock: Option<Lock> = lock.ok().flatten();

        choices.sort_by_key(|choice| (choice.step.stage, !choice.step.attended));
        let slot = Slot { context, run: self.run, command, follows: &follows, number: 0 };
        let first_report = self.reports.len();
        let mut applied = Vec::new();
        while let Some(stage) = choices.first().map(|choice| choice.step.stage) {
            let mut now: Vec<Choice> =
                choices.extract_if(.., |choice| choice.step.stage == stage).collect();
            if self.reports[first_report..].iter().any(StepReport::may_have_changed) {
                let stale =
                    now.iter_mut().filter(|choice| choice.step.volatile && choice.will_show());
                choice::replan(stale.collect(), replan);
            }
            let steps = now.into_iter().filter(Choice::will_show).map(|choice| choice.step);
            let later = choices.iter().filter(|choice| choice.will_show()).count();
            applied.extend(self.stage(slot, steps.collect(), later));
        }
        applied
    }

    /// Runs attended steps one by one, and then the rest side by side. `later` steps follow in this part.
    fn stage(&mut self, slot: Slot<'_>, mut steps: Vec<AnyStep>, later: usize) -> Vec<String> {
        let total = self.reports.len() + steps.len() + later + self.steps_ahead;
        let mut applied = Vec::new();
        while let Some(first) = steps.first() {
            let size = if first.attended { 1 } else { steps.len() };
            let batch: Vec<AnyStep> = steps.drain(..size).collect();
            if self.halted || slot.context.cancel().is_set() {
                self.pass_over(slot, &batch);
                continue;
            }
            let with_work = batch.iter().filter(|step| step.has_work());
            applied.extend(with_work.map(|step| step.id.clone()));
            self.batch(slot, batch, total);
        }
        applied
    }

    fn batch(&mut self, slot: Slot<'_>, steps: Vec<AnyStep>, total: usize) {
        struct Queued {
            number: usize,
            named: bool,
            vital: bool,
            /// Taken by the thread that applies it.
            step: Mutex<Option<AnyStep>>,
        }

        let mut queue = Vec::new();
        for (number, step) in (self.reports.len() + 1..).zip(steps) {
            let started = Event::StepStarted { number, total, title: &step.title };
            slot.context.session.frontend.event(started);
            queue.push(Queued {
                number,
                named: step.named,
                vital: step.vital,
                step: Some(step).into(),
            });
        }
        let apply = Changer::of_command(slot.command).expect("only a change has steps").apply;
        let reports = parallel(&queue, queue.len(), |queued| {
            let step = locked(&queued.step).take().expect("each step is applied once");
            apply(Slot { number: queued.number, ..slot }, step)
        });
        for (queued, report) in queue.iter().zip(reports) {
            self.named_undone |= queued.named && report.state != StepState::Done;
            self.halted |= queued.vital && report.state == StepState::Failed;
            self.reports.push(report);
        }
    }

    /// Records `steps` as not run.
    fn pass_over(&mut self, slot: Slot<'_>, steps: &[AnyStep]) {
        for step in steps {
            let slot = Slot { number: self.reports.len() + 1, ..slot };
            self.named_undone |= step.named;
            self.reports.push(record(slot, step, StepReport::not_run(step)));
        }
    }

    fn has_changed_any(&self, ids: &[String]) -> bool {
        let mut changed = self.reports.iter().flat_map(|report| &report.items);
        changed.any(|item| ids.contains(&item.id))
    }
}

pub(super) fn apply<C: Settings, A: Change<C>>(slot: Slot<'_>, step: Step<A::Work>) -> StepReport {
    let context = slot.context;
    let progress = Progress::new(slot, &step);
    for item in &step.blocked {
        progress.line(&item.explained());
    }
    let mut result = Ok(());
    if step.has_work() {
        context.mark_changed(&step.id);
        result = contained(|| A::apply(&context.typed()?, &step, &progress));
        context.mark_changed(&step.id);
    }
    let account = progress.close();
    // Once all that changed is known, the records of the rest are no use.
    let changed: HashSet<&String> = account.changed.iter().map(|item| &item.id).collect();
    if account.read_back && !account.undoable.iter().all(|id| changed.contains(id)) {
        let _ = slot.run.keep_undo(&slot.command.id, &step.id, |id| changed.contains(id));
    }
    let report = StepReport::ended(&step, account, result, context.cancel().is_set());
    let report = record(slot, &step, report);
    context.session.frontend.event(Event::StepEnded { number: slot.number, report: &report });
    report
}

fn record<W>(slot: Slot<'_>, step: &Step<W>, report: StepReport) -> StepReport {
    let mut report = report.placed(slot.context, slot.command, slot.follows, step);
    // A diff quotes the person's files.
    let diff = report.diff.take();
    if let Err(Error { message, .. }) = slot.run.record_step(slot.number, &report) {
        report.notes.push(format!("this step is missing from history: {message}"));
    }
    StepReport { diff, ..report }
}

fn refresh_status(context: Context<'_>, steps: &[String]) {
    let monitor = context.system.monitor.as_ref().filter(|monitor| monitor.is_cached());
    if let Some(monitor) = monitor.filter(|_| !steps.is_empty()) {
        let ids: Vec<&str> = steps.iter().map(String::as_str).collect();
        // If this fails the groups stay marked as changed, and the next read refreshes them.
        let _ = monitor.refresh(context, Which::After(&ids));
    }
}
