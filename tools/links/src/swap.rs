//! Replacing what is at one path, so that a kill at any moment leaves either the old or the new.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

/// The name under which something is built beside its place. What is there is never an only copy.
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
        }
    }

    pub(crate) fn kept(&self) -> Option<&PathBuf> {
        if let Entry::File { kept } = self { Some(kept) } else { None }
    }

    fn build(&self, at: &Path, for_path: &Path) -> io::Result<()> {
        match self {
            Entry::Absent | Entry::Leftover => Ok(()),
            Entry::Link(destination) => symlink(destination, at),
            Entry::File { kept } => copy(kept, at),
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
    pub(crate) fn perform(&self) -> io::Result<()> {
        let Swap { path, from, to } = self;
        match (from, to) {
            (Entry::Absent, Entry::Link(destination)) => return symlink(destination, path),
            _ if !from.is_at(path) => return Err(io::Error::other("it has just been changed")),
            (Entry::Link(_) | Entry::Leftover, Entry::Absent) => return clear(path),
            (Entry::Folder(links), Entry::Absent) if links.is_empty() => {
                return fs::remove_dir(path);
            }
            (Entry::File { kept }, _) => keep(path, kept)?,
            _ => {}
        }
        let beside = path.with_file_name(BESIDE);
        clear(&beside)?;
        let placed = to.build(&beside, path).and_then(|()| match (from, to) {
            (_, Entry::Absent) => fs::rename(path, &beside),
            (Entry::Folder(_), _) | (Entry::Link(_) | Entry::File { .. }, Entry::Folder(_)) => {
                Ok(renameat_with(CWD, &beside, CWD, path, RenameFlags::EXCHANGE)?)
            }
            _ => fs::rename(&beside, path),
        });
        placed.and(clear(&beside))?;
        match to {
            Entry::File { kept } => sync_folder(path).and_then(|()| fs::remove_file(kept)),
            _ => Ok(()),
        }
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

/// Puts a whole copy of `file` on disk at `kept`, where a killed run may already have.
fn keep(file: &Path, kept: &Path) -> io::Result<()> {
    if kept.symlink_metadata().is_ok() {
        let same = !kept.is_symlink() && fs::read(kept)? == fs::read(file)?;
        return if same {
            Ok(())
        } else {
            Err(io::Error::other(format!("{} already holds something else", kept.display())))
        };
    }
    let beside = kept.with_file_name(BESIDE);
    make_folders_like(kept, file)?;
    clear(&beside)?;
    copy(file, &beside).and_then(|()| fs::rename(&beside, kept)).and(clear(&beside))?;
    sync_folder(kept)
}

/// Makes the folders above `kept` no more open than those above `file`, which may be all that guards it.
fn make_folders_like(kept: &Path, file: &Path) -> io::Result<()> {
    let missing: Vec<(&Path, &Path)> = kept
        .ancestors()
        .zip(file.ancestors())
        .skip(1)
        .take_while(|(folder, _)| !folder.exists())
        .collect();
    missing.last().and_then(|(top, _)| top.parent()).map_or(Ok(()), make_folder)?;
    missing.iter().rev().try_for_each(|(folder, model)| {
        DirBuilder::new().mode(model.metadata()?.mode() & 0o777 | 0o700).create(folder)
    })
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let (mut original, mut copy) =
        (File::open(from)?, File::options().write(true).create_new(true).mode(0o600).open(to)?);
    let facts = original.metadata()?;
    io::copy(&mut original, &mut copy)?;
    copy.set_permissions(facts.permissions())?;
    copy.set_modified(facts.modified()?)?;
    copy.sync_all()
}

fn sync_folder(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

/// Removes a link, a file, or a folder of links. A file inside a folder is someone's own, and stops it.
fn clear(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        Ok(_) if links_in(path).is_some() => fs::remove_dir_all(path),
        Ok(_) => Err(io::Error::other(format!("{} has files in it", path.display()))),
    }
}
