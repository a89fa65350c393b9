//! The panel: driven through its control port as an agent would, and in a terminal as the person.

use serde_json::{Value, json};

use crate::support::{Connection, World, assert_has, eventually};

/// A panel with no terminal, which is closed with this.
pub(crate) struct Panel<'a> {
    world: &'a World,
    pub(crate) port: u64,
    pub(crate) link: Connection,
    field: String,
}

impl<'a> Panel<'a> {
    pub(crate) fn open(world: &'a World) -> Self {
        let port = world.dot("ui open --json").exits(0).json()["port"].as_u64().unwrap();
        let field = reference(&world.dot("ui click Commands").stdout, "textbox");
        world.connect(port).request("ui.click", json!({"ref": "e1"}));
        Panel { world, port, link: world.connect(port), field }
    }

    #[track_caller]
    fn ui(&self, arguments: &str) -> String {
        self.world.dot(&format!("ui {arguments}")).exits(0).stdout
    }

    /// Types a command line, and returns what the panel shows once it has ended.
    pub(crate) fn command(&mut self, line: &str) -> String {
        let steps = [
            ("ui.click", json!({"ref": "e5"})),
            ("ui.fill", json!({"ref": self.field, "text": line})),
            ("ui.press", json!({"key": "Enter"})),
            ("ui.wait", json!({})),
        ];
        let replies = steps.map(|(method, params)| self.link.request(method, params));
        assert!(replies.iter().all(|reply| reply["ok"] == true), "{line}: {replies:?}");
        replies[3]["result"]["outline"].as_str().unwrap().to_owned()
    }
}

impl Drop for Panel<'_> {
    fn drop(&mut self) {
        self.world.dot("ui close");
    }
}

fn reference(outline: &str, text: &str) -> String {
    let line = outline
        .lines()
        .find(|line| line.contains(text))
        .unwrap_or_else(|| panic!("no {text} in:\n{outline}"));
    line.split("[ref=").nth(1).unwrap().split(']').next().unwrap().to_owned()
}

#[test]
fn applies_what_is_ticked_and_streams_it() {
    let world = World::new();
    world
        .custom("slow", "x", "echo begun; until [ -e go ]; do sleep 0.05; done; : >slow")
        .custom("left", "y", ": >left");
    world
        .config(
            &(world.read("home/.config/dot/config.toml")
                + "[updates.custom.blind]\napply = 'touch blind'\n"),
        )
        .dotfiles(&["a/.one", "a/.two"]);
    let panel = Panel::open(&world);
    let outline = panel.ui("snapshot");
    assert_has(
        &outline,
        &["- tab \"Status 4\" [ref=e1] [selected]", "- checkbox \"~/.one + a\"", "a apply 5 items"],
    );
    for text in ["● left", "? blind", "~/.two"] {
        panel.ui(&format!("click {}", reference(&outline, text)));
    }
    panel.ui("click 'apply 2 items'");
    assert_has(panel.ui("wait begun"), &["[agent] dot up", "[1/1] slow", "x stop"]);
    assert_has(world.dot("ui wait --timeout 0").exits(1).stderr, &["still running"]);
    world.write("home/go", "");
    assert_has(panel.ui("wait"), &["Run 1 in history", "Run 2 in history"]);
    assert_eq!(["slow", "left"].map(|id| world.read(&format!("home/{id}"))), ["", "y"]);
    assert_eq!(
        ["blind", ".one", ".two"].map(|name| world.has(&format!("home/{name}"))),
        [false, true, false]
    );

    panel.ui("press Escape");
    assert_eq!(
        reference(&panel.ui("wait 'Status 2'"), "~/.two"),
        reference(&outline, "~/.two"),
        "a ref stays its control's"
    );
    assert_has(
        world.dot(&format!("ui click {}", reference(&outline, "~/.one"))).exits(1).stderr,
        &["has no control"],
    );
}

#[test]
fn shows_what_others_do_and_marks_the_agents() {
    let world = World::new();
    world.custom("demo", "x", ": >demo").dotfiles(&["a/.rc"]);
    let panel = Panel::open(&world);
    world.dot("links apply").exits(0);
    let mut agent = world.mcp("");
    world.job(&agent.call("updates_apply", json!({}))["job"]["id"]);
    panel.ui("wait '[agent] #2 dot up · done · just now, by mcp:tester'");
    panel.ui("wait --gone 'Status 1'");
    assert_has(
        panel.ui("click History"),
        &["row \"[agent] #2 dot up", "row \"#1 dot links apply", "links:~/.rc a"],
    );
    assert_has(panel.ui("click Jobs"), &["[agent] #1 dot up · done"]);
}

