//! `dot term`, on real tmux.

use std::ops::Deref;

use serde_json::{Value, json};

use crate::support::{Ran, World, assert_has, eventually};

/// A world with a tab called `work`, whose server ends with it.
pub(crate) struct Tabs(World);

impl Tabs {
    pub(crate) fn of(shell: &str) -> Self {
        Tabs::starting_with(shell, "")
    }

    /// `startup` is the shell's own start-up file.
    pub(crate) fn starting_with(shell: &str, startup: &str) -> Self {
        let tabs = Tabs::before_the_first(shell, startup);
        tabs.dot("term create-tab work").exits(0);
        tabs
    }

    pub(crate) fn before_the_first(shell: &str, startup: &str) -> Self {
        let world = World::new();
        world.allow("tmux").set("SHELL", which::which(shell).unwrap()).write("home/.zshrc", "");
        match shell {
            "bash" => world.write("home/.bashrc", format!("PS1='$ '\n{startup}")),
            "zsh" => world.allow("zsh").write("home/.zshrc", startup),
            _ => world.allow("fish").write("home/.config/fish/config.fish", startup),
        };
        Tabs(world)
    }

    /// The result of a call, also of one that failed with a result.
    #[track_caller]
    pub(crate) fn call(&self, command: &str, params: Value) -> Value {
        let reply = self.feed(&format!("exec term.{command} - --yes"), params.to_string()).json();
        reply.get("result").unwrap_or(&reply).clone()
    }

    #[track_caller]
    pub(crate) fn run(&self, text: &str) -> (Value, Value) {
        let ran = self.call("run", json!({"tab": "work", "text": text, "timeout": 15}));
        (ran["output"].clone(), ran.get("exitCode").unwrap_or(&ran).clone())
    }

    pub(crate) fn screen(&self) -> String {
        self.dot("term read work").exits(0).stdout
    }

    pub(crate) fn tmux(&self, arguments: &str) -> String {
        self.sh(&format!("cd .local/state/dot/term; tmux -S socket {arguments}"))
    }
}

