//! Sources that misbehave, and dot being killed.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use serde_json::json;

use crate::support::{Ran, World, assert_has, eventually};

#[test]
fn a_source_that_misbehaves_fails_alone() {
    let world = World::new();
    world.config(
        r#"
        [updates]
        timeout = "2s"
        [updates.custom]
        hangs = { check = "trap '' TERM; sleep 100 & echo $! >pid; wait", apply = "" }
        floods = { check = "yes", apply = "" }
        asks = { check = "read answer </dev/tty", apply = "" }
        good = { check = "sleep 100 & cat list", apply = ": >list" }
        "#,
    );
    let up = world.write("home/list", "x").dot("up --json").exits(1);
    assert_has(&up.step("hangs")["message"], &["timed out after 2s"]);
    assert_has(&up.step("floods")["message"], &["16 MiB"]);
    assert_eq!(
        (&up.step("asks")["state"], &up.step("good")["state"]),
        (&json!("failed"), &json!("done"))
    );
    eventually("what hung is gone", || {
        world.sh("grep -s ') [^Z]' /proc/$(cat pid)/stat || true").is_empty()
    });
}

#[test]
fn a_command_that_hangs_is_stopped_at_its_limit() {
    let world = World::new();
    world.config("[updates.custom.slow]\napply = 'sleep 100'\napply_timeout = '200ms'");
    assert_has(
        &world.dot("up --json").exits(1).step("slow")["message"],
        &["timed out after 200ms"],
    );
}

#[test]
fn checks_run_at_the_same_time() {
    let world = World::new();
    let meets = |own, other| {
        format!(
            "{own} = {{ check = 'touch {own}; until [ -e {other} ]; do sleep 0.02; done', apply = '' }}\n"
        )
    };
    world
        .config(&format!("[updates.custom]\n{}{}", meets("a", "b"), meets("b", "a")))
        .dot("updates refresh")
        .exits(0);
}

#[test]
fn success_is_read_back_and_not_assumed() {
    let world = World::new();
    let up = world
        .custom("lazy", "one\ntwo 1 -> 2", "echo 'two 1 -> 3' >lazy")
        .dot("up --json")
        .exits(1);
    assert_eq!(
        (&up.step("lazy")["message"], &up.step("lazy")["items"][0]["name"]),
        (&json!("two did not change"), &json!("one"))
    );
}

#[test]
fn a_failure_ends_with_its_last_lines_its_log_and_the_retry() {
    let world = World::new();
    let up =
        world.custom("bad", "x", "seq 100; echo 'disk on fire' >&2; exit 3").dot("up").exits(1);
    assert_has(
        up.stdout,
        &[
            "✗ bad: its command exited with 3: disk on fire",
            "│ 100\n",
            "logs/1/bad.log",
            "retry dot up bad",
        ],
    );
    assert_eq!(world.read("home/.local/state/dot/logs/1/bad.log").lines().count(), 101);
}

#[test]
fn children_inherit_no_descriptor_and_managers_no_language() {
    let world = World::new();
    world.pretend_updates(
        "demo",
        r#"[ "$LC_ALL$LANGUAGE" = C ] && [ ! -e /proc/self/fd/7 ] && [ "$PWD" = ~ ] || exit"#,
    );
    world.set("LANGUAGE", "de").set("LC_ALL", "de_DE.UTF-8");
    assert_has(world.sh("cd /; dot updates refresh 7</dev/null"), &["demo 1 → 2"]);
}

#[test]
fn a_name_that_could_pass_for_an_option_fails_the_check() {
    let world = World::new();
    assert_has(
        &world.pretend_updates("--all", "").check("rustup")["error"],
        &["no name or version"],
    );
}

#[test]
fn credentials_reach_no_status_history_or_log() {
    let world = World::new();
    let url = "https://me:hunter2@host/x?token=hunter2";
    world.custom("listed", url, ": >listed").custom(
        "printed",
        "x",
        &format!("echo fatal: {url}; exit 1"),
    );
    let mut shown = String::new();
    for command in [
        "updates status --json",
        &format!("up --json listed:{url}"),
        "up",
        "history --json",
        "config show",
    ] {
        let ran = world.dot(command);
        shown += &(ran.stdout + &ran.stderr);
    }
    assert!(
        shown.contains("https://***@host/x?token=***") && !shown.contains("hunter2"),
        "{shown}"
    );
    assert_eq!(world.sh("grep -rl hunter2 .cache .local || true"), "");
    for private in ["home/.cache/dot", "home/.local/state/dot"] {
        assert_eq!(world.path(private).metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[test]
fn a_second_run_is_told_who_is_busy() {
    let world = World::new();
    let first = world
        .custom("slow", "x", "touch began; until [ -e go ]; do sleep 0.05; done; : >slow")
        .start("up slow");
    eventually("it runs", || world.has("home/began"));
    let second = world.dot("up --json").exits(1).json();
    assert_eq!((&second["code"], &world.last_run()["state"]), (&json!("busy"), &json!("running")));
    assert_has(&second["error"], &["dot up slow", &format!("pid {}", first.id())]);
    world.write("home/go", "");
    Ran::of(first).exits(0);
}

#[test]
fn a_kill_at_any_point_leaves_status_and_history_readable() {
    let world = World::new();
    world.custom("a", "", "sleep 0.01; : >a").custom("b", "", "seq 500; : >b");
    let started = std::time::Instant::now();
    world.write("home/a", "x").write("home/b", "y").dot("up").exits(0);
    let whole: Duration = started.elapsed();

    for point in 0..40 {
        let mut up = world.write("home/a", "x").write("home/b", "y").start("up");
        std::thread::sleep(whole * point / 40);
        up.kill().unwrap();
        up.wait().unwrap();
        assert_eq!(
            world.dot("updates status --json").exits(0).json()["groups"].as_array().unwrap().len(),
            2
        );
        eventually("the run shows as over", || world.last_run()["state"] != "running");
    }
    world.dot("up").exits(0);
    assert_eq!(world.dot("updates refresh --json").json()["count"], 0);
    assert_has(world.dot("history --limit 50").exits(0).stdout, &["interrupted"]);
}
