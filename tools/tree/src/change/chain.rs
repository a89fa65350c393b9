//! Calls that a change makes: inside one of its steps, or after it.

use std::path::PathBuf;

use super::{Progress, Report, ReportItem, StepReport, StepState};
use crate::context::Session;
use crate::{Call, Code, Context, Error, Event, Frontend, Item, Origin, Person, Result};

/// Shows another call's events through `relay`, and lets it reach the same person.
struct Inner<'a, F> {
    outer: &'a dyn Frontend,
    relay: F,
}

impl<F: Fn(Event<'_>) + Sync> Frontend for Inner<'_, F> {
    fn event(&self, event: Event<'_>) {
        (self.relay)(event);
    }

    fn person(&self) -> Option<&dyn Person> {
        self.outer.person()
    }
}

impl<U> Progress<'_, U> {
    /// Makes `call` as part of this step, for the same caller and without asking again. It is a run of its own
    /// in history. Returns what it changed, and an error unless it did all that it planned.
    pub fn forward(&self, call: Call) -> (Vec<Item>, Result<()>) {
        let (context, outer) = (self.context, self.context.call());
        let relay = |event: Event<'_>| {
            if let Event::StepLine { line, .. } = event {
                self.line(line);
            }
        };
        let call =
            Call { origin: outer.origin.clone(), cancel: outer.cancel.clone(), ..call }.confirmed();
        let answer =
            match context.tool().call(&call, &Inner { outer: context.session.frontend, relay }) {
                Ok(answer) => answer,
                Err(error) => return (Vec::new(), Err(error)),
            };
        let steps =
            answer.downcast::<Report>().map(|report| report.steps.as_slice()).unwrap_or_default();
        let undoable = answer
            .downcast::<Report>()
            .and_then(|report| report.run)
            .filter(|_| steps.iter().flat_map(|step| &step.items).any(|item| item.undoable));
        undoable.iter().for_each(|run| {
            self.note(&format!("`{} undo {run}` takes this back", context.tool().name))
        });
        steps.iter().flat_map(|step| &step.notes).for_each(|note| self.note(note));
        let waiting = steps.iter().find(|step| step.state == StepState::NeedsYou);
        waiting.iter().for_each(|step| self.account().waiting = Some((*step).clone()));
        let waiting = waiting.map(|step| Error {
            hint: step.hint.clone(),
            ..Error::new(Code::NeedsYou, step.message.as_deref().unwrap_or_default())
        });
        let changed = steps.iter().flat_map(|step| &step.items).map(ReportItem::item);
        // This step has a retry and a log of its own.
        let failed = answer.error().map(|error| {
            match steps.iter().find(|step| step.state == StepState::Failed) {
                Some(step) => Error {
                    message: step.message.clone().unwrap_or_default(),
                    hint: step.hint.clone(),
                    ..error
                },
                None => error,
            }
        });
        (changed.collect(), failed.or(waiting).map_or(Ok(()), Err))
    }
}

impl Context<'_> {
    /// The folders that systems work from, which others may keep up to date.
    pub fn feeds(&self) -> Vec<PathBuf> {
        self.enabled_systems()
            .filter_map(|context| context.system.feed.as_ref()?.0(context))
            .collect()
    }
}

/// Runs the follow-up of each system whose folder the run touched, and adds its steps to the report.
pub(super) fn follow_up(context: Context<'_>, run: i64, report: &mut Report) {
    let touched: Vec<PathBuf> = report
        .steps
        .iter()
        .flat_map(|step| &step.touched)
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    if touched.is_empty() {
        return;
    }
    for fed in context.enabled_systems().filter(|_| !context.cancel().is_set()) {
        let Some((locate, command)) = &fed.system.feed else { continue };
        let folder = locate(fed).and_then(|folder| folder.canonicalize().ok());
        if !folder.is_some_and(|folder| touched.iter().any(|path| folder.starts_with(path))) {
            continue;
        }
        let (outer, before) = (context.session.frontend, report.steps.len());
        let relay = |event: Event<'_>| outer.event(event.after(before));
        let call = Call {
            origin: Origin::After(run),
            queue: true,
            cancel: context.cancel().clone(),
            ..Call::new(*command)
        }
        .confirmed();
        let (tool, inner) = (context.tool(), Inner { outer, relay });
        let session =
            tool.command(command).and_then(|leaf| Session::new(tool, leaf, &call, &inner));
        // The config may be a link to a file that has just moved, and that this is to link again.
        if let (Ok(session), Some(before)) = (
            &session,
            context.session.config.get().filter(|_| !context.dirs().config_file.exists()),
        ) {
            let _ = session.config.set(before.clone());
        }
        match session.and_then(|session| tool.admit(&session)) {
            Ok(answer) => report.extend(
                answer.downcast::<Report>().into_iter().flat_map(|more| more.steps.clone()),
            ),
            Err(error) => {
                let retry = Some(context.tool().command_line(&call));
                report.extend([StepReport {
                    retry,
                    ..StepReport::unplanned(fed.system.name, error)
                }]);
            }
        }
    }
}
