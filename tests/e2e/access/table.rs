//! Each command's class, written down by hand, and a call to it that really succeeds.

use serde_json::{Value, json};

use crate::support::World;
use Class::{Ask, Power, Read, Write};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    Read,
    Write,
    Ask,
    Power,
}

pub(super) struct Row {
    pub(super) id: &'static str,
    pub(super) class: Class,
    /// Gives the command something to do, and returns its parameters.
    pub(super) prepare: fn(&World) -> Value,
}

const fn row(id: &'static str, class: Class, prepare: fn(&World) -> Value) -> Row {
    Row { id, class, prepare }
}

fn bare(_: &World) -> Value {
    json!({})
}

/// Commands that need no other program. See [`plain_world`].
pub(super) const PLAIN: &[Row] = &[
    row("status", Read, bare),
    row("refresh", Read, bare),
    row("history", Read, bare),
    row("docs", Read, bare),
    row("version", Read, bare),
    row("config.path", Read, bare),
    row("config.show", Read, bare),
    row("doctor", Read, |world| after(world, "dot links apply zsh", json!({}))),
    row("doctor.status", Read, bare),
    row("doctor.refresh", Read, bare),
    row("doctor.fix", Ask, |world| after(world, "rm -f .zshrc", json!({}))),
    row("undo", Ask, |world| after(world, "dot links apply zsh", json!({"run": 1}))),
    row("hosts.status", Read, bare),
    row("hosts.refresh", Read, bare),
    row("inbox.status", Read, bare),
    row("inbox.list", Read, bare),
    row("inbox.propose", Write, |world| {
        after(world, "dot links apply zsh", json!({"command": "links.remove", "reason": "tidy"}))
    }),
    row("jobs.list", Read, bare),
    row("jobs.show", Read, |_| json!({"id": 1})),
    row("jobs.logs", Read, |_| json!({"id": 1})),
    row("jobs.wait", Read, |_| json!({"id": 1})),
    row("updates.status", Read, bare),
    row("updates.refresh", Read, bare),
    row("updates.sources", Read, bare),
    row("updates.review", Read, bare),
    row("updates.apply", Write, |world| after(world, "echo x >mine", json!({"targets": ["mine"]}))),
    row("updates.fetch", Write, bare),
    row("updates.hold", Write, |world| {
        after(world, "dot updates unhold repos:demo --yes || :", json!({"items": ["repos:demo"]}))
    }),
    row("updates.unhold", Ask, |world| {
        after(world, "dot updates hold repos:demo", json!({"items": ["repos:demo"]}))
    }),
    row("links.status", Read, bare),
    row("links.apply", Write, |world| after(world, "rm -f .zshrc", json!({}))),
    row("links.remove", Ask, |world| {
        after(world, "dot links apply zsh", json!({"packages": ["zsh"]}))
    }),
    row("links.adopt", Ask, |world| {
        let script = "rm -f .new .dotfiles/zsh/.new; echo mine >.new";
        after(world, script, json!({"paths": ["~/.new"], "package": "zsh"}))
    }),
    // Last, since its job keeps updates busy.
    row(
        "jobs.cancel",
        Write,
        |world| json!({"id": world.dot("up endless --detach --json").json()["job"]["id"]}),
    ),
];

