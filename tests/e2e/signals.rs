use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Ran, World, assert_has, eventually};

fn attended(world: &World, id: &str, apply: &str) {
    world.custom(id, "x", apply);
    world.config(&(world.read("home/.config/dot/config.toml") + "attended = true\n"));
}

#[test_with::executable(tmux)]
#[test]
fn ctrl_c_starts_nothing_further_even_if_the_step_swallows_it() {
    let world = World::new();
    attended(
        &world,
        "first",
        "trap 'sleep 0.2; touch tidied; exit 0' INT; echo waiting; while :; do sleep 0.05; done",
    );
    attended(&world, "second", "touch ran");
    world.custom("third", "x", "touch ran");
    let terminal = world.terminal(80);
    terminal.run("dot up --yes").shows("waiting");
    assert_has(
        terminal.press("C-c").ends_with(130),
        &["second: not run", "third: not run", "Interrupted."],
    );
    assert_eq!((world.has("home/tidied"), world.has("home/ran")), (true, false));
    assert_eq!(
        (&world.last_run()["state"], &world.last_run()["steps"][2]["state"]),
        (&json!("interrupted"), &json!("skipped"))
    );
}

#[test]
fn ctrl_c_reaches_a_custom_command_but_a_hang_up_does_not() {
    for (signal, state) in [(Signal::INT, "skipped"), (Signal::HUP, "done"), (Signal::TERM, "done")]
    {
        let world = World::new();
        let up = world.custom("slow", "x", "touch began; sleep 1 && : >slow").start("up --json");
        eventually("it runs", || world.has("home/began"));
        kill_process(Pid::from_child(&up), signal).unwrap();
        assert_eq!(Ran::of(up).exits(130).step("slow")["state"], state);
    }
}

#[test]
fn an_interrupted_check_is_ended_and_not_remembered_as_a_failure() {
    let world = World::new();
    world.config("[updates.custom.slow]\ncheck = '[ -e hang ] || exit 0; echo $$ >pid; sleep 100'\napply = ''").check("slow");
    let refresh = world.write("home/hang", "").start("updates refresh --json");
    eventually("it hangs", || world.read("home/pid").ends_with('\n'));
    kill_process(Pid::from_child(&refresh), Signal::INT).unwrap();
    assert_eq!(Ran::of(refresh).exits(130).json()["code"], "interrupted");
    eventually("the check is gone", || {
        world.sh("kill -0 $(cat pid) 2>/dev/null || echo gone") == "gone"
    });
    assert_eq!(world.cached("slow")["state"], "current");
}

#[test_with::executable(tmux)]
#[test]
fn the_terminal_is_taken_back_from_a_step_that_kept_it() {
    let world = World::new();
    attended(&world, "first", "exec bash --norc -ic 'stty -echo; kill -9 $$'");
    attended(&world, "second", "printf 'Name?'; read name; : >second");
    let terminal = world.terminal(80);
    terminal.run("dot up --yes").shows("Name?");
    assert_has(
        terminal.enter("echoed").ends_with(1),
        &["Name?echoed", "signal 9", "Changed 1 item"],
    );
}

#[test]
fn a_step_that_needs_a_terminal_is_left_when_there_is_none() {
    let world = World::new();
    attended(&world, "asks", "touch ran");
    assert_eq!(world.dot("up --json").exits(0).step("asks")["state"], "needsYou");
    assert!(!world.has("home/ran"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let world = World::new();
    world.custom(
        "many",
        &(0..20_000).map(|n| format!("item{n}\n")).collect::<String>(),
        "seq 50000; : >many",
    );
    for command in ["updates status", "updates status --json", "up"] {
        assert_eq!(
            world.sh(&format!("dot {command} 2>errors | head -c 1 >/dev/null; cat errors")),
            "",
            "{command}"
        );
    }
    assert_eq!(world.read("home/many"), "");
}
