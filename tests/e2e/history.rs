use rusqlite::Connection;
use serde_json::json;

use crate::support::{World, assert_has};

const STORE: &str = "home/.local/state/dot/dot.db";

#[test]
fn runs_are_listed_filtered_and_shown_in_full() {
    let world = World::new();
    world.custom("a", "one 1 -> 2\ntwo 3 -> 4", ": >a").custom("b", "x", "echo broke; exit 1");
    assert_eq!(world.dot("up a --json").json()["run"], 1);
    world.dot("up");
    world.dot("up --check");

    assert_has(
        world.dot("history").stdout,
        &["#1 dot up a · done", "a:one 1 → 2", "#2 dot up · failed", "by script"],
    );
    let runs = world.dot("history A:two --json").json()["runs"].take();
    assert_eq!(
        (runs.as_array().unwrap().len(), runs[0]["steps"][0]["items"].as_array().unwrap().len()),
        (1, 1)
    );
    assert_eq!(world.dot("history --before 2 --json").json()["runs"][0]["id"], 1);
    assert_has(world.dot("history --run 2").stdout, &["│ broke", "retry dot up b"]);
    assert_eq!(world.dot("history --run 3 --json").exits(1).json()["code"], "notFound");
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn undo_data_is_on_disk_before_the_change_and_kept_for_what_changed() {
    let world = World::new();
    let snapshot = "cp $WORLD/home/.local/state/dot/dot.db $WORLD/during.db";
    world
        .fixture(&format!("apt outdated demo 1.0 1.1 stable '' '{snapshot}'"))
        .fixture("apt outdated other 1.0 1.1");
    world.dot("up apt:demo").exits(0);
    let undo = |file| -> String {
        let store = Connection::open(world.path(file)).unwrap();
        store
            .query_row("SELECT group_concat(records) FROM undo_batches", [], |row| row.get(0))
            .unwrap()
    };
    let demo = json!({"name": "demo", "version": "1.0", "planned": "1.1"}).to_string();
    assert_has(undo("during.db"), &[&demo]);
    assert_eq!(undo(STORE), format!(r#"[["apt:demo",{demo}]]"#));
}

#[test]
fn a_store_that_cannot_be_used_is_left_alone_and_stops_changes() {
    let world = World::new();
    world.custom("a", "x", "[ -e b ] || touch ran").custom("b", "x", ": >b").dot("up b").exits(0);
    world.sh("rm b");
    Connection::open(world.path(STORE))
        .unwrap()
        .execute("UPDATE versions SET version = 99", [])
        .unwrap();
    let newer = std::fs::read(world.path(STORE)).unwrap();
    for (bytes, said) in
        [(newer, "newer release"), (b"not a database, whatever it is".repeat(50), "move it aside")]
    {
        assert_has(world.write(STORE, &bytes).dot("up").exits(1).stderr, &["dot.db", said]);
        assert_eq!(std::fs::read(world.path(STORE)).unwrap(), bytes);
        world.dot("updates status").exits(0);
    }
    assert!(!world.has("home/ran"));
}

#[test]
fn a_number_is_a_run() {
    let world = World::new();
    world.custom("demo", "a", ": >demo").dot("up").exits(0);
    let run = world.dot("history --run 1").exits(0).stdout;
    assert_eq!(world.dot("history 1").exits(0).stdout, run);
    assert_eq!(world.dot("history '#1'").exits(0).stdout, run);
    assert_eq!(world.dot("history 17 --json").exits(1).json()["code"], "notFound");
}
