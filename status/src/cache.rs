//! What the checks last found, and when each is due again.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::text::{redact, shorten};
use crate::{Group, Item, Kind, limit};

const FIRST_RETRY: Duration = Duration::from_secs(60);
const LONGEST_RETRY: Duration = Duration::from_secs(3600);
const LONGEST_ERROR: usize = 400;

/// The result of one group's check.
#[derive(Debug, Default)]
pub struct Findings {
    pub items: Vec<Item>,
    /// Files whose change makes these findings stale, such as a package database.
    pub watch: Vec<PathBuf>,
}

impl FromIterator<Item> for Findings {
    fn from_iter<I: IntoIterator<Item = Item>>(items: I) -> Self {
        Findings { items: items.into_iter().collect(), watch: Vec::new() }
    }
}

/// A file as it was when a check looked at it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    path: PathBuf,
    modified: Option<Timestamp>,
}

impl Stamp {
    pub fn of(path: PathBuf) -> Self {
        Stamp { modified: modified(&path), path }
    }

    pub fn holds(&self) -> bool {
        modified(&self.path) == self.modified
    }

    pub fn changed_since(&self, moment: Timestamp) -> bool {
        self.modified.is_some_and(|modified| moment < modified && modified <= Timestamp::now())
    }
}

fn modified(path: &Path) -> Option<Timestamp> {
    path.metadata().and_then(|file| file.modified()).ok()?.try_into().ok()
}

/// One system's groups as last checked. It is only ever replaced whole.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Cache {
    /// When the groups were last looked for, and the config that they were looked for under.
    survey: Option<(Timestamp, Stamp)>,
    entries: Vec<Entry>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Entry {
    id: String,
    title: String,
    items: Vec<Item>,
    error: Option<String>,
    /// There was nothing to run the check with; `error` says why.
    unchecked: bool,
    checked_at: Option<Timestamp>,
    attempted_at: Option<Timestamp>,
    failing_since: Option<Timestamp>,
    failures: u32,
    stamps: Vec<Stamp>,
}

impl Cache {
    pub fn load(path: &Path) -> Option<Self> {
        crate::file::load(path)
    }

    pub fn save(&self, path: &Path) -> std::io::Result<()> {
        crate::file::save(path, self)
    }

    pub fn groups(&self) -> Vec<Group> {
        self.entries.iter().map(Entry::group).collect()
    }

    pub fn has(&self, id: &str) -> bool {
        self.entries.iter().any(|entry| entry.id == id)
    }

    pub fn has_failures(&self) -> bool {
        self.entries.iter().any(|entry| entry.failing_since.is_some())
    }

