//! A dotfiles repo: cloning it, and linking after each pull.

use serde_json::{Value, json};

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
    world.fixture("git :").allow("find");
    world
}

/// A machine that was set up from a repo with these files.
fn cloned(files: &[(&str, &str)]) -> World {
    let world = with_git();
    publish(&world, files);
    world.dot("setup --from ../origin").exits(0);
    world
}

fn links(world: &World) -> String {
    world.sh("find . -type l ! -path './.local/*' | sort")
}

fn names(step: &Value) -> Vec<&str> {
    let items = step["items"].as_array().unwrap().iter();
    let mut names: Vec<&str> = items.map(|item| item["name"].as_str().unwrap()).collect();
    names.sort();
    names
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
    assert_eq!(world.sh("git -C src/dots status --short"), "");
    assert_eq!(world.dot("setup --from ../origin --json").exits(0).json()["changed"], false);

    let undone = world.dot("undo --yes").exits(0).stdout;
    assert_has(undone, &["Taking back run 1: `dot setup --from", "extra stays"]);
    assert!(!world.has("home/.zshrc"));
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
fn linking_is_part_of_the_plan_run_and_undo_of_a_pull() {
    let world = cloned(&[("zsh/.zshrc", ""), ("zsh/.old/rc", ""), ("wallpapers/1.png", "")]);
    world.sh("rm -r $WORLD/origin/zsh/.old");
    publish(&world, &[("zsh/.new/rc", "new"), ("wallpapers/2.png", ""), ("mac/.mac", "")]);
    let before = links(&world);
    let plan = world.dot("up --check --json").exits(0).step("links");
    assert_eq!(names(&plan), ["~/.new/rc", "~/.old/rc"]);
    assert_eq!(
        (&plan["command"], &plan["follows"]),
        (&json!("links.apply"), &json!(["repos:.dotfiles"]))
    );

    let ran = world.dot("up").exits(0).stdout;
    assert_has(ran, &["[1/2] git repos", "[2/2] links", "not linked here: mac, wallpapers"]);
    assert_eq!(names(&world.last_run()["steps"][1]), names(&plan));
    assert_eq!(
        (&world.last_run()["command"], links(&world)),
        (&json!("updates.apply"), "./.new/rc\n./.zshrc".into())
    );

    let undo = world.dot("undo --yes --json").exits(0).json();
    assert_eq!((links(&world), world.has("home/.old/rc")), (before, true));
    world.dot(&format!("undo {} --yes", undo["run"])).exits(0);
    assert_eq!(world.read("home/.new/rc"), "new");
}

#[test_with::executable(git)]
#[test]
fn a_pull_that_lists_a_new_package_links_it() {
    let config = |packages| format!("links.source = '~/.dotfiles'\nlinks.packages = [{packages}]");
    let world = cloned(&[("dot/.config/dot/config.toml", &config("'dot'"))]);
    publish(
        &world,
        &[("dot/.config/dot/config.toml", &config("'dot', 'vim'")), ("vim/.vimrc", "vim")],
    );
    assert_eq!(names(&world.dot("up --check --json").step("links")), ["~/.vimrc"]);
    world.dot("up").exits(0);
    assert_eq!(world.read("home/.vimrc"), "vim");
}

#[test_with::executable(git, tmux)]
#[test]
fn links_that_the_picker_did_not_show_are_not_made() {
    let world = cloned(&[("zsh/.zshrc", "")]);
    publish(&world, &[("zsh/.shown", "")]);
    let terminal = world.terminal(100);
    assert_has(terminal.run("dot up").shows("esc quits"), &["[x] git repos", "[x] links"]);
    world.write("home/.dotfiles/zsh/.late", "");
    terminal.press("Enter").ends_with(0);
    terminal.shows("left for the next run: ~/.late");
    assert_eq!(links(&world), "./.shown\n./.zshrc");
}

#[test_with::executable(git)]
#[test]
fn links_stay_as_they_are_if_the_pull_or_its_undo_does_not_happen() {
    let world = cloned(&[("zsh/.zshrc", "")]);
    publish(&world, &[("zsh/.new", "")]);
    world.write("home/.dotfiles/zsh/.mine", "").write("home/.dotfiles/.git/index.lock", "");
    world.dot("up").exits(1);
    assert_eq!(links(&world), "./.zshrc");

    world.sh(
        "rm .dotfiles/.git/index.lock; dot up; git -C .dotfiles commit -q --allow-empty -m mine",
    );
    assert_has(world.dot("undo --yes").exits(1).stderr, &["it has moved since"]);
    assert_eq!(links(&world), "./.mine\n./.new\n./.zshrc");
}

#[test_with::executable(git)]
#[test]
fn by_force_the_links_are_planned_without_a_check() {
    let world = cloned(&[("zsh/.zshrc", "")]);
    publish(&world, &[("zsh/.new", "")]);
    assert_eq!(world.dot("up --force --check --json").step("links")["unchecked"], true);
    world.dot("up --force").exits(0);
    assert_eq!(links(&world), "./.new\n./.zshrc");
}

#[test_with::executable(git)]
#[test]
fn a_follow_up_keeps_the_callers_origin_and_retries_as_itself() {
    let world = cloned(&[("zsh/.zshrc", "")]);
    publish(&world, &[("zsh/.taken", "theirs\n")]);
    world.write("home/.taken", "mine\n");
    let reply = world.dot("exec updates.apply").json();
    let result = world.job(&reply["result"]["job"]["id"])["result"].take();
    assert_eq!(result["steps"][1]["retry"], "dot links apply --replace");
    assert_eq!(world.last_run()["origin"], "script");
    world.dot("links apply").exits(0);
    assert_eq!(world.dot("inbox list --json").json()["decisions"].as_array().unwrap().len(), 1);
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

#[test_with::executable(git)]
#[test]
fn the_plan_follows_the_stow_settings_that_the_pull_brings() {
    let world = cloned(&[("zsh/.zshrc", "")]);
    publish(
        &world,
        &[
            (".stowrc", "--ignore=two"),
            ("zsh/.stow-local-ignore", ".one"),
            ("zsh/.one", ""),
            ("zsh/.two", ""),
            ("zsh/.three", ""),
        ],
    );
    assert_eq!(names(&world.dot("up --check --json").step("links")), ["~/.three"]);
    assert_eq!(names(&world.dot("up --json").step("links")), ["~/.three"]);
}

#[test_with::executable(git)]
#[test]
fn a_pull_that_moves_every_file_keeps_to_the_packages_that_stow_had_linked() {
    let world = with_git();
    publish(&world, &[("x/bin/tool", ""), ("ssh/.ssh/config", "")]);
    world.config("links.source = '~/.dotfiles'");
    world.sh("git clone -q ../origin .dotfiles; mkdir bin; ln -s ../.dotfiles/x/bin/tool bin; rm -r ../origin/x/bin");
    publish(&world, &[("x/.local/bin/tool", "")]);
    assert_eq!(
        names(&world.dot("up --check --json").step("links")),
        ["~/.local/bin/tool", "~/bin/tool"]
    );
    world.dot("up").exits(0);
    assert_eq!((links(&world), world.has("home/.local/bin/tool")), (String::new(), true));
}

#[test_with::executable(git, tmux)]
#[test]
fn what_a_second_check_drops_is_named() {
    let world = cloned(&[("zsh/.zshrc", "")]);
    publish(&world, &[("zsh/.zshrc", "theirs"), ("zsh/.new", "")]);
    let terminal = world.terminal(120);
    terminal.run("dot up").shows("esc quits");
    terminal.press("Space").press("Enter").shows("Nothing was picked");

    terminal.run("clear; dot up").shows("esc quits");
    world.write("home/.zshrc", "mine");
    let screen = terminal.press("Enter").shows("Nothing changed");
    assert_has(screen, &["not run, since a second check", "would overwrite your zsh/.zshrc"]);
    assert_eq!(links(&world), "./.zshrc");
}

#[test_with::executable(git, tmux)]
#[test]
fn a_new_machine_shows_its_links_before_it_makes_them() {
    let world = with_git();
    publish(
        &world,
        &[("zsh/.zshrc", ""), (".gitmodules", "[submodule \"gone\"]\npath = gone\nurl = ../gone")],
    );
    world.sh("cd ../origin; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),gone; git commit -qm gone");
    let terminal = world.terminal(120);
    assert_has(
        terminal.run("dot setup --from ../origin").shows("esc quits"),
        &["[x] links", "~/.zshrc"],
    );
    assert_eq!(links(&world), "");
    terminal.press("Enter").shows("some submodules could not be cloned");
    assert_eq!(links(&world), "./.zshrc");
}

#[test_with::executable(git)]
#[test]
fn a_pull_links_nothing_on_a_machine_that_has_no_links() {
    for file in ["zsh/.zshrc", ".zshrc"] {
        let world = cloned(&[(file, "")]);
        world.dot("undo --yes").exits(0);
        publish(&world, &[(file, "changed")]);
        world.dot("up").exits(0);
        assert_eq!(links(&world), "");
    }
}

#[test_with::executable(git)]
#[test]
fn links_follow_a_file_that_a_pull_moves_and_shares() {
    let world = cloned(&[("old/.bashrc", "mine")]);
    world.sh("cd ../origin; git mv old shell; mkdir server; ln -s ../shell/.bashrc server");
    publish(&world, &[("server/.screenrc", "")]);
    assert_eq!(names(&world.dot("up --check --json").step("links")), ["~/.bashrc"]);
    world.dot("up").exits(0);
    assert_eq!(world.link("home/.bashrc"), ".dotfiles/shell/.bashrc");
}
