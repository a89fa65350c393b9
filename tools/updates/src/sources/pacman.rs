use std::path::{Path, PathBuf};

use dot_tree::{Code, Error, Exit, Findings, Item, OrFail, Result};

use crate::index::{as_if_root, with_index};
use crate::manager::{Goal, Manager, Order, Versions};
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
    const IDENTITY: (&str, &str) = ("--version", r"Pacman v\d.* libalpm");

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
        Ok(Findings { items: parse(ID, &listing)?, watch: vec![local] })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        installed(cx)
    }

    fn unobtainable(&self, cx: &Cx, items: &[Item]) -> Result<Vec<String>> {
        let cached = cached_files(cx)?;
        Ok(items
            .iter()
            .filter(|item| package_file(&cached, item).is_none())
            .map(|item| item.name.clone())
            .collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        if installed(cx)?.is_empty() {
            return Ok(());
        }
        let pacman = cx.program("pacman").as_root("upgrade pacman packages").args([
            "--noconfirm",
            "--noprogressbar",
            "--color",
            "never",
        ]);
        let pacman = match order.goal {
            Goal::UpgradeAll | Goal::Upgrade => pacman.arg("-Syu"),
            Goal::Install => pacman.args(["-Syu", "--needed", "--"]).args(order.names()),
            Goal::Restore => {
                let cached = cached_files(cx)?;
                pacman
                    .args(["-U", "--"])
                    .args(order.items.iter().filter_map(|item| package_file(&cached, item)))
            }
        };
        let exit = TRANSACTION.run(cx, &pacman, progress)?;
        if exit.code() != Some(0) && exit.stdout.contains("unresolvable package conflicts") {
            return Err(Error::new(Code::NeedsYou, "packages conflict, and one would have to go")
                .hint("decide in `sudo pacman -Syu`"));
        }
        exit.success()
    }
}

pub(super) fn installed(cx: &Cx) -> Result<Versions> {
    crate::parse::versions(
        &cx.program("pacman").args(["-Q", "--color", "never"]).accept(&[0, 1]).read()?,
        r"^(\S+) (\S+)$",
        None,
    )
}

fn cached_files(cx: &Cx) -> Result<Vec<PathBuf>> {
    let folders = cx.program("pacman-conf").arg("CacheDir").read()?.stdout;
    Ok(folders
        .lines()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten()
        .map(|file| file.path())
        .collect())
}

/// `NAME-VERSION-ARCHITECTURE.pkg.tar.zst`
fn package_file<'a>(cached: &'a [PathBuf], item: &Item) -> Option<&'a PathBuf> {
    let start = format!("{}-", crate::manager::spec(item, "-"));
    let fits = |name: &str| {
        name.strip_prefix(&start).is_some_and(|rest| {
            !rest.contains('-') && rest.contains(".pkg.tar") && !rest.ends_with(".sig")
        })
    };
    cached.iter().find(|file| file.file_name().and_then(|name| name.to_str()).is_some_and(fits))
}

/// Downloads the package databases into `folder`. Syncing the real ones would set up a partial upgrade.
fn sync(cx: &Cx, folder: &Path, local: &Path) -> Result<()> {
    let link = folder.join("local");
    // We hold the refresh lock, so a lock in this private folder is one that a killed check left.
    let _ = (std::fs::remove_file(&link), std::fs::remove_file(folder.join("db.lck")));
    std::os::unix::fs::symlink(local, &link).or_fail(format_args!("link {}", link.display()))?;

    let pacman = as_if_root(cx, "pacman")?;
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

/// The answer to `-Qu`, which AUR helpers give too.
pub(super) fn parse(group: &str, listing: &Exit) -> Result<Vec<Item>> {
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
        [name, old, "->", new] => Ok(version::update(group, name, old, new)),
        [name, old, "->", new, "[ignored]"] => {
            Ok(version::update(group, name, old, new).hold("ignored in pacman.conf"))
        }
        _ => Err(listing.nonsense(line)),
    };
    listing.stdout.lines().map(item).collect()
}
