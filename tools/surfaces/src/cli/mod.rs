//! The command line: arguments in, a call through the door, and its answer out.

mod grammar;
mod paint;
mod picker;
mod screen;
mod sections;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::ArgMatches;
use clap::error::ErrorKind;
use dot_tree::{
    Answer, Call, Cancel, Code, CommandKind, Consent, Error, Leaf, Line, OrFail, Origin, Page,
    Result, Tone, Tool,
};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use grammar::is_set;
use paint::Painter;
use screen::Screen;

pub(crate) fn run(tool: &Tool) -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let json = words.iter().take_while(|word| *word != "--").any(|word| word == "--json");
    let error = match grammar::parse(tool, &words) {
        Ok((leaf, matches)) => match answer(tool, leaf, &matches, json) {
            Ok(answer) => return print_answer(leaf, answer.as_ref(), json),
            Err(error) => error,
        },
        Err(cause) if json && cause.use_stderr() => match cause.kind() {
            ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
                Error::usage("a command is missing")
            }
            _ => dot_tree::usage_error(&cause),
        },
        Err(cause) => {
            let _ = cause.print();
            return ExitCode::from(if cause.use_stderr() { 2 } else { 0 });
        }
    };
    let help = || format!("see `{} --help`", tool.name);
    let hint = error.hint.clone().or_else(|| (json && error.code == Code::Usage).then(help));
    print_error(&Error { hint, ..error }, json)
}

fn answer(tool: &Tool, leaf: &Leaf, matches: &ArgMatches, json: bool) -> Result<Box<dyn Answer>> {
    let mut call = Call {
        params: leaf.params().to_json(matches)?,
        consent: Consent { yes: is_set(matches, grammar::YES) },
        check: is_set(matches, grammar::CHECK),
        force: is_set(matches, grammar::FORCE),
        ..Call::new(&leaf.id)
    };
    cancel_on_signals(&call.cancel).or_fail("listen for Ctrl-C")?;
    let screen = Screen::new(json, call.cancel.clone());
    if screen.has_person() {
        call.origin = Origin::Person;
    }
    tool.call(&call, &screen)
}

/// The first Ctrl-C winds the call down. A second one leaves at once, which a package
/// transaction survives.
fn cancel_on_signals(cancel: &Cancel) -> io::Result<()> {
    let interrupted = std::sync::Arc::default();
    signal_hook::flag::register_conditional_shutdown(
        SIGINT,
        130,
        std::sync::Arc::clone(&interrupted),
    )?;
    signal_hook::flag::register(SIGINT, interrupted)?;
    for (signal, value) in
        [(SIGINT, Cancel::INTERRUPT), (SIGTERM, Cancel::STOP), (SIGHUP, Cancel::STOP)]
    {
        signal_hook::flag::register_usize(signal, cancel.flag(), value)?;
    }
    Ok(())
}

fn print_answer(leaf: &Leaf, answer: &dyn Answer, json: bool) -> ExitCode {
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
            print_error(&Error::failed(format!("cannot write the answer: {cause}")), false)
        }
        _ => exit_code(error.as_ref()),
    }
}

fn print_error(error: &Error, json: bool) -> ExitCode {
    // With nowhere to report an error, the exit code has to do.
    let _ = if json {
        writeln!(io::stdout(), "{}", error.json())
    } else {
        let mut page = Page::default();
        page.line(match error.code {
            Code::Interrupted => Line::new(Tone::Warn, "Interrupted."),
            _ => Line::new(Tone::Bad, "error:").prose(Tone::Plain, &error.message),
        });
        if let Some(hint) = &error.hint {
            page.line(Line::new(Tone::Accent, "hint:").prose(Tone::Plain, hint));
        }
        io::stderr().write_all(Painter::stderr().page(&page).as_bytes())
    };
    exit_code(Some(error))
}

fn exit_code(error: Option<&Error>) -> ExitCode {
    ExitCode::from(match error.map(|error| error.code) {
        None => 0,
        Some(Code::Usage) => 2,
        Some(Code::Interrupted) => 130,
        Some(_) => 1,
    })
}
