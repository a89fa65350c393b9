//! A job's own process: starting it, running in it, and cancelling it.
//!
//! The caller writes the call to the job's lock file, locks it, and hands it over as the job's
//! standard input. So the job is alive from the moment that it can be seen, until it exits.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Seek};
use std::os::fd::AsFd;

use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process};

use super::{JobAnswer, JobState, SUMMARY, TABLES, file, select};
use crate::door::Pass;
use crate::store::Json;
use crate::{Answer, Call, Cancel, Code, Context, Dirs, Error, OrFail, Result, Store, Tool};

/// The hidden command with which a tool starts itself as a job.
pub const JOB_COMMAND: &str = "__job";
const JOBS_KEPT: i64 = 50;

/// Starts a job for the call, or joins the one that is already running it.
pub(crate) fn start(context: Context<'_>, pass: Pass) -> Result<JobAnswer> {
    let (dirs, mut call) =
        (context.dirs(), Call { detach: false, queue: true, ..context.call().clone() });
    call.consent.yes |= pass == Pass::Confirm;
    let (line, fingerprint) = (context.command_line(), fingerprint(&call));

    let (id, lock) = context.store().write(&TABLES, |db| {
        let same = select(db, dirs, &format!("{SUMMARY} FROM jobs WHERE fingerprint = ? AND NOT cancelled"), [fingerprint])?;
        if let Some(running) = same.iter().find(|job| job.state == JobState::Running) {
            return Ok((running.id, None));
        }
        db.execute(
            "INSERT INTO jobs (command, line, origin, fingerprint, state, started_at) VALUES (?, ?, ?, ?, ?, ?)",
            (&call.command, &line, call.origin.to_string(), fingerprint, Json(JobState::Running), Timestamp::now().as_second()),
        )?;
        let id = db.last_insert_rowid();
        for old in select(db, dirs, &format!("{SUMMARY} FROM jobs WHERE id <= ?"), [id - JOBS_KEPT])? {
            if old.state != JobState::Running {
                db.execute("DELETE FROM jobs WHERE id = ?", [old.id])?;
                let _ = ["lock", "log"].map(|extension| fs::remove_file(file(dirs, old.id, extension)));
            }
        }
        Ok((id, Some(lock_with_call(dirs, id, &call))))
    })?;

    let answer = context.job(id)?;
    if let Some(lock) = lock.transpose()? {
        let log = File::create(file(dirs, id, "log")).or_fail("create the job's log")?;
        let job = context
            .program(context.tool().executable()?)
            .args([JOB_COMMAND, &id.to_string()])
            .in_own_locale();
        // Relative paths among its arguments must mean what they did to the caller.
        let job = job.inside(std::env::current_dir().unwrap_or_else(|_| dirs.home.clone()));
        job.detach_with(lock.into(), log.into())?;
    }
    Ok(answer)
}

/// Stands for the call without storing its arguments, some of which may be secret.
fn fingerprint(call: &Call) -> i64 {
    let mut params = call.params.clone();
    params.retain(|_, value| {
        !(value.is_null() || *value == false || value.as_array().is_some_and(Vec::is_empty))
    });
    params.sort_keys();
    let mut hasher = DefaultHasher::new();
    (&call.command, serde_json::Value::from(params).to_string(), call.force).hash(&mut hasher);
    hasher.finish().cast_signed()
}

fn lock_with_call(dirs: &Dirs, id: i64, call: &Call) -> Result<File> {
    let path = file(dirs, id, "lock");
    Dirs::create_parent(&path)?;
    let prepare = || {
        let mut lock =
            File::options().read(true).write(true).create(true).truncate(true).open(&path)?;
        lock.lock()?;
        serde_json::to_writer(&lock, call)?;
        lock.rewind().map(|()| lock)
    };
    prepare().or_fail(format_args!("write {}", path.display()))
}

impl Tool {
    /// Is the body of job `id`: hands its call to `run`, and stores how that ended.
    pub fn be_job(
        &self,
        id: i64,
        cancel: &Cancel,
        run: impl FnOnce(&Call) -> Result<Box<dyn Answer>>,
    ) -> Result<()> {
        let store = Store::new(&self.dirs()?, self.name);
        let take_call = || {
            let call: Call = serde_json::from_reader(io::stdin())?;
            File::from(io::stdin().as_fd().try_clone_to_owned()?).set_len(0).map(|()| call)
        };
        let call = Call { cancel: cancel.clone(), ..take_call().or_fail("read the job's call")? };
        let claim = "UPDATE jobs SET pid = ? WHERE id = ? AND pid IS NULL RETURNING cancelled";
        if store
            .write(&TABLES, |db| db.query_row(claim, (std::process::id(), id), |row| row.get(0)))?
        {
            cancel.stop();
        }

        let (result, error) = match cancel.checkpoint().and_then(|()| run(&call)) {
            Ok(answer) => (Some(answer.json()), answer.error()),
            Err(error) => (None, Some(error)),
        };
        store.write(&TABLES, |db| {
            let state = match error.as_ref().map(|error| error.code) {
                None => JobState::Done,
                Some(Code::Interrupted)
                    if db.query_row(
                        "SELECT cancelled FROM jobs WHERE id = ?",
                        [id],
                        |row| row.get(0),
                    )? =>
                {
                    JobState::Cancelled
                }
                Some(Code::Interrupted) => JobState::Interrupted,
                Some(_) => JobState::Failed,
            };
            let ending =
                (Json(state), Timestamp::now().as_second(), error.map(Json), result.map(Json), id);
            db.execute(
                "UPDATE jobs SET state = ?, ended_at = ?, error = ?, result = ? WHERE id = ?",
                ending,
            )
            .map(drop)
        })
    }
}

impl Context<'_> {
    /// Does to a job what Ctrl-C would.
    pub fn cancel_job(&self, id: i64) -> Result<()> {
        let mark = "UPDATE jobs SET cancelled = 1 WHERE id = ? RETURNING pid";
        let pid: Option<i32> =
            self.store().write(&TABLES, |db| db.query_row(mark, [id], |row| row.get(0)))?;
        // A job with no pid yet will find the mark. One that is alive still owns its pid.
        match pid.and_then(Pid::from_raw).filter(|_| self.job_is_alive(id)) {
            Some(pid) => kill_process(pid, Signal::INT)
                .map_err(|cause| Error::failed(format!("cannot reach job {id}: {cause}"))),
            None => Ok(()),
        }
    }
}
