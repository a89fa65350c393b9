mod index;
mod plan;
mod refresh;

use std::path::PathBuf;

use dot_tree::{Error, Finding, Findings, Item, Program, Result};

use crate::Cx;
use crate::index::{download_once, with_index};
use crate::manager::{Goal, Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::transaction::{Keep, Transaction, install_what_can_be};
use index::Index;
use refresh::Refresh;

const ID: &str = "apt";
const TRANSACTION: Transaction = Transaction {
    locked: "Could not get lock",
    set_aside: |line| {
        Some(format!(
            "{}.dpkg-dist",
            line.strip_prefix("Configuration file '")?.split_once('\'')?.0
        ))
    },
};
/// Takes new dependencies, such as a new kernel, and never removes anything.
const UPGRADE: [&str; 2] = ["upgrade", "--with-new-pkgs"];

pub(super) struct Apt;

impl Manager for Apt {
    const ABOUT: About = About::new(ID, "apt packages", Stage::System)
        .holds_itself("run `sudo apt-mark hold NAME` instead");
    const PROGRAMS: &[&str] = &["apt-get", "dpkg-query"];
    const IDENTITY: (&str, &str) = ("--version", r"^apt \d");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let mut plan = with_index(cx, ID, |folder| {
            let index = Index::open(cx, folder)?;
            let unchecked = download_once(cx, ID, || index.refresh(cx))?;
            let mut plan = index.simulate(cx)?;
            plan.items.extend(unchecked);
            Ok(plan)
        })?;
        if plan.half_configured {
            return Err(Error::failed(
                "an earlier run left packages half configured; run `sudo dpkg --configure -a`",
            ));
        }
        if !plan.kept_back.is_empty() {
            let holds = cx.program("apt-mark").arg("showhold").read()?.stdout;
            plan.items.extend(plan.kept_back.into_iter().map(|item| {
                if holds.lines().any(|name| name == item.name) {
                    item.hold("held by apt-mark")
                } else {
                    item.hold("kept back by apt: phased, or in need of `sudo apt full-upgrade`")
                }
            }));
        }
        let database =
            std::env::var_os("DPKG_ADMINDIR").map_or_else(|| "/var/lib/dpkg".into(), PathBuf::from);
        Ok(Findings { items: plan.items, watch: vec![database.join("status")] })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let format = "${db:Status-Status} ${Package} ${Architecture} ${Version}\n";
        let listing =
            cx.program("dpkg-query").args(["--show", "--showformat", format]).read()?.stdout;
        let native = cx.program("dpkg").arg("--print-architecture").read()?.stdout;
        let package = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            ["not-installed" | "config-files", ..] => None,
            [_, name, architecture, version] if ["all", native.trim()].contains(&architecture) => {
                Some((name.to_owned(), version.to_owned()))
            }
            [_, name, architecture, version] => {
                Some((format!("{name}:{architecture}"), version.to_owned()))
            }
            _ => None,
        };
        Ok(listing.lines().filter_map(package).collect())
    }

    fn damage(&self, cx: &Cx) -> Result<Option<Finding>> {
        let listing = cx
            .program("dpkg-query")
            .args(["--show", "--showformat", "${db:Status-Status} ${Package}\n"])
            .read()?
            .stdout;
        let states = listing.lines().filter_map(|line| line.split_once(' '));
        let unfinished: Vec<&str> = states
            .filter(|(state, _)| !["installed", "not-installed", "config-files"].contains(state))
            .map(|(_, name)| name)
            .collect();
        // apt's own check fails with this, which puts it in the status.
        let finding = Finding::fault(
            format!("dpkg has left {} half configured", unfinished.join(", ")),
            "run `sudo dpkg --configure -a`",
        )
        .uncounted();
        Ok((!unfinished.is_empty()).then(|| {
            finding.fixed_with(|cx, progress| {
                let dpkg = cx.program("dpkg").args([
                    "--configure",
                    "--pending",
                    "--force-confdef",
                    "--force-confold",
                ]);
                dpkg.env("DEBIAN_FRONTEND", "noninteractive")
                    .as_root("finish configuring packages")
                    .stream(progress)
                    .map(drop)
            })
        }))
    }

    fn unobtainable(&self, cx: &Cx, items: &[Item]) -> Result<Vec<String>> {
        let offers = cx
            .program("apt-cache")
            .args(["madison", "--"])
            .args(items.iter().map(|item| &item.name))
            .read()?
            .stdout;
        let offered = |item: &&Item| {
            offers.lines().any(|line| {
                line.split('|')
                    .map(str::trim)
                    .take(2)
                    .eq([item.name.as_str(), item.to.as_deref().unwrap_or_default()])
            })
        };
        Ok(items.iter().filter(|item| !offered(item)).map(|item| item.name.clone()).collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let apt = unattended(cx);
        let update = apt.clone().args(refresh::arguments(cx));
        let update = TRANSACTION.run_keeping(cx, &update, progress, Keep::AllLines)?;
        let refresh = Refresh::parse(&update.stdout);
        let failures = refresh.failures(&update);
        let left_out = failures.as_deref().unwrap_or_default();
        for failure in left_out {
            progress.note(&format!("{} was left out: {}", failure.repository, failure.cause));
        }

        let apt = apt.args([
            "--yes",
            "--no-remove",
            "-o",
            "Dpkg::Options::=--force-confdef",
            "-o",
            "Dpkg::Options::=--force-confold",
        ]);
        let run = |command: Program<'_>| TRANSACTION.run(cx, &command, progress);
        // Without --mark-auto, a dependency that is named becomes a manual install.
        let only = apt.clone().args(["install", "--only-upgrade", "--mark-auto", "--"]);
        let changed = match order.goal {
            Goal::UpgradeAll if order.items.is_empty() => run(apt.args(UPGRADE))?.success(),
            // By version, since the lists have just been fetched again and may offer more than was planned.
            Goal::UpgradeAll | Goal::Upgrade => run(only.args(order.specs("=")))?.success(),
            Goal::Install => {
                // Or apt would take a name that it does not know for a pattern.
                let install = apt.args(["install", "-o", "APT::Cmd::Pattern-Only=true", "--"]);
                install_what_can_be(cx, order, |names| run(install.clone().args(names))?.success())
            }
            Goal::Restore => {
                let install = apt.args(["install", "--allow-downgrades", "--mark-auto", "--"]);
                run(install.args(order.specs("=")))?.success()
            }
        };
        changed.and(failures.map(drop))
    }
}

/// apt as root, with everything that could ask a question switched off.
fn unattended<'a>(cx: &Cx<'a>) -> Program<'a> {
    let mut apt =
        cx.program("apt-get").as_root("upgrade apt packages").args(["-q", "-o", "Dpkg::Use-Pty=0"]);
    let quiet = [
        ("DEBIAN_FRONTEND", "noninteractive"),
        ("APT_LISTCHANGES_FRONTEND", "none"),
        ("NEEDRESTART_MODE", "l"),
        ("UCF_FORCE_CONFFOLD", "1"),
    ];
    for (name, value) in quiet {
        apt = apt.env(name, value);
    }
    // sudo would drop these, and the upgrade would reach another system than the check did.
    for name in ["APT_CONFIG", "DPKG_ROOT", "DPKG_ADMINDIR"] {
        if let Some(value) = std::env::var_os(name) {
            apt = apt.env(name, value);
        }
    }
    apt
}
