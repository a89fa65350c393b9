//! A tab's output as it happens, through a tmux client in control mode.

use std::time::{Duration, Instant};

use dot_tree::{Error, Listener, Result};

use crate::tab::Tab;
use crate::{Cx, tmux};

/// tmux tells nobody when a shell ends in a pane that stays, so that is looked for this often.
const PULSE: Duration = Duration::from_millis(200);

pub(crate) enum Event {
    Output(Vec<u8>),
    /// The time has come.
    Time,
    /// Its shell has ended, with this exit code, or it has been closed.
    Dead(Option<i32>),
}

pub(crate) struct Events<'a> {
    cx: &'a Cx<'a>,
    tab: &'a Tab,
    listener: Listener,
    prefix: Vec<u8>,
    last_pulse: Instant,
}

impl<'a> Events<'a> {
    /// Nothing that the tab prints after this returns is missed.
    pub(crate) fn of(cx: &'a Cx<'a>, tab: &'a Tab) -> Result<Self> {
        let mut listener = tmux::program(cx)?
            .args(["-C", "attach-session", "-E", "-f", "ignore-size", "-t", &tab.pane.session])
            .listen()?;
        let silent = || Error::failed("tmux does not answer");
        while !listener
            .next_line(Duration::from_secs(10))?
            .ok_or_else(silent)?
            .starts_with(b"%session-changed")
        {}
        Ok(Events {
            cx,
            tab,
            listener,
            prefix: format!("%output {} ", tab.pane.id).into_bytes(),
            last_pulse: Instant::now(),
        })
    }

    pub(crate) fn next(&mut self, until: Instant) -> Result<Event> {
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            self.cx.cancel().checkpoint()?;
            match self.listener.next_line(left.min(PULSE)) {
                Ok(Some(line)) if line.starts_with(&self.prefix) => {
                    self.last_pulse = Instant::now();
                    return Ok(Event::Output(unescape(&line[self.prefix.len()..])));
                }
                Err(_) => return Ok(Event::Dead(None)),
                Ok(_) if self.last_pulse.elapsed() < PULSE => {}
                Ok(_) => match self.tab.again(self.cx)? {
                    Some(tab) if !tab.dead => self.last_pulse = Instant::now(),
                    _ => return Ok(Event::Dead(self.exit_code()?)),
                },
            }
        }
        Ok(Event::Time)
    }

    /// tmux can miss the signal of a shell's end. The end of any other child makes it look again.
    fn exit_code(&self) -> Result<Option<i32>> {
        tmux::program(self.cx)?.args(["run-shell", "true"]).accept(&[]).read()?;
        Ok(self.tab.again(self.cx)?.and_then(|tab| tab.pane.exit_code))
    }
}

/// Control characters and backslashes come as three octal digits.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        text = match text {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                bytes.push((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'));
                rest
            }
            [byte, rest @ ..] => {
                bytes.push(*byte);
                rest
            }
            [] => return bytes,
        }
    }
}
