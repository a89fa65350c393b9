//! Machines as they sometimes are: full, crowded, with a wrong clock or an odd home.

use serde_json::{Value, json};

use crate::support::{Ran, World, assert_has};

#[test_with::executable(unshare)]
#[test]
fn a_full_disk_loses_nothing_and_the_next_run_finishes() {
    let world = World::new();
    world
        .dotfiles(&["a/.rc", "a/.app/one"])
        .custom("tool", "x", ": >tool")
        .write("home/.rc", "mine\n".repeat(3000));
    world
        .write("home/.cursor/mcp.json", "{\"mine\": 1}")
        .allow("unshare")
        .allow("mount")
        .allow("truncate")
        .allow("find")
        .allow("wc");
    let script = r#"
        for free in $(seq 0 12 420); do
            mount -t tmpfs -o size=2m none ~; cp -a $WORLD/saved/. ~; cd
            cat /dev/zero >filler 2>/dev/null || truncate -s -${free}K filler
            for command in 'status' 'up' 'links apply --replace --yes' 'agent install cursor'; do
                dot $command --json || :
            done
            grep -q '"mine": 1' .cursor/mcp.json
            [ $(find . -name .rc -type f -size +14k | wc -l) -ge 1 ]
            rm filler
            for command in 'up' 'links apply --replace --yes' 'agent install cursor' 'refresh' 'doctor'; do dot $command >$WORLD/last || { cat $WORLD/last >&2; exit 1; }; done
            [ -L .rc -a -L .app/one -a ! -s tool ]
            [ $(find . -name .rc -type f -size +14k | wc -l) -ge 1 ]
        done"#;
    world.write("script", script).sh("cp -a . $WORLD/saved");
    let answers: Vec<Value> = world
        .sh("unshare --map-root-user --mount sh -e $WORLD/script")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(answers.len(), 36 * 4);
    for status in answers.iter().step_by(4) {
        assert_eq!(status["count"], 3, "a status needs no room");
    }
    let errors: Vec<&str> = answers.iter().filter_map(|answer| answer["error"].as_str()).collect();
    assert!(errors.len() > 20 && errors.len() < 100, "{}", errors.len());
    for error in errors {
        assert!(error.contains("No space left") || error.contains("disk is full"), "{error}");
    }
}

#[test]
fn a_read_only_store_stops_changes_and_no_read() {
    let mut world = World::new();
    world.custom("a", "x", ": >a").custom("b", "x", ": >b").dot("up b").exits(0);
    world.drop_root();
    world.sh("chmod -R a-w .local/state/dot");
    let store = std::fs::read(world.path("home/.local/state/dot/dot.db")).unwrap();
    assert_has(world.dot("up").exits(1).stderr, &[".local/state/dot", "hint:"]);
    assert_eq!(
        (world.dot("status --json").json()["count"].take(), world.last_run()["id"].take()),
        (json!(1), json!(1))
    );
    assert_has(world.dot("doctor").exits(1).stdout, &["is read-only"]);
    assert_eq!(
        (
            world.read("home/a").as_str(),
            std::fs::read(world.path("home/.local/state/dot/dot.db")).unwrap()
        ),
        ("x", store)
    );
    world.sh("chmod -R u+w .");
}

#[test]
fn thirty_two_at_once_do_each_thing_once() {
    let world = World::new();
    let files: Vec<String> = (0..200).map(|n| format!("a/.many/{n}")).collect();
    world.dotfiles(&files.iter().map(String::as_str).collect::<Vec<_>>()).custom(
        "tool",
        "x",
        "echo >>ran; sleep 0.1; : >tool",
    );
    let commands = [
        "status",
        "refresh",
        "up",
        "links apply",
        "history",
        "up --detach",
        "doctor",
        "agent install cursor",
    ];
    let started: Vec<_> = commands
        .iter()
        .cycle()
        .take(32)
        .map(|command| (command, world.start(&format!("{command} --json"))))
        .collect();
    for (command, child) in started {
        let answer = Ran::of(child).json();
        let may_be_busy = ["up", "links apply", "agent install cursor"].contains(command);
        assert!(
            answer["ok"] != false || (may_be_busy && answer["code"] == "busy"),
            "{command}: {answer}"
        );
        let failed = answer["groups"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|group| group["state"] == "failed");
        assert_eq!(failed, None, "{command}");
        answer.pointer("/job/id").inspect(|id| assert_eq!(world.job(id)["state"], "done"));
    }
    assert_eq!(
        (world.read("home/ran").as_str(), world.dot("refresh --json").json()["count"].take()),
        ("\n", json!(0))
    );
    world.dot("doctor").exits(0);
}

