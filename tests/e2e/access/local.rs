//! The routes on this machine that need no port.

use serde_json::{Value, json};

use super::subject::Subject;
use super::table::Class;
use crate::support::Client;

pub(crate) fn listed(client: &mut Client, name: &str) -> Option<Value> {
    client.tools().into_iter().find(|tool| tool["name"] == name)
}

pub(super) fn command_line(subject: &Subject) {
    let world = subject.world;
    let cli = |flags: &str| world.dot(&format!("{} {flags} --json", subject.words())).json();
    let is_free = subject.is_free();
    subject.expect(is_free, "the CLI", cli(""));
    if subject.class != Class::Read {
        // A proposal is no way round: by itself it runs nothing.
        let params = subject.params().to_string();
        let proposal = json!({"command": subject.id, "params": params, "reason": "x"});
        let before = world.snapshot();
        world.dot(&format!("exec inbox.propose '{proposal}'"));
        assert_eq!(world.snapshot(), before, "{} by a proposal", subject.id);
        subject.expect(true, "--check", cli("--check"));
        subject.expect(true, "--yes", cli("--yes"));
    }
    if subject.tool["jobOnly"] == true {
        subject.expect(is_free, "a job", cli("--detach"));
        subject.expect(true, "a job with --yes", cli("--detach --yes"));
    }

    let access = if subject.class == Class::Read { "read" } else { "write" };
    assert_eq!(subject.tool["access"], access, "{}", subject.id);
    assert_eq!(subject.tool["alwaysAsk"], !is_free, "{}", subject.id);
    subject.expect(true, "Code Mode", subject.code_mode(|_| true));
    subject.expect(is_free, "Code Mode unasked", subject.code_mode(|word| word != "--yes"));
}

/// `exec`, `run`, and both methods of `serve`.
pub(super) fn scripts(subject: &Subject) {
    for (flags, allowed) in [
        ("", subject.is_free()),
        ("--allow-power", subject.is_free()),
        ("--yes", subject.class != Class::Power),
        ("--yes --allow-power", true),
    ] {
        let expect = |command: &str, input: Value| {
            let route = format!("{command} {flags}");
            subject.expect(allowed, &route, subject.world.feed(&route, input.to_string()).json());
        };
        let message =
            |method: &str, params: Value| json!({"id": 1, "method": method, "params": params});
        expect(&format!("exec {} -", subject.id), subject.params());
        expect("run -", subject.request());
        expect("serve", message("engine.execute", subject.request()));
        expect("serve", message("engine.batch", json!({"commands": [subject.request()]})));
    }
}

pub(super) fn mcp(subject: &Subject) {
    for flags in ["", "--allow-power", "--compact", "--compact --allow-power"] {
        let mut client = subject.world.mcp(flags);
        let is_compact = flags.contains("compact");
        let allowed = subject.class != Class::Power || flags.contains("power");
        // The compact server reaches these only through `execute`.
        let has_no_tool = is_compact && subject.is_free();
        let tool = listed(&mut client, subject.name());
        assert_eq!(tool.is_some(), allowed && !has_no_tool, "{} with `{flags}`", subject.id);
        if let Some(tool) = tool {
            assert_eq!(tool["annotations"]["readOnlyHint"], subject.class == Class::Read);
            assert_eq!(tool["annotations"]["destructiveHint"], !subject.is_free());
        }
        if !has_no_tool {
            let reply = client.call(subject.name(), subject.params());
            subject.expect(allowed, &format!("its tool with `{flags}`"), reply);
        }
        if is_compact {
            subject.expect(subject.is_free(), "execute", client.call("execute", subject.request()));
            let batch = json!({"commands": [subject.request()], "keepGoing": true});
            subject.expect(subject.is_free(), "batch", client.call("batch", batch));
        }
    }
}

pub(super) fn read_only_mcp(subject: &Subject) {
    let mut plain = subject.world.mcp("--read-only");
    let mut compact = subject.world.mcp("--read-only --compact");
    let reads = subject.class == Class::Read;
    assert_eq!(listed(&mut plain, subject.name()).is_some(), reads, "{}", subject.id);
    for reply in
        [plain.call(subject.name(), subject.params()), compact.call("execute", subject.request())]
    {
        if reads {
            subject.expect(true, "a read-only server", reply);
        } else {
            assert_eq!(reply["code"], "refused", "{}: {reply}", subject.id);
            assert!(!subject.world.has("home/mark"));
        }
    }
}
