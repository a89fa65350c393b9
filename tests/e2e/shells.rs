//! Completions, by pressing Tab in real shells; and man pages.

use crate::support::{World, assert_has};

fn completes_in(shell: &str, start: &str, rc: &str) {
    let world = World::new();
    world
        .pretend_updates("typescript", "echo >>~/checks")
        .allow("expr")
        .write("home/.zshrc", "PS1='ready '\n");
    if shell != "bash" {
        world.allow(shell);
    }
    world.job(
        &world.config("[updates]\nskip = ['rustup']").dot("up --detach --json").json()["job"]["id"],
    );
    world
        .config("")
        .write("home/.bashrc", rc)
        .write("home/.config/fish/config.fish", "function fish_prompt; echo 'ready '; end")
        .check("rustup");
    world.dot("setup completions").exits(0);

    let terminal = world.terminal(100);
    terminal.enter(start).shows("ready");
    for (typed, completed) in [
        ("dot upda\tstat\t--bar way\t", "dot updates status --bar waybar"),
        ("dot up rustup:t\t", "dot up rustup:typescript"),
        ("dot jobs wait 1\t--ti\t", "dot jobs wait 1 --timeout"),
    ] {
        terminal.tmux(&["send-keys", "-l", typed]);
        terminal.shows(completed);
        terminal.press("C-u");
    }
    assert_eq!(world.read("home/checks"), "\n");
}

#[test_with::executable(tmux)]
#[test]
fn bash() {
    completes_in("bash", "bash", "PS1='ready '; . ~/.local/share/bash-completion/completions/dot");
}

#[test_with::executable(tmux, zsh)]
#[test]
fn zsh() {
    completes_in("zsh", "zsh", "");
}

#[test_with::executable(tmux, fish)]
#[test]
fn fish() {
    completes_in("fish", "fish", "");
}

#[test_with::executable(mandoc)]
#[test]
fn man_pages_are_clean_and_complete() {
    let world = World::new();
    let pages = world.dot("man pages --json").exits(0).json()["pages"].take();
    let files: Vec<String> = pages
        .as_array()
        .unwrap()
        .iter()
        .map(|page| format!("pages/{}", page.as_str().unwrap()))
        .collect();
    assert_has(&pages, &["\"dot.1", "dot-up.1", "dot-updates-watch.1", "dot-mcp.1"]);
    let lint = world.host(
        "mandoc",
        &["-Tlint"].into_iter().chain(files.iter().map(String::as_str)).collect::<Vec<_>>(),
    );
    assert_eq!(lint.stdout + &lint.stderr, "");
    assert_has(
        world.read("home/pages/dot-updates-apply.1"),
        &["ACCESS\nwrite", "Interrupted", r"dot updates apply \-\-check"],
    );
}
