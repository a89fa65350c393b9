use serde_json::json;

use crate::support::{Ran, World, assert_has, eventually};

/// A repo that `dot up` has taken from 1.0 to 1.1 in run 1, and to 1.2 in run 2.
fn updated_twice() -> World {
    let world = World::with("git");
    world.config("[updates]\nrepos = ['src/*']").dot("up").exits(0);
    world.fixture("git publish demo version 1.2");
    world.dot("up").exits(0);
    world
}

#[test_with::executable(git)]
#[test]
fn each_bare_undo_goes_further_back_and_a_number_redoes() {
    let world = updated_twice();
    for (undo, version) in
        [("undo", "1.1"), ("undo", "1.0"), ("undo 4", "1.1"), ("undo 3", "1.2"), ("undo", "1.1")]
    {
        world.dot(&format!("{undo} --yes")).exits(0);
        assert_eq!(world.sh("cat src/demo/version"), version, "after {undo}");
    }
    world.dot("undo --yes").exits(0);
    assert_has(world.dot("undo --yes").exits(1).stderr, &["no run is left to undo"]);
    assert_eq!(world.sh("cat src/demo/version"), "1.0");
    assert_eq!(world.dot("history --run 2 --json").json()["runs"][0]["undoneBy"], 3);
}

#[test_with::executable(git)]
#[test]
fn a_failed_undo_is_retried_by_its_number_and_is_not_passed_over() {
    let world = updated_twice();
    world.write("home/src/demo/.git/index.lock", "");
    assert_eq!(world.dot("undo --yes --json").exits(1).step("repos")["retry"], "dot undo 2");
    world.sh("rm src/demo/.git/index.lock; dot undo --yes");
    assert_eq!(world.sh("cat src/demo/version"), "1.1");
}

#[test_with::executable(git)]
#[test]
fn a_run_that_is_still_going_is_refused_or_waited_for() {
    let world = World::with("git");
    world.config("[updates]\nrepos = ['src/*']");
    world.custom("slow", "x", "touch started; until [ -e go ]; do sleep 0.05; done; : >slow");
    let up = world.start("up");
    eventually("the run is half done", || {
        world.has("home/started") && world.read("home/src/demo/version") == "1.1\n"
    });
    for undo in ["undo", "undo 1", "undo 1 --check"] {
        assert_eq!(world.dot(&format!("{undo} --yes --json")).json()["code"], "busy", "{undo}");
    }
    let job = world.dot("undo 1 --yes --detach --json").json()["job"]["id"].take();
    world.write("home/go", "");
    Ran::of(up).exits(0);
    assert_eq!(world.job(&job)["state"], "done");
    assert_eq!(world.read("home/src/demo/version"), "1.0\n");
}

#[test_with::executable("dpkg-scanpackages", fakeroot, git)]
#[test]
fn it_names_what_it_cannot_take_back_and_leaves_what_has_changed_since() {
    let world = World::with("apt");
    world
        .fixture("apt outdated gone 1.0 1.1")
        .fixture("apt outdated moved 1.0 1.1")
        .sh("apt-mark auto demo");
    world
        .fixture("git outdated back")
        .fixture("git outdated busy")
        .config("[updates]\nrepos = ['src/*']")
        .custom("mine", "x", ": >mine");
    world.dot("up").exits(0);
    world.sh("rm $WORLD/apt/stable/gone_1.0*; git -C src/busy commit -q --allow-empty -m mine");
    world.fixture("apt publish moved 1.2").sh("apt-get update; apt-get -y install moved");

    world.dot("undo").exits(1);
    let plan = world.dot("undo --check").exits(0).stdout;
    assert_has(
        &plan,
        &[
            "demo 1.1 → 1.0 downgrade",
            "gone stays: 1.0 can no longer be had",
            "moved stays: it has changed since",
            "busy stays: it has moved since",
            "x stays",
        ],
    );
    assert_has(
        world.dot("undo --yes").exits(0).stdout,
        &["Changed 2 items", "dot updates hold repos:src/back"],
    );
    assert_eq!(
        world.sh("dpkg-query --show; apt-mark showauto; cat src/*/version"),
        "demo\t1.0\ngone\t1.1\nmoved\t1.2\ndemo\n1.0\n1.1"
    );
    assert_has(world.dot("undo 1 --yes").exits(1).stderr, &["nothing of run 1 can be taken back"]);
}

