//! Which folders of a repo are linked.

use serde_json::{Value, json};

use crate::support::{World, assert_has};

fn world(files: &[&str]) -> World {
    let world = World::new();
    world.dotfiles(files).allow("find");
    world
}

fn pending(world: &World) -> Value {
    world.dot("links status --json").part("groups", "links")["pending"].take()
}

#[test]
fn on_a_new_machine_they_are_the_folders_with_dotfiles() {
    let world = world(&["zsh/.zshrc", "vim/dot-vimrc", "wallpapers/1.png", "docs/.DS_Store"]);
    assert_has(world.dot("links apply").exits(0).stdout, &["not linked here: docs, wallpapers"]);
    assert_eq!(world.sh("find . -maxdepth 1 -type l | sort"), "./.vimrc\n./.zshrc");
    assert_has(world.dot("links apply").stdout, &["2 folders are left out"]);
    assert_has(world.dot("links status").stdout, &["wallpapers/", "dot links apply wallpapers"]);
    assert_eq!(world.dot("links status --json").json()["count"], 0);

    world.dot("links apply wallpapers").exits(0);
    assert_eq!(pending(world.dotfiles(&["wallpapers/2.png"])), json!(["~/2.png wallpapers"]));
}

#[test_with::executable(tmux)]
#[test]
fn the_picker_offers_the_other_folders_unticked() {
    let world = world(&["zsh/.zshrc", "scripts/bin/tool"]);
    let terminal = world.terminal(100);
    let screen = terminal.run("dot links apply").shows("esc quits");
    assert_has(screen, &["[x] links", "[ ] also link scripts"]);
    terminal.press("Down").press("Space").press("Enter").ends_with(0);
    assert_eq!(world.sh("cat .zshrc bin/tool"), "zsh/.zshrc\nscripts/bin/tool");
}

#[test]
fn where_some_are_linked_those_are_the_packages() {
    let world = world(&["zsh/.zshrc", "zsh/.zshenv", "mac/.yabairc", "git/.gitconfig"]);
    world.sh("ln -s .dotfiles/zsh/.zshrc .dotfiles/git/.gitconfig .");
    assert_eq!(pending(&world), json!(["~/.zshenv zsh"]));
    world.dot("links apply").exits(0);

    // An editor has replaced the only link of one, and the other is taken away on purpose.
    world.sh(
        "rm .gitconfig; echo mine >.gitconfig; dot links apply mac; dot links remove zsh --yes",
    );
    assert_eq!(pending(&world), json!(["~/.gitconfig git"]));
    world.sh("dot undo --yes; dot undo --yes; rm .zshenv");
    assert_eq!(pending(&world), json!(["~/.gitconfig git", "~/.zshenv zsh"]));
}

#[test]
fn only_a_real_package_can_be_named() {
    let world = world(&["zsh/.zshrc", "server/.profile", ".git/HEAD", ".github/ci.yml"]);
    let before = world.snapshot();
    for name in [".", ".git", ".github", "..", "zsh/..", ""] {
        let reply =
            world.dot(&format!("exec links.apply '{}'", json!({"packages": [name]}))).json();
        assert_eq!(reply["code"], "notFound", "{name}");
    }
    assert_eq!(world.snapshot(), before);
    world
        .config("links = {source = '~/.dotfiles', packages = ['.git']}")
        .dot("links apply")
        .exits(1);
}

#[test]
fn a_file_in_two_packages_stays_a_conflict_once_one_is_linked() {
    for stow in ["ln -s ../.dotfiles/git/.config/git .config", "dot links apply git"] {
        let world = world(&["git/.config/git/config", "work/.config/git/config"]);
        world.sh(stow);
        world.config("links = {source = '~/.dotfiles', packages = ['git', 'work']}");
        for _ in 0..2 {
            let ran = world.dot("links apply --replace --yes");
            assert_has(ran.stdout, &["~/.config/git/config: it is in git and work"]);
        }
        assert_eq!(world.dot("links status --json").json()["count"], 1);
        assert_eq!(world.sh("cat .config/git/config"), "git/.config/git/config");
    }
}

