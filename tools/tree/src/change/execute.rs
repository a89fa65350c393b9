//! Running the chosen steps, stage by stage.

use std::collections::HashSet;

use super::choose::{self, Choice};
use super::{Change, Progress, Report, Step, StepReport, StepState};
use crate::error::contained;
use crate::status::Which;
use crate::store::{Run, RunState};
use crate::{Cx, Error, Event, Result, Settings, parallel};

pub(super) fn run<C: Settings, A: Change<C>>(
    cx: &Cx<C>,
    change: &A,
    mut choices: Vec<Choice<A::Work>>,
) -> Result<Report> {
    let run = Run::begin(**cx)?;
    let (mut reports, mut ran, mut named_undone) = (Vec::<StepReport>::new(), Vec::new(), false);

    let mut halted = false;
    while let Some(stage) = choices.first().map(|choice| choice.step.stage) {
        let mut now: Vec<_> = choices.extract_if(.., |choice| choice.step.stage == stage).collect();
        if reports.iter().any(StepReport::may_have_changed) {
            choose::replan(
                cx,
                change,
                now.iter_mut().filter(|choice| choice.step.volatile).collect(),
            );
        }
        let steps: Vec<&Step<_>> =
            now.iter().filter(|choice| choice.will_show()).map(|choice| &choice.step).collect();
        let total = reports.len()
            + steps.len()
            + choices.iter().filter(|choice| choice.will_show()).count();

        for batch in steps.chunk_by(|a, b| !a.attended && !b.attended) {
            let numbered: Vec<(usize, &Step<_>)> =
                (reports.len() + 1..).zip(batch.iter().copied()).collect();
            let started = !cx.cancel().is_set() && !halted;
            for &(number, step) in numbered.iter().filter(|_| started) {
                cx.session.frontend.event(Event::StepStarted { number, total, title: &step.title });
                ran.extend(step.has_work().then(|| step.id.clone()));
            }
            let ended = parallel(&numbered, numbered.len(), |&(number, step)| match started {
                true => run_step::<C, A>(cx, &run, number, step),
                false => record(&run, number, StepReport::not_run(step).with_retry(**cx, step)),
            });
            named_undone |= batch
                .iter()
                .zip(&ended)
                .any(|(step, report)| step.named && report.state != StepState::Done);
            halted |= batch
                .iter()
                .zip(&ended)
                .any(|(step, report)| step.vital && report.state == StepState::Failed);
            reports.extend(ended);
        }
    }

    let interrupted = cx.cancel().is_set();
    let mut report = Report::ran(run.id, reports, interrupted, named_undone);
    if let Err(unrecorded) = run.end(RunState::after(report.error.as_ref()), report.error.as_ref())
    {
        report.error.get_or_insert(unrecorded);
    }
    if let Some(monitor) =
        cx.system.monitor.as_ref().filter(|monitor| monitor.is_cached() && !ran.is_empty())
    {
        // If this fails the groups stay marked as changed, and the next read refreshes them.
        let _ = monitor
            .refresh(**cx, Which::After(&ran.iter().map(String::as_str).collect::<Vec<_>>()));
    }
    Ok(report)
}

fn run_step<C, A: Change<C>>(
    cx: &Cx<C>,
    run: &Run<'_>,
    number: usize,
    step: &Step<A::Work>,
) -> StepReport {
    let progress = Progress::new(**cx, run, number, &step.id);
    let mut result = Ok(());
    step.blocked.iter().for_each(|item| progress.line(&item.explained()));
    if step.has_work() {
        cx.mark_changed(&step.id);
        result = contained(|| A::apply(cx, step, &progress));
        cx.mark_changed(&step.id);
    }
    let account = progress.close();
    // Once all that changed is known, the records of the rest are no use.
    let changed: HashSet<&String> = account.changed.iter().map(|item| &item.id).collect();
    if account.read_back && !account.undoable.iter().all(|id| changed.contains(id)) {
        let _ = run.keep_undo(&step.id, |id| changed.contains(id));
    }
    let report = record(
        run,
        number,
        StepReport::ended(step, account, result, cx.cancel().is_set()).with_retry(**cx, step),
    );
    cx.session.frontend.event(Event::StepEnded { number, report: &report });
    report
}

fn record(run: &Run<'_>, number: usize, mut report: StepReport) -> StepReport {
    // A diff quotes the person's files.
    let diff = report.diff.take();
    if let Err(Error { message, .. }) = run.record_step(number, &report) {
        report.notes.push(format!("this step is missing from history: {message}"));
    }
    StepReport { diff, ..report }
}
