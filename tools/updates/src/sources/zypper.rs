use std::fs;
use std::path::Path;

use dot_tree::{Code, Error, Exit, Findings, Item, Kind, Program, Result};

use super::rpm;
use crate::index::{as_if_root, download_once, with_index};
use crate::manager::{Goal, Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::transaction::{Transaction, install_what_can_be};
use crate::{Cx, version};

const ID: &str = "zypper";
const TRANSACTION: Transaction =
    Transaction { locked: "System management is locked", set_aside: rpm::set_aside };
/// It worked, and a reboot or another run is advised.
const GOOD: [i32; 3] = [0, 102, 103];
/// It has an answer, or found no match.
const ANSWERED: &[i32] = &[0, 104];
const REPOSITORIES: &[&str] = &["etc/zypp/repos.d", "etc/zypp/services.d"];

pub(super) struct Zypper;

impl Manager for Zypper {
    const ABOUT: About = About::new(ID, "zypper packages", Stage::System)
        .holds_itself("run `sudo zypper addlock NAME` instead");
    const PROGRAMS: &[&str] = &["zypper", "rpm"];
    const IDENTITY: (&str, &str) = ("--version", r"^zypper \d");

    /// Other distributions package zypper too, for building images. It may share dnf's repositories there.
    fn is_in_use(&self, cx: &Cx) -> bool {
        let has_rival = rpm::is_fedora() && cx.find("dnf").or_else(|| cx.find("dnf5")).is_some();
        rpm::is_suse() || (!has_rival && rpm::has_repositories(REPOSITORIES))
    }

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let installed = rpm::installed(cx)?;
        if installed.is_empty() {
            return Ok(Findings::default());
        }
        let mut items = listed_updates(cx)?;
        // Where zypper cannot make a plan, the upgrade changes nothing, and says why.
        if let Some(plan) = dry_run(cx, &installed)? {
            if is_rolling() {
                items.clear();
            }
            for item in plan {
                items.retain(|listed| listed.name != item.name);
                items.push(item);
            }
        }
        items.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Findings { items, watch: rpm::databases() })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        rpm::installed(cx)
    }

    fn unobtainable(&self, cx: &Cx, items: &[Item]) -> Result<Vec<String>> {
        let names = items.iter().map(|item| item.name.as_str());
        let offers =
            ask(cx, ["search", "--details", "--match-exact"].into_iter().chain(names), ANSWERED)?
                .stdout;
        let offered = |item: &&Item| {
            let wanted = [
                format!(" name=\"{}\"", item.name),
                format!(" edition=\"{}\"", item.to.as_deref().unwrap_or_default()),
            ];
            offers.split("<solvable").any(|offer| wanted.iter().all(|part| offer.contains(part)))
        };
        Ok(items.iter().filter(|item| !offered(item)).map(|item| item.name.clone()).collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let zypper = self.program(cx).as_root("upgrade zypper packages").arg("--non-interactive");
        TRANSACTION.run(cx, &zypper.clone().arg("refresh"), progress)?.success()?;
        let run = |command: Program<'_>| {
            let exit = TRANSACTION.run(cx, &command, progress)?;
            if exit.code().is_some_and(|code| GOOD.contains(&code)) {
                Ok(())
            } else {
                Err(exit.error())
            }
        };
        match order.goal {
            Goal::UpgradeAll => run(zypper.arg(upgrade_command())),
            Goal::Upgrade if is_rolling() => {
                Err(Error::new(Code::NeedsYou, "a rolling release is upgraded whole or not at all"))
            }
            Goal::Upgrade => run(zypper.arg("update").args(order.names())),
            Goal::Install => install_what_can_be(cx, order, |names| {
                run(zypper.clone().arg("install").args(names))
            }),
            Goal::Restore => run(zypper.args(["install", "--oldpackage"]).args(order.specs("="))),
        }
    }
}

fn is_rolling() -> bool {
    let rolling = ["opensuse-tumbleweed", "opensuse-slowroll"];
    rpm::distribution_ids().iter().any(|id| rolling.contains(&id.as_str()))
}

