//! Asking in the Plannotator Inbox, when that is installed, and acting on the answers given there.

use std::time::Duration;

use dot_tree::text::{printable, shorten};
use dot_tree::{Access, Command, Context, Error, Lock, Origin, Output, Page, Result};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::answer::approve;
use super::decision::{self, Decision, State, TABLES};
use super::review::{self, Effort};
use super::sync_failure;
use crate::Cx;

pub(super) const PROGRAM: &str = "plannotator";
const APPROVE: &str = "Approve";
const REJECT: &str = "Reject";
const PATIENCE: Duration = Duration::from_secs(20);
const POLL_AT_MOST_EVERY: Duration = Duration::from_secs(10);
/// Stands for a message that has been answered, while its decision is still open.
const ANSWERED: &str = "";

/// Send open decisions to Plannotator, and act on the answers given there
///
/// This also happens by itself, whenever the inbox or the whole status is read.
#[derive(clap::Args)]
struct Sync;

#[derive(Default, Serialize, JsonSchema)]
struct Synced {
    sent: usize,
    answered: usize,
    #[serde(skip)]
    error: Option<Error>,
}

pub(super) fn command() -> Command<()> {
    Command::action(
        "sync",
        Access::Write,
        |_, Sync| Ok("Exchange decisions with Plannotator".to_owned()),
        sync,
    )
    .people_only()
    .unrecorded()
}

pub(super) fn sync_soon(cx: &Context<'_>) {
    if cx.find(PROGRAM).is_some() {
        cx.start_self(&["inbox", "sync"]);
    }
}

pub(super) fn sync_if_due(cx: &Context<'_>, decisions: &[Decision]) {
    if !decisions.iter().any(|decision| decision.state == State::Open || decision.message.is_some())
    {
        return;
    }
    let stamp = cx.dirs().state("inbox.polled");
    let age =
        stamp.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
    if age.is_none_or(|age| age > POLL_AT_MOST_EVERY)
        && cx.find(PROGRAM).is_some()
        && std::fs::write(stamp, ".").is_ok()
    {
        sync_soon(cx);
    }
}

fn sync(cx: &Cx, _: Sync) -> Result<Synced> {
    let _alone = Lock::wait_for(&cx.dirs().state("locks/inbox-sync"), cx.cancel())?;
    let mut synced = Synced::default();
    let mut decisions = decision::recent(cx)?;
    review::close_finished(cx, &mut decisions, Effort::Glance);
    for decision in decisions {
        // One decision's trouble does not hold up the next.
        synced.error = exchange(cx, decision, &mut synced).err().or(synced.error.take());
    }
    sync_failure::record(cx, synced.error.as_ref())?;
    Ok(synced)
}

fn exchange(cx: &Cx, decision: Decision, synced: &mut Synced) -> Result<()> {
    let id = decision.id;
    let remember = |message: Option<&str>| {
        cx.store()
            .execute(&TABLES, "UPDATE decisions SET message = ? WHERE id = ?", (message, id))
            .map(drop)
    };
    let resolve = |message: &str| {
        ask(cx, "resolve_message", json!({"message_id": message, "resolved": true}))
    };
    match (decision.state, decision.message.clone().as_deref()) {
        (State::Open, None) => {
            let sent = ask(cx, "send_message", question(cx, &decision))?;
            synced.sent += 1;
            remember(Some(
                sent["message_id"]
                    .as_str()
                    .ok_or_else(|| Error::failed("Plannotator gave the message no id"))?,
            ))
        }
        (State::Open, Some(ANSWERED)) | (_, None) => Ok(()),
        (State::Open, Some(message)) => {
            let Some(approved) =
                answer(&ask(cx, "read_thread", json!({"message_id": message}))?, message)
            else {
                return Ok(());
            };
            // An answer is acted on once. If that does not work out, it is not tried again hours later.
            remember(Some(ANSWERED))?;
            synced.answered += 1;
            let _ = resolve(message);
            match approved {
                true => approve(cx, decision, Origin::Inbox)
                    .and_then(|approved| approved.failure().map_or(Ok(()), Err)),
                false => decision.settle(cx, State::Rejected).map(drop),
            }
        }
        (_, Some(ANSWERED)) => remember(None),
        (_, Some(message)) => resolve(message).and_then(|_| remember(None)),
    }
}

fn ask(cx: &Cx, tool: &str, input: Value) -> Result<Value> {
    cx.within(PATIENCE)
        .program(PROGRAM)
        .args(["inbox", "call", tool, "-"])
        .input(input.to_string())
        .read()?
        .json()
}

fn question(cx: &Cx, decision: &Decision) -> Value {
    let (tool, line) = (cx.tool().name, inert(&decision.line));
    let plan: String =
        decision.plan_in_brief().map(|step| format!("\n> · {}\n>", inert(&step))).collect();
    let body = format!(
        "Asked by {}:\n\n> Reason: {}\n\nIt would do this:\n{plan}\n\n:::question\nRun {line}?\n- [ ] {APPROVE} — run it once\n- [ ] {REJECT} — do nothing\n:::\n",
        inert(&decision.origin),
        inert(&decision.reason),
    );
    let key = format!("{tool}-{}-{}", decision.created_at.as_second(), decision.id);
    // `inbox call` refuses the keys that name an agent, which its MCP server takes.
    json!({
        "subject": shorten(&format!("Run {line}?"), 100),
        "body": body,
        "project_path": cx.dirs().home,
        "thread": key,
        "idempotency_key": key,
    })
}

/// A caller's text on one line, unable to open a block or to be Markdown.
fn inert(text: &str) -> String {
    let escape = |c: char| if "\\`*_[]<>#|".contains(c) { format!("\\{c}") } else { c.to_string() };
    printable(text)
        .replace(['\u{2028}', '\u{2029}'], " ")
        .replace("::", ":\u{200b}:")
        .chars()
        .map(escape)
        .collect()
}

/// Whether the person approved, once they have sent exactly one of our two choices.
fn answer(thread: &Value, message: &str) -> Option<bool> {
    let question = &thread["thread"]["messages"]
        .as_array()?
        .iter()
        .find(|ours| ours["id"] == message)?["questions"][0];
    let answer = &question["answer"];
    let plain = question["state"] == "sent"
        && answer["skipped"] != true
        && answer["other"].as_str().is_none_or(str::is_empty);
    [(APPROVE, true), (REJECT, false)]
        .into_iter()
        .find(|(label, _)| plain && answer["selected"] == json!([label]))
        .map(|(_, approved)| approved)
}

impl Output for Synced {
    fn show(&self, page: &mut Page) {
        page.line(format!("Sent {}; acted on {}.", self.sent, self.answered));
        self.error
            .iter()
            .for_each(|error| page.line(dot_tree::Line::new(dot_tree::Tone::Bad, &error.message)));
    }

    fn failure(&self) -> Option<Error> {
        self.error.clone()
    }
}