impl Deref for Tabs {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl Drop for Tabs {
    fn drop(&mut self) {
        self.sh("tmux -L own kill-server || true; cd .local/state/dot/term && tmux -S socket kill-server || true");
    }
}

fn runs_commands_in(shell: &str, set_variable: &str) {
    let tabs = Tabs::of(shell);
    let long = "x".repeat(6000);
    for (text, output, code) in [
        ("echo one; echo two", "one\ntwo", 0),
        ("sh -c 'echo no >&2; exit 7'", "no", 7),
        (set_variable, "", 0),
        ("cd /tmp # a comment", "", 0),
        ("echo $KEPT $PWD 'hi!there'", "yes /tmp hi!there", 0),
        ("printf 'no newline'", "no newline", 0),
        ("echo a\necho 'b\n\tc'\nfalse\n", "a\nb\n\tc", 1),
        (&format!("echo {long}"), &long, 0),
    ] {
        assert_eq!(tabs.run(text), (json!(output), json!(code)), "{text}");
    }
    if shell != "fish" {
        assert_eq!(tabs.run("cat <<END\n$KEPT;\nEND"), (json!("yes;"), json!(0)));
    }
    assert!(tabs.run("echo )").1.as_i64() > Some(0));
    assert_eq!(tabs.run("sleep 5 &").1, 0);
    assert_eq!(tabs.run("kill %1; wait; true").1, 0);
    assert!(["__dot", "7717"].iter().all(|clutter| !tabs.screen().contains(clutter)));
    assert_eq!(tabs.run("sleep 0.3; exit 3").1, 3);
    assert_has(tabs.call("run", json!({"tab": "work", "text": "true"})), &["has ended"]);
    assert_eq!(tabs.sh("grep -rls 'hi!there' . || true"), "");
}

#[test_with::executable(tmux, bash)]
#[test]
fn run_in_bash() {
    runs_commands_in("bash", "KEPT=yes");
}

#[test_with::executable(tmux, zsh)]
#[test]
fn run_in_zsh() {
    runs_commands_in("zsh", "KEPT=yes");
}

#[test_with::executable(tmux, fish)]
#[test]
fn run_in_fish() {
    runs_commands_in("fish", "set -g KEPT yes");
}

#[test]
fn without_tmux_it_is_disabled_with_the_reason() {
    let world = World::new();
    assert_has(world.dot("term tabs --json").exits(1).json(), &["disabled", "tmux"]);
    assert_has(world.dot("commands --query tabs").stdout, &["`tmux` is not on PATH"]);
}

#[test_with::executable(tmux)]
#[test]
fn selectors_go_in_order_and_never_by_prefix() {
    let tabs = Tabs::of("bash");
    let made =
        ["Job-Two", "twin", "TWIN"].map(|name| tabs.call("create-tab", json!({"name": name})));
    let renamed = |selector: &Value| {
        tabs.call(
            "rename-tab",
            json!({"tab": selector.to_string().trim_matches('"'), "name": "job-two"}),
        )
    };
    for selector in [&made[0]["ptyId"], &made[0]["id"], &json!("JOB-two")] {
        assert_eq!(renamed(selector)["id"], made[0]["id"]);
    }
    assert_eq!(tabs.call("focus", json!({"tab": "active"}))["title"], "work");
    tabs.dot("term focus job-two").exits(0);
    assert_eq!(renamed(&json!("active"))["id"], made[0]["id"]);

    for selector in ["job", "''"] {
        assert_has(
            tabs.dot(&format!("term close-tab {selector} --yes")).exits(1).stderr,
            &["there is no tab"],
        );
    }
    assert_has(
        tabs.dot("term read twin").exits(1).stderr,
        &[made[1]["id"].as_str().unwrap(), made[2]["id"].as_str().unwrap()],
    );
    for name in ["''", "7", "active", "a --cwd /not/there"] {
        assert_ne!(tabs.dot(&format!("term create-tab {name}")).code, Some(0));
    }
    tabs.dot("term close-tab job-two --yes").exits(0);
    assert_eq!(tabs.dot("term status --json").json()["tabs"], 3);
}

#[test_with::executable(tmux)]
#[test]
fn names_and_folders_are_only_text() {
    let tabs = Tabs::of("bash");
    let name = "-#(touch ran) #{pid} é;";
    tabs.write(&format!("home/{name}/file"), "");
    let tab = tabs.call("create-tab", json!({"name": name, "cwd": format!("~/{name}")}));
    assert_eq!((&tab["title"], &tab["cwd"]), (&json!(name), &json!(tabs.path("home").join(name))));
    tabs.call("rename-tab", json!({"tab": "work", "name": "#(touch ran)"}));
    assert_eq!(
        tabs.call("arrange", json!({"tabs": [name, "#(touch ran)"]}))["tabs"][1]["title"],
        "#(touch ran)"
    );

    let terminal = tabs.terminal(120);
    terminal.run("dot term attach").shows("─ #(touch ran)");
    tabs.tmux("detach-client -s dot");
    terminal.ends_with(0);
    assert_eq!(tabs.sh("ls ran ./*/ran 2>/dev/null || true"), "");
}

#[test_with::executable(tmux)]
#[test]
fn layouts_need_two_and_place_their_tabs() {
    let tabs = Tabs::of("bash");
    tabs.dot("term open-layout one").exits(2);
    let places = || {
        tabs.tmux("list-panes -a -f '#{>:#{window_panes},1}' -F '#{@dot-title}#{pane_at_left}#{pane_at_right}'").replace('\n', " ")
    };
    tabs.dot("term open-layout a b c d --layout grid").exits(0);
    assert_eq!(places(), "a10 b01 c10 d01");
    tabs.dot("term arrange d c b a --layout vertical").exits(0);
    assert_eq!(places(), "d11 c11 b11 a11");
    tabs.dot("term arrange work a b c").exits(0);
    assert_eq!(places(), "work10 a00 b00 c01");
}

#[test_with::executable(tmux)]
#[test]
fn send_types_exactly_those_bytes() {
    let tabs = Tabs::of("bash");
    tabs.call("run", json!({"tab": "work", "text": "echo go; cat >typed", "match": "go"}));
    let texts = ["select 1;", "-x", "Enter C-c #{pid} \\; 'é\"", &"y".repeat(20_000), "\n"];
    texts.iter().for_each(|text| {
        assert_eq!(tabs.call("send", json!({"tab": "work", "text": text}))["message"], "Typed.")
    });
    assert_has(tabs.dot("term key work Entr --yes").exits(2).stderr, &["did you mean `Enter`?"]);
    tabs.dot("term key work a space ';' enter Ctrl+D --yes").exits(0);
    eventually("it has all arrived", || tabs.read("home/typed") == texts.concat() + "a ;\n");
    assert!(!tabs.dot("history --limit 99 --json").stdout.contains("select"));
}

#[test_with::executable(tmux)]
#[test]
fn a_wait_matches_neither_the_echo_nor_old_text() {
    let tabs = Tabs::of("bash");
    tabs.run("echo READY");
    tabs.dot("term send work 'until [ -e go ]; do sleep 0.05; done; echo soon; echo READY' --yes")
        .exits(0);
    tabs.dot("term key work Enter --yes").exits(0);
    let early = tabs.dot("term wait-for-text work READY --timeout 0.5 --json").exits(1).json();
    assert_eq!((&early["state"], &early["output"]), (&json!("timeout"), &json!("")));

    let waiter = tabs.start("term wait-for-text work '^RE.DY$' --regex --json");
    tabs.write("home/go", "");
    assert_has(&Ran::of(waiter).exits(0).json()["output"], &[r"soon\nREADY"]);
    // It also counts if it came before the wait began.
    tabs.dot("term wait-for-text work READY --timeout 0").exits(0);
}

#[test_with::executable(tmux)]
#[test]
fn waits_run_out_with_the_output_so_far_and_notice_a_closed_tab() {
    let tabs = Tabs::of("bash");
    let ran = tabs.call(
        "run",
        json!({"tab": "work", "text": "bash -c 'trap exit INT; while :; do echo tick; sleep 0.05; done'", "timeout": 1}),
    );
    assert_has(&ran, &["timeout", r"tick\ntick"]);
    assert_eq!(
        tabs.call("wait-for-quiet", json!({"tab": "work", "quiet": 1.5, "timeout": 2}))["state"],
        "timeout"
    );
    tabs.dot("term key work C-c --yes").exits(0);
    assert_eq!(tabs.call("wait-for-quiet", json!({"tab": "work", "quiet": 0.3}))["state"], "quiet");

    tabs.dot("term create-tab other").exits(0);
    let waiters = ["run work 'touch began; sleep 100' --yes", "wait-for-text work never"]
        .map(|command| tabs.start(&format!("term {command} --json")));
    eventually("both are waiting", || {
        tabs.has("home/began") && tabs.tmux("list-clients").lines().count() == 2
    });
    tabs.dot("term close-tab work --yes").exits(0);
    waiters
        .into_iter()
        .for_each(|waiter| assert_eq!(Ran::of(waiter).exits(1).json()["state"], "dead"));
}

#[test_with::executable(tmux, python3, less)]
#[test]
fn a_repl_and_full_screen_programs_can_be_driven() {
    let tabs = Tabs::of("bash");
    tabs.allow("less").fixture("base allow_python");
    let run = |text: &str, pattern: Value| {
        tabs.call("run", json!({"tab": "work", "text": text, "match": pattern}))
    };
    assert_eq!(run("python3 -q", json!(">>>"))["state"], "matched");
    let answer = run("import time; time.sleep(1); print(6 * 7)", json!(">>>$"));
    assert_eq!((&answer["output"], &answer["exitCode"]), (&json!("42\n>>>"), &json!(null)));
    assert_has(run("exit()", json!(null)), &["quiet"]);

    run("seq 500 | less", json!("^9$"));
    assert_has(&run("/^444", json!("^450$"))["output"], &[r"444\n445"]);
    tabs.dot("term key work q --yes").exits(0);
    tabs.dot("term wait-for-quiet work --quiet 0.3").exits(0);

    // Takes an Enter that comes within 120 ms of text for part of a paste.
    let editor = "import os, time, tty\ntty.setraw(0); os.write(1, b'up')\nos.read(0, 99); t = time.time(); os.read(0, 99)\nos.write(1, b'submitted' if time.time() - t > 0.12 else b'pasted')";
    tabs.write("home/editor.py", editor);
    run("python3 editor.py", json!("^up"));
    assert_has(run("hello", json!("submitted|pasted")), &["submitted"]);
}

#[test_with::executable(tmux)]
#[test]
fn a_flood_gives_a_bounded_reply_and_can_be_paged_through() {
    let tabs = Tabs::of("bash");
    let ran = tabs.call("run", json!({"tab": "work", "text": "seq 100000"}));
    assert!(
        ran.to_string().len() < 9000
            && ran["truncated"] == true
            && ran["output"].as_str().unwrap().ends_with("\n100000")
    );
    assert_eq!(
        tabs.call("wait-for-text", json!({"tab": "work", "text": "^31415$", "regex": true}))["state"],
        "matched"
    );

    let page = tabs.call("read", json!({"tab": "work", "from": 1000, "lines": 5000}));
    let after = tabs.call("read", json!({"tab": "work", "from": page["next"], "lines": 1}));
    assert!(
        page["text"].as_str().unwrap().starts_with("1000\n1001") && page.to_string().len() < 9000
    );
    assert_eq!(after["text"], page["next"].to_string());
    tabs.run(&format!("echo {}", "w".repeat(400)));
    assert_has(tabs.screen(), &[&format!("\n{}\n", "w".repeat(400))]);
}

#[test_with::executable(tmux)]
#[test]
fn eight_tabs_are_driven_at_once_over_mcp_and_calls_on_one_take_turns() {
    let tabs = Tabs::of("bash");
    tabs.write("home/.bashrc", "sleep 0.3; while read -t 0.05; do :; done");
    let mut client = tabs.mcp("");
    let mut at_once = |tool: &str, arguments: &dyn Fn(usize) -> Value| -> Vec<Value> {
        let ids: Vec<u64> = (0..8)
            .map(|n| client.send("tools/call", json!({"name": tool, "arguments": arguments(n)})))
            .collect();
        ids.iter().map(|id| client.receive(|message| message["id"] == *id)["result"]["structuredContent"]["output"].clone()).collect()
    };
    let expected: Vec<Value> = (0..8).map(|n| json!(n.to_string())).collect();
    at_once("term_create_tab", &|n| json!({"name": format!("t{n}")}));
    // None can end until all have begun.
    let meet = |n| {
        format!(
            "touch here{n}; until [ $(ls here* | grep -c .) = 8 ]; do sleep 0.05; done; echo {n}"
        )
    };
    assert_eq!(
        at_once("term_run", &|n| json!({"tab": format!("t{n}"), "text": meet(n)})),
        expected
    );
    assert_eq!(
        at_once("term_run", &|n| json!({"tab": "work", "text": format!("echo {n}")})),
        expected
    );
}

#[test_with::executable(tmux)]
#[test]
fn presets_run_unasked_in_tabs_of_their_own() {
    let tabs = Tabs::of("bash");
    let mut client = tabs.config("[term.presets]\ntest = 'echo tested; (exit 4)'").mcp("");
    assert_eq!(client.call("term_presets", json!({}))["presets"][0]["name"], "test");
    for title in ["test", "test-2"] {
        let ran = client.call("term_preset_run", json!({"name": "test"}));
        assert_eq!(
            (&ran["tab"]["title"], &ran["output"], &ran["exitCode"]),
            (&json!(title), &json!("tested"), &json!(4))
        );
    }
    assert_eq!(
        client.call("term_preset_run", json!({"name": "test", "cwd": "/tmp"}))["code"],
        "needsConfirmation"
    );
}

#[test_with::executable(tmux)]
#[test]
fn the_persons_own_panes_and_the_callers_are_not_typed_into() {
    let tabs = Tabs::of("bash");
    assert_has(&tabs.run("dot term send work x --yes").0, &["the tab that this call comes from"]);

    tabs.config("[term]\nserver = 'own'")
        .sh("tmux -L own new-session -d -n mine 'echo private work; cat'");
    assert_has(tabs.dot("term wait-for-text mine private").exits(0).stdout, &["private work"]);
    for command in ["send mine x", "close-tab mine", "key active Enter"] {
        assert_eq!(
            tabs.dot(&format!("term {command} --yes --json")).exits(1).json()["code"],
            "refused"
        );
    }
    tabs.dot("term create-tab work").exits(0);
    assert_eq!(tabs.run("echo here"), (json!("here"), json!(0)));
    tabs.config("[term]\nserver = 'own'\nwrite_anywhere = true")
        .dot("term send mine x --yes")
        .exits(0);
}

#[test_with::executable(tmux)]
#[test]
fn the_tab_that_was_asked_about_is_the_one_acted_on() {
    let tabs = Tabs::of("bash");
    tabs.dot("term create-tab other").exits(0);
    let terminal = tabs.terminal(120);
    let answer_after_focus_moves = |command: &str, question: &str| {
        tabs.dot("term focus work").exits(0);
        terminal.run(&format!("dot term {command}")).shows(question);
        tabs.dot("term focus other").exits(0);
        terminal.enter("y");
    };
    answer_after_focus_moves("run active 'echo $DOT_TAB >where'", "in work (tab 0)?");
    let work = tabs.dot("term tabs --json").json()["tabs"][0]["id"].take();
    eventually("it has run", || tabs.read("home/where").ends_with('\n'));
    assert_eq!(tabs.read("home/where").trim(), work);
    terminal.ends_with(0);

    answer_after_focus_moves("close-tab active", "Close work");
    terminal.shows("Closed work.");
    assert_eq!(tabs.tmux("list-panes -a -F '#{@dot-title}'"), "other");
}

#[test_with::executable(tmux)]
#[test]
fn typed_text_is_on_no_command_line_and_stays_in_no_file() {
    let tabs = Tabs::of("bash");
    let tmux = which::which("tmux").unwrap();
    tabs.stub("tmux", &format!("echo \"$*\" >>~/argv; exec {} \"$@\"", tmux.display()));
    tabs.run("true hunter2");
    tabs.call("run", json!({"tab": "work", "text": "echo go; cat", "match": "go"}));
    tabs.call("run", json!({"tab": "work", "text": "hunter2"}));
    tabs.call("send", json!({"tab": "work", "text": "hunter2"}));
    tabs.call("key", json!({"tab": "work", "keys": ["§", "Enter"]}));
    eventually("it has all arrived", || tabs.screen().contains("hunter2\nhunter2§\nhunter2§"));
    assert_has(tabs.read("home/argv"), &["list-panes"]);
    assert_eq!(tabs.sh("grep -rls -e hunter2 -e § . || true"), "");
}

#[test_with::executable(tmux)]
#[test]
fn a_home_too_long_for_a_socket_address_has_tabs() {
    let tabs = Tabs::before_the_first("bash", "");
    let home = format!("home/{}", "h".repeat(120));
    tabs.write(&format!("{home}/.bashrc"), "").set("HOME", tabs.path(&home));
    assert_eq!(tabs.dot("term status --json").json()["running"], false);
    tabs.dot("term create-tab work").exits(0);
    let ran = tabs.run("echo here");
    tabs.dot("term close-tab work --yes").exits(0);
    assert_eq!(ran, (json!("here"), json!(0)));
}

#[test_with::executable(tmux)]
#[test]
fn old_preset_tabs_close_unless_they_are_in_use() {
    let tabs = Tabs::of("bash");
    tabs.config("[term.presets]\nquick = 'true'\nserver = 'sleep 100'\njob = 'sleep 100 &'\nused = 'true'\ntyped = 'true'");
    tabs.dot("term preset-run server --timeout 0").exits(1);
    for name in ["job", "used", "typed"] {
        tabs.dot(&format!("term preset-run {name}")).exits(0);
    }
    tabs.dot("term run used 'cd /' --yes").exits(0);
    tabs.dot("term send typed 'half a line' --yes").exits(0);
    for _ in 0..12 {
        tabs.dot("term preset-run quick").exits(0);
    }
    let titles = tabs.tmux("list-panes -a -F '#{@dot-title}'");
    assert_has(&titles, &["work", "server", "job", "used", "typed"]);
    assert!((7..=8).contains(&titles.matches("quick").count()), "{titles}");
}

#[test_with::executable(tmux)]
#[test]
fn there_is_a_limit_to_the_tabs() {
    let tabs = Tabs::of("bash");
    // With this, every pane counts as dot's.
    tabs.tmux("set-option -g @dot-shell cat");
    tabs.tmux(&"new-window -d cat - \\; ".repeat(126));
    assert_has(tabs.dot("term open-layout a b --json").exits(1).json(), &["busy", "128"]);
    tabs.dot("term create-tab last").exits(0);
    assert_has(tabs.dot("term create-tab more --json").exits(1).json(), &["busy", "128"]);
}

#[test_with::executable(tmux)]
#[test]
fn a_timeout_is_a_number_or_has_a_unit() {
    let tabs = Tabs::of("bash");
    for timeout in ["20", "20.5", "20s", "2m"] {
        tabs.dot(&format!("term wait-for-quiet work --quiet 10ms --timeout {timeout}")).exits(0);
    }
    for timeout in [json!(20), json!(20.5), json!("20s")] {
        let ran = tabs.call("run", json!({"tab": "work", "text": "true", "timeout": timeout}));
        assert_eq!(ran["state"], "exited");
    }
    for timeout in ["soon", "inf", "-1", "2d"] {
        tabs.dot(&format!("term run work 'touch ran' --yes --timeout={timeout}")).exits(2);
    }
    assert!(!tabs.has("home/ran"));
}

/// Each of these would go on for longer than a client waits.
#[test_with::executable(tmux)]
#[test]
fn over_mcp_a_call_that_does_not_end_is_answered_with_how_to_go_on() {
    let tabs = Tabs::of("bash");
    tabs.config("[updates.custom.hung]\ncheck = 'until [ -e go ]; do sleep 0.2; done; echo late'\napply = ''");
    let mut client = tabs.mcp("");
    let command = json!({"tab": "work", "text": "echo so far; sleep 1000", "timeout": 900});
    let run = client.send("tools/call", json!({"name": "term_run", "arguments": command}));
    let read = client.send("resources/read", json!({"uri": "dot://status/updates"}));

    let status = client.call("updates_status", json!({}));
    assert_has(status, &["timeout", "dot://results/1", "called again"]);
    assert_has(client.receive(|reply| reply["id"] == read), &["read it again"]);
    assert_has(client.receive(|reply| reply["id"] == run), &["so far", "wait-for-text"]);

    tabs.write("home/go", "");
    eventually("the answer has come", || {
        let result = client.request("resources/read", json!({"uri": "dot://results/1"}));
        result.to_string().contains("hung:late")
    });
}
