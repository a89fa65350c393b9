//! Starting and stopping units.

use std::fmt;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use dot_tree::{Access, Action, Code, Command, Error, Result, quote};

use crate::list::{self, Listed};
use crate::manager::{Manager, unit_name};
use crate::{Config, Cx, health};

/// How long to wait for a job. A longer one, such as a backup, goes on without us.
const PATIENCE: Duration = Duration::from_secs(30);
/// A simple service counts as started as soon as it is forked, so it is given this long to fail.
const SETTLE: Duration = Duration::from_millis(150);
const POLL: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
struct Named {
    /// The unit; with no type, a service
    unit: String,
}

/// Start a user unit
///
/// It needs confirmation unless the config watches the unit.
#[derive(clap::Args)]
struct Start {
    #[command(flatten)]
    named: Named,
}

/// Restart a user unit
///
/// It needs confirmation unless the config watches the unit.
#[derive(clap::Args)]
struct Restart {
    #[command(flatten)]
    named: Named,
}

/// Stop a user unit
#[derive(clap::Args)]
struct Stop {
    #[command(flatten)]
    named: Named,
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Start,
    Restart,
    Stop,
}

/// What systemd is to do, to a unit that exists.
struct Request {
    verb: Verb,
    unit: String,
}

pub(crate) fn start() -> Command<Config> {
    unless_watched(Command::act::<Start>("start", Access::Write))
}

pub(crate) fn restart() -> Command<Config> {
    unless_watched(Command::act::<Restart>("restart", Access::Write))
}

pub(crate) fn stop() -> Command<Config> {
    Command::act::<Stop>("stop", Access::Ask).suggest("unit", list::names).example("syncthing")
}

fn unless_watched(command: Command<Config>) -> Command<Config> {
    let is_watched = |cx: &Cx, Named { unit }| cx.config.watches(&unit_name(&unit));
    command.raise_unless(is_watched, Access::Ask).suggest("unit", list::names).example("syncthing")
}

impl Action<Config> for Start {
    type Target = Request;
    type Output = Listed;

    fn prepare(&self, _: &Cx) -> Result<Request> {
        Request::new(Verb::Start, &self.named)
    }

    fn run(cx: &Cx, request: Request) -> Result<Listed> {
        send(cx, request)
    }
}

impl Action<Config> for Restart {
    type Target = Request;
    type Output = Listed;

    fn prepare(&self, _: &Cx) -> Result<Request> {
        Request::new(Verb::Restart, &self.named)
    }

    fn run(cx: &Cx, request: Request) -> Result<Listed> {
        send(cx, request)
    }
}

impl Action<Config> for Stop {
    type Target = Request;
    type Output = Listed;

    fn prepare(&self, _: &Cx) -> Result<Request> {
        Request::new(Verb::Stop, &self.named)
    }

    fn run(cx: &Cx, request: Request) -> Result<Listed> {
        send(cx, request)
    }
}

impl Verb {
    fn word(self) -> &'static str {
        match self {
            Verb::Start => "Start",
            Verb::Restart => "Restart",
            Verb::Stop => "Stop",
        }
    }

    fn method(self) -> &'static str {
        match self {
            Verb::Start => "StartUnit",
            Verb::Restart => "RestartUnit",
            Verb::Stop => "StopUnit",
        }
    }
}

impl Request {
    fn new(verb: Verb, named: &Named) -> Result<Self> {
        let unit = Manager::connect()?.existing(&unit_name(&named.unit))?;
        Ok(Request { verb, unit: unit.name })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.verb.word(), self.unit)
    }
}

fn send(cx: &Cx, Request { verb, unit: name }: Request) -> Result<Listed> {
    let manager = Manager::connect()?;
    let stopping = verb == Verb::Stop;
    let job = manager
        .request(verb.method(), &name)
        .map_err(|error| Error { code: Code::Failed, ..error })?;
    let started = Instant::now();
    let ending = loop {
        match job.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) if started.elapsed() < PATIENCE => {
                cx.cancel().checkpoint()?
            }
            Err(RecvTimeoutError::Timeout) => break None,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::failed(format!("lost systemd before it had dealt with {name}")));
            }
            Ok(result) if result == "done" => break None,
            Ok(result) => break Some(result),
        }
    };
    if !stopping && manager.unit(&name)?.sub == "running" {
        cx.cancel().sleep(SETTLE)?;
    }
    let unit = manager.unit(&name)?;
    let crashed = !stopping && (unit.has_failed() || unit.awaits_restart());
    let mut units = vec![unit];
    let trouble = health::troubles(&manager, std::iter::empty(), &mut units)?.into_values().next();
    let unstarted = ending.map(|result| match result.as_str() {
        "dependency" => "did not start: a unit that it requires failed".to_owned(),
        "assert" => "did not start: one of its assertions failed".to_owned(),
        other => format!("did not get there: its job ended as `{other}`"),
    });
    match trouble.clone().filter(|_| crashed).or(unstarted) {
        Some(why) => Err(Error::failed(format!("{name} {why}")).hint(format!(
            "see `{} services logs {}`",
            cx.tool().name,
            quote(&name)
        ))),
        None => Ok(Listed::new(cx, units.remove(0), trouble)),
    }
}
