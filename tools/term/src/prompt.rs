//! Handing a command to a shell that has the hooks.
//!
//! The command is not typed. It is left in a file, and one key has the line editor take it, if its
//! line is empty. So no editing mode, binding or keystroke of the person's can change it.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use dot_tree::{Code, Error, OrFail, Result};

use crate::events::{Event, Events};
use crate::tab::Tab;
use crate::transcript::{Reception, Transcript};
use crate::{Cx, keyboard, line, shell};

/// Ctrl-Alt-Shift-F12, which the hooks bind.
const TAKE_KEY: &str = "\x1b[24;8~";
/// Even with a timeout of zero, the command is to start.
const LEAST_PATIENCE: Duration = Duration::from_secs(3);
/// The shell may have read the file just before it was removed.
const LAST_CHANCE: Duration = Duration::from_millis(300);

/// The file that holds the command. Dropping it takes the command back.
struct Offer(PathBuf);

impl Offer {
    fn new(cx: &Cx, tab: &Tab, text: &str) -> Result<Self> {
        let offer = Offer(shell::state_file(cx, &tab.id).with_extension("command"));
        let mut options = std::fs::File::options();
        options.write(true).create(true).truncate(true).mode(0o600);
        // The NUL tells an empty command from one that has been taken.
        options
            .open(&offer.0)
            .and_then(|mut file| file.write_all(format!("{text}\0").as_bytes()))
            .or_fail("hand the command to the shell")?;
        Ok(offer)
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

/// Returns once the shell has taken `text`, with what has been printed so far.
pub(crate) fn enter(
    cx: &Cx,
    tab: &Tab,
    events: &mut Events<'_>,
    text: &str,
    deadline: Instant,
) -> Result<Transcript> {
    if text.contains('\0') {
        return Err(Error::usage("a shell's command cannot have a NUL in it"));
    }
    let text = text.replace("\r\n", "\n");
    let text = text.trim_end_matches('\n');
    let mut transcript = Transcript::default();

    let offer = Offer::new(cx, tab, text)?;
    keyboard::press_for(cx, tab, TAKE_KEY, text)?;
    await_reception(events, &mut transcript, deadline.max(Instant::now() + LEAST_PATIENCE))?;
    drop(offer);
    await_reception(events, &mut transcript, Instant::now() + LAST_CHANCE)?;

    match transcript.reception() {
        Reception::Taken => Ok(transcript),
        Reception::Occupied => Err(line::occupied(tab)),
        Reception::Pending => {
            let why = format!("the shell of `{}` did not take the command", tab.title);
            Err(Error::new(Code::Busy, why).hint("nothing was run; `read` shows what it is doing"))
        }
    }
}

fn await_reception(
    events: &mut Events<'_>,
    transcript: &mut Transcript,
    until: Instant,
) -> Result<()> {
    while transcript.reception() == Reception::Pending {
        match events.next(until)? {
            Event::Output(bytes) => transcript.read(&bytes),
            Event::Time => break,
            Event::Dead(_) => return Err(Error::failed("the tab's shell has ended")),
        }
    }
    Ok(())
}