#[test]
fn links_follow_a_repo_or_a_package_that_has_moved() {
    let world = world(&["a/.rc", "a/.folded/rc", "a/.deep/rc", "a/.theirs", "mac/.mac"]);
    world.sh("ln -s .dotfiles/a/.folded .; dot links apply; ln -sfn unmounted/other .theirs");
    world.sh("mv .dotfiles moved");
    world.config("links.source = '~/moved'").dot("links apply").exits(0);
    assert_eq!(world.sh("cat .rc .folded/rc .deep/rc"), "a/.rc\na/.folded/rc\na/.deep/rc");
    assert_eq!(world.link("home/.theirs"), "unmounted/other");

    world.sh("mv moved/a moved/b; dot links apply");
    assert_eq!(world.link("home/.rc"), "moved/b/.rc");
    assert!(!world.has("home/.mac"));
}

#[test_with::executable(git)]
#[test]
fn a_repo_of_chezmois_is_not_taken_for_packages() {
    for files in [&[".chezmoiroot", "home/dot_zshrc.tmpl"][..], &["dot_zshrc", "bin/.tool"]] {
        let world = World::new();
        world.fixture("git :");
        for file in files {
            world.write(&format!("origin/{file}"), "home");
        }
        world.sh("cd $WORLD/origin; git init -q; git add -A; git commit -qm all");
        let before = world.snapshot();
        assert_has(world.dot("setup --from ../origin").exits(1).stdout, &["chezmoi init --apply"]);
        assert_eq!(world.snapshot(), before);
        world.config("links.source = '$WORLD/origin'");
        assert_has(world.dot("links apply").exits(1).stderr, &["laid out for chezmoi"]);
    }
}

#[test]
fn removing_the_last_package_does_not_bring_in_all_the_others() {
    let world = world(&["zsh/.zshrc", "work/.work"]);
    world.sh("dot links apply zsh; dot links remove --yes");
    assert_eq!(pending(&world), json!(["~/.zshrc zsh"]));
    world.sh("dot links apply; dot links remove zsh --yes");
    assert_eq!(pending(&world), json!([]));
}

#[test]
fn of_a_repo_that_is_only_guessed_to_be_one_package_only_dotfiles_are_linked() {
    let world = world(&[".bashrc", ".github/ci.yml", "Makefile", "etc/hosts"]);
    assert_has(world.dot("links apply").exits(0).stdout, &["not linked: .github, Makefile, etc"]);
    assert_eq!(world.sh("find . -type l"), "./.bashrc");
    world.write("home/bin/tool", "").dot("links adopt bin --package . --yes").exits(0);
    assert_eq!(pending(world.dotfiles(&["bin/other"])), json!(["~/bin/other .dotfiles"]));
}

#[test]
fn history_and_backups_are_never_kept_in_the_repo() {
    let world = world(&["bin/.local/bin/tool", "ssh/.ssh/config"]);
    world.write("home/.ssh/config", "mine").sh("ln -s .dotfiles/bin/.local .local");
    let refusal = world.dot("links apply ssh --replace --yes --json").json();
    assert_has(&refusal["error"], &["~/.local is a link into the repo"]);
    assert_eq!(world.link("home/.ssh/config"), "");

    world.sh(refusal["hint"].as_str().unwrap().split('`').nth(1).unwrap());
    world.sh("dot links apply bin ssh --replace --yes");
    assert_eq!(
        world.sh("cat .local/bin/tool .local/state/dot/backups/*/.ssh/config"),
        "bin/.local/bin/tool\nmine"
    );
    assert_eq!(
        world.sh("find .dotfiles -type f | sort"),
        ".dotfiles/bin/.local/bin/tool\n.dotfiles/ssh/.ssh/config"
    );
}

#[test]
fn sharing_a_file_by_a_link_in_the_repo_does_not_make_a_package_this_machines() {
    let world = world(&["shell/.bashrc", "server/.screenrc"]);
    world.sh("ln -s ../shell/.bashrc .dotfiles/server; ln -s .dotfiles/shell/.bashrc .");
    assert_eq!(pending(&world), json!([]));
    world.sh("dot links apply server; dot links remove server --yes");
    assert_eq!(world.sh("find . -maxdepth 1 -type l"), "./.bashrc");
}
