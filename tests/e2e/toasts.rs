//! Toasts, against python-dbusmock's notification service on a private bus.

use crate::support::{Ran, World, assert_has, eventually};

fn world() -> World {
    let world = World::with("bus notifications");
    world.custom("demo", "R&D <x>", ": >demo");
    world
}

/// The toasts so far, once whatever is due has been shown.
fn toasts(world: &World) -> Vec<String> {
    world.dot("announce").exits(0);
    world.read("bus/notification_daemon").split(" Notify ").skip(1).map(str::to_owned).collect()
}

fn shown(world: &World) -> usize {
    world.read("bus/notification_daemon").matches(" Notify ").count()
}

#[test_with::executable(dbusmock, "dbus-daemon")]
#[test]
fn only_what_is_new_is_announced_and_once_however_many_bars_ask() {
    let world = world();
    for bar in (0..4).map(|_| world.start("updates status --bar waybar")).collect::<Vec<_>>() {
        Ran::of(bar).exits(0);
    }
    eventually("there is a toast", || shown(&world) > 0);
    world.check("demo");
    world.sh("mv demo away; dot updates refresh || mv away demo");
    world.check("demo");
    assert_eq!(toasts(&world).len(), 1);
    assert_has(&toasts(&world)[0], &["\"dot\" 0 ", "\"1 update\"", "R&amp;D &lt;x&gt;"]);

    world.write("home/demo", "R&D <x>\nnew").check("demo");
    eventually("there is another", || shown(&world) == 2);
    assert_has(&toasts(&world)[1], &["\"dot\" 1 ", "\"2 updates\" \"demo: new\""]);
}

#[test_with::executable(dbusmock, "dbus-daemon")]
#[test]
fn a_green_run_is_silent_and_what_comes_back_is_news() {
    let world = world();
    world.dot("up --timer").exits(0);
    assert_eq!(toasts(&world).len(), 0);
    for expected in [1, 2] {
        world.write("home/demo", "x").check("demo");
        assert_eq!(toasts(&world).len(), expected);
        world.dot("up").exits(0);
        assert_eq!(toasts(&world).len(), expected);
    }
}

#[test_with::executable(dbusmock, "dbus-daemon")]
#[test]
fn a_toast_waits_out_quiet_hours() {
    let world = world();
    let (config, hour) = (world.read("home/.config/dot/config.toml"), |ahead| {
        jiff::Timestamp::now() + jiff::SignedDuration::from_hours(ahead)
    });
    world
        .config(&format!(
            "quiet_hours = '{}-{}'\n{config}",
            hour(-1).strftime("%H:%M"),
            hour(1).strftime("%H:%M")
        ))
        .check("demo");
    assert_eq!(toasts(&world).len(), 0);
    world.config(&config).cached("demo");
    eventually("it is shown", || shown(&world) == 1);
}

#[test_with::executable(dbusmock, "dbus-daemon")]
#[test]
fn a_service_that_is_stuck_holds_nothing_up() {
    let world = world();
    let stuck = "string:import os, time; open(os.path.expanduser('~/stuck'), 'w'); time.sleep(20)";
    let method = [
        "string:org.freedesktop.Notifications",
        "string:GetCapabilities",
        "string:",
        "string:as",
        stuck,
    ];
    let send = [
        "--print-reply",
        "--dest=org.freedesktop.Notifications",
        "/org/freedesktop/Notifications",
        "org.freedesktop.DBus.Mock.AddMethod",
    ];
    world.host("dbus-send", &[&send[..], &method].concat()).exits(0);

    world.dot("updates refresh").exits(0);
    assert!(!world.has("home/.local/state/dot/announced.json"));
    eventually("it has given up", || {
        world.has("home/stuck") && world.has("home/.local/state/dot/announced.json")
    });
}
