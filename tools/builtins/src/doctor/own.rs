//! The checks that every tool needs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use dot_tree::{Error, Finding, OrFail, Result, files, quote};

use crate::Cx;

/// Status shows a broken config as a group, and a broken store as the inbox's failure.
fn of_error(Error { message, hint, .. }: Error) -> Finding {
    Finding::fault(message, hint.unwrap_or_else(|| "check the file's owner and mode".to_owned()))
        .uncounted()
}

pub(super) fn config(cx: &Cx) -> Result<Vec<Finding>> {
    Ok(cx.whole_config().err().map(of_error).into_iter().collect())
}

pub(super) fn store(cx: &Cx) -> Result<Vec<Finding>> {
    let (file, folder) = (cx.store().path(), cx.dirs().state(""));
    // This reads the whole file.
    let mut findings =
        Vec::from_iter(cx.asked().then(|| cx.store().verify().err()).flatten().map(of_error));
    if let Some(closed) = [file, &folder].into_iter().find(|path| !files::is_writable(path)) {
        let hint = "make it yours again, and writable; running under sudo can cause this";
        findings.push(Finding::fault(
            format!("{} is read-only, so nothing can be changed", cx.dirs().short(closed)),
            hint,
        ));
    }
    if folder.metadata().is_ok_and(|folder| folder.permissions().mode() & 0o077 != 0) {
        let hint = format!("run `chmod 700 {}`", quote(&folder.to_string_lossy()));
        let open =
            Finding::advice(format!("other users can read {}", cx.dirs().short(&folder)), hint);
        findings.push(open.fixed_with(move |_, _| {
            fs::set_permissions(&folder, Permissions::from_mode(0o700)).or_fail("close the folder")
        }));
    }
    Ok(findings)
}
