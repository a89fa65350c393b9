use serde_json::{Value, json};

use crate::support::{World, assert_has};

fn world(files: &[&str]) -> World {
    let world = World::new();
    world.dotfiles(files);
    world
}

fn pending(world: &World) -> Value {
    world.dot("links status --json").part("groups", "links")["pending"].take()
}

#[test]
fn makes_real_folders_and_relative_links_and_takes_them_back() {
    let world =
        world(&["zsh/.zshrc", "app/.local/share/app/rc", "app/README.md", "ssh/.ssh/config"]);
    let before = world.snapshot();
    assert_eq!(world.dot("status --json").json()["count"], 3);
    assert_eq!(
        world.dot("links apply --check --json").step("links")["items"].as_array().unwrap().len(),
        3
    );
    assert_eq!(world.snapshot(), before);

    world.dot("links apply").exits(0);
    assert_eq!(world.link("home/.zshrc"), ".dotfiles/zsh/.zshrc");
    assert_eq!(
        world.link("home/.local/share/app/rc"),
        "../../../.dotfiles/app/.local/share/app/rc"
    );
    assert_eq!(world.sh("ls -ld .ssh | cut -c1-10"), "drwx------");
    assert_eq!(pending(&world), json!([]));
    assert_eq!(world.dot("links apply").stdout, "✓ Everything is linked.\n");
    let linked = world.snapshot();

    assert_has(
        world.dot("undo --yes").exits(0).stdout,
        &["Taking back run 1: `dot links apply`, just now, by script"],
    );
    assert_eq!(world.snapshot(), before);
    world.dot("undo 2 --yes").exits(0);
    world.dot("links remove --yes").exits(0);
    assert_eq!(world.snapshot(), before);
    world.dot("undo --yes").exits(0);
    assert_eq!(world.snapshot(), linked);
}

#[test]
fn a_file_in_the_way_is_shown_and_only_replaced_on_request() {
    let world = world(&["bash/.bashrc", "bash/.profile", "net/.netrc", "app/.app"]);
    world
        .write("home/.bashrc", "mine\n")
        .write("home/.netrc", "password hunter2\n")
        .write("home/.app/data", "data");
    world.sh("chmod 600 .netrc");
    let step = world.dot("links apply --json").exits(0).step("conflicts");
    assert_eq!(
        (&step["state"], &step["retry"]),
        (&json!("needsYou"), &json!("dot links apply --replace"))
    );
    assert_has(
        step["diff"].as_str().unwrap(),
        &["-mine\n+bash/.bashrc\n", "~/.netrc differs, and is private"],
    );
    assert!(
        !step.to_string().contains("hunter2") && !world.last_run().to_string().contains("mine")
    );
    assert_eq!((world.read("home/.bashrc").as_str(), world.has("home/.profile")), ("mine\n", true));
    world.dot("links apply bash").exits(1);
    assert_eq!(world.dot("links apply --replace --json").json()["code"], "needsConfirmation");

    let before = world.snapshot();
    assert_has(
        world.dot("links apply --replace --yes").stdout,
        &["~/.app: a folder is in the way"],
    );
    assert_eq!(world.read("home/.bashrc"), "bash/.bashrc\n");
    assert_eq!(world.sh("cat .local/state/dot/backups/*/.bashrc"), "mine");
    world.dot("undo --yes").exits(0);
    assert_eq!(world.snapshot(), before);
}

#[test]
fn an_unattended_conflict_is_a_decision_that_replaces() {
    let world = world(&["bash/.bashrc"]);
    world.write("home/.bashrc", "mine\n").dot("links apply").exits(0);
    world.dot("inbox approve 1 --yes").exits(0);
    assert_eq!(
        (world.link("home/.bashrc"), world.dot("status --json").json()["count"].take()),
        (".dotfiles/bash/.bashrc".into(), json!(0))
    );
}

