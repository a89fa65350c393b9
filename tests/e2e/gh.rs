//! The real gh, with a loopback proxy in place of every host.

use serde_json::json;

use crate::bad_mirrors::expect_failures;
use crate::support::{Answer, BAD_ANSWERS, Mirror, World, assert_has};

const EXTENSIONS: &str = "home/.local/share/gh/extensions";

fn use_gh(world: &World) -> Mirror {
    let mirror = Mirror::of(world.path("api"));
    let proxy = format!("http://{}", mirror.address);
    world.allow("gh").set("HTTP_PROXY", &proxy).set("HTTPS_PROXY", &proxy);
    world.set("GH_TELEMETRY", "0").set("GH_TOKEN", "made-up");
    mirror
}

/// Installs v1.0 of a compiled extension. gh speaks plain HTTP to this host.
fn compiled(world: &World, name: &str, latest: Option<&str>) {
    world.write(
        &format!("{EXTENSIONS}/gh-{name}/manifest.yml"),
        format!("owner: me\nname: gh-{name}\nhost: github.localhost\ntag: v1.0\nispinned: false\n"),
    );
    if let Some(tag) = latest {
        let release = json!({"tag_name": tag}).to_string();
        world.write(&format!("api/repos/me/gh-{name}/releases/latest"), release);
    }
}

#[test_with::executable(gh)]
#[test]
fn a_lookup_that_fails_is_never_current() {
    let world = World::new();
    let mirror = use_gh(&world);
    compiled(&world, "demo", Some("v1.1"));
    let mut answers = BAD_ANSWERS.to_vec();
    answers.retain(|answer| !matches!(answer, Answer::Status(404)));
    expect_failures(&world, "gh", &mirror, &answers);

    mirror.answer(Answer::Files);
    assert_has(&world.set("GH_TOKEN", "").check("gh")["error"], &["gh auth login"]);
}

#[test_with::executable(gh)]
#[test]
fn each_extension_has_its_own_answer() {
    let world = World::new();
    use_gh(&world);
    compiled(&world, "current", Some("v1.0"));
    compiled(&world, "pinned", Some("v2.0"));
    world.sh(&format!(
        "cd $WORLD/{EXTENSIONS}; sed -i s/false/true/ gh-pinned/manifest.yml; ln -s $HOME gh-local"
    ));
    assert_eq!(world.check("gh")["state"], "current");

    compiled(&world, "gone", None);
    assert_eq!(world.check("gh")["state"], "unchecked");

    compiled(&world, "demo", Some("v1.1"));
    world.write("api/repos/me/gh-current/releases/latest", "<html>");
    let group = world.check("gh");
    assert_eq!(group["state"], "failed");
    assert_eq!(group["pending"], json!(["demo v1.0 → v1.1"]));
}

#[test_with::executable(gh, git)]
#[test]
fn a_script_follows_its_origin() {
    let world = World::new();
    use_gh(&world);
    let commit =
        "git -C origin -c user.name=a -c user.email=a@example.invalid commit -q --allow-empty -m";
    world.allow("git").sh(&format!(
        "git init -q origin; {commit} one; git clone -q origin $WORLD/{EXTENSIONS}/gh-demo; {commit} two"
    ));
    let tip = world.sh("git -C origin rev-parse --short=8 HEAD");
    assert_eq!(world.dot("up --json").exits(0).step("gh")["items"][0]["to"], tip);
    assert_eq!(world.cached("gh")["state"], "current");
    world.sh("rm -rf origin");
    assert_eq!(world.check("gh")["state"], "failed");
}
