//! What is written to a file while a link takes its place, or gives it back.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::{World, assert_has};

fn world() -> World {
    let world = World::new();
    world.dotfiles(&["a/.other"]);
    world
}

/// Moves the repo and the backups to another filesystem than home, where a file can only be copied.
fn split(world: &World) -> tempfile::TempDir {
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    let path = elsewhere.path().display();
    world.sh(&format!(
        "mv .dotfiles {path}; ln -s {path}/.dotfiles .; ln -s {path} $WORLD/elsewhere"
    ));
    world.set("XDG_STATE_HOME", elsewhere.path());
    elsewhere
}

/// The lines that start with `line`, in any file of the world, each once.
fn surviving_lines(world: &World) -> usize {
    let script = "find -H . $WORLD/elsewhere -type f -name '.log*' -exec cat {} + 2>/dev/null | grep ^line | sort -u | wc -l";
    let ran = world.host("sh", &["-c", &format!("PATH=/usr/bin:/bin; {script}")]);
    ran.stdout.trim().parse().unwrap()
}

/// Runs `commands` while `write` is called with one new line after another, and returns how many.
fn while_writing(world: &World, commands: &[&str], mut write: impl FnMut(&str) + Send) -> usize {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let mut count = 0;
            while !done.load(Ordering::SeqCst) {
                count += 1;
                write(&format!("line {count}\n"));
                std::thread::sleep(std::time::Duration::from_micros(100));
            }
            count
        });
        let results: Vec<_> = commands.iter().map(|command| world.dot(command)).collect();
        done.store(true, Ordering::SeqCst);
        for ran in results {
            ran.exits(0);
        }
        writer.join().unwrap()
    })
}

#[test]
fn no_line_is_lost() {
    let adopt = ["links adopt .log --package a --yes", "undo --yes", "undo 2 --yes"];
    let replace = ["links apply --replace --yes", "undo --yes", "undo 2 --yes"];
    for commands in [adopt, replace] {
        for (is_split, stays_open) in [(false, false), (false, true), (true, false), (true, true)] {
            let world = world();
            if commands == replace {
                world.dotfiles(&["a/.log"]);
            }
            let _elsewhere = is_split.then(|| split(&world));
            let open = || File::options().append(true).create(true).open(world.path("home/.log"));
            let mut file = Some(open().unwrap()).filter(|_| stays_open);
            let written = while_writing(&world, &commands, |line| match &mut file {
                Some(file) => file.write_all(line.as_bytes()).unwrap(),
                None => open().unwrap().write_all(line.as_bytes()).unwrap(),
            });
            let case = format!("{commands:?}, split: {is_split}, open: {stays_open}");
            assert_eq!(surviving_lines(&world), written, "{case}");
        }
    }
}

#[test]
fn an_adopted_file_is_the_very_file() {
    let world = world();
    let mut open = File::create(world.path("home/.log")).unwrap();
    world.dot("links adopt .log --package a --yes").exits(0);
    open.write_all(b"later").unwrap();
    assert_eq!(world.read("home/.dotfiles/a/.log"), "later");
}

#[test]
fn a_file_that_a_killed_run_left_aside_is_kept() {
    let world = world();
    world.write("home/.dot-links-swap", "only copy");
    assert_has(
        world.dot("links apply").exits(0).stdout,
        &["is kept as ~/.local/state/dot/backups"],
    );
    assert_eq!(world.sh("cat .local/state/dot/backups/*/.dot-links-swap*"), "only copy");
}

#[test]
fn adopt_refuses_whatever_is_odd_before_anything_moves() {
    let mut world = world();
    world.sh(
        "mkdir notes closed file dead; for folder in notes closed file dead; do echo mine >$folder/x; done
        echo mine >.first; echo mine >.folder; echo mine >.same; cd .dotfiles/a
        ln -s ~/notes notes; touch file; ln -s nowhere dead; mkdir .folder; ln -s ~/.same .same",
    );
    world.drop_root();
    world.host("sh", &["-c", "/bin/chmod 555 closed"]).exits(0);
    let before = world.snapshot();
    for (path, why) in [
        ("notes/x", "is no real folder"),
        ("file/x", "is no real folder"),
        ("dead/x", "is no real folder"),
        (".folder", "is no plain file"),
        (".same", "is no plain file"),
        ("closed/x", "is read-only"),
    ] {
        let ran = world.dot(&format!("links adopt .first {path} --package a --yes")).exits(1);
        assert_has(ran.stderr, &[why]);
    }
    assert_eq!(world.snapshot(), before);
    world.host("sh", &["-c", "/bin/chmod 755 closed"]).exits(0);
}
