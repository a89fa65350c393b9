//! Closing the decisions whose cause has gone.

use dot_tree::{Access, Call, Code, CommandKind, Context, Filter, Leaf, Report, Result, RunState};

use super::decision::{Decision, State};
use super::plan;

/// How many of a command's latest runs are searched for one that did a decision's work.
const RUNS_SEARCHED: u32 = 50;

/// How much a review may cost. Neither kind reaches the network.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    /// About as much as a read of the status.
    Glance,
    /// Each command is asked what it would do now.
    Thorough,
}

/// Settles each open decision that has nothing left to decide.
pub(super) fn close_finished(cx: &Context<'_>, decisions: &mut [Decision], effort: Effort) {
    // Or a later update of the same package would open it again.
    for decision in decisions.iter().filter(|decision| decision.is_moot) {
        let _ = decision.settle(cx, State::Cleared);
    }
    for decision in decisions.iter_mut().filter(|decision| decision.state == State::Open) {
        // What cannot be found out, or stored, leaves it open.
        if is_finished(cx, decision, effort) == Ok(true)
            && decision.settle(cx, State::Cleared) == Ok(true)
        {
            decision.state = State::Cleared;
        }
    }
}

fn is_finished(cx: &Context<'_>, decision: &Decision, effort: Effort) -> Result<bool> {
    let leaf = cx.tool().command(&decision.command)?;
    if leaf.kind == CommandKind::Action && has_been_run(cx, decision)? {
        return Ok(true);
    }
    if !may_ask(leaf, effort) {
        return Ok(false);
    }
    let check = Call { check: true, ..decision.call() };
    match cx.forward(check) {
        Ok(answer) => {
            let report = answer.downcast::<Report>().filter(|_| answer.error().is_none());
            Ok(report.is_some_and(|report| !plan::has_work_left(report, decision)))
        }
        // Such as a tab that has been closed. A change may only be missing its repo for a while.
        Err(error) => Ok(leaf.kind == CommandKind::Action && error.code == Code::NotFound),
    }
}

/// A remedy's check is the one behind its system's status, so it is as quick as that.
fn may_ask(leaf: &Leaf, effort: Effort) -> bool {
    let is_local = !leaf.online && leaf.access != Access::Power;
    is_local && (leaf.remedy || effort == Effort::Thorough)
}

/// Whether someone has made the same call since.
fn has_been_run(cx: &Context<'_>, decision: &Decision) -> Result<bool> {
    let Some(last_run) = decision.last_run else { return Ok(false) };
    let filter = Filter { subject: Some(&decision.command), before: None, limit: RUNS_SEARCHED };
    let runs = cx.store().runs(&filter)?;
    let mut since = runs.iter().filter(|run| run.id > last_run);
    Ok(since.any(|run| run.line == decision.line && run.state == RunState::Done))
}
