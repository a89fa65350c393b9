//! Holds and undo stay with an item when a namesake comes or goes.

use serde_json::json;

use crate::support::{World, assert_has};

fn world(holds: &str) -> World {
    let world = World::new();
    world.fixture("git outdated app");
    world.config(&format!("[updates]\nrepos = ['~/src/*', '~/work/*']\nhold = [{holds}]\n"));
    world
}

fn add_namesake(world: &World) {
    world.sh("mkdir work; cp -r src/app work/app");
}

fn versions(world: &World) -> String {
    world.sh("cat src/app/version work/app/version")
}

#[test_with::executable(git)]
#[test]
fn a_hold_stays_with_its_repo_however_it_was_named() {
    for name in ["app", "src/app", "~/src/app", "$HOME/src/app/"] {
        let world = world("");
        world.dot(&format!("updates hold repos:{name}")).exits(0);
        add_namesake(&world);
        world.sh("ln -s app src/alias");
        world.dot("up").exits(0);
        assert_eq!(versions(&world), "1.0\n1.1", "{name}");

        world.dot("updates unhold repos:src/app --yes").exits(0);
        world.dot("up").exits(0);
        assert_eq!(versions(&world), "1.1\n1.1", "{name}");
    }
}

#[test_with::executable(git)]
#[test]
fn a_hold_in_the_config_covers_every_repo_that_it_could_mean() {
    for (hold, expected) in
        [("app", "1.0\n1.0"), ("src/app", "1.0\n1.1"), ("~/src/app", "1.0\n1.1")]
    {
        let world = world(&format!("'repos:{hold}'"));
        assert_eq!(world.check("repos")["pending"], json!([]));
        add_namesake(&world);
        world.dot("up").exits(0);
        assert_eq!(versions(&world), expected, "{hold}");
    }
}

#[test_with::executable(git)]
#[test]
fn a_repo_keeps_its_id_and_a_short_name_must_be_unambiguous() {
    let world = world("");
    let step = world.dot("up repos:app --json").exits(0).step("repos");
    assert_eq!(step["items"][0]["id"], "repos:src/app");
    add_namesake(&world);
    let step = world.dot("undo 1 --yes --json").exits(0).step("repos");
    assert_eq!(step["items"][0]["id"], "repos:src/app");
    assert_eq!(versions(&world), "1.0\n1.1");
    assert_has(world.dot("up repos:app").exits(2).stderr, &["repos:src/app, repos:work/app"]);
}

#[test_with::executable(mise)]
#[test]
fn a_mise_tool_keeps_its_hold_and_its_undo_when_a_second_version_comes() {
    let world = World::with("mise");
    world.dot("up").exits(0);
    world.write("mise/demo.versions", "1.0.0 1.1.0 2.0.0");
    world.sh("mise cache clear; mise use --global demo@1 demo@2");
    world.dot("undo 1 --yes").exits(0);
    assert_eq!(world.sh("mise current demo"), "1.0.0 2.0.0");

    world.config("[updates]\nhold = ['mise:demo']\npackages.mise = ['demo']");
    let group = world.check("mise");
    assert_eq!((&group["pending"], &group["missing"]), (&json!([]), &json!([])));
    world.config("[updates]\nhold = ['mise:demo@1']").sh("mise use --global demo@1");
    assert_eq!(world.check("mise")["items"][0]["reason"], "held in the config");
}

#[test_with::executable(flatpak)]
#[test]
fn a_flatpak_keeps_its_hold_when_a_second_branch_comes() {
    let world = World::with("flatpak");
    world.dot("updates hold flatpak:org.example.Demo").exits(0);
    world.sh("cd $WORLD/flatpak; flatpak build-export --runtime repo build beta
        flatpak build-update-repo repo
        flatpak --user install --assumeyes --noninteractive scratch org.example.Demo//beta");
    let group = world.check("flatpak");
    assert_has(&group["items"][0]["name"], &["user/org.example.Demo/"]);
    assert_eq!(group["items"][0]["reason"], "held in the config");
}
