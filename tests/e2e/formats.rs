//! What earlier releases stored, in `tests/formats`. Those files are never edited; a new format adds a folder.

use rusqlite::Connection;
use serde_json::json;

use crate::support::{World, assert_has};

/// A world with the home folder of a format. `@WORLD@` stands for where that was.
fn restored(format: &str) -> World {
    let world = World::new();
    world.sh(&format!(
        "cp -a '{}/tests/formats/{format}/home/.' .; mkdir -p .local/state/dot",
        env!("CARGO_MANIFEST_DIR")
    ));
    let here = |text: String| {
        text.replace("@WORLD@", world.path("").to_str().unwrap().trim_end_matches('/'))
    };
    if world.has("home/.cursor/mcp.json") {
        world.write("home/.cursor/mcp.json", here(world.read("home/.cursor/mcp.json")));
    }
    Connection::open(world.path("home/.local/state/dot/dot.db"))
        .unwrap()
        .execute_batch(&here(world.read("home/dot.sql")))
        .unwrap();
    world
}

#[test_with::executable(npm, python3)]
#[test]
fn format_1_opens_whole() {
    let world = restored("1");
    world.fixture("npm").sh("npm install --global demo@1.1.0");
    let settings = world.dot("config show --json").exits(0).json()["settings"].take();
    assert_eq!(
        (&settings["updates.hold"], &settings["term.presets.test"], &settings["quiet_hours"]),
        (&json!(["npm:kept"]), &json!("cargo test"), &json!("22:00-07:00"))
    );
    assert_has(
        world.dot("history").stdout,
        &["#1 dot up", "npm:demo 1.0.0 → 1.1.0", "dot agent install cursor", "refused"],
    );
    assert_eq!(world.dot("history npm:demo --json").json()["runs"].as_array().unwrap().len(), 1);
    assert_eq!(world.job(&json!(1))["result"]["changed"], true);
    assert_eq!(
        world.dot("inbox list --all --json").json()["decisions"][0]["line"],
        "dot updates unhold npm:kept"
    );

    world.dot("undo 1 --yes").exits(0);
    assert_has(world.sh("npm ls --global"), &["demo@1.0.0"]);
    world.dot("agent uninstall").exits(0);
    assert_eq!(world.read("home/.cursor/mcp.json"), "{\"mine\": 1}\n");
    world.dot("doctor").exits(0);
}

#[test]
fn format_2_opens_whole() {
    let world = restored("2");
    assert_eq!(world.dot("links status --json").json()["count"], 0);
    assert_eq!(world.dot("config show --json").json()["settings"]["hosts.nas.ssh"], "me@nas");
    world.dot("undo 1 --yes").exits(0);
    assert_eq!(
        (world.read("home/.rc").as_str(), world.link("home/.app").as_str(), world.has("home/.new")),
        ("mine\n", ".dotfiles/a/.app", false)
    );
}

#[test]
fn a_follow_up_that_was_a_run_of_its_own_is_undone_with_the_run_that_it_followed() {
    let world = restored("2");
    // As format 2 stored the links after a pull.
    let split = "
        INSERT INTO runs SELECT 90, 'updates.apply', 'updates.apply', 'dot up', origin, state, error, started_at, ended_at
            FROM runs WHERE id = 1;
        INSERT INTO runs SELECT 91, command, changed_by, line, 'run 90', state, error, started_at, ended_at
            FROM runs WHERE id = 1;
        UPDATE steps SET run = 91 WHERE run = 1;
        UPDATE undo_batches SET run = 91 WHERE run = 1;";
    Connection::open(world.path("home/.local/state/dot/dot.db"))
        .unwrap()
        .execute_batch(split)
        .unwrap();
    assert_has(world.dot("undo --yes").exits(0).stdout, &["Taking back run 90"]);
    assert_eq!(world.read("home/.rc"), "mine\n");
}

#[test]
fn format_3_opens_whole() {
    let world = restored("3");
    let links = world.dot("links status --json").part("groups", "links");
    assert_eq!(links["pending"], json!([]), "b was removed, and the linking of c undone");
    assert_eq!(world.dot("history 4 --json").json()["runs"][0]["undoneBy"], 5);
    assert_has(world.dot("inbox list").stdout, &["dot links remove a"]);

    world.sh("dot undo --yes; dot undo --yes");
    assert_eq!(world.sh("[ ! -L .own ]; cat .own .b"), "mine\nb");
}