#[test_with::executable(git, tmux)]
#[test]
fn it_has_the_picker_and_offers_a_hold() {
    let world = World::with("git");
    world.config("[updates]\nrepos = ['src/*']\n").dot("up").exits(0);
    let terminal = world.terminal(100);
    assert_has(terminal.run("dot undo").shows("esc quits"), &["[x] git repos", "downgrade"]);
    terminal.press("Enter").shows("Hold repos:src/demo");
    terminal.enter("y").ends_with(0);
    assert_has(world.read("home/.config/dot/config.toml"), &["hold = [\"repos:~/src/demo\"]"]);
    assert_eq!(
        (world.read("home/src/demo/version"), &world.dot("up --json").json()["steps"]),
        ("1.0\n".to_owned(), &json!([]))
    );
}

#[test_with::executable(git)]
#[test]
fn an_edit_or_another_branch_keeps_a_repo_as_it_is() {
    for (since, said) in [
        ("echo mine >version", "would overwrite your version"),
        ("git checkout -q -b topic", "no upstream"),
    ] {
        let world = World::with("git");
        world.config("[updates]\nrepos = ['src/*']").dot("up").exits(0);
        let before = world.sh(&format!("cd src/demo; {since}; cat version"));
        assert_has(world.dot("undo --yes").exits(1).stderr, &[said]);
        assert_eq!(world.sh("cat src/demo/version"), before);
    }
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn a_run_that_was_killed_can_be_taken_back() {
    let world = World::new();
    let mut up = world.fixture("apt outdated demo 1.0 1.1 stable '' 'cd $WORLD/home; touch started; until [ -e go ]; do sleep 0.05; done'").start("up");
    eventually("the package's script runs", || world.has("home/started"));
    up.kill().unwrap();
    up.wait().unwrap();
    world.write("home/go", "").dot("undo --yes").exits(0);
    assert_eq!(world.sh("dpkg-query --show"), "demo\t1.0");
}

#[test]
fn a_setup_and_its_undoing_can_both_be_taken_back() {
    let world = World::new();
    let before = world
        .stub("systemctl", "")
        .write("home/.cursor/mcp.json", "{ /* mine */ }")
        .write("home/.zshrc", "true")
        .snapshot();
    world.dot("setup").exits(0);
    let after = world.snapshot();
    for (undo, expected) in [("undo", &before), ("undo 2", &after), ("undo", &before)] {
        world.dot(&format!("{undo} --yes")).exits(0);
        assert_eq!(&world.snapshot(), expected);
    }
}

#[test_with::executable(dnf, zypper, rpmbuild, createrepo_c, unshare)]
#[test]
fn an_rpm_that_has_left_its_repository_is_named_and_not_planned() {
    for manager in ["dnf", "zypper"] {
        let world = World::with(manager);
        world.dot("up").exits(0);
        world.fixture("rpm withdraw demo 1.0");
        assert_has(world.dot("undo --check").exits(1).stderr, &["1.0-1 can no longer be had"]);
    }
}

#[test_with::executable(git)]
#[test]
fn a_bare_undo_stays_with_a_run_until_all_of_it_is_back() {
    let world = World::new();
    world
        .fixture("git outdated a")
        .fixture("git outdated b")
        .config("[updates]\nrepos = ['src/*']");
    world.dotfiles(&["zsh/.zshrc"]).sh("dot links apply; dot up; echo mine >src/b/version");
    assert_has(world.dot("undo --yes").stdout, &["b stays"]);
    assert_has(
        world.dot("undo --yes").exits(1).stderr,
        &["`dot undo 1` takes back the run before it"],
    );
    world.sh("git -C src/b stash; dot undo --yes");
    assert_eq!(world.sh("cat src/*/version .zshrc"), "1.0\n1.0\nzsh/.zshrc");
}

#[test]
fn a_bare_undo_passes_a_run_that_is_back_already_but_not_one_that_it_cannot_undo() {
    let world = World::new();
    world.dotfiles(&["a/.a", "b/.b"]).sh("dot links apply a; dot links apply b; rm .b");
    assert_has(world.dot("undo --yes").exits(0).stdout, &["already as it was before run 2"]);

    world.custom("mine", "x", ": >mine").dot("up").exits(0);
    let refusal = world.dot("undo --yes").exits(1).stderr;
    assert_has(refusal, &["run 3 (`dot up`) changed nothing that can be taken back", "dot undo 1"]);
    assert!(world.has("home/.a"));
}
