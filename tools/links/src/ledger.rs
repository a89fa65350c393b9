//! What linking has to remember: the folders that links were put in, to look there for dead ones and to
//! remove them once empty; and the packages that this machine has taken, even while they have no link.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dot_tree::{Result, Tables};

use crate::Cx;

const TABLES: Tables = Tables {
    owner: "links",
    migrations: &[
        "CREATE TABLE link_folders (path TEXT PRIMARY KEY, made INTEGER NOT NULL) WITHOUT ROWID",
        "CREATE TABLE link_packages (name TEXT PRIMARY KEY) WITHOUT ROWID",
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

pub(crate) fn packages(cx: &Cx) -> Result<BTreeSet<String>> {
    let rows: Vec<(String,)> = cx.store().rows(&TABLES, "SELECT name FROM link_packages", ())?;
    Ok(rows.into_iter().map(|(name,)| name).collect())
}

pub(crate) fn add_packages<'a>(cx: &Cx, names: impl Iterator<Item = &'a String>) -> Result<()> {
    let known = packages(cx)?;
    let new = names.filter(|name| !known.contains(*name));
    for_each_package(cx, "INSERT OR IGNORE INTO link_packages VALUES (?)", new.collect())
}

pub(crate) fn forget_packages<'a>(cx: &Cx, names: impl Iterator<Item = &'a String>) -> Result<()> {
    for_each_package(cx, "DELETE FROM link_packages WHERE name = ?", names.collect())
}

fn for_each_package(cx: &Cx, statement: &str, names: Vec<&String>) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    cx.store().write(&TABLES, |db| {
        let mut statement = db.prepare(statement)?;
        names.into_iter().try_for_each(|name| statement.execute([name]).map(drop))
    })
}
