use std::fs::File;
use std::path::{Path, PathBuf};

use dot_tree::{Error, OrFail, Origin, Result, Tool};

use super::client::Connect;
use super::{Allowance, Caller, Reply, batch, lines, print};
use crate::cli::cancel_on_signals;
use crate::entrance::{Entrance, Left};

const LARGEST_FILE_IN_MIB: usize = 64;

/// Call commands from a file, one {"command":…,"params":…} on each line
///
/// Prints one line for each call, and stops at the first that fails.
#[derive(clap::Args)]
struct Run {
    /// The file, or `-` for standard input
    file: PathBuf,
    /// Go on after a call fails
    #[arg(long)]
    keep_going: bool,
    #[command(flatten)]
    allowance: Allowance,
    #[command(flatten)]
    connect: Connect,
}

pub(crate) fn run() -> Entrance {
    Entrance::new("run", enter)
}

fn enter(tool: &Tool, args: Run) -> Result<Left> {
    let (script, server) =
        match read(&args.file).and_then(|script| Ok((script, args.connect.client(tool)?))) {
            Ok(ready) => ready,
            Err(error) => {
                print(&error.json().to_string());
                return Ok(Some(error));
            }
        };
    let caller = Caller {
        server: server.as_ref(),
        ..Caller::new(tool, Origin::Control, args.allowance.consent())
    };
    cancel_on_signals(&caller.cancel, false)?;
    let mut failure = None;
    for (number, line) in calls(&script) {
        let mut reply =
            lines::parse(line, number).map_or_else(Reply::from, |request| caller.execute(request));
        if let Some(error) =
            reply.error.as_mut().filter(|error| !error.message.starts_with("line "))
        {
            error.message = format!("line {number}: {error}");
        }
        // A wrong line is a failure of the script, not of this command's usage.
        failure = failure.or_else(|| reply.error.as_ref().map(Error::failed));
        if !print(&reply.line(None))
            || caller.cancel.is_set()
            || (failure.is_some() && !args.keep_going)
        {
            break;
        }
    }
    Ok(caller.cancel.checkpoint().err().or(failure))
}

/// The whole script, so that one past a limit is refused before any of it runs.
fn read(file: &Path) -> Result<String> {
    let script = match file.to_str() {
        Some("-") => lines::read_all(std::io::stdin(), LARGEST_FILE_IN_MIB)?,
        _ => lines::read_all(
            File::open(file).or_fail(format_args!("read {}", file.display()))?,
            LARGEST_FILE_IN_MIB,
        )?,
    };
    calls(&script).try_for_each(|(number, line)| lines::within_limit(line.len(), number))?;
    batch::within_limit(calls(&script).count()).map(|()| script)
}

fn calls(script: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(script.lines()).filter(|(_, line)| !line.trim().is_empty())
}
