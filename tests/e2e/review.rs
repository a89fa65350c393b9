use serde_json::json;

use crate::support::{World, assert_has};

fn world() -> World {
    let world = World::with("git");
    world
        .fixture("git current other")
        .fixture("git publish demo notes '\x1b]0;owned\x07hello'")
        .config("[updates]\nrepos = ['src/*']");
    world
}

#[test_with::executable(git)]
#[test]
fn incoming_commits_are_data_and_nothing_is_applied() {
    let world = world();
    let repo = world.dot("updates review --json").exits(0).part("repos", "repos:src/demo");
    assert_eq!(
        (&repo["commits"][1]["subject"], repo["commits"].as_array().unwrap().len()),
        (&json!("version: 1.1"), 2)
    );
    assert_has(repo["diff"].as_str().unwrap(), &["-1.0\n+1.1"]);
    assert_eq!(world.read("home/src/demo/version"), "1.0\n");

    assert!(!world.dot("updates review demo").exits(0).stdout.contains('\x1b'));
    assert_eq!(world.dot("updates review other").exits(0).stdout, "No commits are coming in.\n");
    assert_has(world.dot("updates review dmeo").exits(1).stderr, &["did you mean `demo`?"]);
}

#[test_with::executable(git, tmux, less)]
#[test]
fn a_terminal_gets_the_pager_or_plannotator() {
    let world = world();
    let terminal = world.allow("less").terminal(80);
    assert_has(terminal.run("LESS=S dot updates review").shows("(END)"), &["+hello", "+1.1"]);
    assert_has(terminal.press("q").ends_with(0), &["`dot up repos:src/demo` applies it"]);

    world.stub("plannotator", r#"[ "$1 $2 $3" = "review --json --patch-file" ] && cp "$4" ~/patch && echo '{"decision": "annotated", "message": "Why 1.1?"}'"#);
    terminal.enter("dot updates review demo").shows("Review annotated. Why 1.1?");
    assert_has(world.read("home/patch"), &["+1.1"]);
}
