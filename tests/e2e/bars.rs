//! `--bar`, `watch` and a click.

use std::io::{BufRead, BufReader};
use std::process::Child;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::support::{World, assert_has, eventually};

const NASTY: &str = "R&D <x> %{F-} #[fg=red]";

fn bar(world: &World, name: &str) -> String {
    world.dot(&format!("updates status --bar {name}")).exits(0).stdout
}

fn lines(watcher: &mut Child) -> impl FnMut() -> String + use<> {
    let mut output = BufReader::new(watcher.stdout.take().unwrap());
    move || {
        let mut waiting = [PollFd::new(output.get_ref(), PollFlags::IN)];
        assert!(
            !output.buffer().is_empty()
                || poll(&mut waiting, Some(&Timespec { tv_sec: 20, tv_nsec: 0 })) == Ok(1),
            "no line came"
        );
        let mut line = String::new();
        output.read_line(&mut line).unwrap();
        line.trim_end().to_owned()
    }
}

#[test]
fn each_bar_gets_its_own_form_and_a_name_is_only_text() {
    let world = World::new();
    world.custom("demo", NASTY, ": >demo");
    let waybar = json!({"text": "1", "alt": "updates", "tooltip": "demo\n  R&amp;D &lt;x&gt; %{F-} #[fg=red]", "class": "updates"});
    assert_eq!(bar(&world, "waybar"), format!("{waybar}\n"));
    assert_has(bar(&world, "omarchy"), &["R&D ‹x›", "\"class\":\"active\""]);
    assert_eq!(
        ["i3blocks", "polybar", "tmux", "plain"].map(|name| bar(&world, name)),
        ["1 update\n1\n", "1 update\n", "1 update\n", "1 update\n"]
    );

    world.dot("up").exits(0);
    assert_eq!(serde_json::from_str::<Value>(&bar(&world, "waybar")).unwrap()["text"], "");
    assert_eq!(
        ["omarchy", "i3blocks", "polybar", "tmux", "plain"].map(|name| bar(&world, name)).concat(),
        ""
    );
    assert_eq!(world.config("oops").dot("status --bar plain").exits(0).stdout, "config failed\n");
}

#[test]
fn watch_prints_at_the_start_and_on_each_change_and_leaves_with_its_reader() {
    let world = World::new();
    let mut watcher = world.custom("demo", "a", ": >demo").start("watch --bar plain");
    let mut next = lines(&mut watcher);
    assert_eq!(next(), "1 update");
    // The same findings again are no change.
    world.check("demo");
    world.write("home/demo", "a\nb\n").check("demo");
    assert_eq!(next(), "2 updates");
    world.write("sysroot/run/reboot-required", "");
    assert_eq!(next(), "2 updates, 1 reboot needed");
    world.sh("echo c >>demo; rm -r .cache || true");
    assert_eq!(next(), "3 updates, 1 reboot needed");

    let hour = |ahead| {
        (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(ahead))
            .strftime("%H:%M")
            .to_string()
    };
    world.write(
        "home/next",
        format!(
            "quiet_hours = '{}-{}'\n{}",
            hour(-1),
            hour(1),
            world.read("home/.config/dot/config.toml")
        ),
    );
    world.sh("mv next .config/dot/config.toml");
    assert_eq!(next(), "");
    drop(next);
    eventually("it has left", || watcher.try_wait().unwrap().is_some());
}

#[test]
fn watch_has_a_check_made_when_one_falls_due() {
    let world = World::new();
    let mut watcher = world
        .config("[updates]\nmax_age = '1s'")
        .custom("demo", "a", "")
        .start("updates watch --json");
    let mut next = lines(&mut watcher);
    assert_has(next(), &["\"count\":1"]);
    world.write("home/demo", "a\nb");
    assert_has(next(), &["\"count\":2"]);
    drop(next);
    watcher.wait().unwrap();
}

#[test_with::executable(tmux)]
#[test]
fn a_click_opens_a_terminal_that_outlives_the_bar_and_stays_after_a_failure() {
    let world = World::new();
    world.custom("bad", "x", "exit 1").allow("tmux").stub(
        "foot",
        r#"shift; sleep 0.5; echo "$NO_COLOR" >no-color; exec tmux -S $WORLD/tmux new-window "$@""#,
    );
    let terminal = world.terminal(80);
    let mut bar = world
        .host_command("setsid")
        .args(["sh", "-c", "dot open; touch clicked; sleep 100"])
        .spawn()
        .unwrap();
    eventually("it has clicked", || world.has("home/clicked"));
    kill_process_group(Pid::from_child(&bar), Signal::KILL).unwrap();
    bar.wait().unwrap();

    terminal.shows("What should run?");
    assert_has(terminal.press("Enter").shows("Press Enter to close"), &["1 step failed"]);
    assert_eq!(world.read("home/no-color"), "\n");
    assert_has(World::new().dot("open").exits(1).stderr, &["TERMINAL"]);
}

#[test_with::executable(tmux)]
#[test]
fn tmux_shows_the_count_after_setup() {
    for place in ["mv conf .tmux.conf", "ln -s conf .tmux.conf"] {
        let world = World::new();
        world.custom("demo", "a\nb", "").write("home/conf", "set -g status-right mine\n").sh(place);
        world.allow("tmux").dot("setup tmux").exits(0);
        let terminal = world.terminal(100);
        terminal.enter("TMUX= tmux -L inner new-session 'tmux source ~/.tmux.conf; sleep 20'");
        assert_eq!(terminal.shows("mine 2 updates").matches("2 updates").count(), 1);
        world.sh("tmux -L inner kill-server");
    }
}

#[test]
fn a_click_opens_the_panel_if_more_than_updates_needs_you() {
    let world = World::new();
    world.dotfiles(&["a/.rc"]).stub("foot", r#"echo "$@" >opened"#).dot("open").exits(0);
    eventually("the panel is opened", || world.read("home/opened").ends_with("dot panel\n"));
}

#[test_with::executable(tmux, opencode)]
#[test]
fn opencode_shows_the_count_after_setup() {
    let world = World::new();
    world
        .set("OPENCODE_DISABLE_AUTOUPDATE", "1")
        .set("OPENCODE_DISABLE_MODELS_FETCH", "1")
        .set("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1");
    world.custom("demo", "a\nb", "").allow("opencode").dot("setup footer").exits(0);
    world.terminal(120).enter("opencode").shows("2 updates");
}
