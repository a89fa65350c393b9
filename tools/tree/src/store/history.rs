//! Reading what was done.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Json, Store, Tables, time};
use crate::lock::Lock;
use crate::{Code, Error, Result, StepReport};

pub(super) const TABLES: Tables = Tables {
    owner: "history",
    migrations: &["
        CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            command TEXT NOT NULL,
            changed_by TEXT NOT NULL,
            line TEXT NOT NULL,
            origin TEXT NOT NULL,
            state TEXT NOT NULL,
            error TEXT,
            started_at INTEGER NOT NULL,
            ended_at INTEGER
        );
        CREATE TABLE steps (
            run INTEGER NOT NULL REFERENCES runs,
            number INTEGER NOT NULL,
            id TEXT NOT NULL,
            report TEXT NOT NULL,
            PRIMARY KEY (run, number)
        );
        CREATE TABLE subjects (
            subject TEXT NOT NULL COLLATE NOCASE,
            run INTEGER NOT NULL REFERENCES runs,
            PRIMARY KEY (subject, run)
        ) WITHOUT ROWID;
        CREATE TABLE undo (
            id INTEGER PRIMARY KEY,
            run INTEGER NOT NULL REFERENCES runs,
            step TEXT NOT NULL,
            item TEXT NOT NULL,
            data TEXT NOT NULL
        );
        CREATE INDEX undo_by_step ON undo (run, step);
    ", "
        CREATE TABLE undo_batches (id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, step TEXT NOT NULL, records TEXT NOT NULL);
        INSERT INTO undo_batches SELECT id, run, step, '[[' || json_quote(item) || ',' || data || ']]' FROM undo;
        DROP TABLE undo;
        CREATE INDEX undo_batches_by_step ON undo_batches (run, step);
    ", "
        -- The run whose step made this one. A follow-up used to be such a run too, with `run N` as its origin.
        ALTER TABLE runs ADD COLUMN parent INTEGER REFERENCES runs;
        UPDATE runs SET parent = CAST(substr(origin, 5) AS INTEGER) WHERE origin GLOB 'run [0-9]*';
        CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
        -- An undo goes backward. A redo, which is the undo of one, does not.
        ALTER TABLE runs ADD COLUMN backward INTEGER NOT NULL DEFAULT 0;
        UPDATE runs SET backward = 1 WHERE command = 'undo';
        -- All of it is back as it was; and the undo that did that, if one did.
        ALTER TABLE runs ADD COLUMN undone INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE runs ADD COLUMN undone_by INTEGER REFERENCES runs;
        -- The command that reads these records. By default it is the run's `changed_by`.
        ALTER TABLE undo_batches ADD COLUMN command TEXT;
    "],
};

/// A condition on a row of `runs`.
const HAS_RECORDS: &str = "(
    EXISTS (SELECT 1 FROM undo_batches WHERE run = runs.id)
    OR EXISTS (
        SELECT 1 FROM runs AS inside JOIN undo_batches ON run = inside.id WHERE inside.parent = runs.id
    )
)";

/// One call that changed something, tried to, or was refused.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunRecord {
    pub id: i64,
    /// The command's id.
    pub command: String,
    /// The call as a person would type it.
    pub line: String,
    /// Who made the call.
    pub origin: String,
    pub state: RunState,
    pub error: Option<String>,
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub ended_at: Option<Timestamp>,
    /// Some of it can be given to `undo`.
    pub undoable: bool,
    /// The run that took all of it back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone_by: Option<i64>,
    pub steps: Vec<StepReport>,
    /// The command whose records take it back: its own, or for an undo, the undone run's.
    #[serde(skip)]
    pub(crate) changed_by: String,
    /// It is an undo, and no redo.
    #[serde(skip)]
    pub(crate) backward: bool,
}

/// Each item's id, and what takes it back.
pub(super) type UndoBatch = Vec<(String, serde_json::Value)>;

pub(crate) struct UndoRow {
    /// `None` for the command that the run was changed by.
    pub(crate) command: Option<String>,
    pub(crate) step: String,
    pub(crate) item: String,
    pub(crate) data: serde_json::Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RunState {
    Running,
    Done,
    Failed,
    Interrupted,
    Refused,
}

impl RunState {
    pub(crate) fn after(error: Option<&Error>) -> Self {
        match error.map(|error| error.code) {
            None => RunState::Done,
            Some(Code::Interrupted) => RunState::Interrupted,
            Some(_) => RunState::Failed,
        }
    }
}

/// Which runs to read, newest first.
#[derive(Debug, Default)]
pub struct Filter<'a> {
    /// The id of an item, a step or a command, or an item's name.
    pub subject: Option<&'a str>,
    /// Only runs with a lower number.
    pub before: Option<i64>,
    pub limit: u32,
}

