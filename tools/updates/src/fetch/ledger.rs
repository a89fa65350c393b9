//! What has been downloaded ahead, and when.

use std::collections::BTreeMap;
use std::path::PathBuf;

use dot_tree::Item;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Cx, memory};

/// After this long, what a manager has cached of a package's dependencies is too old to trust.
const GOOD_FOR: SignedDuration = SignedDuration::from_hours(24);

#[derive(Serialize, Deserialize)]
struct Attempt {
    version: Option<String>,
    at: Timestamp,
    succeeded: bool,
}

/// One source's recent downloads.
pub(crate) struct Ledger {
    file: PathBuf,
    /// By the item's name.
    attempts: BTreeMap<String, Attempt>,
}

impl Ledger {
    pub(crate) fn of(cx: &Cx, source: &str) -> Self {
        let file = cx.dirs().cache(format!("fetched/{source}.json"));
        let mut attempts: BTreeMap<String, Attempt> = memory::load(&file).unwrap_or_default();
        attempts.retain(|_, attempt| Timestamp::now().duration_since(attempt.at).abs() < GOOD_FOR);
        Ledger { file, attempts }
    }

    pub(crate) fn has(&self, item: &Item) -> bool {
        self.attempt(item).is_some_and(|attempt| attempt.succeeded)
    }

    pub(super) fn has_tried(&self, item: &Item) -> bool {
        self.attempt(item).is_some()
    }

    pub(super) fn add(&mut self, item: &Item, succeeded: bool) {
        let attempt = Attempt { version: item.to.clone(), at: Timestamp::now(), succeeded };
        self.attempts.insert(item.name.clone(), attempt);
    }

    pub(super) fn save(&self) {
        memory::save(&self.file, &self.attempts);
    }

    fn attempt(&self, item: &Item) -> Option<&Attempt> {
        self.attempts.get(&item.name).filter(|attempt| attempt.version == item.to)
    }
}
