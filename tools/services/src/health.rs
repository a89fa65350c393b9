//! Which units need the person, and why.

use std::collections::BTreeMap;
use std::time::Duration;

use dot_tree::text::counted;
use dot_tree::{Code, Findings, Item, Line, Result};
use jiff::Timestamp;
use rustix::time::{ClockId, clock_gettime};

use crate::manager::{Facts, Manager, Unit};
use crate::{Cx, ID};

/// A service that has been restarted this often is in a loop, until it has stayed up for [`RECOVERY`].
const LOOP_RESTARTS: u64 = 3;
const RECOVERY: Duration = Duration::from_mins(10);
/// systemd runs a timer up to a minute late, and later still if it is told to.
const LATENESS: Duration = Duration::from_mins(5);

const RESTARTS: &str = "Service.NRestarts";
const RESULT: &str = "Service.Result";
const EXIT: &str = "Service.ExecMainStatus";
const STARTED: &str = "Service.ExecMainStartTimestampMonotonic";
pub(crate) const TRIGGERS: &str = "Timer.Unit";
const NEXT: &str = "Timer.NextElapseUSecRealtime";
const LAST: &str = "Timer.LastTriggerUSec";
const ACCURACY: &str = "Timer.AccuracyUSec";

pub(crate) fn status(cx: &Cx) -> Result<Findings> {
    let manager = Manager::connect()?;
    let troubles = troubles(&manager, cx.config.watched(), &mut manager.units()?)?;
    Ok(troubles
        .into_iter()
        .map(|(name, why)| Item { reason: Some(why), ..Item::new(ID, name) })
        .collect())
}

/// What is the matter with each unit that has something the matter. Watched units are added to `units`.
pub(crate) fn troubles(
    manager: &Manager,
    watch: impl Iterator<Item = String>,
    units: &mut Vec<Unit>,
) -> Result<BTreeMap<String, String>> {
    let (mut troubles, mut watched) = (BTreeMap::new(), Vec::new());
    for name in watch {
        let known = units.iter().position(|unit| unit.name == name);
        let unit = match known.map_or_else(|| manager.unit(&name), |at| Ok(units.remove(at))) {
            Err(error) if error.code == Code::Usage => {
                troubles.insert(name, format!("cannot be watched: {error}"));
                continue;
            }
            unit => unit?,
        };
        // An alias is listed under the unit's own name.
        units.retain(|other| other.name != unit.name);
        watched.push(unit.name.clone());
        units.push(unit);
    }
    units.sort_by(|a, b| a.name.cmp(&b.name));

    let busy: Vec<&Unit> = units
        .iter()
        .filter(|unit| unit.is("service") && unit.active != "inactive" && unit.sub != "exited")
        .collect();
    let restarts = manager.facts(&busy, &[RESTARTS])?;
    let suspect = |(unit, facts): &(&Unit, Facts)| {
        unit.has_failed() || unit.awaits_restart() || facts.number(RESTARTS) > 0
    };
    let suspects: Vec<&Unit> =
        busy.into_iter().zip(restarts).filter(suspect).map(|(unit, _)| unit).collect();
    troubles.extend(
        units
            .iter()
            .filter(|unit| unit.has_failed())
            .map(|unit| (unit.name.clone(), "failed".to_owned())),
    );
    for (unit, facts) in
        suspects.iter().zip(manager.facts(&suspects, &[RESTARTS, RESULT, EXIT, STARTED])?)
    {
        troubles.extend(of_service(unit, &facts).map(|why| (unit.name.clone(), why)));
    }

    for unit in units.iter().filter(|unit| watched.contains(&unit.name)) {
        let why = match unit.load.as_str() {
            "not-found" => Some("watched, but there is no such unit".to_owned()),
            "loaded" if unit.is("timer") => of_timer(manager, unit, units, &mut troubles)?,
            "loaded" => None,
            load => {
                Some(format!("cannot run: it is {}", load.replace("bad-setting", "set up wrongly")))
            }
        };
        troubles.extend(why.map(|why| (unit.name.clone(), why)));
    }
    Ok(troubles)
}

fn of_service(unit: &Unit, facts: &Facts) -> Option<String> {
    let (restarts, result) = (facts.number(RESTARTS), facts.text(RESULT));
    let how = match result {
        "exit-code" => format!("exited with {}", facts.signed(EXIT)),
        "signal" | "core-dump" => format!("killed by signal {}", facts.signed(EXIT)),
        other => other.replace('-', " "),
    };
    let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
    let recovered = now.saturating_sub(Duration::from_micros(facts.number(STARTED))) > RECOVERY;
    let restarted = counted(restarts as usize, "restart", "restarts");
    match (unit.active.as_str(), unit.awaits_restart()) {
        ("failed", _) => Some(format!("failed: {how}")),
        (_, true) => (result != "success")
            .then(|| format!("keeps crashing: {how}, and waits for restart {}", restarts + 1)),
        _ => (restarts >= LOOP_RESTARTS && !recovered)
            .then(|| format!("keeps restarting: {restarted}")),
    }
}

/// A timer whose service has failed takes that service's place in `troubles`, so that it counts once.
fn of_timer(
    manager: &Manager,
    timer: &Unit,
    units: &[Unit],
    troubles: &mut BTreeMap<String, String>,
) -> Result<Option<String>> {
    let Some(facts) = manager.facts(&[timer], &[TRIGGERS, NEXT, LAST, ACCURACY])?.pop() else {
        return Ok(None);
    };
    let time = |key| {
        i64::try_from(facts.number(key))
            .ok()
            .filter(|time| *time > 0)
            .and_then(|time| Timestamp::from_microsecond(time).ok())
    };
    let service = facts.text(TRIGGERS);
    let failure = units
        .iter()
        .find(|unit| unit.name == service && unit.has_failed())
        .and_then(|_| troubles.remove(service));
    let grace = LATENESS + Duration::from_micros(facts.number(ACCURACY));
    let missed = time(NEXT)
        .filter(|next| next.checked_add(grace).is_ok_and(|latest| latest < Timestamp::now()));
    let last = time(LAST).map_or_else(String::new, |last| format!(" ({})", Line::ago(last)));
    Ok(match (failure, timer.sub.as_str()) {
        (Some(why), _) => Some(format!("its last run{last} {why}; see {service}")),
        (_, "dead") => Some("overdue: the timer is not started".to_owned()),
        (_, "elapsed") => Some("overdue: it will not run again".to_owned()),
        (_, "running") => missed.map(|due| {
            format!("overdue: it was due {}, and its last run{last} has not ended", Line::ago(due))
        }),
        _ => missed.map(|due| format!("overdue: it was due {}", Line::ago(due))),
    })
}
