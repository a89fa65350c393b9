//! What system managers need beyond the contract that all sources keep.

use serde_json::{Value, json};

use crate::support::{World, assert_has};

fn names(items: &Value) -> Vec<&str> {
    items.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

/// `world` offers `extra` and `extra2`.
fn expect_wrong_name_to_fail_alone(world: &World, id: &str) {
    world.config(&format!("updates.packages.{id} = ['extra', 'no-such', 'extra2']"));
    let step = world.dot("up --missing --json").exits(1).step(id);
    let mut installed = names(&step["items"]);
    // pacman upgrades whenever it installs.
    installed.retain(|name| *name != "demo");
    assert_eq!(installed, ["extra", "extra2"], "{step}");
    assert_eq!(names(&step["left"]), ["no-such"], "{step}");
    assert_has(&step["message"], &["no-such: "]);
}

#[test_with::executable("dpkg-scanpackages", "repo-add", fakeroot)]
#[test]
fn a_wrong_name_fails_alone_in_apt_and_pacman() {
    for id in ["apt", "pacman"] {
        let world = World::with(id);
        world.fixture(&format!("{id} offer")).fixture(&format!("{id} publish extra2 1.0"));
        expect_wrong_name_to_fail_alone(&world, id);
    }
}

#[test_with::executable(dnf, zypper, rpmbuild, createrepo_c, unshare)]
#[test]
fn a_wrong_name_fails_alone_in_dnf_and_zypper() {
    for id in ["dnf", "zypper"] {
        let world = World::with(id);
        world.fixture("rpm publish extra 1.0").fixture("rpm publish extra2 1.0");
        expect_wrong_name_to_fail_alone(&world, id);
    }
}

#[test_with::executable(fakeroot)]
#[test]
fn a_wrong_name_fails_alone_in_dnf5_apk_and_brew() {
    for program in ["dnf5", "apk", "brew"] {
        let world = World::with(&format!("documented {program}"));
        expect_wrong_name_to_fail_alone(&world, program.trim_end_matches('5'));
    }
}

#[test]
fn dnf_and_zypper_are_in_use_only_where_they_manage_the_system() {
    let world = World::new();
    for program in ["dnf", "zypper", "rpm"] {
        world.stub(program, &format!("echo {program} >>$WORLD/unfaked"));
    }
    let in_use = |release: &str| {
        let sources = world.write("sysroot/etc/os-release", release).dot("updates sources --json");
        let mut ids = vec!["dnf", "zypper"];
        ids.retain(|id| sources.part("sources", id)["enabled"] == true);
        ids.join(" ")
    };
    assert_eq!(in_use("ID=debian"), "");
    assert_eq!(world.dot("updates refresh --json").exits(0).json()["groups"], json!([]));
    assert_eq!(in_use("ID=fedora"), "dnf");

    world.write("sysroot/etc/yum.repos.d/a.repo", "");
    assert_eq!(in_use("ID=mageia"), "dnf");
    world.write("sysroot/etc/zypp/repos.d/a.repo", "");
    assert_eq!(in_use("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\""), "dnf");
    assert_eq!(in_use("ID=\"opensuse-leap\"\nID_LIKE=\"suse opensuse\""), "zypper");
}

#[test_with::executable(fakeroot)]
#[test]
fn the_age_that_yay_adds_is_no_part_of_a_version() {
    assert_eq!(
        World::with("documented yay").check("aur")["pending"],
        json!(["demo 1.0-1 → 1.1-1", "fresh 1-1 → 2-1", "plain 1-1 → 2-1"])
    );
}

#[test_with::executable(fakeroot)]
#[test]
fn a_version_in_apks_world_hides_the_update_at_once() {
    let world = World::with("documented apk");
    assert_eq!(world.cached("apk")["pending"], json!(["demo 1.0-r0 → 1.1-r0"]));
    world.fixture("documented hold");
    assert_eq!(world.dot("updates status --json").json()["stale"], true);
    let group = world.check("apk");
    assert_eq!(group["pending"], json!([]));
    assert_has(&group["items"][0]["reason"], &["demo=1.0-r0"]);
}

#[test]
fn apk_counts_what_its_solver_would_upgrade_around_a_pin() {
    let world = World::new();
    world.write("sysroot/etc/apk/world", "demo=1.0-r0\nother\npython3@edge~3.12\n");
    world.stub(
        "apk",
        r#"case "$*" in
*--upgradable) printf '%s x86_64 {a} (MIT) [upgradable from: %s]\n' demo-1.1-r0 demo-1.0-r0 \
    demo-libs-1.1-r0 demo-libs-1.0-r0 other-2-r0 other-1-r0 python3-3.13.0-r0 python3-3.12.1-r0 ;;
*--simulate*) printf '%s\n' '(1/2) Upgrading other (1-r0 -> 2-r0)' \
    '(2/2) Upgrading python3@edge (3.12.1-r0 -> 3.12.2-r0)' 'OK: 9 MiB in 4 packages' ;;
*) echo "apk $*" >>$WORLD/unfaked ;;
esac"#,
    );
    assert_eq!(
        world.check("apk")["pending"],
        json!(["other 1-r0 → 2-r0", "python3 3.12.1-r0 → 3.12.2-r0"])
    );
}

const TAP: &str = "documented/Library/Taps/me/homebrew-tap";

fn world_with_tap() -> World {
    let world = World::with("documented brew");
    world.fixture("documented tap");
    world
}

#[test_with::executable(git, fakeroot)]
#[test]
fn a_release_in_a_tap_is_found_and_installed() {
    let world = world_with_tap();
    assert_eq!(world.check("brew")["pending"], json!(["demo 1.0 → 1.1"]));
    world.dot("up").exits(0);
    assert_eq!(world.cached("brew")["state"], "current");
}

#[test_with::executable(git, fakeroot)]
#[test]
fn a_tap_that_cannot_be_refreshed_is_unchecked_and_left_as_it_is() {
    let git = "git -c user.name=a -c user.email=a@example.invalid";
    let origin = "$WORLD/documented/origin";
    let rename =
        format!("cd {origin}; echo {{}} >formula_renames.json; git add .; {git} commit -qm x");
    for (trouble, reason) in [
        (format!("rm -rf {origin}"), "git exited"),
        (format!("{git} commit -q --allow-empty -m mine"), "changes of its own"),
        ("git switch -qc mine".to_owned(), "not on its main branch"),
        (rename, "renamed or moved"),
    ] {
        let world = world_with_tap();
        world.sh(&format!("cd $WORLD/{TAP}; {trouble}"));
        let group = world.check("brew");
        assert_eq!(group["state"], "unchecked", "{trouble}");
        assert_eq!(group["items"][0]["name"], "me/tap");
        assert_has(&group["items"][0]["reason"], &[reason]);
        assert_eq!(world.read(&format!("{TAP}/demo")), "1.0\n");
    }
}
