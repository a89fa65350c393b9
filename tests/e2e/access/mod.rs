//! The access table, for every command on every route to it.

mod local;
mod remote;
mod subject;
mod table;

use std::collections::BTreeSet;

use serde_json::json;

use crate::panel::Panel;
use crate::support::World;
use crate::term::Tabs;
pub(crate) use local::listed;
pub(crate) use subject::settled;
use subject::{Subject, id_of, manifest};
use table::Row;

const LOCAL: &[fn(&Subject)] =
    &[local::command_line, local::scripts, local::mcp, local::read_only_mcp];
const REMOTE: &[fn(&Subject)] = &[remote::servers, remote::panel];

fn walk(world: &World, rows: &[Row], routes: &[fn(&Subject)]) {
    for subject in Subject::all(world, rows) {
        for route in routes {
            route(&subject);
        }
    }
}

fn with_tabs() -> Tabs {
    let tabs = Tabs::of("bash");
    tabs.config("term.presets.quick = 'true'");
    tabs
}

fn with_units() -> World {
    let world = World::with("systemd");
    world.fixture("systemd unit idle.service 'ExecStart=/bin/sleep 600'");
    world.fixture("systemd unit other.service 'ExecStart=/bin/sleep 600'");
    world.config("services.watch = ['idle']");
    world
}

#[test]
fn the_table_has_every_command() {
    let world = World::new();
    let rows = [table::PLAIN, table::TERM, table::SERVICES, table::POWER].into_iter().flatten();
    let written: BTreeSet<String> = rows.map(|row| row.id.to_owned()).collect();
    assert_eq!(manifest(&world).iter().map(id_of).collect::<BTreeSet<_>>(), written);
    assert_eq!(for_people(&world), table::FOR_PEOPLE);
}

#[test_with::executable(git)]
#[test]
fn holds_for_plain_commands_on_this_machine() {
    walk(&table::plain_world(), table::PLAIN, LOCAL);
}

#[test_with::executable(git)]
#[test]
fn holds_for_plain_commands_on_ports() {
    walk(&table::plain_world(), table::PLAIN, REMOTE);
}

#[test_with::executable(tmux)]
#[test]
fn holds_for_terminals() {
    walk(&with_tabs(), table::TERM, &[LOCAL, REMOTE].concat());
}

#[test_with::executable("private-systemd")]
#[test]
fn holds_for_services() {
    walk(&with_units(), table::SERVICES, &[LOCAL, REMOTE].concat());
}

#[test_with::executable(dbusmock, "dbus-daemon")]
#[test]
fn holds_for_power() {
    walk(&World::with("bus logind"), table::POWER, &[LOCAL, REMOTE].concat());
}

#[test]
fn holds_for_every_class_and_kind() {
    walk(&World::of_specimen(), table::SPECIMEN, &[LOCAL, REMOTE].concat());
}

#[test_with::executable(tmux, "private-systemd")]
#[test]
fn some_arguments_make_a_write_command_ask() {
    let links = World::new();
    links.dotfiles(&["zsh/.zshrc"]).write("home/.zshrc", "mine");
    let tabs = with_tabs();
    let units = with_units();
    for (world, id, params) in [
        (&links, "links.apply", json!({"replace": true})),
        (&tabs, "term.preset-run", json!({"name": "quick", "cwd": "/"})),
        (&units, "services.start", json!({"unit": "other"})),
        (&units, "services.restart", json!({"unit": "other"})),
    ] {
        let exec = |flags: &str| world.dot(&format!("exec {id} '{params}' {flags}")).json();
        assert_eq!(exec("")["code"], "needsConfirmation", "{id}");
        assert_eq!(exec("--yes")["ok"], true, "{id}");
    }
}

#[test]
fn no_agent_reaches_a_command_that_is_for_people() {
    walk_people_only(&World::new());
    walk_people_only(&World::of_specimen());
}

/// Every command that the help knows and the manifest does not.
fn for_people(world: &World) -> Vec<String> {
    let offered: Vec<String> = manifest(world).iter().map(id_of).collect();
    let mut ids = commands(world, "");
    ids.retain(|id| !offered.contains(id));
    ids.sort();
    ids
}

fn commands(world: &World, path: &str) -> Vec<String> {
    let help = world.dot(&format!("{path} -h")).exits(0).stdout;
    let rows = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = rows
        .filter_map(|row| row.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name));
    let below: Vec<String> =
        names.flat_map(|name| commands(world, format!("{path} {name}").trim())).collect();
    if below.is_empty() { vec![path.replace(' ', ".")] } else { below }
}

fn walk_people_only(world: &World) {
    let mut plain = world.mcp("--allow-power");
    let mut compact = world.mcp("--allow-power --compact");
    let server = world.serve("--yes --allow-power");
    let mut panel = Panel::open(world);
    assert!(panel.command("agent install ").contains("is for people only"));
    for id in for_people(world) {
        for reply in [
            world.dot(&format!("exec {id} --yes --allow-power")).json(),
            world.dot(&format!("{} --agent --json", id.replace('.', " "))).json(),
            plain.call(&id.replace(['.', '-'], "_"), json!({})),
            compact.call("execute", json!({"command": id})),
            server.call(&id, &json!({})),
            server.tool(&id.replace(['.', '-'], "_"), &json!({})),
            world.connect(server.port).request("engine.execute", json!({"command": id})),
        ] {
            let unknown = reply["code"] == -32602
                || reply["error"]
                    .as_str()
                    .is_some_and(|error| error.starts_with("there is no command"));
            assert!(
                (reply["code"] == "refused" || unknown) && !world.has("home/mark"),
                "{id}: {reply}"
            );
        }
    }
}
