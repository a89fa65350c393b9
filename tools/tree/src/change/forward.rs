//! A call that a step makes to another command.

use super::{Progress, Report, ReportItem, StepReport, StepState};
use crate::context::Session;
use crate::{Answer, Call, Code, Error, Event, Frontend, Item, Person, Result};

/// Shows the inner call's lines in the step's section, and lets it reach the same person.
struct Relay<'a, U> {
    progress: &'a Progress<'a, U>,
}

impl<U> Frontend for Relay<'_, U> {
    fn event(&self, event: Event<'_>) {
        if let Event::StepLine { line, .. } = event {
            self.progress.line(line);
        }
    }

    fn person(&self) -> Option<&dyn Person> {
        self.progress.context.session.frontend.person()
    }
}

impl<U> Progress<'_, U> {
    /// Makes `call` as part of this step, with the caller's origin and consent. It has a number of its
    /// own in history, and undoing this run undoes it too.
    ///
    /// Returns what it changed, and an error unless it did all that it planned.
    pub fn forward(&self, call: Call) -> (Vec<Item>, Result<()>) {
        let answer = match self.call_inside(call) {
            Ok(answer) => answer,
            Err(error) => return (Vec::new(), Err(error)),
        };
        let report = answer.downcast::<Report>();
        let steps = report.map(|report| report.steps.as_slice()).unwrap_or_default();
        let items = || steps.iter().flat_map(|step| &step.items);
        self.account().forwarded_undoable |= items().any(|item| item.undoable);
        for note in steps.iter().flat_map(|step| &step.notes) {
            self.note(note);
        }

        if let Some(idle) = report.filter(|report| report.steps.is_empty()) {
            self.note(&idle.idle);
        }

        let in_state = |state| steps.iter().find(|step| step.state == state);
        let waiting = in_state(StepState::NeedsYou);
        self.account().waiting = waiting.cloned();
        // This step has a retry and a log of its own, so only the inner step's words are kept.
        let error = match (answer.error(), in_state(StepState::Failed)) {
            (Some(error), Some(failed)) => Some(error_of(failed, error.code)),
            (Some(error), None) => Some(error),
            (None, _) => waiting.map(|step| error_of(step, Code::NeedsYou)),
        };
        (items().map(ReportItem::item).collect(), error.map_or(Ok(()), Err))
    }

    fn call_inside(&self, call: Call) -> Result<Box<dyn Answer>> {
        let outer = self.context.session;
        let command = outer.tool.command(&call.command)?;
        let call = self.context.on_behalf(call)?;
        let relay = Relay { progress: self };
        let mut session = Session::new(outer.tool, command, &call, &relay)?;
        session.parent = Some(self.as_parent());
        outer.tool.admit(&session)
    }
}

fn error_of(step: &StepReport, code: Code) -> Error {
    Error { code, message: step.message.clone().unwrap_or_default(), hint: step.hint.clone() }
}
