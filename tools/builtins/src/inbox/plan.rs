//! What a call would do, as lines that can be shown now and compared later.

use dot_tree::{Call, Context, Item, Report, ReportItem, Result, State, StepReport, plan_line};

use super::decision::Decision;

/// Asks the command itself, with `--check`.
pub(super) fn of_call(cx: &Context<'_>, call: &Call) -> Result<Vec<String>> {
    let answer =
        cx.forward(Call { check: true, origin: cx.call().origin.clone(), ..call.clone() })?;
    match (answer.error(), answer.downcast::<Report>()) {
        (Some(error), _) => Err(error),
        (None, Some(report)) => {
            Ok(report.steps.iter().flat_map(|step| lines(step, &step.items)).collect())
        }
        (None, None) => {
            Ok(answer.json()["preview"].as_str().map(str::to_owned).into_iter().collect())
        }
    }
}

pub(super) fn of_undone(step: &StepReport) -> Vec<String> {
    lines(step, &step.left)
}

/// Whether a step that has been done did all of `plan`.
pub(super) fn is_covered(plan: &[String], step: &StepReport) -> bool {
    let done = lines(step, &step.items);
    plan.iter().all(|line| done.contains(line))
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
                item.counts() && (is_planned(item) || decision.plan == [unseen(&group.title)])
            })
    })
}

fn lines(step: &StepReport, items: &[ReportItem]) -> Vec<String> {
    if items.is_empty() {
        return vec![unseen(&step.title)];
    }
    items.iter().map(|item| plan_line(&item.item())).collect()
}

fn unseen(title: &str) -> String {
    format!("{title}, without a check")
}
