//! Running a system manager: waiting for its lock, and noting the config files that it keeps.

use std::time::{Duration, Instant};

use dot_tree::{Code, Error, Exit, Program, Result};

use crate::Cx;
use crate::manager::Order;
use crate::source::Progress;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

/// How to read one manager's output.
pub(crate) struct Transaction {
    /// Part of the line with which it gives up on a lock.
    pub(crate) locked: &'static str,
    /// Where a line says that the new version of an edited config file went.
    pub(crate) set_aside: fn(&str) -> Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    LastLines,
    AllLines,
}

impl Transaction {
    /// Runs `program`, again and again for a while if it is locked out. Any exit code is returned.
    pub(crate) fn run(&self, cx: &Cx, program: &Program<'_>, progress: &Progress) -> Result<Exit> {
        self.run_keeping(cx, program, progress, Keep::LastLines)
    }

    /// As [`Transaction::run`], with as much of the last attempt's output as `keep` says.
    pub(crate) fn run_keeping(
        &self,
        cx: &Cx,
        program: &Program<'_>,
        progress: &Progress,
        keep: Keep,
    ) -> Result<Exit> {
        let started = Instant::now();
        let patience = cx.config.timeout.0;
        loop {
            let mut all_lines = Vec::new();
            let mut exit = program.clone().accept(&[]).follow(&mut |line| {
                progress.line(line);
                if keep == Keep::AllLines {
                    all_lines.push(line.to_owned());
                }
                if let Some(new) = (self.set_aside)(line) {
                    progress.note(&format!("your edits were kept; the package's version is {new}"));
                }
            })?;
            if keep == Keep::AllLines {
                exit.stdout = all_lines.join("\n");
            }
            let Some(holder) = exit
                .stdout
                .lines()
                .find(|line| exit.code() != Some(0) && line.contains(self.locked))
            else {
                return Ok(exit);
            };
            let waited = started.elapsed();
            if waited >= patience {
                let holder = holder.trim_start_matches("E: ").trim_start_matches("error: ");
                return Err(Error::new(Code::Busy, format!("busy: {holder}"))
                    .hint("try again when that has finished"));
            }
            progress.line("Waiting for the lock…");
            cx.cancel().sleep((waited / 2).max(SHORTEST_PAUSE).min(patience - waited))?;
        }
    }
}

/// Installs an order in one transaction if it can. A manager refuses all names for one that is wrong,
/// so a list that fails is halved until the names at fault stand alone.
pub(crate) fn install_what_can_be(
    cx: &Cx,
    order: &Order,
    install: impl Fn(&[&str]) -> Result<()>,
) -> Result<()> {
    let mut lists = vec![order.items.as_slice()];
    while let Some(list) = lists.pop() {
        cx.cancel().checkpoint()?;
        let names: Vec<&str> = list.iter().map(|item| item.name.as_str()).collect();
        let Err(error) = install(&names) else { continue };
        // A lock or a missing password would stop a shorter list too.
        if error.code != Code::Failed {
            return Err(error);
        }
        match list {
            [item] => order.fail(item, error),
            _ => lists.extend(list.chunks(list.len().div_ceil(2).max(1)).rev()),
        }
    }
    Ok(())
}