#[test]
fn prunes_its_own_dead_links_and_no_others() {
    let world = world(&[
        "a/.gone",
        "a/.stays",
        "a/.deep/er/file",
        "a/.moved",
        "b/.package",
        "a/.shape/file",
        "a/.repointed",
        "c/.c",
    ]);
    world.dot("links apply").exits(0);
    world.sh("ln -s /nowhere .foreign; ln -s .dotfiles/a/never .handmade; ln -sf elsewhere .repointed
        cd .dotfiles; rm -r a/.gone a/.deep b a/.shape a/.repointed; mv a/.moved c; echo file >a/.shape");
    let before = world.snapshot();
    world.dot("links apply").exits(0);
    assert_eq!(
        world.sh("ls -A | grep -v -e cache -e config -e local | tr '\\n' ' '"),
        ".c .dotfiles .foreign .handmade .moved .repointed .shape .stays"
    );
    assert_eq!(
        (world.link("home/.moved"), world.read("home/.shape")),
        (".dotfiles/c/.moved".into(), "file\n".into())
    );
    assert_eq!(pending(&world), json!([]));
    world.dot("undo --yes").exits(0);
    assert_eq!(world.snapshot(), before);
}

#[test]
fn never_touches_the_repo_through_a_folded_folder() {
    let world = world(&["a/.app/one", "a/.app/sub/two"]);
    world.sh("ln -s .dotfiles/a/.app .app");
    assert_eq!(world.dot("links apply --replace --yes --json").json()["changed"], false);
    assert_eq!(world.dot("links adopt .app/one --package b --yes --json").json()["changed"], false);

    world.dotfiles(&["b/.app/sub/three", "b/.app/one"]);
    let before = world.snapshot();
    assert_has(
        world.dot("links apply b --replace --yes").exits(1).stdout,
        &["~/.app/one: it is in a and b"],
    );
    assert_eq!(
        world.sh("cat .app/one .app/sub/*; ls .dotfiles/a/.app/sub"),
        "a/.app/one\nb/.app/sub/three\na/.app/sub/two\ntwo"
    );
    world.dot("undo --yes").exits(0);
    assert_eq!(world.snapshot(), before);
}

#[test]
fn undo_leaves_what_has_changed_since() {
    let world = world(&["a/.one", "a/.two", "a/.app/rc"]);
    world.dot("links apply").exits(0);
    world.sh("rm .one; echo mine >.one; rm -r .app; ln -s .dotfiles/a/.app .app");
    assert_has(
        world.dot("undo --yes").stdout,
        &["~/.one stays: it has changed since", "~/.app/rc stays"],
    );
    assert_eq!(
        (world.sh("cat .one .app/rc"), world.has("home/.two")),
        ("mine\na/.app/rc".into(), false)
    );
}

#[test]
fn two_packages_with_one_file_are_a_conflict() {
    let world = world(&["linux/.rc", "mac/.rc"]);
    assert_has(world.dot("links apply --replace --yes").stdout, &["~/.rc: it is in linux and mac"]);
    world.dot("links apply MAC/").exits(0);
    assert_eq!((world.link("home/.rc"), pending(&world)), (".dotfiles/mac/.rc".into(), json!([])));
    assert_eq!(world.dot("links apply linx --json").json()["hint"], "did you mean `linux`?");
}

#[test]
fn follows_a_folder_that_is_kept_elsewhere() {
    let world = world(&["a/.data/app/rc"]);
    world.sh("mkdir -p $WORLD/disk/data; ln -s $WORLD/disk/data .data; dot links apply");
    assert_eq!(
        (world.read("disk/data/app/rc"), pending(&world)),
        ("a/.data/app/rc\n".into(), json!([]))
    );
}

#[test]
fn adopts_files_and_gives_them_back() {
    let world = world(&["zsh/dot-zshrc"]);
    world
        .write("home/.tool/bin/run", "run\n")
        .write("home/.tool/.git/HEAD", "")
        .write("home/.zshenv", "env\n");
    world.sh("chmod 755 .tool/bin/run; dot links apply");
    let before = world.snapshot();
    assert_eq!(
        world.dot("links adopt .tool --package tool --json").json()["code"],
        "needsConfirmation"
    );
    assert_has(
        world.dot("links adopt '~/.tool' --package tool --yes").exits(0).stdout,
        &["~/.tool/.git stays"],
    );
    assert_eq!(
        world.sh("ls -l .dotfiles/tool/.tool/bin/run | cut -c1-4; cat .tool/bin/run"),
        "-rwx\nrun"
    );
    world.dot("undo --yes").exits(0);
    assert_eq!(world.snapshot(), before);

    world.dot("links adopt .zshenv --package zsh --yes").exits(0);
    assert_eq!(
        (world.link("home/.zshenv"), pending(&world)),
        (".dotfiles/zsh/dot-zshenv".into(), json!([]))
    );
}

#[test]
fn adopting_refuses_keys_and_whatever_would_lose_a_file() {
    let world = world(&["zsh/.zshrc"]);
    world
        .write("home/.ssh/config", "Host x\n")
        .write("home/.ssh/work", "-----BEGIN OPENSSH PRIVATE KEY-----\nb3Blbg\n");
    world
        .write("home/.gnupg/private-keys-v1.d/A.key", [0])
        .write("home/.zshrc", "mine")
        .write("outside", "");
    let before = world.snapshot();
    for (arguments, why) in [
        (".ssh --package ssh", "~/.ssh/work holds a private key"),
        (".gnupg --package gpg", "holds a private key"),
        (".zshrc --package zsh", "already has another ~/.zshrc"),
        ("../outside --package x", "is not inside"),
        (".ssh/config --package ../x", "cannot be a package's name"),
        (".nope --package x", "cannot adopt .nope"),
    ] {
        assert_has(
            &world.dot(&format!("links adopt {arguments} --yes --json")).json()["error"],
            &[why],
        );
    }
    assert_eq!(world.snapshot(), before);
}

#[test]
fn a_source_that_is_gone_is_a_failed_check() {
    let world = World::new();
    assert_eq!(world.dot("links status --json").json()["code"], "disabled");
    world.dotfiles(&["a/.rc"]).sh("dot links apply; mv .dotfiles elsewhere");
    assert_eq!(world.dot("status --json").part("groups", "links")["state"], "failed");
    world.dot("links apply").exits(1);
    assert_eq!(world.link("home/.rc"), ".dotfiles/a/.rc");
}

#[test]
fn history_finds_one_item_among_thousands() {
    let files: Vec<String> = (0..600).map(|n| format!("a/.many/{n}")).collect();
    let world = world(&files.iter().map(String::as_str).collect::<Vec<_>>());
    world.dot("links apply").exits(0);
    assert_eq!(
        world.dot("history '~/.many/77' --json").json()["runs"][0]["steps"][0]["items"][0]["id"],
        "links:~/.many/77"
    );
    assert_eq!(world.dot("history '~/.many/777' --json").json()["runs"], json!([]));
}

#[test]
fn a_hosts_settings_apply_on_it_alone() {
    let world = world(&["a/.a", "b/.b", "c/.c"]);
    let name = world.sh("uname -n").to_uppercase();
    let config = |own: &str| {
        format!(
            "[links]\nsource = '~/.dotfiles'\n[hosts.'{name}']\n{own}\n[hosts.other]\nlinks.packages = ['c']\n"
        )
    };
    world.config(&config("links.packages = ['b']"));
    assert_eq!(pending(&world), json!(["~/.b b"]));
    world.config(&(config("") + "links.pakages = []\n"));
    assert_has(
        world.dot("links apply").exits(1).stderr,
        &["line 7: unknown key `pakages`", "`packages`"],
    );

    world.config(&config("updates.hold = ['mine:x']\nupdates.custom.mine = {check = 'echo x', apply = ':'}\nupdates.only = ['repos']").replace("'mine:x'", "'repos:x'"));
    world.dot("updates unhold repos:x --yes").exits(0);
    assert_has(world.read("home/.config/dot/config.toml"), &["updates.hold = []"]);
}

#[test]
fn undoing_an_adoption_leaves_what_the_repo_had() {
    let world = world(&["zsh/.zshrc"]);
    let before = world.write("home/.zshrc", "zsh/.zshrc\n").snapshot();
    world.sh("dot links adopt .zshrc --package zsh --yes; [ -L .zshrc ]; dot undo --yes");
    assert_eq!(world.snapshot(), before);
    assert_has(
        world.dot("links adopt .zshrc --package new --yes").exits(1).stderr,
        &["the package zsh has a ~/.zshrc already"],
    );
}

#[test]
fn a_closed_folder_keeps_its_secrets() {
    let world = world(&["a/.aws/credentials", "a/.config/app/rc"]);
    world
        .write("home/.aws/credentials", "SECRET\n")
        .write("home/.config/app/rc", "plain\n")
        .write("home/.gh/sub/hosts", "");
    world.write("home/.local/bin/tool", "").sh("chmod 700 .aws .gh .config");
    let shown = world.dot("links apply").stdout;
    assert!(shown.contains("-plain") && !shown.contains("SECRET"), "{shown}");
    world.dot("links adopt .gh .local --package b --yes").exits(0);
    assert_eq!(
        world.sh("ls -ld .dotfiles/b/.gh | cut -c1-10; ls .dotfiles/b/.local"),
        "drwx------\nbin"
    );
}

#[test]
fn tells_one_package_from_many_on_a_fresh_machine() {
    for (files, stowrc, expected) in [
        (&["zsh/.zshrc", ".config/mise.toml", "install.sh"][..], "", json!(["~/.zshrc zsh"])),
        (
            &[".vimrc", "bin/tool", ".git/HEAD", ".stow-local-ignore"],
            "",
            json!(["~/.vimrc .dotfiles", "~/bin/tool .dotfiles"]),
        ),
        (&["dot-config/app/rc"], "", json!(["~/.config/app/rc .dotfiles"])),
        (&["tools/.local/bin/tool", ".gitignore"], "", json!(["~/.local/bin/tool tools"])),
        (
            &["nvim/init.lua"],
            "--target=~/.config --ignore=stowrc",
            json!(["~/.config/nvim/init.lua .dotfiles"]),
        ),
        (&["zsh/.zshrc"], "--target=~/new", json!(["~/new/.zshrc zsh"])),
    ] {
        let world = world(files);
        if !stowrc.is_empty() {
            world.write("home/.dotfiles/.stowrc", stowrc);
        }
        assert_eq!(pending(&world), expected, "{files:?}");
    }
}

#[test]
fn undo_passes_over_a_folder_that_has_become_a_file() {
    let world = world(&["a/.app/deep/rc", "a/.rc"]);
    world.sh("dot links apply; rm -r .app; echo mine >.app");
    world.dot("undo --yes").exits(0);
    assert_eq!((world.read("home/.app").as_str(), world.has("home/.rc")), ("mine\n", false));
}
