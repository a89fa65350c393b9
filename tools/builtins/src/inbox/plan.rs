//! What a call would do, as lines that can be shown now and compared later.

use std::collections::HashSet;

use dot_tree::{
    Call, Context, Group, Item, Report, ReportItem, Result, State, StepReport, StepState,
    plan_line, unchecked_line,
};

use super::decision::Decision;

pub(super) struct Plan {
    pub(super) lines: Vec<String>,
    /// How files would change. It may hold their text, so it is never stored.
    pub(super) diff: Option<String>,
}

/// Asks the command itself, with `--check`.
pub(super) fn of_call(cx: &Context<'_>, call: &Call) -> Result<Plan> {
    let answer = cx.forward(Call { check: true, ..call.clone() })?;
    if let Some(error) = answer.error() {
        return Err(error);
    }
    let Some(report) = answer.downcast::<Report>() else {
        let preview = answer.json()["preview"].as_str().map(str::to_owned);
        return Ok(Plan { lines: Vec::from_iter(preview), diff: None });
    };
    let runs = report.steps.iter().filter(|step| !step.items.is_empty() || step.unchecked);
    let diff: String = report.steps.iter().filter_map(|step| step.diff.as_deref()).collect();
    Ok(Plan {
        lines: runs.flat_map(|step| lines(step, &step.items)).collect(),
        diff: (!diff.is_empty()).then_some(diff),
    })
}

pub(super) fn of_undone(step: &StepReport) -> Vec<String> {
    lines(step, &step.left)
}

/// All that a run did.
pub(super) fn of_done(report: &Report) -> HashSet<String> {
    let done = report.steps.iter().filter(|step| step.state == StepState::Done);
    done.flat_map(|step| lines(step, &step.items)).collect()
}

/// Whether `report`, which is a plan, still has any of what `decision` is about.
pub(super) fn has_work_left(report: &Report, decision: &Decision) -> bool {
    let planned = possible_ids(&decision.plan);
    let is_concerned = |step: &&StepReport| decision.step.as_ref().is_none_or(|id| step.id == *id);
    report.steps.iter().filter(is_concerned).any(|step| {
        let mut items = step.items.iter().chain(&step.left);
        items.any(|item| planned.contains(item.id.as_str()))
            || decision.plan.contains(&unchecked_line(&step.title))
    })
}

/// The groups of the cached status from which it can be told when `plan` has been done. There are
/// none unless the status counts every line of it.
pub(super) fn tracking_groups(
    cx: &Context<'_>,
    call: &Call,
    plan: &[String],
) -> Result<Vec<String>> {
    let mut untracked: HashSet<&String> = plan.iter().collect();
    let mut ids = Vec::new();
    for group in cx.of_command(cx.tool().command(&call.command)?).last_checked() {
        let before = untracked.len();
        for item in group.items.iter().filter(|item| item.counts()) {
            untracked.remove(&plan_line(item));
        }
        untracked.remove(&unchecked_line(&group.title));
        if untracked.len() < before {
            ids.push(group.id);
        }
    }
    Ok(if untracked.is_empty() { ids } else { Vec::new() })
}

/// Whether a decision's groups have been checked since, and have none of its items left.
pub(super) fn is_moot(cx: &Context<'_>, decision: &Decision) -> bool {
    let Ok(leaf) = cx.tool().command(&decision.command) else { return false };
    if decision.groups.is_empty() && decision.step.is_none() {
        return false;
    }
    let system = cx.of_command(leaf);
    let groups = system.last_checked();
    let find = |id: &String| groups.iter().find(|group| group.id == *id);
    if decision.groups.is_empty() {
        return decision
            .step
            .as_ref()
            .and_then(find)
            .is_some_and(|group| is_clear(group, decision));
    }
    // A group that has gone, as when its source leaves the config, has nothing left to do.
    system.has_been_checked()
        && decision.groups.iter().filter_map(find).all(|group| is_clear(group, decision))
}

fn is_clear(group: &Group, decision: &Decision) -> bool {
    let planned = possible_ids(&decision.plan);
    let is_whole = decision.plan.contains(&unchecked_line(&group.title));
    let is_left = |item: &Item| item.counts() && (is_whole || planned.contains(item.id.as_str()));
    [State::Current, State::Pending].contains(&group.state) && !group.items.iter().any(is_left)
}

/// Each line, and each start of it that ends before a space. An id can have spaces, so any may be one.
fn possible_ids(plan: &[String]) -> HashSet<&str> {
    let mut starts = HashSet::new();
    for line in plan {
        starts.insert(line.as_str());
        starts.extend(line.match_indices(' ').map(|(at, _)| &line[..at]));
    }
    starts
}

fn lines(step: &StepReport, items: &[ReportItem]) -> Vec<String> {
    if items.is_empty() {
        return vec![unchecked_line(&step.title)];
    }
    items.iter().map(|item| plan_line(&item.item())).collect()
}
