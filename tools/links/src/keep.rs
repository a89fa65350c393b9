//! Keeping the person's files while links take their places.
//!
//! A file is kept by giving it a second name, so what a program writes to it meanwhile is kept too.
//! Only across filesystems is it copied, and then the original is compared last of all.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use dot_tree::{Dirs, locked};

use crate::swap::{BESIDE, links_in, make_folder};

/// Takes away what a swap has displaced, unless that has the only copy of something.
pub(crate) struct Rescue {
    backups: PathBuf,
    rescued: Mutex<Vec<PathBuf>>,
}

impl Rescue {
    pub(crate) fn new(backups: PathBuf) -> Self {
        Rescue { backups, rescued: Mutex::default() }
    }

    /// Where each thing that could not be thrown away now is.
    pub(crate) fn rescued(&self) -> Vec<PathBuf> {
        locked(&self.rescued).clone()
    }

    /// Frees the name `spare`, which has what was at `place`. `copy` is a file that should have the same bytes.
    pub(crate) fn clear(&self, spare: &Path, place: &Path, copy: Option<&Path>) -> io::Result<()> {
        let Ok(found) = spare.symlink_metadata() else { return Ok(()) };
        if found.is_dir() && links_in(spare).is_some() {
            return fs::remove_dir_all(spare);
        }
        let has_other_name = found.is_file() && found.nlink() > 1;
        let is_copied = |copy| found.is_file() && !is_open(&found) && starts_with(copy, spare);
        if found.is_symlink() || has_other_name || copy.is_some_and(is_copied) {
            return fs::remove_file(spare);
        }
        self.save(spare, place)
    }

    fn save(&self, spare: &Path, place: &Path) -> io::Result<()> {
        let number = locked(&self.rescued).len() + 1;
        let mut name = place.file_name().unwrap_or_default().to_owned();
        name.push(format!(
            ".kept-{}-{number}",
            self.backups.file_name().unwrap_or_default().display()
        ));
        Dirs::create(&self.backups).map_err(io::Error::other)?;
        let mut safe = self.backups.join(&name);
        if fs::rename(spare, &safe).is_err() {
            // A copy would lose what is still being written, so it stays on its own filesystem.
            safe = spare.with_file_name(name);
            fs::rename(spare, &safe)?;
        }
        locked(&self.rescued).push(safe);
        Ok(())
    }
}

/// Makes `kept` hold `file`. Returns false if it did already, as after a run that was killed.
pub(crate) fn keep(file: &Path, kept: &Path) -> io::Result<bool> {
    if let Ok(found) = kept.symlink_metadata() {
        let is_file_itself = kept.canonicalize()? == file.canonicalize()?;
        if found.is_file() && !is_file_itself && fs::read(kept)? == fs::read(file)? {
            return Ok(false);
        }
        return Err(io::Error::other(format!("{} already holds something else", kept.display())));
    }
    make_folders_like(kept, file)?;
    if fs::hard_link(file, kept).is_ok() {
        return Ok(true);
    }
    // Only a whole copy gets the name.
    let partial = kept.with_file_name(BESIDE);
    let _ = fs::remove_file(&partial);
    let copied = copy(file, &partial).and_then(|()| fs::rename(&partial, kept));
    copied.inspect_err(|_| drop(fs::remove_file(&partial)))?;
    sync_folder(kept).map(|()| true)
}

/// Makes `name` hold the file `kept`.
pub(crate) fn bring_back(kept: &Path, name: &Path) -> io::Result<()> {
    if !kept.symlink_metadata()?.is_file() {
        return Err(io::Error::other(format!("{} is no longer a plain file", kept.display())));
    }
    fs::hard_link(kept, name).or_else(|_| copy(kept, name))
}

pub(crate) fn sync_folder(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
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
    let mut original = File::open(from)?;
    let mut copy = File::options().write(true).create_new(true).mode(0o600).open(to)?;
    let facts = original.metadata()?;
    io::copy(&mut original, &mut copy)?;
    copy.set_permissions(facts.permissions())?;
    copy.set_modified(facts.modified()?)?;
    copy.sync_all()
}

/// Whether `file` has all of `start`. It may have been added to through its new name.
fn starts_with(file: &Path, start: &Path) -> bool {
    match (fs::read(file), fs::read(start)) {
        (Ok(file), Ok(start)) => file.starts_with(&start),
        _ => false,
    }
}

/// Whether one of the person's programs has the file open, and so may yet write to it.
fn is_open(file: &Metadata) -> bool {
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let mut descriptors =
        entries("/proc".into()).flat_map(|process| entries(process.path().join("fd")));
    descriptors.any(|descriptor| {
        let open = descriptor.path().metadata();
        open.is_ok_and(|open| open.dev() == file.dev() && open.ino() == file.ino())
    })
}
