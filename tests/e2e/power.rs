//! Power commands, against python-dbusmock's logind on a private bus.

use serde_json::json;

use crate::support::{Ran, World, assert_has, eventually};

fn requests(world: &World) -> Vec<String> {
    let log = world.read("bus/logind");
    let calls = log.lines().filter_map(|line| Some(line.split_once(' ')?.1));
    calls
        .filter(|call| {
            !["Can", "ListInhibitors", "AddMethod"].iter().any(|other| call.starts_with(other))
        })
        .map(str::to_owned)
        .collect()
}

fn replace_method(world: &World, name: &str, signatures: [&str; 2], python: &str) {
    let words = ["org.freedesktop.login1.Manager", name, signatures[0], signatures[1], python]
        .map(|word| format!("string:{word}"));
    let send = [
        "--system",
        "--print-reply",
        "--dest=org.freedesktop.login1",
        "/org/freedesktop/login1",
        "org.freedesktop.DBus.Mock.AddMethod",
    ];
    world.host("dbus-send", &[&send[..], &words.each_ref().map(String::as_str)].concat()).exits(0);
}

#[test_with::executable(dbusmock, "dbus-daemon")]
#[test]
fn each_command_reaches_logind_only_with_consent() {
    let world = World::with("bus logind");
    for command in ["reboot", "shutdown", "suspend"] {
        world.dot(&format!("power {command} --json")).exits(1);
        world.dot(&format!("power {command} --check")).exits(0);
        world.dot(&format!("exec power.{command} --yes")).exits(1);
        assert_eq!(
            world.dot(&format!("power {command} --yes --json")).exits(0).json()["requested"],
            command
        );
    }
    world.mcp("").call("power_reboot", json!({}));
    world.mcp("--allow-power").call("power_suspend", json!({}));
    assert_eq!(
        requests(&world),
        ["Reboot False", "PowerOff False", "Suspend False", "Suspend False"]
    );
}

#[test_with::executable(dbusmock, "dbus-daemon")]
#[test]
fn a_blocking_inhibitor_is_honoured_and_named() {
    let world = World::with("bus logind");
    let locks = "ret = [('idle:shutdown', 'Backup', 'copying photos', 'block', 0, 42), ('sleep', 'Network', 'closing', 'delay', 0, 43)]";
    replace_method(&world, "ListInhibitors", ["", "a(ssssuu)"], locks);
    for command in ["reboot --yes", "shutdown --yes", "reboot --check"] {
        assert_has(
            world.dot(&format!("power {command}")).exits(1).stderr,
            &["Backup (pid 42)", "copying photos"],
        );
    }
    assert_eq!(world.last_run()["state"], "refused");
    world.dot("power suspend --yes").exits(0);
    assert_eq!(requests(&world), ["Suspend False"]);
}

#[test_with::executable(dbusmock, "dbus-daemon")]
#[test]
fn it_is_refused_while_something_is_being_changed() {
    let world = World::with("bus logind");
    let up = world
        .custom("slow", "x", "touch began; until [ -e go ]; do sleep 0.05; done; : >slow")
        .start("up");
    eventually("it runs", || world.has("home/began"));
    assert_has(world.dot("power reboot --yes --json").exits(1).json(), &["busy", "dot up"]);
    assert!(requests(&world).is_empty());
    world.write("home/go", "");
    Ran::of(up).exits(0);
    world.dot("power reboot --yes").exits(0);
}

#[test_with::executable(dbusmock, "dbus-daemon")]
#[test]
fn a_no_from_logind_is_final() {
    let world = World::with(r#"bus logind '{"CanSuspend": "na", "CanPowerOff": "no"}'"#);
    assert_has(world.dot("power suspend --yes").exits(1).stderr, &["does not support"]);
    assert_has(world.dot("power shutdown --yes").exits(1).stderr, &["does not allow"]);
    replace_method(
        &world,
        "Reboot",
        ["b", ""],
        "raise dbus.exceptions.DBusException('ask first', name='org.freedesktop.DBus.Error.InteractiveAuthorizationRequired')",
    );
    assert_has(world.dot("power reboot --yes --json").exits(1).json(), &["needsYou", "ask first"]);
}

#[test]
fn with_no_bus_nothing_else_is_tried() {
    assert_has(World::new().dot("power reboot --yes").exits(1).stderr, &["cannot reach logind"]);
}

#[test]
fn status_says_whether_a_reboot_is_needed_and_why() {
    for (signs, why) in [
        (
            "mkdir -p lib/modules/6.1/kernel; touch boot/vmlinuz-6.1; echo btime 9999999999 >proc/stat",
            None,
        ),
        (
            "touch run/reboot-required; printf 'libc6\\ndbus\\nlibc6\\n' >run/reboot-required.pkgs",
            Some("asked for by dbus, libc6"),
        ),
        ("mkdir -p lib/modules/6.2/kernel", Some("the running kernel 6.1 is no longer installed")),
        ("mkdir -p lib/modules/6.2/kernel; touch .dockerenv", None),
        (
            "touch -d 2001-01-01 boot/vmlinuz-6.2; echo btime 1600000000 >proc/stat",
            Some("kernel 6.2 was installed since the last boot"),
        ),
        (
            "mkdir run/booted-system run/current-system; touch run/booted-system/kernel run/current-system/kernel",
            Some("the current system has another kernel than the booted one"),
        ),
    ] {
        let world = World::new();
        world
            .write("sysroot/proc/sys/kernel/osrelease", "6.1\n")
            .sh(&format!("cd $WORLD/sysroot; mkdir run boot; {signs}"));
        let status = world.dot("power status --json").exits(0);
        assert_eq!(status.part("groups", "reboot")["pending"], json!(why.as_slice()), "{signs}");
        assert_eq!(world.dot("status --json").json()["count"], why.iter().count());
    }
}
