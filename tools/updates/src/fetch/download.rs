//! Filling the managers' caches, all sources at once.

use std::time::Duration;

use dot_tree::{Item, Lock, Result, parallel};

use super::Ledger;
use crate::manager::Failure;
use crate::source::Source;
use crate::{Cx, disk};

const TIME_LIMIT: Duration = Duration::from_secs(60 * 60);

/// What one source is to download.
pub(crate) struct Errand {
    pub(crate) source: Box<dyn Source>,
    pub(crate) items: Vec<Item>,
}

pub(super) struct Outcome {
    pub(super) item: Item,
    pub(super) failure: Option<Failure>,
}

impl Errand {
    /// Those of `items` that `source` can download, and has not tried to lately.
    pub(crate) fn of_new<'a>(
        cx: &Cx,
        source: Box<dyn Source>,
        items: impl IntoIterator<Item = &'a Item>,
    ) -> Option<Self> {
        let about = source.about();
        let ledger = about.fetches.then(|| Ledger::of(cx, &about.id))?;
        let items = items.into_iter().filter(|item| item.counts() && !ledger.has_tried(item));
        Some(Errand { source, items: items.cloned().collect() }).filter(|it| !it.items.is_empty())
    }

    fn run(&self, cx: &Cx) -> Result<Vec<Outcome>> {
        let id = self.source.about().id;
        let before = Ledger::of(cx, &id);
        let _alone = Lock::wait_for(&cx.dirs().cache(format!("fetched/{id}.lock")), cx.cancel())?;
        let mut ledger = Ledger::of(cx, &id);
        // Only what another process has just got is skipped: a cache can be emptied at any time.
        let (done, to_do): (Vec<Item>, Vec<Item>) =
            self.items.iter().cloned().partition(|item| ledger.has(item) && !before.has(item));

        let mut outcomes = self.download(cx, &to_do);
        // Neither a cancel nor a spell offline says anything about the package.
        for Outcome { item, failure } in &outcomes {
            match failure {
                None => ledger.add(item, true),
                Some(failure) if failure.is_of_the_machine() || cx.cancel().is_set() => {}
                Some(_) => ledger.add(item, false),
            }
        }
        ledger.save();
        cx.cancel().checkpoint()?;
        outcomes.extend(done.into_iter().map(|item| Outcome { item, failure: None }));
        Ok(outcomes)
    }

    /// Downloads `items` together, or else in halves, so that one that fails does so alone.
    fn download(&self, cx: &Cx, items: &[Item]) -> Vec<Outcome> {
        if items.is_empty() {
            return Vec::new();
        }
        let attempt = || self.source.fetch(cx, items, disk::scratch(cx)?.path());
        let failure = attempt().err();
        let may_be_one_item =
            |failure: &Failure| !failure.is_of_the_machine() && !cx.cancel().is_set();
        if items.len() > 1 && failure.as_ref().is_some_and(may_be_one_item) {
            let halves = items.chunks(items.len().div_ceil(2));
            return halves.flat_map(|half| self.download(cx, half)).collect();
        }
        items.iter().map(|item| Outcome { item: item.clone(), failure: failure.clone() }).collect()
    }
}

pub(super) fn run(cx: &Cx, errands: &[Errand]) -> Result<Vec<Outcome>> {
    let cx = cx.within(TIME_LIMIT);
    let mut outcomes = Vec::new();
    for result in parallel(errands, errands.len(), |errand| errand.run(&cx)) {
        outcomes.extend(result?);
    }
    Ok(outcomes)
}