#[test]
fn injected_input_can_neither_approve_nor_undo() {
    let world = World::new();
    world.dotfiles(&["a/.rc"]).sh("dot links apply; dot inbox propose links.remove --reason tidy");
    let mut panel = Panel::open(&world);
    panel.ui("wait 'Inbox 1'");
    for (tab, row, key, said) in [
        ("Inbox", "#1", "a", "for people only"),
        ("Inbox", "#1", "x", "for people only"),
        ("History", "#1 dot links apply", "u", "needs confirmation"),
    ] {
        let outline = panel.ui(&format!("click {tab}"));
        panel.ui(&format!("click {}", reference(&outline, row)));
        panel.ui(&format!("press {key}"));
        assert_has(panel.ui("wait"), &[said]);
        panel.ui("press y");
    }
    assert_has(panel.command("undo 1 --yes"), &["takes no `--yes`"]);
    assert!(world.has("home/.rc") && world.dot("inbox status --json").json()["count"] == 1);
    assert_eq!(
        (&world.last_run()["state"], &world.last_run()["origin"]),
        (&json!("refused"), &json!("ui"))
    );
}

#[test]
fn pictures_keep_outside_text_as_text() {
    let world = World::new();
    world.custom("demo", "<b>&\u{1b}[31m漢字", ":");
    let mut panel = Panel::open(&world);
    let clock = panel.link.request("app.clock", json!({"advance": "3h 1m"}));
    assert_eq!(clock["result"]["pinned"], true);
    assert_has(
        panel.ui("screenshot"),
        &[" dot  Status 1  Inbox", "[x]   <b>&漢字\n", "Checked 3 h ago."],
    );
    assert_has(panel.ui("screenshot --annotate"), &["─e1─", "e8"]);
    let svg = panel.ui("screenshot --svg");
    assert!(
        svg.starts_with("<svg")
            && svg.contains("#7fd17f")
            && svg.contains("&lt;b&gt;&amp;漢字")
            && !svg.contains('\u{1b}'),
        "{svg}"
    );
}

#[test]
fn an_agent_gets_tools_for_it() {
    let world = World::new();
    let mut panel = Panel::open(&world);
    let mut agent = world.mcp(&format!("--connect {}", panel.port));
    assert_eq!(agent.call("ui_press", json!({"key": ":"}))["tab"], "commands");
    let outline = agent.call("ui_snapshot", json!({}))["outline"].take();
    let field = reference(outline.as_str().unwrap(), "textbox");
    assert_has(
        agent.call("ui_fill", json!({"ref": field, "text": "need reboot"})),
        &["power status read"],
    );
    agent.call("ui_press", json!({"key": "Enter"}));
    assert_has(agent.call("ui_wait", json!({})), &["No reboot is needed"]);
    assert_has(panel.link.request("app.logs", json!({})), &["dot power status: done"]);
    let tools = |flags: &str| {
        world
            .mcp(&format!("--connect {} {flags}", panel.port))
            .tools()
            .iter()
            .filter(|tool| tool["name"].as_str().unwrap().starts_with("ui_"))
            .count()
    };
    assert_eq!((tools(""), tools("--read-only")), (6, 3));
}

#[test]
fn closes_and_takes_its_key_along() {
    let world = World::new();
    assert_has(world.dot("panel").exits(1).stderr, &["needs a terminal"]);
    let panel = Panel::open(&world);
    assert_eq!(world.dot("ui open --json").json()["port"], panel.port);
    panel.ui("close");
    eventually("its files have gone", || world.sh("ls .local/state/dot/control").is_empty());
    assert_has(world.dot("ui snapshot").exits(1).stderr, &["no panel is open"]);
}

