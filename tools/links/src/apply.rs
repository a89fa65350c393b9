use dot_tree::text::counted;
use dot_tree::{Access, Change, Code, Command, Error, Record, Result};
use serde_json::json;

use crate::conflict::{Conflict, Obstacle};
use crate::perform::{self, Progress, Step};
use crate::survey::Survey;
use crate::swap::{Entry, Swap};
use crate::{Config, Cx, ID, Layout, ledger};

const DIFFS_SHOWN: usize = 20;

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
        let packages = layout.select(cx, &self.packages)?;
        let Survey { work, conflicts, linked, .. } =
            Survey::of(cx, &layout, &packages, &self.packages)?;
        if !cx.call().check {
            // Stow's links are taken over even if there is nothing to do.
            ledger::add_unknown(cx, perform::parents(linked.iter()))?;
        }
        let links = Step { stage: 1, ..perform::step(ID, "links", work) };
        let steps = [self.in_the_way(cx, &layout, &conflicts), links].into_iter();
        Ok(steps.map(|step| Step { named: !self.packages.is_empty(), ..step }).collect())
    }

    fn apply(cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
        perform::apply(cx, step, progress)
    }

    fn undo(cx: &Cx, id: &str, records: Vec<Record<Swap>>) -> Result<Step> {
        perform::undo(cx, id, records)
    }

    fn nothing_to_do(&self, _: &Cx, _: &[&Step]) -> String {
        "Everything is linked".to_owned()
    }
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
        let replaceable =
            left.iter().any(|conflict| !matches!(conflict.obstacle, Obstacle::Fixed(_)));
        step.retry =
            Some(json!({"packages": self.packages, "replace": replaceable || self.replace}));
        step.problem = step.blocked.first().map(|first| {
            let more = if left.len() > 1 { format!(" (and {})", counted(left.len() - 1, "other", "others")) } else { String::new() };
            let problem = Error::new(Code::NeedsYou, first.explained() + &more);
            match replaceable {
                true => problem.hint("copy what you want to keep into the repo; `--replace` then backs yours up, and links"),
                false => problem,
            }
        });
        step
    }
}
