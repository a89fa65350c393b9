//! Status for bars: once with `--bar`, or on every change with `watch`.

use std::io::{Write, stdout};
use std::ops::ControlFlow;

use clap::ArgMatches;
use dot_tree::{BarFormat, Call, Document, Leaf, Overview, Result, Tool};
use rustix::event::{PollFd, PollFlags, poll};

use crate::cli::grammar;
use crate::entrance::{Entrance, Left};
use crate::follow;

pub(crate) fn print_once(tool: &Tool, call: &Call, format: BarFormat) -> Result<Left> {
    let answer = tool.call(call, &())?;
    if let Some(text) = answer
        .downcast::<Overview>()
        .map(|overview| format.render(&overview.document))
        .filter(|text| !text.is_empty())
    {
        let _ = writeln!(stdout(), "{text}");
    }
    Ok(None)
}

/// A `watch` beside the command `status`.
pub(crate) fn watch(status: &Leaf) -> Entrance {
    let call = Call::new(&status.id);
    Entrance {
        id: format!("{}watch", status.id.trim_end_matches("status")),
        hidden: false,
        add_args: |command| {
            command
                .about("Print the status as a line, now and whenever it changes")
                .arg(grammar::bar_flag())
        },
        enter: Box::new(move |tool, matches| print_changes(tool, &call, matches)),
    }
}

pub(crate) fn print_changes(tool: &Tool, call: &Call, matches: &ArgMatches) -> Result<Left> {
    let (format, json) = (grammar::bar_format(matches), grammar::is_set(matches, grammar::JSON));
    let line = |document: &Document| match format {
        // A bar that follows a stream takes each line for an update.
        Some(format) => format.render(document).lines().next().unwrap_or_default().to_owned(),
        None if json => serde_json::to_string(document).unwrap_or_default(),
        None if document.footer.text.is_empty() => {
            document.bar.tooltip.lines().collect::<Vec<_>>().join(" ")
        }
        None => document.footer.text.clone(),
    };
    std::thread::spawn(leave_with_the_reader);
    let mut last: Option<(Document, String)> = None;
    follow::status(tool, call, |Overview { document, .. }| {
        let text = line(document);
        let changed = last
            .as_ref()
            .is_none_or(|(before, printed)| *printed != text && !before.says_the_same_as(document));
        if changed && stdout().write_all(format!("{text}\n").as_bytes()).is_err() {
            return ControlFlow::Break(());
        }
        last = Some((document.clone(), text));
        ControlFlow::Continue(())
    })?;
    Ok(None)
}

/// With nothing to print for days, a watcher would otherwise outlive each bar that started one.
fn leave_with_the_reader() {
    // With no events asked for, this only returns on an error or a hang-up.
    while poll(&mut [PollFd::new(&stdout(), PollFlags::empty())], None).is_err() {}
    std::process::exit(0);
}
