use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use dot_tree::{Findings, Item, OrFail, Result};

use crate::index::system_file;
use crate::manager::{Goal, Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::transaction::install_what_can_be;
use crate::{Cx, parse, version};

const ID: &str = "apk";
/// A virtual package's version is a time, such as `20260101.120000`, and has no `-r0`.
const VERSION: &str = r"(\d[^-\s]*(?:-r\d+)?)";

/// Not run for real: see the manual.
pub(super) struct Apk;

impl Manager for Apk {
    // Going back would pin the package in /etc/apk/world.
    const ABOUT: About = About::new(ID, "apk packages", Stage::System)
        .without_undo()
        .holds_itself("run `doas apk add NAME=VERSION` instead");
    const PROGRAMS: &[&str] = &["apk"];
    const IDENTITY: (&str, &str) = ("--version", r"^apk-tools \d");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let exit = self.program(cx).args(["--no-cache", "list", "--upgradable"]).read()?;
        // A repository that is out of reach is only warned about.
        parse::expect_no("WARNING", &exit)?;
        let row = format!(r"^(\S+?)-{VERSION} .*\[upgradable from: \S+?-{VERSION}\]$");
        // Each repository's version has a row, and the newest comes last.
        let mut items = BTreeMap::new();
        for [name, new, old] in parse::rows(&exit, &row, Some("^fetch "))? {
            items.insert(name, version::update(ID, name, old, new));
        }
        let mut items: Vec<Item> = items.into_values().collect();
        let world = system_file("etc/apk/world");
        self.hold_what_is_pinned(cx, &world, &mut items)?;
        Ok(Findings { items, watch: vec![system_file("lib/apk/db/installed"), world] })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let exit = self.program(cx).args(["list", "--installed"]).read()?;
        parse::versions(&exit, &format!(r"^(\S+?)-{VERSION} "), None)
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let apk = self.program(cx).as_root("upgrade apk packages").args([
            "--update-cache",
            "--wait",
            &cx.config.timeout.0.as_secs().to_string(),
        ]);
        if order.goal == Goal::Install {
            return install_what_can_be(cx, order, |names| {
                apk.clone().arg("add").args(names).stream(progress).map(drop)
            });
        }
        let names = order.names().filter(|_| order.goal != Goal::UpgradeAll);
        apk.arg("upgrade").args(names).stream(progress).map(drop)
    }
}

impl Apk {
    /// `list --upgradable` ignores the versions that the `world` file asks for, and `upgrade` obeys them.
    fn hold_what_is_pinned(&self, cx: &Cx, world: &Path, items: &mut [Item]) -> Result<()> {
        let text = match std::fs::read_to_string(world) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(()),
            text => text.or_fail(format_args!("read {}", world.display()))?,
        };
        let pins: Vec<Pin> = text.split_whitespace().filter_map(Pin::parse).collect();
        let pin_of = |item: &Item| pins.iter().find(|pin| pin.name == item.name);
        if items.iter().all(|item| pin_of(item).is_none()) {
            return Ok(());
        }
        // Only apk's solver knows what fits a range, and what else a pinned package keeps back.
        let all_exact = items.iter().all(|item| pin_of(item).is_some_and(|pin| pin.is_exact));
        let upgrades = if all_exact { Versions::new() } else { self.simulate_upgrade(cx)? };
        for item in items {
            if let Some(new) = upgrades.get(&item.name) {
                *item =
                    version::update(ID, &item.name, item.from.as_deref().unwrap_or_default(), new);
            } else if let Some(pin) = pin_of(item) {
                *item = item.clone().hold(format!("/etc/apk/world asks for {}", pin.text));
            } else {
                *item = item.clone().hold("kept back by a version that /etc/apk/world asks for");
            }
        }
        Ok(())
    }

    /// The new version of each package that an upgrade would change. It needs no root.
    fn simulate_upgrade(&self, cx: &Cx) -> Result<Versions> {
        let upgrade = ["--no-cache", "upgrade", "--simulate", "--no-self-upgrade"];
        let exit = self.program(cx).args(upgrade).read()?;
        parse::expect_no("WARNING", &exit)?;
        if !exit.stdout.lines().any(|line| line.starts_with("OK: ")) {
            return Err(exit.nonsense(&exit.stdout));
        }
        let row = r"^\( *\d+/\d+\) Upgrading ([^@\s]+)\S* \(\S+ -> (\S+)\)$";
        let noise =
            r"^(fetch |OK: |\( *\d+/\d+\) (Installing|Purging|Downgrading|Replacing|Updating) )";
        parse::versions(&exit, row, Some(noise))
    }
}

/// An entry of the `world` file that limits a package's version: `NAME[@TAG]OPERATOR VERSION`, unspaced.
struct Pin<'a> {
    text: &'a str,
    name: &'a str,
    /// It allows one version, or one file.
    is_exact: bool,
}

impl<'a> Pin<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let limit = &text[text.find(['<', '>', '=', '~'])?..];
        let name = text.trim_start_matches('!').split(['@', '<', '>', '=', '~']).next()?;
        let names_one = limit.starts_with("><") || (limit.starts_with('=') && !limit.contains('~'));
        Some(Pin { text, name, is_exact: names_one && !text.starts_with('!') })
    }
}
