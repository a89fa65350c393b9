//! Becoming root for one program, through sudo or doas.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Program;
use super::child::Tie;
use crate::{Code, Context, Error, Result};

/// Set once a login has left no ticket. From then on, logging in first would only double the questions.
static KEEPS_NO_TICKET: AtomicBool = AtomicBool::new(false);

/// A way to run the helper in which it uses its ticket or fails, and never asks.
#[derive(Clone, Copy)]
struct Silently {
    flags: &'static [&'static str],
    tie: Tie,
}

const BY_FLAG: Silently = Silently { flags: &["-n"], tie: Tie::OwnGroup };
/// doas built without PAM refuses `-n` before it has looked for its ticket.
const BY_HAVING_NO_TERMINAL: Silently = Silently { flags: &[], tie: Tie::OwnGroupWithoutTerminal };

/// The program to run in place of `program`, and how it is tied to us.
pub(super) fn elevate(program: Program<'_>) -> Result<(Program<'_>, Tie)> {
    let Some(why) = program.root.as_ref().filter(|_| !rustix::process::geteuid().is_root()) else {
        return Ok((program, Tie::Free));
    };
    let context = program.context;
    let needs_you =
        |detail: &str| Error::new(Code::NeedsYou, format!("needs root to {why}{detail}"));
    let Some(helper) = ["sudo", "doas"].into_iter().find(|helper| context.find(helper).is_some())
    else {
        return Err(needs_you(", and neither sudo nor doas is installed"));
    };
    let asking = format!("{} needs root to {why}.", context.tool().name);

    let mut ticket = find_ticket(context, helper)?;
    if ticket.is_none() && !context.attended() {
        return Err(needs_you(""));
    }
    if ticket.is_none() && !KEEPS_NO_TICKET.load(Ordering::Relaxed) {
        let login = context
            .program(helper)
            .arg(if helper == "sudo" { "-v" } else { "true" })
            .attended(&asking)
            .run();
        context.cancel().checkpoint()?;
        login.map_err(|_| needs_you(&format!(", and {helper} said no")))?;
        ticket = find_ticket(context, helper)?;
        KEEPS_NO_TICKET.store(ticket.is_none(), Ordering::Relaxed);
    }

    // The helper clears the environment, so what the program needs goes through `env`.
    let assignments = program
        .env
        .iter()
        .map(|(name, value)| [name.clone(), value.clone()].join(&OsString::from("=")));
    let mut elevated = context.program(helper).called(program.label()).accept(program.good_codes);
    elevated = match ticket {
        Some(silently) => elevated.args(silently.flags),
        // Where the helper keeps no ticket, it has to ask again itself.
        None => elevated.attended(asking),
    };
    elevated = elevated
        .args(["env", "LC_ALL=C"])
        .args(assignments)
        .arg(program.locate()?)
        .args(&program.args);
    Ok((elevated, ticket.unwrap_or(BY_FLAG).tie))
}

/// The way in which `helper` now gives root without a password, if there is one.
fn find_ticket(context: Context<'_>, helper: &str) -> Result<Option<Silently>> {
    let mut ways = vec![BY_FLAG];
    // PAM would count the question that cannot be asked as a wrong password, and may lock the account.
    if helper == "doas" && !doas_has_pam() {
        ways.push(BY_HAVING_NO_TERMINAL);
    }
    for way in ways {
        let mut probe = context.program(helper).args(way.flags).arg("true").command(way.tie)?;
        let status = probe.stdout(Stdio::null()).stderr(Stdio::null()).status();
        if status.is_ok_and(|status| status.success()) {
            return Ok(Some(way));
        }
    }
    Ok(None)
}

fn doas_has_pam() -> bool {
    // Tests put another root in the system's place.
    let root = PathBuf::from(std::env::var_os("DOT_SYSROOT").unwrap_or_else(|| "/".into()));
    let folders = ["etc/pam.d", "usr/lib/pam.d", "usr/etc/pam.d", "usr/local/etc/pam.d"];
    folders.iter().any(|folder| root.join(folder).join("doas").exists())
}
