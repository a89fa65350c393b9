//! Moving clean submodules along with their repo, and naming the others.

use std::path::{Path, PathBuf};

use dot_tree::Result;

use super::changes::{Change, Changes, Entry, edited_files};
use super::connections::Permit;
use super::repo::{FETCH_QUIETLY, git_in, remote};
use crate::Cx;

/// Refuses to overwrite even an ignored file, and keeps what is staged. `git reset --keep` does neither.
pub(super) const CHECKOUT: [&str; 4] =
    ["checkout", "--quiet", "--no-overwrite-ignore", "--no-recurse-submodules"];

/// What becomes of the submodules, at any depth, when a repo moves.
#[derive(Default)]
pub(super) struct Submodules {
    /// Each comes before those inside it.
    pub(super) following: Vec<Follower>,
    left: Vec<Left>,
}

pub(super) struct Follower {
    pub(super) changes: Changes,
    commit: String,
}

struct Left {
    folder: PathBuf,
    why: String,
}

impl Submodules {
    /// Fetches the commits that they lack, and changes nothing else.
    pub(super) fn plan(cx: &Cx, parent: &Changes) -> Self {
        let mut plan = Submodules::default();
        for change in &parent.list {
            if !change.old.is_submodule() && !change.new.is_submodule() {
                continue;
            }
            let folder = parent.folder.join(&change.path);
            match fate(cx, &parent.folder, change) {
                Ok(Fate::Unaffected) => {}
                Ok(Fate::Follows(follower)) => {
                    let inner = Submodules::plan(cx, &follower.changes);
                    plan.following.push(follower);
                    plan.following.extend(inner.following);
                    plan.left.extend(inner.left);
                }
                Ok(Fate::Stays(why)) => plan.left.push(Left { folder, why }),
                Err(error) => plan.left.push(Left { folder, why: error.message }),
            }
        }
        plan
    }

    /// Moves those that follow. Returns a note on each that was left.
    pub(super) fn follow(self, cx: &Cx) -> Vec<String> {
        let mut left = self.left;
        for Follower { changes, commit } in self.following {
            let folder = changes.folder;
            if left.iter().any(|outer| folder.starts_with(&outer.folder)) {
                continue;
            }
            let checkout = git_in(cx, &folder).args(CHECKOUT).args(["--detach", &commit, "--"]);
            if let Err(error) = checkout.run() {
                left.push(Left { folder, why: error.message });
            }
        }
        let note = |Left { folder, why }| {
            format!("the submodule {} was left as it is: {why}", cx.dirs().short(&folder))
        };
        left.into_iter().map(note).collect()
    }
}

enum Fate {
    Unaffected,
    Follows(Follower),
    Stays(String),
}

fn fate(cx: &Cx, parent: &Path, change: &Change) -> Result<Fate> {
    let stays = |why: &str| Ok(Fate::Stays(why.to_owned()));
    let folder = parent.join(&change.path);
    if folder.is_symlink() || !folder.join(".git").exists() {
        if change.old.is_submodule() {
            return Ok(Fate::Unaffected);
        }
        return stays("it is new, and `git submodule update --init` clones it");
    }
    let Entry::Submodule(commit) = &change.new else { return stays("the repo no longer has it") };
    let head = git_in(cx, &folder).args(["rev-parse", "--verify", "HEAD"]).read()?.stdout;
    let head = head.trim();
    if head == commit {
        return Ok(Fate::Unaffected);
    }
    if change.old != Entry::Submodule(head.to_owned()) {
        return stays("it is on another commit than the repo had for it");
    }
    if !edited_files(cx, &folder)?.is_empty() {
        return stays("it has changes of yours");
    }
    if is_switched_off(cx, parent, &change.path)? {
        return stays("its `update` setting is `none`");
    }
    fetch(cx, &folder, commit)?;
    let changes = Changes::between(cx, &folder, head, commit)?;
    Ok(match changes.obstacle(cx)? {
        Some(why) => Fate::Stays(format!("it {why}")),
        None => Fate::Follows(Follower { changes, commit: commit.clone() }),
    })
}

/// Whether `submodule.NAME.update` is `none`. git copies that to the repo's config when it clones one.
fn is_switched_off(cx: &Cx, parent: &Path, path: &Path) -> Result<bool> {
    let config = git_in(cx, parent).args(["config", "-z"]).accept(&[0, 1]);
    let paths = config.clone().args(["--file=.gitmodules", "--get-regexp", r"\.path$"]).read()?;
    let mut entries = paths.stdout.split('\0').filter_map(|entry| entry.split_once(".path\n"));
    let Some((section, _)) = entries.find(|(_, value)| Path::new(value) == path) else {
        return Ok(false);
    };
    let setting = config.args(["--get", &format!("{section}.update")]).read()?;
    Ok(setting.stdout == "none\0")
}

fn fetch(cx: &Cx, folder: &Path, commit: &str) -> Result<()> {
    let lookup = git_in(cx, folder).args(["cat-file", "-e", commit]).accept(&[]);
    if lookup.read()?.code() == Some(0) {
        return Ok(());
    }
    let remotes = git_in(cx, folder).arg("remote").read()?.stdout;
    let origin = remotes.lines().find(|name| *name == "origin");
    let origin = origin.or(remotes.lines().next()).unwrap_or("origin");

    let _permit = Permit::wait(cx, folder.to_owned(), origin)?;
    let fetch = git_in(cx, folder).args(FETCH_QUIETLY).args(["--", origin]);
    // Older servers give only branches, not a commit by its name.
    remote(fetch.clone().arg(commit))
        .or_else(|_| remote(fetch.arg("+refs/heads/*:refs/dot/-branches/*")))
        .map(drop)
}
