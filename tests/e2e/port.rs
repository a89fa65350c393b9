//! The control port.

use std::io::Read;

use serde_json::{Value, json};

use crate::support::{Connection, World, assert_has, eventually};

/// The one line that `text` gets before the connection is closed.
fn last_words(mut connection: Connection, text: &str) -> Value {
    let (line, mut rest) = (connection.exchange(text), String::new());
    connection.stream.read_to_string(&mut rest).unwrap();
    assert_eq!(rest, "");
    serde_json::from_str(&line).unwrap()
}

#[test]
fn has_a_fresh_private_key_that_goes_with_it() {
    let world = World::new();
    let (first, second) = (world.serve(""), world.serve(""));
    assert!(first.key.len() == 64 && first.key != second.key);
    assert_eq!(
        world.sh("cd .local/state/dot; ls -l control/* control-api.json | cut -c1-10 | sort -u"),
        "-rw-------"
    );
    let listening = std::fs::read_to_string("/proc/net/tcp").unwrap();
    assert_has(listening, &[&format!("0100007F:{:04X} 00000000:0000 0A", first.port)]);
    assert_has(
        world.dot(&format!("serve --control {}", first.port)).exits(1).stderr,
        &["cannot listen on 127.0.0.1"],
    );
    drop(first);
    assert_has(world.read("home/.local/state/dot/control-api.json"), &[&second.token]);
    drop(second);
    assert_eq!(world.sh("cd .local/state/dot; ls control; ls | grep api || :"), "");
    assert_has(
        world.set("DOT_CONTROL_PORT", "http").dot("serve").exits(2).stderr,
        &["DOT_CONTROL_PORT is `http`"],
    );
}

#[test]
fn a_stranger_gets_one_error_and_is_cut_off() {
    let world = World::new();
    let server = world.serve("");
    let connect = || world.connect(server.port);
    let ping = connect().message("app.ping", json!({}));
    for text in [
        ping.replace(&server.key, "wrong"),
        ping.replace(&server.key, &server.key[1..]),
        "{\"id\":7,\"method\":\"app.ping\"}\n".into(),
    ] {
        let reply = last_words(connect(), &(text + &ping));
        assert_eq!((&reply["id"], &reply["code"]), (&json!(7), &json!("refused")));
    }
    for text in [
        "POST / HTTP/1.1\r\nHost: x\r\n\r\n".to_owned(),
        "[]\n".to_owned(),
        "x".repeat((4 << 20) + 2),
    ] {
        assert_eq!(last_words(connect(), &(text + &ping))["code"], "usage");
    }
    let mut known = connect();
    assert_eq!(known.request("nope", json!({}))["code"], "notFound");
    assert_eq!(
        known.request("app.ping", json!({})),
        json!({"id": 7, "ok": true, "result": {"pong": true}})
    );
    assert_eq!(
        last_words(known, "{\"method\":\"app.ping\"}\n")["code"],
        "refused",
        "every request carries the key"
    );
}

#[test]
fn silent_connections_cannot_keep_others_out() {
    let world = World::new();
    let server = world.serve("");
    let mut patient = world.connect(server.port);
    patient.request("app.ping", json!({}));
    let silent: Vec<_> = (1..64).map(|_| world.connect(server.port)).collect();
    assert_eq!(last_words(world.connect(server.port), "")["code"], "busy");
    for mut connection in silent {
        assert_eq!(connection.exchange(""), "");
    }
    eventually("there is room", || {
        world.dot(&format!("exec version --connect {}", server.port)).code == Some(0)
    });
    assert_eq!(patient.request("app.ping", json!({}))["ok"], true);
}

#[test]
fn clients_go_through_the_server() {
    let world = World::new();
    world.custom("demo", "x", "echo $MARK >mark; : >demo");
    let server = world.set("MARK", "server").serve("");
    let dot = |arguments: &str| {
        world.set("MARK", "client").dot(&format!("{arguments} --connect {}", server.port))
    };
    assert_eq!(
        dot("commands --query updat --json").json(),
        world.dot("commands --query updat --json").json()
    );
    assert_eq!(dot("describe updates.apply").stdout, world.dot("describe updates.apply").stdout);
    assert_eq!(dot("exec updates.apply --check").json()["result"]["steps"][0]["state"], "planned");
    world.write("home/script", "{\"command\":\"updates.apply\"}\n");
    world.job(&dot("run script").exits(0).json()["result"]["job"]["id"]);
    assert_eq!(
        (world.read("home/mark").as_str(), &world.last_run()["origin"]),
        ("server\n", &json!("control"))
    );

    let mut agent = world.mcp(&format!("--connect {}", server.port));
    world.job(&agent.call("updates_apply", json!({"force": true}))["job"]["id"]);
    assert_eq!(world.last_run()["origin"], "mcp:tester");
    assert!(!json!(agent.tools()).to_string().contains("ui_click"));
    let port = server.port;
    drop(server);
    assert_has(agent.call("version", json!({})), &["cannot reach port"]);
    assert_has(
        world.dot(&format!("exec version --connect {port}")).exits(1).stdout,
        &["no dot of yours is on port"],
    );
}
