use std::collections::BTreeMap;
use std::path::PathBuf;

use dot_tree::text::{counted, shorten};
use dot_tree::{Access, Change, Code, Command, Error, Record, Result};
use serde_json::json;

use crate::conflict::{Conflict, Obstacle};
use crate::ledger::Standing;
use crate::packages::{self, Selection};
use crate::perform::{self, Progress, Step};
use crate::survey::Survey;
use crate::swap::{Entry, Swap};
use crate::{Config, Cx, ID, Layout, ledger};

pub(crate) const COMMAND: &str = "links.apply";
const DIFFS_SHOWN: usize = 20;
/// In characters.
const NAMES_SHOWN: usize = 200;

/// Link your dotfiles into place, and prune the links whose files have gone
///
/// It makes real folders, and one relative link for each file. What is in the way is left alone, with a diff.
#[derive(clap::Args)]
struct Apply {
    /// Only these packages
    #[arg(value_name = "PACKAGE")]
    packages: Vec<String>,
    /// Back up the files that are in the way, and link in their place
    #[arg(long)]
    replace: bool,
}

pub(crate) fn command() -> Command<Config> {
    Command::change::<Apply>("apply", Access::Write)
        .raise("replace", Access::Ask)
        .remedy()
        .suggest("packages", |cx| Ok(Layout::read(cx)?.names))
        .example("--check")
        .example("zsh --replace")
}

impl Change<Config> for Apply {
    type Work = Swap;
    type Undo = Swap;

    fn plan(&self, cx: &Cx) -> Result<Vec<Step>> {
        let layout = Layout::read(cx)?;
        let Selection { packages, left_out } = Selection::of(cx, &layout, &self.packages)?;
        let Survey { work, conflicts, linked, .. } =
            Survey::of(cx, &layout, &packages, &self.packages)?;
        if !cx.call().check {
            take_over(cx, &layout, &linked, &conflicts)?;
        }
        let mut links =
            Step { stage: 1, left_alone: left_out.len(), ..perform::step(ID, "links", work) };
        // After a pull, a folder that is left out may be new.
        let is_follow_up = cx.is_follow_up();
        if !left_out.is_empty() && (is_follow_up || !links.tasks.is_empty()) {
            let names = shorten(&left_out.join(", "), NAMES_SHOWN).into_owned();
            let tool = cx.tool().name;
            links
                .notes
                .push(format!("not linked here: {names}. `{tool} links apply NAME` links one"));
        }

        let own: Vec<&str> = layout.repo_own.iter().map(String::as_str).collect();
        if !own.is_empty() && !links.tasks.is_empty() {
            let names = shorten(&own.join(", "), NAMES_SHOWN).into_owned();
            links.notes.push(format!(
                "not linked: {names}. They are no dotfiles; `links.packages = [\".\"]` links all"
            ));
        }

        let mut steps = vec![self.in_the_way(cx, &layout, &conflicts), links];
        for step in &mut steps {
            step.named = !self.packages.is_empty();
        }
        if cx.interactive() && !is_follow_up && !cx.call().check {
            for name in &left_out {
                steps.push(offer(cx, &layout, name)?);
            }
        }
        Ok(steps)
    }

    fn apply(cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
        perform::apply(cx, step, progress)
    }

    fn undo(cx: &Cx, id: &str, records: Vec<Record<Swap>>) -> Result<Step> {
        perform::undo(cx, id, records)
    }

    fn nothing_to_do(&self, cx: &Cx, steps: &[&Step]) -> String {
        match steps.iter().map(|step| step.left_alone).sum() {
            0 => "Everything is linked".to_owned(),
            count => format!(
                "Nothing to link. {} left out; `{} links status` says which",
                counted(count, "folder is", "folders are"),
                cx.tool().name
            ),
        }
    }
}

/// Puts in the ledger what Stow has linked, and the packages that only wait for the person.
fn take_over(cx: &Cx, layout: &Layout, linked: &[PathBuf], conflicts: &[Conflict]) -> Result<()> {
    let mut folders = perform::parents(linked.iter());
    let mut in_use = packages::in_use(cx, layout);
    if let Some(before) = &layout.before_pull {
        folders.extend(before.folders.iter().map(PathBuf::as_path));
        in_use.extend(before.packages.iter().cloned());
    }
    ledger::add_unknown(cx, folders)?;

    let mut standings = BTreeMap::new();
    for conflict in
        conflicts.iter().filter(|conflict| !matches!(conflict.obstacle, Obstacle::Clash(_)))
    {
        standings.extend(conflict.item.to.clone().map(|name| (name, Some(Standing::Waiting))));
    }
    standings.extend(in_use.into_iter().map(|name| (name, Some(Standing::Linked))));
    ledger::set_packages(cx, standings)
}

/// An unticked step for a folder that is left out.
fn offer(cx: &Cx, layout: &Layout, name: &String) -> Result<Step> {
    let packages = [layout.package(name)?];
    let Survey { mut work, .. } = Survey::of(cx, layout, &packages, std::slice::from_ref(name))?;
    work.retain(|(item, _)| item.to.as_ref() == Some(name));
    Ok(Step {
        stage: 2,
        ticked: false,
        retry: Some(json!({"packages": [name]})),
        ..perform::step(&format!("{ID}/{name}"), &format!("also link {name}"), work)
    })
}

impl Apply {
    /// It comes first, so that every conflict is shown before anything changes.
    fn in_the_way(&self, cx: &Cx, layout: &Layout, conflicts: &[Conflict]) -> Step {
        let backups = perform::backups(cx);
        let replacement =
            |conflict: &Conflict| conflict.replacement(&backups).filter(|_| self.replace);
        let replaced = conflicts
            .iter()
            .filter_map(|conflict| Some((conflict.item.clone(), replacement(conflict)?)));
        let mut step = perform::step(
            "conflicts",
            if self.replace { "back up and replace" } else { "in the way" },
            replaced,
        );
        if step.tasks.iter().any(|task| matches!(task.work.from, Entry::File { .. }))
            && !cx.call().check
        {
            step.notes.push(format!("what was there is in {}", cx.dirs().short(&backups)));
        }
        let left: Vec<&Conflict> =
            conflicts.iter().filter(|conflict| replacement(conflict).is_none()).collect();
        step.blocked = left.iter().map(|conflict| conflict.explained()).collect();
        let shown = if cx.call().check { conflicts.iter().collect() } else { left.clone() };
        let diff: String =
            shown.iter().filter_map(|conflict| conflict.diff(layout)).take(DIFFS_SHOWN).collect();
        step.diff = (!diff.is_empty()).then_some(diff);
        let replaceable = left.iter().any(|conflict| conflict.replacement(&backups).is_some());
        step.retry =
            Some(json!({"packages": self.packages, "replace": replaceable || self.replace}));
        step.problem = step.blocked.first().map(|first| {
            let more = if left.len() > 1 { format!(" (and {})", counted(left.len() - 1, "other", "others")) } else { String::new() };
            let problem = Error::new(Code::NeedsYou, first.explained() + &more);
            if replaceable {
                problem.hint("copy what you want to keep into the repo; `--replace` then backs yours up, and links")
            } else {
                problem
            }
        });
        step
    }
}
