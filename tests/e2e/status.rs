//! The status document and its cache.

use serde_json::json;

use crate::support::{Ran, World, assert_has, eventually};

const CACHE: &str = "home/.cache/dot/status/updates.json";

/// A source that counts its checks in `~/checks`.
fn counted(settings: &str, check: &str) -> World {
    let world = World::new();
    world.config(&format!("[updates]\n{settings}\n[updates.custom.demo]\ncheck = '''echo >>checks; {check}'''\napply = ''"));
    world
}

fn checks(world: &World) -> usize {
    world.read("home/checks").len()
}

#[test]
fn the_document_has_the_agreed_shape() {
    let world = World::new();
    let status = world
        .custom("npm-like", "demo 1.0.0 -> 1.1.0\r\n\r\n", "")
        .dot("updates status --json")
        .exits(0)
        .json();
    let checked = status["checkedAt"].as_str().unwrap();
    assert!(
        checked.parse::<jiff::Timestamp>().is_ok() && checked.len() == "2027-01-02T09:00:00Z".len()
    );
    let expected = json!({
        "version": 1, "system": "updates", "count": 1, "quiet": false, "stale": false, "checkedAt": checked,
        "groups": [{
            "id": "npm-like", "title": "npm-like", "state": "pending", "error": null, "checkedAt": checked,
            "pending": ["demo 1.0.0 → 1.1.0"], "missing": [],
            "items": [{"id": "npm-like:demo", "name": "demo", "from": "1.0.0", "to": "1.1.0", "held": false}],
        }],
        "bar": {"text": "1", "tooltip": "npm-like\n  demo 1.0.0 → 1.1.0", "class": "updates"},
        "footer": {"text": "1 update"},
    });
    assert_eq!(status, expected);
}

#[test]
fn only_the_first_of_many_readers_checks() {
    let world = counted("", "sleep 0.3; echo x");
    let readers: Vec<_> = (0..6).map(|_| world.start("updates status --json")).collect();
    readers.into_iter().for_each(|reader| assert_eq!(Ran::of(reader).json()["count"], 1));
    assert_eq!(checks(&world), 1);
    assert!(!world.has("home/.local/state/dot/dot.db"));
}

#[test]
fn refreshes_never_overlap() {
    let world = counted("max_age = '1ms'", "mkdir alone && sleep 0.1 && rm -r alone && echo x");
    let commands = ["updates refresh --json", "updates status --json"].repeat(4);
    for child in commands.iter().map(|command| world.start(command)).collect::<Vec<_>>() {
        assert_eq!(Ran::of(child).exits(0).part("groups", "demo")["state"], "pending");
    }
}

#[test]
fn an_old_cache_is_answered_at_once_and_refreshed_behind() {
    let world = counted("max_age = '1s'", "until [ -e list ]; do sleep 0.05; done; cat list");
    world.write("home/list", "old").cached("demo");
    world.sh("rm list; sleep 1.1");
    for _ in 0..5 {
        let status = world.dot("updates status --json");
        assert_eq!(
            (&status.json()["stale"], &status.part("groups", "demo")["pending"]),
            (&json!(true), &json!(["old"]))
        );
        eventually("a refresh has begun", || checks(&world) > 1);
    }
    assert_eq!(checks(&world), 2);
    world.sh("echo new >next; mv next list");
    eventually("it is refreshed", || world.cached("demo")["pending"] == json!(["new"]));
}

#[test]
fn a_failure_keeps_the_last_good_items_and_is_not_retried_at_once() {
    let world = counted("max_age = '1ms'", "cat list");
    let good = world.write("home/list", "x").check("demo");
    world.sh("rm list");
    let refresh = world.dot("updates refresh --json").exits(1);
    let failed = refresh.part("groups", "demo");
    assert_eq!(
        (&failed["state"], &failed["items"], &failed["checkedAt"]),
        (&json!("failed"), &good["items"], &good["checkedAt"])
    );
    assert_eq!(refresh.json()["bar"]["text"], "1");

    assert_has(
        world.dot("updates status").exits(0).stdout,
        &["No such file", "Could not check demo"],
    );
    world.dot("updates refresh --background");
    assert_eq!(checks(&world), 2);
}

