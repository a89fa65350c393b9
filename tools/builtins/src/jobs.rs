use std::time::{Duration, Instant};

use dot_tree::{Access, Command, Job, JobAnswer, JobState, Output, Page, Result, Seconds, System};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Cx;

/// Clients give up on a call after a minute.
const LONGEST_FOR_AGENTS: Duration = Duration::from_secs(48);
const POLL: Duration = Duration::from_millis(20);
const REPORT_EVERY: Duration = Duration::from_millis(500);
/// What an agent is given of a log at a time.
const PAGE_BYTES: usize = 7000;

/// List recent jobs
#[derive(clap::Args)]
struct List;

/// Show a job, with its result once it has ended
#[derive(clap::Args)]
struct Show {
    /// The job's number
    id: u32,
}

/// Read a job's output
#[derive(clap::Args)]
struct Logs {
    /// The job's number
    id: u32,
    /// Skip this many lines, such as the `next` of an earlier answer
    #[arg(long, value_name = "LINES", default_value_t = 0)]
    after: usize,
}

/// Wait for a job to end
///
/// An agent gets its answer within 50 seconds; if the job is still running then, wait again.
#[derive(clap::Args)]
struct Wait {
    /// The job's number
    id: u32,
    /// How long to wait at most, in seconds or as in `2m`; for an agent, 48 at most
    #[arg(long, value_name = "SECONDS", default_value = "48")]
    timeout: Seconds,
}

/// Stop a job, as Ctrl-C would
///
/// A package manager that is at work finishes first.
#[derive(clap::Args)]
struct Cancel {
    /// The job's number
    id: u32,
}

#[derive(Serialize, JsonSchema)]
struct Jobs {
    /// Newest first, without their results.
    jobs: Vec<Job>,
}

#[derive(Serialize, JsonSchema)]
struct Log {
    state: JobState,
    lines: Vec<String>,
    /// Give this as `after` to read on.
    next: usize,
    /// There are more lines already.
    more: bool,
}

pub(crate) fn system() -> System<()> {
    let cancel = Command::action(
        "cancel",
        Access::Write,
        |cx, Cancel { id }| Ok(format!("Cancel `{}`", cx.job((*id).into())?.job.line)),
        cancel,
    );
    let ids = |cx: &Cx| Ok(cx.jobs()?.iter().map(|job| job.id.to_string()).collect());
    System::new("jobs", "Follow long commands that run in the background")
        .command(Command::read("list", |cx, List| Ok(Jobs { jobs: cx.jobs()? })))
        .command(
            Command::read("show", |cx, Show { id }| cx.job(id.into()))
                .suggest("id", ids)
                .example("3"),
        )
        .command(Command::read("logs", logs).suggest("id", ids).example("3 --after 200"))
        .command(Command::read("wait", wait_as_asked).suggest("id", ids).example("3"))
        .command(cancel.suggest("id", ids).example("3").despite_broken_config())
}

fn read_log(cx: &Cx, id: i64) -> String {
    String::from_utf8_lossy(&std::fs::read(cx.job_log(id)).unwrap_or_default()).into_owned()
}

fn logs(cx: &Cx, Logs { id, after }: Logs) -> Result<Log> {
    let (state, text) = (cx.job(id.into())?.job.state, read_log(cx, id.into()));
    // A line that is still being written waits for the next read.
    let mut rest = text
        .split_inclusive('\n')
        .filter_map(|line| line.strip_suffix('\n'))
        .skip(after)
        .peekable();
    let mut room = if cx.call().origin.is_agent() { PAGE_BYTES } else { usize::MAX };
    let mut lines = Vec::new();
    while let Some(line) = rest.next_if(|line| lines.is_empty() || line.len() < room) {
        room = room.saturating_sub(line.len() + r#""","#.len());
        lines.push(line);
    }
    let page = lines.join("\n");
    let lines: Vec<String> =
        cx.conceal(&page).split('\n').take(lines.len()).map(str::to_owned).collect();
    Ok(Log { state, next: after + lines.len(), more: rest.peek().is_some(), lines })
}

fn wait_as_asked(cx: &Cx, Wait { id, timeout }: Wait) -> Result<JobAnswer> {
    let mut limit = timeout.0;
    if cx.call().origin.is_agent() {
        limit = limit.min(LONGEST_FOR_AGENTS);
    }
    wait(cx, id.into(), limit)
}

fn wait(cx: &Cx, id: i64, limit: Duration) -> Result<JobAnswer> {
    let (started, mut reported, mut last_line) = (Instant::now(), Instant::now(), String::new());
    while cx.job_is_alive(id) && started.elapsed() < limit {
        cx.cancel().sleep(POLL)?;
        if reported.elapsed() > REPORT_EVERY {
            reported = Instant::now();
            if let Some(line) =
                read_log(cx, id).trim_end().lines().next_back().filter(|line| *line != last_line)
            {
                cx.waiting(line.trim());
                line.clone_into(&mut last_line);
            }
        }
    }
    cx.job(id)
}

fn cancel(cx: &Cx, Cancel { id }: Cancel) -> Result<JobAnswer> {
    cx.cancel_job(id.into())?;
    wait(cx, id.into(), Duration::from_secs(2))
}

impl Output for Jobs {
    fn show(&self, page: &mut Page) {
        if self.jobs.is_empty() {
            page.line("No jobs.");
        }
        self.jobs.iter().rev().for_each(|job| page.line(job.heading()));
    }
}

impl Output for Log {
    fn show(&self, page: &mut Page) {
        page.verbatim(self.lines.join("\n"));
    }
}
