use std::path::Path;

use dot_tree::{Findings, Item, Program, Result};

use super::rpm;
use crate::index::with_index;
use crate::manager::{Goal, Manager, Order, Versions, spec};
use crate::source::{About, Progress, Stage};
use crate::transaction::Transaction;
use crate::{Cx, parse, version};

const ID: &str = "dnf";
const TRANSACTION: Transaction =
    Transaction { locked: "Failed to obtain", set_aside: super::rpm::set_aside };

/// dnf 4 and dnf 5, through the commands that they have in common.
pub(super) struct Dnf;

impl Manager for Dnf {
    const ABOUT: About = About::new(ID, "dnf packages", Stage::System)
        .holds_itself("run `sudo dnf versionlock add NAME` instead");
    const PROGRAMS: &[&str] = &["dnf|dnf5", "rpm"];
    const IDENTITY: (&str, &str) = ("--version", r"^(4\.\d+\.\d+|dnf5 version)");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let installed = rpm::installed(cx)?;
        if installed.is_empty() {
            return Ok(Findings::default());
        }
        let items = with_index(cx, ID, |folder| {
            let dnf = self.on_index(cx, folder);
            let upgrades = |flag: &str| {
                let exit = dnf
                    .clone()
                    .args([
                        "repoquery",
                        "--upgrades",
                        "--latest-limit=1",
                        "--queryformat",
                        "%{name} %{evr}\n",
                        flag,
                    ])
                    .read()?;
                parse::versions(&exit, r"^([\w.+-]+) (\d[\w.:+~^]*-\S+)$", None)
            };
            let all = upgrades("--refresh")?;
            let security = if all.is_empty() { Versions::new() } else { upgrades("--security")? };
            let item = |(name, new): (&String, &String)| {
                Some(Item {
                    security: security.contains_key(name),
                    ..version::update(ID, name, installed.get(name)?, new)
                })
            };
            Ok(all.iter().filter_map(item).collect())
        })?;
        Ok(Findings { items, watch: rpm::databases() })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        rpm::installed(cx)
    }

    fn unobtainable(&self, cx: &Cx, items: &[Item]) -> Result<Vec<String>> {
        let offers = with_index(cx, ID, |folder| {
            let query =
                ["repoquery", "--refresh", "--available", "--queryformat", "%{name} %{evr}\n"];
            self.on_index(cx, folder).args(query).args(items.iter().map(|item| &item.name)).read()
        })?;
        let gone =
            items.iter().filter(|item| !offers.stdout.lines().any(|line| line == spec(item, " ")));
        Ok(gone.map(|item| item.name.clone()).collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let dnf =
            self.program(cx).as_root("upgrade dnf packages").args(["--assumeyes", "--refresh"]);
        let dnf = match order.goal {
            Goal::UpgradeAll => dnf.arg("upgrade"),
            Goal::Upgrade => dnf.arg("upgrade").args(order.names()),
            // One name that is unknown does not hold the others back; reading back finds it out.
            Goal::Install => dnf.args(["install", "--setopt=strict=0"]).args(order.names()),
            Goal::Restore => dnf.arg("install").args(order.specs("-")),
        };
        TRANSACTION.run(cx, &dnf, progress)?.success()
    }
}

impl Dnf {
    fn on_index<'a>(&self, cx: &Cx<'a>, folder: &Path) -> Program<'a> {
        let private =
            ["cachedir", "logdir"].map(|option| format!("--setopt={option}={}", folder.display()));
        // A repository may be set to be skipped when it is out of reach.
        self.program(cx)
            .args(["--quiet", "--assumeyes", "--setopt=*.skip_if_unavailable=0"])
            .args(private)
    }
}
