use serde_json::json;

use crate::support::{World, assert_has};

#[test_with::executable(uv, python3)]
#[test]
fn a_pinned_tool_is_listed_and_left_and_an_upgrade_adds_no_pin() {
    let world = World::with("uv");
    world.fixture("uv outdated pinned 1.0 1.1 ==1.0");
    assert_eq!(world.check("uv")["pending"], json!(["demo 1.0 → 1.1"]));
    world.dot("up --force").exits(0);
    assert_has(
        world.sh("uv tool list --show-version-specifiers"),
        &["demo v1.1\n", "pinned v1.0 [required: ==1.0]"],
    );
}

#[test_with::executable(uv, python3)]
#[test]
fn a_dead_index_fails_the_check() {
    let world = World::with("uv");
    world.dot("up").exits(0);
    world.fixture("uv offline");
    assert_eq!(world.check("uv")["state"], "failed");
}

#[test_with::executable(uv, python3)]
#[test]
fn an_index_that_has_lost_the_tool_is_not_taken_for_current() {
    let world = World::with("uv");
    world.sh("rm -r $WORLD/uv/www/simple");
    let group = world.check("uv");
    assert_eq!(group["state"], "unchecked", "{group}");
}

#[test_with::executable(uv, python3)]
#[test]
fn a_tool_from_a_local_file_is_left_alone_whether_or_not_the_index_has_a_namesake() {
    let world = World::new();
    world
        .fixture("uv publish mine 1.0")
        .fixture("uv publish twin 1.0")
        .fixture("uv publish twin 2.0");
    world.sh("cd $WORLD/uv/www/simple; mv mine/* twin/*1.0* ~; rm -r mine; cd; for wheel in *.whl; do uv tool install ./$wheel; done");
    let group = world.check("uv");
    assert_eq!(
        (&group["state"], &group["items"][0]["held"]),
        (&json!("current"), &json!(true)),
        "{group}"
    );
}
