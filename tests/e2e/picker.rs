//! What a person sees and does on a real terminal.

use crate::support::{World, assert_has, eventually};

fn two_groups() -> World {
    let world = World::new();
    world.custom("alpha", "one 1.0 -> 2.0", ": >alpha").custom("beta", "two\nthree", ": >beta");
    world
}

fn done(world: &World) -> [bool; 2] {
    ["home/alpha", "home/beta"].map(|list| world.read(list).is_empty())
}

#[test_with::executable(tmux)]
#[test]
fn enter_runs_what_is_ticked() {
    let world = two_groups();
    let terminal = world.terminal(60);
    assert_has(
        terminal.run("dot up").shows("esc quits"),
        &["[x] alpha  one 1.0 → 2.0 major", "[x] beta   2 items · two, three"],
    );
    assert_has(terminal.press("Space Enter").ends_with(0), &["[1/1] beta", "Changed 2 items"]);
    assert_eq!(done(&world), [false, true]);
    assert_eq!(world.last_run()["origin"], "person");
}

#[test_with::executable(tmux)]
#[test]
fn escape_an_empty_pick_and_ctrl_c_run_nothing() {
    for (keys, code) in [("Escape", 0), ("Left Enter", 0), ("C-c", 130)] {
        let world = two_groups();
        let terminal = world.terminal(80);
        terminal.run("dot up").shows("esc quits");
        terminal.press(keys).ends_with(code);
        assert_eq!(done(&world), [false, false], "{keys}");
        assert!(world.last_run().is_null());
    }
}

#[test_with::executable(tmux)]
#[test]
fn both_arrows_obey_the_filter() {
    for (arrow, expected) in [("Left", [true, false]), ("Right", [false, true])] {
        let world = two_groups();
        let terminal = world.terminal(80);
        terminal.run("dot up").shows("esc quits");
        terminal.press("b e t").shows("bet · 2 of 2 ticked");
        terminal.press(arrow).shows("bet · 1 of 2 ticked");
        if arrow == "Left" {
            // What is ticked is out of sight, so it is shown first.
            terminal.press("Enter").shows("[x] alpha");
        }
        terminal.press("Enter").ends_with(0);
        assert_eq!(done(&world), expected, "{arrow}");
    }
}

#[test_with::executable(tmux)]
#[test]
fn a_long_list_scrolls() {
    let world = World::new();
    for number in 10..40 {
        world.custom(&format!("s{number}"), "x", &format!(": >s{number}"));
    }
    let terminal = world.terminal(80);
    assert_has(terminal.run("dot up").shows("esc quits"), &["› [x] s10", "↓ [x] s29"]);
    let screen = terminal.press("Left Up Space").shows("› [x] s39");
    assert!(screen.contains("↑ [ ] s20") && !screen.contains("s19"), "{screen}");
    assert_has(terminal.press("Enter").ends_with(0), &["What should run? 1 of 30", "[1/1] s39"]);
}

#[test_with::executable(tmux)]
#[test]
fn yes_json_and_names_skip_it() {
    for (arguments, expected) in
        [("--yes", [true, true]), ("--json", [true, true]), ("beta", [false, true])]
    {
        let world = two_groups();
        world.terminal(80).run(&format!("dot up {arguments}")).ends_with(0);
        assert_eq!(done(&world), expected, "{arguments}");
    }
}

#[test_with::executable(tmux, git)]
#[test]
fn there_is_a_way_down_to_single_items() {
    let world = World::new();
    world
        .fixture("git outdated a")
        .fixture("git outdated b")
        .fixture("git outdated c")
        .config("[updates]\nrepos = ['src/*']");
    let terminal = world.terminal(80);
    terminal.run("dot up").shows("[ ] Choose one by one");
    terminal.press("Down Space Enter").shows("[x] repos:src/c");
    terminal.press("Down Space Enter").ends_with(0);
    assert_eq!(world.sh("cat src/*/version"), "1.1\n1.0\n1.1");
}

