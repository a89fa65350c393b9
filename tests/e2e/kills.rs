//! kill -9, at the system calls that change a file or start a thread.

use std::collections::BTreeMap;

use crate::support::World;

const CHANGING: &str = "symlink,symlinkat,rename,renameat,renameat2,unlink,unlinkat,mkdir,rmdir,fsync,copy_file_range,fchmod,linkat,clone3";

/// Kills `arguments` at up to `points` of its calls, picked by a seed, each time in the home as `world` has it now.
/// Then `recover` has to put things right. Returns how many runs were killed.
fn at_each_point(world: &World, arguments: &str, points: usize, recover: impl Fn(&str)) -> usize {
    let strace = which::which("strace").unwrap();
    let run = |options: &str| {
        let script = format!(
            "cd $WORLD; rm -rf home; cp -a saved home; cd home; {} -o $WORLD/trace {options} dot {arguments} >/dev/null || echo $?",
            strace.display()
        );
        world.sh(&script)
    };
    world.sh("cp -a . $WORLD/saved");
    assert_eq!(run(&format!("-e trace={CHANGING}")), "");
    let mut counts = BTreeMap::new();
    let trace = world.read("trace");
    let calls = trace
        .lines()
        .filter_map(|line| line.split_once('('))
        .map(|(call, _)| call)
        .filter(|call| CHANGING.contains(call));
    let mut calls: Vec<(&str, usize)> = calls
        .map(|call| (call, *counts.entry(call).and_modify(|count| *count += 1).or_insert(1)))
        .collect();
    fastrand::Rng::with_seed(7).shuffle(&mut calls);
    let killed = calls.into_iter().take(points).filter(|(call, number)| {
        let died = run(&format!("-e inject={call}:signal=KILL:when={number}")) == "137";
        recover(&format!("killed at {call} {number}"));
        died
    });
    killed.count()
}

/// A home with every kind of swap to make: a link, a replacement, an unfolding and a pruning.
fn untidy_home() -> World {
    let world = World::new();
    world
        .dotfiles(&["a/.app/one", "a/.gone", "b/.app/two", "b/.rc", "b/.new/file"])
        .write("home/.rc", "mine\n")
        .allow("find");
    world.sh("ln -s .dotfiles/a/.app .dotfiles/a/.gone .; rm .dotfiles/a/.gone; dot history");
    world
}

const APPLY: &str = "links apply a b --replace --yes";

#[track_caller]
fn expect_nothing_lost(world: &World, point: &str) {
    assert_eq!(world.read("home/.app/one"), "a/.app/one\n", "{point}");
    assert!(["mine\n", "b/.rc\n"].contains(&world.read("home/.rc").as_str()), "{point}");
    assert_ne!(world.sh("find . -name .rc -type f -exec grep -l mine {} + || :"), "", "{point}");
}

#[test_with::executable(strace)]
#[test]
fn linking_is_finished_by_the_next_run() {
    let (world, whole) = (untidy_home(), untidy_home());
    whole.dot(APPLY).exits(0);
    let killed = at_each_point(&world, APPLY, 100, |point| {
        expect_nothing_lost(&world, point);
        world.dot(APPLY).exits(0);
        expect_nothing_lost(&world, point);
        assert_eq!(world.snapshot(), whole.snapshot(), "{point}");
    });
    assert!(killed >= 60, "{killed}");
}

#[test_with::executable(strace)]
#[test]
fn a_first_linking_is_finished_even_where_only_some_packages_have_links() {
    let world = World::new();
    world.dotfiles(&["a/.one", "b/.two"]).sh("dot history");
    let killed = at_each_point(&world, "links apply", 100, |point| {
        assert_eq!(
            world.sh("dot links apply >/dev/null; cat .one .two"),
            "a/.one\nb/.two",
            "{point}"
        );
    });
    assert!(killed >= 20, "{killed}");
}

#[test_with::executable(strace)]
#[test]
fn an_undo_is_finished_by_the_next() {
    let world = untidy_home();
    let before = world.snapshot();
    world.dot(APPLY).exits(0);
    let killed = at_each_point(&world, "undo 1 --yes", 100, |point| {
        expect_nothing_lost(&world, point);
        world.dot("undo 1 --yes").exits(0);
        assert_eq!(world.snapshot(), before, "{point}");
    });
    assert!(killed >= 50, "{killed}");
}

#[test_with::executable(strace)]
#[test]
fn adopting_is_finished_by_the_next_run() {
    const ADOPT: &str = "links adopt .tool --package tool --yes";
    let [world, whole] = [(); 2].map(|()| {
        let world = World::new();
        world
            .dotfiles(&["a/.rc"])
            .write("home/.tool/one", "one")
            .write("home/.tool/two", "two")
            .dot("links apply")
            .exits(0);
        world
    });
    whole.dot(ADOPT).exits(0);
    let killed = at_each_point(&world, ADOPT, 100, |point| {
        assert_eq!(world.sh("cat .tool/one .tool/two"), "onetwo", "{point}");
        world.dot(ADOPT).exits(0);
        assert_eq!(world.snapshot(), whole.snapshot(), "{point}");
    });
    assert!(killed >= 30, "{killed}");

    world.sh("cd $WORLD; rm -rf home; mv saved home");
    let before = world.snapshot();
    at_each_point(&world, ADOPT, 100, |point| {
        world.dot("undo 2 --yes");
        assert_eq!(world.snapshot(), before, "{point}");
    });
}

#[test_with::executable(strace)]
#[test]
fn installing_agents_is_finished_by_the_next_run_and_still_comes_out_clean() {
    const SETTINGS: &str = "{ // mine\n  \"theme\": \"dark\"\n}\n";
    let world = World::new();
    world
        .write("home/.gemini/settings.json", SETTINGS)
        .write("home/.gemini/GEMINI.md", "Be brief.\n")
        .allow("find");
    let before = world.snapshot();
    let killed = at_each_point(&world, "agent install gemini", 50, |point| {
        assert!(
            world.read("home/.gemini/settings.json").contains("\"theme\": \"dark\"\n}"),
            "{point}"
        );
        world.dot("agent install gemini").exits(0);
        assert_eq!(
            world.dot("agent install gemini --check --json").json()["steps"],
            serde_json::json!([]),
            "{point}"
        );
        // A kill between writing a file and renaming it leaves a hidden copy, which nothing reads.
        world.sh("find .gemini .agents -type f -name '.*.??????' -delete");
        world.dot("agent uninstall gemini").exits(0);
        assert_eq!(world.snapshot(), before, "{point}");
    });
    assert!(killed >= 45, "{killed}");
}

#[test_with::executable(strace, git)]
#[test]
fn an_update_is_finished_by_the_next_run_and_can_be_undone() {
    let world = World::with("git");
    world
        .config("[updates]\nrepos = ['~/src/*']\n")
        .custom("tool", "x", ": >tool")
        .write("home/src/demo/notes", "mine");
    let killed = at_each_point(&world, "up", 60, |point| {
        world.dot("up").exits(0);
        assert_eq!(world.sh("cat src/demo/version src/demo/notes tool"), "1.1\nmine", "{point}");
        assert_eq!(world.dot("refresh --json").exits(0).json()["count"], 0, "{point}");
        world.dot("undo --yes").exits(0);
        assert_eq!(world.read("home/src/demo/version"), "1.0\n", "{point}");
    });
    assert!(killed >= 30, "{killed}");
}