#[test_with::executable(tmux)]
#[test]
fn the_person_picks_confirms_and_approves_with_keys_and_mouse() {
    let world = World::new();
    world.dotfiles(&["a/.one", "a/.two"]).set("DOT_CONTROL_PORT", "0");
    let terminal = world.terminal(80);
    terminal.record().run("dot panel").shows("apply 2 items");
    let port = world.sh("ls .local/state/dot/control").trim_end_matches(".key").parse().unwrap();
    let mut agent = world.connect(port);
    let frames = |agent: &mut Connection| {
        agent.request("app.stats", json!({}))["result"]["frames"].as_u64().unwrap()
    };
    let before = frames(&mut agent);

    // A click on the fourth line, which is ~/.one.
    terminal.tmux(&["send-keys", "-l", "\u{1b}[<0;12;4M\u{1b}[<0;12;4m"]);
    terminal.shows("apply 1 item");
    terminal.press("a").shows("Run 1 in history");
    assert_eq!(
        (world.has("home/.one"), world.has("home/.two"), &world.last_run()["origin"]),
        (false, true, &json!("person"))
    );
    assert!(frames(&mut agent) > before);

    terminal.press(":").enter("links apply").shows("run what is ticked");
    terminal.press("Enter").shows("Run 2 in history");
    world.dot("inbox propose links.remove --reason tidy").exits(0);
    terminal.press("2").shows("tidy");
    terminal.press("a").shows("y yes");
    for (method, params) in [
        ("ui.press", json!({"key": "y"})),
        ("ui.click", json!({"ref": "yes"})),
        ("ui.press", json!({"key": "Escape"})),
    ] {
        assert_eq!(agent.request(method, params)["code"], "refused");
    }
    assert!(world.has("home/.one"));
    terminal.press("y").shows("Changed 2 items");
    terminal.press("4").shows("#5 dot links remove · done");
    terminal.press("Home").shows("u undo");
    terminal.press("u").shows("run what is ticked");
    terminal.press("Down Space Enter").shows("Changed 1 item");
    assert_eq!(world.sh("ls -A | grep -c -e one -e two"), "1");

    terminal.press("q").ends_with(0);
    assert_eq!(world.sh("ls .local/state/dot/control"), "");
    let raw = world.read("home/raw");
    assert!(raw.contains("\u{1b}[32m") && !raw.contains("38;5;") && !raw.contains("38;2;"));
}

#[test_with::executable(tmux)]
#[test]
fn lends_its_terminal_and_sees_a_step_out_when_that_goes() {
    let world = World::new();
    world.custom("asks", "x", "printf 'name? '; read name; echo $name >name; : >asks").custom(
        "slow",
        "x",
        "touch begun; until [ -e go ]; do sleep 0.05; done; : >slow",
    );
    world.config(
        &world
            .read("home/.config/dot/config.toml")
            .replace("check = 'cat asks'", "check = 'cat asks'\nattended = true"),
    );
    let terminal = world.terminal(80);
    terminal.run("dot panel --control 0").shows("apply 2 items");
    terminal.press("a").shows("name?");
    terminal.enter("me").shows("[2/2] slow");
    eventually("it has begun", || world.has("home/begun"));
    drop(terminal);
    world.write("home/go", "");
    eventually("the panel has gone", || world.sh("ls .local/state/dot/control").is_empty());
    let states: Vec<Value> = world.last_run()["steps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| step["state"].clone())
        .collect();
    assert_eq!(
        (world.read("home/name").as_str(), json!(states)),
        ("me\n", json!(["done", "done"]))
    );
}

#[test_with::executable(tmux)]
#[test]
fn what_an_agent_has_set_up_or_a_paste_is_not_taken_for_the_persons() {
    let world = World::new();
    world.custom("slow", "x", "echo begun; until [ -e go ]; do sleep 0.05; done; : >slow");
    let terminal = world.terminal(100);
    terminal.run("dot panel --control 0").shows("apply 1 item");
    let port = world.sh("ls .local/state/dot/control").replace(".key", "");
    terminal.tmux(&["set-buffer", "again", ";", "paste-buffer", "-p"]);
    world.sh(&format!("dot ui press : --connect {port}; dot ui fill 'dot ' 'agent install claude' --connect {port}"));
    terminal.shows("[agent] has sent input");
    terminal.press("Enter").shows("Run `dot agent install claude` as yourself?");
    terminal.press("n").shows("not confirmed");
    assert_eq!((world.has("home/.claude"), world.last_run()), (false, json!(null)));

    terminal.press("1 a").shows("for slow:x as yourself?");
    terminal.press("y").shows("begun");
    assert_has(
        world.dot(&format!("ui press x --connect {port}")).exits(1).stderr,
        &["only they can stop it"],
    );
    world.write("home/go", "");
    terminal.shows("Changed 1 item");
}
