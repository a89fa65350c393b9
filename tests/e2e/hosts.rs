//! Other machines, each a world behind a real sshd.

use serde_json::json;

use crate::support::{World, assert_has, eventually};

/// A machine that `here` knows as `name`, with the item `x` pending.
fn machine(here: &World, name: &str) -> World {
    let there = World::new();
    there
        .custom("demo", "x", "echo updating; : >demo")
        .fixture(&format!("sshd admit {} {name}", here.path("").display()));
    here.config(&format!(
        "{}\n[hosts.{name}]\nssh = '{name}'\n",
        here.read("home/.config/dot/config.toml")
    ));
    there
}

#[test_with::executable(sshd)]
#[test]
fn runs_any_command_there_with_the_same_gate() {
    let here = World::new();
    let nas = machine(&here, "nas");
    assert_eq!(here.dot("--host nas --json").json()["count"], 1);
    assert_eq!(here.dot("up --check --host=NAS --json").step("demo")["state"], "planned");
    assert_has(here.dot("up --host nas").exits(0).stdout, &["[1/1] demo\n  updating\n"]);
    assert_eq!((nas.read("home/demo").as_str(), here.last_run()), ("", json!(null)));

    let odd = r#"a b'"; $(reboot) `reboot` \\ * --host é"#;
    let unknown =
        here.dot(&format!("--host nas docs --json -- {}", shlex::try_quote(odd).unwrap())).exits(1);
    assert_eq!(unknown.json()["error"], format!("there is no page `{odd}`"));
    for arguments in ["undo 1 --json", "exec power.reboot --yes", "exec doctor.fix"] {
        assert_eq!(
            here.dot(&format!("--host nas {arguments}")).exits(1).json()["code"],
            "needsConfirmation"
        );
    }
    assert_eq!(
        here.mcp("--host nas").call("history", json!({}))["runs"].as_array().unwrap().len(),
        4
    );
    assert_eq!(here.dot("--host nsa --json").json()["hint"], "did you mean `nas`?");
    here.dot("up --host all").exits(2);
}

#[test_with::executable(sshd, tmux)]
#[test]
fn the_picker_is_here_and_a_dropped_link_stops_nothing() {
    let here = World::new();
    let nas = machine(&here, "nas");
    nas.config("").custom(
        "first",
        "x",
        "echo begun; until [ -e go ]; do sleep 0.05; done; echo more; : >first",
    );
    nas.custom("left", "x", ": >left").custom("last", "x", ": >last");
    let terminal = here.terminal(100);
    terminal.run("dot up --host nas").shows("space ticks");
    terminal.press("Down Down Space Enter").shows("begun");
    here.sh("kill -9 $(cat $WORLD/ssh.last)");
    terminal.ends_with(1);
    nas.write("home/go", "");
    eventually("the run has ended", || nas.last_run()["state"] != "running");
    assert_eq!(
        (&nas.last_run()["state"], &nas.last_run()["origin"]),
        (&json!("done"), &json!("person"))
    );
    assert_eq!(["first", "last", "left"].map(|id| nas.read(&format!("home/{id}"))), ["", "", "x"]);
}

#[test_with::executable(sshd)]
#[test]
fn says_what_is_wrong_with_a_machine() {
    let here = World::new();
    let nas = machine(&here, "nas");
    let error = || here.dot("--host nas version --json").exits(1).json()["error"].take();
    nas.sh("mv $WORLD/bin/dot real");
    assert_eq!(error(), "nas has no dot");
    nas.stub("dot", "echo 'dot - graphviz version 2.43.0' >&2");
    assert_eq!(error(), "nas has no dot");
    nas.stub("dot", "echo dot 0.1.0");
    assert_has(error(), &["nas has an older dot"]);
    nas.sh("mkdir -p .cargo/bin; cp -P real .cargo/bin/dot");
    here.dot("--host nas version").exits(0);
    nas.sh("rm .cargo/bin/dot");
    here.config("hosts.nas.program = '~/real'").dot("--host nas version").exits(0);
    nas.fixture("sshd offline");
    assert_has(error(), &["cannot reach nas", "Connection refused"]);
}

