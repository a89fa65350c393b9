//! What a call would do, as lines that can be shown now and compared later.

use std::collections::HashSet;

use dot_tree::{
    Call, Context, Item, Report, ReportItem, Result, State, StepReport, StepState, plan_line,
    unchecked_line,
};

use super::decision::Decision;

/// Asks the command itself, with `--check`.
pub(super) fn of_call(cx: &Context<'_>, call: &Call) -> Result<Vec<String>> {
    let answer =
        cx.forward(Call { check: true, origin: cx.call().origin.clone(), ..call.clone() })?;
    match (answer.error(), answer.downcast::<Report>()) {
        (Some(error), _) => Err(error),
        (None, Some(report)) => {
            let runs =
                report.steps.iter().filter(|step| !step.items.is_empty() || step.left.is_empty());
            Ok(runs.flat_map(|step| lines(step, &step.items)).collect())
        }
        (None, None) => {
            Ok(answer.json()["preview"].as_str().map(str::to_owned).into_iter().collect())
        }
    }
}

pub(super) fn of_undone(step: &StepReport) -> Vec<String> {
    lines(step, &step.left)
}

/// All that a run did.
pub(super) fn of_done(report: &Report) -> HashSet<String> {
    let done = report.steps.iter().filter(|step| step.state == StepState::Done);
    done.flat_map(|step| lines(step, &step.items)).collect()
}

/// Whether a step's group has been checked since, and has none of its items left.
pub(super) fn is_moot(cx: &Context<'_>, decision: &Decision) -> bool {
    let (Some(step), Ok(leaf)) = (&decision.step, cx.tool().command(&decision.command)) else {
        return false;
    };
    cx.of_command(leaf).last_checked().iter().any(|group| {
        let known = group.id == *step && [State::Current, State::Pending].contains(&group.state);
        let is_planned = |item: &Item| {
            decision.plan.iter().any(|line| {
                line.strip_prefix(&item.id)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
            })
        };
        known
            && !group.items.iter().any(|item| {
                item.counts()
                    && (is_planned(item) || decision.plan == [unchecked_line(&group.title)])
            })
    })
}

fn lines(step: &StepReport, items: &[ReportItem]) -> Vec<String> {
    if items.is_empty() {
        return vec![unchecked_line(&step.title)];
    }
    items.iter().map(|item| plan_line(&item.item())).collect()
}
