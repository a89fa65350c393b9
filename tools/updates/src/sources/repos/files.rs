//! Which files a planned pull would add and remove.

use std::path::PathBuf;

use dot_tree::{Error, Item, Result};

use super::changes::Changes;
use super::find;
use super::submodules::Submodules;
use crate::Cx;

/// Absolute paths, with links in the repo's own path resolved. A renamed file is in both lists.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct FileChanges {
    pub(crate) added: Vec<PathBuf>,
    pub(crate) removed: Vec<PathBuf>,
}

/// What the pull that `item` plans would do, also in the submodules that will follow it.
/// It may fetch their commits, and changes nothing else.
#[allow(dead_code, reason = "for planning what follows a pull")]
pub(crate) fn files_of_pull(cx: &Cx, item: &Item) -> Result<FileChanges> {
    let cx = &cx.within(cx.config.timeout.0);
    let repos = find::search(cx)?.repos;
    let repo = repos.iter().find(|repo| repo.id() == item.id);
    let repo = repo.ok_or_else(|| Error::failed(format!("there is no repo {}", item.id)))?;
    let planned = repo.prepare(cx, item)?;

    let mut files = FileChanges::default();
    files.add(&planned.changes);
    for follower in Submodules::plan(cx, &planned.changes).following {
        files.add(&follower.changes);
    }
    Ok(files)
}

impl FileChanges {
    fn add(&mut self, changes: &Changes) {
        let top = find::real_path(&changes.folder);
        for change in &changes.list {
            if change.new.is_file() && !change.old.is_file() {
                self.added.push(top.join(&change.path));
            } else if change.old.is_file() && !change.new.is_file() {
                self.removed.push(top.join(&change.path));
            }
        }
    }
}
