use std::fs;
use std::path::Path;

use dot_tree::{Code, Error, Exit, Findings, Item, Program, Result};
use regex_lite::Regex;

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
const NO_MATCH: i32 = 104;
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
        if rpm::installed(cx)?.is_empty() {
            return Ok(Findings::default());
        }
        let exit = ask(cx, ["list-updates"])?;
        let list =
            exit.stdout.split_once("<update-list").ok_or_else(|| exit.nonsense(&exit.stdout))?.1;
        let attribute = Regex::new(r#"([\w-]+)="([^"]*)""#).map_err(Error::failed)?;
        let item = |element: &str| {
            let value = |key| {
                attribute
                    .captures_iter(element.split('>').next()?)
                    .find(|found| &found[1] == key)
                    .map(|found| found[2].to_owned())
            };
            Some(version::update(ID, &value("name")?, &value("edition-old")?, &value("edition")?))
        };
        let items = list
            .split("<update ")
            .skip(1)
            .map(|element| item(element).ok_or_else(|| exit.nonsense(element)));
        Ok(Findings { items: items.collect::<Result<_>>()?, watch: rpm::databases() })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        rpm::installed(cx)
    }

    fn unobtainable(&self, cx: &Cx, items: &[Item]) -> Result<Vec<String>> {
        let names = items.iter().map(|item| item.name.as_str());
        let offers =
            ask(cx, ["search", "--details", "--match-exact"].into_iter().chain(names))?.stdout;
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
        let rolling = rpm::distribution_ids()
            .iter()
            .any(|id| ["opensuse-tumbleweed", "opensuse-slowroll"].contains(&id.as_str()));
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
            Goal::UpgradeAll => run(zypper.arg(if rolling { "dist-upgrade" } else { "update" })),
            Goal::Upgrade if rolling => {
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

/// The answer in XML, from a private index that has just been refreshed.
fn ask<'q>(cx: &Cx, question: impl IntoIterator<Item = &'q str>) -> Result<Exit> {
    with_index(cx, ID, |folder| {
        let zypper = as_if_root(cx, "zypper")?
            .env("ZYPP_LOCKFILE_ROOT", folder)
            .env("ZYPP_LOGFILE", "/dev/null")
            .args(["--non-interactive", "--cache-dir"])
            .arg(folder);
        // Listing alone succeeds with a dead repository.
        download_once(cx, ID, || zypper.clone().arg("refresh").read().map(|_| Vec::new()))?;
        expect_real_indexes(folder)?;
        zypper.args(["--xmlout", "--no-refresh"]).args(question).accept(&[0, NO_MATCH]).read()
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