fn upgrade_command() -> &'static str {
    if is_rolling() { "dist-upgrade" } else { "update" }
}

fn listed_updates(cx: &Cx) -> Result<Vec<Item>> {
    let exit = ask(cx, ["list-updates"], ANSWERED)?;
    let (_, list) =
        exit.stdout.split_once("<update-list").ok_or_else(|| exit.nonsense(&exit.stdout))?;
    let item = |element: &str| {
        let name = attribute(element, "name")?;
        let old = attribute(element, "edition-old")?;
        Some(version::update(ID, name, old, attribute(element, "edition")?))
    };
    let elements = list.split("<update ").skip(1);
    elements.map(|element| item(element).ok_or_else(|| exit.nonsense(element))).collect()
}

/// What the upgrade would do to the installed packages, with its downgrades and removals.
fn dry_run(cx: &Cx, installed: &Versions) -> Result<Option<Vec<Item>>> {
    let exit = ask(cx, [upgrade_command(), "--dry-run"], &[])?;
    let Some((_, summary)) = exit.stdout.split_once("<install-summary") else {
        return Ok(None);
    };
    let mut items: Vec<Item> = Vec::new();
    for section in summary.split("<to-").skip(1) {
        for element in section.split("<solvable ").skip(1) {
            if attribute(element, "type") != Some("package") {
                continue;
            }
            let nonsense = || exit.nonsense(element);
            let name = attribute(element, "name").ok_or_else(nonsense)?;
            let edition = attribute(element, "edition").ok_or_else(nonsense)?;
            // A new dependency is no update of its own. A new kernel, beside the old one, is.
            let Some(old) = installed.get(name) else { continue };
            let update = version::update(ID, name, old, edition);
            if section.starts_with("remove") {
                if old == edition && items.iter().all(|item| item.name != name) {
                    items.push(version::removal(ID, name, old, "replaced or dropped".to_owned()));
                }
            } else if section.starts_with("downgrade") {
                items.push(Item { kind: Kind::Downgrade, major: false, ..update });
            } else if old != edition {
                items.push(update);
            }
        }
    }
    Ok(Some(items))
}

/// `element` starts with the attributes of an XML tag.
fn attribute<'a>(element: &'a str, key: &str) -> Option<&'a str> {
    let tag = element.split('>').next()?;
    let mut parts = tag.split('"');
    while let (Some(name), Some(value)) = (parts.next(), parts.next()) {
        if name.trim().strip_suffix('=') == Some(key) {
            return Some(value);
        }
    }
    None
}

/// The answer in XML, from a private index that has just been refreshed.
fn ask<'q>(
    cx: &Cx,
    question: impl IntoIterator<Item = &'q str>,
    codes: &'static [i32],
) -> Result<Exit> {
    with_index(cx, ID, |folder| {
        let zypper = as_if_root(cx, "zypper")?
            .env("ZYPP_LOCKFILE_ROOT", folder)
            .env("ZYPP_LOGFILE", "/dev/null")
            .args(["--non-interactive", "--cache-dir"])
            .arg(folder);
        // Listing alone succeeds with a dead repository.
        download_once(cx, ID, || zypper.clone().arg("refresh").read().map(|_| Vec::new()))?;
        expect_real_indexes(folder)?;
        zypper.args(["--xmlout", "--no-refresh"]).args(question).accept(codes).read()
    })
}

/// zypper takes any XML, a login page included, for the index of an unsigned repository with no packages.
fn expect_real_indexes(folder: &Path) -> Result<()> {
    for repository in folder.join("raw").read_dir().into_iter().flatten().flatten() {
        let Ok(index) = fs::read(repository.path().join("repodata/repomd.xml")) else { continue };
        if !String::from_utf8_lossy(&index).contains("</repomd>") {
            // Otherwise it would be found again after the repository has been removed.
            let _ = fs::remove_dir_all(repository.path());
            let name = repository.file_name();
            return Err(Error::failed(format!(
                "{} did not answer with a package index",
                name.display()
            )));
        }
    }
    Ok(())
}
