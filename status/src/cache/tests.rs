use jiff::ToSpan;

use super::*;
use crate::State;

const MAX_AGE: Duration = Duration::from_secs(1800);

fn minute(n: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + n.minutes()
}

fn demo() -> Item {
    Item::new("npm", "demo").versions(Some("1.0.0"), Some("1.1.0"))
}

fn checked_once() -> Cache {
    let mut cache = Cache::default();
    cache.arrange([("npm", "npm globals")].into_iter());
    cache.record("npm", minute(0), Ok(vec![demo()]), vec![]);
    cache
}

#[test]
fn a_failed_check_keeps_the_last_good_items_and_their_age() {
    let mut cache = checked_once();
    cache.record("npm", minute(40), Err("offline".into()), vec![]);
    let group = &cache.groups()[0];
    assert_eq!(group.state, State::Failed);
    assert_eq!(group.items, [demo()]);
    assert_eq!((group.checked_at, group.failing_since), (Some(minute(0)), Some(minute(40))));
}

#[test]
fn an_item_that_fails_alone_counts_as_it_last_did() {
    let mut cache = checked_once();
    let failed = ["demo", "other"].map(|name| Item::new("npm", name).fail("offline"));
    cache.record("npm", minute(40), Ok(failed.to_vec()), vec![]);
    let group = &cache.groups()[0];
    assert_eq!(group.error.as_deref(), Some("demo: offline (and 1 more)"));
    assert_eq!(group.pending, ["demo 1.0.0 → 1.1.0"]);
}

#[test]
fn retries_back_off_up_to_an_hour() {
    let mut cache = checked_once();
    for wait in [1, 2, 4, 8, 16, 32, 60, 60] {
        cache.record("npm", minute(0), Err("offline".into()), vec![]);
        assert!(!cache.group_is_due("npm", minute(wait), MAX_AGE), "{wait}");
        assert!(cache.group_is_due("npm", minute(wait + 1), MAX_AGE), "{wait}");
    }
}

#[test]
fn a_check_is_due_when_old_or_from_the_future() {
    let cache = checked_once();
    let due = [-10, 0, 30, 31].map(|now| cache.group_is_due("npm", minute(now), MAX_AGE));
    assert_eq!(due, [true, false, false, true]);
}

#[test]
fn a_watched_file_makes_its_group_due() {
    let folder = tempfile::tempdir().unwrap();
    let database = folder.path().join("status");
    let mut cache = checked_once();
    cache.record("npm", minute(0), Ok(vec![]), vec![Stamp::of(database.clone())]);
    assert!(!cache.group_is_due("npm", minute(1), MAX_AGE));
    std::fs::write(database, "").unwrap();
    assert!(cache.group_is_due("npm", minute(1), MAX_AGE));
}
