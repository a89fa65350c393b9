//! `commands`, `describe`, `exec`, `run` and `serve`.

use serde_json::{Value, json};

use crate::support::{World, assert_has};

const VERSION: &str = r#"{"command":"version"}"#;

fn oks(lines: &[Value]) -> Vec<bool> {
    lines.iter().map(|line| line["ok"].as_bool().unwrap()).collect()
}

#[test]
fn commands_are_found_and_described() {
    let world = World::new();
    let found = world.dot("commands --query 'WAIT job' --json").exits(0).json();
    assert_eq!(
        found["commands"]
            .as_array()
            .unwrap()
            .iter()
            .map(|command| &command["id"])
            .collect::<Vec<_>>(),
        ["jobs.wait"]
    );
    let described = world.dot("describe jobs.wait --json").exits(0).json();
    assert_eq!(
        (&described["input"]["required"], &described["input"]["properties"]["timeout"]["default"]),
        (&json!(["id"]), &json!(48))
    );
    assert_has(world.dot("describe jobs.wiat").exits(1).stderr, &["did you mean `jobs.wait`?"]);
}

#[test]
fn exec_answers_one_line_whatever_happens() {
    let world = World::new();
    world.custom("demo", "x", ": >demo");
    assert_eq!(world.dot("exec updates.status").exits(0).json()["result"]["count"], 1);
    assert_eq!(
        world.feed("exec updates.apply -", "\u{feff}{\"check\": true}\r\n").exits(0).json()["result"]
            ["steps"][0]["state"],
        "planned"
    );
    for (arguments, exit, said) in [
        ("history '{oops'", 2, "not a JSON object"),
        ("history '[]'", 2, "not a JSON object"),
        (r#"history '{"limt":1}'"#, 2, "did you mean `limit`?"),
        (r#"updates.apply '{"check":"yes"}'"#, 2, "must be of type boolean"),
        ("jobs.show", 2, "`id` is required"),
        ("updates.statsu", 1, "did you mean `updates.status`?"),
    ] {
        assert_has(
            world.dot(&format!("exec {arguments}")).exits(exit).json(),
            &["\"ok\":false", said],
        );
    }
    let job = world.dot("exec updates.apply").exits(0).json()["result"]["job"].take();
    assert_eq!(
        (&job["state"], &world.job(&job["id"])["result"]["changed"]),
        (&json!("running"), &json!(true))
    );
}

#[test]
fn run_names_a_bad_line_and_stops_there_unless_told_to_go_on() {
    let world = World::new();
    for bad in [
        "{oops",
        r#"["version"]"#,
        r#"{"command":"version","param":{}}"#,
        r#"{"command":"nope"}"#,
        r#"{"params":{}}"#,
    ] {
        let script = format!("{VERSION}\n\n{bad}\n{VERSION}\n");
        let lines = world.feed("run -", &script).exits(1).lines();
        assert_eq!(oks(&lines), [true, false]);
        assert_has(&lines[1]["error"], &["line 3"]);
        assert_eq!(
            oks(&world.feed("run - --keep-going", &script).exits(1).lines()),
            [true, false, true]
        );
    }
}

#[test]
fn a_script_means_the_same_however_it_was_saved() {
    let world = World::new();
    let utf16 = format!("\u{feff}{VERSION}\r\n{VERSION}\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [format!("\u{feff}{VERSION}\r\n \r\n\t{VERSION}").into_bytes(), utf16] {
        assert_eq!(
            oks(&world.write("home/script", saved).dot("run script").exits(0).lines()),
            [true, true]
        );
    }
    assert_has(
        world.feed("run -", b"\n{\"command\":\"caf\xe9\"}").exits(2).json(),
        &["line 2: not UTF-8"],
    );
}

#[test]
fn input_past_a_limit_is_refused_before_any_of_it_runs() {
    let world = World::new();
    let many = |count| format!("{VERSION}\n").repeat(count);
    assert_eq!(world.feed("run -", many(10_000)).exits(0).lines().len(), 10_000);
    assert_has(world.feed("run -", many(10_001)).exits(2).json(), &["10,000"]);
    assert_has(
        world.feed("run -", many(1) + &"x".repeat((4 << 20) + 1)).exits(2).json(),
        &["line 2", "4 MiB"],
    );
    assert_has(world.sh("yes | dot run - || true"), &["64 MiB"]);
    assert_has(world.sh("yes | dot exec version - || true"), &["4 MiB"]);
}

#[test]
fn serve_echoes_ids_and_outlives_bad_lines() {
    let batch = |keep_going| json!({"commands": [{"command": "nope"}, {"command": "version"}], "keepGoing": keep_going});
    let input = [
        json!({"id": "a", "method": "app.ping"}).to_string(),
        "x".repeat(9 << 20),
        "{oops".to_owned(),
        json!({"id": 4, "method": "app.pnig"}).to_string(),
        json!({"id": 5, "methd": "app.ping"}).to_string(),
        json!({"id": 6, "method": "engine.batch", "params": batch(false)}).to_string(),
        json!({"id": 7, "method": "engine.batch", "params": batch(true)}).to_string(),
        json!({"id": 8, "method": "engine.batch", "params": {"commands": vec![json!({"command": "version"}); 10_001]}}).to_string(),
        json!({"id": 9, "method": "engine.commands", "params": {"query": "suspend sleep"}}).to_string(),
        json!({"id": 10, "method": "app.version"}).to_string(),
    ];
    let lines = World::new().feed("serve", input.join("\r\n")).exits(0).lines();
    assert_eq!(
        Value::from_iter(lines.iter().map(|line| line["id"].clone())),
        json!(["a", null, null, 4, 5, 6, 7, 8, 9, 10])
    );
    for (line, said) in [
        (1, "line 2 is longer"),
        (2, "line 3"),
        (3, "app.ping"),
        (4, "methd"),
        (7, "10,000"),
        (8, "power.suspend"),
        (9, env!("CARGO_PKG_VERSION")),
    ] {
        assert_has(&lines[line], &[said]);
    }
    assert_eq!(
        [5, 6].map(|line| oks(lines[line]["result"]["results"].as_array().unwrap())),
        [vec![false], vec![false, true]]
    );
}
