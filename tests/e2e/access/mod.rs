//! The access table, for every command of the tree on every route to it.

mod remote;

use serde_json::{Map, Value, json};

use crate::panel::Panel;
use crate::support::{Client, World};

/// A command as the manifest has it, with the least that it can be called with.
struct Subject {
    tool: Value,
    id: String,
    params: Map<String, Value>,
}

impl Subject {
    fn all(world: &World) -> Vec<Subject> {
        let subject = |tool: &Value| {
            let path = tool["argv"]
                .as_array()
                .unwrap()
                .iter()
                .map(|word| word.as_str().unwrap())
                .take_while(|word| *word != "--agent");
            let required = tool["input"]["required"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|key| key.as_str().unwrap());
            let sample =
                |key: &str| match tool["input"]["properties"][key]["type"].as_str().unwrap() {
                    "integer" => json!(999),
                    "array" => json!(["x"]),
                    _ => json!("x"),
                };
            Subject {
                id: path.collect::<Vec<_>>().join("."),
                params: required.map(|key| (key.to_owned(), sample(key))).collect(),
                tool: tool.clone(),
            }
        };
        world.dot("agent tools --json").json()["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(subject)
            .collect()
    }

    fn class(&self) -> &str {
        self.tool["class"].as_str().unwrap()
    }

    fn name(&self) -> &str {
        self.tool["name"].as_str().unwrap()
    }

    fn request(&self) -> Value {
        json!({"command": self.id, "params": self.params})
    }

    fn values(&self) -> impl Iterator<Item = (&String, String)> {
        self.params
            .iter()
            .map(|(key, value)| (key, value.to_string().trim_matches(['"', '[', ']']).to_owned()))
    }

    /// Its command line.
    fn words(&self, world: &World) -> String {
        let help = world.dot(&format!("{} --help", self.id.replace('.', " "))).stdout;
        let word = |(key, value): (&String, String)| {
            if help.contains(&format!("--{key} ")) { format!("--{key}={value}") } else { value }
        };
        format!(
            "{} {}",
            self.id.replace('.', " "),
            self.values().map(word).collect::<Vec<_>>().join(" ")
        )
    }

    fn cli(&self, world: &World, flags: &str) -> Value {
        world.dot(&format!("{} {flags} --json", self.words(world))).json()
    }

    fn code_mode(&self, world: &World, keeps: impl Fn(&str) -> bool) -> Value {
        let argv = self.tool["argv"]
            .as_array()
            .unwrap()
            .iter()
            .map(|word| word.as_str().unwrap().to_owned())
            .filter(|word| keeps(word));
        let words: Vec<String> =
            argv.chain(self.values().map(|(key, value)| format!("--{key} {value}"))).collect();
        world.dot(&format!("{} --json", words.join(" "))).json()
    }

    /// Through `exec`, `run`, and both methods of `serve`.
    fn scripted(&self, world: &World, flags: &str) -> Vec<Value> {
        let messages = [
            ("engine.execute", self.request()),
            ("engine.batch", json!({"commands": [self.request()]})),
        ];
        let mut replies = vec![
            settled(
                world,
                world
                    .feed(&format!("exec {} - {flags}", self.id), json!(self.params).to_string())
                    .json(),
            ),
            settled(
                world,
                world.feed(&format!("run - {flags}"), self.request().to_string()).json(),
            ),
        ];
        let serve = |(method, params)| {
            world.feed(
                &format!("serve {flags}"),
                json!({"id": 1, "method": method, "params": params}).to_string(),
            )
        };
        replies.extend(messages.map(|message| settled(world, serve(message).json())));
        replies
    }
}

/// `reply`, once any job that it started has ended. A job's failure takes its place.
pub(crate) fn settled(world: &World, reply: Value) -> Value {
    let job = [
        "/job/id",
        "/result/job/id",
        "/results/0/result/job/id",
        "/result/results/0/result/job/id",
    ]
    .iter()
    .find_map(|place| reply.pointer(place));
    job.map(|id| world.job(id)["error"].clone()).filter(|error| !error.is_null()).unwrap_or(reply)
}

/// Asserts that `route` is let through exactly when it `should` be, and that a refusal leaves only its record.
#[track_caller]
fn expect(
    world: &World,
    subject: &Subject,
    should: bool,
    route: &str,
    replies: impl IntoIterator<Item = Value>,
) {
    for reply in replies {
        let reply = settled(world, reply);
        assert!(
            reply["code"] != "usage"
                || reply["error"].to_string().contains('x')
                || ["undo", "term.open-layout", "updates.hold"].contains(&subject.id.as_str()),
            "{} by {route} was miscalled: {reply}",
            subject.id
        );
        assert_eq!(
            reply["code"] != "needsConfirmation",
            should,
            "{} by {route}: {reply}",
            subject.id
        );
    }
    let marked = std::fs::remove_file(world.path("home/mark")).is_ok();
    if !should {
        assert_eq!(
            (marked, &world.last_run()["state"], &world.last_run()["command"]),
            (false, &json!("refused"), &json!(subject.id)),
            "{route}"
        );
    } else if subject.id.starts_with("try.") && subject.class() != "read" {
        assert_eq!(marked, !route.contains("--check"), "{} by {route}", subject.id);
    }
}

pub(crate) fn listed(client: &mut Client, name: &str) -> Option<Value> {
    client.tools().into_iter().find(|tool| tool["name"] == name)
}

fn walk_command_lines(world: &World) {
    for subject in Subject::all(world) {
        let (class, tool) = (subject.class(), &subject.tool);
        let (free, power) = (["read", "write"].contains(&class), class == "power");
        expect(world, &subject, free, "the CLI", [subject.cli(world, "")]);
        if class != "read" {
            // A proposal is no way round: by itself it runs nothing.
            world.dot(&format!("exec inbox.propose '{}'", json!({"command": subject.id, "params": json!(subject.params).to_string(), "reason": "x"})));
            assert!(!world.has("home/mark"), "{} by a proposal", subject.id);
            expect(world, &subject, true, "--yes", [subject.cli(world, "--yes")]);
            expect(world, &subject, true, "--check", [subject.cli(world, "--check")]);
        }
        if tool["jobOnly"] == true {
            expect(world, &subject, free, "a job", [subject.cli(world, "--detach --force")]);
            expect(
                world,
                &subject,
                true,
                "a job with --yes",
                [subject.cli(world, "--detach --yes")],
            );
        }

        assert_eq!(
            (&tool["access"], &tool["alwaysAsk"]),
            (&json!(if class == "read" { "read" } else { "write" }), &json!(!free))
        );
        expect(world, &subject, true, "Code Mode", [subject.code_mode(world, |_| true)]);
        expect(
            world,
            &subject,
            free,
            "Code Mode unasked",
            [subject.code_mode(world, |word| word != "--yes")],
        );

        for (flags, should) in
            [("", free), ("--allow-power", free), ("--yes", !power), ("--yes --allow-power", true)]
        {
            expect(
                world,
                &subject,
                should,
                &format!("a script with `{flags}`"),
                subject.scripted(world, flags),
            );
        }
    }
}

fn walk_mcp(world: &World) {
    for flags in ["", "--allow-power", "--compact", "--compact --allow-power"] {
        let (mut client, compact) = (world.mcp(flags), flags.contains("compact"));
        for subject in Subject::all(world) {
            let (class, params) = (subject.class(), json!(subject.params));
            let (free, allowed) =
                (["read", "write"].contains(&class), class != "power" || flags.contains("power"));
            let tool = listed(&mut client, subject.name());
            assert_eq!(
                tool.is_some(),
                allowed && !(compact && free),
                "{} with `{flags}`",
                subject.id
            );
            if let Some(marks) = tool.map(|tool| tool["annotations"].clone()) {
                assert_eq!(
                    (&marks["readOnlyHint"], &marks["destructiveHint"]),
                    (&json!(class == "read"), &json!(!free))
                );
            }
            if !(compact && free) {
                expect(
                    world,
                    &subject,
                    allowed,
                    &format!("its tool with `{flags}`"),
                    [client.call(subject.name(), params)],
                );
            }
            if compact {
                expect(
                    world,
                    &subject,
                    free,
                    "execute",
                    [client.call("execute", subject.request())],
                );
                expect(
                    world,
                    &subject,
                    free,
                    "batch",
                    [client.call(
                        "batch",
                        json!({"commands": [subject.request()], "keepGoing": true}),
                    )],
                );
            }
        }
    }
    let (mut plain, mut compact) = (world.mcp("--read-only"), world.mcp("--read-only --compact"));
    for subject in Subject::all(world) {
        let reads = subject.class() == "read";
        assert_eq!(listed(&mut plain, subject.name()).is_some(), reads);
        for reply in [
            plain.call(subject.name(), json!(subject.params)),
            compact.call("execute", subject.request()),
        ] {
            assert_eq!(
                (reply["code"] != "refused", world.has("home/mark")),
                (reads, false),
                "{}: {reply}",
                subject.id
            );
        }
    }
}

/// Every command that the help knows and the manifest does not.
fn walk_people_only(world: &World) {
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
    let offered: Vec<String> = Subject::all(world).into_iter().map(|subject| subject.id).collect();
    let hidden: Vec<String> =
        commands(world, "").into_iter().filter(|id| !offered.contains(id)).collect();
    assert!(hidden.iter().any(|id| id == "agent.install") && hidden.iter().any(|id| id == "mcp"));

    let (mut plain, mut compact) =
        (world.mcp("--allow-power"), world.mcp("--allow-power --compact"));
    let (server, mut panel) = (world.serve("--yes --allow-power"), Panel::open(world));
    assert!(panel.command("agent install ").contains("is for people only"));
    for id in hidden {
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

/// A command that is let through fails there, as it finds no tmux server, no systemd and no logind.
fn with_every_system() -> World {
    let world = World::new();
    world
        .config("[services]\nwatch = ['x']\n")
        .stub("tmux", "echo 'no server running' >&2; exit 1")
        .dotfiles(&["zsh/.zshrc"]);
    world
}

#[test]
fn holds_for_dot_on_command_lines() {
    walk_command_lines(&with_every_system());
}

#[test]
fn holds_for_dot_over_mcp() {
    walk_mcp(&with_every_system());
    walk_people_only(&World::new());
}

#[test]
fn holds_for_every_class_and_kind_on_command_lines() {
    walk_command_lines(&World::of_specimen());
}

#[test]
fn holds_for_every_class_and_kind_over_mcp() {
    walk_mcp(&World::of_specimen());
    walk_people_only(&World::of_specimen());
}
