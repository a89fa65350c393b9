use serde_json::{Value, json};

use crate::support::{World, assert_has};

#[test]
fn calls_need_the_token_and_our_own_host_and_origin() {
    let world = World::new();
    let server = world.serve("");
    let notice: Value =
        serde_json::from_str(&world.read("home/.local/state/dot/control-api.json")).unwrap();
    assert!(
        notice["baseUrl"] == server.ready["baseUrl"]
            && notice["updatedAtMs"].as_i64() > Some(1_700_000_000_000)
    );
    let (host, token) = (
        &format!("Host: {}", server.address()),
        &format!("Authorization: Bearer {}", server.token),
    );
    for path in ["POST /v1/version", "POST /mcp"] {
        for (headers, status) in [
            (&[host.as_str()][..], 401),
            (&[host, "Authorization: Bearer wrong"], 401),
            (&[token, "Host: evil.example"], 403),
            (&[token, "Host: 127.0.0.1.evil.example"], 403),
            (&[host, token, "Origin: http://evil.example"], 403),
            (&[host, token, "Origin: http://127.0.0.1:1"], 403),
            (&[host, token, "Origin: null"], 403),
        ] {
            assert_eq!(server.http(path, headers, "{}").0, status, "{path} {headers:?}");
        }
    }
    for (start, body, status) in [
        ("POST /v1/version", "", 200),
        ("POST /v1/history", "\u{feff}{\"limit\":1}\r\n", 200),
        ("POST /v1/history", "{\"limt\":1}", 400),
        ("POST /v1/history", "[", 400),
        ("POST /v1/updates.apply?check=true", "", 400),
        ("POST /v1/undo", "{\"run\":1}", 403),
        ("POST /v1/setup", "", 403),
        ("POST /v1/nope", "", 404),
        ("GET /v1/version", "", 405),
        ("POST /v1/version", &" ".repeat((4 << 20) + 1), 413),
    ] {
        assert_eq!(server.http(start, &[host, token], body).0, status, "{start}");
    }
    assert_eq!(server.tool("version", &json!({})), server.call("version", &json!({}))["result"]);
}

#[test_with::executable("mcp-conformance", node)]
#[test]
fn passes_the_official_scenarios_that_apply() {
    let world = World::new();
    let server = world.allow("node").allow("mcp-conformance").serve("");
    let script = format!("{}/tests/clients/conformance.cjs", env!("CARGO_MANIFEST_DIR"));
    let scenarios = [
        "server-initialize",
        "ping",
        "tools-list",
        "resources-list",
        "resources-subscribe",
        "resources-unsubscribe",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ];
    let said = world.sh(&format!(
        "node {script} {} {} {}",
        server.address(),
        server.token,
        scenarios.join(" ")
    ));
    assert_eq!(said.matches(", 0 failed").count(), scenarios.len(), "{said}");
    assert_has(said, &["Passed: 2/2"]);
}

#[test]
fn there_is_a_limit_to_the_sessions() {
    let world = World::new();
    let server = world.serve("");
    let headers = ["Content-Type: application/json", "Accept: application/json, text/event-stream"];
    let client = json!({"name": "tester", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    for _ in 0..256 {
        assert_eq!(server.post("/mcp", &headers, &hello).0, 200);
    }
    assert_eq!(server.post("/mcp", &headers, &hello).0, 503);
    assert_eq!(server.tool("version", &json!({}))["name"], "dot");
}

#[test]
fn a_batch_stops_when_its_replies_pass_the_limit() {
    let world = World::new();
    let items: String = (0..200).map(|n| format!("{n}{}\n", "x".repeat(150))).collect();
    let server = world.custom("many", &items, "").serve("");
    let commands = vec![json!({"command": "updates.status"}); 5000];
    let mut connection = world.connect(server.port);
    let reply =
        connection.exchange(&connection.message("engine.batch", json!({"commands": commands})));
    assert_has(&reply[..300], &["limit of 64 MiB"]);
    assert!(reply.len() < 65 << 20);
}
