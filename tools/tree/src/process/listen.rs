//! Listening to a program that reports events, for as long as we care to.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter};
use std::process::Stdio;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};

use super::Program;
use super::child::{Running, Tie, wait_readable};
use crate::{Error, OrFail, Result};

/// A running program's lines. Dropping it closes the program's input, which is its cue to end.
pub struct Listener {
    output: BufReader<PipeReader>,
    input: Option<PipeWriter>,
    child: Option<Running>,
}

impl Program<'_> {
    /// Starts a program that writes whole lines until its input is closed.
    pub fn listen(self) -> Result<Listener> {
        let mut command = self.command(Tie::Mortal)?;
        let start = || {
            let ((their_input, input), (output, their_output)) = (io::pipe()?, io::pipe()?);
            command.stdin(their_input).stdout(their_output).stderr(Stdio::null());
            io::Result::Ok(Listener {
                child: Some(Running::start(command)?),
                output: BufReader::new(output),
                input: Some(input),
            })
        };
        start().or_fail(self.starting())
    }
}

impl Listener {
    /// The next line, if one comes within `patience`. Fails once the program has ended.
    pub fn next_line(&mut self, patience: Duration) -> Result<Option<Vec<u8>>> {
        if self.output.buffer().is_empty()
            && !wait_readable(&mut [PollFd::new(self.output.get_ref(), PollFlags::IN)], patience)
        {
            return Ok(None);
        }
        let mut line = Vec::new();
        self.output.read_until(b'\n', &mut line).or_fail("listen")?;
        line.pop().map(|_| Some(line)).ok_or_else(|| Error::failed("the program has ended"))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        const GOODBYE: Duration = Duration::from_millis(200);
        drop(self.input.take());
        // What it still has to say is read, or it could wait for ever to be heard.
        let started = std::time::Instant::now();
        while started.elapsed() < GOODBYE
            && self.next_line(GOODBYE).is_ok_and(|line| line.is_some())
        {}
        if let Some(child) = self.child.take().filter(|child| !child.ends_within(GOODBYE)) {
            child.stop();
        }
    }
}
