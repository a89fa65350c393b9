//! The plan of an undo, which comes from what a run recorded.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::plan::{AnyStep, Changer, Part, Plan, Planner};
use super::{ReportItem, Step, StepReport, Task};
use crate::store::{RunRecord, UndoRow};
use crate::{Context, Error, Leaf, Result};

/// How many reasons an undo that can do nothing gives.
const REASONS_GIVEN: usize = 5;

/// What a run recorded of one item before changing it.
pub struct Record<U> {
    /// The item's id.
    pub id: String,
    pub undo: U,
    /// The item as the run left it. `None` if the run died before it could tell.
    pub left: Option<ReportItem>,
}

/// All that one run did, with its follow-ups and the runs that its steps made.
pub(super) struct Reversal<'a> {
    run: i64,
    /// In the order in which they are taken back.
    deeds: Vec<Deeds<'a>>,
}

/// What one command did in one run.
struct Deeds<'a> {
    command: &'a Leaf,
    /// The latest first.
    rows: Vec<UndoRow>,
    reports: Vec<StepReport>,
    /// The number that a retry names.
    run: i64,
}

/// The step that takes another back.
struct Reversed {
    step: AnyStep,
    /// The ids of the items that cannot go back.
    staying: Vec<String>,
}

impl<'a> Reversal<'a> {
    pub(super) fn of(context: Context<'a>, run: &RunRecord) -> Result<Self> {
        let mut deeds = Deeds::of_run(context, run, run.id)?;
        for inner in context.store().runs_inside(run.id)? {
            deeds.extend(Deeds::of_run(context, &inner, run.id)?);
        }
        // A follow-up goes after what it followed, so that it stays if that does.
        deeds.reverse();
        deeds.sort_by_key(|deeds| !deeds.follows().is_empty());
        Ok(Reversal { run: run.id, deeds })
    }

    pub(super) fn commands(&self) -> impl Iterator<Item = &'a Leaf> {
        self.deeds.iter().map(|deeds| deeds.command)
    }

    /// `next` says how to go further back, if this run has nothing to take back.
    pub(super) fn plan(&'a self, context: Context<'a>, next: Option<String>) -> Result<Plan<'a>> {
        let mut parts: Vec<Part<'a>> = Vec::new();
        let mut staying = Vec::new();
        for deeds in &self.deeds {
            let mut follows = deeds.follows();
            if follows.iter().any(|id| staying.contains(id)) {
                continue;
            }
            // What it followed may be back already, after an undo that was cut short.
            let going = || parts.iter().flat_map(|part| &part.steps).flat_map(Step::items);
            follows.retain(|id| going().any(|item| item.id == *id));

            let mut steps = Vec::new();
            for id in deeds.step_ids() {
                let reversed = deeds.reverse(context.of_command(deeds.command), id);
                staying.extend(reversed.staying);
                steps.push(reversed.step);
            }
            parts.push(Part { command: deeds.command, steps, follows, planner: Box::new(deeds) });
        }

        let idle = match &next {
            Some(next) => {
                format!("Everything is already as it was before run {}; {next}", self.run)
            }
            None => format!("Everything is already as it was before run {}", self.run),
        };
        let plan = Plan { parts, idle, is_partial: !staying.is_empty() };
        let reasons: Vec<&str> = plan
            .steps()
            .flat_map(|step| &step.notes)
            .take(REASONS_GIVEN)
            .map(String::as_str)
            .collect();
        if reasons.is_empty() || plan.steps().any(|step| step.has_work() || step.problem.is_some())
        {
            return Ok(plan);
        }
        let why = format!("nothing of run {} can be taken back. {}", self.run, reasons.join(". "));
        Err(Error { hint: next, ..Error::failed(why) })
    }
}

