//! The repo's files: as they are, or as a pull that is being planned will leave them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use dot_tree::{FileChanges, OrFail, Result};
use path_clean::PathClean;

use crate::layout::same_file;

#[derive(Default)]
pub(crate) struct Files {
    added: BTreeSet<PathBuf>,
    removed: BTreeSet<PathBuf>,
    links: BTreeMap<PathBuf, PathBuf>,
    texts: BTreeMap<PathBuf, String>,
}

/// Something in a folder.
pub(crate) struct Child {
    pub(crate) name: OsString,
    /// A link to a folder is none.
    pub(crate) is_folder: bool,
}

impl Files {
    pub(crate) fn after(changes: &FileChanges) -> Self {
        Files {
            added: changes.added.iter().cloned().collect(),
            removed: changes.removed.iter().cloned().collect(),
            links: changes.links.clone(),
            texts: changes.texts.clone(),
        }
    }

    pub(crate) fn children(&self, folder: &Path) -> io::Result<Vec<Child>> {
        let mut arriving: BTreeMap<OsString, bool> = BTreeMap::new();
        for file in below(&self.added, folder) {
            let mut names = file.strip_prefix(folder).unwrap_or(file).iter();
            if let Some(name) = names.next() {
                arriving.insert(name.to_owned(), names.next().is_some());
            }
        }
        let mut children = Vec::new();
        match folder.read_dir() {
            Err(cause) if is_absence(&cause) && !arriving.is_empty() => {}
            entries => {
                for entry in entries? {
                    let entry = entry?;
                    let name = entry.file_name();
                    if !arriving.contains_key(&name) && !self.leaves(folder, &name) {
                        children.push(Child { name, is_folder: entry.file_type()?.is_dir() });
                    }
                }
            }
        }
        children.extend(arriving.into_iter().map(|(name, is_folder)| Child { name, is_folder }));
        Ok(children)
    }

    /// The names in `folder`, or none if it cannot be read.
    pub(crate) fn names(&self, folder: &Path) -> impl Iterator<Item = OsString> + use<> {
        self.children(folder).unwrap_or_default().into_iter().map(|child| child.name)
    }

    /// One of Stow's files, if it is there. The one at home may be a link into the repo.
    pub(crate) fn text(&self, file: &Path) -> Result<Option<String>> {
        let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        let bytes = match self.texts.get(&real) {
            Some(text) => text.clone().into_bytes(),
            None if self.is_absent(&real) || !real.exists() => return Ok(None),
            None => std::fs::read(file).or_fail(format_args!("read {}", file.display()))?,
        };
        Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }

    pub(crate) fn is_link(&self, path: &Path) -> bool {
        self.links.contains_key(path) || (!self.added.contains(path) && path.is_symlink())
    }

    /// Whether two paths lead to one file, as when one package shares it with another by a link.
    pub(crate) fn are_same(&self, a: &Path, b: &Path) -> bool {
        let follow = |path: &Path| match self.links.get(path) {
            Some(destination) => path.with_file_name(destination).clean(),
            None => path.to_owned(),
        };
        let a = follow(a);
        let b = follow(b);
        a == b || same_file(&a, &b)
    }

    /// Whether it is a folder, or a link to one.
    pub(crate) fn is_dir(&self, path: &Path) -> bool {
        below(&self.added, path).next().is_some()
            || (!self.added.contains(path) && path.is_dir() && !self.is_removed(path))
    }

    /// Whether there is certainly nothing at `path`.
    pub(crate) fn is_absent(&self, path: &Path) -> bool {
        if self.added.contains(path) || below(&self.added, path).next().is_some() {
            return false;
        }
        self.is_removed(path) || path.symlink_metadata().is_err_and(|cause| is_absence(&cause))
    }

    fn leaves(&self, folder: &Path, name: &OsString) -> bool {
        !self.removed.is_empty() && self.is_removed(&folder.join(name))
    }

    /// git removes a folder with its last file.
    fn is_removed(&self, path: &Path) -> bool {
        let loses_files = below(&self.removed, path).next().is_some();
        self.removed.contains(path) || (loses_files && self.names(path).next().is_none())
    }
}

fn below<'a>(files: &'a BTreeSet<PathBuf>, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
    let after = files.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
    after.take_while(move |file| file.starts_with(folder))
}

fn is_absence(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
