use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{World, assert_has};

const UNITS: &str = "home/.config/systemd/user";

fn desktop() -> World {
    let world = World::new();
    world
        .stub("systemctl", r#"echo "$*" >>$WORLD/systemctl"#)
        .stub("fish", "")
        .write("home/.zshrc", "setopt autocd")
        .write("home/.tmux.conf", "set -g mouse on\n")
        .write(
            "home/.config/waybar/config.jsonc",
            "{\n    // mine\n    \"modules-right\": [\"clock\"]\n}\n",
        )
        .write("home/.config/omarchy/shell.json", r#"{"bar":{"layout":{"right":[]}}}"#)
        .write("home/.config/i3blocks/config", "[time]\ncommand=date\n")
        .write("home/.config/opencode/tui.json", "{}");
    world
}

fn ids(report: &Value) -> Vec<&str> {
    report["steps"].as_array().unwrap().iter().map(|step| step["id"].as_str().unwrap()).collect()
}

#[test]
fn it_is_an_ordinary_change_that_can_be_taken_away_exactly() {
    let world = desktop();
    let before = world.snapshot();
    let expected = [
        "config",
        "environment",
        "completions",
        "man",
        "timer",
        "waybar",
        "omarchy",
        "i3blocks",
        "tmux",
        "footer",
        "opencode",
    ];
    assert_eq!(ids(&world.dot("setup --check --json").exits(0).json()), expected);
    assert_eq!((world.snapshot(), world.has("systemctl")), (before.clone(), false));

    assert_eq!(ids(&world.dot("setup --json").exits(0).json()), expected);
    assert_eq!(world.read("systemctl"), "--user daemon-reload\n--user restart dot-check.timer\n");
    let command = format!("{} watch --bar waybar", world.path("bin/dot").display());
    assert_has(
        world.read("home/.config/waybar/config.jsonc"),
        &[&command, "// mine", r#"["custom/dot", "clock"]"#],
    );
    assert_eq!(world.dot("setup").exits(0).stdout, "✓ Everything is set up.\n");
    assert!(!world.has(&format!("{UNITS}/dot-unattended.timer")));

    world.dot("setup unattended").exits(0);
    assert!(world.has(&format!("{UNITS}/timers.target.wants/dot-unattended.timer")));
    world.dot("setup --remove").exits(0);
    assert_eq!(world.snapshot(), before);
    assert_has(world.read("systemctl"), &["stop dot-check.timer", "stop dot-unattended.timer"]);
}

#[test_with::executable(tmux)]
#[test]
fn one_picker_has_it_all_with_unattended_updates_unticked() {
    let world = desktop();
    let terminal = world.terminal(80);
    assert_has(
        terminal.run("dot setup").shows("esc quits"),
        &["[x] a timer for checks", "[ ] a timer for a nightly", "[x] OpenCode "],
    );
    terminal.press("Enter").ends_with(0);
    terminal.enter("dot setup").shows("Everything is set up");
}

#[test_with::executable("systemd-analyze")]
#[test]
fn the_units_are_valid_and_their_commands_run_from_an_odd_path() {
    let world = desktop();
    world
        .set("XDG_STATE_HOME", world.path("home/st ate%h"))
        .set("XDG_RUNTIME_DIR", world.path("tmp"))
        .custom("demo", "x", ": >demo");
    world.sh("mkdir 'odd %i $x'; ln -s $WORLD/bin/dot 'odd %i $x'; './odd %i $x/dot' setup timer unattended");
    for name in ["check", "unattended"] {
        let [service, timer] = ["service", "timer"]
            .map(|kind| world.path(&format!("{UNITS}/dot-{name}.{kind}")).display().to_string());
        assert_eq!(
            world
                .host("systemd-analyze", &["--user", "--man=no", "verify", &service, &timer])
                .exits(0)
                .stderr,
            ""
        );
        let unit = std::fs::read_to_string(service).unwrap();
        world.dot(unit.lines().find_map(|line| line.split_once("/dot\" ")).unwrap().1).exits(0);
    }
    assert_eq!(
        (world.read("home/demo"), &world.last_run()["origin"]),
        (String::new(), &json!("timer"))
    );
}

#[test_with::executable("private-systemd")]
#[test]
fn a_unit_in_the_dotfiles_repo_runs() {
    let world = World::with("systemd");
    world.sh("mkdir -p .config/.git; dot setup timer");
    assert_has(world.read(&format!("{UNITS}/dot-check.service")), &["launch"]);
    world.dot("services start dot-check --yes").exits(0);
    assert!(world.has("home/.cache/dot/status/updates.json"));
}

#[test]
fn unattended_runs_use_the_recorded_environment() {
    let world = World::new();
    world
        .config("[updates.custom.demo]\nwhen = 'rich'\ncheck = 'rich'\napply = ''")
        .stub("rich", "echo $UV_TOOL_DIR $TOKEN");
    world.sh("mkdir tools; mv $WORLD/bin/rich tools; PATH=~/tools:$PATH UV_TOOL_DIR=/recorded TOKEN=secret dot setup environment");
    assert_eq!(world.check("demo")["pending"], json!(["/recorded"]));
}

#[test]
fn a_first_config_takes_over_from_topgrade_and_is_then_the_persons() {
    let world = World::new();
    let topgrade = r#"
        [misc]
        disable = ["system", "node", "vim"]
        [git]
        repos = ["~/src/*/", "$ODD"]
        [pre_commands]
        "Back up" = "rsync a b"
        [commands]
        "Say \"hi\"" = "echo 'it'\\''s' > said"
        "npm" = "sudo true"
    "#;
    world
        .write("home/.config/topgrade.toml", format!("\u{feff}{}", topgrade.replace('\n', "\r\n")))
        .dot("setup config")
        .exits(0);
    let settings = world.dot("config show --json").exits(0).json()["settings"].take();
    assert_eq!(
        (&settings["updates.skip"], &settings["updates.repos"]),
        (&json!(["apk", "apt", "aur", "dnf", "npm", "pacman", "zypper"]), &json!(["~/src/*/"]))
    );
    assert_eq!(
        (&settings["updates.custom.say-hi.title"], &settings["updates.custom.npm-2.attended"]),
        (&json!("Say \"hi\""), &json!(true))
    );
    assert_has(
        world.read("home/.config/dot/config.toml"),
        &["Not taken over: \"Back up\"", "$ODD"],
    );
    world.dot("up say-hi").exits(0);
    assert_eq!(world.read("home/said"), "it's\n");

    assert_eq!(
        world.config("# mine").dot("setup config --json").exits(0).json()["steps"],
        json!([])
    );
    world.dot("setup --remove").exits(0);
    assert_eq!(world.read("home/.config/dot/config.toml"), "# mine");
}

#[test]
fn what_the_person_rearranged_is_neither_hidden_nor_doubled() {
    const WAYBAR: &str = "home/.config/waybar/config.jsonc";
    const OMARCHY: &str = "home/.config/omarchy/shell.json";
    let world = desktop();
    for config in [r#"{"include":["base.json"]}"#, "[{},{}]"] {
        let refused = world.write(WAYBAR, config).dot("setup waybar --json").exits(1);
        assert_has(refused.stdout, &["among a bar's modules"]);
        assert_eq!(world.read(WAYBAR), config);
    }
    world
        .write(WAYBAR, r#"{"modules-left":["custom/dot"]}"#)
        .dot("setup waybar omarchy config")
        .exits(0);
    assert!(!world.read(WAYBAR).contains("modules-right"));

    let edited = r#"{"bar":{"layout":{"right":[{"id":"dot","interval":77}]}}}"#;
    world.write(OMARCHY, edited).dot("setup omarchy").exits(1);
    assert_eq!(world.read(OMARCHY), edited);
    let kept = world.config("# mine").dot("setup --remove config").exits(0);
    assert_has(kept.stdout, &["kept", "which you have edited"]);
}

#[test]
fn the_bar_counts_all_that_needs_you_in_the_file_that_i3blocks_reads() {
    let world = desktop();
    world.write("home/.i3blocks.conf", "").custom("demo", "a", "").dotfiles(&["a/.rc"]);
    world.sh("dot setup i3blocks; dot inbox propose links.apply --reason x");
    let shown = world.sh(r#"eval "$(sed -n 's/^command=\[/[/p' .config/i3blocks/config)""#);
    assert_has(shown, &["1 update", "1 decision", "\n3"]);
    assert_eq!(world.read("home/.i3blocks.conf"), "");
}

#[test]
fn widgets_from_an_earlier_release_are_upgraded_unless_they_were_edited() {
    const FILES: [&str; 4] = [
        "home/.tmux.conf",
        "home/.config/waybar/config.jsonc",
        "home/.config/omarchy/shell.json",
        "home/.config/i3blocks/config",
    ];
    const SETUP: &str = "setup tmux waybar omarchy i3blocks";
    let changes = [
        ("/dot status", "/dot updates status"),
        ("/dot watch", "/dot updates watch"),
        ("what needs you", "pending updates"),
    ];
    let world = desktop();
    world.dot(SETUP).exits(0);
    let current = FILES.map(|file| world.read(file));
    let go_back = || {
        let store = Connection::open(world.path("home/.local/state/dot/dot.db")).unwrap();
        for (new, old) in changes {
            store.execute("UPDATE placed SET record = replace(record, ?, ?)", [new, old]).unwrap();
            for file in FILES {
                world.write(file, world.read(file).replace(new, old));
            }
        }
    };
    go_back();
    assert_has(world.dot("doctor").stdout, &["out of date"]);
    world.dot(SETUP).exits(0);
    assert_eq!(FILES.map(|file| world.read(file)), current);

    go_back();
    let edited = world.read(FILES[0]).replace("80", "120");
    world.write(FILES[0], &edited).dot("setup tmux").exits(1);
    assert_eq!(world.read(FILES[0]), edited);
}

/// A desktop whose configs are links into `~/.dotfiles`.
fn linked_desktop() -> World {
    let world = desktop();
    world.write("home/.codex/config.toml", "").write("home/.cursor/mcp.json", "{}");
    world.sh("mkdir .dotfiles
        for name in .config .zshrc .tmux.conf .codex .cursor; do
            mv $name .dotfiles; ln -s .dotfiles/$name .
        done");
    world
}

#[test]
fn what_goes_into_the_dotfiles_repo_works_on_another_machine() {
    let first = linked_desktop();
    let before = first.snapshot();
    first.set("XDG_CACHE_HOME", first.path("tmp"));
    assert_has(first.dot("setup --check").exits(0).stdout, &["~/.dotfiles/.tmux.conf"]);
    first.dot("setup").exits(0);
    let everything = "find .dotfiles -type f | sort | while read -r file; do cat $file; done";
    let shared = |world: &World| world.host("sh", &["-c", everything]).exits(0).stdout;
    first.allow("find");
    assert!(!shared(&first).contains(first.path("").to_str().unwrap()));

    let second = linked_desktop();
    second.allow("find");
    second.sh(&format!("rm -r .dotfiles; cp -a {} .", first.path("home/.dotfiles").display()));
    let entry: Value = serde_json::from_str(&second.read("home/.cursor/mcp.json")).unwrap();
    let script =
        entry["mcpServers"]["dot"]["args"][1].as_str().unwrap().replace(" mcp", " version");
    assert_has(second.sh(&script), &["dot 0."]);
    second.sh("mkdir apps; mv $WORLD/bin/dot apps; apps/dot setup");
    assert_has(second.sh(&script), &["dot 0."]);
    assert_eq!(shared(&second), shared(&first));

    first.dot("setup --remove").exits(0);
    assert_eq!(first.snapshot(), before);
    assert!(!first.has("home/.local/state/dot/launch"));
}

#[test]
fn lines_that_another_program_adds_meanwhile_are_kept() {
    let world = World::new();
    world.write("home/.tmux.conf", "");
    let done = AtomicBool::new(false);
    let append = || {
        let mut written = 0;
        while !done.load(Ordering::SeqCst) {
            let mut file =
                File::options().append(true).open(world.path("home/.tmux.conf")).unwrap();
            file.write_all(format!("# line {written}\n").as_bytes()).unwrap();
            drop(file);
            written += 1;
            std::thread::sleep(Duration::from_millis(1));
        }
        written
    };
    let (written, codes) = std::thread::scope(|scope| {
        let writer = scope.spawn(append);
        let round = ["setup tmux", "setup --remove tmux", "setup tmux", "undo --yes"];
        let codes: Vec<_> = round.repeat(2).iter().map(|line| world.dot(line).code).collect();
        done.store(true, Ordering::SeqCst);
        (writer.join().unwrap(), codes)
    });
    assert_eq!(codes, [Some(0); 8]);
    let text = world.read("home/.tmux.conf");
    assert_eq!(text.lines().filter(|line| line.starts_with("# line")).count(), written);
    assert!(!text.contains("status-right"));
}
