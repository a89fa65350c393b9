use std::path::{Path, PathBuf};

use dot_tree::{Code, Error, Exit, Findings, Item, OrFail, Program, Result};

use crate::index::{as_if_root, download_once, with_index};
use crate::manager::{Goal, Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::transaction::{Transaction, install_what_can_be};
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
        let items = with_index(cx, ID, |folder| {
            let unchecked = download_once(cx, ID, || {
                sync(cx, folder, &local)?;
                empty_databases(folder)
            })?;
            let listing = cx
                .program("pacman")
                .args(["-Qu", "--color", "never", "--dbpath"])
                .arg(folder)
                .accept(&[0, 1])
                .read()?;
            let mut items = parse(ID, &listing)?;
            for removal in replaced(cx, folder)? {
                items.retain(|item| item.name != removal.name);
                items.push(removal);
            }
            items.extend(unchecked);
            Ok(items)
        })?;
        Ok(Findings { items, watch: vec![local] })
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
        let run = |command: Program<'_>| {
            let exit = TRANSACTION.run(cx, &command, progress)?;
            if exit.code() != Some(0) && exit.stdout.contains("unresolvable package conflicts") {
                return Err(Error::new(
                    Code::NeedsYou,
                    "packages conflict, and one would have to go",
                )
                .hint("decide in `sudo pacman -Syu`"));
            }
            exit.success()
        };
        match order.goal {
            Goal::UpgradeAll | Goal::Upgrade => run(pacman.arg("-Syu")),
            Goal::Install => {
                let install = pacman.args(["-Syu", "--needed", "--"]);
                install_what_can_be(cx, order, |names| run(install.clone().args(names)))
            }
            Goal::Restore => {
                let cached = cached_files(cx)?;
                let files = order.items.iter().filter_map(|item| package_file(&cached, item));
                run(pacman.args(["-U", "--"]).args(files))
            }
        }
    }
}

pub(super) fn installed(cx: &Cx) -> Result<Versions> {
    crate::parse::versions(
        &cx.program("pacman").args(["-Q", "--color", "never"]).accept(&[0, 1]).read()?,
        r"^(\S+) (\S+)$",
        None,
    )
}

/// The packages that an upgrade would remove in favour of others. `-Qu` does not show those.
fn replaced(cx: &Cx, folder: &Path) -> Result<Vec<Item>> {
    let pacman = cx.program("pacman").args(["--color", "never", "--dbpath"]).arg(folder);
    let plan = pacman.clone().args(["-Sup", "--noconfirm", "--print-format", "target %r/%n"]);
    // If this fails, so does the upgrade, which then removes nothing and says why.
    let plan = plan.accept(&[0, 1]).read()?.stdout;
    let targets: Vec<&str> = plan.lines().filter_map(|line| line.strip_prefix("target ")).collect();
    if targets.is_empty() {
        return Ok(Vec::new());
    }
    let is_target = |name| targets.iter().any(|target| target.rsplit('/').next() == Some(name));
    let installed = installed(cx)?;
    let details = pacman.args(["-Si", "--"]).args(&targets).read()?.stdout;

    let mut items = Vec::new();
    let mut successor = "";
    for (field, value) in details.lines().filter_map(|line| line.split_once(" : ")) {
        match field.trim_end() {
            "Name" => successor = value,
            "Replaces" => {
                for spec in value.split_whitespace() {
                    let name = spec.split(['<', '=', '>']).next().unwrap_or(spec);
                    let Some(old) = installed.get(name) else { continue };
                    if !is_target(name) && is_installed(cx, spec)? {
                        let why = format!("replaced by {successor}");
                        items.push(version::removal(ID, name, old, why));
                    }
                }
            }
            _ => {}
        }
    }
    Ok(items)
}

/// `spec` may have a range, as in `name<2`.
fn is_installed(cx: &Cx, spec: &str) -> Result<bool> {
    let test = cx.program("pacman").args(["--deptest", "--", spec]).accept(&[0, 127]).read()?;
    Ok(test.code() == Some(0))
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

    let mut pacman = as_if_root(cx, "pacman")?;
    if let Some(config) = config_without_download_user(cx, folder)? {
        pacman = pacman.arg("--config").arg(config);
    }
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

/// pacman takes a database of no bytes for a repository with no updates. Returns an unchecked item
/// for each, and fails if there is no other.
fn empty_databases(folder: &Path) -> Result<Vec<Item>> {
    let files = folder.join("sync").read_dir().into_iter().flatten().flatten();
    let mut databases: Vec<PathBuf> = files.map(|file| file.path()).collect();
    databases.retain(|file| file.extension().is_some_and(|kind| kind == "db"));
    databases.sort();
    let mut items = Vec::new();
    for database in &databases {
        if database.metadata().is_ok_and(|file| file.len() == 0) {
            // Otherwise its date would keep a good one from being downloaded.
            let _ = std::fs::remove_file(database);
            let name = database.file_name().unwrap_or_default().to_string_lossy();
            items.push(version::unchecked(ID, &name, "its mirror sent an empty file"));
        }
    }
    if !items.is_empty() && items.len() == databases.len() {
        return Err(Error::failed("the mirror sent an empty file for every package database"));
    }
    Ok(items)
}

/// pacman 7 downloads as its `DownloadUser`, who cannot enter `folder`, and no flag unsets that.
/// Writes a copy of the config without it, if it is set.
fn config_without_download_user(cx: &Cx, folder: &Path) -> Result<Option<PathBuf>> {
    let names_user = |line: &str| line.split([' ', '=']).next() == Some("DownloadUser");
    // This has every `Include` spelled out.
    let config = cx.program("pacman-conf").read()?.stdout;
    if !config.lines().any(names_user) {
        return Ok(None);
    }
    let rest: String = config.split_inclusive('\n').filter(|line| !names_user(line)).collect();
    let path = folder.join("pacman.conf");
    std::fs::write(&path, rest).or_fail(format_args!("write {}", path.display()))?;
    Ok(Some(path))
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
    // yay 13 adds the age of the release, as in `[2d3h]`.
    let row = r"^(\S+) (\S+) -> (\S+)((?: \[(?:ignored|(?:-?\d+[a-z]+)+)\])*)$";
    let item = |[name, old, new, tags]: [&str; 4]| {
        let item = version::update(group, name, old, new);
        if tags.contains("[ignored]") { item.hold("ignored in pacman.conf") } else { item }
    };
    let rows = crate::parse::rows(listing, row, None)?;
    if rows.is_empty() && !listing.stdout.is_empty() {
        return Err(listing.nonsense(&listing.stdout));
    }
    Ok(rows.into_iter().map(item).collect())
}
