//! Following a status document as it changes, asleep in between.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use dot_tree::{Call, Code, Error, OrFail, Overview, Result, Tool};
use jiff::Timestamp;
use notify::{RecursiveMode, Watcher};

const RETRY: Duration = Duration::from_secs(2);
/// Lets a burst of events, such as a package manager's, end before the next read.
const SETTLE: Duration = Duration::from_millis(5);

/// Makes the status call, and hands `each` its answer: at once, then whenever it may have changed.
pub(crate) fn status(
    tool: &Tool,
    call: &Call,
    mut each: impl FnMut(&Overview) -> ControlFlow<()>,
) -> Result<()> {
    let (sender, events) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(sender).or_fail("watch for changes")?;
    let mut watched = BTreeSet::new();
    loop {
        let answer = match tool.call(call, &()) {
            // Such as its cache being deleted under it. Only the first read shows a fault that will last.
            Err(_) if !watched.is_empty() => {
                std::thread::sleep(RETRY);
                continue;
            }
            answer => answer?,
        };
        let overview: &Overview =
            answer.downcast().ok_or_else(|| Error::new(Code::Internal, "not a status"))?;
        if each(overview).is_break() {
            return Ok(());
        }

        // Files are replaced and folders come and go, so it is their nearest folder that is watched.
        let files: Vec<PathBuf> = overview
            .depends_on
            .iter()
            .flat_map(|file| [file.clone()].into_iter().chain(file.canonicalize()))
            .collect();
        let folders: BTreeSet<PathBuf> = files
            .iter()
            .filter_map(|file| file.ancestors().find(|path| path.is_dir()))
            .map(PathBuf::from)
            .collect();
        watched.difference(&folders).for_each(|folder: &PathBuf| drop(watcher.unwatch(folder)));
        // One that cannot be watched is still looked at every minute.
        folders.iter().for_each(|folder| drop(watcher.watch(folder, RecursiveMode::NonRecursive)));
        // A new folder was not watched during that read, so it is read again.
        if std::mem::replace(&mut watched, folders).is_superset(&watched) {
            sleep(&events, &files, overview.next_due);
        }
    }
}

/// Wakes on the minute at the latest: quiet hours begin and end there, and a timer alone would miss
/// a suspend or a change of the clock.
fn sleep(
    events: &Receiver<notify::Result<notify::Event>>,
    files: &[PathBuf],
    due: Option<Timestamp>,
) {
    let now = Timestamp::now();
    let minute =
        Duration::from_millis(60_000 - now.as_millisecond().rem_euclid(60_000).unsigned_abs());
    let due = due.and_then(|due| Duration::try_from(due.duration_since(now)).ok());
    let until = Instant::now() + due.map_or(minute, |due| due.min(minute)) + SETTLE;

    let concerns = |path: &PathBuf| {
        files.iter().any(|file| file.starts_with(path) || path.parent() == Some(file))
    };
    while let Ok(event) = events.recv_timeout(until.saturating_duration_since(Instant::now())) {
        if event.is_ok_and(|event| {
            event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(concerns))
        }) {
            std::thread::sleep(SETTLE);
            events.try_iter().for_each(drop);
            return;
        }
    }
}
