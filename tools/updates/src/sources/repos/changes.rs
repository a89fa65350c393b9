//! What differs between two commits, and whether moving from one to the other would cost the person anything.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use dot_tree::Result;
use walkdir::WalkDir;

use super::repo::git_in;
use crate::Cx;

/// What a commit has at a path.
#[derive(Clone, PartialEq)]
pub(super) enum Entry {
    Absent,
    /// A file or a link, with its blob.
    File(String),
    /// A submodule, with its commit.
    Submodule(String),
}

pub(super) struct Change {
    /// From the top of the work tree.
    pub(super) path: PathBuf,
    pub(super) old: Entry,
    pub(super) new: Entry,
    pub(super) becomes_link: bool,
}

/// The move of one work tree from one commit to another.
pub(super) struct Changes {
    pub(super) folder: PathBuf,
    pub(super) list: Vec<Change>,
}

impl Entry {
    fn new(mode: &str, object: &str) -> Self {
        match mode {
            "000000" => Entry::Absent,
            "160000" => Entry::Submodule(object.to_owned()),
            _ => Entry::File(object.to_owned()),
        }
    }

    pub(super) fn is_file(&self) -> bool {
        matches!(self, Entry::File(_))
    }

    pub(super) fn is_submodule(&self) -> bool {
        matches!(self, Entry::Submodule(_))
    }
}

impl Changes {
    pub(super) fn between(cx: &Cx, folder: &Path, from: &str, to: &str) -> Result<Self> {
        let diff = ["diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", from, to, "--"];
        let exit = git_in(cx, folder).args(diff).read()?;
        let mut fields = exit.stdout.split_terminator('\0');
        let mut list = Vec::new();
        while let Some(header) = fields.next() {
            let words: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old, new, _] = words[..] else {
                return Err(exit.nonsense(header));
            };
            list.push(Change {
                path: fields.next().ok_or_else(|| exit.nonsense(header))?.into(),
                old: Entry::new(old_mode, old),
                new: Entry::new(new_mode, new),
                becomes_link: new_mode == "120000",
            });
        }
        Ok(Changes { folder: folder.to_owned(), list })
    }

    /// Why the move would cost the person something that they have not committed.
    ///
    /// git refuses most of these itself, but it drops a staged file from a folder that becomes a
    /// file. Knowing beforehand also keeps a repo that cannot move out of the count.
    pub(super) fn obstacle(&self, cx: &Cx) -> Result<Option<String>> {
        let mut edited = edited_files(cx, &self.folder)?;
        edited.extend(self.hidden_edits(cx)?);
        let replaced = self.list.iter().filter(|change| change.old.is_file());
        let replaced: HashSet<&Path> = replaced.map(|change| change.path.as_path()).collect();
        let clash = self.list.iter().find_map(|change| {
            change.edit_in_the_way(&edited).or_else(|| self.stray_in_the_way(change, &replaced))
        });
        Ok(clash.map(|path| format!("would overwrite your {}", path.display())))
    }

    /// Edits that `git status` was told to overlook, with `assume-unchanged` or `skip-worktree`.
    fn hidden_edits(&self, cx: &Cx) -> Result<Vec<PathBuf>> {
        let listing = git_in(cx, &self.folder).args(["ls-files", "-v", "-z"]).read()?.stdout;
        let entries = listing.split('\0').filter_map(|entry| entry.split_once(' '));
        let overlooked = entries.filter(|(tag, _)| *tag != "H");
        let overlooked: HashSet<&Path> = overlooked.map(|(_, path)| Path::new(path)).collect();

        let mut edited = Vec::new();
        for Change { path, old, .. } in &self.list {
            let Entry::File(blob) = old else { continue };
            if !overlooked.contains(path.as_path()) {
                continue;
            }
            if self.folder.join(path).symlink_metadata().is_ok_and(|file| file.is_file()) {
                let hash = git_in(cx, &self.folder).args(["hash-object", "--"]).arg(path).read()?;
                if hash.stdout.trim() != blob {
                    edited.push(path.clone());
                }
            }
        }
        Ok(edited)
    }

    /// An untracked or ignored file where `change` needs room. `replaced` are git's own to remove.
    fn stray_in_the_way(&self, change: &Change, replaced: &HashSet<&Path>) -> Option<PathBuf> {
        if change.new == Entry::Absent {
            return None;
        }
        // From the top down, so that no link is followed.
        let mut path = PathBuf::new();
        for part in &change.path {
            path.push(part);
            if !self.folder.join(&path).symlink_metadata().ok()?.is_dir() {
                return (!replaced.contains(path.as_path())).then_some(path);
            }
        }
        if change.new.is_submodule() {
            return None;
        }
        // A file takes the place of this folder, so all that is in it goes.
        for entry in WalkDir::new(self.folder.join(&path)).sort_by_file_name() {
            let Ok(entry) = entry else { return Some(path) };
            let inside = entry.path().strip_prefix(&self.folder).ok()?;
            if !entry.file_type().is_dir() && !replaced.contains(inside) {
                return Some(inside.to_owned());
            }
        }
        None
    }
}

impl Change {
    /// An edited file at this path, above it or below it.
    fn edit_in_the_way(&self, edited: &BTreeSet<PathBuf>) -> Option<PathBuf> {
        let above = self.path.ancestors().find_map(|path| edited.get(path));
        let next = edited.range(self.path.clone()..).next();
        let below = next.filter(|path| path.starts_with(&self.path));
        above.or(below).cloned()
    }
}

/// The files with changes that are not committed, staged or not. One that was only deleted has nothing to lose.
pub(super) fn edited_files(cx: &Cx, folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let status = git_in(cx, folder).args(["status", "--porcelain", "-z", "--no-renames"]);
    let status = status.args(["--untracked-files=no", "--ignore-submodules"]).read()?.stdout;
    let entries = status.split('\0').filter(|entry| !entry.starts_with(" D"));
    Ok(entries.filter_map(|entry| entry.get(3..)).map(PathBuf::from).collect())
}
