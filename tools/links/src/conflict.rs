//! What stands in a link's way.

use std::path::{Path, PathBuf};

use diffy::DiffOptions;
use dot_tree::secrets::redact;
use dot_tree::{Item, quote};

use crate::Layout;
use crate::perform::backup_of;
use crate::swap::{Entry, Swap};

const LARGEST_COMPARED: u64 = 256 << 10;
const DIFF_LINES: usize = 60;

pub(crate) struct Conflict {
    pub(crate) item: Item,
    pub(crate) path: PathBuf,
    /// What a package has for it.
    pub(crate) source: PathBuf,
    pub(crate) obstacle: Obstacle,
}

/// Each that can be replaced comes with its replacement.
pub(crate) enum Obstacle {
    File(Entry),
    Link(PathBuf, Entry),
    /// Why not even `--replace` helps.
    Fixed(String),
    /// The names of the packages that all have it.
    Clash(Vec<String>),
}

impl Conflict {
    pub(crate) fn explained(&self) -> Item {
        let reason = match &self.obstacle {
            Obstacle::File(_) => "a file is in the way".to_owned(),
            Obstacle::Link(destination, _) => {
                format!("a link to {} is in the way", destination.display())
            }
            Obstacle::Fixed(why) => why.clone(),
            Obstacle::Clash(names) => {
                format!("it is in {}; keep one in `links.packages`", names.join(" and "))
            }
        };
        Item { reason: Some(reason), ..self.item.clone() }
    }

    /// What `--replace` does about it. A file goes under `backups`.
    pub(crate) fn replacement(&self, backups: &Path) -> Option<Swap> {
        let (from, to) = match &self.obstacle {
            Obstacle::File(to) => (Entry::File { kept: backup_of(&self.item, backups) }, to),
            Obstacle::Link(destination, to) => (Entry::Link(destination.clone()), to),
            Obstacle::Fixed(_) | Obstacle::Clash(_) => return None,
        };
        Some(Swap { path: self.path.clone(), from, to: to.clone() })
    }

    /// How replacing would change the file's text.
    pub(crate) fn diff(&self, layout: &Layout) -> Option<String> {
        if matches!(self.obstacle, Obstacle::Clash(_)) {
            return None;
        }
        let here = layout.name(&self.path);
        let there = layout.name(&self.source);
        let read = |path: &Path| {
            path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_COMPARED)?;
            std::fs::read(path).ok()
        };
        let (old, new) = (read(&self.path)?, read(&self.source)?);
        let by_hand = format!(
            "diff {} {}",
            quote(&self.path.to_string_lossy()),
            quote(&self.source.to_string_lossy())
        );
        // A diff reaches agents and logs, so it leaves out what the person keeps from other users.
        let private = layout.is_private(&self.path) || layout.is_private(&self.source);
        Some(match (str::from_utf8(&old), str::from_utf8(&new)) {
            _ if old == new => format!("({here} is the same as {there})\n"),
            (Ok(old), Ok(new)) if !private && redact(old) == redact(new) => {
                format!("({here} differs only in a secret: {by_hand})\n")
            }
            (Ok(old), Ok(new)) if !private => {
                let whole = DiffOptions::new()
                    .set_original_filename(here)
                    .set_modified_filename(there)
                    // Whole, since a part of a private key may not be known for one.
                    .create_patch(&redact(old), &redact(new))
                    .to_string();
                let mut lines = whole.split_inclusive('\n');
                let start: String = lines.by_ref().take(DIFF_LINES).collect();
                if lines.next().is_some() {
                    format!("{start}(for the rest: {by_hand})\n")
                } else {
                    start
                }
            }
            _ => format!(
                "({here} differs, and is {}: {by_hand})\n",
                if private { "private" } else { "not text" }
            ),
        })
    }
}
