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
    let command = format!("{} updates watch --bar waybar", world.path("bin/dot").display());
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
