//! Against a real `systemd --user`.

use serde_json::{Value, json};

use crate::support::{World, assert_has, eventually};

/// What is the matter with a unit, if anything.
fn trouble(world: &World, name: &str) -> String {
    let group = world.dot("services status --json").part("groups", "services");
    assert_eq!(group["error"], Value::Null);
    let item = group["items"].as_array().unwrap().iter().find(|item| item["name"] == name).cloned();
    item.map(|item| item["reason"].as_str().unwrap().to_owned()).unwrap_or_default()
}

#[test_with::executable("private-systemd")]
#[test]
fn counts_failures_and_crash_loops() {
    let world = World::with("systemd");
    world.fixture("systemd unit fine.service 'ExecStart=/bin/sleep 600'");
    world.fixture(r#"systemd unit bad.service 'ExecStart=/bin/sh -c "echo at https://me:secret@host; sleep 0.05; exit 3"'"#);
    world.fixture("systemd unit slow.service ExecStart=/bin/false Restart=always RestartSec=1h");
    world.fixture("systemd unit poller.service ExecStart=/bin/true Restart=always RestartSec=1h");
    world.fixture(r#"systemd unit flaky.service 'ExecStart=/bin/sh -c "echo >>%h/tries; [ `wc -l <%h/tries` -gt 3 ] && sleep 600"' Restart=on-failure"#);
    world.sh("systemctl --user start fine poller");
    assert_eq!(world.dot("status --json").part("groups", "services")["state"], "current");

    world.sh("systemctl --user start bad slow flaky");
    eventually("it has crashed three times", || {
        trouble(&world, "flaky.service") == "keeps restarting: 3 restarts"
    });
    assert_eq!(trouble(&world, "bad.service"), "failed: exited with 3");
    assert_has(trouble(&world, "slow.service"), &["keeps crashing: exited with 1"]);
    assert_eq!(world.dot("status --json").json()["count"], 3);
    assert_has(
        world.dot("services list").stdout,
        &["✓ fine.service", "✗ bad.service", "dot services logs bad.service"],
    );
    eventually("the journal has it", || {
        world.dot("services logs bad").stdout.contains("at https://***@host")
    });
    assert_eq!(world.dot("services logs bda --json").json()["hint"], "did you mean `bad.service`?");
}

#[test_with::executable("private-systemd")]
#[test]
fn a_watched_timer_counts_when_overdue_or_after_a_failed_run() {
    let world = World::with("systemd");
    world.fixture("systemd unit backup.service Type=oneshot 'ExecStart=/bin/cat %h/disk'");
    world
        .fixture("systemd unit backup.timer OnCalendar=yearly")
        .config("[services]\nwatch = ['backup.timer', 'typo']\n");
    assert_eq!(trouble(&world, "backup.timer"), "overdue: the timer is not started");
    assert_eq!(trouble(&world, "typo.service"), "watched, but there is no such unit");
    world.dot("services start backup.timer").exits(0);
    assert_eq!(trouble(&world, "backup.timer"), "");

    assert_has(
        world.dot("services start backup --yes").exits(1).stderr,
        &["backup.service failed: exited with 1"],
    );
    assert_eq!(
        trouble(&world, "backup.timer"),
        "its last run failed: exited with 1; see backup.service"
    );
    assert_eq!(trouble(&world, "backup.service"), "");
    world.write("home/disk", "").dot("services restart backup --yes").exits(0);
    assert_eq!(trouble(&world, "backup.timer"), "");
}

#[test_with::executable("private-systemd", faketime)]
#[test]
fn a_timer_that_has_missed_its_time_is_overdue() {
    let world = World::with("systemd");
    world
        .fixture("systemd unit backup.service ExecStart=/bin/true")
        .fixture("systemd unit backup.timer OnCalendar=daily");
    world
        .config("[services]\nwatch = ['backup.timer']\n")
        .allow("faketime")
        .sh("dot services start backup.timer");
    assert_has(
        world.sh("DONT_FAKE_MONOTONIC=1 faketime -f +3d dot services status"),
        &["overdue: it was due 2 days ago"],
    );
}

#[test_with::executable("private-systemd")]
#[test]
fn only_a_watched_unit_starts_without_asking() {
    let world = World::with("systemd");
    for name in ["watched", "other"] {
        world.fixture(&format!("systemd unit {name}.service 'ExecStart=/bin/sleep 600'"));
    }
    world.config("[services]\nwatch = ['watched']\n");
    let mut agent = world.mcp("");
    assert_eq!(
        agent.call("services_restart", json!({"unit": "watched.service"}))["detail"],
        "running"
    );
    for reply in [
        agent.call("services_start", json!({"unit": "other"})),
        world.dot("services stop watched --json").json(),
    ] {
        assert_eq!(reply["code"], "needsConfirmation");
    }
    assert_eq!(world.sh("systemctl --user is-active watched other || :"), "active\ninactive");
    assert_eq!(agent.call("services_stop", json!({"unit": "watched"}))["state"], "inactive");
    assert_eq!(world.dot("services start nope --yes --json").json()["code"], "notFound");
}

#[test_with::executable("private-systemd")]
#[test]
fn the_timer_of_setup_runs_and_doctor_notices_when_it_stops() {
    let world = World::with("systemd");
    world.dot("setup timer").exits(0);
    world.dot("services start dot-check --yes").exits(0);
    assert!(world.has("home/.cache/dot/status/updates.json"));
    world.dot("doctor").exits(0);
    world.sh("systemctl --user stop dot-check.timer");
    assert_has(world.dot("doctor").exits(1).stdout, &["dot-check.timer is not running"]);
    world.dot("doctor fix --yes").exits(0);
    world.sh("systemctl --user is-active dot-check.timer");
}

#[test]
fn an_unreachable_manager_is_a_failed_check() {
    let world = World::new();
    let group = world.dot("services status --json").exits(0).part("groups", "services");
    assert_eq!(group["state"], "failed");
    assert_has(&group["error"], &["cannot reach your systemd"]);
    assert!(!world.dot("status --json").stdout.contains("services"), "this machine has no systemd");
    world.config("[services]\nwatch = ['backup.timer']\n");
    assert_eq!(world.dot("status --json").part("groups", "services")["state"], "failed");
}

#[test_with::executable("private-systemd")]
#[test]
fn a_start_that_never_ran_fails_and_a_bad_name_hides_nothing() {
    let world = World::with("systemd");
    world
        .fixture("systemd unit bad.service Type=oneshot ExecStart=/bin/false")
        .fixture("systemd unit fine.service Type=oneshot ExecStart=/bin/true");
    world.fixture("systemd unit needy.service ExecStart=/bin/true [Unit] Requires=bad.service After=bad.service");
    world.dot("services start fine --yes").exits(0);
    assert_has(
        world.dot("services start needy --yes").exits(1).stderr,
        &["a unit that it requires failed"],
    );
    world.config("[services]\nwatch = ['template@', 'a b']\n");
    assert_has(
        trouble(&world, "template@.service") + &trouble(&world, "bad.service"),
        &["cannot be watched", "failed: exited"],
    );
}

#[test_with::executable(faketime)]
#[test]
fn a_manager_that_stays_unreachable_for_a_day_reaches_the_bar() {
    let world = World::new();
    world.config("[services]\nwatch = ['backup.timer']\n").allow("faketime");
    assert_eq!(world.sh("dot services status --bar plain"), "");
    let later = "DONT_FAKE_MONOTONIC=1 faketime -f +25h dot services status --json";
    let status: Value = serde_json::from_str(&world.sh(later)).unwrap();
    assert_eq!(status["bar"]["text"], "!");
}
