//! The command `undo`: which run it takes back, and who may.

use std::time::Duration;

use clap::ArgMatches;

use super::locking::busy;
use super::reversal::Reversal;
use super::{Report, StepReport};
use crate::door::gate;
use crate::store::RunRecord;
use crate::{
    Access, Code, CommandKind, Context, Error, Event, Leaf, Line, Result, RunState, typed_args,
};

const POLL: Duration = Duration::from_millis(50);

/// Take back a run, whoever made it
///
/// It never touches what has changed since, and names what it cannot take back. Without a number,
/// each undo goes one run further back. To redo, give the number of the undo.
#[derive(clap::Args)]
struct Undo {
    /// The run's number in history; for a person, by default the last that has not been undone
    run: Option<u32>,
}

pub(crate) fn command() -> Leaf {
    let leaf =
        Leaf::new::<Undo, Report>("undo", CommandKind::Change, Access::Ask, |context, undo, _| {
            Ok(Box::new(undo.run(context)?))
        });
    Leaf {
        long: true,
        online: true,
        validate: Some(validate),
        examples: vec!["--check", "17"],
        ..leaf
    }
}

/// Refuses, before a job is started, a run that this caller could never undo.
fn validate(context: Context<'_>, matches: &ArgMatches) -> Result<()> {
    match typed_args::<Undo>(matches)?.find(context)? {
        run if run.state == RunState::Running => Ok(()),
        run => expect_undoable(context, &run),
    }
}

impl Undo {
    fn run(&self, context: Context<'_>) -> Result<Report> {
        let run = self.find_ended(context)?;
        expect_undoable(context, &run)?;
        let reversal = Reversal::of(context, &run)?;

        // Taking a run back needs all that making it did.
        let made_by = context.tool().command(&run.changed_by)?;
        let commands = || reversal.commands().chain([made_by]);
        if context.call().origin.is_agent() && commands().any(|command| command.people_only) {
            let why = format!("`{}` is for people only, and so is undoing it", run.line);
            return Err(context.refuse(Error::new(Code::Refused, why)));
        }
        let access = commands().map(|command| command.access).fold(Access::Ask, Access::max);
        let pass = gate(context, access).map_err(|refusal| context.refuse(refusal))?;

        let age = Line::ago(run.started_at);
        let line = format!("Taking back run {}: `{}`, {age}, by {}", run.id, run.line, run.origin);
        context.session.frontend.event(Event::Subject { line: &line });
        let context = Context { undoing: Some(&run), ..context.of_command(made_by) };
        let next = self.next_hint(context, &run);
        let report = super::carry_out(context, pass, || reversal.plan(context, next))?;
        if report.is_whole {
            // Without the mark, the next bare undo only finds this run to be as it was.
            let _ = context.store().mark_undone(run.id, report.run);
        }
        Ok(report)
    }

    /// The run, once it has ended: until then, its records are only a part of what it will change.
    fn find_ended(&self, context: Context<'_>) -> Result<RunRecord> {
        loop {
            match self.find_if_ended(context) {
                Err(error) if error.code == Code::Busy && context.call().queue => {
                    context.cancel().sleep(POLL)?;
                }
                found => return found,
            }
        }
    }

    fn find_if_ended(&self, context: Context<'_>) -> Result<RunRecord> {
        if self.run.is_none() {
            // A change that has recorded nothing yet is still the one that is meant.
            context.expect_no_change()?;
        }
        let run = self.find(context)?;
        if run.state == RunState::Running {
            return Err(busy(&format!("run {} (`{}`)", run.id, run.line)));
        }
        Ok(run)
    }

    fn find(&self, context: Context<'_>) -> Result<RunRecord> {
        let history = format!("`{} history` lists the runs", context.tool().name);
        let not_found = |why: String| Error::new(Code::NotFound, why).hint(&history);
        let number = match self.run {
            Some(number) => number.into(),
            // By the time an agent asks, the last run may be someone else's.
            None if context.call().origin.is_agent() => {
                return Err(Error::usage("`run` is required").hint(&history));
            }
            None => {
                let last = context.store().last_not_undone(i64::MAX)?;
                let last = last.ok_or_else(|| not_found("no run is left to undo".to_owned()))?;
                expect_nothing_newer(context, last)?;
                last
            }
        };
        context.store().run(number)?.ok_or_else(|| not_found(format!("there is no run {number}")))
    }

    /// How to get past a run that a bare `undo` can do nothing about.
    fn next_hint(&self, context: Context<'_>, run: &RunRecord) -> Option<String> {
        let earlier =
            context.store().last_not_undone(run.id).ok()?.filter(|_| self.run.is_none())?;
        Some(format!("`{} undo {earlier}` takes back the run before it", context.tool().name))
    }
}

fn expect_undoable(context: Context<'_>, run: &RunRecord) -> Result<()> {
    if run.undoable {
        return Ok(());
    }
    let why = format!("run {} (`{}`) changed nothing that can be taken back", run.id, run.line);
    let hint = format!("`{} history --run {}` shows what it did", context.tool().name, run.id);
    Err(Error::failed(why).hint(hint))
}

/// A bare `undo` right after a change that cannot be undone must not take back an older one instead.
fn expect_nothing_newer(context: Context<'_>, last: i64) -> Result<()> {
    let newer = context.store().runs_since(last)?;
    let is_lasting =
        |run: &&RunRecord| !run.undoable && run.steps.iter().any(StepReport::may_have_changed);
    let Some(lasting) = newer.iter().find(is_lasting) else { return Ok(()) };
    let hint = format!("`{} undo {last}` takes back an earlier run", context.tool().name);
    expect_undoable(context, lasting).map_err(|error| error.hint(hint))
}
