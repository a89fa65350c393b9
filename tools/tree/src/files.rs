//! Changing files that belong to the person.

mod contested;

use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use rustix::fs::Access;

pub use contested::{Outcome, remove_if_unchanged, replace_if_unchanged};

use crate::{OrFail, Result};

/// Modes for a new file, before the umask.
pub const ORDINARY: u32 = 0o666;
pub const PRIVATE: u32 = 0o600;
pub const EXECUTABLE: u32 = 0o700;

/// Replacing a file by rename would succeed even where it was made read-only on purpose.
pub fn is_writable(path: &Path) -> bool {
    let nearest = path.ancestors().find(|part| part.exists()).unwrap_or(path);
    nearest.metadata().is_ok_and(|file| !file.permissions().readonly())
        && rustix::fs::access(nearest, Access::WRITE_OK).is_ok()
}

/// Replaces the file that `path` leads to, atomically, so a link stays a link. An existing file
/// keeps its mode; a new one is for the owner alone if `private`.
pub fn replace(path: &Path, text: &str, private: bool) -> Result<()> {
    let replace = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = AtomicWriteFile::options();
        let mut file = options
            .mode(if private { PRIVATE } else { ORDINARY })
            .open(path.canonicalize().unwrap_or_else(|_| path.to_owned()))?;
        file.write_all(text.as_bytes())?;
        file.commit()
    };
    replace().or_fail(format_args!("write {}", path.display()))
}
