//! `--host`: the same command line, run by the tool on another machine.

use std::ffi::OsString;
use std::io::{IsTerminal, Write, stdout};

use dot_builtins::RemoteExit;
use dot_tree::{Call, Code, Error, Frontend, Host, Result, Tool};

use super::grammar::{self, Parsed};
use super::screen::Screen;
use crate::entrance::Left;

/// For after a program that was cut off: the main screen, no mouse or paste reports, a cursor, and a fresh line.
const USUAL_MODES: &str = "\x1b[?1047l\x1b[?1000l\x1b[?1006l\x1b[?2004l\x1b[?25h\n";

pub(super) fn run(
    tool: &Tool,
    host: &str,
    parsed: &Parsed,
    words: &[OsString],
    json: bool,
) -> Result<Left> {
    if host.eq_ignore_ascii_case(Host::ALL) {
        return survey(tool, parsed, json);
    }
    let words: Option<Vec<&str>> = words[1..].iter().map(|word| word.to_str()).collect();
    let mut words = words.ok_or_else(|| Error::usage("an argument is not UTF-8 text"))?;
    if let Some(at) = words.iter().position(|word| word.split('=').next() == Some("--host")) {
        words.drain(at..at + if words[at].contains('=') { 1 } else { 2 });
    }
    if parsed.id == "serve"
        && words.iter().any(|word| word.starts_with("--control") || word.starts_with("--http"))
    {
        return Err(Error::usage("that port would be on the other machine's loopback")
            .hint("leave the port out, and talk on standard input"));
    }
    let leaf = tool.command(&parsed.id).ok();
    if leaf.is_some_and(|leaf| leaf.kind != dot_tree::CommandKind::Read) && !parsed.nohup {
        words.insert(0, "--nohup");
    }
    let call = Call::new("hosts.run").with("host", host).with("words", words);
    let screen = Screen::new(true, &call, false);
    // A terminal there would mix the two outputs, and change their line ends.
    let terminal = screen.person().is_some() && stdout().is_terminal() && !json;
    let answer = tool.call(&call.with("terminal", terminal), &screen).inspect_err(|error| {
        if terminal && error.code == Code::Failed {
            let _ = write!(stdout(), "{USUAL_MODES}").and_then(|()| stdout().flush());
        }
    })?;
    Ok(match answer.downcast().map_or(1, |RemoteExit { code }| *code) {
        0 => None,
        2 => Some(Error::usage("")),
        130 => Some(Error::interrupted()),
        _ => Some(Error::new(Code::Failed, "")),
    })
}

fn survey(tool: &Tool, parsed: &Parsed, json: bool) -> Result<Left> {
    let (system, name) = parsed
        .id
        .rsplit_once('.')
        .map_or((None, parsed.id.as_str()), |(system, name)| (Some(system), name));
    let has_status = system.is_none_or(|name| {
        tool.systems().iter().any(|system| system.name == name && system.has_status())
    });
    let format = grammar::bar_format(&parsed.matches);
    let call = Call::new("hosts.survey").with("system", system.filter(|system| *system != "hosts"));
    match (name, format) {
        ("watch", _) if has_status => {
            crate::bar::print_changes(tool, &call.with("cached", true), &parsed.matches)
        }
        ("status", Some(format)) if has_status => {
            crate::bar::print_once(tool, &call.with("cached", true), format)
        }
        ("status" | "refresh", _) if has_status => {
            super::perform(tool, call.with("deep", name == "refresh"), json, false)
        }
        _ => {
            Err(Error::usage(format!("`--host all` cannot run `{}`", parsed.id.replace('.', " ")))
                .hint(format!(
                    "name one machine; `{} status --host all` shows them all",
                    tool.name
                )))
        }
    }
}
