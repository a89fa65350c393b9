//! Consent where the class of a call is not simply that of its command, and on a terminal.

use serde_json::json;

use crate::access::{listed, settled};
use crate::support::World;

#[test]
fn an_argument_that_raises_the_class_is_not_offered_and_not_a_way_round() {
    let world = World::of_specimen();
    let mut client = world.mcp("--allow-power");
    for name in ["try_write", "try_ask", "try_long_write", "try_long_ask"] {
        assert!(
            listed(&mut client, name).unwrap()["inputSchema"]["properties"]["harder"].is_null()
        );
        assert_eq!(client.call(name, json!({"harder": true}))["code"], "needsConfirmation");
    }
    world.dot("try ask --agent --yes --harder --json").exits(2);
    world.dot("try write --harder").exits(1);
    assert_eq!(
        world.dot(r#"exec try.ask '{"harder":true}' --yes"#).json()["code"],
        "needsConfirmation"
    );
    assert!(!world.has("home/mark"));
}

#[test]
fn undoing_a_run_needs_all_that_making_it_did() {
    let world = World::of_specimen();
    world.sh("dot try long-power --yes; dot agent install cursor; rm mark");
    let mut client = world.mcp("");
    for (params, code) in [
        (json!({"run": 1}), "needsConfirmation"),
        (json!({"run": 2}), "refused"),
        (json!({}), "usage"),
    ] {
        assert_eq!(settled(&world, client.call("undo", params))["code"], code);
    }
    assert_eq!((world.has("home/mark"), world.has("home/.cursor/mcp.json")), (false, true));
    world.sh("dot undo --yes; dot undo 1 --yes");
    assert_eq!(
        (world.read("home/mark"), world.has("home/.cursor")),
        ("undone\n".to_owned(), false)
    );
}

#[test_with::executable(tmux)]
#[test]
fn a_terminal_is_asked_and_an_agent_on_one_is_not() {
    let world = World::of_specimen();
    let terminal = world.terminal(80);
    terminal.run("dot try ask --agent; dot exec try.ask").ends_with(1);
    terminal.enter("dot try power").shows("Leave a mark? (y/N)");
    terminal.press("Enter").shows("not confirmed");
    assert!(!world.has("home/mark"));
    terminal.enter("dot try long-ask --detach").shows("Start `dot try long-ask`?");
    terminal.enter("y").shows("Job 1");
    assert_eq!((&world.job(&json!(1))["state"], world.has("home/mark")), (&json!("done"), true));
}