/// On real tmux, with the tab `work`.
pub(super) const TERM: &[Row] = &[
    row("term.status", Read, bare),
    row("term.tabs", Read, bare),
    row("term.presets", Read, bare),
    row("term.read", Read, |_| json!({"tab": "work"})),
    row("term.wait-for-text", Read, |world| {
        after(
            world,
            "dot term run work 'echo ready' --yes",
            json!({"tab": "work", "text": "ready"}),
        )
    }),
    row("term.wait-for-quiet", Read, |_| json!({"tab": "work", "quiet": 0.01})),
    row("term.focus", Write, |_| json!({"tab": "work"})),
    row("term.rename-tab", Write, |_| json!({"tab": "work", "name": "work"})),
    row("term.create-tab", Write, |world| after(world, &close(&["new"]), json!({"name": "new"}))),
    row("term.open-layout", Write, |world| {
        after(world, &close(&["a", "b"]), json!({"names": ["a", "b"]}))
    }),
    row("term.arrange", Write, |world| {
        after(world, &open(&["left", "right"]), json!({"tabs": ["left", "right"]}))
    }),
    row("term.preset-run", Write, |_| json!({"name": "quick"})),
    row("term.close-tab", Ask, |world| after(world, &open(&["spare"]), json!({"tab": "spare"}))),
    row("term.run", Ask, |_| json!({"tab": "work", "text": "true"})),
    row("term.key", Ask, |_| json!({"tab": "work", "keys": ["Enter"]})),
    row("term.send", Ask, |world| {
        after(world, &open(&["typed"]), json!({"tab": "typed", "text": "x"}))
    }),
];

/// On a real `systemd --user`, with the watched unit `idle`.
pub(super) const SERVICES: &[Row] = &[
    row("services.status", Read, bare),
    row("services.list", Read, bare),
    row("services.logs", Read, |_| json!({"unit": "idle"})),
    row("services.start", Write, |_| json!({"unit": "idle"})),
    row("services.restart", Write, |_| json!({"unit": "idle"})),
    row("services.stop", Ask, |_| json!({"unit": "idle"})),
];

/// On a mock of logind.
pub(super) const POWER: &[Row] = &[
    row("power.status", Read, bare),
    row("power.reboot", Power, bare),
    row("power.shutdown", Power, bare),
    row("power.suspend", Power, bare),
];

/// The tool of `tests/specimen.rs`, which has each class as an action and as a long change.
pub(super) const SPECIMEN: &[Row] = &[
    row("try.echo", Read, bare),
    row("try.write", Write, bare),
    row("try.ask", Ask, bare),
    row("try.power", Power, bare),
    row("try.long-write", Write, bare),
    row("try.long-ask", Ask, bare),
    row("try.long-power", Power, bare),
];

/// Every other word of the help, none of which is an id that an agent can call.
pub(super) const FOR_PEOPLE: &[&str] = &[
    "agent.install",
    "agent.tools",
    "agent.uninstall",
    "commands",
    "completions",
    "config.edit",
    "config.schema",
    "describe",
    "doctor.watch",
    "exec",
    "hosts.watch",
    "inbox.approve",
    "inbox.reject",
    "inbox.sync",
    "inbox.watch",
    "links.clone",
    "links.watch",
    "man",
    "mcp",
    "open",
    "panel",
    "power.watch",
    "run",
    "serve",
    "services.watch",
    "setup",
    "term.attach",
    "ui.click",
    "ui.close",
    "ui.fill",
    "ui.open",
    "ui.press",
    "ui.screenshot",
    "ui.snapshot",
    "ui.wait",
    "up",
    "updates.watch",
    "watch",
];

/// Run 1 made the link `~/.zshrc`, and job 1 has ended.
pub(super) fn plain_world() -> World {
    let world = World::new();
    let name = world.sh("uname -n");
    world.fixture("git current demo");
    world.config(&format!("[updates]\nrepos = ['src/*']\n[hosts.'{name}']\n"));
    world.custom("mine", "x", ": >mine").custom(
        "endless",
        "x",
        "while [ -e endless ]; do sleep 0.05; done",
    );
    world.dotfiles(&["zsh/.zshrc"]).sh("dot links apply; dot up mine --detach; dot jobs wait 1");
    world
}

fn after(world: &World, script: &str, params: Value) -> Value {
    world.sh(script);
    params
}

fn open(tabs: &[&str]) -> String {
    let open = |tab: &&str| format!("dot term read {tab} || dot term create-tab {tab}\n");
    tabs.iter().map(open).collect()
}

fn close(tabs: &[&str]) -> String {
    tabs.iter().map(|tab| format!("dot term close-tab {tab} --yes || :\n")).collect()
}
