//! The one door for calls: enabled, parse, access, run, record.

use clap::ArgMatches;
use dot_status::secrets::redact;
use dot_status::text::shorten;

use crate::context::Session;
use crate::error::contained;
use crate::store::{Run, RunState};
use crate::{
    Access, Answer, Call, Code, CommandKind, Context, Error, Frontend, Origin, Result, Tool,
};

const LONGEST_RECORDED_LINE: usize = 2000;

/// What the gate decided about a call that it let through.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pass {
    Free,
    /// The person must still agree, once they can be shown to what.
    Confirm,
}

impl Tool {
    /// Runs a call. No surface has any other way to a command.
    pub fn call(&self, call: &Call, frontend: &dyn Frontend) -> Result<Box<dyn Answer>> {
        self.admit(&Session::new(self, self.command(&call.command)?, call, frontend)?)
    }

    pub(crate) fn admit(&self, session: &Session<'_>) -> Result<Box<dyn Answer>> {
        let (leaf, call, context) = (session.leaf, session.call, session.context());
        contained(|| {
            if leaf.people_only && call.origin.is_agent() {
                let refusal = Error::new(
                    Code::Refused,
                    format!("`{}` is for people only", leaf.short_name(self)),
                );
                return Err(context.refuse(refusal.hint("ask the person to run it")));
            }
            if leaf.kind != CommandKind::Read && !leaf.despite_broken_config {
                context.whole_config()?;
            }
            if let Some(condition) =
                context.system.condition.as_ref().filter(|_| !leaf.despite_disabled)
            {
                condition(context)?;
            }
            let mut params = leaf.params();
            let matches = params.parse(&call.params)?;
            let access = params
                .given(&matches)
                .filter_map(|param| param.raises)
                .fold(leaf.access, Access::max);
            let access = match &leaf.raiser {
                Some((exempt, raised)) if !exempt(context, &matches)? => access.max(*raised),
                _ => access,
            };
            let pass = gate(context, access).map_err(|refusal| context.refuse(refusal))?;
            if leaf.long && call.detach && !call.check {
                validate(context, &matches)?;
                context.confirm(pass, &format!("Start `{}`?", context.command_line()))?;
                return Ok(Box::new(crate::job::start(context, pass)?) as Box<dyn Answer>);
            }
            (leaf.handler)(context, &matches, pass)
        })
    }

    /// A call as a person would type it, fit for history: secrets are hidden.
    pub fn command_line(&self, call: &Call) -> String {
        let Ok(leaf) = self.command(&call.command) else { return call.command.clone() };
        let words = call
            .force
            .then(|| "--force".to_owned())
            .into_iter()
            .chain(leaf.params().display(&call.params));
        let line: Vec<String> = [leaf.short_name(self)]
            .into_iter()
            .chain(words.map(|word| quote(&redact(&word))))
            .collect();
        shorten(&line.join(" "), LONGEST_RECORDED_LINE).into_owned()
    }

    /// Records that a surface turned a call away, and returns the `refusal`.
    pub fn refuse(&self, call: &Call, refusal: Error) -> Error {
        match self.command(&call.command).and_then(|leaf| Session::new(self, leaf, call, &())) {
            Ok(session) => session.context().refuse(refusal),
            Err(_) => refusal,
        }
    }
}

/// Refuses now what would otherwise fail only inside a job.
fn validate(context: Context<'_>, matches: &ArgMatches) -> Result<()> {
    let leaf = context.session.leaf;
    match leaf.validate {
        Some(validate) => validate(context, matches),
        None if leaf.kind == CommandKind::Action => {
            let preview = Call { check: true, ..context.call().clone() };
            context.tool().call(&preview, &()).map(drop)
        }
        None => Ok(()),
    }
}

pub(crate) fn gate(context: Context<'_>, access: Access) -> Result<Pass> {
    let (call, leaf) = (context.call(), context.session.leaf);
    let refusal = |code, why: &str| Error::new(code, format!("`{}` {why}", context.command_line()));
    if access <= Access::Write || (call.check && leaf.kind != CommandKind::Read) {
        return Ok(Pass::Free);
    }
    // A harness asks before each call; a server or a script is allowed once, when it is started.
    if access == Access::Power
        && call.origin.is_agent()
        && call.origin != Origin::CodeMode
        && !call.consent.power
    {
        let hint = "propose it with `inbox.propose`, or have the person add `--allow-power`";
        return Err(refusal(
            Code::NeedsConfirmation,
            "is a power command, which is not allowed here",
        )
        .hint(hint));
    }
    match &call.origin {
        _ if call.consent.yes => Ok(Pass::Free),
        origin if context.attended() && !origin.is_agent() => Ok(Pass::Confirm),
        origin => Err(refusal(Code::NeedsConfirmation, "needs confirmation").hint(match origin {
            // Its tool is consent to its usual class and no more.
            Origin::Mcp(_) | Origin::CodeMode if access > leaf.access => {
                "propose it with `inbox_propose`".to_owned()
            }
            Origin::Mcp(_) => {
                format!("call the tool `{}`, which asks the person; if this was that call, its server lacks `--yes`", leaf.tool_name())
            }
            Origin::Control | Origin::CodeMode => "once the person agrees, add `--yes`".to_owned(),
            Origin::Port => "propose it with `inbox.propose`; or, once the person agrees, give `--yes` to the server and to its client".to_owned(),
            Origin::Ui => "only the person can confirm; propose it with `inbox propose`".to_owned(),
            _ => "add `--yes`, or run it on a terminal".to_owned(),
        })),
    }
}

impl Context<'_> {
    pub(crate) fn command_line(&self) -> String {
        self.tool().command_line(self.call())
    }

    /// Asks the person if the gate left that to do. A no is a refusal.
    pub(crate) fn confirm(&self, pass: Pass, question: &str) -> Result<()> {
        match self.session.frontend.person() {
            _ if pass == Pass::Free => Ok(()),
            Some(person) if person.confirm(question)? => Ok(()),
            _ => Err(self.refuse(Error::new(
                Code::NeedsConfirmation,
                "not confirmed, so nothing was changed",
            ))),
        }
    }

    /// Records a refusal. It stands even if history cannot be written.
    pub(crate) fn refuse(&self, refusal: Error) -> Error {
        let _ = Run::begin(*self).and_then(|run| run.end(RunState::Refused, Some(&refusal)));
        refusal
    }
}

/// `word` as a shell would need it typed.
pub fn quote(word: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "-_=:/.,@+".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.to_owned();
    }
    shlex::try_quote(word).map_or_else(|_| format!("{word:?}"), String::from)
}
