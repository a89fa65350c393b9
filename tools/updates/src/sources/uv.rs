use std::collections::HashMap;
use std::path::{Path, PathBuf};

use dot_tree::{Exit, Findings, Item, Program, Result};
use jiff::Timestamp;
use pep440_rs::{Version, VersionSpecifiers};

use crate::manager::{Manager, Order, Versions, spec};
use crate::source::{About, Progress, Stage};
use crate::{Cx, version};

const ID: &str = "uv";

pub(super) struct Uv;

/// `demo v1.0 [required: <2] [latest: 1.1] (/path)`
#[derive(Debug, PartialEq)]
struct Row<'a> {
    name: &'a str,
    version: &'a str,
    required: Option<&'a str>,
    latest: Option<&'a str>,
    path: &'a str,
}

impl Manager for Uv {
    const ABOUT: About = About::new(ID, "uv tools", Stage::Rest);
    const PROGRAMS: &[&str] = &["uv"];
    const IDENTITY: (&str, &str) = ("--version", r"^uv \d");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let exit = list(cx)
            .args(["--outdated", "-vv"])
            .env("RUST_LOG", "uv_client=trace")
            .env("UV_HTTP_RETRIES", "1")
            .read()?;
        let mut findings = Findings::default();
        for row in rows(&exit)? {
            findings.items.push(row.item().ok_or_else(|| exit.nonsense(&exit.stdout))?);
            findings.watch.push(PathBuf::from(row.path).join("uv-receipt.toml"));
        }
        let unanswered = unanswered(&exit.stderr);
        if !unanswered.is_empty() {
            for row in rows(&list(cx).read()?)?.iter().filter(|row| row.range().is_some()) {
                findings
                    .items
                    .extend(unanswered.get(row.name).map(|why| Item::new(ID, row.name).fail(why)));
            }
        }
        Ok(findings)
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(rows(&list(cx).read()?)?
            .iter()
            .map(|row| (row.name.to_owned(), row.version.to_owned()))
            .collect())
    }

    fn newest_before(&self, cx: &Cx, item: &Item, cutoff: Timestamp) -> Result<Option<String>> {
        let exit = list(cx).args(["--outdated", "--exclude-newer", &cutoff.to_string()]).read()?;
        let aged = rows(&exit)?
            .iter()
            .find(|row| row.name == item.name)
            .and_then(|row| row.latest)
            .map(str::to_owned);
        // uv leaves out whatever has no date, and says so.
        let undated = exit.stderr.lines().any(|line| {
            line.contains("missing an upload date") && line.contains(&item.name.replace('-', "_"))
        });
        Ok(if undated { item.to.clone() } else { aged })
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        // Unlike `install`, `upgrade` to an exact version leaves no pin behind.
        order.run_each(cx, progress, |item| {
            cx.program("uv").args([
                "tool",
                if item.from.is_some() { "upgrade" } else { "install" },
                &spec(item, "=="),
            ])
        })
    }
}

fn list<'a>(cx: &Cx<'a>) -> Program<'a> {
    cx.program("uv").args(["tool", "list", "--show-paths", "--show-version-specifiers"])
}

/// The tools that no index answered for, and why. uv lists those no differently from current
/// ones, even when a login has expired; only its trace tells.
fn unanswered(trace: &str) -> HashMap<&str, String> {
    let mut refusals: HashMap<&str, &str> = HashMap::new();
    let mut lookups: HashMap<&str, Vec<&str>> = HashMap::new();
    for line in trace.lines() {
        match line.split('`').collect::<Vec<_>>()[..] {
            [start, tool, " from ", url, ""] if start.ends_with("Fetching metadata for ") => {
                lookups.entry(tool).or_default().push(url)
            }
            [start, url, ""] => refusals.extend(
                start
                    .split_once("response HTTP ")
                    .and_then(|(_, rest)| rest.strip_suffix(" for "))
                    .filter(|status| status.starts_with('4'))
                    .map(|status| (url, status)),
            ),
            _ => {}
        }
    }
    let refusal = |url: &&str| {
        let gone = url
            .strip_prefix("file://")
            .is_some_and(|path| !path.contains('%') && !Path::new(path).exists());
        refusals
            .get(url)
            .copied()
            .or(gone.then_some("no such folder"))
            .map(|why| format!("{why}: {url}"))
    };
    lookups
        .into_iter()
        .filter_map(|(tool, urls)| {
            Some((tool, urls.iter().map(refusal).collect::<Option<Vec<_>>>()?.swap_remove(0)))
        })
        .collect()
}

fn rows(exit: &Exit) -> Result<Vec<Row<'_>>> {
    let tools = exit.stdout.lines().filter(|line| !line.starts_with("- "));
    tools.map(|line| Row::parse(line).ok_or_else(|| exit.nonsense(line))).collect()
}

impl<'a> Row<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (head, path) = line.strip_suffix(')')?.split_once(" (")?;
        let field = |label: &str| Some(head.split_once(label)?.1.split_once(']')?.0.trim());
        let mut words = head.split(' ');
        let (name, version) = (words.next()?, words.next()?.strip_prefix('v')?);
        Some(Row { name, version, required: field("[required:"), latest: field("[latest:"), path })
    }

    fn item(&self) -> Option<Item> {
        let (item, latest) = (
            version::update(ID, self.name, self.version, self.latest?),
            self.latest?.parse::<Version>().ok()?,
        );
        Some(match self.range() {
            None => item.hold("not installed from an index"),
            Some(range) if !range.contains(&latest) => item.hold(format!(
                "installed as {range}; `uv tool upgrade {}` stays within that",
                self.name
            )),
            Some(_) => item,
        })
    }

    /// The versions that it was installed to accept; `None` if it came from a URL or a folder.
    fn range(&self) -> Option<VersionSpecifiers> {
        self.required.unwrap_or_default().parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_tool_is_held_unless_its_requirement_allows_the_latest() {
        for (required, held) in
            [(">=1, <2", false), ("==1.0", true), ("<1.1", true), ("git+https://host/demo", true)]
        {
            let line = format!("demo v1.0 [required: {required}] [latest: 1.1] (/tools/demo)");
            assert_eq!(Row::parse(&line).unwrap().item().unwrap().held, held, "{required}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_path_confuses_a_row(name in "[a-z][a-z0-9-]{0,9}", path in "/(\\PC| \\(|\\[latest: 9\\]){0,12}") {
            let line = format!("{name} v1.0 [latest: 1.1] ({path})");
            prop_assert_eq!(Row::parse(&line), Some(Row { name: &name, version: "1.0", required: None, latest: Some("1.1"), path: &path }));
        }
    }
}
