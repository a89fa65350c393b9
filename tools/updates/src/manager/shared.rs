//! What all package managers share: confirm, record, change, read back, and plan the way back.

use std::collections::HashMap;
use std::path::Path;

use dot_tree::{Error, Finding, Findings, Item, Kind, Record, Result, Scope};
use jiff::{SignedDuration, Timestamp};
use regex_lite::Regex;

use super::transcript::Cause;
use super::{Failure, Goal, Manager, Order, Versions, order};
use crate::fetch::Ledger;
use crate::identity::Identity;
use crate::memory::{Lesson, Topic};
use crate::source::{self, About, Before, Presence, Progress, Source, Stage, Step, Work};
use crate::unfit::Unfit;
use crate::{Cx, policy, version};

impl<M: Manager> Source for M {
    fn about(&self) -> About {
        M::ABOUT
    }

    fn presence(&self, cx: &Cx) -> Presence {
        match Presence::of_programs(cx, M::PROGRAMS) {
            Presence::Found
                if !self.is_in_use(cx) && cx.config.wanted(&M::ABOUT.id).next().is_none() =>
            {
                Presence::Absent("it has nothing installed".to_owned())
            }
            presence => presence,
        }
    }

    fn check(&self, cx: &Cx) -> Result<Findings> {
        let mut findings = self.outdated(cx)?;
        expect_plain_words::<M>(&findings.items)?;
        policy::apply(self, cx, &mut findings.items)?;
        expect_plain_words::<M>(&findings.items).map(|()| findings)
    }

    fn damage(&self, cx: &Cx) -> Result<Option<Finding>> {
        if matches!(self.presence(cx), Presence::Found) {
            Manager::damage(self, cx)
        } else {
            Ok(None)
        }
    }

    fn names(&self, cx: &Cx) -> Result<Vec<String>> {
        Ok(self.installed(cx)?.into_keys().collect())
    }

    fn identities(&self, cx: &Cx) -> Result<Vec<Identity>> {
        Manager::identities(self, cx)
    }

    fn apply(&self, cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
        confirm_identity(self, cx)?;
        let mut before = self.installed(cx)?;
        let identities = Manager::identities(self, cx)?;
        let orders = orders(self, cx, step)?;
        let planned: HashMap<&str, &Item> = orders
            .iter()
            .flat_map(|order| &order.items)
            .map(|item| (item.name.as_str(), item))
            .collect();
        before.extend(
            planned.values().filter_map(|item| Some((item.name.clone(), item.from.clone()?))),
        );
        // All of it is recorded, since an upgrade can pull others along.
        progress.record(before.iter().filter(|_| M::ABOUT.undoable).map(|(name, version)| {
            let item = planned.get(name.as_str());
            let before = Before {
                name: name.clone(),
                version: version.clone(),
                planned: item.and_then(|item| item.to.clone()),
                place: None,
                plugins: item.map(|_| self.plugins(cx, name)).unwrap_or_default(),
            };
            (Item::new(&M::ABOUT.id, name).id, before)
        }))?;

        let results: Vec<Result<()>> =
            orders.iter().map(|order| carry_out(self, cx, order, progress)).collect();
        let read_back = installed_as(self, &cx.despite_cancel(), &identities).map(|after| {
            // One that was wanted under another spelling is reported under its own.
            let respelled = planned.values().filter(|item| {
                !after.contains_key(&item.name)
                    && after.keys().any(|name| policy::same_package(name, &item.name))
            });
            progress.needless(respelled.map(|item| item.id.clone()));
            progress.changed(differences(&M::ABOUT.id, &before, &after, &planned));
        });
        results.into_iter().chain([read_back]).collect()
    }

    fn fetch(&self, cx: &Cx, items: &[Item], scratch: &Path) -> Result<(), Failure> {
        confirm_identity(self, cx)?;
        Manager::fetch(self, cx, items, scratch)
    }