    /// Makes the groups exactly these `(id, title)`s, in order, keeping what is known of each.
    pub fn arrange<'a>(&mut self, groups: impl Iterator<Item = (&'a str, &'a str)>) {
        let mut known = std::mem::take(&mut self.entries);
        self.entries.extend(groups.map(|(id, title)| {
            let entry = known.iter().position(|entry| entry.id == id).map(|at| known.remove(at));
            let fresh = || Entry { id: id.to_owned(), ..Entry::default() };
            Entry { title: title.to_owned(), ..entry.unwrap_or_else(fresh) }
        }));
    }

    pub fn surveyed(&mut self, at: Timestamp, config: Stamp) {
        self.survey = Some((at, config));
    }

    /// Whether the config has changed since the groups were looked for.
    pub fn is_outmoded(&self) -> bool {
        self.survey.as_ref().is_none_or(|(_, config)| !config.holds())
    }

    /// Whether anything shown may no longer be true.
    pub fn is_stale(&self, now: Timestamp, max_age: Duration) -> bool {
        let failed_long =
            |entry: &Entry| entry.failures > 0 && is_old(entry.checked_at, now, max_age);
        self.is_due(now, max_age) || self.entries.iter().any(failed_long)
    }

    /// Whether a refresh would have anything to do.
    pub fn is_due(&self, now: Timestamp, max_age: Duration) -> bool {
        self.is_outmoded()
            || is_old(self.survey.as_ref().map(|(at, _)| *at), now, max_age)
            || self.entries.iter().any(|entry| entry.is_due(now, max_age))
    }

    pub fn next_due(&self, max_age: Duration) -> Option<Timestamp> {
        let checks = self
            .entries
            .iter()
            .filter_map(|entry| entry.attempted_at?.checked_add(entry.patience(max_age)).ok());
        checks.chain(self.survey.as_ref().and_then(|(at, _)| at.checked_add(max_age).ok())).min()
    }

    /// The files whose change makes a group due.
    pub fn watched(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().flat_map(|entry| &entry.stamps).map(|stamp| stamp.path.as_path())
    }

    pub fn group_is_due(&self, id: &str, now: Timestamp, max_age: Duration) -> bool {
        self.entries.iter().any(|entry| entry.id == id && entry.is_due(now, max_age))
    }

    /// Stores a check that began `at`. What could not be checked keeps its last good result.
    pub fn record(
        &mut self,
        id: &str,
        at: Timestamp,
        result: Result<Vec<Item>, String>,
        stamps: Vec<Stamp>,
    ) {
        let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == id) else { return };
        entry.attempted_at = Some(at);
        entry.unchecked = false;
        let result = result.and_then(|items| limit::check(&items).map(|()| items));
        let error = match result {
            Ok(items) => {
                entry.replace_items(items);
                entry.checked_at = Some(at);
                entry.stamps = stamps;
                Item::failures(&entry.items)
            }
            Err(error) => {
                // An earlier release may have stored any number.
                if limit::check(&entry.items).is_err() {
                    entry.items.clear();
                }
                entry.restamp(stamps);
                Some(error)
            }
        };
        entry.error = error.map(|error| shorten(&redact(&error), LONGEST_ERROR).into_owned());
        entry.failures = if entry.error.is_some() { entry.failures.saturating_add(1) } else { 0 };
        entry.failing_since = entry.error.as_ref().and(entry.failing_since.or(Some(at)));
    }

    /// For a cache that is never saved: dates each failure from when it began, which the file at
    /// `path` remembers. That is only there while something fails.
    pub fn carry_failures(&mut self, path: &Path) -> std::io::Result<()> {
        let before: BTreeMap<String, Timestamp> = crate::file::load(path).unwrap_or_default();
        let mut failing = BTreeMap::new();
        for entry in &mut self.entries {
            let Some(since) = &mut entry.failing_since else { continue };
            if let Some(earlier) = before.get(&entry.id) {
                *since = (*since).min(*earlier);
            }
            failing.insert(entry.id.clone(), *since);
        }
        if failing == before {
            Ok(())
        } else if failing.is_empty() {
            std::fs::remove_file(path)
        } else {
            crate::file::save(path, &failing)
        }
    }

    /// Notes that a group cannot be checked from here, which is not a failure.
    pub fn record_unchecked(&mut self, id: &str, at: Timestamp, why: &str) {
        let Some(entry) = self.entries.iter_mut().find(|entry| entry.id == id) else { return };
        entry.attempted_at = Some(at);
        entry.unchecked = true;
        entry.error = Some(why.to_owned());
        (entry.failures, entry.failing_since) = (0, None);
        entry.stamps.clear();
    }
}

impl Entry {
    fn group(&self) -> Group {
        let mut group = Group::new(&self.id, &self.title, self.items.clone());
        group.checked_at = self.checked_at.map(whole_seconds);
        group.fresh = self.checked_at.is_some() && self.checked_at == self.attempted_at;
        group.failing_since = self.failing_since.map(whole_seconds);
        match &self.error {
            Some(why) if self.unchecked => group.unchecked(why),
            Some(error) => group.failed(error),
            None if self.checked_at.is_none() => group.unchecked("not checked yet"),
            None => group,
        }
    }

    fn is_due(&self, now: Timestamp, max_age: Duration) -> bool {
        is_old(self.attempted_at, now, self.patience(max_age))
            || !self.stamps.iter().all(Stamp::holds)
    }

    /// How long after one attempt the next is due.
    fn patience(&self, max_age: Duration) -> Duration {
        match self.failures {
            0 => max_age,
            failures => {
                (FIRST_RETRY * (1 << (failures - 1).min(16))).min(LONGEST_RETRY.max(max_age))
            }
        }
    }

    fn replace_items(&mut self, mut items: Vec<Item>) {
        let counted = self.items.iter().filter(|item| item.counts());
        let before: HashMap<&str, &Item> = counted.map(|item| (item.id.as_str(), item)).collect();
        for item in &mut items {
            item.redact();
            if let Some(reason) = &mut item.reason {
                *reason = shorten(reason, limit::LONGEST_REASON).into_owned();
            }
            if item.kind == Kind::Failed
                && let Some(last) = before.get(item.id.as_str())
            {
                item.from = last.from.clone();
                item.to = last.to.clone();
            }
        }
        self.items = items;
    }

    /// Keeps watching the files of the last good check, without their change defeating the back-off.
    fn restamp(&mut self, more: Vec<Stamp>) {
        self.stamps.retain(|old| more.iter().all(|new| new.path != old.path));
        for stamp in &mut self.stamps {
            stamp.modified = modified(&stamp.path);
        }
        self.stamps.extend(more);
    }
}

/// A time in the future is old too: the clock was set back, so its age is unknown.
fn is_old(then: Option<Timestamp>, now: Timestamp, limit: Duration) -> bool {
    then.is_none_or(|then| {
        let age = now.duration_since(then);
        age < SignedDuration::from_secs(-5) || (age.is_positive() && age.unsigned_abs() > limit)
    })
}

fn whole_seconds(moment: Timestamp) -> Timestamp {
    Timestamp::from_second(moment.as_second()).unwrap_or(moment)
}

#[cfg(test)]
mod tests;
