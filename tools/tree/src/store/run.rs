//! Writing history as a run goes, so that a kill loses at most the step in hand.

use std::path::PathBuf;

use jiff::Timestamp;
use rusqlite::Connection;
use serde::Serialize;

use super::history::{TABLES, UndoBatch};
use super::{Json, RunState, Store};
use crate::lock::Lock;
use crate::{Context, Error, Result, StepReport};

/// How many runs keep their logs.
const LOGS_KEPT: i64 = 500;
/// The items of a larger step are not indexed one by one.
const MOST_INDEXED: usize = 500;
const ADD_UNDO: &str = "INSERT INTO undo_batches (run, command, step, records) VALUES (?, ?, ?, ?)";

pub(crate) struct Run<'a> {
    pub(crate) id: i64,
    store: &'a Store,
    _pulse: Option<Lock>,
}

impl<'a> Run<'a> {
    pub(crate) fn begin(context: Context<'a>) -> Result<Self> {
        let store = context.store();
        let call = context.call();
        let (id, pulse) = store.write(&TABLES, |db| {
            db.execute(
                "INSERT INTO runs (command, changed_by, line, origin, state, started_at, parent, backward)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    &call.command,
                    context.changed_by(),
                    context.command_line(),
                    call.origin.to_string(),
                    Json(RunState::Running),
                    now(),
                    context.session.parent.map(|parent| parent.run),
                    context.undoing.is_some_and(|undone| !undone.backward),
                ),
            )?;
            let id = db.last_insert_rowid();
            let typed = call.command.replace('.', " ");
            index(db, id, [call.command.as_str(), &typed, context.system.name].into_iter().chain(context.session.leaf.alias))?;
            // Locked before the row can be seen, or a reader would take the run for dead.
            Ok((id, Lock::try_take(&store.pulse(id))))
        })?;
        let _ = std::fs::remove_dir_all(store.dirs.state(format!("logs/{}", id - LOGS_KEPT)));
        Ok(Run { id, store, _pulse: pulse? })
    }

    pub(crate) fn log_path(&self, step: &str) -> PathBuf {
        let name = step.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_");
        self.store.dirs.state(format!("logs/{}/{name}.log", self.id))
    }

    pub(crate) fn record_undo<U: Serialize>(
        &self,
        command: &str,
        step: &str,
        records: &[(String, U)],
    ) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        self.store.execute(&TABLES, ADD_UNDO, (self.id, command, step, Json(records))).map(drop)
    }

    /// Drops a step's undo records, but for those of the items that are `wanted`.
    pub(crate) fn keep_undo(
        &self,
        command: &str,
        step: &str,
        wanted: impl Fn(&String) -> bool,
    ) -> Result<()> {
        self.store.write(&TABLES, |db| {
            let mut take = db.prepare(
                "DELETE FROM undo_batches WHERE run = ? AND command = ? AND step = ?
                 RETURNING id, records",
            )?;
            let batches = take.query_map((self.id, command, step), |row| row.try_into())?;
            let mut batches: Vec<(i64, Json<UndoBatch>)> = batches.collect::<Result<_, _>>()?;
            batches.sort_by_key(|(id, _)| *id);
            let kept: UndoBatch = batches
                .into_iter()
                .flat_map(|(_, batch)| batch.0)
                .filter(|(item, _)| wanted(item))
                .collect();
            if !kept.is_empty() {
                db.execute(ADD_UNDO, (self.id, command, step, Json(kept)))?;
            }
            Ok(())
        })
    }

    pub(crate) fn record_step(&self, number: usize, report: &StepReport) -> Result<()> {
        self.store.write(&TABLES, |db| {
            db.execute(
                "INSERT INTO steps VALUES (?, ?, ?, ?)",
                (self.id, number as i64, &report.id, Json(report)),
            )?;
            if report.items.len() + report.left.len() > MOST_INDEXED {
                return index(db, self.id, [report.id.as_str(), ""]);
            }
            let items = report
                .items
                .iter()
                .chain(&report.left)
                .flat_map(|item| [item.id.as_str(), &item.name]);
            index(db, self.id, items.chain([report.id.as_str()]))
        })
    }

    pub(crate) fn end(self, state: RunState, error: Option<&Error>) -> Result<()> {
        let ending = (Json(state), error.map(|error| &error.message), now(), self.id);
        self.store.write(&TABLES, |db| {
            db.execute("UPDATE runs SET state = ?, error = ?, ended_at = ? WHERE id = ?", ending)
        })?;
        let _ = std::fs::remove_file(self.store.pulse(self.id));
        Ok(())
    }
}

fn index<'a>(
    db: &Connection,
    run: i64,
    subjects: impl IntoIterator<Item = &'a str>,
) -> rusqlite::Result<()> {
    let mut insert = db.prepare("INSERT OR IGNORE INTO subjects VALUES (?, ?)")?;
    subjects.into_iter().try_for_each(|subject| insert.execute((subject, run)).map(drop))
}

fn now() -> i64 {
    Timestamp::now().as_second()
}