#[test_with::executable(faketime)]
#[test]
fn the_clock_can_move_either_way() {
    for shift in ["+400d", "-400d"] {
        let world = World::new();
        world.allow("faketime").dotfiles(&["a/.rc"]).custom("tool", "x", ": >tool");
        let shifted = |command: &str| {
            world.sh(&format!(
                "DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1 faketime -f {shift} dot {command} --json"
            ))
        };
        shifted("links apply");
        shifted("inbox propose links.remove --reason tidy");
        assert_has(shifted("updates refresh"), &["\"count\":1"]);

        assert_eq!(world.dot("updates status --json").json()["stale"], true, "{shift}");
        assert_eq!(
            world.dot("inbox status --json").json()["count"],
            0,
            "a proposal of unknown age has lapsed: {shift}"
        );
        world.dot("up").exits(0);
        assert_eq!(
            (
                world.dot("updates status --json").json()["stale"].take(),
                world.last_run()["command"].take()
            ),
            (json!(false), json!("updates.apply"))
        );
        assert_has(shifted("updates status"), &["\"count\":0", "\"stale\":true"]);
        assert_has(world.dot("undo --yes").exits(1).stderr, &["`dot up`", "dot undo 1"]);
        world.dot("undo 1 --yes").exits(0);
        assert!(!world.has("home/.rc"));
    }
}

#[test_with::executable(git, npm, python3, tmux, "dpkg-scanpackages", fakeroot)]
#[test]
fn a_home_may_have_spaces_and_any_letters_and_be_a_link() {
    let world = World::with("git");
    world.fixture("npm").fixture("apt").allow("tmux").set("SHELL", "/bin/bash");
    world
        .config("[updates]\nrepos = ['~/src/*']\n")
        .dotfiles(&["a/.rc", "a/.new/file"])
        .write("home/.rc", "mine")
        .write("home/.cursor/mcp.json", "{}");
    world.sh("cd ..; mv home 'Zoë’s hôme [1] 家'; ln -s Zo* home; ln -s Zo* 'my hôme'");
    world.set("HOME", world.path("my hôme")).stub("systemctl", "");
    assert_eq!(world.dot("status --json").json()["count"], 5);
    for command in [
        "up",
        "links apply --replace --yes",
        "setup",
        "doctor",
        "term create-tab t",
        "term run t true --yes",
        "term close-tab t --yes",
    ] {
        world.dot(command).exits(0);
    }
    assert_eq!(
        (world.dot("refresh --json").exits(0).json()["count"].take(), world.read("home/.rc")),
        (json!(0), "a/.rc\n".into())
    );
    world.sh("dot setup --remove; dot undo 2 --yes; dot undo 1 --yes");
    assert_eq!(world.sh("cat .rc .cursor/mcp.json src/demo/version"), "mine{}1.0");
}

#[test_with::executable("private-sudo", tmux, "dpkg-scanpackages", fakeroot)]
#[test]
fn an_ordinary_user_updates_with_the_real_sudo() {
    let world = World::with("apt");
    world.sh("rm $WORLD/bin/sudo $WORLD/bin/dot; cp $0 $WORLD/bin/dot"
        .replace("$0", env!("CARGO_BIN_EXE_dot"))
        .as_str());
    world.allow("sudo").allow("private-sudo");
    let unattended: Value = serde_json::from_str(&world.sh("private-sudo dot up --json")).unwrap();
    assert_eq!(unattended["steps"][0]["state"], "needsYou");

    let terminal = world.terminal(100);
    terminal.run("private-sudo dot up --yes").shows("password for nobody");
    assert_has(terminal.enter("secret").ends_with(0), &["dot needs root to", "demo 1.0 → 1.1"]);
    assert_eq!(world.sh("cat $DPKG_ROOT/etc/demo.conf; ls -l $DPKG_ROOT/etc/demo.conf .local/state/dot/dot.db | cut -d' ' -f3 | sort"), "1.1\nnobody\nroot");
}