#[test_with::executable(sshd)]
#[test]
fn all_is_one_document_in_which_an_unreachable_machine_has_failed() {
    let here = World::new();
    here.custom("own", "y", ":");
    let (nas, _pi) = (machine(&here, "nas"), machine(&here, "pi"));
    nas.dotfiles(&["a/.rc"]);
    let all = here.dot("--host all status --json").exits(0);
    assert_eq!(
        (&all.json()["count"], &all.part("groups", "nas")["pending"]),
        (&json!(4), &json!(["demo: x", "links: ~/.rc a"]))
    );
    assert_eq!(here.dot("updates status --host all --bar plain").stdout, "3 items\n");
    assert_eq!(here.dot("status --json").json()["count"], 1);

    nas.fixture("sshd offline");
    let all = here.dot("--host all --json").exits(0);
    assert_eq!(
        (
            &all.part("groups", "nas")["state"],
            &all.part("groups", "pi")["state"],
            &all.json()["count"]
        ),
        (&json!("failed"), &json!("pending"), &json!(4))
    );
    here.dot("refresh --host all").exits(1);
}

#[test_with::executable(sshd)]
#[test]
fn all_names_the_source_that_failed_on_a_machine() {
    let here = World::new();
    let nas = machine(&here, "nas");
    nas.sh("rm demo");
    assert_has(here.dot("status --host all").exits(0).stdout, &["Could not check nas (demo)."]);
    assert_has(here.dot("refresh --host all").exits(1).stdout, &["Could not check nas (demo)."]);
}

#[test_with::executable(sshd, "ansible-playbook")]
#[test]
fn the_ansible_role_checks_and_changes_truly() {
    let here = World::new();
    let nas = machine(&here, "nas");
    nas.fixture("base allow_python")
        .dotfiles(&["a/.rc", "a/.blocked"])
        .write("home/.blocked", "mine");
    let roles = format!("{}/packaging/ansible/roles", env!("CARGO_MANIFEST_DIR"));
    here.allow("ansible-playbook")
        .set("ANSIBLE_ROLES_PATH", roles)
        .set("ANSIBLE_PIPELINING", "1")
        .set("ANSIBLE_SSH_ARGS", "-C");
    here.write("home/play.yml", "- {hosts: all, gather_facts: false, roles: [{role: dot, dot_commands: [[up], [links, apply]]}]}");
    let play = |flags: &str| {
        here.sh(&format!("ansible-playbook -i nas, -e ansible_python_interpreter=python3 play.yml {flags} 2>&1 || :"))
    };
    assert_has(play("--check"), &["changed=1", "failed=0"]);
    assert_eq!((nas.read("home/demo").as_str(), nas.has("home/.rc")), ("x", false));
    assert_has(play(""), &["changed=1", "failed=0", "Run: dot links apply --replace"]);
    assert_eq!((nas.read("home/demo").as_str(), nas.has("home/.rc")), ("", true));
    for flags in ["--check", ""] {
        assert_has(play(flags), &["changed=0", "failed=0"]);
    }
    assert_has(play(r#"-e '{"dot_commands": [["man", "pages"]]}'"#), &["changed=1", "failed=0"]);
    nas.custom("broken", "x", "exit 3");
    assert_has(play(""), &["changed=0", "failed=1"]);
}

#[test_with::executable(sshd, tmux)]
#[test]
fn ctrl_c_is_no_dropped_link_and_a_dropped_panel_leaves_the_terminal_whole() {
    let here = World::new();
    let nas = machine(&here, "nas");
    nas.config("")
        .custom("slow", "x", "echo begun; until [ -e go ]; do sleep 0.05; done; : >slow")
        .dotfiles(&["a/.rc"]);
    let terminal = here.terminal(100);
    terminal.run("dot up -y --host nas").shows("begun");
    terminal.press("C-c").ends_with(130);

    terminal.enter("clear").tmux(&["clear-history"]);
    terminal.run("dot panel --host nas").shows("apply 2 items");
    terminal.press("a").shows("x stop");
    here.sh("kill $(cat $WORLD/ssh.last)");
    terminal.shows("goes on there");
    assert_eq!(
        terminal.tmux(&["display", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}"]),
        "001\n"
    );
    nas.write("home/go", "");
    eventually("the whole run is done", || nas.has("home/.rc"));
}
