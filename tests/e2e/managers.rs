//! What holds for every package manager.

use serde_json::json;

use crate::support::{World, assert_has, eventually};

/// `(source, its program, from, to, a command that upgrades demo behind dot's back)`
type Manager = (&'static str, &'static str, &'static str, &'static str, &'static str);

fn is_pending_then_updated_then_current((id, _, from, to, _): Manager) {
    let world = World::with(id);
    let status = world.dot("updates status --json").exits(0);
    assert_eq!(status.json()["count"], 1);
    let item =
        json!({"id": format!("{id}:demo"), "name": "demo", "from": from, "to": to, "held": false});
    assert_eq!(status.part("groups", id)["items"], json!([item]));

    assert_eq!(world.dot("up --check --json").exits(0).step(id)["state"], "planned");
    let up = world.dot("up --json").exits(0);
    let item = json!({"id": format!("{id}:demo"), "name": "demo", "from": from, "to": to, "undoable": true});
    assert_eq!((&up.step(id)["state"], &up.step(id)["items"]), (&json!("done"), &json!([item])));

    let status = world.dot("updates status --json");
    assert_eq!(
        (&status.part("groups", id)["state"], &status.json()["stale"]),
        (&json!("current"), &json!(false))
    );
    assert_eq!(world.dot("up").exits(0).stdout, "✓ Everything is up to date.\n");
}

fn is_updated_by_force((id, _, _, to, _): Manager) {
    assert_eq!(World::with(id).dot("up --force --json").exits(0).step(id)["items"][0]["to"], to);
}

fn notices_an_upgrade_made_by_hand((id, _, _, _, upgrade): Manager) {
    let world = World::with(id);
    assert_eq!(world.cached(id)["state"], "pending");
    world.sh(upgrade);
    assert_eq!(world.dot("updates status --json").json()["stale"], true);
    eventually("the count has fallen", || world.cached(id)["state"] == "current");
}

fn is_never_current_on_nonsense((id, program, ..): Manager) {
    let world = World::with(id);
    assert_eq!(world.cached(id)["state"], "pending");
    for nonsense in [
        "echo 'Alles ist aktuell.'",
        "echo '[1, 2]'",
        "echo '{\"demo\": 7}'; exit 1",
        "exit 3",
        "kill -9 $$",
    ] {
        let group = world.stub(program, nonsense).check(id);
        assert_eq!(
            (&group["state"], &group["items"][0]["name"]),
            (&json!("failed"), &json!("demo")),
            "{nonsense}"
        );
    }
}

fn leaves_a_namesake_alone((id, program, ..): Manager) {
    let world = World::with(id);
    world.stub(program, r#"echo "$*" >>~/calls; echo "Some Game 3, by nobody""#);
    assert_has(
        &world.dot("up --force --json").exits(1).step(id)["message"],
        &["is some other program"],
    );
    assert_eq!(world.read("home/calls").lines().next(), Some("--version"));
    assert!(
        ["-Syu", "install", "--yes", "tool upgrade"]
            .iter()
            .all(|change| !world.read("home/calls").contains(change))
    );
}

macro_rules! manager {
    ($name:ident needs $($program:tt),+: $manager:expr) => {
        mod $name {
            manager!(@each [$($program),+] $manager; is_pending_then_updated_then_current, is_updated_by_force,
                notices_an_upgrade_made_by_hand, is_never_current_on_nonsense, leaves_a_namesake_alone);
        }
    };
    (@each $programs:tt $manager:expr; $($test:ident),+) => { $(manager!(@one $programs $manager; $test);)+ };
    (@one [$($program:tt),+] $manager:expr; $test:ident) => {
        #[test_with::executable($($program),+)]
        #[test]
        fn $test() {
            super::$test($manager);
        }
    };
}

manager!(apt needs "dpkg-scanpackages", "fakeroot": ("apt", "apt-get", "1.0", "1.1", "apt-get update; apt-get -y upgrade"));
manager!(pacman needs "repo-add", "fakeroot": ("pacman", "pacman", "1.0-1", "1.1-1", "fakeroot pacman -Syu --noconfirm"));
manager!(mise needs "mise": ("mise", "mise", "1.0.0", "1.1.0", "mise upgrade demo"));
manager!(npm needs "npm", "python3": ("npm", "npm", "1.0.0", "1.1.0", "npm install -g demo@1.1.0"));
manager!(uv needs "uv", "python3": ("uv", "uv", "1.0", "1.1", "uv tool upgrade demo"));
