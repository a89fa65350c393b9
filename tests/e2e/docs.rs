//! The commands that the manual shows.

use std::net::TcpListener;
use std::path::Path;

use crate::support::World;

/// These build or test dot itself, and CI runs them: see `.ci/run` and `tests/installs`.
const BUILDING: [&str; 8] = [
    "cargo install",
    "cargo test",
    "cargo bench",
    "cargo run -- ",
    "REGENERATE=1",
    "tests/",
    "templates/new",
    "cd ~/src/my-tool",
];

/// Each hand-written page's name and text.
fn pages() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries =
        |folder: &str| root.join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = entries("docs")
        .filter(|file| file.is_file())
        .chain(entries("skills").map(|skill| skill.join("SKILL.md")))
        .chain([root.join("README.md")]);
    files
        .map(|file| {
            (
                file.strip_prefix(root).unwrap().display().to_string(),
                std::fs::read_to_string(file).unwrap(),
            )
        })
        .collect()
}

fn blocks<'a>(text: &'a str, language: &str) -> Vec<&'a str> {
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

/// A machine that has what the examples speak of.
fn machine(nas: &World) -> World {
    let world = World::with("git");
    world
        .fixture("npm outdated typescript 5.9.3 6.0.2")
        .fixture("bus logind")
        .allow("tmux")
        .set("SHELL", "/bin/bash");
    nas.fixture(&format!("sshd admit {} nas", world.path("").display()));
    world
        .config("hosts.nas.ssh = 'nas'\n")
        .dotfiles(&["zsh/.zshrc"])
        .stub("systemctl", "")
        .stub("cargo", "echo Listening");
    world.sh("mkdir src/api; cd .dotfiles; git init -q; git add .; git commit -qm first; git clone -q . $WORLD/dotfiles.git
        git remote add origin git@example.org:me/dotfiles.git; git config --global url.$WORLD/.insteadOf git@example.org:me/; echo >~/.vimrc; dot links apply");
    world
}

#[test_with::executable(git, npm, python3, tmux, sshd, dbusmock)]
#[test]
fn every_block_runs_as_written() {
    let (nas, mut ran) = (World::new(), 0);
    for (name, text) in pages() {
        let lines = blocks(&text, "sh")
            .into_iter()
            .flat_map(str::lines)
            .filter(|line| !BUILDING.iter().any(|start| line.starts_with(start)));
        let lines: Vec<String> =
            lines.map(|line| line.replace("cargo run --release --", "dot")).collect();
        if lines.is_empty() {
            continue;
        }
        let (world, port) = (
            machine(&nas),
            TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string(),
        );
        for line in lines.iter().map(|line| line.replace("7070", &port)) {
            match line.split_once(" & ") {
                Some((server, _)) => world.sh(&format!("{server} >ready 2>&1 & echo $! >$WORLD/server.pid; until [ -s ready ]; do sleep 0.02; done")),
                None => world.sh(&format!("echo {name} >&2; {line}")),
            };
            ran += 1;
        }
        world.sh("tmux -S .local/state/dot/term/socket kill-server 2>/dev/null || :; for job in 1 2; do dot jobs wait $job || :; done");
    }
    assert!(ran > 30, "{ran}");
}

#[test]
fn every_config_is_valid_and_every_command_that_is_named_exists() {
    let world = World::new();
    for (name, text) in pages() {
        for config in blocks(&text, "toml") {
            assert_eq!(world.config(config).dot("config show").stderr, "", "{name}");
        }
        let prose: String = text.split("```").step_by(2).collect();
        for words in
            prose.split('`').skip(1).step_by(2).filter_map(|span| span.strip_prefix("dot "))
        {
            let path: Vec<&str> = words
                .split_whitespace()
                .take_while(|word| {
                    word.starts_with(char::is_lowercase) && !word.contains([':', '.'])
                })
                .collect();
            let help = world.dot(&format!("{} --help", path.join(" ")));
            let known = |flag: &str| help.stdout.contains(flag);
            let mut flags = words
                .split_whitespace()
                .filter(|word| word.starts_with("--") && word[2..].starts_with(char::is_lowercase));
            assert!(help.code == Some(0) && flags.all(known), "{name}: `dot {words}`");
        }
    }
}
