//! The routes from another process or another machine.

use serde_json::json;

use super::{Subject, expect, with_every_system};
use crate::panel::Panel;
use crate::support::World;

/// The control port, its clients, and HTTP.
fn walk_servers(world: &World) {
    let subjects = Subject::all(world);
    for flags in ["", "--allow-power", "--yes", "--yes --allow-power"] {
        let server = world.serve(flags);
        let (mut link, connect) =
            (world.connect(server.port), format!("--connect {}", server.port));
        let mut agent = world.mcp(&format!("{connect} --allow-power"));
        for subject in &subjects {
            let (free, power, params) = (
                ["read", "write"].contains(&subject.class()),
                subject.class() == "power",
                json!(subject.params),
            );
            let should = free || (flags.contains("--yes") && (!power || flags.contains("power")));
            let check = |should, route: &str, reply| {
                expect(
                    world,
                    subject,
                    should,
                    &format!("{route} of a server with `{flags}`"),
                    [reply],
                )
            };
            let exec = |own: &str| {
                world
                    .feed(&format!("exec {} - {connect} {own}", subject.id), params.to_string())
                    .json()
            };
            check(should, "the port", link.request("engine.execute", subject.request()));
            check(
                should,
                "a batch",
                link.request("engine.batch", json!({"commands": [subject.request()]})),
            );
            check(should, "POST", server.call(&subject.id, &params));
            check(should, "MCP", server.tool(subject.name(), &params));
            // A client has the lesser of its own consent and the server's.
            check(should, "a willing client", exec("--yes --allow-power"));
            check(free, "an unwilling client", exec(""));
            check(should, "a connected agent", agent.call(subject.name(), params.clone()));
        }
    }
}

fn walk_panel(world: &World) {
    let mut panel = Panel::open(world);
    for subject in Subject::all(world) {
        let free = ["read", "write"].contains(&subject.class());
        let asked =
            panel.command(&(subject.words(world) + " ")).contains("only the person can confirm");
        let refused =
            asked || (subject.class() == "power" && world.last_run()["state"] == "refused");
        expect(
            world,
            &subject,
            free,
            "injected input",
            [json!({"code": if refused { "needsConfirmation" } else { "" }})],
        );
        expect(
            world,
            &subject,
            free,
            "the panel's port",
            [panel.link.request("engine.execute", subject.request())],
        );
    }
}

#[test]
fn holds_for_dot_on_ports_and_in_the_panel() {
    let world = with_every_system();
    walk_servers(&world);
    walk_panel(&world);
}

#[test]
fn holds_for_every_class_and_kind_on_ports_and_in_the_panel() {
    let world = World::of_specimen();
    walk_servers(&world);
    walk_panel(&world);
}

#[test_with::executable(sshd)]
#[test]
fn holds_for_every_class_and_kind_on_another_machine() {
    let (here, there) = (World::of_specimen(), World::of_specimen());
    there.fixture(&format!("sshd admit {} nas", here.path("").display()));
    here.config("[hosts.nas]");
    for subject in Subject::all(&there)
        .iter()
        .filter(|subject| subject.id.starts_with("try.") && subject.class() != "read")
    {
        expect(
            &there,
            subject,
            subject.class() == "write",
            "--host",
            [subject.cli(&here, "--host nas")],
        );
        expect(
            &there,
            subject,
            true,
            "--host with --yes",
            [subject.cli(&here, "--host nas --yes")],
        );
        let script = here.dot(&format!("exec {} --yes --host nas", subject.id)).json();
        expect(&there, subject, subject.class() != "power", "a script with --host", [script]);
    }
}
