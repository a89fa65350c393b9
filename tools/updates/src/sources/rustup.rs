use dot_tree::{Findings, Result};

use crate::manager::{Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, parse, version};

const ID: &str = "rustup";

pub(super) struct Rustup;

impl Manager for Rustup {
    const ABOUT: About = About::new(ID, "Rust toolchains", Stage::Runtimes)
        .steady()
        .without_undo()
        .without_installs();
    const PROGRAMS: &[&str] = &["rustup"];
    const IDENTITY: (&str, &str) = ("--version", r"^rustup \d");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let exit = self.program(cx).arg("check").accept(&[0, 100]).read()?;
        let row = r"^(\S+) - (?i:update available) ?: (\S+) \(\S+ (\S+)\) -> (\S+) \(\S+ (\S+)\)$";
        // rustup itself may belong to the system's manager, so it is left to update itself.
        let rows = parse::rows::<5>(&exit, row, Some(r"^rustup - |^\S+ - (?i:up to date)"))?;
        let home =
            cx.variable("RUSTUP_HOME").map_or_else(|| cx.dirs().home.join(".rustup"), Into::into);
        Ok(Findings {
            watch: rows.iter().map(|[name, ..]| home.join("update-hashes").join(name)).collect(),
            items: rows
                .iter()
                .map(|[name, old, then, new, now]| {
                    version::update(ID, name, &label(old, then), &label(new, now))
                })
                .collect(),
        })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let (toolchains, mut versions) =
            (self.program(cx).args(["toolchain", "list"]).read()?.stdout, Versions::new());
        for name in toolchains
            .lines()
            .filter(|line| !line.starts_with("no installed"))
            .filter_map(|line| line.split(' ').next())
        {
            // A toolchain that was linked by hand may be broken, and is not ours anyway.
            let exit =
                self.program(cx).args(["run", name, "rustc", "--version"]).accept(&[]).read()?;
            let rows = parse::rows(&exit, r"^rustc (\S+) \(\S+ (\S+)\)", None).unwrap_or_default();
            versions
                .extend(rows.iter().map(|[version, date]| (name.to_owned(), label(version, date))));
        }
        Ok(versions)
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        order.run_each(cx, progress, |item| {
            self.program(cx).args(["update", "--no-self-update", &item.name])
        })
    }
}

/// Nightlies share a version for weeks.
fn label(version: &str, date: &str) -> String {
    if version.contains('-') { format!("{version}+{date}") } else { version.to_owned() }
}