    fn undo(&self, cx: &Cx, records: Vec<Record<Before>>) -> Result<Vec<(Item, Before)>> {
        let now = self.installed(cx)?;
        let identities = Manager::identities(self, cx)?;
        let holds = policy::Holds::of(self, cx)?;
        let reverse = |Record { undo: mut before, left, .. }: Record<Before>| {
            let went_back = left.as_ref().is_some_and(|left| left.kind == Some(Kind::Downgrade));
            let left_at =
                left.map_or_else(|| before.planned.clone().map(Some), |left| Some(left.to))?;
            // A namesake may have come or gone since, and changed what it is called.
            let is_it = |identity: &&Identity| {
                identity.answers_to(&before.name) && now.get(identity.name()) == left_at.as_ref()
            };
            if let Some(identity) = identities.iter().find(is_it) {
                before.name = identity.name().to_owned();
            }
            let current = now.get(&before.name);
            let item = Item::new(&M::ABOUT.id, &before.name)
                .versions(current.map(String::as_str), Some(&before.version));
            let item = match current {
                Some(current) if *current == before.version => return None,
                _ if current != left_at.as_ref() => item.hold("it has changed since"),
                Some(_) if !went_back => Item { kind: Kind::Downgrade, ..item },
                _ if holds.covers(&item) => item.hold("held in the config"),
                _ => item,
            };
            Some((item, before))
        };
        let (mut items, befores): (Vec<Item>, Vec<Before>) =
            records.into_iter().rev().filter_map(reverse).unzip();
        let gone = if items.is_empty() { Vec::new() } else { self.unobtainable(cx, &items)? };
        for item in items.iter_mut().filter(|item| !item.held && gone.contains(&item.name)) {
            *item = item
                .clone()
                .hold(format!("{} can no longer be had", item.to.as_deref().unwrap_or_default()));
        }
        if !M::ABOUT.divisible && items.iter().any(|item| item.held) {
            items
                .iter_mut()
                .filter(|item| !item.held)
                .for_each(|item| *item = item.clone().hold("they go back together or not at all"));
        }
        Ok(items.into_iter().zip(befores).collect())
    }
}

/// What is installed, under the names that it had `earlier`: a run may bring a package a namesake.
fn installed_as<M: Manager>(manager: &M, cx: &Cx, earlier: &[Identity]) -> Result<Versions> {
    let mut versions = manager.installed(cx)?;
    for now in Manager::identities(manager, cx)? {
        if let Some(then) = earlier.iter().find(|then| then.full_name == now.full_name)
            && let Some(version) = versions.remove(now.name())
        {
            versions.insert(then.name().to_owned(), version);
        }
    }
    Ok(versions)
}

/// Runs one order, gives each item that failed its reason, and remembers the releases that are at fault.
fn carry_out<M: Manager>(manager: &M, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
    let mut unfit = Unfit::of(cx, &M::ABOUT.id);
    if order.goal != Goal::Restore {
        unfit.forget(&order.items);
    }
    let result = manager.change(cx, order, progress);
    let failures = order.take_failures();
    for (item, failure) in &failures {
        progress.failed(&item.id, &failure.error.message);
        let is_update = matches!(order.goal, Goal::Upgrade | Goal::UpgradeAll);
        if is_update
            && failure.is_fault_of(item)
            && let Ok(runtime) = manager.runtime(cx, item)
        {
            let tomorrow = Timestamp::now() + SignedDuration::from_hours(24);
            let until = (failure.cause == Cause::Dependency).then_some(tomorrow);
            unfit.remember(item, runtime, &failure.error.message, until);
            progress.note(&format!(
                "{} does not install here, so it is no longer counted; `{} up {}` tries it again",
                super::spec(item, " "),
                cx.tool().name,
                item.id
            ));
        }
    }
    order::summary(&failures).map_or(result, Err)
}

