use serde_json::json;

use crate::support::{World, assert_has};

#[test_with::executable("repo-add", fakeroot)]
#[test]
fn a_check_needs_no_root_and_leaves_the_real_database_unsynced() {
    let mut world = World::with("pacman");
    world.drop_root();
    let listing = || world.sh("ls -lR --full-time $WORLD/pacman/root");
    let before = listing();
    assert_eq!(world.check("pacman")["pending"], json!(["demo 1.0-1 → 1.1-1"]));
    world.dot("up --check").exits(0);
    assert_eq!(listing(), before);
}

#[test_with::executable("repo-add", fakeroot)]
#[test]
fn upgrades_whole_or_not_at_all() {
    let world = World::with("pacman");
    world.fixture("pacman outdated other 1.0 2.0");
    assert_has(
        world.dot("up pacman:demo").exits(2).stderr,
        &["whole or not at all", "dot up pacman"],
    );
    assert_has(
        world.config("[updates]\nhold = ['pacman:demo']").dot("up").exits(1).stderr,
        &["line 2", "IgnorePkg"],
    );
    assert_eq!(world.sh("pacman -Q"), "demo 1.0-1\nother 1.0-1");
    world.config("").dot("up pacman").exits(0);
    assert_eq!(world.sh("pacman -Q"), "demo 1.1-1\nother 2.0-1");
}

#[test_with::executable("repo-add", fakeroot)]
#[test]
fn an_ignored_package_is_listed_and_not_counted() {
    let world = World::with("pacman");
    world.write("pacman/pacman.conf", world.read("pacman/pacman.conf") + "IgnorePkg = demo\n");
    let group = world.check("pacman");
    assert_eq!((&group["state"], &group["items"][0]["held"]), (&json!("current"), &json!(true)));
}

#[test_with::executable("repo-add", fakeroot)]
#[test]
fn a_lost_mirror_fails_the_check() {
    let world = World::with("pacman");
    world.check("pacman");
    world.sh("rm -r $WORLD/pacman/repo");
    assert_has(&world.check("pacman")["error"], &["failed retrieving file"]);
}

#[test_with::executable("repo-add", fakeroot)]
#[test]
fn a_lock_is_waited_for_and_never_removed() {
    let world = World::with("pacman");
    world.write("pacman/root/var/lib/pacman/db.lck", "").config("[updates]\ntimeout = '3s'");
    assert_has(&world.dot("up --json").exits(1).step("pacman")["message"], &["busy"]);
    assert!(world.has("pacman/root/var/lib/pacman/db.lck"));
}

#[test_with::executable("repo-add", fakeroot)]
#[test]
fn a_conflict_is_left_to_the_person() {
    let world = World::with("pacman");
    let step = world
        .fixture("pacman outdated bully 1.0 1.1 'conflict = demo'")
        .dot("up --json")
        .exits(0)
        .step("pacman");
    assert_eq!(step["state"], "needsYou");
    assert_eq!(world.sh("pacman -Q"), "bully 1.0-1\ndemo 1.0-1");
}

#[test_with::executable("repo-add", fakeroot)]
#[test]
fn a_pacnew_file_is_listed() {
    let world = World::with("pacman");
    world.write("pacman/root/etc/demo.conf", "mine");
    assert_has(
        &world.dot("up --json").exits(0).step("pacman")["notes"],
        &["/etc/demo.conf.pacnew"],
    );
}

#[test_with::executable("repo-add", fakeroot)]
#[test]
fn a_check_does_not_download_as_a_user_who_cannot_enter_its_index() {
    let world = World::with("pacman");
    world.sh("cd $WORLD; mkdir real; mv bin/pacman bin/pacman-conf real");
    // These two make pacman 6 act as 7 does with Arch's own config.
    world.stub(
        "pacman-conf",
        r#"$WORLD/real/pacman-conf "$@" | sed 's/^\[options\]$/&\nDownloadUser = alpm/'"#,
    );
    world.stub(
        "pacman",
        r#"case "$*" in
--config*-Sy*) ! grep DownloadUser "$2" ;;
*-Sy*) false ;;
esac || { echo 'error: could not open file core.db.part: Permission denied' >&2; exit 1; }
exec $WORLD/real/pacman "$@""#,
    );
    assert_eq!(world.check("pacman")["pending"], json!(["demo 1.0-1 → 1.1-1"]));
}
