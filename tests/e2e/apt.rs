use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use rustix::fs::{FlockOperation, fcntl_lock};
use serde_json::json;

use crate::support::{Answer, Mirror, Ran, World, assert_has, eventually};

fn version(world: &World, package: &str) -> String {
    world.sh(&format!(
        "dpkg-query --show --showformat '${{db:Status-Status}} ${{Version}}' {package}"
    ))
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn a_check_needs_no_root_and_touches_nothing_of_the_systems() {
    let mut world = World::with("apt");
    world.write(
        "apt/root/etc/apt/apt.conf.d/hook",
        "APT::Update::Post-Invoke { \"touch $HOME/hooked\"; };",
    );
    world.drop_root();
    world.stub("sudo", "echo sudo >>$WORLD/unfaked");
    let listing = || world.sh("ls -lR --full-time $WORLD/apt/root");
    let before = listing();
    assert_eq!(world.check("apt")["pending"], json!(["demo 1.0 → 1.1"]));
    world.dot("up --check").exits(0);
    assert_eq!((listing(), world.has("home/hooked")), (before, false));
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn marks_security_updates_and_major_versions_and_reports_new_dependencies() {
    let world = World::new();
    world
        .fixture("apt outdated ssl 3.0 3.1 security")
        .fixture("apt outdated editor 1.9 2.0 stable 'Depends: extra'");
    let items = world.fixture("apt publish extra 1.0").check("apt")["items"].take();
    let marks = |item: &serde_json::Value| {
        (item["name"].clone(), item["security"] == true, item["major"] == true)
    };
    assert_eq!(
        [marks(&items[0]), marks(&items[1])],
        [(json!("editor"), false, true), (json!("ssl"), true, false)]
    );
    assert_has(
        world.dot("up").exits(0).stdout,
        &["editor 1.9 → 2.0 major", "extra      + 1.0", "ssl    3.0 → 3.1 security"],
    );
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn counts_only_what_it_would_install() {
    let world = World::with("apt");
    world
        .fixture("apt outdated pinned 1.0 1.1")
        .fixture("apt outdated bully 1.0 1.1 stable 'Conflicts: pinned'");
    world.fixture("apt outdated older 2.0 1.0").sh("apt-mark hold pinned");
    world.write(
        "apt/root/etc/apt/preferences",
        "Package: older\nPin: version 1.0\nPin-Priority: 1001\n",
    );
    assert_eq!(world.check("apt")["pending"], json!(["demo 1.0 → 1.1"]));
    assert_has(
        world.dot("updates status").stdout,
        &["held by apt-mark", "full-upgrade", "downgrade"],
    );
    assert_has(world.dot("up apt:pinned").exits(1).stderr, &["held by apt-mark"]);

    world.dot("up").exits(0);
    let versions = ["demo", "pinned", "bully", "older"].map(|package| version(&world, package));
    assert_eq!(versions, ["installed 1.1", "installed 1.0", "installed 1.0", "installed 2.0"]);
    assert_eq!(world.dot("updates status --json").json()["count"], 0);
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn one_package_can_be_updated_and_stays_automatic() {
    let world = World::with("apt");
    world.fixture("apt outdated other 1.0 1.1").sh("apt-mark auto demo");
    world.dot("up apt:demo").exits(0);
    assert_eq!(
        [version(&world, "demo"), version(&world, "other")],
        ["installed 1.1", "installed 1.0"]
    );
    assert_eq!(world.sh("apt-mark showauto"), "demo");
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn an_edited_config_file_is_kept_and_listed() {
    let world = World::with("apt");
    world.write("apt/root/etc/demo.conf", "mine");
    assert_has(
        &world.dot("up --json").exits(0).step("apt")["notes"],
        &["/etc/demo.conf.dpkg-dist"],
    );
    assert_eq!(
        (world.read("apt/root/etc/demo.conf"), version(&world, "demo")),
        ("mine".into(), "installed 1.1".into())
    );
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn a_dead_mirror_is_named_and_the_rest_is_updated() {
    let world = World::with("apt");
    world.fixture("apt outdated ssl 1.0 1.1 security").fixture("apt publish demo 1.2 security");
    let mirror = Mirror::of(world.path("apt"));
    let site = format!("http://me:hunter2@{}/security", mirror.address);
    world.sh(&format!("sed -i 's|copy:.*/security|{site}|' $WORLD/apt/root/etc/apt/sources.list"));
    world.write("apt/root/etc/apt/apt.conf.d/quick", "Acquire::Retries::Delay false;");
    // Both the system's lists and the private ones now have updates that will be out of reach.
    world.sh("apt-get update");
    assert_eq!(world.check("apt")["pending"], json!(["demo 1.0 → 1.2", "ssl 1.0 → 1.1"]));

    mirror.answer(Answer::Status(500));
    let group = world.check("apt");
    let name = format!("{}/security", mirror.address);
    assert_eq!(group["pending"], json!(["demo 1.0 → 1.1"]));
    assert_eq!(group["items"][1]["name"], name);
    assert_eq!(group["items"][1]["kind"], "unchecked");
    assert_has(&group["items"][1]["reason"], &["500"]);

    let up = world.dot("up --json").exits(0);
    assert_has(&up.step("apt")["notes"], &[&format!("{name} was left out: 500")]);
    assert_eq!(version(&world, "demo"), "installed 1.1");
    assert_eq!(world.cached("apt")["state"], "unchecked");
    assert_has(world.dot("up").exits(0).stdout, &["1 left alone"]);
    assert!(!format!("{group}{}", up.stdout).contains("hunter2"));

    mirror.answer(Answer::Files);
    assert_eq!(world.check("apt")["pending"], json!(["demo 1.1 → 1.2", "ssl 1.0 → 1.1"]));
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn credentials_that_only_root_can_read_leave_their_repository_unchecked() {
    let mut world = World::with("apt");
    let mirror = Mirror::of(world.path("apt"));
    mirror.answer(Answer::Status(401));
    let address = mirror.address;
    let etc = "apt/root/etc/apt";
    world.write(
        &format!("{etc}/auth.conf"),
        format!("machine http://{address} login me password x"),
    );
    world.write(
        &format!("{etc}/sources.list.d/a.list"),
        format!("deb http://{address}/a paid main"),
    );
    world.write(&format!("{etc}/sources.list.d/b.list"), format!("deb http://me:x@{address}/b ./"));
    world.drop_root();
    for secret in ["auth.conf", "sources.list.d/b.list"] {
        std::fs::set_permissions(world.path(etc).join(secret), Permissions::from_mode(0o0))
            .unwrap();
    }

    let group = world.check("apt");
    assert_eq!(group["pending"], json!(["demo 1.0 → 1.1"]), "{group}");
    assert_eq!(group["items"][1]["name"], format!("{address}/a/paid"));
    assert_has(&group["items"][2], &["sources.list.d/b.list", "unchecked", "only root"]);
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn a_check_simulates_again_only_after_a_change() {
    let world = World::with("apt");
    let real = world.link("bin/apt-get");
    world.stub("apt-get", &format!(r#"echo "$*" >>$WORLD/calls; exec {real} "$@""#));
    let simulations = || world.read("calls").matches("--simulate").count();
    let pending = || world.check("apt")["pending"].take();
    assert_eq!(pending(), json!(["demo 1.0 → 1.1"]));
    assert_eq!(pending(), json!(["demo 1.0 → 1.1"]));
    assert_eq!(simulations(), 1);

    // The status keeps its size and its date, which is all that apt's own cache looks at.
    let edit = "cd $DPKG_ADMINDIR; cp -p status was; sed -i '/^Version/y/0/1/' status; touch -r was status";
    world.sh(edit);
    assert_eq!(pending(), json!([]));
    world.sh("cd $DPKG_ADMINDIR; mv was status");

    world.fixture("apt publish demo 1.2");
    assert_eq!(pending(), json!(["demo 1.0 → 1.2"]));
    world.write(
        "apt/root/etc/apt/preferences.d/demo",
        "Package: demo\nPin: version 1.1\nPin-Priority: 900\n",
    );
    assert_eq!(pending(), json!(["demo 1.0 → 1.1"]));
    world.sh("sed -i s/900/100/ $WORLD/apt/root/etc/apt/preferences.d/demo; apt-mark hold demo");
    assert_eq!(pending(), json!([]));
    world.write("apt/root/etc/apt/apt.conf.d/holds", "APT::Ignore-Hold true;");
    assert_eq!(pending(), json!(["demo 1.0 → 1.2"]));
    world.sh("sed -i /stable/d $WORLD/apt/root/etc/apt/sources.list");
    assert_eq!(pending(), json!([]));
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn waits_a_while_for_the_lock_and_names_its_holder() {
    let world = World::with("apt");
    let lock = std::fs::File::create(world.path("apt/root/var/lib/dpkg/lock-frontend")).unwrap();
    fcntl_lock(&lock, FlockOperation::LockExclusive).unwrap();
    let step = world.config("[updates]\ntimeout = '3s'").dot("up --json").exits(1).step("apt");
    assert_has(&step["message"], &["busy", &format!("held by process {}", std::process::id())]);

    let patient = world.config("").start("up");
    eventually("it waits", || {
        world.read("home/.local/state/dot/logs/2/apt.log").contains("Waiting for the lock")
    });
    drop(lock);
    Ran::of(patient).exits(0);
    assert_eq!(version(&world, "demo"), "installed 1.1");
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn half_configured_packages_are_never_current() {
    let world = World::new();
    let step = world
        .fixture("apt outdated demo 1.0 1.1 stable '' 'exit 1'")
        .dot("up --json")
        .exits(1)
        .step("apt");
    assert_has(&step["lastLines"], &["post-installation script"]);
    assert_has(&world.cached("apt")["error"], &["dpkg --configure -a"]);
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn emptied_private_lists_are_fetched_again() {
    let world = World::with("apt");
    world.check("apt");
    world.sh("for list in .cache/dot/index/apt/lists/*Packages* .cache/dot/index/apt/*.bin; do : >$list; done");
    assert_eq!(world.check("apt")["pending"], json!(["demo 1.0 → 1.1"]));
}

#[test_with::executable("dpkg-scanpackages", fakeroot, tmux)]
#[test]
fn a_transaction_outlives_ctrl_c_a_hang_up_and_a_kill() {
    let slow = "cd $WORLD/home; touch started; until [ -e go ]; do sleep 0.05; done; seq 5000";
    for blow in ["ctrl-c", "hang-up", "kill"] {
        let world = World::new();
        world.fixture(&format!("apt outdated demo 1.0 1.1 stable '' '{slow}'")).custom(
            "later",
            "x",
            "touch ran",
        );
        let terminal = world.terminal(100);
        terminal.run("sh -c 'echo $$ >pid; exec dot up --yes'");
        eventually("the package's script runs", || world.has("home/started"));
        match blow {
            "ctrl-c" => drop(terminal.press("C-c").shows("Letting apt-get finish")),
            "hang-up" => drop(terminal.tmux(&["kill-server"])),
            _ => drop(world.sh("kill -9 $(cat pid)")),
        }
        std::thread::sleep(std::time::Duration::from_millis(200));
        world.write("home/go", "");
        eventually("it is configured", || version(&world, "demo") == "installed 1.1");
        eventually("the run has ended", || world.last_run()["state"] == "interrupted");
        assert!(!world.has("home/ran"), "{blow}");
        if blow == "ctrl-c" {
            assert_has(terminal.ends_with(130), &["demo 1.0 → 1.1", "later: not run"]);
        }
    }
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn a_release_that_comes_out_during_the_run_is_not_taken() {
    let world = World::with("apt");
    world.fixture("apt outdated other 1.0 1.1").sh("apt-get update; apt-get -y install other");
    world.sh("cp -a ../apt/stable ../before");
    world.fixture("apt publish demo 1.2").fixture("apt publish other 1.2");
    world.sh("mv ../apt/stable ../after; mv ../before ../apt/stable");
    // Only the refresh as root runs hooks.
    let publish = format!("cp -r {0}/after/. {0}/apt/stable", world.path("").display());
    world.write(
        "apt/root/etc/apt/apt.conf.d/hook",
        format!("APT::Update::Pre-Invoke {{ \"{publish}\"; }};"),
    );

    world.dot("up").exits(0);
    assert_eq!(world.sh("dpkg-query --show"), "demo\t1.1\nother\t1.1");
    assert_eq!(world.check("apt")["pending"], json!(["demo 1.1 → 1.2", "other 1.1 → 1.2"]));
}
