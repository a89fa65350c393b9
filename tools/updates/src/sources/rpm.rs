//! What dnf and zypper share.

use std::fs;
use std::path::PathBuf;

use dot_tree::Result;

use crate::index::system_file;
use crate::manager::Versions;
use crate::{Cx, parse};

/// The distribution's id, and those of the distributions that it derives from.
pub(super) fn distribution_ids() -> Vec<String> {
    let release = fs::read_to_string(system_file("etc/os-release"))
        .or_else(|_| fs::read_to_string(system_file("usr/lib/os-release")))
        .unwrap_or_default();
    release
        .lines()
        .filter_map(|line| line.strip_prefix("ID=").or_else(|| line.strip_prefix("ID_LIKE=")))
        .flat_map(|ids| ids.trim_matches(['"', '\'']).split_whitespace())
        .map(str::to_owned)
        .collect()
}

/// Whether zypper is this distribution's own manager.
pub(super) fn is_suse() -> bool {
    distribution_ids().iter().any(|id| id.contains("suse") || id.starts_with("sle"))
}

/// Whether dnf is this distribution's own manager.
pub(super) fn is_fedora() -> bool {
    distribution_ids().iter().any(|id| ["fedora", "rhel", "centos"].contains(&id.as_str()))
}

/// Whether one of the system's `folders` defines a repository, or a service that lists some.
pub(super) fn has_repositories(folders: &[&str]) -> bool {
    let listings = folders.iter().flat_map(|folder| system_file(folder).read_dir());
    let mut files = listings.flatten().flatten().map(|file| file.path());
    files.any(|file| file.extension().is_some_and(|kind| kind == "repo" || kind == "service"))
}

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
