//! The signs that distributions leave when only a reboot completes an update.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dot_tree::{Findings, Item};

pub(crate) const ID: &str = "reboot";
/// Stands in for `/`, so that tests can lay the signs out.
const ROOT: &str = "DOT_SYSROOT";

pub(crate) fn check() -> Findings {
    let root = std::env::var_os(ROOT).map_or_else(|| PathBuf::from("/"), PathBuf::from);
    // A container shares its host's kernel, whatever it has installed.
    let contained = [".dockerenv", "run/.containerenv", "run/systemd/container"]
        .iter()
        .any(|sign| root.join(sign).exists());
    let kernel =
        || replaced_kernel(&root).or_else(|| new_kernel(&root)).or_else(|| switched_nixos(&root));
    let reasons: Vec<String> =
        requested(&root).into_iter().chain((!contained).then(kernel).flatten()).collect();
    let item = (!reasons.is_empty()).then(|| Item::new(ID, reasons.join("; ")));
    Findings { items: item.into_iter().collect(), watch: vec![root.join("run/reboot-required")] }
}

/// Debian and Ubuntu.
fn requested(root: &Path) -> Option<String> {
    root.join("run/reboot-required").metadata().ok()?;
    let listing = fs::read_to_string(root.join("run/reboot-required.pkgs")).unwrap_or_default();
    let mut packages: Vec<&str> = listing.split_whitespace().collect();
    packages.sort_unstable();
    packages.dedup();
    Some(if packages.is_empty() {
        "asked for by an update".to_owned()
    } else {
        format!("asked for by {}", packages.join(", "))
    })
}

/// Arch and Alpine remove the running kernel's modules.
fn replaced_kernel(root: &Path) -> Option<String> {
    let (modules, running) = (root.join("lib/modules"), running_kernel(root)?);
    // With no kernel installed at all, the running one came from elsewhere, as in many virtual machines.
    let installed =
        modules.read_dir().ok()?.flatten().any(|kernel| kernel.path().join("kernel").is_dir());
    (installed && !modules.join(&running).exists())
        .then(|| format!("the running kernel {running} is no longer installed"))
}

/// Others install a new kernel beside the old.
fn new_kernel(root: &Path) -> Option<String> {
    let booted: i64 = fs::read_to_string(root.join("proc/stat"))
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix("btime ")?.parse().ok())?;
    // A package gives its files their build time, so only ctime says when they arrived.
    let images = root
        .join("boot")
        .read_dir()
        .ok()?
        .flatten()
        .filter(|image| image.metadata().is_ok_and(|file| file.ctime() > booted));
    let newest = images
        .filter_map(|image| Some(image.file_name().to_str()?.strip_prefix("vmlinuz-")?.to_owned()))
        .max()?;
    Some(format!("kernel {newest} was installed since the last boot"))
}

fn switched_nixos(root: &Path) -> Option<String> {
    let [booted, current] = ["booted", "current"]
        .map(|system| root.join(format!("run/{system}-system/kernel")).canonicalize().ok());
    (booted? != current?)
        .then(|| "the current system has another kernel than the booted one".to_owned())
}

fn running_kernel(root: &Path) -> Option<String> {
    Some(fs::read_to_string(root.join("proc/sys/kernel/osrelease")).ok()?.trim().to_owned())
}
