//! Checking groups into the cache: one refresh at a time, and its checks in parallel.

use std::time::Duration;

use dot_status::{Cache, Item, Stamp};
use jiff::Timestamp;

use super::{Check, Means, Probe, Status};
use crate::error::contained;
use crate::lock::Lock;
use crate::{Cx, Dirs, Event, OrFail, Result, parallel};

const CHECKS_AT_ONCE: usize = 32;

#[derive(Clone, Copy)]
pub(crate) enum Which<'a> {
    All,
    /// Those that are old, whose files have changed, or whose back-off has run out.
    Due,
    These(&'a [&'a str]),
    /// Those that a change with these steps may have touched: all, unless each step is a group.
    After(&'a [&'a str]),
}

pub(super) fn run<C: Sync>(status: &Status<C>, cx: &Cx<C>, which: Which<'_>) -> Result<Cache> {
    let Some(max_age) = status.max_age.map(|max_age| max_age(cx.config)) else {
        return check_uncached(status, cx);
    };
    // On a full disk there is still an answer to give. Only a refresh that was asked for has to be stored.
    let expect = |stored: Result<()>| {
        if matches!(which, Which::All) { stored } else { cx.cancel().checkpoint() }
    };
    let lock = Lock::wait_for(&cx.status_file("lock"), cx.cancel());
    expect(lock.as_ref().map(drop).map_err(Clone::clone))?;
    let path = cx.status_file("json");
    let cache = Cache::load(&path).unwrap_or_default();
    if matches!(which, Which::Due) && !cache.is_due(Timestamp::now(), max_age) {
        return Ok(cache);
    }
    let cache = update(status, cx, cache, which, max_age)?;
    expect(cache.save(&path).or_fail(format_args!("write {}", path.display())))?;
    Ok(cache)
}

fn check_uncached<C: Sync>(status: &Status<C>, cx: &Cx<C>) -> Result<Cache> {
    let mut cache = update(status, cx, Cache::default(), Which::All, Duration::ZERO)?;
    let failures = cx.status_file("failing");
    // If the dates cannot be stored, there is still an answer to give.
    if cache.has_failures() {
        let _ = Dirs::create_parent(&failures);
    }
    let _ = cache.carry_failures(&failures);
    Ok(cache)
}

fn update<C: Sync>(
    status: &Status<C>,
    cx: &Cx<C>,
    mut cache: Cache,
    which: Which<'_>,
    max_age: Duration,
) -> Result<Cache> {
    let (now, config) = (Timestamp::now(), Stamp::of(cx.dirs().config_file.clone()));
    let mut probes = (status.probes)(cx);
    probes.retain(|probe| {
        !matches!(probe.means, Means::Absent(_)) || (cache.has(&probe.id) && !cx.attended())
    });
    cache.arrange(probes.iter().map(|probe| (probe.id.as_str(), probe.title.as_str())));
    let outmoded = cache.is_outmoded();
    let wanted = |id: &str| match which {
        Which::All => true,
        Which::Due => outmoded || cache.group_is_due(id, now, max_age),
        Which::These(ids) => ids.contains(&id),
        Which::After(ids) => ids.contains(&id) || !ids.iter().all(|id| cache.has(id)),
    };
    let checkable = probes.iter().filter_map(|probe| match &probe.means {
        Means::Check(check) => Some((probe, check)),
        Means::Unchecked(_) | Means::Absent(_) => None,
    });
    let (checks, passed_over): (Vec<_>, Vec<_>) =
        checkable.partition(|(probe, _)| wanted(&probe.id));

    let results = parallel(&checks, CHECKS_AT_ONCE, |(probe, check)| {
        examine(cx, probe, check, status.max_age.is_some())
    });
    // An interrupted check has not failed, and must not be remembered as if it had.
    cx.cancel().checkpoint()?;
    for ((probe, _), Examined { began, items, stamps }) in checks.iter().zip(results) {
        cache.record(&probe.id, began, items, stamps);
    }
    for probe in &probes {
        if let Means::Unchecked(why) | Means::Absent(why) = &probe.means {
            cache.record_unchecked(&probe.id, now, why);
        }
    }
    if !outmoded || passed_over.is_empty() {
        cache.surveyed(now, config);
    }
    Ok(cache)
}

struct Examined {
    began: Timestamp,
    items: Result<Vec<Item>, String>,
    stamps: Vec<Stamp>,
}

/// Runs one check. A result that is to be `cached`, and was overtaken by a change, is found again.
fn examine<C>(cx: &Cx<C>, probe: &Probe<C>, check: &Check<C>, cached: bool) -> Examined {
    let attempt = || {
        let began = Timestamp::now();
        let (items, mut watch) = match contained(|| check(cx)) {
            Ok(findings) => (Ok(findings.items), findings.watch),
            Err(error) => (Err(error.message), Vec::new()),
        };
        watch.push(cx.change_marker(&probe.id));
        Examined { began, items, stamps: watch.into_iter().map(Stamp::of).collect() }
    };
    let overtaken = |found: &Examined| {
        found.items.is_ok() && found.stamps.iter().any(|stamp| stamp.changed_since(found.began))
    };

    if !cached {
        return attempt();
    }
    cx.session.frontend.event(Event::CheckStarted { title: &probe.title });
    let mut found = attempt();
    if overtaken(&found) {
        found = attempt();
    }
    if overtaken(&found) {
        found.items = Err("something else is changing it right now".to_owned());
    }
    cx.session.frontend.event(Event::CheckEnded { title: &probe.title });
    found
}
