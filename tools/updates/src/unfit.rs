//! Releases that turned out not to install here. They are not counted again, so that the count can
//! reach zero, until a newer one appears or the runtime changes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use dot_tree::{Item, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Cx, memory};

#[derive(Serialize, Deserialize)]
struct Record {
    version: String,
    runtime: String,
    reason: String,
    until: Option<Timestamp>,
}

/// One source's records.
pub(crate) struct Unfit {
    file: PathBuf,
    /// By the item's name.
    records: BTreeMap<String, Record>,
}

impl Unfit {
    pub(crate) fn of(cx: &Cx, source: &str) -> Self {
        let file = cx.dirs().cache(format!("unfit/{source}.json"));
        let mut records: BTreeMap<String, Record> = memory::load(&file).unwrap_or_default();
        records.retain(|_, record| record.until.is_none_or(|until| Timestamp::now() < until));
        Unfit { file, records }
    }

    /// With `until`, for a failure that may pass by itself.
    pub(crate) fn remember(
        &mut self,
        item: &Item,
        runtime: String,
        reason: &str,
        until: Option<Timestamp>,
    ) {
        let Some(version) = item.to.clone() else { return };
        let record = Record { version, runtime, reason: reason.to_owned(), until };
        self.records.insert(item.name.clone(), record);
        memory::save(&self.file, &self.records);
    }

    /// Drops the records of `items`, which are about to be tried again.
    pub(crate) fn forget(&mut self, items: &[Item]) {
        let before = self.records.len();
        self.records.retain(|name, _| items.iter().all(|item| item.name != *name));
        if self.records.len() < before {
            memory::save(&self.file, &self.records);
        }
    }

    /// Holds each of `items` whose release has failed on the runtime that it has now.
    pub(crate) fn keep_back(
        &self,
        items: &mut [Item],
        runtime: impl Fn(&Item) -> Result<String>,
    ) -> Result<()> {
        for item in items.iter_mut().filter(|item| item.counts()) {
            if let Some(record) = self.record(item)
                && record.runtime == runtime(item)?
            {
                *item = item.clone().hold(record.explanation());
            }
        }
        Ok(())
    }

    /// Whether this is all that holds `item`, so that naming it or `--force` tries it again.
    pub(crate) fn keeps_back(&self, item: &Item) -> bool {
        item.held
            && self.record(item).is_some_and(|record| item.reason == Some(record.explanation()))
    }

    fn record(&self, item: &Item) -> Option<&Record> {
        self.records.get(&item.name).filter(|record| Some(&record.version) == item.to.as_ref())
    }
}

impl Record {
    fn explanation(&self) -> String {
        format!("{} did not install here: {}", self.version, self.reason)
    }
}