fn orders<M: Manager>(manager: &M, cx: &Cx, step: &Step) -> Result<Vec<Order>> {
    let mut items: Vec<Item> = step.items().cloned().collect();
    if step.tasks.iter().any(|task| matches!(task.work, Work::Restore(_))) {
        let mut order = Order::new(Goal::Restore, items);
        for task in &step.tasks {
            if let Work::Restore(before) = &task.work {
                order.plugins.insert(before.name.clone(), before.plugins.clone());
            }
        }
        return Ok(vec![order]);
    }
    // Only the system managers that keep their own holds have a safe way to upgrade everything unseen.
    let whole = M::ABOUT.stage == Stage::System
        && M::ABOUT.holds_itself.is_some()
        && step.scope != Scope::Picked;
    match step.scope {
        Scope::Unchecked if whole => policy::apply(manager, cx, &mut items)?,
        Scope::Unchecked => {
            let unfit = Unfit::of(cx, &M::ABOUT.id);
            items = source::check(manager, cx)?.items;
            items.retain(|item| source::is_pending(item) || unfit.keeps_back(item));
        }
        Scope::All | Scope::Picked => {}
    }
    let (installs, upgrades): (Vec<Item>, Vec<Item>) =
        items.into_iter().partition(|item| item.to.is_none() && item.kind != Kind::Removal);
    let mut orders = Vec::new();
    if !upgrades.is_empty() || (whole && step.scope == Scope::Unchecked) {
        orders.push(Order::new(if whole { Goal::UpgradeAll } else { Goal::Upgrade }, upgrades));
    }
    if !installs.is_empty() {
        orders.push(Order::new(Goal::Install, installs));
    }
    let ledger = Ledger::of(cx, &M::ABOUT.id);
    for order in &mut orders {
        order.downloaded = order.items.iter().all(|item| ledger.has(item));
    }
    Ok(orders)
}

/// A name or a version goes on to a command line, where it must not pass for an option.
fn expect_plain_words<M: Manager>(items: &[Item]) -> Result<()> {
    let odd = |text: &&String| {
        text.is_empty()
            || text.starts_with('-')
            || text.contains(|c: char| c.is_whitespace() || c.is_control())
    };
    let mut words = items.iter().flat_map(|item| [Some(&item.name), item.to.as_ref()]).flatten();
    words.find(odd).map_or(Ok(()), |text| {
        Err(Error::failed(format!("{} listed {text:?}, which is no name or version", M::ABOUT.id)))
    })
}

/// Asks once for each copy of the program, since starting it can take as long as a whole check.
fn confirm_identity<M: Manager>(manager: &M, cx: &Cx) -> Result<()> {
    let programs: Vec<_> = M::PROGRAMS[0].split('|').filter_map(|name| cx.find(name)).collect();
    let name = format!("{}-identity", M::ABOUT.id);
    Topic { name: &name, programs: &programs, variables: &[] }
        .recall(cx, || ask_identity(manager, cx).map(Lesson::of))
}

fn ask_identity<M: Manager>(manager: &M, cx: &Cx) -> Result<()> {
    let (argument, pattern) = M::IDENTITY;
    let said = manager.program(cx).arg(argument).accept(&[]).read()?.stdout;
    if Regex::new(pattern).is_ok_and(|identity| identity.is_match(&said)) {
        return Ok(());
    }
    let skip =
        format!("to leave it out, add \"{}\" to `skip` under [updates] in the config", M::ABOUT.id);
    Err(Error::failed(format!(
        "the `{}` on PATH is some other program than the package manager",
        M::PROGRAMS[0]
    ))
    .hint(skip))
}

fn differences(
    group: &str,
    before: &Versions,
    after: &Versions,
    planned: &HashMap<&str, &Item>,
) -> Vec<Item> {
    let changed = after.iter().filter(|(name, new)| before.get(*name) != Some(new)).map(
        |(name, new)| match (before.get(name), planned.get(name.as_str())) {
            (Some(old), Some(Item { kind: Kind::Downgrade, .. })) => Item {
                kind: Kind::Downgrade,
                major: false,
                ..version::update(group, name, old, new)
            },
            (Some(old), planned) => Item {
                security: planned.is_some_and(|item| item.security),
                ..version::update(group, name, old, new)
            },
            (None, _) => Item::new(group, name).versions(None, Some(new)),
        },
    );
    let gone = before.iter().filter(|(name, _)| !after.contains_key(*name));
    changed
        .chain(gone.map(|(name, old)| Item {
            kind: Kind::Removal,
            ..Item::new(group, name).versions(Some(old), None)
        }))
        .collect()
}
