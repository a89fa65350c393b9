//! Starting and stopping units.

use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use dot_tree::{Access, Code, Command, Error, Result, quote};

use crate::list::{self, Listed};
use crate::manager::{Manager, unit_name};
use crate::{Config, Cx, health};

/// How long to wait for a job. A longer one, such as a backup, goes on without us.
const PATIENCE: Duration = Duration::from_secs(30);
/// A simple service counts as started as soon as it is forked, so it is given this long to fail.
const SETTLE: Duration = Duration::from_millis(150);
const POLL: Duration = Duration::from_millis(10);

#[derive(clap::Args)]
struct Target {
    /// The unit; with no type, a service
    unit: String,
}

pub(crate) fn start() -> Command<Config> {
    let start = Command::action(
        "start",
        Access::Write,
        |cx, target| preview(cx, "Start", target),
        |cx, target| act(cx, "StartUnit", &target),
    );
    unless_watched(start.about("Start a user unit", ASKS))
}

pub(crate) fn restart() -> Command<Config> {
    let restart = Command::action(
        "restart",
        Access::Write,
        |cx, target| preview(cx, "Restart", target),
        |cx, target| act(cx, "RestartUnit", &target),
    );
    unless_watched(restart.about("Restart a user unit", ASKS))
}

pub(crate) fn stop() -> Command<Config> {
    let stop = Command::action(
        "stop",
        Access::Ask,
        |cx, target| preview(cx, "Stop", target),
        |cx, target| act(cx, "StopUnit", &target),
    );
    stop.about("Stop a user unit", "").suggest("unit", list::names).example("syncthing")
}

const ASKS: &str = "It needs confirmation unless the config watches the unit.";

fn unless_watched(command: Command<Config>) -> Command<Config> {
    let is_watched = |cx: &Cx, Target { unit }| cx.config.watches(&unit_name(&unit));
    command.raise_unless(is_watched, Access::Ask).suggest("unit", list::names).example("syncthing")
}

fn preview(_: &Cx, verb: &str, target: &Target) -> Result<String> {
    Ok(format!("{verb} {}", Manager::connect()?.existing(&unit_name(&target.unit))?.name))
}

fn act(cx: &Cx, method: &str, target: &Target) -> Result<Listed> {
    let (manager, name, stopping) =
        (Manager::connect()?, unit_name(&target.unit), method == "StopUnit");
    let (job, started) = (
        manager.request(method, &name).map_err(|error| Error { code: Code::Failed, ..error })?,
        Instant::now(),
    );
    let ending = loop {
        match job.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) if started.elapsed() < PATIENCE => {
                cx.cancel().checkpoint()?
            }
            ending => break ending.ok().filter(|result| result != "done"),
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
