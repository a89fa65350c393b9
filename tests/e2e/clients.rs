//! MCP clients that others wrote. `tests/install-programs` makes the two `…-with-mcp-sdk` commands.

use crate::support::{World, assert_has};

fn session(runner: &str, script: &str, era: &str) -> String {
    let world = World::new();
    world.custom("demo", "x", "echo waiting; until [ -e go ]; do sleep 0.05; done; : >demo");
    world.dotfiles(&["a/.rc"]).dot("links apply").exits(0);
    world
        .host(runner, &[&format!("{}/tests/clients/{script}", env!("CARGO_MANIFEST_DIR")), era])
        .exits(0);
    world.last_run()["origin"].to_string()
}

#[test_with::executable("node-with-mcp-sdk")]
#[test]
fn the_typescript_sdk_in_both_eras() {
    for era in ["legacy", "modern"] {
        assert_has(session("node-with-mcp-sdk", "session.cjs", era), &["mcp:typescript"]);
    }
}

#[test_with::executable("python-with-mcp-sdk")]
#[test]
fn the_python_sdk() {
    assert_has(session("python-with-mcp-sdk", "session.py", ""), &["mcp:"]);
}

#[test_with::executable(opencode)]
#[test]
fn opencode_connects_after_an_install() {
    let world = World::new();
    world
        .set("OPENCODE_DISABLE_AUTOUPDATE", "1")
        .set("OPENCODE_DISABLE_MODELS_FETCH", "1")
        .set("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1");
    world.dot("agent install opencode").exits(0);
    assert_has(world.host("opencode", &["mcp", "list"]).exits(0).stdout, &["dot", "connected"]);
    // OpenCode has added to the file meanwhile.
    world.dot("agent uninstall").exits(0);
    assert_has(world.host("opencode", &["mcp", "list"]).exits(0).stdout, &["No MCP servers"]);
}
