//! How a directory is used. Stow is told that on its command line, so it has to be read off the disk.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use dot_tree::{Error, OrFail, Result};

use crate::files::Files;
use crate::ignore::Ignores;
use crate::layout::{WHOLE, renamed, same_file};

/// Hidden names that a repo has for its own sake, by how they start.
const OF_THE_REPO: [&str; 9] = [
    ".git",
    ".stow",
    ".DS_Store",
    ".editorconfig",
    ".pre-commit",
    ".vscode",
    ".idea",
    ".claude",
    ".env",
];

/// The packages in `dir`, which is [`WHOLE`] alone where it is used with `stow .`.
pub(crate) fn package_names(files: &Files, dir: &Path, target: &Path) -> Result<Vec<String>> {
    let has_dotfiles = |folder: &Path| has_dotfiles(files, folder);
    let children = files.children(dir).or_fail(format_args!("read {}", dir.display()))?;
    let mut folders: Vec<String> =
        children.into_iter().filter_map(|child| child.name.into_string().ok()).collect();
    folders.retain(|name| {
        !name.starts_with('.')
            && renamed(name.as_ref()).is_none_or(|_| has_dotfiles(&dir.join(name)))
            && files.is_dir(&dir.join(name))
    });
    folders.sort();
    let is_whole = if folders.iter().any(|name| has_link(&dir.join(name), target)) {
        false
    } else if has_link(dir, target) {
        !folders.iter().any(|name| has_dotfiles(&dir.join(name)) && !target.join(name).exists())
    } else if target.ends_with(".config") {
        !folders.iter().any(|name| dir.join(name).join(name).is_dir())
    } else {
        has_dotfiles(dir) && !folders.iter().any(|name| has_dotfiles(&dir.join(name)))
    };
    Ok(if is_whole { vec![WHOLE.to_owned()] } else { folders })
}

/// The names at the top of a repo that belong in home only if it is known to be for Stow: a `Makefile`, say.
pub(crate) fn repo_own(files: &Files, dir: &Path, target: &Path) -> BTreeSet<String> {
    const HIDDEN: [&str; 4] = [".github", ".gitlab-ci.yml", ".pre-commit-config.yaml", ".DS_Store"];
    if files.names(dir).any(|name| name.as_encoded_bytes().starts_with(b".stow")) {
        return BTreeSet::new();
    }
    let is_dotfile = |name: &str| {
        (name.starts_with('.') || renamed(name.as_ref()).is_some()) && !HIDDEN.contains(&name)
    };
    let is_linked = |name: &str| {
        let place = target.join(name);
        place.is_symlink() || (place.is_dir() && has_link(&dir.join(name), &place))
    };
    let names = files.names(dir).filter_map(|name| name.into_string().ok());
    let is_ignored = |name: &str| Ignores::Usual.cover(&format!("/{name}"));
    names.filter(|name| !is_dotfile(name) && !is_ignored(name) && !is_linked(name)).collect()
}

/// Whether Stow has been linking `dir` into `target`, as a whole or by its packages.
pub(crate) fn is_linked_into(dir: &Path, target: &Path) -> bool {
    has_link(dir, target) || names(dir).any(|name| has_link(&dir.join(name), target))
}

/// Refuses a source folder of chezmoi's, whose names would litter home. A person knows it as `name`.
pub(crate) fn expect_not_chezmoi(dir: &Path, name: &str) -> Result<()> {
    const STARTS: [&str; 3] = [".chezmoi", "dot_", "private_dot_"];
    let is_of_chezmoi = |name: OsString| {
        STARTS.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    };
    if !names(dir).any(is_of_chezmoi) {
        return Ok(());
    }
    Err(Error::failed(format!(
        "{name} is laid out for chezmoi, and links need one folder for each package"
    ))
    .hint("set it up with `chezmoi init --apply` and its URL; updates then keep it current"))
}

fn names(folder: &Path) -> impl Iterator<Item = OsString> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name())
}

fn is_of_the_repo(name: &OsString) -> bool {
    // `.gitconfig` is as common a dotfile as there is.
    name != ".gitconfig"
        && OF_THE_REPO.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

fn has_dotfiles(files: &Files, folder: &Path) -> bool {
    files.names(folder).any(|name| {
        (name.as_encoded_bytes().starts_with(b".") || renamed(&name).is_some())
            && !is_of_the_repo(&name)
    })
}

/// Whether anything in `folder` is linked at its place under `target`.
fn has_link(folder: &Path, target: &Path) -> bool {
    names(folder).filter(|name| !name.as_encoded_bytes().starts_with(b".stow")).any(|name| {
        let (source, place) = (
            folder.join(&name),
            target
                .join(renamed(&name).filter(|hidden| target.join(hidden).exists()).unwrap_or(name)),
        );
        if same_file(&source, &place) {
            place.is_symlink()
        } else {
            place.is_dir() && !source.is_symlink() && has_link(&source, &place)
        }
    })
}
