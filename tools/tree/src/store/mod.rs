//! The SQLite database that holds what must be kept.

mod history;
mod run;

use std::cmp::Ordering;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior};

pub(crate) use history::UndoRow;
pub use history::{Filter, RunRecord, RunState};
pub(crate) use run::Run;

use crate::{Code, Dirs, Error, Result, locked};

const START_AFRESH: &str = "restore it from a backup, or move it aside to start a new history";
const BUSY_WAIT: Duration = Duration::from_secs(20);

/// One owner's tables: the statements that lead from nothing to today's. Only ever append to them.
pub struct Tables {
    pub owner: &'static str,
    pub migrations: &'static [&'static str],
}

/// The tool's database. It is created by the first write.
pub struct Store {
    connection: Mutex<Option<Connection>>,
    path: PathBuf,
    dirs: Dirs,
}

impl Store {
    pub(crate) fn new(dirs: &Dirs, tool: &str) -> Self {
        Store {
            connection: Mutex::default(),
            path: dirs.state(format!("{tool}.db")),
            dirs: dirs.clone(),
        }
    }

    pub fn path(&self) -> &std::path::Path {
        &self.path
    }

    /// Runs `work` on one consistent view of `tables`.
    pub fn read<T>(
        &self,
        tables: &Tables,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        if self.path.symlink_metadata().is_ok() {
            return self.transact(tables, TransactionBehavior::Deferred, work);
        }
        let empty = Connection::open_in_memory().and_then(|db| migrate(&db, tables).map(|()| db));
        empty.and_then(|db| work(&db)).map_err(|cause| store_error(&self.path, &cause))
    }

    /// The rows of one query, each as a tuple of its columns.
    pub fn rows<T>(&self, tables: &Tables, query: &str, params: impl Params) -> Result<Vec<T>>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
    {
        self.read(tables, |db| {
            db.prepare(query)?.query_map(params, |row| row.try_into())?.collect()
        })
    }

    /// Fails if the file is damaged, or is a newer release's.
    pub fn verify(&self) -> Result<()> {
        let verdict: Vec<(String,)> = self.rows(&history::TABLES, "PRAGMA quick_check(1)", ())?;
        match verdict.into_iter().find(|(verdict,)| verdict != "ok") {
            Some((why,)) => {
                Err(Error::new(Code::Store, format!("{} is damaged: {why}", self.path.display()))
                    .hint(START_AFRESH))
            }
            None => Ok(()),
        }
    }

    /// Runs one statement, and returns how many rows it changed.
    pub fn execute(&self, tables: &Tables, statement: &str, params: impl Params) -> Result<usize> {
        self.write(tables, |db| db.execute(statement, params))
    }

    /// Runs `work` as one transaction, which is on disk when this returns.
    pub fn write<T>(
        &self,
        tables: &Tables,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        Dirs::create_parent(&self.path)?;
        self.transact(tables, TransactionBehavior::Immediate, work)
    }

    fn transact<T>(
        &self,
        tables: &Tables,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let mut connection = locked(&self.connection);
        let attempt = || {
            let db = match &mut *connection {
                Some(db) => db,
                none => none.insert(Connection::open(&self.path)?),
            };
            db.busy_timeout(BUSY_WAIT)?;
            let behavior = match version(db, tables.owner)?.cmp(&tables.migrations.len()) {
                Ordering::Greater => return Ok(None),
                Ordering::Equal => behavior,
                Ordering::Less => TransactionBehavior::Immediate,
            };
            let transaction = db.transaction_with_behavior(behavior)?;
            migrate(&transaction, tables)?;
            let value = work(&transaction)?;
            transaction.commit().map(|()| Some(value))
        };
        attempt().map_err(|cause| store_error(&self.path, &cause))?.ok_or_else(|| {
            let message = format!("{} was written by a newer release", self.path.display());
            Error::new(Code::Store, message)
                .hint("install that release again; the file is untouched")
        })
    }
}

fn migrate(db: &Connection, tables: &Tables) -> rusqlite::Result<()> {
    for (done, migration) in (1..).zip(tables.migrations).skip(version(db, tables.owner)?) {
        db.execute_batch("CREATE TABLE IF NOT EXISTS versions (owner TEXT PRIMARY KEY, version INTEGER NOT NULL)")?;
        db.execute_batch(migration)?;
        db.execute("REPLACE INTO versions VALUES (?, ?)", (tables.owner, done))?;
    }
    Ok(())
}

fn version(db: &Connection, owner: &str) -> rusqlite::Result<usize> {
    // `table_exists` would go by the schema as this connection last saw it.
    if !db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'versions'")?.exists(())? {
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
        Some(DatabaseCorrupt | NotADatabase) => error.hint(START_AFRESH),
        _ => error.with_usual_hint(),
    }
}

/// A value that a column holds as JSON.
pub struct Json<T>(pub T);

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

/// Reads a column of seconds since 1970.
pub(crate) fn time(second: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(second).unwrap_or_default()
}
