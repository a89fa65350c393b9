//! Jobs: long calls that run in a process of their own, and outlive their caller.

mod process;

use std::path::PathBuf;

use jiff::Timestamp;
use rusqlite::{Connection, Row};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use process::JOB_COMMAND;
pub(crate) use process::start;

use crate::lock::Lock;
use crate::store::{Json, time};
use crate::{Code, Context, Dirs, Error, Line, Output, Page, Result, Tables, Tone};

const TABLES: Tables = Tables {
    owner: "jobs",
    migrations: &["
        CREATE TABLE jobs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            command TEXT NOT NULL,
            line TEXT NOT NULL,
            origin TEXT NOT NULL,
            fingerprint INTEGER NOT NULL,
            state TEXT NOT NULL,
            pid INTEGER,
            cancelled INTEGER NOT NULL DEFAULT 0,
            started_at INTEGER NOT NULL,
            ended_at INTEGER,
            error TEXT,
            result TEXT
        );
    "],
};

/// What a job list needs: everything but the result, which may be large.
const SUMMARY: &str =
    "id, command, line, origin, state, started_at, ended_at, error, NULL AS result";

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    pub id: i64,
    pub state: JobState,
    /// The command's id.
    pub command: String,
    /// The call as a person would type it.
    pub line: String,
    pub origin: String,
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub ended_at: Option<Timestamp>,
    /// `{error, code, hint}`, if it did not succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub error: Option<Error>,
    /// The command's answer, once it has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Map<String, Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum JobState {
    Running,
    Done,
    Failed,
    Cancelled,
    Interrupted,
}

#[derive(Serialize, JsonSchema)]
pub struct JobAnswer {
    pub job: Job,
    #[serde(skip)]
    tool: &'static str,
}

impl Context<'_> {
    /// Newest first, without their results.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        self.store().read(&TABLES, |db| {
            select(db, self.dirs(), &format!("{SUMMARY} FROM jobs ORDER BY id DESC"), ())
        })
    }

    pub fn job(&self, id: i64) -> Result<JobAnswer> {
        let found = self
            .store()
            .read(&TABLES, |db| select(db, self.dirs(), "* FROM jobs WHERE id = ?", [id]))?
            .pop();
        let unknown = || {
            Error::new(Code::NotFound, format!("there is no job {id}"))
                .hint(format!("`{} jobs list` has the recent ones", self.tool().name))
        };
        Ok(JobAnswer { job: found.ok_or_else(unknown)?, tool: self.tool().name })
    }

    /// Cheaper than [`Context::job`], for waiting.
    pub fn job_is_alive(&self, id: i64) -> bool {
        Lock::is_held(&file(self.dirs(), id, "lock"))
    }

    /// Where a job's output goes.
    pub fn job_log(&self, id: i64) -> PathBuf {
        file(self.dirs(), id, "log")
    }
}

fn file(dirs: &Dirs, id: i64, extension: &str) -> PathBuf {
    dirs.state(format!("jobs/{id}.{extension}"))
}

fn select(
    db: &Connection,
    dirs: &Dirs,
    what: &str,
    params: impl rusqlite::Params,
) -> rusqlite::Result<Vec<Job>> {
    let job = |row: &Row<'_>| {
        let id = row.get("id")?;
        Ok(Job {
            id,
            state: match row.get::<_, Json<JobState>>("state")?.0 {
                JobState::Running if !Lock::is_held(&file(dirs, id, "lock")) => {
                    JobState::Interrupted
                }
                state => state,
            },
            command: row.get("command")?,
            line: row.get("line")?,
            origin: row.get("origin")?,
            started_at: time(row.get("started_at")?),
            ended_at: row.get::<_, Option<i64>>("ended_at")?.map(time),
            error: row.get::<_, Option<Json<_>>>("error")?.map(|error| error.0),
            result: row.get::<_, Option<Json<_>>>("result")?.map(|result| result.0),
        })
    };
    db.prepare(&format!("SELECT {what}"))?.query_map(params, job)?.collect()
}

impl Job {
    pub fn heading(&self) -> Line {
        let when = format!("started {}", Line::ago(self.started_at));
        Line::heading(
            format!("Job {}", self.id),
            &self.line,
            &format!("{:?}", self.state).to_lowercase(),
            when,
            &self.origin,
        )
    }
}

impl Output for JobAnswer {
    fn show(&self, page: &mut Page) {
        let JobAnswer { job: Job { id, .. }, tool } = self;
        page.line(self.job.heading());
        page.indented(|page| {
            if let Some(error) =
                self.job.error.as_ref().filter(|_| self.job.state == JobState::Failed)
            {
                page.line(Line::default().prose(Tone::Bad, &error.message));
            }
            let wait = if self.job.state == JobState::Running {
                format!("`{tool} jobs wait {id}` waits for it; ")
            } else {
                String::new()
            };
            page.line(
                Line::default()
                    .prose(Tone::Faint, &format!("{wait}`{tool} jobs logs {id}` has its output")),
            );
        });
    }
}