impl<'a> Deeds<'a> {
    /// One for each command that had steps in `run`, in the order in which they ran.
    fn of_run(context: Context<'a>, run: &RunRecord, undone: i64) -> Result<Vec<Self>> {
        let rows = context.store().undo_rows(run.id)?;
        let owner = |command: &Option<String>| command.clone().unwrap_or(run.changed_by.clone());
        let of_reports = run.steps.iter().map(|report| owner(&report.command));
        let of_rows = rows.iter().rev().map(|row| owner(&row.command));
        let mut all: Vec<Deeds<'a>> = Vec::new();
        for id in of_reports.chain(of_rows) {
            if all.iter().all(|deeds| deeds.command.id != id) {
                let command = context.tool().command(&id)?;
                all.push(Deeds { command, rows: Vec::new(), reports: Vec::new(), run: undone });
            }
        }
        for deeds in &mut all {
            let is_own = |command: &Option<String>| owner(command) == deeds.command.id;
            deeds.reports =
                run.steps.iter().filter(|step| is_own(&step.command)).cloned().collect();
        }
        for row in rows {
            let id = row.command.as_ref().unwrap_or(&run.changed_by);
            if let Some(deeds) = all.iter_mut().find(|deeds| deeds.command.id == *id) {
                deeds.rows.push(row);
            }
        }
        Ok(all)
    }

    fn follows(&self) -> Vec<String> {
        self.reports.first().map(|report| report.follows.clone()).unwrap_or_default()
    }

    /// The steps that changed something, the latest first.
    fn step_ids(&self) -> Vec<&str> {
        let recorded = self.rows.iter().map(|row| row.step.as_str());
        let changed = self.reports.iter().rev().filter(|report| report.may_have_changed());
        let mut seen = HashSet::new();
        let ids = recorded.chain(changed.map(|report| report.id.as_str()));
        ids.filter(|id| seen.insert(*id)).collect()
    }

    fn reverse(&self, context: Context<'_>, id: &str) -> Reversed {
        let report = self.reports.iter().find(|report| report.id == id);
        let changed = report.map(|report| report.items.as_slice()).unwrap_or_default();
        let empty = || Step::new(id, id, Vec::new());
        let records = self.records(id, changed);
        let planned = if records.is_empty() {
            Ok(empty())
        } else {
            Changer::of_command(self.command)
                .and_then(|changer| (changer.undo)(context, id, records))
        };
        let mut step = planned.unwrap_or_else(|problem| Step { problem: Some(problem), ..empty() });
        if let Some(report) = report {
            step.title.clone_from(&report.title);
        }
        // In reverse, so that each stage finds things as the later ones did.
        step.stage = u8::MAX - step.stage;
        step.volatile = false;
        step.retry = Some(json!({"run": self.run}));

        let mut staying = Vec::new();
        if step.problem.is_some() {
            staying.extend(changed.iter().map(|item| item.id.clone()));
            staying.retain(|id| step.items().all(|item| item.id != *id));
        }
        for Task { item, .. } in step.tasks.extract_if(.., |task| task.item.held) {
            step.notes.push(format!("{} stays: {}", item.name, item.reason.unwrap_or_default()));
            staying.push(item.id);
        }
        for item in changed.iter().filter(|item| !item.undoable) {
            step.notes.push(format!("{} stays: it cannot be undone", item.name));
        }
        if let Some(report) = report.filter(|report| report.unchecked) {
            step.notes.push(format!("what {} did cannot be undone", report.title));
        }
        Reversed { step, staying }
    }

    fn records(&self, step: &str, changed: &[ReportItem]) -> Vec<Record<Value>> {
        let left: HashMap<&String, &ReportItem> =
            changed.iter().map(|item| (&item.id, item)).collect();
        let record = |row: &UndoRow| Record {
            id: row.item.clone(),
            undo: row.data.clone(),
            left: left.get(&row.item).copied().cloned(),
        };
        self.rows.iter().filter(|row| row.step == step).map(record).collect()
    }
}

impl Planner for &Deeds<'_> {
    fn replan(&self, context: Context<'_>, ids: &[&str]) -> Result<Vec<AnyStep>> {
        Ok(ids.iter().map(|id| self.reverse(context, id).step).collect())
    }
}
