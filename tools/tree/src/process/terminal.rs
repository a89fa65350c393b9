//! Lending the terminal to a child, and taking it back as it was.

use std::io::{self, stderr, stdin};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use rustix::termios::{OptionalActions, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

use super::child::Tie;
use super::{Exit, Program};
use crate::{OrFail, Person, Result};

pub(super) fn run(program: &Program<'_>, person: &dyn Person, why: &str) -> Result<Exit> {
    let mut command = program.command(Tie::Foreground)?;
    // Our own output may be a pipe that carries JSON.
    command.stdout(stderr());
    let mut status = Err(io::Error::other("the terminal was not lent"));
    person.lend_terminal(why, &mut || status = restoring(&mut command));
    let status = status.or_fail(program.starting())?;
    // A child that took the foreground got the Ctrl-C instead of us.
    if status.signal() == Some(libc::SIGINT) {
        program.context.cancel().stop();
    }
    Ok(program.exit(status, String::new(), String::new()))
}

/// Runs `command` to its end, and puts the terminal back as it was.
pub(super) fn restoring(command: &mut Command) -> io::Result<ExitStatus> {
    let (modes, foreground) = (tcgetattr(stdin()), tcgetpgrp(stdin()));
    let status = command.status();
    if foreground == Ok(rustix::process::getpgrp()) {
        without_stopping(|| {
            let _ = foreground.and_then(|group| tcsetpgrp(stdin(), group));
            let _ = modes.and_then(|modes| tcsetattr(stdin(), OptionalActions::Drain, &modes));
        });
    }
    status
}

/// Changing the terminal from the background stops the process, unless SIGTTOU is ignored.
#[expect(unsafe_code, reason = "std cannot set a signal's disposition")]
fn without_stopping(change: impl FnOnce()) {
    // SAFETY: no handler is installed; the disposition is only swapped and put back.
    let before = unsafe { libc::signal(libc::SIGTTOU, libc::SIG_IGN) };
    change();
    // SAFETY: as above.
    unsafe { libc::signal(libc::SIGTTOU, before) };
}
