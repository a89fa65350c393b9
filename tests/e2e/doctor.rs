use serde_json::{Value, json};

use crate::support::{World, assert_has};

fn findings(world: &World, check: &str) -> Value {
    world.dot("doctor --json").part("checks", check)["findings"].take()
}

#[test]
fn a_fresh_machine_has_advice_and_no_fault() {
    let world = World::new();
    let before = world.snapshot();
    assert_has(
        world.dot("doctor").exits(0).stdout,
        &["✓ config", "a timer for checks is not set up", "No fault was found."],
    );
    assert_has(world.dot("doctor fix --yes").exits(0).stdout, &["Nothing is broken"]);
    assert_eq!(
        (world.dot("status --json").json()["count"].take(), world.snapshot()),
        (json!(0), before)
    );
}

#[test]
fn names_a_broken_config_and_a_damaged_store() {
    let world = World::new();
    world
        .config("[updates]\nmax_ag = '1h'\n")
        .write("home/.local/state/dot/dot.db", "not a database, at any length");
    assert_eq!(world.dot("doctor --json").exits(1).json()["faults"], 2);
    assert_eq!(findings(&world, "config")[0]["hint"], "did you mean `max_age`?");
    assert_has(&findings(&world, "store")[0]["hint"], &["move it aside"]);
}

#[test]
fn mends_entries_that_point_nowhere() {
    let world = World::new();
    world.write("home/.tmux.conf", "").write("home/.cursor/mcp.json", "{}");
    world.write(
        "home/.gemini/settings.json",
        r#"{"mcpServers": {"dot": {"command": "/gone/dot"}}}"#,
    );
    world.sh("mkdir old; cp -P $WORLD/bin/dot old; old/dot setup tmux cursor; rm -r old");
    assert_has(&findings(&world, "bar")[0]["message"], &["old/dot, which is not there"]);
    assert_has(findings(&world, "agents"), &["Cursor starts", "Gemini CLI starts /gone/dot"]);
    assert_eq!(
        world.dot("status --json").part("groups", "doctor")["pending"].as_array().unwrap().len(),
        3
    );

    assert_eq!(world.dot("doctor fix --json").json()["code"], "needsConfirmation");
    assert_eq!(
        world.mcp("").call("doctor_fix", json!({}))["steps"][0]["state"],
        "needsYou",
        "setup is for people only"
    );
    world.dot("doctor fix --yes").exits(0);
    assert_eq!(findings(&world, "bar"), json!([]));
    assert_eq!(world.dot("doctor status --json").json()["count"], 1);
    assert_has(world.dot("doctor fix --yes").stdout, &["says what to do by hand"]);
}

#[test_with::executable(tmux)]
#[test]
fn fixes_what_is_picked() {
    let world = World::new();
    world.dotfiles(&["a/.gone", "a/.rc"]).custom("tool", "x", ":");
    world.stub("tool", "").config(
        &world.read("home/.config/dot/config.toml").replace("check =", "when = 'tool'\ncheck ="),
    );
    world.sh("dot links apply; dot refresh; rm .dotfiles/a/.gone $WORLD/bin/tool");
    let terminal = world.terminal(100);
    assert_has(
        terminal.run("dot doctor fix").shows("space ticks"),
        &["[x] sources of updates", "[x] links", "[ ] timers"],
    );
    terminal.press("Enter").ends_with(0);
    assert_eq!(
        (world.link("home/.gone"), world.dot("doctor --json").json()["faults"].take()),
        (String::new(), json!(0))
    );
}

#[test_with::executable(dot)]
#[test]
fn notices_graphviz_ahead_of_us() {
    let world = World::new();
    let graphviz = which::which_all("dot").unwrap().last().unwrap();
    world.sh(&format!(
        "mkdir first copy; ln -s {} first; cp $WORLD/bin/dot copy",
        graphviz.display()
    ));
    assert_has(
        world.sh("PATH=~/first:$PATH $WORLD/bin/dot doctor || :"),
        &["first/dot comes first on PATH", "1 fault."],
    );
    world.sh("PATH=$PATH:~/first dot doctor; PATH=~/copy:$PATH:~/first $WORLD/bin/dot doctor");
}

#[test_with::executable("apt-get", fakeroot)]
#[test]
fn finishes_half_configured_packages() {
    let world = World::with("apt");
    world
        .fixture("base pretend_sudo")
        .sh("sed -i 's/install ok installed/install ok half-configured/' $DPKG_ADMINDIR/status");
    assert_eq!(findings(&world, "packages")[0]["message"], "dpkg has left demo half configured");
    world.write(
        "home/.dpkg.cfg",
        format!("log {}\nforce-not-root\nforce-bad-path\n", world.path("dpkg.log").display()),
    );
    world.dot("doctor fix packages --yes").exits(0);
    assert_eq!(findings(&world, "packages"), json!([]));
}
