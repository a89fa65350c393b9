//! Taking a run back: a change whose plan comes from what that run recorded.

use std::collections::HashMap;
use std::marker::PhantomData;

use serde::Deserialize;

use super::{Change, Progress, Report, ReportItem, Step};
use crate::door::{Pass, gate};
use crate::store::{Filter, RunRecord, UndoRow};
use crate::{
    Access, Code, CommandKind, Context, Cx, Error, Event, Item, Leaf, Line, Origin, Result,
    Settings,
};

/// How far back a bare `undo` looks.
const RUNS_SEARCHED: u32 = 200;

/// What a run recorded of one item before changing it.
pub struct Record<U> {
    /// The item's id.
    pub id: String,
    pub undo: U,
    /// The item as the run left it. `None` if the run died before it could tell.
    pub left: Option<ReportItem>,
}

/// Undoes a run of one command, in the context of that command's system.
pub(crate) type Undoer = fn(Context<'_>, &RunRecord, Pass) -> Result<Report>;

/// Take back a run, whoever made it
///
/// It never touches what has changed since, and names what it cannot take back.
#[derive(clap::Args)]
struct Undo {
    /// The run's number in history; for a person, by default the last that can be undone
    run: Option<u32>,
}

pub(crate) fn command() -> Leaf {
    let leaf = Leaf::new::<_, Report>(
        "undo",
        CommandKind::Change,
        Access::Ask,
        |context, Undo { run }, _| Ok(Box::new(undo(context, run)?)),
    );
    Leaf { long: true, online: true, examples: vec!["--check", "17"], ..leaf }
}

fn undo(context: Context<'_>, number: Option<u32>) -> Result<Report> {
    let (store, history) =
        (context.store(), format!("`{} history` lists the runs", context.tool().name));
    let run = match number {
        Some(number) => store.run(number.into())?.ok_or_else(|| {
            Error::new(Code::NotFound, format!("there is no run {number}")).hint(&history)
        })?,
        // By the time an agent asks, the last run may be someone else's.
        None if context.call().origin.is_agent() => {
            return Err(Error::usage("`run` is required").hint(history));
        }
        None => {
            let mut runs =
                store.runs(&Filter { limit: RUNS_SEARCHED, ..Filter::default() })?.into_iter();
            // A follow-up is taken back by taking back what it followed.
            runs.find(|run| run.undoable && !run.origin.starts_with(Origin::AFTER))
                .ok_or_else(|| Error::new(Code::NotFound, "no run can be undone").hint(&history))?
        }
    };
    let leaf = context.tool().command(&run.changed_by)?;
    let undoer = leaf.undoer.filter(|_| run.undoable).ok_or_else(|| {
        Error::failed(format!(
            "run {} (`{}`) changed nothing that can be taken back",
            run.id, run.line
        ))
        .hint(format!(
            "`{} history --run {}` shows what it did",
            context.tool().name,
            run.id
        ))
    })?;
    // Taking a run back needs all that making it did.
    if leaf.people_only && context.call().origin.is_agent() {
        return Err(context.refuse(Error::new(
            Code::Refused,
            format!("`{}` is for people only, and so is undoing it", run.line),
        )));
    }
    let pass =
        gate(context, leaf.access.max(Access::Ask)).map_err(|refusal| context.refuse(refusal))?;
    let line = format!(
        "Taking back run {}: `{}`, {}, by {}",
        run.id,
        run.line,
        Line::ago(run.started_at),
        run.origin
    );
    context.session.frontend.event(Event::Subject { line: &line });
    undoer(Context { changer: Some(leaf), ..context.of_command(leaf) }, &run, pass)
}

pub(crate) fn take_back<C: Settings, A: Change<C>>(
    context: Context<'_>,
    run: &RunRecord,
    pass: Pass,
) -> Result<Report> {
    let rows = context.store().undo_rows(run.id)?;
    super::run(&context.typed()?, &Reversal::<A> { run, rows, change: PhantomData }, pass)
}

struct Reversal<'a, A> {
    run: &'a RunRecord,
    /// The latest first.
    rows: Vec<UndoRow>,
    change: PhantomData<A>,
}

