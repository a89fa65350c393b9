use std::path::{Path, PathBuf};

use dot_tree::{Code, Error, Exit, Findings, Item, OrFail, Result};

use crate::index::with_index;
use crate::manager::{Manager, Upgrade, Versions};
use crate::source::{About, Progress, Stage};
use crate::transaction::Transaction;
use crate::{Cx, version};

const ID: &str = "pacman";
const TRANSACTION: Transaction = Transaction {
    locked: "unable to lock database",
    set_aside: |line| {
        Some(line.split_once(" installed as ")?.1.to_owned()).filter(|new| new.ends_with(".pacnew"))
    },
};

pub(super) struct Pacman;

impl Manager for Pacman {
    // A partial upgrade is not supported, and can break the system.
    const ABOUT: About = About::new(ID, "pacman packages", Stage::System)
        .indivisible()
        .holds_itself("add NAME to IgnorePkg in /etc/pacman.conf instead");
    const PROGRAMS: &[&str] = &["pacman", "pacman-conf"];
    const IDENTITY: &str = r"Pacman v\d.* libalpm";

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let local = PathBuf::from(cx.program("pacman-conf").arg("DBPath").read()?.stdout.trim())
            .join("local");
        // Other distributions package pacman too, as a tool that manages nothing.
        if !local.read_dir().is_ok_and(|mut entries| {
            entries.any(|entry| entry.is_ok_and(|entry| entry.path().is_dir()))
        }) {
            return Ok(Findings { items: Vec::new(), watch: vec![local] });
        }
        let listing = with_index(cx, ID, |folder| {
            sync(cx, folder, &local)?;
            cx.program("pacman")
                .args(["-Qu", "--color", "never", "--dbpath"])
                .arg(folder)
                .accept(&[0, 1])
                .read()
        })?;
        Ok(Findings { items: parse(&listing)?, watch: vec![local] })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let listing =
            cx.program("pacman").args(["-Q", "--color", "never"]).accept(&[0, 1]).read()?;
        let package = |line: &str| {
            line.split_once(' ').map(|(name, version)| (name.to_owned(), version.to_owned()))
        };
        listing
            .stdout
            .lines()
            .map(|line| package(line).ok_or_else(|| listing.nonsense(line)))
            .collect()
    }

    fn upgrade(&self, cx: &Cx, _: &Upgrade, progress: &Progress) -> Result<()> {
        if self.installed(cx)?.is_empty() {
            return Ok(());
        }
        let pacman = cx.program("pacman").as_root("upgrade pacman packages").args([
            "-Syu",
            "--noconfirm",
            "--noprogressbar",
            "--color",
            "never",
        ]);
        let exit = TRANSACTION.run(cx, &pacman, progress)?;
        if exit.code() != Some(0) && exit.stdout.contains("unresolvable package conflicts") {
            return Err(Error::new(Code::NeedsYou, "packages conflict, and one would have to go")
                .hint("decide in `sudo pacman -Syu`"));
        }
        exit.success()
    }
}

/// Downloads the package databases into `folder`. Syncing the real ones would set up a partial upgrade.
fn sync(cx: &Cx, folder: &Path, local: &Path) -> Result<()> {
    let link = folder.join("local");
    // We hold the refresh lock, so a lock in this private folder is one that a killed check left.
    let _ = (std::fs::remove_file(&link), std::fs::remove_file(folder.join("db.lck")));
    std::os::unix::fs::symlink(local, &link).or_fail(format_args!("link {}", link.display()))?;

    // pacman insists on being root even for a private database.
    let pacman = match rustix::process::geteuid().is_root() {
        true => cx.program("pacman"),
        false if cx.find("fakeroot").is_some() => {
            cx.program("fakeroot").args(["--", "pacman"]).called("pacman")
        }
        false => {
            return Err(Error::failed(
                "checking without root needs fakeroot; run `sudo pacman -Syu fakeroot`",
            ));
        }
    };
    // From version 7, downloads run in a sandbox that cannot reach a private folder.
    let help = cx.program("pacman").args(["-S", "--help"]).read()?.stdout;
    let unsandboxed = help.contains("--disable-sandbox").then_some("--disable-sandbox");
    pacman
        .args(["-Sy", "--logfile", "/dev/null", "--dbpath"])
        .arg(folder)
        .args(unsandboxed)
        .read()
        .map(drop)
}

fn parse(listing: &Exit) -> Result<Vec<Item>> {
    // Exit code 1 means both "nothing to upgrade" and "failed".
    if listing.stderr.lines().any(|line| line.starts_with("error:"))
        || (listing.code() == Some(1) && !listing.stdout.is_empty())
    {
        return Err(listing.error());
    }
    if listing.code() == Some(0) && listing.stdout.is_empty() {
        return Err(listing.nonsense(""));
    }
    let item = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [name, old, "->", new] => Ok(version::update(ID, name, old, new)),
        [name, old, "->", new, "[ignored]"] => {
            Ok(version::update(ID, name, old, new).hold("ignored in pacman.conf"))
        }
        _ => Err(listing.nonsense(line)),
    };
    listing.stdout.lines().map(item).collect()
}
