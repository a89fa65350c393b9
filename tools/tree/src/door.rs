//! The one door for calls: enabled, parse, access, run, record.

use dot_status::text::{redact, shorten};

use crate::context::Session;
use crate::error::contained;
use crate::store::{Run, RunState};
use crate::{Access, Answer, Call, Code, CommandKind, Context, Error, Frontend, Result, Tool};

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
        let leaf = self.command(&call.command)?;
        let session = Session::new(self, leaf, call, frontend)?;
        let context = session.context();
        contained(|| {
            if leaf.kind != CommandKind::Read && !leaf.mends_config {
                context.whole_config()?;
            }
            if let Some(condition) = &context.system.condition {
                condition(context)?;
            }
            let mut params = leaf.params();
            let matches = params.parse(&call.params)?;
            let access = params
                .given(&matches)
                .filter_map(|param| param.raises)
                .fold(leaf.access, Access::max);
            let pass = gate(context, access).map_err(|refusal| context.refuse(refusal))?;
            (leaf.handler)(context, &matches, pass)
        })
    }
}

fn gate(context: Context<'_>, access: Access) -> Result<Pass> {
    let call = context.call();
    let previews = call.check && context.session.leaf.kind != CommandKind::Read;
    if access <= Access::Write || previews || call.consent.yes {
        Ok(Pass::Free)
    } else if context.attended() {
        Ok(Pass::Confirm)
    } else {
        let refusal = Error::new(
            Code::NeedsConfirmation,
            format!("`{}` needs confirmation", context.command_line()),
        );
        Err(refusal.hint("add `--yes`, or run it on a terminal"))
    }
}

impl Context<'_> {
    /// The call as a person would type it, fit for history.
    pub(crate) fn command_line(&self) -> String {
        let mut words = self.session.leaf.params().display(&self.call().params);
        if self.call().force {
            words.insert(0, "--force".to_owned());
        }
        let quoted = words.iter().map(|word| quote(&redact(word)));
        let line = [self.session.leaf.short_name(self.tool())]
            .into_iter()
            .chain(quoted)
            .collect::<Vec<_>>()
            .join(" ");
        shorten(&line, LONGEST_RECORDED_LINE).into_owned()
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
    fn refuse(&self, refusal: Error) -> Error {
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
