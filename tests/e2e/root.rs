//! Steps that need root, run by an ordinary user. sudo is a stub: the real one would give real power.

use serde_json::json;

use crate::support::{World, assert_has};

/// Keeps a ticket per terminal, as the real one does, and clears the environment.
const SUDO: &str = r#"
[ "$1" = -v ] && { printf 'Password:' >/dev/tty; read word </dev/tty; [ "$word" = right ] && touch ~/ticket; exit; }
[ "$1" = -n ] && [ -e ~/ticket ] && (: </dev/tty) 2>/dev/null || { echo 'sudo: a password is required' >&2; exit 1; }
shift
exec fakeroot -- "$@"
"#;

fn world() -> World {
    let mut world = World::with("apt");
    world.fixture("pacman").custom("mine", "x", ": >mine").stub("sudo", SUDO);
    world.drop_root();
    world
}

#[test_with::executable("dpkg-scanpackages", "repo-add", fakeroot)]
#[test]
fn with_nobody_to_ask_root_steps_are_left_and_the_rest_is_done() {
    let world = world();
    let up = world.dot("up --json").exits(0);
    assert_eq!(
        (&up.step("apt")["state"], &up.step("apt")["retry"]),
        (&json!("needsYou"), &json!("dot up apt"))
    );
    assert_eq!(up.step("mine")["state"], "done");
    assert_eq!(world.dot("up apt --json").exits(1).json()["code"], "needsYou");
    world.sh("rm $WORLD/bin/sudo $WORLD/bin/doas");
    assert_has(world.dot("up").exits(0).stdout, &["neither sudo nor doas"]);
}

#[test_with::executable("dpkg-scanpackages", "repo-add", fakeroot, tmux)]
#[test]
fn the_person_is_asked_once_and_told_why() {
    let world = world();
    let terminal = world.terminal(100);
    assert_has(
        terminal.run("dot up --yes").shows("Password:"),
        &["dot needs root to upgrade apt packages."],
    );
    let screen = terminal.enter("right").ends_with(0);
    assert_eq!(screen.matches("Password:").count(), 1);
    assert_has(screen, &["[1/3] apt", "[2/3] pacman", "[3/3] mine", "Changed 3 items"]);
}

#[test_with::executable("dpkg-scanpackages", "repo-add", fakeroot, tmux)]
#[test]
fn a_ticket_that_runs_out_is_asked_for_again_in_sight() {
    let world = world();
    world.write(
        "apt/root/etc/apt/apt.conf.d/expire",
        "DPkg::Post-Invoke { \"rm -f $HOME/ticket\"; };",
    );
    let terminal = world.terminal(100);
    terminal.run("dot up --yes").shows("Password:");
    terminal.enter("right").shows("dot needs root to upgrade pacman packages.\nPassword:");
    assert_has(
        terminal.enter("wrong").ends_with(0),
        &["sudo said no", "Changed 2 items", "1 step needs you"],
    );
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn what_apt_needs_is_set_after_doas_has_cleared_the_environment() {
    let mut world = World::new();
    world.fixture(
        "apt outdated demo 1.0 1.1 stable '' 'echo $DEBIAN_FRONTEND >$DPKG_ROOT/frontend'",
    );
    // Refuses unless the scratch root is passed on, so that this can never reach the real one.
    world.stub("doas", r#"shift; case "$*" in true | *APT_CONFIG=*) exec env -i PATH=$PATH fakeroot -- "$@";; esac; exit 9"#);
    world.sh("rm $WORLD/bin/sudo");
    world.drop_root();
    world.dot("up").exits(0);
    assert_eq!(world.read("apt/root/frontend"), "noninteractive\n");
}

/// As built without PAM: `-n` always fails, and with `persist` a ticket is good for one parent process.
const DOAS: &str = r#"
[ "$1" != -n ] || { echo 'doas: Authentication required' >&2; exit 1; }
if [ ! -e ~/ticket-$PPID ]; then
    (: </dev/tty) 2>/dev/null || { echo "$*" >>~/unanswered; echo 'doas: a tty is required' >&2; exit 1; }
    printf 'Password:' >/dev/tty; read word </dev/tty
    [ ! -e ~/persist ] || touch ~/ticket-$PPID
fi
exec fakeroot -- "$@"
"#;

fn world_with_doas() -> World {
    let world = World::with("apt");
    world.stub("doas", DOAS).sh("rm $WORLD/bin/sudo");
    world
}

#[test_with::executable("dpkg-scanpackages", fakeroot, tmux)]
#[test]
fn doas_without_pam_asks_once_and_its_step_is_captured() {
    let mut world = world_with_doas();
    world.write("home/persist", "");
    world.drop_root();
    let terminal = world.terminal(100);
    terminal.run("dot up --yes").shows("Password:");
    let screen = terminal.enter("right").ends_with(0);
    assert_eq!(screen.matches("Password:").count(), 1);
    assert_eq!(screen.matches("needs root").count(), 1);
    assert_has(world.read("home/.local/state/dot/logs/1/apt.log"), &["Setting up demo"]);
}

#[test_with::executable("dpkg-scanpackages", fakeroot, tmux)]
#[test]
fn doas_that_keeps_no_ticket_is_logged_in_to_only_once() {
    let mut world = world_with_doas();
    world.write("sysroot/etc/pam.d/doas", "");
    world.drop_root();
    let terminal = world.terminal(100);
    terminal.run("dot up --yes").shows("Password:");
    // The login, then apt's update and its upgrade.
    let screen = terminal.enter("right").enter("right").enter("right").ends_with(0);
    assert_eq!(screen.matches("Password:").count(), 3);
    assert!(!world.has("home/unanswered"), "PAM would count that as a wrong password");
}
