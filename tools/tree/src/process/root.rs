//! Becoming root for one program, through sudo or doas.

use std::ffi::OsString;
use std::process::Stdio;

use super::Program;
use super::child::Tie;
use crate::{Code, Error, Result};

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
    let has_ticket = || {
        let mut probe = context.program(helper).args(["-n", "true"]).command(Tie::OwnGroup)?;
        Ok(probe
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .is_ok_and(|status| status.success()))
    };

    let mut ticket = has_ticket()?;
    if !ticket {
        if !context.attended() {
            return Err(needs_you(""));
        }
        let login = context
            .program(helper)
            .arg(if helper == "sudo" { "-v" } else { "true" })
            .attended(&asking)
            .run();
        context.cancel().checkpoint()?;
        login.map_err(|_| needs_you(&format!(", and {helper} said no")))?;
        ticket = has_ticket()?;
    }

    // The helper clears the environment, so what the program needs goes through `env`.
    let assignments = program
        .env
        .iter()
        .map(|(name, value)| [name.clone(), value.clone()].join(&OsString::from("=")));
    let mut elevated = context.program(helper).called(program.label()).accept(program.good_codes);
    // Where the helper keeps no ticket, it has to ask again itself.
    elevated = if ticket { elevated.arg("-n") } else { elevated.attended(asking) };
    elevated = elevated
        .args(["env", "LC_ALL=C"])
        .args(assignments)
        .arg(program.locate()?)
        .args(&program.args);
    Ok((elevated, Tie::OwnGroup))
}
