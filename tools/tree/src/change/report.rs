//! What a change answers. History stores a [`StepReport`] as JSON, so new fields need defaults.

use std::collections::HashSet;

use dot_status::secrets::{redact, redact_urls};
use dot_status::{Item, Kind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::progress::Account;
use super::{Scope, Step};
use crate::{Call, Code, Context, Error, Leaf, Result};

/// What a change did, or would do.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Report {
    /// Nothing was run: these steps are the plan.
    pub check: bool,
    pub changed: bool,
    /// Its number in history.
    pub run: Option<i64>,
    /// Empty with nothing to do.
    pub steps: Vec<StepReport>,
    /// Things to know afterwards, such as that a reboot is needed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip)]
    pub(super) error: Option<Error>,
    /// What to say if there are no steps.
    #[serde(skip)]
    pub(super) idle: String,
    /// Some item could not be checked, so having nothing to do proves little.
    #[serde(skip)]
    pub(super) unproven: bool,
    /// Nothing that there was to do is left: not failed, unticked, held back or waiting for the person.
    #[serde(skip)]
    pub(super) is_whole: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepReport {
    pub id: String,
    pub title: String,
    pub state: StepState,
    /// Why it is not done.
    pub message: Option<String>,
    /// What changed, as read back from the machine; in a plan, what would.
    pub items: Vec<ReportItem>,
    /// What was planned and did not change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<ReportItem>,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The command that runs this step again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<String>,
    /// The same as a call.
    #[serde(skip)]
    pub retry_call: Option<Call>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The end of a failed step's output.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub last_lines: Vec<String>,
    /// The file with all of a failed step's output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// It ran without a check, so it may have changed more than `items`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
    /// What the person should see before deciding, as a unified diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// The id of the command that it belongs to, where that is not the run's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// In a follow-up, the ids of the items that it follows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub follows: Vec<String>,
    #[serde(skip)]
    pub(super) brief: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum StepState {
    Planned,
    Done,
    Failed,
    Skipped,
    NeedsYou,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReportItem {
    pub id: String,
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
    pub undoable: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub security: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub major: bool,
    /// A detail of the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Why this item failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// What decides, beside its steps' states, whether a run has failed.
pub(super) struct Ending {
    pub(super) interrupted: bool,
    /// A step that the caller named is not done.
    pub(super) named_undone: bool,
}

impl ReportItem {
    fn new(item: &Item, undoable: bool) -> Self {
        let safe = |text: &String| redact_urls(text).into_owned();
        ReportItem {
            id: safe(&item.id),
            name: safe(&item.name),
            from: item.from.as_ref().map(safe),
            to: item.to.as_ref().map(safe),
            undoable,
            kind: item.kind.is_loss().then_some(item.kind),
            security: item.security,
            major: item.major,
            reason: item.reason.as_ref().map(|reason| redact(reason).into_owned()),
            error: None,
        }
    }

    pub fn item(&self) -> Item {
        let ReportItem { id, name, from, to, kind, security, major, reason, .. } = self.clone();
        Item {
            id,
            name,
            from,
            to,
            kind: kind.unwrap_or_default(),
            security,
            major,
            reason,
            ..Item::default()
        }
    }
}

impl Report {
    pub(super) fn idle(why: String) -> Self {
        Report {
            check: false,
            changed: false,
            run: None,
            steps: Vec::new(),
            notes: Vec::new(),
            error: None,
            idle: why,
            unproven: false,
            is_whole: false,
        }
    }

    pub(super) fn planned(steps: Vec<StepReport>, idle: String) -> Self {
        Report {
            check: true,
            error: failure(&steps, &[StepState::Failed]),
            steps,
            ..Report::idle(idle)
        }
    }

    pub(super) fn ran(run: i64, steps: Vec<StepReport>, ending: Ending) -> Self {
        let error = if ending.interrupted {
            Some(Error::interrupted())
        } else if ending.named_undone {
            failure(&steps, &[StepState::Failed, StepState::NeedsYou, StepState::Skipped])
        } else {
            failure(&steps, &[StepState::Failed])
        };
        Report {
            changed: steps.iter().any(StepReport::may_have_changed),
            run: Some(run),
            steps,
            error,
            ..Report::idle("What was picked no longer needs doing".to_owned())
        }
    }
}

fn failure(steps: &[StepReport], bad: &[StepState]) -> Option<Error> {
    let steps: Vec<&StepReport> = steps.iter().filter(|step| bad.contains(&step.state)).collect();
    let reasons: Vec<String> = steps
        .iter()
        .map(|step| format!("{}: {}", step.id, step.message.as_deref().unwrap_or("")))
        .collect();
    let first = steps.first()?;
    let code = if steps.iter().all(|step| step.state == StepState::NeedsYou) {
        Code::NeedsYou
    } else {
        Code::Failed
    };
    let hint = first
        .hint
        .clone()
        .or_else(|| first.retry.as_ref().map(|retry| format!("retry with `{retry}`")));
    Some(Error { code, message: reasons.join("; "), hint })
}

impl StepReport {
    pub(super) fn planned<W>(step: &Step<W>) -> Self {
        let report = StepReport {
            id: step.id.clone(),
            title: step.title.clone(),
            state: StepState::Planned,
            message: None,
            items: step
                .tasks
                .iter()
                .map(|task| ReportItem::new(&task.item, task.undoable))
                .collect(),
            left: step.blocked.iter().map(|item| ReportItem::new(item, false)).collect(),
            hint: None,
            retry: None,
            retry_call: None,
            notes: step.notes.clone(),
            last_lines: Vec::new(),
            log: None,
            unchecked: step.scope == Scope::Unchecked,
            diff: step.diff.as_ref().map(|diff| redact(diff).into_owned()),
            command: None,
            follows: Vec::new(),
            brief: step.brief,
        };
        match &step.problem {
            Some(problem) => report.undone(problem.clone()),
            None if !step.has_work() => StepReport { state: StepState::Skipped, ..report },
            None => report,
        }
    }

    pub(super) fn not_run<W>(step: &Step<W>) -> Self {
        let mut report = StepReport::planned(step).undone(Error::new(Code::Interrupted, "not run"));
        report.left.append(&mut report.items);
        report
    }

    pub(super) fn ended<W>(
        step: &Step<W>,
        account: Account,
        result: Result<()>,
        cancelled: bool,
    ) -> Self {
        let state = if step.has_work() { StepState::Done } else { StepState::Skipped };
        let mut report = StepReport { state, ..StepReport::planned(step) };
        report.notes.extend(account.notes);
        let changed = account.changed.iter().map(|item| {
            ReportItem::new(item, account.forwarded_undoable || account.undoable.contains(&item.id))
        });
        let blocked = std::mem::replace(
            &mut report.left,
            std::mem::replace(&mut report.items, changed.collect()),
        );
        let changed: HashSet<&str> = report.items.iter().map(|item| item.id.as_str()).collect();
        report.left.retain(|item| {
            !changed.contains(item.id.as_str()) && !account.needless.contains(&item.id)
        });
        for item in &mut report.left {
            item.error = account.failures.get(&item.id).cloned();
        }
        report.unchecked &= !account.read_back;

        let unchanged = report.left.first().map(|first| match report.left.len() {
            _ if cancelled => Error::interrupted(),
            1 => Error::failed(format!("{} did not change", first.name)),
            count => Error::failed(format!("{} and {} more did not change", first.name, count - 1)),
        });
        report.left.extend(blocked);
        if let Some(inner) = account.waiting {
            (report.diff, report.retry) = (inner.diff, inner.retry);
        }
        let Some(error) = result.err().or(unchanged).or_else(|| step.problem.clone()) else {
            return report;
        };
        report = report.undone(error);
        if report.state == StepState::Failed {
            report.last_lines = account.last_lines.into();
            report.log = account.log.map(|(path, _)| path.display().to_string());
        }
        report
    }

    fn undone(self, error: Error) -> Self {
        let state = match error.code {
            Code::NeedsYou => StepState::NeedsYou,
            Code::Interrupted => StepState::Skipped,
            _ => StepState::Failed,
        };
        StepReport { state, message: Some(error.message), hint: error.hint, ..self }
    }

    /// Adds whose step it is and, if it was left undone, how to run it again.
    pub(super) fn placed<W>(
        mut self,
        context: Context<'_>,
        command: &Leaf,
        follows: &[String],
        step: &Step<W>,
    ) -> Self {
        self.command = (command.id != context.changed_by()).then(|| command.id.clone());
        self.follows = follows.to_vec();
        if self.message.is_none() || self.retry.is_some() {
            return self;
        }
        let outer = context.call();
        let is_follow_up = self.command.is_some() && context.undoing.is_none();
        let mut call = Call::new(if is_follow_up { &command.id } else { &outer.command });
        match step.retry.as_ref().and_then(|params| params.as_object()) {
            Some(params) => call.params.clone_from(params),
            None if is_follow_up => {}
            None => call.params.clone_from(&outer.params),
        }
        self.retry = Some(context.tool().command_line(&call));
        self.retry_call = Some(call);
        self
    }

    pub(super) fn may_have_changed(&self) -> bool {
        !self.items.is_empty() || (self.unchecked && self.state == StepState::Done)
    }
}
