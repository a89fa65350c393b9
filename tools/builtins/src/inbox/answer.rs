//! Approving and rejecting.

use std::collections::HashSet;

use dot_tree::text::shorten;
use dot_tree::{
    Access, Answer, Call, Code, Command, Error, Origin, Output, Page, Report, Result, StepState,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::decision::{self, Decision, State};
use super::propose::One;
use super::review::{self, Effort};
use super::{paths, plan, plannotator};
use crate::Cx;

/// Approve a decision: run its call once, if its plan still holds
#[derive(clap::Args)]
struct Approve {
    /// The decision's number
    id: u32,
}

/// Reject a decision
#[derive(clap::Args)]
struct Reject {
    /// The decision's number
    id: u32,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Approved {
    decision: Decision,
    /// What its call answered.
    result: Value,
    /// How it changed files, unless that was shown with the question.
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    #[serde(skip)]
    answer: Box<dyn Answer>,
}

fn open_ids(cx: &Cx) -> Result<Vec<String>> {
    Ok(decision::recent(cx)?
        .iter()
        .filter(|decision| decision.state == State::Open)
        .map(|decision| decision.id.to_string())
        .collect())
}

pub(super) fn approve_command() -> Command<()> {
    let preview = |cx: &Cx, Approve { id }: &Approve| {
        let decision = still_open(cx, *id)?;
        if is_asking(cx)
            && let Some(diff) = plan::of_call(cx, &decision.call())?.diff
        {
            let mut page = Page::default();
            page.diff(&diff);
            cx.show_person(&page);
        }
        let reason = shorten(&decision.reason, 200);
        let plan = decision.plan_in_brief().collect::<Vec<_>>().join("; ");
        Ok(format!("Asked by {}: {reason:?}. Run `{}` ({plan})", decision.origin, decision.line))
    };
    let run = |cx: &Cx, Approve { id }| {
        approve(cx, decision::open(cx, id.into())?, cx.call().origin.clone())
            .inspect(|_| plannotator::sync_soon(cx))
    };
    Command::action("approve", Access::Ask, preview, run)
        .people_only()
        .suggest("id", open_ids)
        .example("3")
}

/// The decision `id`, unless its work turns out to have been done.
fn still_open(cx: &Cx, id: u32) -> Result<Decision> {
    review::close_finished(cx, &mut [decision::open(cx, id.into())?], Effort::Glance);
    decision::open(cx, id.into())
}

/// Whether the person is about to be asked to confirm.
fn is_asking(cx: &Cx) -> bool {
    cx.attended() && !cx.call().consent.yes
}

pub(super) fn reject_command() -> Command<()> {
    let preview = |cx: &Cx, Reject { id }: &Reject| {
        Ok(format!("Reject `{}`", decision::open(cx, (*id).into())?.line))
    };
    let run = |cx: &Cx, Reject { id }| {
        let decision = claim(cx, decision::open(cx, id.into())?, State::Rejected)?;
        plannotator::sync_soon(cx);
        Ok(One { decision })
    };
    Command::action("reject", Access::Write, preview, run)
        .people_only()
        .suggest("id", open_ids)
        .example("3")
}

/// Of two answers at once, only one gets past this.
fn claim(cx: &Cx, decision: Decision, state: State) -> Result<Decision> {
    if decision.settle(cx, state)? {
        Ok(Decision { state, ..decision })
    } else {
        Err(Error::failed(format!("decision {} has just been answered", decision.id)))
    }
}

/// Closes a decision that would now do something else than was proposed.
fn outdate(cx: &Cx, decision: Decision, why: &str) -> Error {
    match claim(cx, decision, State::Outdated) {
        Ok(Decision { id, line, .. }) => {
            Error::failed(format!("decision {id} no longer holds, as {why}"))
                .hint(format!("`{line} --check` shows what it would do now"))
        }
        Err(error) => error,
    }
}

pub(super) fn approve(cx: &Cx, decision: Decision, origin: Origin) -> Result<Approved> {
    // An earlier release stored paths as they were typed.
    if paths::anchor(cx, decision.call())?.params != decision.params {
        return Err(outdate(cx, decision, "the folder that it was proposed in is not known"));
    }
    // If the plan cannot be found out now, the decision stays open.
    let plan = plan::of_call(cx, &decision.call())?;
    let seen: HashSet<&String> = decision.plan.iter().collect();
    if let Some(new) = plan.lines.iter().find(|line| !seen.contains(line)) {
        return Err(outdate(cx, decision, &format!("it would now also do this: {new}")));
    }
    let mut decision = claim(cx, decision, State::Approved)?;
    let approved = Some(plan.lines);
    let answer = cx.forward_approved(Call { approved, ..decision.call() }, origin);

    // It has every consent, so this can only mean that its target changed at the last moment.
    if answer.as_ref().is_err_and(|error| error.code == Code::NeedsConfirmation) {
        decision.shift(cx, State::Approved, State::Outdated)?;
    }
    // Where none of it could be done yet, the person can answer again.
    let untouched = match &answer {
        Ok(answer) => answer.downcast::<Report>().is_some_and(|report| {
            !report.changed && report.steps.iter().any(|step| step.state == StepState::NeedsYou)
        }),
        Err(error) => [Code::Busy, Code::NeedsYou].contains(&error.code),
    };
    if untouched && decision.shift(cx, State::Approved, State::Open)? {
        decision.state = State::Open;
    }
    let diff = plan.diff.filter(|_| !is_asking(cx));
    answer.map(|answer| Approved { decision, result: answer.json(), diff, answer })
}

impl Output for Approved {
    fn show(&self, page: &mut Page) {
        page.diff(self.diff.as_deref().unwrap_or_default());
        page.blocks.extend(self.answer.page().blocks);
    }

    fn failure(&self) -> Option<Error> {
        self.answer.error()
    }
}
