use dot_tree::{Findings, Result};

use crate::manager::{Goal, Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, parse, version};

const ID: &str = "apk";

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
        let rows = parse::rows(
            &exit,
            r"^(\S+)-(\d[^-\s]*-r\d+) .*\[upgradable from: \S+-(\d[^-\s]*-r\d+)\]$",
            Some("^fetch "),
        )?;
        Ok(Findings {
            items: rows
                .iter()
                .map(|[name, new, old]| version::update(ID, name, old, new))
                .collect(),
            watch: vec!["/lib/apk/db/installed".into()],
        })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        parse::versions(
            &self.program(cx).args(["list", "--installed"]).read()?,
            r"^(\S+)-(\d[^-\s]*-r\d+) ",
            None,
        )
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let apk = self.program(cx).as_root("upgrade apk packages").args([
            "--update-cache",
            "--wait",
            &cx.config.timeout.0.as_secs().to_string(),
        ]);
        let names = order.names().filter(|_| order.goal != Goal::UpgradeAll);
        apk.arg(if order.goal == Goal::Install { "add" } else { "upgrade" })
            .args(names)
            .stream(progress)
            .map(drop)
    }
}
