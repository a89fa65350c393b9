use std::path::PathBuf;

use dot_tree::{Findings, Item, Result};
use jiff::Timestamp;

use super::npm::newest_published_before;
use crate::manager::{Manager, Order, Versions, spec};
use crate::source::{About, Progress, Stage};
use crate::{Cx, parse, version};

const ID: &str = "bun";

pub(super) struct Bun;

impl Manager for Bun {
    const ABOUT: About = About::new(ID, "bun globals", Stage::Rest);
    const PROGRAMS: &[&str] = &["bun"];
    const IDENTITY: (&str, &str) = ("--version", r"^\d+\.\d+\.\d+\S*\s*$");

    fn is_in_use(&self, cx: &Cx) -> bool {
        globals(cx).join("package.json").exists()
    }

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let watch = vec![globals(cx).join("package.json")];
        if !globals(cx).join("node_modules").exists() {
            return Ok(Findings { items: Vec::new(), watch });
        }
        let exit = self.program(cx).args(["outdated", "--global", "--no-cache"]).read()?;
        let rows = parse::rows(
            &exit,
            r"^\| (\S+) +\| (\S+) +\| \S+[ *]+\| (\S+)[ *]+\|$",
            Some(r"^bun outdated v|^\|-|^\| Package |^Note"),
        )?;
        Ok(Findings {
            items: rows
                .iter()
                // An alias would be installed again under the wrong name.
                .filter(|[name, _, _]| !name.contains("@npm:"))
                .filter_map(|[name, old, new]| version::semantic_update(ID, name, old, new))
                .collect(),
            watch,
        })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        if !globals(cx).join("node_modules").exists() {
            return Ok(Versions::new());
        }
        parse::versions(
            &self.program(cx).args(["pm", "ls", "--global"]).read()?,
            r"── (@?[^@]+)@(.+)$",
            Some(" node_modules"),
        )
    }

    fn newest_before(&self, cx: &Cx, item: &Item, cutoff: Timestamp) -> Result<Option<String>> {
        newest_published_before(
            self.program(cx).inside(globals(cx)).args(["info", "--json"]),
            item,
            cutoff,
        )
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        order.run_each(cx, progress, |item| {
            self.program(cx).args(["add", "--global", "--no-cache", &spec(item, "@")])
        })
    }
}

fn globals(cx: &Cx) -> PathBuf {
    let usual = || {
        cx.variable("BUN_INSTALL")
            .map_or_else(|| cx.dirs().home.join(".bun"), PathBuf::from)
            .join("install/global")
    };
    cx.variable("BUN_INSTALL_GLOBAL_DIR").map_or_else(usual, PathBuf::from)
}
