use dot_tree::text::redact;
use dot_tree::{Access, Call, Code, Command, CommandKind, Error, Output, Page, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::decision::{self, Decision, State};
use super::{paths, plan, plannotator};
use crate::Cx;

const LONGEST_REASON: usize = 2000;
const MOST_OPEN: usize = 100;

/// Ask the person to approve a call that you may not make yourself
///
/// Nothing runs until they approve, and a proposal lapses after a day.
#[derive(clap::Args)]
struct Propose {
    /// The command's id, such as `power.reboot`
    command: String,
    /// Its parameters, as the text of a JSON object
    #[arg(value_name = "JSON")]
    params: Option<String>,
    /// Why it should be done, in a sentence or two
    #[arg(long)]
    reason: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct One {
    pub(super) decision: Decision,
}

pub(super) fn command() -> Command<()> {
    let preview = |cx: &Cx, args: &Propose| {
        Ok(format!("Propose `{}`", cx.tool().command_line(&args.call(cx)?)))
    };
    // History would otherwise keep them whole, whatever they hold.
    Command::action("propose", Access::Write, preview, propose)
        .secret("params")
        .example("power.reboot --reason 'A new kernel is installed'")
}

impl Propose {
    fn call(&self, cx: &Cx) -> Result<Call> {
        // An agent knows it by its tool's name.
        let by_name = cx.tool().commands().iter().find(|leaf| leaf.tool_name() == self.command);
        let (leaf, text) = (
            by_name.map_or_else(|| cx.tool().command(&self.command), Ok)?,
            self.params.as_deref().unwrap_or("{}"),
        );
        let params = serde_json::from_str(text).map_err(|cause| {
            Error::usage(format!("the parameters are not a JSON object: {cause}"))
        })?;
        let (call, mut known) = (Call { params, ..Call::new(&leaf.id) }, leaf.params());
        if leaf.people_only {
            return Err(Error::new(Code::Refused, format!("`{}` is for people only", leaf.id))
                .hint("ask the person to run it"));
        }
        if leaf.kind == CommandKind::Read {
            return Err(
                Error::usage(format!("`{}` needs no approval", leaf.id)).hint("call it yourself")
            );
        }
        if self.reason.trim().is_empty() || self.reason.chars().count() > LONGEST_REASON {
            return Err(Error::usage("the reason must be between 1 and 2,000 characters"));
        }
        if redact(text) != text
            || known.all.iter().any(|param| param.secret && call.params.contains_key(&param.key))
        {
            return Err(Error::new(
                Code::Refused,
                "a proposal would store its parameters, and these may hold a secret",
            )
            .hint("ask the person to run it"));
        }
        known.parse(&call.params)?;
        paths::anchor(cx, call)
    }
}

fn propose(cx: &Cx, args: Propose) -> Result<One> {
    let call = args.call(cx)?;
    let plan = plan::of_call(cx, &call)?.lines;
    let line = cx.tool().command_line(&call);
    if plan.is_empty() {
        return Err(Error::failed(format!("`{line}` has nothing to do")));
    }
    let open: Vec<Decision> = decision::recent(cx)?
        .into_iter()
        .filter(|decision| decision.state == State::Open)
        .collect();
    let id = match open.iter().find(|known| known.line == line && known.plan == plan) {
        Some(same) => same.id,
        None if open.len() >= MOST_OPEN => {
            return Err(Error::new(Code::Busy, "100 decisions are already waiting")
                .hint("wait for the person to answer some"));
        }
        None => decision::add(cx, &call, &args.reason, plan, None)?,
    };
    plannotator::sync_soon(cx);
    cx.announce_soon();
    Ok(One { decision: decision::open(cx, id)? })
}

impl Output for One {
    fn show(&self, page: &mut Page) {
        self.decision.show(page);
    }
}
