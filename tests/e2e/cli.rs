//! The conventions that every command gets.

use serde_json::json;

use crate::support::{World, assert_has};

#[test]
fn a_change_answers_in_the_agreed_shape() {
    let world = World::new();
    world.custom("demo", "x 1.0 -> 1.1", "echo noise; echo noise >&2; : >demo");
    let answer = |check: bool, run, state| {
        let item =
            json!({"id": "demo:x", "name": "x", "from": "1.0", "to": "1.1", "undoable": false});
        let step = json!({"id": "demo", "title": "demo", "state": state, "message": null, "items": [item]});
        json!({"check": check, "changed": !check, "run": run, "steps": [step]})
    };
    assert_eq!(world.dot("up --check --force --json").exits(0).step("demo")["state"], "planned");
    assert_eq!(
        world.dot("up --check --json").exits(0).json(),
        answer(true, json!(null), "planned")
    );
    assert_eq!(world.dot("updates apply --json").exits(0).json(), answer(false, json!(1), "done"));
    assert_eq!(
        world.dot("--json up").exits(0).json(),
        json!({"check": false, "changed": false, "run": null, "steps": []})
    );
}

#[test]
fn force_runs_what_the_check_calls_current() {
    let world = World::new();
    world.custom("demo", "", "touch ran").dot("up").exits(0);
    assert!(!world.has("home/ran"));
    world.dot("up --force").exits(0);
    assert!(world.has("home/ran"));
}

#[test]
fn usage_errors_exit_2_and_are_json_on_request() {
    let world = World::new();
    for command in [
        "updats",
        "up --chek",
        "updates",
        "history --limit many",
        "up nmp",
        "updates status --force",
    ] {
        assert_eq!(world.dot(command).exits(2).stdout, "", "{command}");
        let error = world.dot(&format!("{command} --json")).exits(2).json();
        assert_eq!((&error["ok"], &error["code"]), (&json!(false), &json!("usage")), "{command}");
        assert!(error["error"].is_string() && error["hint"].is_string(), "{error}");
    }
}

#[test]
fn a_name_that_is_not_pending_runs_nothing() {
    let world = World::new();
    world.custom("demo", "x", "touch ran").pretend_updates("typescript", "");
    assert_has(
        world.dot("up demo rustup:typscript").exits(1).stderr,
        &["has no update", "did you mean `rustup:typescript`?"],
    );
    assert_has(world.dot("up demo npm").exits(1).stderr, &["`npm` is not on PATH"]);
    assert_has(world.dot("up typescript").exits(2).stderr, &["did you mean `rustup:typescript`?"]);
    assert!(!world.has("home/ran"));
}

#[test]
fn bare_dot_shows_the_status_and_what_to_do() {
    let world = World::new();
    assert_eq!(world.dot("").exits(0).stdout, "✓ Nothing to do. Checked just now.\n");
    assert_has(world.dot("up").exits(0).stdout, &["No source of updates"]);
    world.custom("demo", "x", "").dot("refresh").exits(0);
    assert_eq!(
        world.dot("").exits(0).stdout,
        "● demo 1 update\n  x\n\n✓ reboot, inbox, doctor\n\n1 update. Run `dot up`. Checked just now.\n"
    );
    assert_eq!(world.dot("--json").json()["system"], "dot");
}

#[test_with::executable(gvpr)]
#[test]
fn calls_for_graphviz_reach_it_past_other_copies_of_ours() {
    let world = World::new();
    assert_has(world.dot("-Tsvg").exits(2).stderr, &["Graphviz"]);
    assert_has(world.dot("-V").exits(0).stdout, &[env!("CARGO_PKG_VERSION")]);

    let graphviz = which::which("gvpr").unwrap().with_file_name("dot");
    world
        .sh(&format!("mkdir copy real; cp $WORLD/bin/dot copy; ln -s {} real", graphviz.display()));
    world.set("PATH", format!("{0}bin:{0}home/copy:{0}home/real", world.path("").display()));
    assert_has(world.feed("-Tsvg", "digraph { a -> b }").exits(0).stdout, &["<svg"]);
    assert_has(world.dot("-V").stderr, &["graphviz version"]);
    world.write("home/a.gv", "graph { a }").write("home/plain", "graph { a }");
    assert_has(
        world.dot("a.gv").exits(0).stdout + &world.dot("plain -Tsvg").exits(0).stdout,
        &["pos=", "<svg"],
    );
    world.dot("up a.gv").exits(2);
}

#[test]
fn the_manual_is_built_in_and_can_be_searched() {
    let world = World::new();
    assert_has(world.dot("docs").exits(0).stdout, &["updates", "reference/commands"]);
    assert_eq!(world.dot("docs Updates").exits(0).stdout, include_str!("../../docs/updates.md"));
    assert_has(
        world.dot("docs --query 'FORCE-with-lease'").exits(0).stdout,
        &["## Git repos", "protecting you"],
    );
    assert_has(world.dot("docs updats").exits(1).stderr, &["did you mean `updates`?"]);
}