impl Store {
    pub fn runs(&self, filter: &Filter<'_>) -> Result<Vec<RunRecord>> {
        let ids = match filter.subject {
            Some(_) => {
                // A step with too many items to index has the empty subject, and is searched.
                "SELECT run FROM subjects WHERE subject = ?3 AND run < ?1
                 UNION SELECT run FROM subjects JOIN steps USING (run)
                     WHERE subject = '' AND run < ?1 AND instr(lower(report), lower(json_quote(?3)))
                 ORDER BY run DESC LIMIT ?2"
            }
            None => "SELECT id FROM runs WHERE ?3 IS NULL AND id < ?1 ORDER BY id DESC LIMIT ?2",
        };
        self.select(ids, (filter.before.unwrap_or(i64::MAX), filter.limit, filter.subject))
    }

    /// The runs that the steps of `run` made, oldest first.
    pub(crate) fn runs_inside(&self, run: i64) -> Result<Vec<RunRecord>> {
        let mut runs = self.select("SELECT id FROM runs WHERE parent = ?", [run])?;
        runs.reverse();
        Ok(runs)
    }

    /// The number of the last run below `before` whose changes still stand, and can be undone.
    pub(crate) fn last_not_undone(&self, before: i64) -> Result<Option<i64>> {
        let query = format!(
            "SELECT id FROM runs
             WHERE id < ? AND NOT backward AND NOT undone AND parent IS NULL AND {HAS_RECORDS}
             ORDER BY id DESC LIMIT 1"
        );
        self.read(&TABLES, |db| db.query_row(&query, [before], |row| row.get(0)).optional())
    }

    /// Notes that all of `run` is back as it was, so that a bare `undo` passes over it. `by` is the undo that
    /// did that, unless it was found to be so.
    pub(crate) fn mark_undone(&self, run: i64, by: Option<i64>) -> Result<()> {
        let mark = "UPDATE runs SET undone = 1, undone_by = coalesce(?, undone_by) WHERE id = ?";
        self.execute(&TABLES, mark, (by, run)).map(drop)
    }

    /// The runs after `run` that someone started, newest first, as far back as the last undo.
    pub(crate) fn runs_since(&self, run: i64) -> Result<Vec<RunRecord>> {
        let ids = "SELECT id FROM runs
            WHERE id > ?1 AND parent IS NULL AND id IN (SELECT run FROM steps WHERE run > ?1)
                AND id > (SELECT coalesce(max(id), 0) FROM runs WHERE id > ?1 AND backward)";
        self.select(ids, [run])
    }

    /// The runs whose numbers the query `ids` gives, newest first.
    fn select(&self, ids: &str, params: impl Params) -> Result<Vec<RunRecord>> {
        let query = format!(
            "SELECT *, {HAS_RECORDS} AS undoable FROM runs WHERE id IN ({ids}) ORDER BY id DESC"
        );
        self.read(&TABLES, |db| {
            db.prepare(&query)?.query_map(params, |row| self.record(db, row))?.collect()
        })
    }

    pub fn run(&self, id: i64) -> Result<Option<RunRecord>> {
        Ok(self
            .runs(&Filter { subject: None, before: Some(id + 1), limit: 1 })?
            .pop()
            .filter(|run| run.id == id))
    }

    /// What a run recorded, the latest first.
    pub(crate) fn undo_rows(&self, run: i64) -> Result<Vec<UndoRow>> {
        self.read(&TABLES, |db| {
            let mut query = db.prepare(
                "SELECT command, step, records FROM undo_batches WHERE run = ? ORDER BY id DESC",
            )?;
            let mut rows = Vec::new();
            for batch in query.query_map([run], |row| row.try_into())? {
                let (command, step, Json(records)): (Option<String>, String, Json<UndoBatch>) =
                    batch?;
                rows.extend(records.into_iter().rev().map(|(item, data)| UndoRow {
                    command: command.clone(),
                    step: step.clone(),
                    item,
                    data,
                }));
            }
            Ok(rows)
        })
    }

    fn record(&self, db: &Connection, row: &Row<'_>) -> rusqlite::Result<RunRecord> {
        let id = row.get("id")?;
        let state = match row.get::<_, Json<RunState>>("state")?.0 {
            RunState::Running if !Lock::is_held(&self.pulse(id)) => RunState::Interrupted,
            state => state,
        };
        let mut steps = db.prepare("SELECT report FROM steps WHERE run = ? ORDER BY number")?;
        let steps = steps.query_map([id], |row| Ok(row.get::<_, Json<StepReport>>(0)?.0))?;
        Ok(RunRecord {
            id,
            command: row.get("command")?,
            line: row.get("line")?,
            origin: row.get("origin")?,
            state,
            error: row.get("error")?,
            started_at: time(row.get("started_at")?),
            ended_at: row.get::<_, Option<i64>>("ended_at")?.map(time),
            undoable: row.get("undoable")?,
            undone_by: row.get("undone_by")?,
            backward: row.get("backward")?,
            changed_by: row.get("changed_by")?,
            steps: steps.collect::<rusqlite::Result<_>>()?,
        })
    }

    /// The file that a run keeps locked for as long as its process lives.
    pub(super) fn pulse(&self, run: i64) -> std::path::PathBuf {
        self.dirs.state(format!("locks/run-{run}"))
    }
}
