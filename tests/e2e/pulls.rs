//! A pull and its undo lose nothing of the person's, and go exactly where they said.

use serde_json::json;

use crate::support::{World, assert_has};

/// `~/app` is a clone of `~/up`, which has since had `change` committed.
fn world(start: &str, change: &str) -> World {
    let world = World::new();
    world.fixture("git current unused").config("[updates]\nrepos = ['~/app']");
    world.sh(&format!(
        "git config --global protocol.file.allow always
        git init -q up; cd up; echo '*.local' >.gitignore; echo 1 >other; {start}
        git add -A; git commit -qm start; git clone -q --recursive . ../app
        {change}; git add -Af; git commit -qm change"
    ));
    world
}

fn state(world: &World) -> String {
    world.sh("cd app; git rev-parse HEAD; git ls-files --stage; grep -r --exclude-dir=.git . .")
}

const FILE: &str = "rm -rf conf; echo file >conf";
const FOLDER: &str = "rm -rf conf; mkdir conf; echo folder >conf/main";
const NOTHING: &str = "rm -rf conf";

/// What is there, what the move would put there, and what the person does first.
const CLASHES: [[&str; 3]; 10] = [
    [FOLDER, FILE, "echo mine >conf/my.local"],
    [FOLDER, FILE, "mkdir conf/deep; echo mine >conf/deep/untracked"],
    [FOLDER, FILE, "echo mine >conf/staged; git add conf/staged"],
    [FOLDER, FILE, "echo mine >conf/staged; git add conf/staged; rm conf/staged"],
    [FILE, FOLDER, "echo mine >conf"],
    [FILE, FOLDER, "git update-index --assume-unchanged conf; echo mine >conf"],
    [FILE, NOTHING, "git update-index --skip-worktree conf; echo mine >conf"],
    [NOTHING, FOLDER, "echo mine >conf; echo conf >.git/info/exclude"],
    [NOTHING, FOLDER, "echo mine >conf; git add conf; rm conf"],
    [FILE, "echo 2 >conf", "rm conf; mkdir conf; echo mine >conf/my.local"],
];

#[test_with::executable(git)]
#[test]
fn a_pull_leaves_a_repo_alone_where_anything_of_yours_is_in_the_way() {
    for [here, there, mine] in CLASHES {
        let world = world(here, there);
        world.sh(&format!("cd app; {mine}"));
        let before = state(&world);
        assert_has(&world.check("repos")["items"][0]["reason"], &["would overwrite your conf"]);
        world.dot("up --force").exits(0);
        assert_eq!(state(&world), before, "{mine}");
    }
}

#[test_with::executable(git)]
#[test]
fn an_undo_leaves_a_repo_alone_where_anything_of_yours_is_in_the_way() {
    for [here, there, mine] in CLASHES {
        let world = world(there, here);
        world.dot("up").exits(0);
        world.sh(&format!("cd app; {mine}"));
        let before = state(&world);
        assert_has(world.dot("undo 1 --yes").exits(1).stderr, &["would overwrite your conf"]);
        assert_eq!(state(&world), before, "{mine}");
    }
}

#[test_with::executable(git)]
#[test]
fn what_is_staged_or_edited_elsewhere_survives_both_ways() {
    let world = world(FILE, FOLDER);
    world.sh("cd app; echo staged >other; git add other; echo edited >other; echo mine >a.local");
    let before = state(&world);
    world.dot("up").exits(0);
    assert_eq!(world.sh("cd app; git show :other; cat other conf/main"), "staged\nedited\nfolder");
    assert_has(world.dot("undo 1 --check").stdout, &["downgrade"]);
    world.dot("undo 1 --yes").exits(0);
    assert_eq!(state(&world), before);
    assert_has(world.sh("git -C app status -sb"), &["main...origin/main [behind 1]"]);
}

fn world_with_submodules() -> World {
    let start = "for name in inner lib busy; do
            git init -q ../$name; echo 1 >../$name/file
            [ $name != lib ] || git -C ../lib submodule -q add ~/inner inner
            git -C ../$name add -A; git -C ../$name commit -qm 1
        done
        git submodule -q add ~/lib lib; git submodule -q add ~/busy busy";
    let change = "for name in inner lib busy; do
            [ $name != lib ] || git -C ../lib/inner pull -q
            echo 2 >../$name/file; git -C ../$name commit -qam 2
        done
        git -C lib pull -q; git -C busy pull -q; git submodule -q add ~/inner new";
    world(start, change)
}

#[test_with::executable(git)]
#[test]
fn clean_submodules_follow_both_ways_and_the_others_are_named() {
    for recurse in ["true", "false"] {
        let world = world_with_submodules();
        world.sh(&format!("git config --global submodule.recurse {recurse}"));
        world.write("home/app/busy/file", "mine\n");
        let files = || world.sh("cd app; cat lib/file lib/inner/file busy/file");

        let notes = world.dot("up --json").exits(0).step("repos")["notes"].take();
        assert_eq!(files(), "2\n2\nmine");
        assert_has(&notes, &["~/app/busy was left as it is: it has changes", "~/app/new"]);
        world.dot("undo 1 --yes").exits(0);
        assert_eq!(files(), "1\n1\nmine");
        assert_eq!(world.sh("git -C app status --short"), "m busy");
    }
}

#[test_with::executable(git, tmux)]
#[test]
fn a_pull_goes_to_the_commit_that_was_shown() {
    for meanwhile in [":", "dot updates refresh"] {
        let world = world(FILE, FOLDER);
        let shown = world.sh("git -C up rev-parse HEAD");
        let terminal = world.terminal(80);
        terminal.run("dot up").shows("What should run?");
        world.sh(&format!("git -C up commit -q --allow-empty -m unseen; {meanwhile}"));
        terminal.press("Enter").ends_with(0);
        assert_eq!(world.sh("git -C app rev-parse HEAD"), shown);
        assert_eq!(world.cached("repos")["items"][0]["reason"], json!("1 commit"));
    }
}
