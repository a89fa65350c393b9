//! What dnf and zypper share.

use std::path::PathBuf;

use dot_tree::Result;

use crate::manager::Versions;
use crate::{Cx, parse};

/// Of several versions of a kernel, the one installed last.
pub(super) fn installed(cx: &Cx) -> Result<Versions> {
    let exit = cx
        .program("rpm")
        .args(["--query", "--all", "--queryformat", r"%{INSTALLTIME} %{NAME} %{EVR}\n"])
        .read()?;
    let mut rows = parse::rows::<3>(&exit, r"^(\d+) (\S+) (\S+)$", Some(" gpg-pubkey "))?;
    rows.sort_by_key(|[time, ..]| (time.len(), *time));
    Ok(rows.into_iter().map(|[_, name, version]| (name.to_owned(), version.to_owned())).collect())
}

pub(super) fn databases() -> Vec<PathBuf> {
    let files = ["rpmdb.sqlite", "Packages.db", "Packages"];
    ["/usr/lib/sysimage/rpm", "/var/lib/rpm"]
        .iter()
        .flat_map(|folder| files.map(|file| PathBuf::from(folder).join(file)))
        .filter(|file| file.exists())
        .collect()
}

pub(super) fn set_aside(line: &str) -> Option<String> {
    Some(line.split_once(" created as ")?.1.trim().to_owned())
        .filter(|new| new.ends_with(".rpmnew"))
}
