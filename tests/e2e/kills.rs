//! kill -9, at each system call that changes a file.

use std::collections::BTreeMap;

use crate::support::World;

const CHANGING: &str = "symlink,symlinkat,rename,renameat,renameat2,unlink,unlinkat,mkdir,rmdir,fsync,copy_file_range,fchmod,linkat";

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

const APPLY: &str = "links apply --replace --yes";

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
}
