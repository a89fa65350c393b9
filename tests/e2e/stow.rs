//! dot against the real GNU Stow, on generated trees.

use fastrand::Rng;
use serde_json::json;

use crate::support::World;

const FOLDERS: [&str; 8] = [".app", "dot-conf", "bin", "a b", "süß", ".git", "docs", "CVS"];
const FILES: [&str; 14] = [
    "rc",
    ".rc",
    "dot-env",
    "dot-",
    "README.md",
    "LICENSE",
    "COPYING",
    ".gitignore",
    "old~",
    "#auto#",
    ".#lock",
    "x,v",
    "notes.md",
    "a.bak",
];
const PATTERNS: [&str; 7] =
    [r".*\.md", "^/bin", "docs", r"\.git  # the repo", r"\#.*", r"a b/\.?rc", r"(?!rc).*\.bak"];

/// A Stow directory in which no two packages have the same file. Returns flags for Stow's command line.
fn generate(world: &World, seed: u64) -> &'static str {
    let (mut random, mut taken) = (Rng::with_seed(seed), std::collections::HashSet::new());
    // Before 2.4, Stow mishandles `dot-` folders.
    world.dotfiles(&[]).allow("stow-2.4").stub("stow", r#"exec stow-2.4 "$@""#).allow("find");
    for package in ["one", "two", "three"] {
        world.dotfiles(&[&format!("{package}/dot-{package}")]);
        for _ in 0..random.usize(3..25) {
            let folders = (0..random.usize(..4))
                .map(|_| FOLDERS[random.usize(..FOLDERS.len())])
                .collect::<Vec<_>>();
            let path = [folders, vec![FILES[random.usize(..FILES.len())]]].concat().join("/");
            if taken.insert(path.clone()) {
                world.dotfiles(&[&format!("{package}/{path}")]);
            }
        }
        if random.bool() {
            let patterns: Vec<&str> = PATTERNS.into_iter().filter(|_| random.bool()).collect();
            world.write(
                &format!("home/.dotfiles/{package}/.stow-local-ignore"),
                patterns.join("\n"),
            );
        }
    }
    world.sh("mkdir -p .dotfiles/one/.empty; ln -s dot-two .dotfiles/two/alias");
    if seed.is_multiple_of(5) {
        world.write("home/.stow-global-ignore", "bin\n.*~\n");
    }
    let (stowrc, flags) = [
        ("--dotfiles\n--ignore=bak", ""),
        ("", "--dotfiles"),
        ("--target=$HOME/there --dotfiles", ""),
    ][seed as usize % 3];
    world.write("home/.dotfiles/.stowrc", stowrc).sh("mkdir there");
    flags
}

/// Every link, and every folder that is not dot's own.
fn layout(world: &World) -> String {
    world.sh(r"find . \( -name .dotfiles -o -name .cache -o -name .local \) -prune -o -printf '%p %y %l\n' | sort")
}

#[test_with::executable("stow-2.4")]
#[test]
fn links_exactly_what_stow_does_without_folding() {
    for seed in 0..24 {
        let (theirs, ours) = (World::new(), World::new());
        let flags = generate(&theirs, seed);
        generate(&ours, seed);
        theirs.sh(&format!("cd .dotfiles; stow --no-folding {flags} one two three"));
        ours.dot("links apply").exits(0);
        assert_eq!(layout(&ours), layout(&theirs), "seed {seed}");
        assert_eq!(
            theirs.dot("links apply --check --json").json()["steps"],
            json!([]),
            "seed {seed}"
        );
    }
}

#[test_with::executable("stow-2.4")]
#[test]
fn a_home_that_stow_has_folded_needs_nothing_and_can_be_added_to() {
    for seed in 100..124 {
        let world = World::new();
        let flags = generate(&world, seed);
        let empty = layout(&world);
        world.sh(&format!("cd .dotfiles; stow {flags} one; stow {flags} two"));
        assert_eq!(
            world.dot("links apply one two --check --json").json()["steps"],
            json!([]),
            "seed {seed}"
        );

        world.dot("links apply one two three").exits(0);
        assert_eq!(
            world.dot("links status --json").part("groups", "links")["items"],
            json!([]),
            "seed {seed}"
        );
        // Stow finds no conflict in that, and dot nothing to add to what Stow then does.
        world.sh(&format!("cd .dotfiles; stow {flags} one two three"));
        assert_eq!(world.dot("links status --json").json()["count"], 0, "seed {seed}");

        world.dot("links remove --yes").exits(0);
        let links = |layout: String| layout.lines().filter(|line| line.contains(" l ")).count();
        assert_eq!((links(layout(&world)), links(empty)), (0, 0), "seed {seed}");
    }
}

#[test_with::executable(stow)]
#[test]
fn knows_a_directory_that_is_one_package_and_names_that_were_kept() {
    let world = World::new();
    world
        .dotfiles(&[".tmux.conf", "bin/dot-sync", "dot-literal", "README.md", ".git/HEAD"])
        .allow("stow")
        .sh("mkdir bin; cd .dotfiles; stow .");
    assert_eq!(world.dot("links status --json").json()["count"], 0);
}

#[test]
fn reads_stows_files_as_people_save_them() {
    let world = World::new();
    world
        .dotfiles(&["a/.keep", "a/.skip", "a/x.bak"])
        .write("home/.dotfiles/a/.stow-local-ignore", "\u{feff}\\.skip\r\n\r\n");
    world.write("home/.dotfiles/.stowrc", "\u{feff}--ignore=bak\r\n# a note\r\n--target=~\r\n");
    assert_eq!(
        world.dot("links status --json").part("groups", "links")["pending"],
        json!(["~/.keep a"])
    );
    world.write("home/.dotfiles/a/.stow-local-ignore", "*.md\n");
    crate::support::assert_has(
        world.dot("links apply").exits(1).stderr,
        &[".stow-local-ignore: `*.md` is not a regular expression"],
    );
}

#[test_with::executable(stow)]
#[test]
fn reads_how_stow_was_run_off_its_links() {
    for (source, script) in [
        (
            ".dotfiles",
            "cd .dotfiles; stow zsh; cd ..; ln -s .dotfiles/.stow-global-ignore .dotfiles/install.sh .",
        ),
        (".config/dotfiles", "mv .dotfiles .config/dotfiles; cd .config/dotfiles; stow zsh"),
        (
            ".dotfiles",
            "mkdir .dotfiles/stow; mv .dotfiles/zsh .dotfiles/stow; echo '--dir=$HOME/.dotfiles/stow --target=$HOME' >.stowrc; stow zsh",
        ),
    ] {
        let world = World::new();
        world
            .dotfiles(&["zsh/.zshrc", "install.sh", ".stow-global-ignore"])
            .config(&format!("links.source = '{source}'"))
            .allow("stow")
            .sh(script);
        assert_eq!(world.dot("links apply --check --json").json()["steps"], json!([]), "{script}");
    }
}

#[test_with::executable(stow)]
#[test]
fn takes_stows_links_over_and_unfolds_drop_ins() {
    let world = World::new();
    world.dotfiles(&["a/.app/rc", "a/.config/systemd/user/x.service.d/o.conf"]).allow("stow");
    world.sh("mkdir -p .app .config/systemd/user; cd .dotfiles; stow a; dot links apply; rm -r a/.app; dot links apply");
    assert_eq!(
        (world.link("home/.app/rc"), world.link("home/.config/systemd/user/x.service.d")),
        Default::default()
    );
    assert!(world.has("home/.config/systemd/user/x.service.d/o.conf"));
}
