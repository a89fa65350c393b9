//! What is in a home folder, as a value to compare.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Node {
    File(String),
    Link(PathBuf),
}

/// Files and links, by their paths in home.
pub(super) type Tree = BTreeMap<String, Node>;

/// All but git's and dot's own files.
pub(super) fn read(home: &Path) -> Tree {
    let mut tree = Tree::new();
    add(home, "", &[".cache", ".local", ".config/dot", ".dotfiles/.git"], &mut tree);
    tree
}

/// The lines of every file, backups included.
pub(super) fn all_lines(home: &Path) -> BTreeSet<String> {
    let mut tree = Tree::new();
    add(home, "", &[".dotfiles/.git"], &mut tree);
    let mut lines = BTreeSet::new();
    for node in tree.values() {
        if let Node::File(text) = node {
            lines.extend(text.lines().map(str::to_owned));
        }
    }
    lines
}

/// The paths at which two trees differ.
pub(super) fn differences(before: &Tree, after: &Tree) -> BTreeSet<String> {
    let paths = before.keys().chain(after.keys());
    paths.filter(|path| before.get(*path) != after.get(*path)).cloned().collect()
}

fn add(home: &Path, folder: &str, skipped: &[&str], tree: &mut Tree) {
    for entry in home.join(folder).read_dir().unwrap().map(Result::unwrap) {
        let inside = Path::new(folder).join(entry.file_name()).display().to_string();
        let kind = entry.file_type().unwrap();
        if skipped.contains(&inside.as_str()) {
            continue;
        }
        if kind.is_dir() {
            add(home, &inside, skipped, tree);
        } else if kind.is_symlink() {
            tree.insert(inside, Node::Link(entry.path().read_link().unwrap()));
        } else if let Ok(text) = fs::read_to_string(entry.path()) {
            tree.insert(inside, Node::File(text));
        }
    }
}
