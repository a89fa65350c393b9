//! What a planned pull would do to the files that another system works from.

use dot_tree::{FileChanges, Forecast, Item, Result, Scope};

use super::changes::Changes;
use super::find::{self, real_path};
use super::repo::Repo;
use super::submodules::Submodules;
use crate::Cx;
use crate::source::Step;

/// It may fetch the commits of submodules, and changes nothing else.
pub(super) fn of_step(cx: &Cx, step: &Step) -> Result<Vec<Forecast>> {
    let feeds: Vec<_> = cx.feeds().iter().map(|feed| real_path(feed)).collect();
    let is_unchecked = step.scope == Scope::Unchecked;
    if feeds.is_empty() || (step.tasks.is_empty() && !is_unchecked) {
        return Ok(Vec::new());
    }
    let cx = &cx.within(cx.config.timeout.0);
    let mut forecasts = Vec::new();
    for repo in find::search(cx)?.repos {
        let folder = real_path(&repo.path);
        let item = step.items().find(|item| item.id == repo.id());
        if (item.is_some() || is_unchecked) && feeds.iter().any(|feed| feed.starts_with(&folder)) {
            // A repo that still has to be fetched, as one that needs a password does, has no known files.
            let fetched = item.filter(|item| item.to.is_some());
            let files = fetched.map(|item| files_of_pull(cx, &repo, item).unwrap_or_default());
            forecasts.push(Forecast { item: repo.id(), folder, files });
        }
    }
    Ok(forecasts)
}

/// Those of the submodules that will follow it count too.
fn files_of_pull(cx: &Cx, repo: &Repo, item: &Item) -> Result<FileChanges> {
    let planned = repo.prepare(cx, item)?;
    let mut files = FileChanges::default();
    add(&mut files, &planned.changes);
    for follower in Submodules::plan(cx, &planned.changes).following {
        add(&mut files, &follower.changes);
    }
    let top = real_path(&repo.path);
    for change in planned.changes.list.iter().filter(|change| change.new.is_file()) {
        let file = top.join(&change.path);
        let blob = format!("{}:{}", planned.tip, change.path.display());
        let read = || repo.git(cx).args(["cat-file", "blob", &blob]).read();
        if change.becomes_link {
            files.links.insert(file, read()?.stdout.into());
        } else if cx.steers_follow_up(&file) {
            files.texts.insert(file, read()?.stdout);
        }
    }
    Ok(files)
}

fn add(files: &mut FileChanges, changes: &Changes) {
    let top = real_path(&changes.folder);
    for change in &changes.list {
        if change.new.is_file() && !change.old.is_file() {
            files.added.push(top.join(&change.path));
        } else if change.old.is_file() && !change.new.is_file() {
            files.removed.push(top.join(&change.path));
        }
    }
}
