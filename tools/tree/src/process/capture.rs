//! Running a program that only looks: bounded in time and in output.

use std::io::{self, PipeReader, Read};
use std::time::Instant;

use rustix::event::{PollFd, PollFlags};

use super::child::{Running, TICK, Tie, wait_readable};
use super::{Exit, Program};
use crate::{Error, OrFail, Result};

const MOST_OUTPUT: usize = 16 << 20;

pub(super) fn run(program: &Program<'_>) -> Result<Exit> {
    let deadline = program.context.deadline();
    let may_go_on = || {
        program.context.cancel().checkpoint()?;
        if Instant::now() < deadline.at { Ok(()) } else { Err(program.timed_out(deadline.limit)) }
    };
    may_go_on()?;

    let mut command = program.command(Tie::Mortal)?;
    let start = || {
        let ((stdout, stdout_end), (stderr, stderr_end)) = (io::pipe()?, io::pipe()?);
        command.stdout(stdout_end).stderr(stderr_end);
        io::Result::Ok((Running::start(command)?, [Outlet::new(stdout), Outlet::new(stderr)]))
    };
    let (child, mut outlets) = start().or_fail(program.starting())?;

    // The child's end decides, not the pipes': something that it left running may hold them open.
    loop {
        let (ended, readable) = wait(&child, &outlets);
        if ended && readable == [false, false] {
            break;
        }
        for (outlet, _) in outlets.iter_mut().zip(readable).filter(|(_, readable)| *readable) {
            outlet.read_some();
        }
        let flooded = outlets.iter().any(|outlet| outlet.bytes.len() > MOST_OUTPUT);
        let flood =
            || Error::failed(format!("{} printed more than the limit of 16 MiB", program.label()));
        if let Err(error) = if flooded { Err(flood()) } else { may_go_on() } {
            child.stop();
            return Err(error);
        }
    }
    let status = child.status().or_fail(format_args!("wait for {}", program.label()))?;
    let [stdout, stderr] =
        outlets.map(|outlet| encoding_rs::UTF_8.decode(&outlet.bytes).0.into_owned());
    Ok(program.exit(status, stdout, stderr))
}

/// Whether the child has ended, and which outlets have something to read.
fn wait(child: &Running, outlets: &[Outlet; 2]) -> (bool, [bool; 2]) {
    let pipes = outlets.iter().filter_map(|outlet| outlet.pipe.as_ref());
    let mut files: Vec<_> = [&child.ended]
        .into_iter()
        .chain(pipes)
        .map(|pipe| PollFd::new(pipe, PollFlags::IN))
        .collect();
    wait_readable(&mut files, TICK);
    let mut ready = files.iter().map(|file| !file.revents().is_empty());
    let ended = ready.next() == Some(true);
    (ended, outlets.each_ref().map(|outlet| outlet.pipe.is_some() && ready.next() == Some(true)))
}

struct Outlet {
    /// `None` once it has closed.
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl Outlet {
    fn new(pipe: PipeReader) -> Self {
        Outlet { pipe: Some(pipe), bytes: Vec::new() }
    }

    fn read_some(&mut self) {
        let mut chunk = [0; 16 << 10];
        match self.pipe.as_mut().map(|pipe| pipe.read(&mut chunk)) {
            Some(Ok(size @ 1..)) => self.bytes.extend_from_slice(&chunk[..size]),
            Some(Err(cause)) if cause.kind() == io::ErrorKind::Interrupted => {}
            _ => self.pipe = None,
        }
    }
}
