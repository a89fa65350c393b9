use serde_json::json;

use crate::support::{World, assert_has, eventually};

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
        &["Changed 2 items", "dot updates hold repos:back"],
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
    terminal.press("Enter").shows("Hold repos:demo");
    terminal.enter("y").ends_with(0);
    assert_has(world.read("home/.config/dot/config.toml"), &["hold = [\"repos:demo\"]"]);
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
    for expected in [&before, &after, &before] {
        world.dot("undo --yes").exits(0);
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