#[test_with::executable(tmux)]
#[test]
fn the_lock_is_free_while_it_is_open_and_the_plan_is_checked_again() {
    let world = two_groups();
    world.custom("gamma", "x", "echo ran >>count; : >gamma");
    let terminal = world.terminal(80);
    terminal.run("dot up").shows("esc quits");
    world.dot("up gamma").exits(0);
    assert_has(terminal.press("Enter").ends_with(0), &["✓ beta", "no longer offers it: x"]);
    assert_eq!(world.read("home/count"), "ran\n");
}

#[test_with::executable(tmux)]
#[test]
fn each_running_step_has_a_live_line_and_sections_never_mix() {
    let world = World::new();
    for id in ["alpha", "beta"] {
        world.custom(
            id,
            "x",
            &format!(
                "echo {id} began; until [ -e go ]; do sleep 0.05; done; echo {id} ended; : >{id}"
            ),
        );
    }
    let terminal = world.terminal(80);
    let screen = terminal.run("dot up --yes").shows("beta began");
    assert!(screen.contains("[1/2] alpha") && !screen.contains("[2/2]"), "{screen}");
    world.write("home/go", "");
    let screen = terminal.ends_with(0);
    let lines: Vec<&str> = screen
        .lines()
        .map(str::trim)
        .filter(|line| line.contains("alpha") || line.contains("beta"))
        .collect();
    assert_eq!(
        lines,
        [
            "[1/2] alpha",
            "alpha began",
            "alpha ended",
            "[2/2] beta",
            "beta began",
            "beta ended",
            "✓ alpha",
            "✓ beta"
        ]
    );
}

/// The colour and style codes that reach the terminal in a whole run.
fn styles(prefix: &str) -> Vec<u32> {
    let world = two_groups();
    world.custom(
        "evil",
        "a\x1b]0;owned\x07\x1b[38;5;200mb",
        r"printf '\033[38;2;1;2;3mred\n'; exit 1",
    );
    let terminal = world.terminal(80);
    terminal.record().run(&format!("{prefix} dot; {prefix} dot up")).shows("esc quits");
    terminal.press("Enter").ends_with(1);
    eventually("all is recorded", || world.read("home/raw").contains("exit=1"));
    let raw = world.read("home/raw");
    assert!(!raw.contains("owned"));
    let sequences = raw.split("\x1b[").filter_map(|rest| Some(rest.split_once('m')?.0));
    let styles = sequences.filter(|codes| codes.chars().all(|c| c.is_ascii_digit() || c == ';'));
    styles.flat_map(|codes| codes.split(';')).filter_map(|code| code.parse().ok()).collect()
}

#[test_with::executable(tmux)]
#[test]
fn only_the_basic_colours_are_used_and_none_under_no_color() {
    let used = styles("");
    assert!(
        used.contains(&32) && used.iter().all(|code| matches!(code, 0..=2 | 30..=37 | 39)),
        "{used:?}"
    );
    assert!(styles("NO_COLOR=1").iter().all(|code| *code == 0));
}

#[test_with::executable(tmux)]
#[test]
fn a_narrow_terminal_gets_whole_words() {
    let world = World::new();
    let long = "libpam-modules-bin 1.5.2-6+deb12u1+really1.5.1 -> 1.5.2-6+deb12u2+really1.5.1";
    world.custom("alpha", &format!("{long}\nzip 1 -> 2"), "true");
    let screen = world.terminal(60).run("dot").ends_with(0);
    assert_has(
        screen,
        &[
            "  libpam-modules-bin 1.5.2-6+deb12u1+really1.5.1 →\n    1.5.2-6+deb12u2+really1.5.1\n  zip 1 → 2 major\n",
        ],
    );
}

#[test_with::executable(tmux)]
#[test]
fn a_dumb_terminal_is_asked_line_by_line() {
    let world = two_groups();
    let terminal = world.terminal(80);
    terminal.run("TERM=dumb dot up").shows("Run alpha");
    terminal.enter("n").shows("Run beta");
    terminal.enter("y").ends_with(0);
    assert_eq!(done(&world), [false, true]);
}
