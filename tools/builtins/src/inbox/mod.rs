//! Decisions: what only the person may decide, kept until they do.

mod answer;
mod decision;
mod plan;
mod plannotator;
mod propose;

use dot_tree::{
    Command, Context, Findings, Item, Line, Output, Page, Probe, Report, Result, Status, StepState,
    System, Tone, Wording,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Cx;
use decision::{Decision, State};

/// List the decisions that wait for the person
#[derive(clap::Args)]
struct List {
    /// Also list those that have been settled
    #[arg(long)]
    all: bool,
}

#[derive(Serialize, JsonSchema)]
struct Decisions {
    decisions: Vec<Decision>,
    #[serde(skip)]
    tool: &'static str,
}

pub(crate) fn system() -> System<()> {
    let status = Status {
        subject: "how many decisions wait for the person",
        wording: Wording { one: "decision", many: "decisions", none: "No decision is waiting" },
        max_age: None,
        probes: |_| vec![Probe::new("inbox", "inbox", check)],
    };
    System::new("inbox", "Decide what agents and unattended runs may not")
        .status(status)
        .after_change(collect)
        .command(Command::read("list", list).remedy())
        .command(propose::command())
        .command(answer::approve_command())
        .command(answer::reject_command())
        .command(plannotator::command())
}

fn list(cx: &Cx, List { all }: List) -> Result<Decisions> {
    Ok(Decisions { decisions: current(cx, all)?, tool: cx.tool().name })
}

fn check(cx: &Cx) -> Result<Findings> {
    let item = |decision: Decision| Item {
        id: format!("inbox:{}", decision.id),
        reason: Some(decision.reason),
        ..Item::new("inbox", decision.line)
    };
    Ok(current(cx, false)?.into_iter().map(item).collect())
}

/// The open decisions, or `all`. Reading them is also the cue to look for answers given elsewhere.
fn current(cx: &Cx, all: bool) -> Result<Vec<Decision>> {
    let mut decisions = decision::recent(cx)?;
    plannotator::sync_if_due(cx, &decisions);
    decisions.retain(|decision| all || decision.state == State::Open);
    Ok(decisions)
}

/// Keeps the steps that an unattended change left to the person, and clears those that it did.
fn collect(cx: &Context<'_>, report: &mut Report) -> Result<()> {
    let command = &cx.call().command;
    let known = decision::recent(cx)?;
    for step in &report.steps {
        let same_step = |decision: &&Decision| {
            decision.command == *command && decision.step.as_ref() == Some(&step.id)
        };
        match (step.state, &step.retry_call) {
            (StepState::Done, _) => {
                let finished = |decision: &&Decision| {
                    decision.state == State::Open && plan::is_covered(&decision.plan, step)
                };
                known
                    .iter()
                    .filter(same_step)
                    .filter(finished)
                    .try_for_each(|done| done.settle(cx, State::Cleared).map(drop))?;
            }
            (StepState::NeedsYou, Some(call))
                if !cx.attended() && !cx.tool().command(command)?.people_only =>
            {
                let (plan, why) = (
                    plan::of_undone(step),
                    format!("{}: {}", step.title, step.message.as_deref().unwrap_or_default()),
                );
                match known.iter().rev().find(same_step) {
                    Some(last)
                        if last.plan == plan
                            && [State::Open, State::Rejected].contains(&last.state) =>
                    {
                        continue;
                    }
                    // This is its own approval, which opens it again.
                    Some(last)
                        if last.state == State::Approved
                            && last.plan == plan
                            && cx.call().consent.power =>
                    {
                        continue;
                    }
                    last => last
                        .iter()
                        .try_for_each(|last| last.settle(cx, State::Outdated).map(drop))?,
                }
                decision::add(cx, call, &why, plan, Some(&step.id))?;
                plannotator::sync_soon(cx);
            }
            _ => {}
        }
    }
    Ok(())
}

impl Output for Decisions {
    fn show(&self, page: &mut Page) {
        for decision in &self.decisions {
            decision.show(page);
            page.gap();
        }
        let tool = self.tool;
        page.line(match self.decisions.iter().find(|decision| decision.state == State::Open) {
            Some(Decision { id, .. }) => Line::default().prose(
                Tone::Plain,
                &format!("Answer with `{tool} inbox approve {id}` or `{tool} inbox reject {id}`."),
            ),
            None => Line::new(Tone::Good, "✓").then(Tone::Plain, "No decision is waiting."),
        });
    }
}
