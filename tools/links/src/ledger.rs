//! What linking has to remember: the folders that links were put in, to look there for dead ones and to
//! remove them once empty; and the packages that this machine has taken, even while they have no link.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dot_tree::{Json, Result, Tables};
use serde::{Deserialize, Serialize};

use crate::Cx;

const TABLES: Tables = Tables {
    owner: "links",
    migrations: &[
        "CREATE TABLE link_folders (path TEXT PRIMARY KEY, made INTEGER NOT NULL) WITHOUT ROWID",
        "CREATE TABLE link_packages (name TEXT PRIMARY KEY, standing TEXT NOT NULL) WITHOUT ROWID",
    ],
};

/// Each folder, and whether we made it.
pub(crate) fn folders(cx: &Cx) -> Result<BTreeMap<PathBuf, bool>> {
    let rows: Vec<(String, bool)> = cx.store().rows(&TABLES, "SELECT * FROM link_folders", ())?;
    Ok(rows.into_iter().map(|(path, made)| (path.into(), made)).collect())
}

/// Call it before making those that are not there yet.
pub(crate) fn add<'a>(cx: &Cx, folders: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    cx.store().write(&TABLES, |db| {
        let mut add = db.prepare(
            "INSERT INTO link_folders VALUES (?1, ?2) ON CONFLICT DO UPDATE SET made = 1 WHERE ?2",
        )?;
        folders.into_iter().try_for_each(|folder| {
            add.execute((folder.to_string_lossy(), !folder.is_dir())).map(drop)
        })
    })
}

pub(crate) fn add_unknown(cx: &Cx, mut folders: BTreeSet<&Path>) -> Result<()> {
    let known = self::folders(cx)?;
    folders.retain(|folder| !known.contains_key(*folder) && folder.to_str().is_some());
    if folders.is_empty() { Ok(()) } else { add(cx, folders) }
}

/// Removes those of `folders` that we made and that are empty. They come deepest first.
pub(crate) fn remove_empty<'a>(cx: &Cx, emptied: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let known = folders(cx)?;
    let gone = emptied
        .into_iter()
        .filter(|folder| known.get(*folder) == Some(&true) && std::fs::remove_dir(folder).is_ok());
    cx.store().write(&TABLES, |db| {
        let mut forget = db.prepare("DELETE FROM link_folders WHERE path = ?")?;
        gone.into_iter().try_for_each(|folder| forget.execute([folder.to_string_lossy()]).map(drop))
    })
}

/// What is known of a package, beside whether it has a link now.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Standing {
    /// It is wanted, and has had no link yet: something is in the way, or the run was killed.
    Waiting,
    Linked,
    /// The person took it away by name.
    Removed,
}

pub(crate) fn packages(cx: &Cx) -> Result<BTreeMap<String, Standing>> {
    let rows: Vec<(String, Json<Standing>)> =
        cx.store().rows(&TABLES, "SELECT * FROM link_packages", ())?;
    Ok(rows.into_iter().map(|(name, standing)| (name, standing.0)).collect())
}

/// Stores each standing that is news. `None` forgets the package.
pub(crate) fn set_packages(
    cx: &Cx,
    mut standings: BTreeMap<String, Option<Standing>>,
) -> Result<()> {
    let known = packages(cx)?;
    standings.retain(|name, standing| match (known.get(name), standing) {
        (Some(Standing::Linked), Some(Standing::Waiting)) => false,
        (known, standing) => known != standing.as_ref(),
    });
    if standings.is_empty() {
        return Ok(());
    }
    cx.store().write(&TABLES, |db| {
        for (name, standing) in standings {
            match standing {
                Some(standing) => {
                    db.execute("REPLACE INTO link_packages VALUES (?, ?)", (name, Json(standing)))?
                }
                None => db.execute("DELETE FROM link_packages WHERE name = ?", [name])?,
            };
        }
        Ok(())
    })
}
