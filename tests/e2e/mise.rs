use serde_json::json;

use crate::support::{World, assert_has};

#[test_with::executable(mise)]
#[test]
fn a_lookup_that_mise_only_warns_about_fails_the_check() {
    let world = World::with("mise");
    world.set("MISE_QUIET", "1").sh("rm $WORLD/mise/demo.versions");
    assert_has(&world.check("mise")["error"], &["latest version for demo"]);
    assert_eq!(world.write("mise/demo.versions", "").check("mise")["state"], "failed");
}

#[test_with::executable(mise)]
#[test]
fn the_old_version_and_the_config_are_left_in_place() {
    let world = World::with("mise");
    let config = world.read("home/.config/mise/config.toml");
    world.dot("up").exits(0);
    assert!(world.has("mise/data/installs/demo/1.0.0/bin/demo"));
    assert_eq!(
        (world.sh("mise current demo"), world.read("home/.config/mise/config.toml")),
        ("1.1.0".into(), config)
    );
}

#[test_with::executable(mise)]
#[test]
fn each_version_in_use_is_its_own_item() {
    let world = World::with("mise");
    world
        .write("mise/demo.versions", "1.0.0 2.0.0")
        .sh("mise cache clear; mise use --global demo@1 demo@2");
    world.write("mise/demo.versions", "1.0.0 1.1.0 2.0.0 2.1.0");
    assert_eq!(
        world.check("mise")["pending"],
        json!(["demo@1 1.0.0 → 1.1.0", "demo@2 2.0.0 → 2.1.0"])
    );
    world.dot("up").exits(0);
    assert_eq!(world.sh("mise current demo"), "1.1.0 2.1.0");
}

fn node_with_globals() -> World {
    let world = World::new();
    world
        .fixture("npm publish other 1.0.0")
        .fixture("mise node")
        .fixture("npm outdated demo 1.0.0 1.1.0");
    world
        .write("home/mine/package.json", r#"{"name":"@me/mine","version":"0.1.0"}"#)
        .sh("npm install --global other ./mine");
    world
}

#[test_with::executable(mise, npm, python3)]
#[test]
fn a_new_node_keeps_the_npm_globals_which_are_then_updated() {
    let world = node_with_globals();
    let up = world.dot("up --json").exits(0);
    assert_eq!(
        (&up.step("mise")["items"][0]["to"], &up.step("npm")["items"][0]["to"]),
        (&json!("20.2.0"), &json!("1.1.0"))
    );

    // Even from a shell or a timer whose PATH still names the old Node.
    world.fixture("npm publish demo 1.2.0").dot("up").exits(0);

    world.set(
        "PATH",
        format!("{0}mise/data/installs/node/20.2.0/bin:{0}bin", world.path("").display()),
    );
    assert_has(world.sh("npm ls --global"), &["node/20.2.0", "@me/mine@0.1.0", "other@1.0.0"]);
    assert_eq!(world.sh("demo; other"), "1.2.0\n1.0.0");
}

#[test_with::executable(mise, npm, python3)]
#[test]
fn the_old_node_stays_in_use_if_its_globals_cannot_be_moved() {
    let world = node_with_globals();
    world.stub("cp", "echo 'cp: No space left on device' >&2; exit 1");
    assert_has(
        &world.dot("up mise --json").exits(1).step("mise")["message"],
        &["kept node 20.1.0", "No space left"],
    );
    assert_eq!(world.sh("mise current node"), "20.1.0");
}
