//! The command line: arguments in, a call through the door, and its answer out.

mod checklist;
mod forgiving;
pub(crate) mod grammar;
pub(crate) mod paint;
pub(crate) mod picker;
mod remote;
mod screen;
pub(crate) mod sections;
mod signals;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::error::ErrorKind;
use dot_tree::{
    Answer, Call, Cancel, Code, CommandKind, Error, Frontend, JOB_COMMAND, Leaf, Line, Origin,
    Page, Result, Tone, Tool,
};

use crate::entrance::{Entrance, Left};
use crate::manifest;
use paint::Painter;
use screen::Screen;
pub(crate) use signals::cancel_on_signals;

pub(crate) fn run(tool: &'static Tool) -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    if crate::completions::answer_shell(tool, &words) {
        return ExitCode::SUCCESS;
    }
    let json = words.iter().take_while(|word| *word != "--").any(|word| word == "--json");
    let left = match manifest::argv::parse(tool, words.get(1..).unwrap_or_default()) {
        Some(call) => call.and_then(|call| perform(tool, call, json, false)),
        None => enter(tool, &words, json),
    };
    exit_code(left.unwrap_or_else(|mut error| {
        if json && error.code == Code::Usage {
            error.hint.get_or_insert_with(|| format!("see `{} --help`", tool.name));
        }
        print_error(error, json)
    }))
}

fn enter(tool: &'static Tool, words: &[OsString], json: bool) -> Result<Left> {
    let entrances = crate::entrances(tool);
    let parsed = match grammar::parse(tool, &entrances, words) {
        Ok(parsed) => parsed,
        Err(cause)
            if json && cause.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            return Err(Error::usage("a command is missing"));
        }
        Err(cause) if json && cause.use_stderr() => return Err(dot_tree::usage_error(&cause)),
        Err(cause) => {
            let _ = cause.print();
            return Ok(cause.use_stderr().then(|| dot_tree::usage_error(&cause)));
        }
    };
    if let Some(host) = &parsed.host {
        return remote::run(tool, host, &parsed, words, json);
    }
    if let Some(entrance) = entrances.iter().find(|entrance| entrance.id == parsed.id) {
        return (entrance.enter)(tool, &parsed.matches);
    }
    let call = parsed.call(tool)?;
    match grammar::bar_format(&parsed.matches) {
        Some(format) => crate::bar::print_once(tool, &call, format),
        None => perform(tool, call, json, parsed.nohup),
    }
}

fn perform(tool: &Tool, mut call: Call, json: bool, nohup: bool) -> Result<Left> {
    cancel_on_signals(&call.cancel, nohup)?;
    let screen = Screen::new(json, &call, nohup);
    if screen.person().is_some() {
        call.origin = Origin::Person;
    }
    let answer = tool.call(&call, &screen)?;
    drop(screen);
    Ok(print_answer(tool.command(&call.command)?, answer.as_ref(), json))
}

#[derive(clap::Args)]
struct Job {
    id: i64,
}

/// A job is this command line with nobody at it, and its log for a terminal.
pub(crate) fn job() -> Entrance {
    let be_job = |tool: &Tool, Job { id }| {
        let cancel = Cancel::default();
        signals::wind_down_on(&cancel, false)?;
        tool.be_job(id, &cancel, |call| {
            let answer = tool.call(call, &Screen::new(false, call, false));
            let page = answer.as_ref().map_or_else(error_page, |answer| answer.page());
            let _ = io::stdout().write_all(Painter::stdout().page(&page).as_bytes());
            answer
        })?;
        Ok(None)
    };
    Entrance { hidden: true, ..Entrance::new(JOB_COMMAND, be_job) }
}

fn print_answer(leaf: &Leaf, answer: &dyn Answer, json: bool) -> Left {
    let error = answer.error();
    let text = match &error {
        // A change that failed in part is both an error and a report.
        Some(error) if json && leaf.kind == CommandKind::Change => {
            let mut both = error.json();
            if let (Some(both), serde_json::Value::Object(report)) =
                (both.as_object_mut(), answer.json())
            {
                both.extend(report);
            }
            format!("{both}\n")
        }
        _ if json => answer.json_text() + "\n",
        _ => Painter::stdout().page(&answer.page()),
    };
    match io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe && error.is_none() => {
            print_error(Error::failed(format!("cannot write the answer: {cause}")), false)
        }
        _ => error,
    }
}

fn print_error(error: Error, json: bool) -> Left {
    // With nowhere to report an error, the exit code has to do.
    let _ = match json {
        true => writeln!(io::stdout(), "{}", error.json()),
        false => io::stderr().write_all(Painter::stderr().page(&error_page(&error)).as_bytes()),
    };
    Some(error)
}

pub(crate) fn error_page(error: &Error) -> Page {
    let mut page = Page::default();
    page.line(match error.code {
        Code::Interrupted => Line::new(Tone::Warn, "Interrupted."),
        _ => Line::new(Tone::Bad, "error:").prose(Tone::Plain, &error.message),
    });
    if let Some(hint) = &error.hint {
        page.line(Line::new(Tone::Accent, "hint:").prose(Tone::Plain, hint));
    }
    page
}

fn exit_code(error: Left) -> ExitCode {
    ExitCode::from(match error.map(|error| error.code) {
        None => 0,
        Some(Code::Usage) => 2,
        Some(Code::Interrupted) => 130,
        Some(_) => 1,
    })
}
