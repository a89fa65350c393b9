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
