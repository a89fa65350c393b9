use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{World, assert_has};

#[test_with::executable(npm, python3)]
#[test]
fn a_dead_registry_is_not_answered_from_npms_cache() {
    let world = World::with("npm");
    world.dot("up").exits(0);
    world.fixture("npm offline");
    assert_has(&world.check("npm")["error"], &["cannot reach 127.0.0.1", "Connection refused"]);
}

#[test_with::executable(npm, python3)]
#[test]
fn what_did_not_come_from_the_registry_is_never_replaced_by_its_namesake() {
    let world = World::new();
    world
        .fixture("npm outdated ahead 2.0.0 1.0.0")
        .fixture("npm publish linked 9.0.0")
        .fixture("npm publish packed 9.0.0");
    for name in ["linked", "packed"] {
        world.write(
            &format!("home/{name}/package.json"),
            json!({"name": name, "version": "0.1.0"}).to_string(),
        );
    }
    world.sh("tar -czf packed.tgz packed; npm install --global ./linked ./packed.tgz");
    let group = world.check("npm");
    assert_eq!(group["state"], "current");
    assert_has(
        &group["items"],
        &["linked from a local folder", "not installed from this registry"],
    );
    world.dot("up --force").exits(0);
    assert_has(world.sh("npm ls --global"), &["ahead@2.0.0", "linked@0.1.0", "packed@0.1.0"]);
}

#[test_with::executable(npm, python3)]
#[test]
fn a_prefix_that_only_root_can_write_is_skipped_with_the_reason() {
    let mut world = World::with("npm");
    world.drop_root();
    let allow = |bits| {
        std::fs::set_permissions(
            world.path("npm/prefix/lib/node_modules"),
            Permissions::from_mode(bits),
        )
        .unwrap()
    };
    allow(0o555);
    assert_has(&world.check("npm")["items"][0]["reason"], &["only root can write"]);
    assert_eq!(world.dot("up --json").exits(0).json()["steps"], json!([]));
    allow(0o755);
}

#[test_with::executable(npm, python3)]
#[test]
fn a_hold_outlasts_force() {
    let world = World::with("npm");
    world.fixture("npm outdated other 1.0.0 2.0.0").config("[updates]\nhold = ['NPM:Demo']");
    assert_eq!(world.check("npm")["pending"], json!(["other 1.0.0 → 2.0.0"]));
    world.dot("up --force").exits(0);
    world.dot("up --force npm:demo").exits(1);
    assert_has(world.sh("npm ls --global"), &["demo@1.0.0", "other@2.0.0"]);
}

#[test_with::executable(npm, python3)]
#[test]
fn one_broken_package_does_not_hold_back_the_next() {
    let world = World::with("npm");
    world.fixture("npm outdated other 1.0.0 1.1.0").sh("rm $WORLD/npm/www/demo-1.1.0.tgz");
    let step = world.dot("up --json").exits(1).step("npm");
    assert_eq!(
        (&step["items"][0]["id"], &step["left"][0]["id"]),
        (&json!("npm:other"), &json!("npm:demo"))
    );
}

#[test_with::executable(npm, python3)]
#[test]
fn a_prefix_with_nothing_in_it_is_current() {
    let world = World::new();
    world.fixture("npm publish demo 1.0.0").sh("rm -r $WORLD/npm/prefix");
    assert_eq!(world.check("npm")["state"], "current");
}

#[test_with::executable(npm, python3)]
#[test]
fn a_package_that_the_registry_denies_is_not_taken_for_current() {
    let world = World::with("npm");
    world.sh("rm $WORLD/npm/www/demo");
    let group = world.check("npm");
    assert_eq!(
        (&group["state"], &group["items"][0]["reason"]),
        (&json!("unchecked"), &json!("not in the registry"))
    );
    assert_has(world.dot("up").exits(0).stdout, &["1 left alone"]);
}

#[test_with::executable(npm, python3)]
#[test]
fn a_mistyped_hold_is_an_error_and_holds_nothing_else() {
    let world = World::with("npm");
    assert_has(world.dot("updates hold npm:dmeo").exits(1).stderr, &["`npm:demo`"]);
    let group = world.config("[updates]\nhold = ['npm:dmeo']").check("npm");
    assert_eq!(group["pending"], json!(["demo 1.0.0 → 1.1.0"]));
    assert_has(world.dot("up --check").exits(1).stdout, &["dmeo", "did you mean `npm:demo`?"]);

    world.fixture("npm outdated dmeo 1.0.0 1.1.0").dot("up").exits(0);
    assert_has(world.sh("npm ls --global"), &["demo@1.1.0", "dmeo@1.0.0"]);
}

#[test_with::executable(npm, python3)]
#[test]
fn a_package_from_a_tarball_is_never_looked_up() {
    let world = World::with("npm");
    // A stranger's package of the same name and version, which has an update.
    world.fixture("npm publish mine 0.1.0").fixture("npm publish mine 9.0.0");
    world.write("home/work/package.json", r#"{"name": "mine", "version": "0.1.0"}"#);
    world.sh("tar -czf build.tgz work; npm install --global ./build.tgz; rm build.tgz");
    let expect_left_alone = || {
        let group = world.check("npm");
        assert_eq!(group["pending"], json!(["demo 1.0.0 → 1.1.0"]));
        assert_eq!(group["items"][1]["reason"], "not installed from this registry");
    };
    expect_left_alone();
    world.sh("npm cache clean --force");
    expect_left_alone();

    world.sh("tar -czf build.tgz work; npm install --global ./build.tgz");
    world.sh("npm uninstall --global mine; npm install --global mine@0.1.0");
    assert_has(&world.check("npm")["pending"], &["mine 0.1.0 → 9.0.0"]);
}
