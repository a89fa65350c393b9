//! Changing a file that another program may be writing, without losing what it writes.
//!
//! Looking before a rename always leaves a gap. So the old file is swapped out whole, and examined
//! afterwards, when nothing can open it any more.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use tempfile::TempPath;

use crate::{OrFail, Result};

/// How long to wait for a program that has the file open for writing.
const PATIENCE: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(2);
/// Linux's, which the libc crate lacks on some targets.
const F_SETSIG: libc::c_int = 10;

#[must_use]
#[derive(Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// Another program got there first, and its text stands. Read the file, and try again.
    Overtaken,
}

/// As [`replace`](super::replace), for a file that was read as `before`; `None` if there was none.
/// Lines that have been appended to it since are carried over. A new file gets `new_mode`.
pub fn replace_if_unchanged(
    path: &Path,
    before: Option<&str>,
    after: &str,
    new_mode: u32,
) -> Result<Outcome> {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let outcome = match before {
        Some(before) => exchange(&real, before.as_bytes(), after.as_bytes()),
        None => create(&real, after.as_bytes(), new_mode),
    };
    outcome.or_fail(format_args!("write {}", path.display()))
}

/// Removes a plain file, if it still holds `before`.
pub fn remove_if_unchanged(path: &Path, before: &str) -> Result<Outcome> {
    remove(path, before.as_bytes()).or_fail(format_args!("remove {}", path.display()))
}

fn create(path: &Path, text: &[u8], mode: u32) -> io::Result<Outcome> {
    fs::create_dir_all(folder_of(path))?;
    match write_beside(path, text, mode)?.persist_noclobber(path) {
        Ok(()) => sync_folder(path).map(|()| Outcome::Done),
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(Outcome::Overtaken),
        Err(failure) => Err(failure.error),
    }
}

fn exchange(path: &Path, before: &[u8], after: &[u8]) -> io::Result<Outcome> {
    let facts = match path.metadata() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Outcome::Overtaken),
        facts => facts?,
    };
    let beside = write_beside(path, after, 0o600)?;
    // Only root can give a file away, and anyone else's file is theirs already.
    let _ = fchown(File::open(&beside)?, Some(facts.uid()), Some(facts.gid()));
    fs::set_permissions(&beside, facts.permissions())?;

    let swap = || renameat_with(CWD, &*beside, CWD, path, RenameFlags::EXCHANGE);
    match swap() {
        // As on NFS. A last look is the most that can be done there.
        Err(Errno::INVAL | Errno::NOSYS) if fs::read(path)? == before => {
            beside.persist(path)?;
            return sync_folder(path).map(|()| Outcome::Done);
        }
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOENT) => return Ok(Outcome::Overtaken),
        swapped => swapped?,
    }
    if wait_for_writers(&beside) && fs::read(&beside).is_ok_and(|old| old.starts_with(before)) {
        salvage(beside, before, path)?;
        return sync_folder(path).map(|()| Outcome::Done);
    }
    if let Err(cause) = swap() {
        return Err(keep(beside, &cause.into()));
    }
    wait_for_writers(&beside);
    salvage(beside, after, path).map(|()| Outcome::Overtaken)
}

fn remove(path: &Path, before: &[u8]) -> io::Result<Outcome> {
    let beside = write_beside(path, b"", 0o600)?;
    fs::rename(path, &beside)?;
    if wait_for_writers(&beside) && fs::read(&beside).is_ok_and(|old| old == before) {
        return Ok(Outcome::Done);
    }
    match beside.persist_noclobber(path) {
        Ok(()) => Ok(Outcome::Overtaken),
        // Another program has made the file anew.
        Err(failure) => salvage(failure.path, before, path).map(|()| Outcome::Done),
    }
}

/// Appends to `path` what the file `old` has gained since it held `known`, and deletes `old`.
fn salvage(old: TempPath, known: &[u8], path: &Path) -> io::Result<()> {
    let carry_over = || {
        let text = fs::read(&old)?;
        let rewritten = || io::Error::other("another program rewrote it at the same moment");
        let added = text.strip_prefix(known).ok_or_else(rewritten)?;
        if added.is_empty() {
            return Ok(());
        }
        let mut file = File::options().append(true).open(path)?;
        file.write_all(added)?;
        file.sync_all()
    };
    carry_over().map_err(|cause| keep(old, &cause))
}

/// Leaves on disk a file that may be the only copy of something, and names it in the error.
fn keep(mut file: TempPath, cause: &io::Error) -> io::Error {
    file.disable_cleanup(true);
    io::Error::other(format!("{cause}; its other version is kept as {}", file.display()))
}

fn write_beside(path: &Path, text: &[u8], mode: u32) -> io::Result<TempPath> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut file = tempfile::Builder::new()
        .prefix(&format!(".{name}."))
        .permissions(Permissions::from_mode(mode))
        .tempfile_in(folder_of(path))?;
    file.write_all(text)?;
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(folder_of(path))?.sync_all()
}

/// False if some program still has the file open for writing at the end.
fn wait_for_writers(path: &Path) -> bool {
    let give_up = Instant::now() + PATIENCE;
    while Instant::now() < give_up {
        // First, since an `open` may have found the file under its old name and not yet finished.
        std::thread::sleep(POLL);
        if !has_writer(path) {
            return true;
        }
    }
    false
}

/// The kernel refuses a read lease on a file that is open for writing. Closing it ends the lease.
#[expect(unsafe_code, reason = "neither std nor rustix has leases")]
fn has_writer(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    // SAFETY: both calls take integers only, and `file` keeps the descriptor open.
    let leased = unsafe {
        // A broken lease sends SIGIO, which would end this process. SIGURG is ignored.
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG);
        libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK)
    };
    leased != 0 && io::Error::last_os_error().kind() == ErrorKind::WouldBlock
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_written_since_the_file_was_read_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings");
        let replace = |before| replace_if_unchanged(&path, before, "old\nours\n", 0o600).unwrap();
        let text = || fs::read_to_string(&path).unwrap();

        fs::write(&path, "old\nappended\n").unwrap();
        assert_eq!(replace(Some("old\n")), Outcome::Done);
        assert_eq!(text(), "old\nours\nappended\n");

        fs::write(&path, "rewritten\n").unwrap();
        assert_eq!(replace(Some("old\n")), Outcome::Overtaken);
        assert_eq!(replace(None), Outcome::Overtaken);
        assert_eq!(remove_if_unchanged(&path, "old\n").unwrap(), Outcome::Overtaken);
        assert_eq!(text(), "rewritten\n");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_file_that_is_open_for_writing_stays_in_its_place() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings");
        let mut writer = File::create(&path).unwrap();
        let outcome = replace_if_unchanged(&path, Some(""), "ours\n", 0o600).unwrap();
        writer.write_all(b"later\n").unwrap();
        assert_eq!(outcome, Outcome::Overtaken);
        assert_eq!(fs::read_to_string(&path).unwrap(), "later\n");
    }
}
