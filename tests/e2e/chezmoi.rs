//! The real chezmoi, whose source is pulled by default.

use serde_json::json;

use crate::support::{World, assert_has};

/// Its files were applied at version 1, and its remote has version 2 and some more.
fn world() -> World {
    let world = World::new();
    world.fixture("git current unused").allow("chezmoi").sh(
        "git init -q up; cd up; echo 1 >dot_plain; echo 1 >dot_edited; git add -A; git commit -qm 1
        git clone -q . ~/.local/share/chezmoi; chezmoi apply
        mkdir dot_new
        for file in dot_plain dot_edited dot_mine dot_new/file; do echo 2 >$file; done
        printf '#!/bin/sh\ntouch ~/ran\n' >run_once_setup.sh; git add -A; git commit -qm 2",
    );
    world
}

#[test_with::executable(git, chezmoi)]
#[test]
fn what_a_pull_brings_is_counted_then_applied_but_never_over_your_files() {
    let world = world();
    world.sh("echo mine >.edited; echo mine >.mine");
    assert_has(world.dot("up repos").exits(0).stdout, &["dot up chezmoi"]);
    assert_eq!(world.check("chezmoi")["pending"], json!(["~/.new", "~/.new/file", "~/.plain"]));

    world.dot("up").exits(0);
    world.dot("up --force").exits(0);
    assert_eq!(world.sh("cat .plain .new/file .edited .mine"), "2\n2\nmine\nmine");
    assert!(!world.has("home/ran"));
    assert_has(world.dot("up").exits(0).stdout, &["3 left alone"]);
}

#[test_with::executable(git, chezmoi)]
#[test]
fn a_check_that_nobody_asked_for_opens_no_password_manager() {
    let world = world();
    world.stub("pass", "touch ~/opened; echo secret");
    world.write("home/.local/share/chezmoi/dot_token.tmpl", r#"{{ pass "token" }}"#);
    assert_eq!(world.cached("chezmoi")["state"], "unchecked");
    assert!(!world.has("home/opened"));
    assert_eq!(world.check("chezmoi")["pending"], json!(["~/.token"]));
}

#[test_with::executable(git, chezmoi)]
#[test]
fn without_chezmoi_its_source_is_not_pulled() {
    let world = world();
    world.sh("rm $WORLD/bin/chezmoi");
    assert_has(world.dot("up").exits(0).stdout, &["1 left alone"]);
    assert_eq!(world.read("home/.local/share/chezmoi/dot_plain"), "1\n");
}

#[test_with::executable(git, chezmoi)]
#[test]
fn a_custom_source_of_that_name_takes_its_place() {
    let world = world();
    world.custom("chezmoi", "theirs", ": >chezmoi");
    assert_eq!(world.check("chezmoi")["pending"], json!(["theirs"]));
}
