//! Each command that a script can repeat, through each interface, at a usual size and at ten times that.

use std::process::Stdio;
use std::time::Duration;

use rusqlite::Connection;
use serde_json::{Value, json};

use crate::control::pending;
use crate::race::{race, timed};
use crate::support::World;

const ROUNDS: usize = 9;

/// A command's id, its parameters, and a script that makes it worth running again.
fn calls(world: &World) -> Vec<(String, Value, &'static str)> {
    let particular = [
        ("history", json!({"subject": "demo:package-7"}), ""),
        ("history", json!({"subject": "never:seen"}), ""),
        ("docs", json!({"query": "undo"}), ""),
        ("jobs.show", json!({"id": 1}), ""),
        ("jobs.wait", json!({"id": 1}), ""),
        ("jobs.cancel", json!({"id": 1}), ""),
        ("jobs.logs", json!({"id": 1, "after": 5000}), ""),
        ("inbox.propose", json!({"command": "links.remove", "reason": "tidy"}), ""),
        ("updates.apply", json!({"check": true}), ""),
        ("updates.hold", json!({"items": ["repos:repo0"]}), ""),
        ("updates.unhold", json!({"items": ["repos:repo0"]}), "dot updates hold repos:repo0"),
        ("undo", json!({"run": 1, "check": true}), ""),
        ("links.apply", json!({}), "rm -f .apps/0/*"),
        ("links.remove", json!({"packages": ["p0"]}), "dot links apply"),
        (
            "links.adopt",
            json!({"paths": ["~/.new"], "package": "new"}),
            "rm -rf .new .dotfiles/new; echo >.new",
        ),
        ("services.logs", json!({"unit": "s0"}), ""),
        ("services.start", json!({"unit": "once"}), ""),
        ("services.restart", json!({"unit": "once"}), ""),
        ("services.stop", json!({"unit": "once"}), ""),
        ("term.read", json!({"tab": "work"}), ""),
        (
            "term.wait-for-text",
            json!({"tab": "work", "text": "40"}),
            "dot term key work C-u --yes; dot term run work 'seq 40' --yes",
        ),
        ("term.run", json!({"tab": "work", "text": "seq 40"}), ""),
        ("term.focus", json!({"tab": "work"}), ""),
        ("term.create-tab", json!({"name": "new"}), "dot term close-tab new --yes || :"),
        ("term.close-tab", json!({"tab": "old"}), "dot term create-tab old"),
        (
            "term.rename-tab",
            json!({"tab": "before", "name": "after"}),
            "dot term close-tab after --yes || :; dot term create-tab before",
        ),
        (
            "term.open-layout",
            json!({"names": ["left", "right"]}),
            "for tab in left right; do dot term close-tab $tab --yes || :; done",
        ),
        (
            "term.arrange",
            json!({"tabs": ["one", "two"]}),
            "for tab in one two; do dot term close-tab $tab --yes || :; dot term create-tab $tab; done",
        ),
        ("term.send", json!({"tab": "work", "text": ":"}), "dot term key work C-u --yes"),
        ("term.key", json!({"tab": "work", "keys": ["C-u"]}), ""),
        ("term.wait-for-quiet", json!({"tab": "work", "quiet": 0.05}), ""),
        ("term.preset-run", json!({"name": "quick"}), ""),
        ("power.reboot", json!({}), ""),
        ("power.shutdown", json!({}), ""),
        ("power.suspend", json!({}), ""),
    ];
    let tools = world.dot("agent tools --json").json()["tools"].take();
    let bare = tools.as_array().unwrap().iter().filter(|tool| {
        tool["input"]["required"].is_null()
            && (tool["class"] == "read" || tool["name"] == "doctor_fix")
    });
    let id = |tool: &Value| {
        tool["argv"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(Value::as_str)
            .take_while(|word| *word != "--agent")
            .collect::<Vec<_>>()
            .join(".")
    };
    let mut calls: Vec<_> = bare
        .map(|tool| (id(tool), json!({}), ""))
        .chain(particular.map(|(id, params, again)| (id.to_owned(), params, again)))
        .collect();
    calls.sort_by(|a, b| a.0.cmp(&b.0));
    calls
}

/// 60 updates, 10 repos, 200 links, 20 services, 10,000 runs and a log of 10,000 lines, all `times` over.
fn machine(times: usize) -> World {
    let world = World::new();
    world
        .config("[updates]\nrepos = ['~/src/*']\n[services]\nwatch = ['once']\n[term.presets]\nquick = 'true'\n")
        .fixture("bus logind")
        .fixture(
            "systemd unit once.service Type=oneshot ExecStart=/bin/true [Unit] StartLimitBurst=0",
        );
    let files: Vec<String> =
        (0..200 * times).map(|n| format!("p{}/.apps/{}/file{n}", n % 10, n % 40)).collect();
    world.dotfiles(&files.iter().map(String::as_str).collect::<Vec<_>>()).sh("dot links apply");
    for n in 0..10 * times {
        world.fixture(&format!("git current repo{n}"));
    }
    for n in 0..20 * times {
        world.write(
            &format!("home/.config/systemd/user/s{n}.service"),
            "[Service]\nExecStart=/bin/sh -c 'seq 1000; exec sleep 3000'\n",
        );
    }
    world.sh("systemctl --user daemon-reload; cd .config/systemd/user; systemctl --user start s[0-9]*.service");
    world.custom(
        "noisy",
        "x",
        &format!("seq -f 'line %g of a long log' {}; : >noisy", 10_000 * times),
    );
    world.job(&world.dot("up noisy --detach --json").json()["job"]["id"]);
    pending(&world, 60 * times);
    world
        .allow("tmux")
        .set("SHELL", which::which("bash").unwrap())
        .sh("dot term create-tab work; dot term run work 'seq 40' --yes");
    let history = format!(
        "WITH RECURSIVE n(id) AS (SELECT 100 UNION SELECT id + 1 FROM n WHERE id < {} + 99)
         INSERT INTO runs (id, command, changed_by, line, origin, state, error, started_at, ended_at)
         SELECT n.id, command, changed_by, line, origin, state, error, started_at, ended_at FROM n, runs WHERE runs.id = 2;
         INSERT INTO steps SELECT runs.id, number, steps.id, report FROM runs, steps WHERE run = 2 AND runs.id >= 100;
         INSERT INTO subjects SELECT subject, id FROM runs, subjects WHERE run = 2 AND id >= 100;
         INSERT INTO subjects SELECT 'demo:package-' || (id % 60), id FROM runs WHERE id >= 100;",
        10_000 * times
    );
    Connection::open(world.path("home/.local/state/dot/dot.db"))
        .unwrap()
        .execute_batch(&history)
        .unwrap();
    world
}

/// The median through the command line, MCP and the control port.
fn measure(world: &World) -> Vec<(String, [Duration; 3])> {
    let (server, mut agent) = (world.serve("--yes --allow-power"), world.mcp("--allow-power"));
    let mut link = world.connect(server.port);
    let row = |(id, params, again): (String, Value, &str)| {
        let mut times = [(); 3].map(|()| Vec::new());
        let request = link.message("engine.execute", json!({"command": id, "params": params}));
        let words = command_line(world, &id, &params);
        for route in (0..3).cycle().take(3 * ROUNDS) {
            if !again.is_empty() {
                world.sh(again);
            }
            let mut cli = world.command(world.path("bin/dot"));
            cli.args(&words).stdout(Stdio::null());
            times[route].push(timed(|| match route {
                0 => assert!(
                    cli.status().unwrap().success(),
                    "{words:?}: {:?}",
                    cli.stdout(Stdio::piped()).output()
                ),
                1 => {
                    agent.send(
                        "tools/call",
                        json!({"name": id.replace(['.', '-'], "_"), "arguments": params}),
                    );
                    let line = agent.read_line();
                    assert!(line.contains("structuredContent"), "{id}: {line}");
                }
                _ => assert!(link.exchange(&request).starts_with(r#"{"id":7,"ok":true"#), "{id}"),
            }));
        }
        let name = words
            .iter()
            .filter(|word| !["--yes", "--json"].contains(&word.as_str()))
            .cloned()
            .collect::<Vec<_>>()
            .join(" ");
        (name, times.map(|mut times| *times.select_nth_unstable(ROUNDS / 2).1))
    };
    let rows = calls(world).into_iter().map(row).collect();
    let for_people = [
        "setup --check",
        "agent install codex --check",
        "agent tools",
        "commands",
        "completions zsh",
        "man pages",
        "config schema",
    ];
    let lines = for_people.map(|words| format!("dot {words} --json"));
    race(
        world,
        "Commands for people only",
        ROUNDS,
        &lines.each_ref().map(|line| (line.as_str(), line.as_str(), "{")),
    );
    world.sh("tmux -S .local/state/dot/term/socket kill-server");
    rows
}

fn command_line(world: &World, id: &str, params: &Value) -> Vec<String> {
    let help = world.dot(&format!("{} --help", id.replace('.', " "))).stdout;
    let word = |(key, value): (&String, &Value)| match value.to_string().trim_matches('"') {
        "true" => format!("--{key}"),
        value if help.contains(&format!("--{key} <")) && id != "history" => {
            format!("--{key}={value}")
        }
        value => value.to_owned(),
    };
    let flags = ["--json", "--yes"].into_iter().filter(|flag| help.contains(flag));
    id.split('.')
        .map(str::to_owned)
        .chain(params.as_object().unwrap().iter().flat_map(|(key, value)| {
            value
                .as_array()
                .map_or(vec![value], |values| values.iter().collect())
                .into_iter()
                .map(move |value| word((key, value)))
        }))
        .chain(flags.map(str::to_owned))
        .collect()
}

pub(crate) fn run() {
    let [usual, large] = [1, 10].map(|times| measure(&machine(times)));
    println!(
        "\nEvery command, in ms{:>41}{:>27}\n{:<43}{}",
        "usual",
        "ten times",
        "",
        "      CLI      MCP     port".repeat(2)
    );
    for ((name, usual), (_, large)) in usual.iter().zip(large) {
        let figures: String = usual
            .iter()
            .chain(&large)
            .map(|time| format!("{:>9.2}", time.as_secs_f64() * 1000.0))
            .collect();
        println!("  {name:<41.41}{figures}");
    }
}
