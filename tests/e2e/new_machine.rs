//! A dotfiles repo: cloning it, and linking after each pull.

use serde_json::json;

use crate::support::{World, assert_has};

/// Commits files to the repo `$WORLD/origin`.
fn publish(world: &World, files: &[(&str, &str)]) {
    for (path, text) in files {
        world.write(&format!("origin/{path}"), text);
    }
    world.sh("cd $WORLD/origin; git init -q; git add -A; git commit -qm change");
}

fn with_git() -> World {
    let world = World::new();
    world.fixture("git :");
    world
}

#[test_with::executable(git, npm)]
#[test]
fn one_command_clones_links_and_installs() {
    let world = with_git();
    world.fixture("npm").fixture("npm offer");
    let name = world.sh("uname -n");
    let config = format!(
        "[links]\nsource = '~/src/dots'\n[updates.packages]\nnpm = ['extra']\n[hosts.'{name}']\nlinks.packages = ['dot', 'zsh']\n"
    );
    publish(
        &world,
        &[("dot/.config/dot/config.toml", &config), ("zsh/.zshrc", "zsh"), ("mac/.mac", "")],
    );
    let before = world.snapshot();
    assert_eq!(
        world.dot("setup --from ../origin --check --json").json()["steps"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_eq!(world.snapshot(), before);

    let ran = world.dot("setup --from ../origin --json").exits(0);
    assert_eq!(ran.step("updates.apply")["items"][0]["id"], "npm:extra");
    assert_eq!(
        (world.link("home/.zshrc"), world.has("home/.mac")),
        ("src/dots/zsh/.zshrc".into(), false)
    );
    assert_eq!(world.dot("links status --json").json()["count"], 0);
    assert_eq!(world.check("npm")["pending"], json!(["demo 1.0.0 → 1.1.0"]));
    assert_eq!(ran.step("links.apply")["notes"], json!(["`dot undo 3` takes this back"]));
    assert_eq!(world.sh("git -C src/dots status --short"), "");
    assert_eq!(world.dot("setup --from ../origin --json").exits(0).json()["changed"], false);
}

#[test_with::executable(git)]
#[test]
fn a_failed_clone_leaves_nothing() {
    let world = with_git();
    let before = world.snapshot();
    let ran = world.dot("setup --from=--upload-pack=reboot --json").exits(1);
    assert_eq!(
        (&ran.step("links.clone")["state"], &ran.step("links.apply")["state"]),
        (&json!("failed"), &json!("skipped"))
    );
    assert_eq!(world.snapshot(), before);

    publish(&world, &[("zsh/.zshrc", "")]);
    world.write("home/.dotfiles/mine", "mine");
    assert_has(
        world.dot("setup --from ../origin").exits(1).stdout,
        &["~/.dotfiles is there already"],
    );
    assert_eq!(world.sh("ls -A .dotfiles"), "mine");
}

#[test_with::executable(git)]
#[test]
fn up_links_after_it_pulls_and_undo_takes_both_back() {
    let world = with_git();
    publish(&world, &[("zsh/.zshrc", ""), ("zsh/.old", "")]);
    world.dot("setup --from ../origin").exits(0);
    world.sh("rm $WORLD/origin/zsh/.old");
    publish(&world, &[("vim/.vimrc", "vim")]);

    assert_has(world.dot("up").exits(0).stdout, &["[1/1] git repos", "[2/2] links", "~/.vimrc"]);
    assert_eq!((world.read("home/.vimrc"), world.link("home/.old")), ("vim".into(), String::new()));
    world.dot("undo --yes").exits(0);
    assert_eq!(
        (world.link("home/.vimrc"), world.link("home/.old")),
        (String::new(), ".dotfiles/zsh/.old".into())
    );
}

#[test_with::executable(git)]
#[test]
fn a_conflict_says_what_to_run_and_the_config_can_move() {
    let world = with_git();
    publish(
        &world,
        &[
            ("bash/.bashrc", "theirs\n"),
            ("dot/.config/dot/config.toml", "links.source = '~/.dotfiles'"),
        ],
    );
    let step = world
        .write("home/.bashrc", "mine\n")
        .dot("setup --from ../origin --json")
        .exits(0)
        .step("links.apply");
    assert_eq!(
        (&step["state"], &step["retry"]),
        (&json!("needsYou"), &json!("dot links apply --replace"))
    );
    assert_has(&step["diff"], &["-mine"]);

    world.sh("cd $WORLD/origin; git mv dot cli; git commit -qm move");
    world.dot("up").exits(0);
    assert_eq!(
        world.link("home/.config/dot/config.toml"),
        "../../.dotfiles/cli/.config/dot/config.toml"
    );
}
