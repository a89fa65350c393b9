//! Replacing what is at one path, so that a kill at any moment leaves either the old or the new.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::keep::{self, Rescue};
use crate::layout::same_file;

/// The name under which something is built beside its place. What it replaces then has that name.
pub(crate) const BESIDE: &str = ".dot-links-swap";
/// Their programs refuse to work if others can look inside, and git keeps no modes.
const PRIVATE_FOLDERS: [&str; 2] = [".ssh", ".gnupg"];

/// A folder's links by their paths in it, in order. One with no destination is an empty folder.
pub(crate) type Links = Vec<(PathBuf, Option<PathBuf>)>;

/// What is at a path. History stores these, so variants are only ever added.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Entry {
    Absent,
    Link(PathBuf),
    /// A plain file, which is at `kept` while it is not here.
    File {
        kept: PathBuf,
    },
    /// A folder with nothing but links in it.
    Folder(Links),
    /// Whatever a killed run left at [`BESIDE`].
    Leftover,
    /// A second name, which a killed run left, for the file at this path.
    Twin(PathBuf),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Swap {
    pub(crate) path: PathBuf,
    pub(crate) from: Entry,
    pub(crate) to: Entry,
}

impl Entry {
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        match self {
            Entry::Absent => {
                path.symlink_metadata().is_err_and(|cause| cause.kind() == ErrorKind::NotFound)
            }
            Entry::Link(destination) => path.read_link().is_ok_and(|found| found == *destination),
            Entry::File { .. } => path.symlink_metadata().is_ok_and(|found| found.is_file()),
            Entry::Folder(links) => links_in(path).is_some_and(|found| found == *links),
            Entry::Leftover => path.ends_with(BESIDE),
            Entry::Twin(other) => {
                path.symlink_metadata().is_ok_and(|found| found.nlink() > 1)
                    && same_file(path, other)
            }
        }
    }

    pub(crate) fn kept(&self) -> Option<&PathBuf> {
        if let Entry::File { kept } = self { Some(kept) } else { None }
    }

    fn build(&self, at: &Path, for_path: &Path) -> io::Result<()> {
        match self {
            Entry::Absent | Entry::Leftover | Entry::Twin(_) => Ok(()),
            Entry::Link(destination) => symlink(destination, at),
            Entry::File { kept } => keep::bring_back(kept, at),
            Entry::Folder(links) => {
                DirBuilder::new().mode(folder_mode(for_path)).create(at)?;
                links.iter().try_for_each(|(inside, destination)| {
                    let path = at.join(inside);
                    make_folder(path.parent().filter(|_| destination.is_some()).unwrap_or(&path))?;
                    destination.iter().try_for_each(|destination| symlink(destination, &path))
                })
            }
        }
    }
}

impl Swap {
    pub(crate) fn reversed(self) -> Swap {
        Swap { path: self.path, from: self.to, to: self.from }
    }

    /// Its folder must exist.
    pub(crate) fn perform(&self, rescue: &Rescue) -> io::Result<()> {
        let Swap { path, from, to } = self;
        match (from, to) {
            (Entry::Absent, Entry::Link(destination)) => return symlink(destination, path),
            _ if !from.is_at(path) => return Err(io::Error::other("it has just been changed")),
            (Entry::Leftover | Entry::Twin(_), _) => return rescue.clear(path, path, None),
            (Entry::Folder(links), Entry::Absent) if links.is_empty() => {
                return fs::remove_dir(path);
            }
            _ => {}
        }
        let beside = path.with_file_name(BESIDE);
        rescue.clear(&beside, &beside, None)?;
        if let Err(cause) = self.put_in_place(&beside) {
            // What is there is only what was just built.
            let _ = fs::remove_file(&beside).or_else(|_| fs::remove_dir_all(&beside));
            return Err(cause);
        }
        // Whatever had the name at the last moment is looked at now, when nothing else can reach it.
        rescue.clear(&beside, path, from.kept().map(PathBuf::as_path))?;
        match to.kept() {
            Some(kept) if path.metadata()?.nlink() > 1 => rescue.clear(kept, path, None),
            Some(copied) => {
                keep::sync_folder(path).and_then(|()| rescue.clear(copied, path, Some(path)))
            }
            None => Ok(()),
        }
    }

    /// Builds the new entry at `beside`, and has it trade places with the old.
    fn put_in_place(&self, beside: &Path) -> io::Result<()> {
        let Swap { path, from, to } = self;
        to.build(beside, path)?;
        let newly_kept = match from.kept() {
            Some(kept) if keep::keep(path, kept)? => Some(kept),
            _ => None,
        };
        let flags =
            if *from == Entry::Absent { RenameFlags::NOREPLACE } else { RenameFlags::EXCHANGE };
        let placed = match to {
            Entry::Absent => fs::rename(path, beside),
            _ => match renameat_with(CWD, beside, CWD, path, flags) {
                // NFS has neither flag.
                Err(Errno::INVAL) => fs::rename(beside, path),
                placed => Ok(placed?),
            },
        };
        if let (Err(_), Some(kept)) = (&placed, newly_kept) {
            fs::remove_file(kept)?;
        }
        placed
    }
}

/// What is in a real folder, if that is only links and folders.
pub(crate) fn links_in(folder: &Path) -> Option<Links> {
    folder.symlink_metadata().ok().filter(fs::Metadata::is_dir)?;
    let mut links = Links::new();
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let entry = entry.ok()?;
        let inside = entry.path().strip_prefix(folder).ok()?;
        // The folder before it turns out not to be empty.
        links.pop_if(|(last, _)| inside.starts_with(last));
        links.push((
            inside.to_owned(),
            if entry.file_type().is_dir() { None } else { Some(entry.path().read_link().ok()?) },
        ));
    }
    Some(links)
}

pub(crate) fn make_folder(folder: &Path) -> io::Result<()> {
    let make = || match DirBuilder::new().mode(folder_mode(folder)).create(folder) {
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(()),
        made => made,
    };
    match (make(), folder.parent()) {
        (Err(cause), Some(parent)) if cause.kind() == ErrorKind::NotFound => {
            make_folder(parent).and_then(|()| make())
        }
        (made, _) => made,
    }
}

fn folder_mode(folder: &Path) -> u32 {
    if PRIVATE_FOLDERS.iter().any(|name| folder.ends_with(name)) { 0o700 } else { 0o777 }
}
