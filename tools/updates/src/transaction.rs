//! Running a system manager: waiting for its lock, and noting the config files that it keeps.

use std::time::{Duration, Instant};

use dot_tree::{Code, Error, Exit, Program, Result};

use crate::Cx;
use crate::source::Progress;

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

/// How to read one manager's output.
pub(crate) struct Transaction {
    /// Part of the line with which it gives up on a lock.
    pub(crate) locked: &'static str,
    /// Where a line says that the new version of an edited config file went.
    pub(crate) set_aside: fn(&str) -> Option<String>,
}

impl Transaction {
    /// Runs `program`, again and again for a while if it is locked out. Any exit code is returned.
    pub(crate) fn run(&self, cx: &Cx, program: &Program<'_>, progress: &Progress) -> Result<Exit> {
        let (started, patience) = (Instant::now(), cx.config.timeout.0);
        loop {
            let exit = program.clone().accept(&[]).follow(&mut |line| {
                progress.line(line);
                if let Some(new) = (self.set_aside)(line) {
                    progress.note(&format!("your edits were kept; the package's version is {new}"));
                }
            })?;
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
