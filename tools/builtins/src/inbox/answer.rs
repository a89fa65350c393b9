//! Approving and rejecting.

use std::collections::HashSet;

use dot_tree::text::shorten;
use dot_tree::{
    Access, Answer, Call, Code, Command, Consent, Error, Origin, Output, Page, Report, Result,
    StepState,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::decision::{self, Decision, State};
use super::propose::One;
use super::{plan, plannotator};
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
        let decision = decision::open(cx, (*id).into())?;
        let (reason, plan) = (
            shorten(&decision.reason, 200),
            decision.plan_in_brief().collect::<Vec<_>>().join("; "),
        );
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

pub(super) fn approve(cx: &Cx, decision: Decision, origin: Origin) -> Result<Approved> {
    // If the plan cannot be found out now, the decision stays open.
    let plan = plan::of_call(cx, &decision.call())?;
    let seen: HashSet<&String> = decision.plan.iter().collect();
    if let Some(new) = plan.iter().find(|line| !seen.contains(line)) {
        let Decision { id, line, .. } = claim(cx, decision, State::Outdated)?;
        return Err(Error::failed(format!(
            "decision {id} no longer holds, as it would now also do this: {new}"
        ))
        .hint(format!("run `{line}` yourself")));
    }
    let mut decision = claim(cx, decision, State::Approved)?;
    let (consent, approved) = (Consent { yes: true, power: true }, Some(plan));
    let answer = cx.forward(Call { origin, consent, approved, ..decision.call() });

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
    answer.map(|answer| Approved { decision, result: answer.json(), answer })
}

impl Output for Approved {
    fn show(&self, page: &mut Page) {
        page.blocks.extend(self.answer.page().blocks);
    }

    fn failure(&self) -> Option<Error> {
        self.answer.error()
    }
}
