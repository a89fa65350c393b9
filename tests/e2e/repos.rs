use serde_json::{Value, json};

use crate::support::{World, assert_has, eventually};

fn world(fixtures: &[&str]) -> World {
    let world = World::new();
    for fixture in fixtures {
        world.fixture(&format!("git {fixture}"));
    }
    world.config("[updates]\nrepos = ['~/src/*']");
    world
}

fn reasons(group: &Value) -> Vec<String> {
    let reason = |item: &Value| {
        format!("{}: {}", item["name"].as_str().unwrap(), item["reason"].as_str().unwrap())
    };
    group["items"].as_array().unwrap().iter().map(reason).collect()
}

/// Makes a clone's remote an ssh one, which `ssh` then has to reach.
fn over_ssh(world: &World, name: &str) {
    world.sh(&format!("git -C src/{name} remote set-url origin host:$WORLD/git/{name}"));
    world.set("GIT_SSH_VARIANT", "simple");
}

#[test_with::executable(git)]
#[test]
fn a_check_leaves_the_repo_as_its_owner_knows_it() {
    let world = world(&["outdated demo", "current other"]);
    world.sh("git -C $WORLD/git/demo tag v1; sleep 1; touch src/demo/version");
    let known = || {
        world.sh("cd src/demo; git for-each-ref refs/heads refs/remotes refs/tags; ls -l --full-time .git/index; ls .git")
    };
    let before = known();
    assert_eq!(reasons(&world.check("repos")), ["demo: 1 commit"]);
    assert_eq!(known(), before);

    let item = world.dot("up --json").exits(0).step("repos")["items"][0].take();
    assert_eq!(item["to"], world.sh("git -C $WORLD/git/demo rev-parse --short=8 HEAD"));
    assert_eq!(world.sh("git -C src/demo status --short --branch"), "## main...origin/main");
    assert_eq!(world.cached("repos")["state"], "current");
}

#[test_with::executable(git)]
#[test]
fn what_cannot_be_fast_forwarded_is_named_and_left() {
    let names = ["detached", "diverged", "edited", "ignored", "local", "rebasing", "renamed"];
    let world = world(&names.map(|name| format!("outdated {name}")).each_ref().map(String::as_str));
    world.fixture("git publish ignored .env theirs").fixture("git current ahead").sh(
        "cd src; git config --global merge.autoStash true
        git -C ahead commit -q --allow-empty -m mine
        git -C detached checkout -q --detach
        git -C diverged commit -q --allow-empty -m mine
        echo mine >edited/version
        git init -q empty
        echo mine >ignored/.env; echo .env >ignored/.git/info/exclude
        git -C local checkout -q -b topic
        (cd rebasing; echo mine >version; git commit -qam mine; git pull -q --rebase || true)
        git -C $WORLD/git/renamed branch -m trunk",
    );
    let state = || {
        world.sh("for repo in src/*; do git -C $repo status --short --branch; done; cat src/*/version src/ignored/.env")
    };
    let before = state();

    let group = world.check("repos");
    let expected = [
        "detached: detached: no branch is checked out",
        "diverged: diverged: 1 ahead, 1 behind",
        "edited: would overwrite your version",
        "empty: it has no commits yet",
        "ignored: would overwrite your .env",
        "local: its branch has no upstream",
        "rebasing: a rebase is in progress",
        "renamed: its upstream branch is gone",
    ];
    assert_eq!(
        (reasons(&group), &group["state"]),
        (expected.map(String::from).to_vec(), &json!("current"))
    );
    world.dot("up").exits(0);
    world.dot("up --force").exits(0);
    assert_eq!(state(), before);
}

#[test_with::executable(git)]
#[test]
fn edits_to_other_files_are_no_obstacle() {
    let world = world(&["current demo", "publish demo notes theirs"]);
    world.write("home/src/demo/version", "mine").dot("up").exits(0);
    assert_eq!(world.sh("cat src/demo/notes src/demo/version"), "theirs\nmine");
}

