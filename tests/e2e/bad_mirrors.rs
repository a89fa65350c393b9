//! Real managers against a repository that misbehaves. None of it may pass for an answer.

use crate::support::{Answer, BAD_ANSWERS, Mirror, World};

/// The state after each bad answer must be `failed`, both after a good check and with nothing cached.
pub(crate) fn expect_failures(world: &World, id: &str, mirror: &Mirror, answers: &[Answer]) {
    let mut wrong = Vec::new();
    for &answer in answers {
        mirror.answer(Answer::Files);
        let good = world.config("").check(id);
        assert_eq!(good["state"], "pending", "before {answer:?}: {good}");

        mirror.answer(answer);
        // Some managers try again for a long time.
        world.config("[updates]\ntimeout = '3s'");
        for cache in ["warm", "cold"] {
            let group = world.check(id);
            if group["state"] != "failed" {
                wrong.push(format!("{answer:?}, {cache}: {group}"));
            }
            world.sh("rm -rf .cache");
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Serves the world's `folder`, and writes its address into `file` in place of `scheme` and that folder.
fn move_to_mirror(world: &World, file: &str, scheme: &str, folder: &str) -> Mirror {
    let mirror = Mirror::of(world.path(folder));
    let old = format!("{scheme}{}", world.path(folder).display());
    world.write(file, world.read(file).replace(&old, &mirror.url()));
    mirror
}

const APT_SOURCES: &str = "apt/root/etc/apt/sources.list";

fn apt_world() -> World {
    let world = World::with("apt");
    world.write("apt/root/etc/apt/apt.conf.d/quick", "Acquire::Retries::Delay false;");
    world
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn apt_fails_when_no_repository_answers() {
    let world = apt_world();
    // No answer can cut an empty list short.
    world.fixture("apt publish other 1.0 security");
    let mirror = move_to_mirror(&world, APT_SOURCES, "copy:", "apt");
    expect_failures(&world, "apt", &mirror, &BAD_ANSWERS);
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn apt_names_the_one_repository_that_does_not_answer() {
    let world = apt_world();
    let mirror = move_to_mirror(&world, APT_SOURCES, "copy:", "apt/stable");
    world.config("[updates]\ntimeout = '11s'");
    let mut wrong = Vec::new();
    for answer in BAD_ANSWERS {
        mirror.answer(Answer::Files);
        assert_eq!(world.check("apt")["state"], "pending", "before {answer:?}");
        mirror.answer(answer);
        let group = world.check("apt");
        if group["state"] != "unchecked" || group["items"][0]["name"] != mirror.address.to_string()
        {
            wrong.push(format!("{answer:?}: {group}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test_with::executable(dnf, rpmbuild, createrepo_c, unshare)]
#[test]
fn dnf() {
    let world = World::with("dnf");
    let mirror = move_to_mirror(&world, "dnf/repos/scratch.repo", "file://", "rpm/repo");
    expect_failures(&world, "dnf", &mirror, &BAD_ANSWERS);
}

#[test_with::executable(zypper, rpmbuild, createrepo_c, unshare)]
#[test]
fn zypper() {
    let world = World::with("zypper");
    let mirror =
        move_to_mirror(&world, "rpm/root/etc/zypp/repos.d/scratch.repo", "dir:", "rpm/repo");
    expect_failures(&world, "zypper", &mirror, &BAD_ANSWERS);
}

#[test_with::executable("repo-add", fakeroot)]
#[test]
fn pacman() {
    let world = World::with("pacman");
    let mirror = move_to_mirror(&world, "pacman/pacman.conf", "file://", "pacman/repo");
    expect_failures(&world, "pacman", &mirror, &BAD_ANSWERS);
}

#[test_with::executable(flatpak)]
#[test]
fn flatpak() {
    let world = World::with("flatpak");
    let mirror = move_to_mirror(&world, "flatpak/user/repo/config", "file://", "flatpak/repo");
    expect_failures(&world, "flatpak", &mirror, &BAD_ANSWERS);
}

#[test_with::executable(rustup)]
#[test]
fn rustup() {
    let world = World::with("rustup");
    let mirror = Mirror::of(world.path("rustup/www"));
    world.set("RUSTUP_DIST_SERVER", mirror.url());
    expect_failures(&world, "rustup", &mirror, &BAD_ANSWERS);
}

/// The fixture's plugins read a file, so this uses a backend that has mise itself fetch the versions.
#[test_with::executable(mise)]
#[test]
fn mise() {
    let world = World::with("mise");
    let mirror = Mirror::of(world.path("mise/www"));
    let url = mirror.url();
    world.write("mise/www/versions.json", r#"["1.0.0", "1.1.0"]"#);
    world.write("mise/www/tool-1.0.0", "#!/bin/sh\n");
    world.write(
        "home/.config/mise/config.toml",
        format!(
            "[tools.'http:tool']\nversion = '1'\nurl = '{url}/tool-{{{{version}}}}'\nversion_list_url = '{url}/versions.json'\n"
        ),
    );
    world.sh("mise install http:tool@1.0.0");
    let mut answers = BAD_ANSWERS.to_vec();
    let is_garbled =
        |answer: &mut Answer| matches!(answer, Answer::HalfDocument | Answer::EmptyDocument);
    for answer in answers.extract_if(.., is_garbled) {
        mirror.answer(Answer::Files);
        assert_eq!(world.check("mise")["state"], "pending");
        mirror.answer(answer);
        assert_eq!(world.check("mise")["state"], "unchecked", "{answer:?}");
    }
    expect_failures(&world, "mise", &mirror, &answers);
}
