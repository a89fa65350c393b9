use std::process::Stdio;

use crate::race::{race, report, timed};
use crate::support::World;

pub(crate) fn run() {
    for files in [50, 5000, 50_000] {
        let world = World::new();
        let names: Vec<String> = (0..files)
            .map(|n| {
                format!("package{}/dot-apps/app{}/part{}/file{n}.conf", n % 10, n % 50, n / 1000)
            })
            .collect();
        world.dotfiles(&names.iter().map(String::as_str).collect::<Vec<_>>());
        world.allow("stow").allow("chezmoi").allow("find");
        first_apply(&world, files);

        // The same files as chezmoi keeps them, in a home of their own.
        world.sh("dot links apply; mkdir -p $WORLD/kept/dot_apps $WORLD/other; cp -r .dotfiles/*/dot-apps/* $WORLD/kept/dot_apps");
        let chezmoi = format!(
            "chezmoi --source {} --destination {}",
            world.path("kept").display(),
            world.path("other").display()
        );
        world.sh(&format!("{chezmoi} apply"));
        let runners = [
            ("dot links status", "dot links status --json", "\"count\":0"),
            ("chezmoi status", &*format!("{chezmoi} status"), ""),
            ("find, with each link's destination", "find .dotfiles .apps -printf %l", "file1.conf"),
        ];
        race(
            &world,
            &format!("A full check, {files} files"),
            if files > 5000 { 3 } else { 15 },
            &runners,
        );
    }
}

/// Adopting should take time in proportion to the files.
pub(crate) fn adopt() {
    let sizes = [200, 2000];
    let mut times = vec![Vec::new(); sizes.len()];
    for _ in 0..5 {
        for (files, times) in sizes.into_iter().zip(&mut times) {
            let world = World::new();
            world.dotfiles(&["shell/.rc"]);
            for n in 0..files {
                world.write(
                    &format!("home/.apps/app{}/file{n}.conf", n % 20),
                    "colour = blue\n".repeat(100),
                );
            }
            world.host("sync", &[]);
            let mut command = world.command(world.path("bin/dot"));
            command.args(["links", "adopt", ".apps", "--package", "apps", "--yes"]);
            times.push(timed(|| command.stdout(Stdio::null()).status().unwrap()));
        }
    }
    report("Adopting a folder", ["200 files", "2,000 files"].into_iter().zip(times));
}

fn first_apply(world: &World, files: usize) {
    let runners = [
        ("dot links apply", "dot links apply"),
        ("stow --no-folding", "cd .dotfiles; stow --no-folding --dotfiles *"),
        ("cp -rs", "mkdir .apps; cp -rs ~/.dotfiles/*/dot-apps/* .apps"),
    ];
    let mut times = vec![Vec::new(); runners.len()];
    for _ in 0..if files > 5000 { 3 } else { 9 } {
        for ((_, script), times) in runners.iter().zip(&mut times) {
            // Each starts on a quiet disk, and dot with no history.
            world.host("sync", &[]);
            let mut command = world.command("/bin/sh");
            times.push(timed(|| {
                command.args(["-c", script]).stdout(Stdio::null()).status().unwrap()
            }));
            assert_eq!(world.sh("find .apps -type l | grep -c ."), files.to_string());
            // ext4 is slow to reuse the inodes that it has just freed, so nothing is deleted.
            world.sh("aside=$WORLD/aside/$(ls $WORLD/aside 2>/dev/null | grep -c . || :); mkdir -p $aside .local; mv .apps .local $aside");
        }
    }
    report(
        &format!("A first apply, {files} files"),
        runners.iter().map(|(name, _)| *name).zip(times),
    );
}
