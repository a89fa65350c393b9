//! Keeping the file that a streamed program writes to small, however slowly that is read.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::mpsc::{self, RecvTimeoutError};

use super::child::TICK;

/// The file is trimmed when it takes this much room.
const MOST_ON_DISK: u64 = 16 << 20;
/// Twice what a reader goes back for.
const KEPT: u64 = 8 << 20;

/// Trims a file until it is dropped.
pub(super) struct Trimmer {
    _stop: mpsc::Sender<()>,
}

impl Trimmer {
    pub(super) fn start(file: File) -> io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let _ = trim(&file);
            }
        })?;
        Ok(Trimmer { _stop: stop })
    }
}

fn trim(file: &File) -> io::Result<()> {
    let facts = file.metadata()?;
    if facts.blocks() * 512 < MOST_ON_DISK || facts.len() <= KEPT {
        return Ok(());
    }
    // Where a file cannot have holes, what has not been read yet goes too.
    punch_hole(file, facts.len() - KEPT).or_else(|_| file.set_len(0))
}

/// Frees the first `length` bytes, and disturbs no writer.
#[cfg(target_os = "linux")]
fn punch_hole(file: &File, length: u64) -> io::Result<()> {
    use rustix::fs::{FallocateFlags, fallocate};

    Ok(fallocate(file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, 0, length)?)
}

#[cfg(not(target_os = "linux"))]
fn punch_hole(_: &File, _: u64) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
