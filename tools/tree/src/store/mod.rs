//! The SQLite database that holds what must be kept.

mod history;
mod run;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};

pub use history::{Filter, RunRecord, RunState};
pub(crate) use run::Run;

use crate::{Code, Dirs, Error, Result};

const BUSY_WAIT: Duration = Duration::from_secs(20);

/// One owner's tables: the statements that lead from nothing to today's. Only ever append.
pub(crate) struct Tables {
    pub(crate) owner: &'static str,
    pub(crate) migrations: &'static [&'static str],
}

pub struct Store {
    connection: Mutex<Connection>,
    path: PathBuf,
    dirs: Dirs,
}

impl Store {
    pub(crate) fn open(dirs: &Dirs, tool: &str) -> Result<Self> {
        let path = dirs.state(format!("{tool}.db"));
        Dirs::create_parent(&path)?;
        let connection =
            Connection::open(&path).and_then(|db| db.busy_timeout(BUSY_WAIT).map(|()| db));
        let connection = Mutex::new(connection.map_err(|cause| store_error(&path, &cause))?);
        let store = Store { connection, path, dirs: dirs.clone() };
        store.migrate(&history::TABLES)?;
        Ok(store)
    }

    fn migrate(&self, tables: &Tables) -> Result<()> {
        let known = tables.migrations.len();
        let found = self.read(|db| version(db, tables.owner))?;
        if found > known {
            let message = format!("{} was written by a newer release", self.path.display());
            return Err(Error::new(Code::Store, message)
                .hint("install that release again; the file is untouched"));
        }
        if found == known {
            return Ok(());
        }
        self.write(|db| {
            // Another process may have got here first.
            let found = version(db, tables.owner)?;
            db.execute_batch("CREATE TABLE IF NOT EXISTS versions (owner TEXT PRIMARY KEY, version INTEGER NOT NULL)")?;
            tables.migrations.iter().skip(found).try_for_each(|migration| db.execute_batch(migration))?;
            db.execute("REPLACE INTO versions VALUES (?, ?)", (tables.owner, known.max(found) as i64)).map(drop)
        })
    }

    /// Runs `work` on one consistent view of the database.
    fn read<T>(&self, work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, work)
    }

    /// Runs `work` as one transaction, which is on disk when this returns.
    fn write<T>(&self, work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<T> {
        self.transact(TransactionBehavior::Immediate, work)
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let result = connection.transaction_with_behavior(behavior).and_then(|transaction| {
            let value = work(&transaction)?;
            transaction.commit().map(|()| value)
        });
        result.map_err(|cause| store_error(&self.path, &cause))
    }
}

fn version(db: &Connection, owner: &str) -> rusqlite::Result<usize> {
    if !db.table_exists(None, "versions")? {
        return Ok(0);
    }
    let found = db.query_row("SELECT version FROM versions WHERE owner = ?", [owner], |row| {
        row.get::<_, u32>(0)
    });
    Ok(found.optional()?.unwrap_or(0) as usize)
}

fn store_error(path: &std::path::Path, cause: &rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
    let error = Error::new(Code::Store, format!("cannot use {}: {cause}", path.display()));
    match cause.sqlite_error_code() {
        Some(DatabaseCorrupt | NotADatabase) => {
            error.hint("restore it from a backup, or move it aside to start a new history")
        }
        _ => error,
    }
}

/// A value that a column holds as JSON.
struct Json<T>(T);

impl<T: serde::Serialize> rusqlite::ToSql for Json<T> {
    fn to_sql(&self, column: rusqlite::types::Assign<'_>) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?.to_sql(column)
    }
}

impl<T: serde::de::DeserializeOwned> rusqlite::types::FromSql for Json<T> {
    fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Json)
            .map_err(rusqlite::types::FromSqlError::other)
    }
}
