//! Where a secret must not get to.

use serde_json::json;

use crate::support::{World, assert_has, eventually};
use crate::term::Tabs;

/// Every secret here has this in it.
const MARK: &str = "q7Zr4Kx9";

/// What a program might print: a token, a named variable, a login and a private key.
fn secrets() -> String {
    let random = [MARK, "Wm2Tb8Ld5Vn3Hs6Jy1Pc0GfAe4Ui"].concat();
    let key = ["OPENSSH", "PRIVATE KEY-----"].join(" ");
    [
        format!("using ghp_{random}"),
        format!("DB_PASSWORD={MARK}"),
        format!("password: {MARK}"),
        format!("https://me:a/{MARK}@host/x#access_token={MARK}"),
        format!("-----BEGIN {key}\n{random}{random}\n{random}\n-----END {key}"),
        "all done\n".to_owned(),
    ]
    .join("\n")
}

#[track_caller]
fn assert_hidden(shown: impl ToString) {
    let shown = shown.to_string();
    assert!(!shown.contains(MARK), "{shown}");
    assert_has(shown, &["using ***", "all done"]);
}

#[test]
fn what_a_step_or_a_check_prints_is_not_stored() {
    let world = World::new();
    world.write("secrets", secrets()).custom("loud", "x", "cat $WORLD/secrets; exit 1");
    let job = world.dot("up --detach --json").json()["job"]["id"].take();
    assert!(!world.job(&job).to_string().contains(MARK));
    assert_hidden(world.dot(&format!("jobs logs {job}")).stdout);

    world.config(
        "updates.custom.failing = {check = 'head -4 $WORLD/secrets >&2; exit 1', apply = ':'}",
    );
    assert_eq!(world.check("failing")["state"], "failed");
    assert_eq!(world.sh(&format!("grep -rla {MARK} . || :")), "");
}

#[test_with::executable(tmux)]
#[test]
fn an_agent_reads_a_tab_without_them() {
    let tabs = Tabs::of("bash");
    tabs.write("secrets", secrets());
    assert_hidden(tabs.run("cat $WORLD/secrets").0);
    assert_hidden(tabs.mcp("").call("term_read", json!({"tab": "work"})));
    assert_hidden(tabs.call("wait-for-text", json!({"tab": "work", "text": "all done"})));
    assert_hidden(tabs.sh("CLAUDECODE=1 dot term read work"));
    assert_has(tabs.dot("term read work").stdout, &[MARK]);
}

#[test_with::executable("private-systemd")]
#[test]
fn an_agent_reads_a_journal_without_them() {
    let world = World::with("systemd");
    let file = world.write("secrets", secrets()).path("secrets");
    world.fixture(&format!(
        "systemd unit loud.service 'ExecStart=/bin/tail -f -n 50 {}'",
        file.display()
    ));
    world.sh("systemctl --user start loud");
    eventually("the journal has it", || {
        world.dot("services logs loud").stdout.contains("all done")
    });
    assert_hidden(world.mcp("").call("services_logs", json!({"unit": "loud"})));
}

#[test]
fn a_diff_leaves_them_out() {
    let world = World::new();
    world.dotfiles(&["a/.rc", "a/.env"]).write("home/.rc", secrets());
    world
        .write("home/.env", format!("API_KEY={MARK}"))
        .write("home/.dotfiles/a/.env", "API_KEY=another1");
    let diff = world.dot("links apply --json").step("conflicts")["diff"].take();
    assert_hidden(&diff);
    assert_has(diff, &["~/.env differs only in a secret"]);
}

#[test]
fn adopt_refuses_each_kind_however_the_file_was_saved() {
    let world = World::new();
    world.dotfiles(&["a/.rc"]);
    for secret in secrets().splitn(5, '\n') {
        let text = format!("# mine\n{secret}\n");
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let late = "# nothing\n".repeat(120_000) + secret;
        for bytes in [text.into_bytes(), windows.into_bytes(), wide, late.into_bytes()] {
            let reply = world
                .write("home/.file", bytes)
                .dot("links adopt .file --package a --yes --json")
                .json();
            assert_eq!(reply["code"], "refused", "{secret}");
            assert!(!reply.to_string().contains(MARK));
        }
    }
    world.write("home/.file", "export GITHUB_TOKEN=$(pass show github)\n");
    world.write("home/.picture", b"\x89PNG\0\0\npass=x1y2z3\n");
    world.dot("links adopt .file .picture --package a --yes").exits(0);
}

#[test_with::executable(git)]
#[test]
fn an_agent_reviews_a_pull_without_them() {
    let world = World::with("git");
    world.config("updates.repos = ['src/*']").write("git/demo/notes", secrets());
    world.sh("cd $WORLD/git/demo; git add -A; git commit -qm notes");
    assert_hidden(world.dot("exec updates.review").stdout);
}

#[test_with::executable(tmux)]
#[test]
fn an_argument_cannot_read_a_variable() {
    let world = World::new();
    world.allow("tmux").dotfiles(&["a/.rc"]).set("PRIVATE", MARK);
    for call in [
        r#"term.create-tab '{"name":"x","cwd":"$PRIVATE"}'"#,
        r#"links.adopt '{"paths":["$PRIVATE"],"package":"a"}' --yes"#,
    ] {
        let reply = world.dot(&format!("exec {call}")).exits(1).stdout;
        assert!(!reply.contains(MARK), "{reply}");
    }
}
