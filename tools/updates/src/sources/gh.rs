use std::path::PathBuf;

use dot_tree::{Findings, Result};

use crate::manager::{Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, parse, version};

const ID: &str = "gh";

/// GitHub CLI extensions. Not run for real: see the manual.
pub(super) struct Gh;

impl Manager for Gh {
    // Going back would pin the extension.
    const ABOUT: About =
        About::new(ID, "gh extensions", Stage::Rest).without_undo().without_installs();
    const PROGRAMS: &[&str] = &["gh"];
    const IDENTITY: (&str, &str) = ("--version", r"^gh version \d");

    fn is_in_use(&self, cx: &Cx) -> bool {
        folder(cx).read_dir().is_ok_and(|mut extensions| extensions.next().is_some())
    }

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let exit = self.program(cx).args(["extension", "upgrade", "--all", "--dry-run"]).read()?;
        let skipped =
            Some(r"\]: (already up to date|(pinned|local) extensions can ?not be upgraded)|^✓ ");
        let rows = parse::rows(
            &exit,
            r"^\[ *(\S+?) *\]: would have upgraded from (\S+) to (\S+)$",
            skipped,
        )?;
        Ok(Findings {
            items: rows
                .iter()
                .map(|[name, old, new]| version::update(ID, name, old, new))
                .collect(),
            watch: rows.iter().map(|[name, ..]| folder(cx).join(format!("gh-{name}"))).collect(),
        })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        parse::versions(
            &self.program(cx).args(["extension", "list"]).read()?,
            r"^gh (\S+)\t\S*\t?(\S*)",
            None,
        )
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        order.run_each(cx, progress, |item| {
            self.program(cx).args(["extension", "upgrade", &item.name])
        })
    }
}

fn folder(cx: &Cx) -> PathBuf {
    cx.dirs().data_home.join("gh/extensions")
}