#[test_with::executable(git, tmux)]
#[test]
fn an_edit_made_while_the_picker_is_open_is_safe() {
    let world = world(&["outdated demo"]);
    let terminal = world.terminal(80);
    terminal.run("dot up").shows("What should run?");
    world.write("home/src/demo/version", "mine");
    terminal.press("Enter").ends_with(0);
    assert_eq!(world.read("home/src/demo/version"), "mine");
}

#[test_with::executable(git)]
#[test]
fn repos_that_hang_do_not_hold_back_the_others() {
    let world = world(&["current a", "outdated z"]);
    over_ssh(&world, "a");
    world.stub("ssh", "sleep 100").sh("for n in 1 2 3 4 5 6 7 8 9; do cp -r src/a src/a$n; done");
    let step = world
        .config("[updates]\nrepos = ['~/src/*']\ntimeout = '4s'")
        .dot("up --json")
        .exits(1)
        .step("repos");
    assert_eq!((&step["state"], &step["items"][0]["name"]), (&json!("failed"), &json!("z")));
    assert_has(&step["message"], &["a: git timed out after 4s (and 9 more)"]);
}

#[test_with::executable(git, tmux)]
#[test]
fn a_check_never_prompts_and_an_update_asks_one_repo_at_a_time() {
    let world = world(&["outdated a", "outdated b"]);
    ["a", "b"].iter().for_each(|name| over_ssh(&world, name));
    world.stub("ssh", r#"printf "Passphrase for ${2##*/}:" >/dev/tty && read key </dev/tty && exec sh -c "git ${2#git-}""#);
    let terminal = world.terminal(100);
    let screen = terminal.run("dot updates refresh").ends_with(1);
    assert_eq!(
        (screen.matches("needs authentication").count(), screen.contains("Passphrase")),
        (2, false)
    );

    assert!(!terminal.run("dot up --yes").shows("Passphrase for a").contains("Passphrase for b"));
    terminal.enter("key").shows("Passphrase for b");
    terminal.enter("key").shows("Changed 2 items");
    assert_eq!(world.sh("cat src/*/version"), "1.1\n1.1");
}

#[test_with::executable(git)]
#[test]
fn a_check_that_nobody_asked_for_wakes_no_key() {
    let world = world(&["outdated a", "outdated plain"]);
    over_ssh(&world, "a");
    world.stub("ssh", r#"echo touched >>~/key; exec sh -c "git ${2#git-}""#);
    assert_eq!(
        reasons(&world.cached("repos")),
        ["a: checked only when you ask", "plain: 1 commit"]
    );
    assert!(!world.has("home/key"));

    assert_eq!(reasons(&world.check("repos")), ["a: 1 commit", "plain: 1 commit"]);
    world.sh("rm key; git -C src/plain config dot.background false; rm -r .cache/dot");
    assert_eq!(reasons(&world.cached("repos")), ["a: 1 commit", "plain: 1 commit"]);
    assert!(!world.has("home/key"));

    world.sh("git -C src/a config dot.background true; rm -r .cache/dot");
    world.cached("repos");
    assert!(world.has("home/key"));
}

#[test_with::executable(git)]
#[test]
fn dotfiles_are_found_with_no_config_and_a_pull_by_hand_is_noticed() {
    let world = World::with("git");
    world.sh("mv src/demo .dotfiles");
    assert_eq!(world.cached("repos")["items"][0]["id"], "repos:.dotfiles");
    world.sh("git -C .dotfiles pull -q");
    eventually("the count has fallen", || world.cached("repos")["state"] == "current");
}

#[test_with::executable(git)]
#[test]
fn paths_are_taken_as_people_write_them() {
    let world = world(&["outdated demo"]);
    world.sh("mkdir -p 'é [1]/work'; cp -r src/demo 'é [1]/work/demo'; cp -r src/demo 'é [1]/-x y'; ln -s $PWD/src/demo 'é [1]/link'; mv src 'é [1]'; ln -s 'é [1]/src' src");
    world.set("XDG_CONFIG_HOME", world.path("home/.config")).set("HOME", world.path("home/é [1]"));
    world.config("[updates]\nrepos = ['~/src/*', '$HOME/work/demo/', ' -x y', '~/link', '~/typo']");
    let expected = [
        "src/demo: 1 commit",
        "work/demo: 1 commit",
        "-x y: 1 commit",
        "typo: there is no such folder",
    ];
    assert_eq!(reasons(&world.check("repos")), expected);
    assert_eq!(
        world.dot("up 'repos:-x y' --json").exits(0).step("repos")["items"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test_with::executable(git)]
#[test]
fn worktrees_each_follow_their_own_upstream() {
    let world = world(&["current app"]);
    world.sh("git -C $WORLD/git/app branch feature; cd src/app; git fetch -q; git worktree add -q ../wip feature");
    world
        .fixture("git publish app version main")
        .sh("cd $WORLD/git/app; git checkout -q -B feature");
    world.fixture("git publish app version feature").dot("up").exits(0);
    assert_eq!(world.sh("cat src/app/version src/wip/version"), "main\nfeature");

    // Nor is one branch's last fetch taken for another's, where the remote may not be asked.
    world.sh("git -C src/app config dot.background false; rm -r .cache/dot");
    assert_eq!(world.dot("updates status --json").json()["count"], 0);
}

#[test_with::executable(git)]
#[test]
fn what_is_left_alone_is_not_called_up_to_date() {
    let world = world(&["current demo", "publish demo build theirs"]);
    world.write("home/src/demo/build/output", "mine");
    assert_has(world.dot("up").exits(0).stdout, &["Nothing to update. 1 left alone"]);
    assert_has(
        world.dot("updates status").stdout,
        &["left alone: would overwrite your build", "Nothing to do. 1 left alone."],
    );
}

#[test_with::executable(git)]
#[test]
fn a_pattern_that_matches_nothing_is_named() {
    let world = world(&["current demo"]);
    world.config("[updates]\nrepos = ['~/src/*', '~/scr/*']");
    assert_has(world.dot("up --check").stdout, &["repos:~/scr/* unchecked"]);
    assert_eq!(reasons(&world.check("repos")), ["~/scr/*: it matches no git repo"]);
}

#[test_with::executable(git)]
#[test]
fn the_search_follows_links_once_and_ends_at_the_deadline() {
    let world = world(&["outdated demo"]);
    world.sh("mkdir src/deep away; cp -r src/demo away/linked; cp -r src/demo outside
        ln -s .. src/deep/a; ln -s .. src/deep/b; ln -s ../.. src/deep/c; ln -s ../away src/more");
    world.config("[updates]\nrepos = ['~/src/**']");
    assert_eq!(reasons(&world.check("repos")), ["demo: 1 commit", "linked: 1 commit"]);

    // Each level multiplies the paths by the links that lead back.
    let endless = "*/".repeat(80);
    world.config(&format!("[updates]\ntimeout = '1s'\nrepos = ['~/src/{endless}']"));
    assert_has(&world.check("repos")["error"], &["the search for", "timed out after 1s"]);
}

#[test_with::executable(git)]
#[test]
fn a_server_that_stalls_gets_no_more_than_eight_connections() {
    let world = world(&["current a"]);
    over_ssh(&world, "a");
    world.stub("ssh", "echo call >>~/calls; sleep 100");
    world.sh("for n in 0 1 2 3 4 5 6 7 8 9; do cp -r src/a src/a$n; cp -r src/a src/b$n; done");
    world.config("[updates]\nrepos = ['~/src/*']\ntimeout = '5s'").dot("updates refresh").exits(1);
    assert_eq!(world.read("home/calls").lines().count(), 8);
}
