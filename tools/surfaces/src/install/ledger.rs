//! The record of what was put where. It is written before the file is.

use std::path::PathBuf;

use dot_tree::{Json, Result, Tables};
use serde::{Deserialize, Serialize};

use super::Piece;
use crate::Cx;

const TABLES: Tables = Tables {
    owner: "install",
    migrations: &["
        CREATE TABLE placed (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, record TEXT NOT NULL);
        CREATE TABLE placed_folders (path TEXT PRIMARY KEY);
    "],
};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Placed {
    #[serde(skip)]
    pub(super) id: i64,
    pub(super) piece: Piece,
    /// Exactly what was inserted.
    pub(super) text: String,
    /// How many of the objects around a key were made for it.
    pub(super) made_levels: usize,
    pub(super) made_file: bool,
    /// Where this program was, if the piece names it.
    #[serde(default)]
    pub(super) program: Option<PathBuf>,
}

/// In the order in which they were placed.
pub(super) fn placed(cx: &Cx, owner: &str) -> Result<Vec<Placed>> {
    select(cx, "SELECT id, record FROM placed WHERE owner = ? ORDER BY id", owner)
}

pub(super) fn placed_by_others(cx: &Cx, owner: &str) -> Result<Vec<Placed>> {
    select(cx, "SELECT id, record FROM placed WHERE owner != ? ORDER BY id", owner)
}

fn select(cx: &Cx, query: &str, owner: &str) -> Result<Vec<Placed>> {
    cx.store().read(&TABLES, |db| {
        db.prepare(query)?
            .query_map([owner], |row| {
                Ok(Placed { id: row.get(0)?, ..row.get::<_, Json<Placed>>(1)?.0 })
            })?
            .collect()
    })
}

/// Returns the record's id.
pub(super) fn add(cx: &Cx, owner: &str, placed: &Placed, new_folders: &[PathBuf]) -> Result<i64> {
    cx.store().write(&TABLES, |db| {
        db.execute("INSERT INTO placed (owner, record) VALUES (?, ?)", (owner, Json(placed)))?;
        let id = db.last_insert_rowid();
        for folder in new_folders {
            db.execute("REPLACE INTO placed_folders VALUES (?)", [Json(folder)])?;
        }
        Ok(id)
    })
}

pub(super) fn forget(cx: &Cx, placed: &Placed) -> Result<()> {
    cx.store().execute(&TABLES, "DELETE FROM placed WHERE id = ?", [placed.id]).map(drop)
}

/// Removes the folders that were made for pieces, once nothing is in them.
pub(super) fn remove_empty_folders(cx: &Cx) -> Result<()> {
    cx.store().write(&TABLES, |db| {
        let mut query = db.prepare("SELECT path FROM placed_folders ORDER BY length(path) DESC")?;
        let folders: Vec<Json<PathBuf>> =
            query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        for folder in folders
            .iter()
            .filter(|folder| std::fs::remove_dir(&folder.0).is_ok() || !folder.0.exists())
        {
            db.execute("DELETE FROM placed_folders WHERE path = ?", [folder])?;
        }
        Ok(())
    })
}
