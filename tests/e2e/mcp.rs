use serde_json::{Value, json};

use crate::support::{Client, World, assert_has, eventually};

fn names(client: &mut Client) -> Vec<String> {
    client.tools().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
}

/// A source whose check waits for `~/go`, after leaving its process id in `~/pid`.
fn with_slow_check() -> World {
    let world = World::new();
    world.config("[updates.custom.slow]\ncheck = 'echo $$ >pid; until [ -e go ]; do sleep 0.05; done'\napply = ''");
    world
}

#[test]
fn it_introduces_itself_and_answers_as_the_cli_does() {
    let world = World::new();
    let cli = world.custom("demo", "x", "").dot("updates status --json").json();
    // No more of the environment than Codex passes on.
    world.write(
        "env",
        world
            .read("env")
            .lines()
            .filter(|line| line.starts_with("HOME=") || line.starts_with("PATH="))
            .collect::<Vec<_>>()
            .join("\n"),
    );
    let mut client = world.mcp("");
    assert_has(&client.hello["instructions"], &["jobs_wait", "check"]);
    assert_eq!(client.call("updates_status", json!({})), cli);
}

#[test]
fn errors_say_what_to_do_next() {
    let world = World::of_specimen();
    let mut client = world.mcp("");
    assert_has(client.call("histroy", json!({})), &["-32602", "did you mean `history`?"]);
    assert_has(client.call("history", json!({"limt": 1})), &["usage", "did you mean `limit`?"]);
    assert_has(client.call("try_power", json!({})), &["--allow-power"]);
    assert_has(
        world.mcp("--compact").call("execute", json!({"command": "try.ask"})),
        &["call the tool `try_ask`"],
    );
    assert_eq!(client.call("try_panic", json!({}))["code"], "internal");
    assert_eq!(client.call("version", json!({}))["name"], "dot");
}

#[test]
fn a_slow_call_blocks_no_other_and_reports_progress() {
    let world = with_slow_check();
    let mut client = world.mcp("");
    let slow = client
        .send("tools/call", json!({"name": "updates_refresh", "_meta": {"progressToken": "p"}}));
    eventually("it is checking", || world.has("home/pid"));
    assert_eq!(client.call("jobs_list", json!({})), json!({"jobs": []}));
    world.write("home/go", "");
    client.receive(|message| message["id"] == slow);
    assert_has(&client.others[0], &["notifications/progress", "Checked slow"]);
}

#[test]
fn a_cancel_or_a_closed_input_ends_the_check_behind_a_call() {
    for cancels in [true, false] {
        let world = with_slow_check();
        let mut client = world.mcp("");
        let slow = client.send("tools/call", json!({"name": "updates_refresh"}));
        eventually("it is checking", || world.read("home/pid").ends_with('\n'));
        if cancels {
            client.notify("notifications/cancelled", json!({"requestId": slow}));
        } else {
            drop(client.server.stdin.take());
            eventually("the server has left", || client.server.try_wait().unwrap().is_some());
        }
        eventually("the check is gone", || {
            world.sh("grep -s ') [^Z]' /proc/$(cat pid)/stat || true").is_empty()
        });
    }
}

#[test]
fn the_flags_narrow_the_list() {
    let world = World::new();
    assert_eq!(names(&mut world.mcp("--only power")), ["power_status"]);
    let updates = names(&mut world.mcp("--only updates"));
    assert!(
        updates.iter().all(|name| name.starts_with("updates_") || name.starts_with("jobs_"))
            && updates.contains(&"jobs_wait".to_owned())
    );
    assert_eq!(
        world.mcp("--compact --only power").call("execute", json!({"command": "updates.status"}))["code"],
        "refused"
    );
    assert_has(world.dot("mcp --only update").exits(2).stderr, &["did you mean `updates`?"]);

    let mut compact = world.mcp("--compact --read-only");
    assert_eq!(names(&mut compact), ["list_commands", "describe_command", "execute", "batch"]);
    assert!(Value::from(compact.tools()).to_string().len() < 4000);
    assert!(
        compact.call("list_commands", json!({}))["commands"]
            .as_array()
            .unwrap()
            .iter()
            .all(|command| command["class"] == "read")
    );
    assert_eq!(
        compact.call("describe_command", json!({"command": "jobs.wait"}))["input"]["required"],
        json!(["id"])
    );
}

#[test]
fn a_large_result_is_cut_and_says_where_the_rest_is() {
    let world = World::new();
    let mut client = world
        .custom("many", &(0..5000).map(|n| format!("item{n} 1 -> 2\n")).collect::<String>(), "")
        .mcp("");
    let status = client.call("updates_status", json!({}));
    assert!(status.to_string().len() < 10_000 && status["count"] == 5000);
    assert_has(&status["omitted"], &["of 5000 in .groups[0].items", "dot://results/1"]);
    assert_has(client.request("resources/read", json!({"uri": "dot://results/1"})), &["item4999"]);
}

#[test]
fn status_and_the_manual_are_resources() {
    let world = World::new();
    let mut client = world.custom("demo", "x", ": >demo").mcp("");
    assert_has(
        client.request("resources/list", json!({})),
        &["\"dot://status\"", "dot://status/updates", "dot://docs/updates"],
    );
    assert_has(
        client.request("resources/read", json!({"uri": "dot://docs/updates"})),
        &["# Updates"],
    );
    assert_has(
        client.request("resources/read", json!({"uri": "dot://status/updates"})),
        &["demo:x"],
    );
    assert_eq!(
        client.request("resources/read", json!({"uri": "dot://docs/../Cargo"}))["error"]["code"],
        -32002
    );

    client.request("resources/subscribe", json!({"uri": "dot://status/updates"}));
    world.dot("up").exits(0);
    let change = client.receive(|message| message["method"] == "notifications/resources/updated");
    assert_eq!(change["params"]["uri"], "dot://status/updates");
}

#[test]
fn answers_that_are_not_read_do_not_pile_up() {
    let world = World::new();
    let mut client = world.mcp("");
    let requests: Vec<u64> = (0..300).map(|_| client.send("tools/list", json!({}))).collect();
    // Reading one is far slower than asking for one, so without a limit nearly all would be held at once.
    for id in requests {
        assert!(client.receive(|reply| reply["id"] == id)["result"]["tools"].is_array());
    }
    let peak = world.sh(&format!("grep VmHWM /proc/{}/status | tr -cd 0-9", client.server.id()));
    assert!(peak.parse::<u64>().unwrap() < 120 << 10, "{peak} KiB");
}
