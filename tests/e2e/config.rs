use serde_json::json;

use crate::support::{World, assert_has};

const FILE: &str = "home/.config/dot/config.toml";
const SOURCE: &str = "[updates.custom.demo]\napply = 'touch ran'\n";

#[test]
fn a_broken_config_names_the_line_and_changes_nothing() {
    let world = World::new();
    for (text, said) in [
        ("[updates]\nskip = ['demo'", &["line 4"][..]),
        ("[updates]\nskipp = ['demo']", &["line 4", "unknown key `skipp`", "did you mean `skip`?"]),
        ("[Updates]", &["line 3", "did you mean `updates`?"]),
        ("aply = 'x'", &["line 3", "did you mean `apply`?"]),
        ("[updates]\nskip = ['demos']", &["line 4", "did you mean `demo`?"]),
        ("[updates]\nskip = 3", &["line 4", "expected a sequence"]),
        ("[updates]\nmax_age = 30", &["line 4", "like \"90s\""]),
        ("[updates]\nhold = ['typescript']", &["line 4", "GROUP:NAME"]),
        ("[updates]\nhold = ['apt:vim']", &["line 4", "sudo apt-mark hold vim"]),
        ("[updates]\nrepos = ['~/src/***']", &["line 4", "wildcards"]),
        ("[updates]\nrepos = ['~other/x']", &["line 4", "your own home"]),
        ("[updates.custom.NPM]\napply = ''", &["line 3", "is taken"]),
        ("[updates.custom.'a:b']\napply = ''", &["line 3", "letters, digits"]),
        ("[updates.custom.other]\ncheck = ''", &["line 3", "missing field `apply`"]),
        (&"#".repeat(1 << 20), &["limit of 1 MiB"]),
    ] {
        world.config(&format!("{SOURCE}{text}"));
        assert_has(world.dot("up --force").exits(1).stderr, said);
    }
    assert_has(
        world.write(FILE, [SOURCE.as_bytes(), b"title = 'caf\xe9'"].concat()).dot("up").stderr,
        &["line 3", "UTF-8"],
    );
    world.sh("rm .config/dot/config.toml; ln -s gone .config/dot/config.toml");
    assert_eq!(world.dot("up --json").exits(1).json()["code"], "config");
    assert!(!world.has("home/ran"));
}

#[test]
fn help_and_history_still_work_and_the_bar_shows_the_fault() {
    let world = World::new();
    world.config("quiet_hours = 'late'");
    for command in ["--help", "up --help", "history", "config path"] {
        world.dot(command).exits(0);
    }
    let status = world.dot("updates status --json").exits(0).json();
    assert_eq!(
        (&status["bar"]["text"], &status["groups"][0]["state"]),
        (&json!("!"), &json!("failed"))
    );
    assert_has(&status["bar"]["tooltip"], &["line 1"]);
    world.dot("updates refresh").exits(1);
}

#[test]
fn a_config_means_the_same_however_it_was_saved() {
    let clean = "[updates]\nmax_age = '1h'\nonly = ['demo']\n\n[updates.custom.demo]\ncheck = '''\necho one\necho two\n'''\napply = ''\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let typed = clean.replace("'1h'", "' 1 Hour'").replace("['demo']", "['Demo ']");
    let world = World::new();
    for saved in [
        clean.into(),
        clean.replace('\n', "\r\n").into(),
        format!("\u{feff}{clean}").into(),
        utf16,
        Vec::from(typed),
    ] {
        assert_eq!(world.write(FILE, saved).check("demo")["pending"], json!(["one", "two"]));
        assert_eq!(world.dot("config show --json").json()["settings"]["updates.max_age"], "1h");
    }
}

#[test]
fn only_and_skip_leave_sources_out() {
    let world = World::new();
    world.config("[updates]\nonly = ['a', 'b']\nskip = ['b']");
    for id in ["a", "b", "c"] {
        world.custom(id, "x", &format!(": >{id}"));
    }
    world.dot("up --force").exits(0);
    assert_eq!(world.sh("cat a b c"), "xx");
    assert_has(world.dot("up b").exits(1).stderr, &["the config leaves it out"]);
    let sources = world.dot("updates sources --json");
    assert_eq!(
        ["a", "b", "npm"].map(|id| sources.part("sources", id)["reason"].take()),
        [json!(null), json!("left out by the config"), json!("`npm` is not on PATH")]
    );
}

#[test_with::executable(tmux)]
#[test]
fn edit_opens_a_broken_config_and_checks_the_result() {
    let world = World::new();
    world.config("oops").stub("editor", r#"echo "$1" >"$2""#);
    let terminal = world.terminal(80);
    assert_has(
        terminal.run("EDITOR='editor [update]' dot config edit").ends_with(1),
        &["did you mean `updates`?"],
    );
    terminal.run("EDITOR='editor [updates]' dot config edit").shows("exit=0");
    assert_eq!(world.read(FILE), "[updates]\n");
}

#[test]
fn every_path_expands_alike() {
    let world = World::new();
    world
        .write("home/dots/a/rc", "")
        .write("home/bin/x", "")
        .set("DOTS", "dots")
        .sh("chmod +x bin/x");
    world.config(
        "links = {source = '${HOME}/$DOTS', target = '$XDG_CONFIG_HOME', packages = ['a']}
        updates.custom.mine = {when = '${TOOLS:-$HOME/bin}/x', check = 'echo a', apply = ':'}
        updates.custom.home = {when = '$HOME/bin/x', check = 'echo b', apply = ':'}",
    );
    world.dot("links apply").exits(0);
    assert_eq!(world.link("home/.config/rc"), "../dots/a/rc");
    assert_eq!(world.dot("updates refresh --json").json()["count"], 2);
}

#[test_with::executable(git, tmux)]
#[test]
fn a_variable_that_is_not_set_is_an_error_wherever_it_stands() {
    let world = World::new();
    world.allow("git").allow("tmux").write("home/dots/a/.rc", "");
    for (setting, command) in [
        ("links.source = '$NOPE/dots'", "links apply"),
        ("links = {source = 'dots', target = '$NOPE'}", "links apply"),
        ("updates.repos = ['$NOPE/*']", "up"),
        ("updates.custom.x = {when = '$NOPE/x', apply = 'touch ran'}", "up"),
        ("term.shell = '$NOPE/sh'", "term create-tab a"),
        ("term.server = '$NOPE/socket'", "term tabs"),
    ] {
        let before = world.config(setting).snapshot();
        let ran = world.dot(command).exits(1);
        assert_has(ran.stdout + &ran.stderr, &["uses $NOPE, which is not set"]);
        assert_eq!(world.snapshot(), before, "{setting}");
    }
}

#[test]
fn one_string_is_a_list_of_one() {
    let world = World::new();
    world.pretend_updates("a b", "").config(
        "links.packages = 'zsh'\n[updates]\nonly = 'rustup'\nhold = 'rustup:a'\npackages.npm = 'x'",
    );
    world.dot("updates hold rustup:b").exits(0);
    let settings = world.dot("config show --json").json()["settings"].take();
    assert_eq!(settings["links.packages"], json!(["zsh"]));
    assert_eq!(settings["updates.packages.npm"], json!(["x"]));
    assert_eq!(settings["updates.hold"], json!(["rustup:a", "rustup:b"]));
    assert_has(
        world.config("updates.prefetch = 'yes'").dot("up").exits(1).stderr,
        &["string \"yes\""],
    );
}
