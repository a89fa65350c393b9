//! The routes from another process or another machine.

use serde_json::json;

use super::subject::Subject;
use super::table::{self, Class};
use crate::panel::Panel;
use crate::support::World;

/// The control port, its clients, and HTTP.
pub(super) fn servers(subject: &Subject) {
    let world = subject.world;
    let consents = ["", "--allow-power", "--yes", "--yes --allow-power"];
    // What is free with no consent is free with any.
    let tried = if subject.is_free() { &consents[..1] } else { &consents };
    for flags in tried {
        let server = world.serve(flags);
        let mut link = world.connect(server.port);
        let connect = format!("--connect {}", server.port);
        let mut agent = world.mcp(&format!("{connect} --allow-power"));
        let has_consent =
            flags.contains("--yes") && (subject.class != Class::Power || flags.contains("power"));
        let allowed = subject.is_free() || has_consent;
        let expect = |allowed, route: &str, reply| {
            subject.expect(allowed, &format!("{route} of a server with `{flags}`"), reply);
        };
        let exec = |own: &str| {
            let line = format!("exec {} - {connect} {own}", subject.id);
            world.feed(&line, subject.params().to_string()).json()
        };
        expect(allowed, "the port", link.request("engine.execute", subject.request()));
        let batch = json!({"commands": [subject.request()]});
        expect(allowed, "a batch", link.request("engine.batch", batch));
        expect(allowed, "POST", server.call(subject.id, &subject.params()));
        expect(allowed, "MCP", server.tool(subject.name(), &subject.params()));
        // A client has the lesser of its own consent and the server's.
        expect(allowed, "a willing client", exec("--yes --allow-power"));
        expect(subject.is_free(), "an unwilling client", exec(""));
        expect(allowed, "a connected agent", agent.call(subject.name(), subject.params()));
    }
}

pub(super) fn panel(subject: &Subject) {
    let mut panel = Panel::open(subject.world);
    let screen = panel.command(&(subject.words() + " "));
    let is_refused = ["only the person can confirm", "is a power command"]
        .iter()
        .any(|why| screen.contains(why));
    let reply = if is_refused {
        json!({"code": "needsConfirmation"})
    } else {
        json!({"ok": !screen.contains("error:"), "changed": screen.contains("Changed "), "screen": screen})
    };
    subject.expect(subject.is_free(), "injected input", reply);
    let reply = panel.link.request("engine.execute", subject.request());
    subject.expect(subject.is_free(), "the panel's port", reply);
}

#[test_with::executable(sshd)]
#[test]
fn holds_for_every_class_and_kind_on_another_machine() {
    let here = World::of_specimen();
    let there = World::of_specimen();
    there.fixture(&format!("sshd admit {} nas", here.path("").display()));
    here.config("[hosts.nas]");
    for subject in Subject::all(&there, table::SPECIMEN) {
        let from_here = |line: String| here.dot(&format!("{line} --host nas")).json();
        subject.expect(subject.is_free(), "--host", from_here(subject.words() + " --json"));
        if subject.class != Class::Read {
            subject.expect(true, "--host with --yes", from_here(subject.words() + " --json --yes"));
        }
        let reply = from_here(format!("exec {} --yes", subject.id));
        subject.expect(subject.class != Class::Power, "a script with --host", reply);
    }
}
