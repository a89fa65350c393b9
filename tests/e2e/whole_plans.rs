//! A run does no more than its plan says, and firmware needs a person.

use serde_json::{Value, json};

use crate::support::{World, assert_has};

/// Each item as `name`, or `name kind`.
fn summary(step: &Value) -> Vec<String> {
    let line = |item: &Value| {
        let kind = item["kind"].as_str().filter(|kind| *kind != "change").unwrap_or_default();
        format!("{} {kind}", item["name"].as_str().unwrap()).trim().to_owned()
    };
    let mut lines: Vec<String> = step["items"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

/// The run may also install `new`, which is what the plan names as the replacement.
#[track_caller]
fn expect_plan_and_run(world: &World, id: &str, expected: &[&str]) {
    let plan = world.dot(&format!("up {id} --check --json")).exits(0).step(id);
    assert_eq!(summary(&plan), expected);
    let mut ran = summary(&world.dot(&format!("up {id} --json")).exits(0).step(id));
    ran.retain(|line| line != "new");
    assert_eq!(ran, expected);
    assert_eq!(world.check(id)["pending"], json!([]));
}

#[test_with::executable("repo-add", fakeroot)]
#[test]
fn installing_with_pacman_plans_the_upgrade_that_comes_with_it() {
    let world = World::with("pacman");
    let idle = world.config("updates.packages.pacman = ['demo']").dot("up --missing").exits(0);
    assert_has(idle.stdout, &["No wanted package is missing"]);

    world.fixture("pacman offer").config("updates.packages.pacman = ['extra']");
    let plan = world.dot("up --missing --check --json").exits(0).step("pacman");
    assert_eq!(summary(&plan), ["demo", "extra"]);
    assert_eq!(
        summary(&world.dot("up --missing --json").exits(0).step("pacman")),
        ["demo", "extra"]
    );
}

#[test_with::executable("repo-add", fakeroot)]
#[test]
fn pacman_plans_what_it_replaces() {
    let world = World::with("pacman");
    world
        .fixture("pacman outdated old 1.0 1.1")
        .fixture("pacman publish new 1.0 'replaces = old<2'");
    expect_plan_and_run(&world, "pacman", &["demo", "old removal"]);
}

fn rpm_world(id: &str) -> World {
    let world = World::with(id);
    world.fixture("rpm publish old 1.0").fixture("rpm publish ahead 2.0");
    world.sh("cd $WORLD/rpm/repo/noarch; sudo rpm --install old-* ahead-*");
    world.fixture("rpm publish new 1.0 'Obsoletes: old < 2'").fixture("rpm publish ahead 1.0");
    world.fixture("rpm withdraw ahead 2.0");
    world
}

#[test_with::executable(dnf, zypper, rpmbuild, createrepo_c, unshare)]
#[test]
fn dnf_and_zypper_plan_what_they_replace() {
    for id in ["dnf", "zypper"] {
        expect_plan_and_run(&rpm_world(id), id, &["demo", "old removal"]);
    }
}

#[test_with::executable(zypper, rpmbuild, createrepo_c, unshare, fakeroot)]
#[test]
fn tumbleweed_plans_its_downgrades_and_removals() {
    let expected = ["ahead downgrade", "demo", "old removal"];
    let tumbleweed = || {
        let world = rpm_world("zypper");
        world.write("sysroot/etc/os-release", "ID=opensuse-tumbleweed");
        world
    };
    expect_plan_and_run(&tumbleweed(), "zypper", &expected);

    let mut world = tumbleweed();
    world.drop_root();
    assert_eq!(summary(&world.check("zypper")), expected);
}

#[test_with::executable(fakeroot, tmux)]
#[test]
fn firmware_is_flashed_only_by_a_person_and_a_skipped_device_is_not_done() {
    let world = World::with("documented fwupd");
    for caller in ["up fwupd --yes", "updates apply --agent --targets fwupd"] {
        assert_eq!(world.dot(&format!("{caller} --json")).step("fwupd")["state"], "needsYou");
    }
    let terminal = world.terminal(100);
    terminal.run("dot up fwupd --yes").shows("Perform operation?");
    assert_has(terminal.enter("n").ends_with(1), &["fwupd skipped Demo Dock"]);
    assert_eq!(world.read("documented/version"), "1.0\n");

    let world = World::with("documented fwupd");
    let terminal = world.terminal(100);
    terminal.run("dot up fwupd").shows("Perform operation?");
    assert_has(terminal.enter("later").ends_with(0), &["at the next restart"]);
}

#[test]
fn the_plan_of_a_step_with_no_check_says_what_it_runs() {
    let world = World::new();
    world.config("[updates.custom.pages]\napply = 'touch pages'");
    assert_has(world.dot("up --check").exits(0).stdout, &["runs `touch pages`"]);
}
