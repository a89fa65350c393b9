//! Putting a branch back where it was, while it is still where the run left it.

use dot_tree::{Error, Item, Kind, Record, Result};

use super::repo::{Repo, short};
use crate::Cx;
use crate::source::{Before, Progress, Step, Work};

fn repo(before: &Before) -> Option<Repo> {
    before.place.as_ref().map(|(path, _)| Repo { name: before.name.clone(), path: path.clone() })
}

/// `None` if it is already back.
pub(super) fn plan(
    cx: &Cx,
    Record { undo: before, left, .. }: Record<Before>,
) -> Result<Option<(Item, Before)>> {
    let Some(repo) = repo(&before) else { return Ok(None) };
    let forward = left.is_some_and(|left| left.kind == Some(Kind::Downgrade));
    let item =
        repo.item().versions(before.planned.as_deref().map(short), Some(short(&before.version)));
    let item = match obstacle(cx, &repo, &before)? {
        Some(_) if repo.resolve(cx, "HEAD").ok().flatten().as_ref() == Some(&before.version) => {
            return Ok(None);
        }
        Some(why) => item.hold(why),
        None if forward => item,
        None => Item { kind: Kind::Downgrade, ..item },
    };
    Ok(Some((item, before)))
}

fn obstacle(cx: &Cx, repo: &Repo, before: &Before) -> Result<Option<String>> {
    Ok(match repo.branch(cx)? {
        Err(why) => Some(why.to_owned()),
        Ok(branch)
            if Some(&branch.tracking_ref)
                != before.place.as_ref().map(|(_, upstream)| upstream) =>
        {
            Some("it is on another branch now".to_owned())
        }
        Ok(branch) if Some(&branch.head) != before.planned.as_ref() => {
            Some("it has moved since".to_owned())
        }
        Ok(_) => repo
            .unfinished(cx)?
            .map(str::to_owned)
            .map_or_else(|| repo.in_the_way(cx, &before.version), |why| Ok(Some(why)))?,
    })
}

pub(super) fn apply(cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
    let moves = step.tasks.iter().filter_map(|task| match &task.work {
        Work::Restore(before) => Some((&task.item, before, repo(before)?)),
        Work::Update => None,
    });
    let moves: Vec<_> = moves.collect();
    progress.record(moves.iter().map(|(item, to, _)| {
        let back = Before {
            name: to.name.clone(),
            version: to.planned.clone().unwrap_or_default(),
            planned: Some(to.version.clone()),
            place: to.place.clone(),
        };
        (item.id.clone(), back)
    }))?;
    let reset = |(_, to, repo): &(&Item, &Before, Repo)| match obstacle(cx, repo, to)? {
        Some(why) => Err(Error::failed(format!("{}: {why}", repo.name))),
        None => repo
            .git(cx)
            .args(["reset", "--quiet", "--keep", &to.version, "--"])
            .stream(progress)
            .map(drop),
    };
    let results: Vec<Result<()>> = moves.iter().map(reset).collect();
    let arrived = |(_, to, repo): &&(&Item, &Before, Repo)| {
        repo.resolve(&cx.despite_cancel(), "HEAD").ok().flatten().as_ref() == Some(&to.version)
    };
    let moved = moves.iter().filter(arrived).inspect(|(.., repo)| progress.touched(&repo.path));
    progress.changed(moved.map(|(item, ..)| (*item).clone()).collect::<Vec<_>>());
    results.into_iter().collect()
}