impl<C, A: Change<C>> Change<C> for Reversal<'_, A> {
    type Work = A::Work;
    type Undo = A::Undo;

    fn plan(&self, cx: &Cx<C>) -> Result<Vec<Step<A::Work>>> {
        let mut ids: Vec<&str> = Vec::new();
        let reported = self
            .run
            .steps
            .iter()
            .rev()
            .filter(|step| step.may_have_changed())
            .map(|step| step.id.as_str());
        for id in self.rows.iter().map(|row| row.step.as_str()).chain(reported) {
            ids.extend((!ids.contains(&id)).then_some(id));
        }
        let mut steps: Vec<_> = ids.into_iter().map(|id| self.step(cx, id)).collect();
        // In reverse, so that each stage finds things as the later ones did.
        steps
            .iter_mut()
            .for_each(|step| (step.stage, step.volatile) = (u8::MAX - step.stage, false));
        if !steps.iter().any(Step::has_something_to_say)
            || steps.iter().any(|step| step.has_work() || step.problem.is_some())
        {
            return Ok(steps);
        }
        let reasons: Vec<String> = steps.into_iter().flat_map(|step| step.notes).take(5).collect();
        Err(Error::failed(format!(
            "nothing of run {} can be taken back. {}",
            self.run.id,
            reasons.join(". ")
        )))
    }

    fn apply(cx: &Cx<C>, step: &Step<A::Work>, progress: &Progress<A::Undo>) -> Result<()> {
        A::apply(cx, step, progress)
    }

    fn nothing_to_do(&self, _: &Cx<C>, _: &[&Step<A::Work>]) -> String {
        format!("Everything is already as it was before run {}", self.run.id)
    }
}

impl<A> Reversal<'_, A> {
    fn step<C>(&self, cx: &Cx<C>, id: &str) -> Step<A::Work>
    where
        A: Change<C>,
    {
        let report = self.run.steps.iter().find(|step| step.id == id);
        let changed = report.map(|report| report.items.as_slice()).unwrap_or_default();
        let left: HashMap<&str, &ReportItem> =
            changed.iter().map(|item| (item.id.as_str(), item)).collect();
        let record = |row: &UndoRow| {
            let undo = Deserialize::deserialize(&row.data).map_err(|cause| {
                Error::new(
                    Code::Store,
                    format!("cannot read what run {} recorded: {cause}", self.run.id),
                )
            })?;
            Ok(Record {
                id: row.item.clone(),
                undo,
                left: left.get(row.item.as_str()).copied().cloned(),
            })
        };
        let records: Result<Vec<_>> =
            self.rows.iter().filter(|row| row.step == id).map(record).collect();
        let mut step = match records.and_then(|records| {
            if records.is_empty() {
                Ok(Step::new(id, id, Vec::new()))
            } else {
                A::undo(cx, id, records)
            }
        }) {
            Ok(step) => step,
            Err(problem) => Step { problem: Some(problem), ..Step::new(id, id, Vec::new()) },
        };
        report.iter().for_each(|report| step.title.clone_from(&report.title));
        step.retry = None;

        let held = step.items().filter(|item| item.held).map(|Item { name, reason, .. }| {
            format!("{name} stays: {}", reason.as_deref().unwrap_or_default())
        });
        let lasting = changed
            .iter()
            .filter(|item| !item.undoable)
            .map(|item| format!("{} stays: it cannot be undone", item.name));
        let unseen = report
            .filter(|report| report.unchecked)
            .map(|report| format!("what {} did cannot be undone", report.title));
        let notes: Vec<String> = held.chain(lasting).chain(unseen).collect();
        step.notes.extend(notes);
        step.tasks.retain(|task| !task.item.held);
        step
    }
}
