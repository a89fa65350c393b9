use serde_json::json;

use crate::support::{World, assert_has};

#[test]
fn the_manifest_has_the_agreed_shape() {
    let tools = World::new().dot("agent tools --json").exits(0).json();
    assert_eq!(tools.as_object().unwrap().len(), 1);
    let tool = |name: &str| {
        tools["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap().clone()
    };

    let mut apply = tool("updates_apply");
    assert_eq!(
        (
            &apply["input"]["properties"]["targets"]["type"],
            &apply["output"]["properties"]["steps"]["type"]
        ),
        (&json!("array"), &json!("array"))
    );
    apply
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !["description", "input", "output"].contains(&key.as_str()));
    let flag = |name, boolean: bool| json!({"key": name, "kind": "flag", "flag": name, "boolean": boolean, "variadic": !boolean});
    let expected = json!({
        "name": "updates_apply", "argv": ["updates", "apply", "--agent"], "access": "write", "alwaysAsk": false, "jobOnly": true,
        "pinned": false, "directory": false, "class": "write", "timeoutMillis": 10_800_000, "exitCodes": [0], "json": true,
        "params": [flag("targets", false), flag("security", true), flag("missing", true), flag("check", true), flag("force", true)],
    });
    assert_eq!(apply, expected);
    assert_eq!(
        (&tool("power_reboot")["argv"], &tool("updates_status")["pinned"]),
        (&json!(["power", "reboot", "--agent", "--yes"]), &json!(true))
    );
}

#[test]
fn a_harness_runs_a_long_tool_to_its_end() {
    let world = World::new();
    world.custom("a", "x", ": >a").custom("b", "x", ": >b").custom("c", "x", ": >c");
    for check in ["--check", "--check true"] {
        assert_eq!(
            world.dot(&format!("updates apply --agent {check} --json")).json()["check"],
            true
        );
    }
    assert_eq!(
        world
            .dot("updates apply --agent --targets a --check false --targets c --json")
            .exits(0)
            .json()["changed"],
        true
    );
    assert_eq!(
        (world.sh("cat a b c"), &world.last_run()["origin"]),
        ("x".to_owned(), &json!("code-mode"))
    );
}

#[test]
fn a_value_is_never_a_flag_and_nothing_else_is_taken() {
    let world = World::of_specimen();
    let echoed = world.dot("try echo --agent --words --yes --words --json --words -- --words '' --words a=b --json").exits(0).json();
    assert_eq!(echoed["words"], json!(["--yes", "--json", "--", "", "a=b"]));
    assert_eq!(
        world.dot("try ask --agent --words --yes --json").exits(1).json()["code"],
        "needsConfirmation"
    );
    for stray in ["loose", "--words a b", "--words a --yes", "--detach", "--help", "--check maybe"]
    {
        assert_eq!(
            world.dot(&format!("try long-ask --agent {stray} --json")).exits(2).json()["code"],
            "usage",
            "{stray}"
        );
    }
    assert!(!world.has("home/mark"));
}

#[test_with::executable(tsc, node)]
#[test]
fn the_declarations_satisfy_a_strict_compiler() {
    let world = World::new();
    world.allow("node").sh("dot agent tools --typescript >dot.d.ts");
    let compile = |body: &str| {
        world.write(
            "home/use.ts",
            format!("import * as dot from './dot';\nexport async function main() {{ {body} }}"),
        );
        world.host("tsc", &["--strict", "--noEmit", "use.ts"])
    };
    compile("const s = await dot.updates_status(); const n: number = s.count; await dot.updates_apply({targets: [s.groups[n].id], check: true});").exits(0);
    let wrong = compile(
        "await dot.jobs_wait({}); (await dot.status()).groups[0].error.length; (await dot.status()).groups[0].state == 'fine';",
    );
    assert_has(wrong.stdout, &["'id' is missing", "possibly 'null'", "no overlap"]);
}

#[test_with::executable(agentskills)]
#[test]
fn the_skills_are_valid() {
    let world = World::new();
    let skills: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/skills"))
        .unwrap()
        .map(|skill| skill.unwrap().path())
        .collect();
    assert!(skills.len() > 2);
    for skill in skills {
        world.host("agentskills", &["validate", skill.to_str().unwrap()]).exits(0);
    }
}
