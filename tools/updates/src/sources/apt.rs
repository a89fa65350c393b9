use std::path::{Path, PathBuf};

use dot_tree::{Dirs, Error, Finding, Findings, Item, OrFail, Program, Result};

use crate::index::with_index;
use crate::manager::{Goal, Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::transaction::Transaction;
use crate::{Cx, version};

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
        let simulation = with_index(cx, ID, |folder| {
            let apt = cx.program("apt-get").arg("-c").arg(private_config(folder)?);
            // By default apt takes a dead mirror for a success.
            apt.clone()
                .args(["-qq", "update", "--error-on=any", "-o", "Acquire::Retries=1"])
                .read()?;
            apt.args(["--simulate", "--verbose-versions"]).args(UPGRADE).read()
        })?;
        let mut plan = Plan::parse(&simulation.stdout)
            .ok_or_else(|| simulation.nonsense(&simulation.stdout))?;
        if plan.half_configured {
            return Err(Error::failed(
                "an earlier run left packages half configured; run `sudo dpkg --configure -a`",
            ));
        }
        if !plan.kept_back.is_empty() {
            let holds = cx.program("apt-mark").arg("showhold").read()?.stdout;
            plan.items.extend(plan.kept_back.into_iter().map(|item| {
                match holds.lines().any(|name| name == item.name) {
                    true => item.hold("held by apt-mark"),
                    false => {
                        item.hold("kept back by apt: phased, or in need of `sudo apt full-upgrade`")
                    }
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
        let update =
            TRANSACTION.run(cx, &apt.clone().args(["update", "--error-on=any"]), progress)?;
        let apt = apt.args([
            "--yes",
            "--no-remove",
            "-o",
            "Dpkg::Options::=--force-confdef",
            "-o",
            "Dpkg::Options::=--force-confold",
        ]);
        // Without --mark-auto, a dependency that is named becomes a manual install.
        let named = apt
            .clone()
            .args(["install", "--only-upgrade", "--mark-auto", "--"])
            .args(order.names());
        let command = match order.goal {
            Goal::UpgradeAll => apt.args(UPGRADE),
            Goal::Upgrade => named.clone(),
            // Or apt would take a name that it does not know for a pattern.
            Goal::Install => {
                apt.args(["install", "-o", "APT::Cmd::Pattern-Only=true", "--"]).args(order.names())
            }
            Goal::Restore => apt
                .args(["install", "--allow-downgrades", "--mark-auto", "--"])
                .args(order.specs("=")),
        };
        let mut exit = TRANSACTION.run(cx, &command, progress)?;
        if order.goal == Goal::UpgradeAll
            && !order.items.is_empty()
            && exit.stdout.contains("without --allow-downgrades")
        {
            // A pin asks for a downgrade, which is the person's to make. The updates need not wait for it.
            exit = TRANSACTION.run(cx, &named, progress)?;
        }
        // One dead mirror does not hold back the others' updates, but it still fails the step.
        exit.success().and(update.success())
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

/// Writes a config that keeps apt's lists in `folder`, and runs none of the system's hooks.
fn private_config(folder: &Path) -> Result<PathBuf> {
    let Some(place) = folder.to_str().filter(|place| !place.contains(['"', '\n'])) else {
        return Err(Error::failed(format!("apt cannot be told to use {folder:?}"))
            .hint("set XDG_CACHE_HOME to a plainer path"));
    };
    Dirs::create(&folder.join("lists/partial"))?;
    let config = format!(
        r#"Dir::State::Lists "{place}/lists";
Dir::Cache "{place}";
Dir::Log "{place}";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "srcpkgcache.bin";
Acquire::Languages "none";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Update::Post-Invoke-Stats;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::DEP-11-icons-small;
#clear Acquire::IndexTargets::deb::DEP-11-icons;
#clear Acquire::IndexTargets::deb::Contents-deb;
#clear Acquire::IndexTargets::deb::CNF;
#clear AptCli::Hooks;
"#
    );
    let path = folder.join("apt.conf");
    std::fs::write(&path, config).or_fail(format_args!("write {}", path.display()))?;
    Ok(path)
}

/// What a simulated upgrade says.
#[derive(Debug, Default)]
struct Plan {
    items: Vec<Item>,
    kept_back: Vec<Item>,
    half_configured: bool,
}

impl Plan {
    /// `None` unless it has apt's own count of upgrades, and that agrees.
    fn parse(text: &str) -> Option<Plan> {
        let (mut plan, mut heading, mut upgraded) = (Plan::default(), "", None);
        for line in text.lines() {
            if let Some(row) = line.strip_prefix("Inst ") {
                // A new dependency has no old version, and is no update of its own.
                let Some((name, rest)) =
                    row.split_once(" [").filter(|(name, _)| !name.contains(' '))
                else {
                    continue;
                };
                let (old, rest) = rest.split_once("] (")?;
                let (new, origins) = rest.split_once(' ')?;
                if plan.items.iter().all(|item| !item.held || item.name != name) {
                    let security = origins.split(" [").next()?.to_lowercase().contains("security");
                    plan.items.push(Item { security, ..version::update(ID, name, old, new) });
                }
            } else if !line.starts_with(' ') {
                heading = line;
                upgraded =
                    upgraded.or_else(|| line.split_once(" upgraded, ")?.0.parse::<usize>().ok());
                plan.half_configured |= line.ends_with("not fully installed or removed.");
            } else if let [name, old, "=>", new] = line.split_whitespace().collect::<Vec<_>>()[..] {
                let item = version::update(
                    ID,
                    name,
                    old.trim_start_matches('('),
                    new.trim_end_matches(')'),
                );
                if heading.contains("kept back") {
                    plan.kept_back.push(item);
                } else if heading.contains("phasing") {
                    plan.items.push(item.hold("phased: this machine's turn has not come"));
                } else if heading.contains("DOWNGRADED") {
                    plan.items.push(
                        Item { kind: dot_tree::Kind::Downgrade, ..item }
                            .hold("a pinned downgrade; `sudo apt upgrade` does it"),
                    );
                }
            }
        }
        // dpkg can unpack a package twice to break a loop.
        plan.items.sort_by(|a, b| a.name.cmp(&b.name));
        plan.items.dedup_by(|a, b| a.name == b.name);
        (upgraded? == plan.items.iter().filter(|item| !item.held).count()).then_some(plan)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SIMULATION: &str = "\
Calculating upgrade...
The following NEW packages will be installed:
   linux-image-6.1.0-9 (6.1.27-1)
The following upgrades have been deferred due to phasing:
   netplan (1.0 => 1.1)
The following packages have been kept back:
   vim (2:9.0 => 2:9.1)
The following packages will be upgraded:
   libc6:i386 (2.36-9 => 2.36-10)
   security-misc (1 => 2)
2 upgraded, 1 newly installed, 0 to remove and 2 not upgraded.
Inst libc6:i386 [2.36-9] (2.36-10 Debian-Security:12/stable-security [i386]) [libgcc:i386 ]
Inst linux-image-6.1.0-9 (6.1.27-1 Debian:12.0/stable [amd64])
Inst security-misc [1] (2 Debian:12.0/stable [all]) [libsecurity:amd64 ]
Conf libc6:i386 (2.36-10 Debian-Security:12/stable-security [i386])
";

    #[test]
    fn a_simulation_gives_updates_and_what_is_kept_back() {
        let plan = Plan::parse(SIMULATION).unwrap();
        let rows: Vec<_> =
            plan.items.iter().map(|item| (item.label(), item.security, item.held)).collect();
        let expected = [
            ("libc6:i386 2.36-9 → 2.36-10", true, false),
            ("netplan 1.0 → 1.1", false, true),
            ("security-misc 1 → 2", false, false),
        ];
        assert_eq!(
            rows,
            expected.map(|(label, security, held)| (label.to_owned(), security, held))
        );
        assert_eq!(plan.kept_back[0].label(), "vim 2:9.0 → 2:9.1");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn output_that_was_cut_short_never_gives_fewer_updates(length in 0..SIMULATION.len()) {
            if let Some(plan) = Plan::parse(&SIMULATION[..length]) {
                prop_assert_eq!(plan.items.len(), 3);
            }
        }
    }
}
