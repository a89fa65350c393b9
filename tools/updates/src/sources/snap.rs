use dot_tree::{Findings, Result};

use crate::manager::{Goal, Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, parse, version};

const ID: &str = "snap";
/// A name, a version, a revision, and last the notes.
const ROW: &str = r"^(\S+) +(\S+) +(x?\d+) .* (\S+)$";
const HEADING: Option<&str> = Some("^Name +Version ");

/// Not run for real: see the manual.
pub(super) struct Snap;

impl Manager for Snap {
    // snapd also refreshes by itself, whatever our config says.
    const ABOUT: About = About::new(ID, "snaps", Stage::System)
        .holds_itself("run `sudo snap refresh --hold NAME` instead");
    const PROGRAMS: &[&str] = &["snap"];
    const IDENTITY: (&str, &str) = ("--version", r"(?m)^snapd ");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let (updates, listing) = (
            self.program(cx).args(["refresh", "--list"]).read()?,
            self.program(cx).arg("list").read()?,
        );
        let installed = parse::rows::<4>(&listing, ROW, HEADING)?;
        let item = |[name, new, revision, _]: [&str; 4]| {
            let [_, old, old_revision, notes] =
                installed.iter().find(|[known, ..]| *known == name)?;
            let item = version::update(ID, name, &label(old, old_revision), &label(new, revision));
            Some(if notes.contains("held") { item.hold("held in snap") } else { item })
        };
        Ok(Findings {
            items: parse::rows(&updates, ROW, HEADING)?.into_iter().filter_map(item).collect(),
            watch: vec!["/var/lib/snapd/snaps".into()],
        })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let listing = self.program(cx).arg("list").read()?;
        Ok(parse::rows(&listing, ROW, HEADING)?
            .into_iter()
            .map(|[name, version, revision]| (name.to_owned(), label(version, revision)))
            .collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let snap = self.program(cx).as_root("refresh snaps");
        if order.items.is_empty() {
            return snap.arg("refresh").stream(progress).map(drop);
        }
        order.run_each(cx, progress, |item| {
            match (order.goal, item.to.as_deref().and_then(|to| to.rsplit('+').next())) {
                (Goal::Restore, Some(revision)) => {
                    snap.clone().args(["revert", &format!("--revision={revision}"), &item.name])
                }
                (Goal::Install, _) => snap.clone().args(["install", &item.name]),
                _ => snap.clone().args(["refresh", &item.name]),
            }
        })
    }
}

/// A new revision may keep its version.
fn label(version: &str, revision: &str) -> String {
    format!("{version}+{revision}")
}
