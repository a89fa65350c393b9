//! Running a program that changes something.
//!
//! It writes to a nameless file, which we follow. A pipe would kill it if we died first, and a
//! named log would keep the credentials that it prints.

use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Instant;

use rustix::process::Signal;

use super::child::{Running, TICK, Tie};
use super::spool::Trimmer;
use super::{Exit, Program};
use crate::{Dirs, OrFail, Result};

const LINES_KEPT: usize = 200;
const LONGEST_LINE: usize = 16 << 10;
/// Past this, a program that floods its output is no longer followed line by line.
const MOST_BEHIND: u64 = 4 << 20;

pub(super) fn run(
    program: &Program<'_>,
    tie: Tie,
    each_line: &mut dyn FnMut(&str),
) -> Result<Exit> {
    let folder = program.context.dirs().state("logs");
    Dirs::create(&folder)?;
    let mut command = program.command(tie)?;
    let file = tempfile::tempfile_in(&folder).or_fail(program.starting())?;
    let _trimmer = file.try_clone().and_then(Trimmer::start).or_fail(program.starting())?;
    let start = || {
        rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::APPEND)?;
        command.stdout(file.try_clone()?).stderr(file.try_clone()?);
        Running::start(command)
    };
    let child = start().or_fail(program.starting())?;
    let mut output = Follower { file, offset: 0, partial: Vec::new() };

    let mut last_lines = VecDeque::new();
    let mut emit = |line: &str| {
        each_line(line);
        if last_lines.len() == LINES_KEPT {
            last_lines.pop_front();
        }
        last_lines.push_back(line.to_owned());
    };
    let (started, cancel, mut cancel_seen) = (Instant::now(), program.context.cancel(), false);
    while !child.ends_within(TICK) {
        output.catch_up(&mut emit);
        if cancel.is_set() && !std::mem::replace(&mut cancel_seen, true) {
            match program.limit {
                Some(_) if cancel.is_interrupt() => child.signal(Signal::INT),
                _ => emit(&format!(
                    "Letting {} finish: stopping it now could leave things half done.",
                    program.label()
                )),
            }
        }
        if let Some(limit) = program.limit.filter(|limit| started.elapsed() > *limit) {
            child.stop();
            return Err(program.timed_out(limit));
        }
    }
    output.catch_up(&mut emit);
    output.end_line(&mut emit);
    let status = child.status().or_fail(format_args!("wait for {}", program.label()))?;
    Ok(program.exit(status, Vec::from(last_lines).join("\n"), String::new()))
}

struct Follower {
    file: File,
    offset: u64,
    partial: Vec<u8>,
}

impl Follower {
    fn catch_up(&mut self, emit: &mut impl FnMut(&str)) {
        let size = self.file.metadata().map_or(self.offset, |file| file.len());
        // A shell's `> /dev/stderr` opens the file again, and empties it.
        if size < self.offset {
            self.offset = 0;
        }
        if size - self.offset > MOST_BEHIND {
            emit(&format!("({} bytes of output left out)", size - self.offset - MOST_BEHIND));
            self.offset = size - MOST_BEHIND;
        }
        let mut chunk = vec![0; (size - self.offset) as usize];
        let read = self.file.read_at(&mut chunk, self.offset).unwrap_or(0);
        self.offset += read as u64;
        for &byte in &chunk[..read] {
            match (byte, self.partial.last()) {
                (b'\n', _) => self.end_line(emit),
                // A progress bar is redrawing its line: only the last drawing counts.
                (_, Some(b'\r')) if byte != b'\r' => self.partial = vec![byte],
                _ if self.partial.len() < LONGEST_LINE => self.partial.push(byte),
                _ => {}
            }
        }
    }

    fn end_line(&mut self, emit: &mut impl FnMut(&str)) {
        let line = String::from_utf8_lossy(&self.partial);
        if !line.trim().is_empty() {
            emit(line.trim_end());
        }
        self.partial.clear();
    }
}
