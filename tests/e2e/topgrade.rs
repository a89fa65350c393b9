//! Taking over from the real topgrade.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{World, assert_has};

fn world() -> World {
    let world = World::with("git");
    world.allow("topgrade").sh(
        "for path in .dotfiles dotfiles .vim .tmux .emacs.d .config/nvim .config/sway notes shell \
            work/a work/a/nested work/b; do mkdir -p $path; cp -r src/demo/. $path; done
        ln -s shell/version .zshrc; mkdir notes/inside",
    );
    world
}

fn pulled_by_topgrade(world: &World) -> BTreeSet<String> {
    let others = "--no-self-update --allow-root --skip-notify --no-retry";
    let output = world.sh(&format!("topgrade --dry-run {others} 2>&1 || true"));
    let home = format!("Would pull {}/", world.path("home").display());
    let paths = output.lines().filter_map(|line| line.split_once(&home));
    paths.map(|(_, path)| format!("repos:{}", path.trim())).collect()
}

fn pulled_by_dot(world: &World) -> BTreeSet<String> {
    let group = world.check("repos");
    let items = group["items"].as_array().unwrap().iter();
    items.map(|item| item["id"].as_str().unwrap().to_owned()).collect()
}

#[test_with::executable(git, topgrade)]
#[test]
fn the_import_pulls_what_topgrade_would() {
    let cases = [
        ("only = ['git_repos', 'rcm', 'vim', 'emacs', 'tmux']", "repos = ['~/notes/inside']", 8),
        ("only = ['git_repos', 'rcm']", "repos = ['~/work/**']", 5),
        ("only = ['git_repos', 'rcm']", "pull_predefined = false\nrepos = ['~/work/*']", 2),
        ("only = ['git_repos']", "pull_predefined = false", 0),
    ];
    for (misc, git, count) in cases {
        let world = world();
        world.write("home/.config/topgrade.toml", format!("[misc]\n{misc}\n[git]\n{git}\n"));
        let theirs = pulled_by_topgrade(&world);
        assert_eq!(theirs.len(), count, "{git}: {theirs:?}");
        world.dot("setup config").exits(0);
        assert_eq!(pulled_by_dot(&world), theirs, "{git}");
    }
}

#[test_with::executable(git, topgrade)]
#[test]
fn the_import_reads_every_file_and_lists_what_it_left() {
    let world = world();
    let main = "[include]\npaths = ['~/more.toml']\n[misc]\nonly = ['git_repos', 'tldr']\n\
        [git]\npull_predefined = true\narguments = '--rebase'";
    world.write("home/.config/topgrade.toml", main);
    world.write("home/more.toml", "[git]\nrepos = ['~/notes']");
    let extra = "[git]\npull_predefined = false\nrepos = ['~/work/b']";
    world.write("home/.config/topgrade.d/a.toml", extra).dot("setup config").exits(0);
    assert_eq!(pulled_by_dot(&world), pulled_by_topgrade(&world));
    assert_eq!(pulled_by_dot(&world).len(), 2);
    assert_has(world.read("home/.config/dot/config.toml"), &["\"tldr\"", "\"git.arguments\""]);
}

#[test_with::executable(git, topgrade)]
#[test]
fn the_import_is_still_offered_after_a_hold() {
    let world = world();
    let topgrade = "[misc]\ndisable = ['node']\ncleanup = true\n[commands]\nmine = 'true'";
    world.write("home/.config/topgrade.toml", topgrade);
    world.dot("updates hold repos:.dotfiles").exits(0);
    let held = world.read("home/.config/dot/config.toml");

    world.dot("setup config").exits(0);
    let settings = world.dot("config show --json").exits(0).json()["settings"].take();
    assert_eq!(settings["updates.hold"], json!(["repos:~/.dotfiles"]));
    assert_eq!(settings["updates.skip"], json!(["npm"]));
    assert_eq!(settings["updates.custom.mine.apply"], "true");
    assert_has(world.read("home/.config/dot/config.toml"), &["misc.cleanup"]);
    assert_eq!(world.dot("setup config --json").exits(0).json()["steps"], json!([]));

    world.dot("setup config --remove").exits(0);
    assert_eq!(world.read("home/.config/dot/config.toml"), held);
}
