//! Reading and removing another program's file. The errors complete "left it alone: …".

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use dot_tree::{OrFail, Result};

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
