//! Putting a branch back where it was, while it is still where the run left it.

use dot_tree::{Error, Item, Kind, Record, Result};

use super::changes::Changes;
use super::repo::{Branch, Repo, describe, short};
use super::submodules::{CHECKOUT, Submodules};
use crate::Cx;
use crate::source::{Before, Progress, Step, Work};

/// A move back that nothing is in the way of.
struct Way {
    branch: Branch,
    changes: Changes,
}

struct Restoration<'a> {
    item: &'a Item,
    before: &'a Before,
    repo: Repo,
}

fn repo(cx: &Cx, before: &Before) -> Option<Repo> {
    before.place.as_ref().map(|(path, _)| Repo::at(cx, before.name.clone(), path.clone()))
}

/// `None` if it is already back.
pub(super) fn plan(
    cx: &Cx,
    Record { undo: before, left, .. }: Record<Before>,
) -> Result<Option<(Item, Before)>> {
    let Some(repo) = repo(cx, &before) else { return Ok(None) };
    let forward = left.is_some_and(|left| left.kind == Some(Kind::Downgrade));
    let item =
        repo.item().versions(before.planned.as_deref().map(short), Some(short(&before.version)));
    let item = match way(cx, &repo, &before)? {
        Err(_) if is_back(cx, &repo, &before) => return Ok(None),
        Err(why) => item.hold(why),
        Ok(way) => {
            let range = format!("{}...{}", way.branch.head, before.version);
            let exit = repo.git(cx).args(["rev-list", "--count", &range, "--"]).read()?;
            let commits = exit.stdout.trim().parse().map_err(|_| exit.nonsense(&exit.stdout))?;
            let kind = if forward { Kind::Change } else { Kind::Downgrade };
            Item { kind, reason: Some(describe(commits, &way.changes)), ..item }
        }
    };
    Ok(Some((item, before)))
}

fn is_back(cx: &Cx, repo: &Repo, before: &Before) -> bool {
    repo.resolve(cx, "HEAD").ok().flatten().as_ref() == Some(&before.version)
}

/// The way back to `before`, or why there is none.
fn way(cx: &Cx, repo: &Repo, before: &Before) -> Result<Result<Way, String>> {
    let branch = match repo.branch(cx)? {
        Ok(branch) => branch,
        Err(why) => return Ok(Err(why.to_owned())),
    };
    if Some(&branch.tracking_ref) != before.place.as_ref().map(|(_, upstream)| upstream) {
        return Ok(Err("it is on another branch now".to_owned()));
    }
    if Some(&branch.head) != before.planned.as_ref() {
        return Ok(Err("it has moved since".to_owned()));
    }
    let changes = Changes::between(cx, &repo.path, &branch.head, &before.version)?;
    Ok(match repo.obstacle(cx, &changes)? {
        Some(why) => Err(why),
        None => Ok(Way { branch, changes }),
    })
}

pub(super) fn apply(cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
    let mut moves = Vec::new();
    for task in &step.tasks {
        if let Work::Restore(before) = &task.work
            && let Some(repo) = repo(cx, before)
        {
            moves.push(Restoration { item: &task.item, before, repo });
        }
    }
    progress.record(moves.iter().map(|each| (each.item.id.clone(), each.reverse())))?;

    let results: Vec<Result<()>> = moves.iter().map(|each| each.run(cx, progress)).collect();
    moves.retain(|each| is_back(&cx.despite_cancel(), &each.repo, each.before));
    for each in &moves {
        super::announce_move(cx, &each.repo, progress);
    }
    progress.changed(moves.iter().map(|each| each.item.clone()));
    results.into_iter().collect()
}

impl Restoration<'_> {
    /// What would take this back in turn.
    fn reverse(&self) -> Before {
        Before {
            name: self.before.name.clone(),
            version: self.before.planned.clone().unwrap_or_default(),
            planned: Some(self.before.version.clone()),
            place: self.before.place.clone(),
            ..Before::default()
        }
    }

    fn run(&self, cx: &Cx, progress: &Progress) -> Result<()> {
        let Restoration { repo, before, .. } = self;
        let refuse = |why| Error::failed(format!("{}: {why}", repo.name));
        let way = way(cx, repo, before)?.map_err(refuse)?;
        let submodules = Submodules::plan(&cx.within(cx.config.timeout.0), &way.changes);

        let checkout = repo.git(cx).args(CHECKOUT);
        let checkout = checkout.args(["--no-track", "-B", &way.branch.name, &before.version, "--"]);
        let result = checkout.stream(progress);
        // A hook can fail after the branch has moved.
        let cx = &cx.despite_cancel();
        if is_back(cx, repo, before) {
            for note in submodules.follow(cx) {
                progress.note(&note);
            }
        }
        result.map(drop)
    }
}
