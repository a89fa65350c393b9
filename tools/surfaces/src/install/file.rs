//! Reading and replacing another program's file. The errors complete "left it alone: …".

use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use dot_tree::{OrFail, Result};
use rustix::fs::Access;

/// `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<String>, String> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause.to_string()),
        Err(_) if path.ancestors().any(|part| part.is_symlink() && !part.exists()) => {
            Err("it is a link to something that is gone".to_owned())
        }
        Err(_) => Ok(None),
    }
}

/// Replacing a file by rename would succeed even where it was made read-only on purpose.
pub(super) fn expect_writable(path: &Path) -> Result<(), String> {
    let nearest = path.ancestors().find(|part| part.exists()).unwrap_or(path);
    let read_only = nearest.metadata().is_ok_and(|file| file.permissions().readonly());
    if read_only || rustix::fs::access(nearest, Access::WRITE_OK).is_err() {
        Err("it is read-only".to_owned())
    } else {
        Ok(())
    }
}

/// Replaces the file that `path` leads to, so a link stays a link. An existing file keeps its mode.
pub(super) fn write(path: &Path, text: &str, private: bool) -> Result<()> {
    let replace = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut options = AtomicWriteFile::options();
        let mut file = options
            .mode(if private { 0o600 } else { 0o666 })
            .open(path.canonicalize().unwrap_or_else(|_| path.to_owned()))?;
        file.write_all(text.as_bytes())?;
        file.commit()
    };
    replace().or_fail(format_args!("write {}", path.display()))
}

pub(super) fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).or_fail(format_args!("remove {}", path.display()))
}

pub(super) fn link(path: &Path, target: &str) -> Result<()> {
    let linked = path
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| std::os::unix::fs::symlink(target, path));
    linked.or_fail(format_args!("link {}", path.display()))
}