#[test]
fn a_corrupt_cache_is_rebuilt() {
    let world = counted("", "echo x");
    world.cached("demo");
    let half = world.read(CACHE)[..100].to_owned();
    for rubbish in ["", "null", "{}", "[]", "\0\0\0", &half, r#"{"entries":[{"id":7}]}"#] {
        assert_eq!(
            world.write(CACHE, rubbish).cached("demo")["pending"],
            json!(["x"]),
            "{rubbish}"
        );
    }
}

#[test]
fn a_changed_config_is_picked_up() {
    let world = counted("", "echo x");
    world.cached("demo");
    world.config("").custom("other", "y", "");
    eventually("the groups follow it", || {
        world.dot("updates status --json").json()["groups"][0]["pending"] == json!(["y"])
    });
}

#[test_with::executable(tmux)]
#[test]
fn a_source_that_vanishes_is_unchecked_until_a_terminal_confirms_it() {
    let world = counted("", "echo x");
    world.config(&(world.read("home/.config/dot/config.toml") + "\nwhen = 'helper'"));
    assert_eq!(world.dot("updates status --json").json()["groups"], json!([]));
    assert_eq!(world.stub("helper", "").check("demo")["state"], "pending");
    world.sh("rm $WORLD/bin/helper");
    assert_eq!(world.check("demo")["state"], "unchecked");
    world.terminal(80).run("dot updates refresh").ends_with(0);
    assert_eq!(world.dot("updates status --json").json()["groups"], json!([]));
}

#[test]
fn a_check_that_a_change_overtook_is_thrown_away() {
    let world = counted(
        "",
        "seen=$(cat list); [ -e wait ] && rm wait && until [ -e go ]; do sleep 0.05; done; echo $seen",
    );
    world.config(
        &world
            .read("home/.config/dot/config.toml")
            .replace("apply = ''", "apply = ': >list; touch go'"),
    );
    let refresh =
        world.write("home/list", "x").write("home/wait", "").start("updates refresh --json");
    eventually("it has read the list", || !world.has("home/wait"));
    world.dot("up --force").exits(0);
    assert_eq!(Ran::of(refresh).part("groups", "demo")["state"], "current");
}

#[test]
fn quiet_hours_empty_the_bar_and_keep_the_count() {
    let world = World::new();
    let hour = |ahead| {
        (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(ahead))
            .strftime("%H:%M")
            .to_string()
    };
    for (from, to, quiet, text) in [(-1, 1, true, ""), (1, -1, false, "1")] {
        world
            .config(&format!("quiet_hours = '{}-{}'", hour(from), hour(to)))
            .custom("demo", "x", "");
        let status = world.dot("updates status --json").json();
        assert_eq!(
            (&status["quiet"], &status["bar"]["text"], &status["count"]),
            (&json!(quiet), &json!(text), &json!(1))
        );
    }
}

#[test]
fn a_source_with_no_check_is_never_counted_and_always_run() {
    let world = World::new();
    world.config("[updates.custom.blind]\napply = 'touch ran'");
    assert_eq!(
        (&world.cached("blind")["state"], &world.dot("status --json").json()["count"]),
        (&json!("unchecked"), &json!(0))
    );
    assert_eq!(world.dot("up --json").exits(0).json()["changed"], true);
    assert!(world.has("home/ran"));
}

#[test]
fn a_check_that_finds_too_much_fails_and_keeps_its_last_items() {
    let world = World::new();
    world.custom("demo", "a", ": >ran").check("demo");
    let many: String = (0..=100_000).map(|number| format!("{number}\n")).collect();
    for (found, limit) in [(many, "100,000 items"), ("x".repeat(20_000), "16 KiB")] {
        let group = world.write("home/demo", found).check("demo");
        assert_has(&group["error"], &[limit]);
        assert_eq!(group["pending"], json!(["a"]));
        world.dot("up").exits(1);
        assert!(!world.has("home/ran"));
    }
}

#[test]
fn quiet_hours_may_be_on_a_twelve_hour_clock() {
    let hour = |ahead| {
        (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(ahead)).strftime("%-I%P")
    };
    let world = World::new();
    world.config(&format!("quiet_hours = '{}-{}'", hour(-2), hour(2)));
    assert_eq!(world.dot("status --json").json()["quiet"], true);
}
