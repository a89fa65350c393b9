//! Decisions: what only the person may decide, kept until they do.

mod answer;
mod decision;
mod paths;
mod plan;
mod plannotator;
mod propose;
mod review;
mod sync_failure;

use dot_tree::{
    Command, Context, Findings, Item, Line, Output, Page, Probe, Report, Result, Status, StepState,
    System, Tone, Wording,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Cx;
use decision::{Decision, State};
use review::Effort;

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
        .checkup("inbox", "inbox", sync_failure::checkup)
        .command(Command::read("list", list).remedy())
        .command(propose::command())
        .command(answer::approve_command())
        .command(answer::reject_command())
        .command(plannotator::command())
}

fn list(cx: &Cx, List { all }: List) -> Result<Decisions> {
    let mut decisions = reviewed(cx, Effort::Thorough)?;
    decisions.retain(|decision| all || decision.state == State::Open);
    Ok(Decisions { decisions, tool: cx.tool().name })
}

fn check(cx: &Cx) -> Result<Findings> {
    let item = |decision: Decision| Item {
        id: format!("inbox:{}", decision.id),
        reason: Some(decision.reason),
        ..Item::new("inbox", decision.line)
    };
    let decisions = reviewed(cx, Effort::Glance)?.into_iter();
    Ok(decisions.filter(|decision| decision.state == State::Open).map(item).collect())
}

/// The recent decisions. Reading them is also the cue to look for answers given elsewhere.
fn reviewed(cx: &Cx, effort: Effort) -> Result<Vec<Decision>> {
    let mut decisions = decision::recent(cx)?;
    review::close_finished(cx, &mut decisions, effort);
    plannotator::sync_if_due(cx, &decisions);
    Ok(decisions)
}

/// Keeps the steps that an unattended change left to the person, and clears those that it did.
fn collect(cx: &Context<'_>, report: &mut Report) -> Result<()> {
    let command = &cx.call().command;
    let known = decision::recent(cx)?;
    // A follow-up's steps are those of another command.
    let has_run = |id: &String| {
        id == command || report.steps.iter().any(|step| step.command.as_ref() == Some(id))
    };
    let open: Vec<&Decision> = known
        .iter()
        .filter(|known| known.state == State::Open && has_run(&known.command))
        .collect();
    if !open.is_empty() {
        let done = plan::of_done(report);
        let mut finished =
            open.iter().filter(|decision| decision.plan.iter().all(|line| done.contains(line)));
        finished.try_for_each(|decision| decision.settle(cx, State::Cleared).map(drop))?;
    }
    if cx.attended() || cx.tool().command(command)?.people_only {
        return Ok(());
    }
    for step in report.steps.iter().filter(|step| step.state == StepState::NeedsYou) {
        let Some(call) = step.retry_call.clone() else { continue };
        let plan = plan::of_undone(step);
        let last = known
            .iter()
            .rev()
            .find(|known| known.command == call.command && known.step.as_ref() == Some(&step.id));
        // Its own approval opens it again.
        let stands = |last: &Decision| match last.state {
            State::Open | State::Rejected => true,
            state => state == State::Approved && cx.call().consent.power,
        };
        if last.is_some_and(|last| last.plan == plan && stands(last)) {
            continue;
        }
        last.iter().try_for_each(|last| last.settle(cx, State::Outdated).map(drop))?;
        let why = format!("{}: {}", step.title, step.message.as_deref().unwrap_or_default());
        decision::add(cx, &paths::anchor(cx, call)?, &why, plan, Some(&step.id))?;
        plannotator::sync_soon(cx);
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
