use std::path::Path;

use dot_tree::{Error, Findings, Item, Program, Result};
use regex_lite::Regex;

use super::rpm;
use crate::index::with_index;
use crate::manager::{Goal, Manager, Order, Versions, spec};
use crate::source::{About, Progress, Stage};
use crate::transaction::{Keep, Transaction, install_what_can_be};
use crate::{Cx, parse, version};

const ID: &str = "dnf";
const TRANSACTION: Transaction =
    Transaction { locked: "Failed to obtain", set_aside: super::rpm::set_aside };
const REPOSITORIES: &[&str] =
    &["etc/yum.repos.d", "etc/yum/repos.d", "etc/distro.repos.d", "usr/share/dnf5/repos.d"];

/// dnf 4 and dnf 5, through the commands that they have in common.
pub(super) struct Dnf;

impl Manager for Dnf {
    const ABOUT: About = About::new(ID, "dnf packages", Stage::System)
        .holds_itself("run `sudo dnf versionlock add NAME` instead");
    const PROGRAMS: &[&str] = &["dnf|dnf5", "rpm"];
    const IDENTITY: (&str, &str) = ("--version", r"^(4\.\d+\.\d+|dnf5 version)");

    /// Other distributions package dnf too, for building images. SUSE may give it zypper's repositories.
    fn is_in_use(&self, cx: &Cx) -> bool {
        let has_rival = rpm::is_suse() && cx.find("zypper").is_some();
        rpm::is_fedora() || (!has_rival && rpm::has_repositories(REPOSITORIES))
    }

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
            let mut items: Vec<Item> = all.iter().filter_map(item).collect();
            for removal in obsoleted(dnf, &installed)? {
                items.retain(|item| item.name != removal.name);
                items.push(removal);
            }
            Ok(items)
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
        let run = |command: Program<'_>| TRANSACTION.run(cx, &command, progress)?.success();
        match order.goal {
            Goal::UpgradeAll | Goal::Upgrade => {
                let names = order.names().filter(|_| order.goal == Goal::Upgrade);
                let upgrade = dnf.arg("upgrade").args(names);
                let exit = TRANSACTION.run_keeping(cx, &upgrade, progress, Keep::AllLines)?;
                note_skipped(order, &exit.stdout);
                exit.success()
            }
            // dnf 4 and dnf 5 have different options for skipping a name, and both hide why.
            Goal::Install => {
                install_what_can_be(cx, order, |names| run(dnf.clone().arg("install").args(names)))
            }
            Goal::Restore => run(dnf.arg("install").args(order.specs("-"))),
        }
    }
}

/// The packages that an upgrade would remove in favour of others. `repoquery` does not show those.
fn obsoleted(dnf: Program<'_>, installed: &Versions) -> Result<Vec<Item>> {
    const HAS_UPDATES: i32 = 100;
    let listing = dnf.arg("check-update").accept(&[0, HAS_UPDATES]).read()?.stdout;
    let Some((_, section)) = listing.split_once("Obsoleting ") else { return Ok(Vec::new()) };
    // Each new package is followed by the ones that it replaces, indented. A long row wraps.
    let row = Regex::new(r"(?m)^( {4})?(\S+)\.\w+\s+(\S+)").map_err(Error::failed)?;
    let mut items = Vec::new();
    let mut successor = String::new();
    for found in row.captures_iter(section) {
        let name = &found[2];
        if found.get(1).is_none() {
            successor = name.to_owned();
        } else if let Some(old) = installed.get(name).filter(|_| name != successor) {
            items.push(version::removal(ID, name, old, format!("replaced by {successor}")));
        }
    }
    Ok(items)
}

/// dnf lists an update whose dependency is in no repository, and then skips it.
fn note_skipped(order: &Order, output: &str) {
    for item in &order.items {
        let needed_by = format!(" needed by {}.", spec(item, "-"));
        let mut lacks = output.lines().filter_map(|line| line.split_once(&needed_by));
        if let Some(why) =
            lacks.find_map(|(start, _)| Some(&start[start.find("nothing provides")?..]))
        {
            order.fail(item, Error::failed(why));
        }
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
