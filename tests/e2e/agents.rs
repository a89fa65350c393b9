//! `agent install` and `agent uninstall`.

use serde_json::{Value, json};

use crate::support::{World, assert_has};

const CURSOR: &str = "home/.cursor/mcp.json";

fn json_at(world: &World, file: &str) -> Value {
    serde_json::from_str(&world.read(file)).unwrap()
}

#[test]
fn install_then_uninstall_gives_the_same_bytes() {
    let world = World::new();
    world
        .write("home/.claude.json", r#"{"numStartups":3,"mcpServers":{"other":{"url":"https://x/a//b"}}}"#)
        .write("home/.codex/config.toml", "# mine\r\nmodel = \"x\"\r\n\r\n[mcp_servers.other]\r\ncommand = \"y\" # keep")
        .write("home/.codex/AGENTS.md", "Be brief.")
        .write("home/dotfiles/gemini.json", "\u{feff}{ // settings\n\t\"theme\": \"dark\", /* why */\n\t\"mcpServers\": {\n\t},\n}\n")
        .write("home/.config/opencode/opencode.jsonc", "// nothing yet\n")
        .write("home/.config/Code/User/mcp.json", "")
        .stub("cursor", "")
        .sh("mkdir .gemini; ln -s ../dotfiles/gemini.json .gemini/settings.json; chmod 640 dotfiles/gemini.json");
    let before = world.snapshot();

    assert_eq!(
        world.dot("agent install --check --json").exits(0).json()["steps"]
            .as_array()
            .unwrap()
            .len(),
        6
    );
    assert_eq!((world.snapshot(), world.has("home/.local")), (before.clone(), false));
    world.dot("agent install").exits(0);
    let program = world.path("bin/dot");
    assert_eq!(
        json_at(&world, "home/.claude.json")["mcpServers"]["dot"],
        json!({"type": "stdio", "command": program, "args": ["mcp"], "env": {}})
    );
    assert_has(
        world.read("home/.codex/config.toml"),
        &["# keep\r\n\r\n[mcp_servers.dot]\r\n", "XDG_RUNTIME_DIR"],
    );
    assert_has(
        world.read("home/dotfiles/gemini.json"),
        &["{ // settings\n", "/* why */", "\"dot\""],
    );
    assert_has(world.read("home/.codex/AGENTS.md"), &["Be brief.\n\n<!-- dot -->"]);
    assert_has(
        world.sh("ls -l .gemini/settings.json dotfiles/gemini.json .cursor/mcp.json"),
        &["-> ../dotfiles", "-rw-r-----", "-rw-------"],
    );
    assert!(
        [
            "claude/rules/dot.md",
            "claude/skills/dot/SKILL.md",
            "copilot/skills/dot-updates/SKILL.md"
        ]
        .iter()
        .all(|file| world.has(&format!("home/.{file}")))
    );
    assert!(!world.has("home/.config/opencode/AGENTS.md"));

    assert_has(world.dot("agent install").exits(0).stdout, &["Already set up"]);
    world.dot("agent uninstall").exits(0);
    assert_eq!(world.snapshot(), before);
    assert_eq!(world.dot("agent uninstall --json").exits(0).json()["steps"], json!([]));
}

#[test]
fn a_file_that_is_not_safe_to_edit_is_left_alone_and_the_entry_is_printed() {
    for (spoil, said) in [
        (r#"echo '{"mcpServers": {"a":' >mcp.json"#, "does not parse"),
        (r#"echo '{"mcpServers": []}' >mcp.json"#, "not an object"),
        (
            r#"echo '{"mcpServers": {"dot": {"command": "graphviz-mcp"}}}' >mcp.json"#,
            "already there",
        ),
        ("ln -s gone mcp.json", "link to something that is gone"),
        ("echo {} >real; chmod 444 real; ln -s real mcp.json", "read-only"),
        (r"printf '\377\376{\0}\0' >mcp.json", "UTF-8"),
    ] {
        let world = World::new();
        world.sh(&format!("mkdir .cursor; cd .cursor; {spoil}"));
        let before = world.snapshot();
        let step = world.dot("agent install cursor --json").exits(1).step("cursor");
        assert_has(&step, &["needsYou", said, "mcpServers.dot", "command"]);
        world.dot("agent uninstall").exits(0);
        assert_eq!(world.snapshot(), before, "{spoil}");
    }
}

#[test]
fn what_others_have_added_or_edited_since_is_kept() {
    let world = World::new();
    world.dot("agent install Cursor codex").exits(0);
    let mut rewritten = json_at(&world, CURSOR);
    rewritten["mcpServers"]["other"] = json!({"command": "x"});
    world
        .write(CURSOR, rewritten.to_string())
        .write("home/.cursor/skills/dot/SKILL.md", "my own words");
    world.write(
        "home/.codex/config.toml",
        world.read("home/.codex/config.toml").replace(" = ", "=") + "[other]\na = 1\n",
    );

    assert_has(world.dot("agent install").exits(0).stdout, &["has been edited"]);
    assert_has(world.dot("agent uninstall").exits(0).stdout, &["which you have edited"]);
    assert_eq!(json_at(&world, CURSOR), json!({"mcpServers": {"other": {"command": "x"}}}));
    assert_eq!(world.sh("cat .cursor/skills/*/* .codex/config.toml"), "my own words[other]\na = 1");
}

#[test]
fn the_entry_names_the_stable_path_and_follows_a_move() {
    let world = World::new();
    world.set("XDG_STATE_HOME", world.path("home/state")).dot("agent install cursor").exits(0);
    assert_eq!(
        json_at(&world, CURSOR)["mcpServers"]["dot"]["env"]["XDG_STATE_HOME"],
        json!(world.path("home/state"))
    );
    world.sh("mkdir 'new bin'; ln -s $WORLD/bin/dot 'new bin'; './new bin/dot' agent install");
    assert_eq!(
        json_at(&world, CURSOR)["mcpServers"]["dot"]["command"],
        json!(world.path("home/new bin/dot"))
    );
    world.dot("agent uninstall").exits(0);
    assert!(!world.has("home/.cursor"));
}

#[test]
fn agents_may_share_one_file_of_rules() {
    let world = World::new();
    world.write("home/rules", "mine\n").sh(
        "mkdir .codex .gemini; ln -s ../rules .codex/AGENTS.md; ln -s ../rules .gemini/GEMINI.md",
    );
    world.dot("agent install codex gemini").exits(0);
    assert_eq!(world.read("home/rules").matches("<!-- dot -->").count(), 1);
    world.dot("agent uninstall").exits(0);
    assert_eq!(world.read("home/rules"), "mine\n");
}

#[test]
fn codexs_own_tables_under_our_entry_do_not_make_it_the_persons() {
    let world = World::new();
    world.write("home/.codex/config.toml", "model = 'x'\n").dot("agent install codex").exits(0);
    world.sh("printf '[mcp_servers.dot.tools.status]\\napproval_mode = \"approve\"\\n' >>.codex/config.toml");
    assert_has(world.dot("agent install codex").exits(0).stdout, &["Already set up"]);
    world.dot("agent uninstall codex").exits(0);
    assert_eq!(world.read("home/.codex/config.toml").trim(), "model = 'x'");
}

#[test]
fn codex_gets_its_rule_in_the_file_that_it_reads() {
    const OVERRIDE: &str = "home/.codex/AGENTS.override.md";
    let world = World::new();
    let has_rule = || {
        world.dot("agent install codex").exits(0);
        [OVERRIDE, "home/.codex/AGENTS.md"].map(|file| world.read(file).contains("<!-- dot -->"))
    };
    world.write(OVERRIDE, "\n");
    assert_eq!(has_rule(), [false, true]);
    world.write(OVERRIDE, "Be brief.\n");
    assert_eq!(has_rule(), [true, false]);
    world.write(OVERRIDE, world.read(OVERRIDE).replace("Be brief.", ""));
    assert_eq!(has_rule(), [false, true]);
}

#[test]
fn shared_skills_stay_until_the_last_agent_that_reads_them_goes() {
    const SKILL: &str = "home/.agents/skills/dot/SKILL.md";
    for install in ["dot agent install codex gemini", "dot setup codex; dot setup gemini"] {
        let world = World::new();
        let before = world.snapshot();
        world.sh(install);
        assert_has(world.dot("agent install").exits(0).stdout, &["Already set up"]);
        let entry = &json_at(&world, "home/.gemini/settings.json")["mcpServers"]["dot"];
        assert_eq!(entry["env"]["SSH_AUTH_SOCK"], "$SSH_AUTH_SOCK");
        world.dot("agent uninstall codex").exits(0);
        assert!(world.has(SKILL));
        world.dot("agent uninstall gemini").exits(0);
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
fn a_comment_beside_our_entry_outlives_it() {
    const CODEX: &str = "home/.codex/config.toml";
    let world = World::new();
    world.write(CODEX, "model = 'x'\n").dot("agent install codex").exits(0);
    world.write(CODEX, world.read(CODEX).replace("args =", "# ask before removing\nargs ="));
    world.dot("agent uninstall").exits(0);
    assert_eq!(world.read(CODEX), "model = 'x'\n# ask before removing\n");
}
