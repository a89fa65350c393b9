//! The count can reach zero: dot offers the newest release that fits, and remembers one that did not.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::support::{World, assert_has};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

fn hours_ago(hours: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_hours(hours)
}

/// `dot up` takes `version` and says `why` not a newer one; after that there is nothing to count.
#[track_caller]
fn expect_to_take(world: &World, id: &str, version: &str, why: &str) {
    let item = world.check(id)["items"][0].take();
    assert_eq!(item["to"], version, "{item}");
    assert_has(&item["reason"], &[why]);
    assert_eq!(world.dot(&format!("up {id} --json")).exits(0).step(id)["items"][0]["to"], version);
    let group = world.cached(id);
    assert_eq!(group["pending"], json!([]));
    assert_has(&group["items"][0]["reason"], &[why]);
}

#[test_with::executable(npm, pnpm, bun, python3)]
#[test]
fn a_release_that_needs_a_newer_node_is_passed_over() {
    for id in ["npm", "pnpm", "bun"] {
        let world = World::with(id);
        world.fixture(&format!(
            r#"npm publish demo 2.0.0 {LONG_AGO} '"engines":{{"node":">=99"}}'"#
        ));
        expect_to_take(&world, id, "1.1.0", "2.0.0 needs Node >=99");
    }
}

#[test_with::executable(npm, pnpm, bun, python3)]
#[test]
fn the_managers_own_age_limit_holds() {
    for (id, file, setting, why) in [
        ("npm", "home/.npmrc", "min-release-age=1", "npm's min-release-age"),
        ("bun", "home/.bunfig.toml", "install.minimumReleaseAge = 86400", "bun's minimumRelease"),
        // It has one by default.
        ("pnpm", "unused", "", "pnpm's minimumReleaseAge"),
    ] {
        let world = World::with(id);
        world.fixture(&format!("npm publish demo 1.2.0 {}", hours_ago(2))).write(file, setting);
        expect_to_take(world.config("updates.min_age = '1h'"), id, "1.1.0", why);
    }
}

#[test_with::executable(npm, "npm-12", "pnpm-10", "pnpm-11", pnpm, "node-22", python3)]
#[test]
fn other_major_versions_check_update_and_undo() {
    for (id, program) in [("npm", "npm-12"), ("pnpm", "pnpm-10"), ("pnpm", "pnpm-11")] {
        let world = World::with(&format!("{id} offer"));
        world.fixture(&format!("npm use {id} {program}")).config("updates.min_age = '3d'");
        assert_eq!(world.check(id)["state"], "current", "{program} with no globals");
        world.fixture(id).fixture(&format!("npm publish demo 1.2.0 {}", hours_ago(48)));
        expect_to_take(&world, id, "1.1.0", "1.2.0 is younger than min_age");
        assert_eq!(world.dot("undo --yes --json").exits(0).step(id)["items"][0]["to"], "1.0.0");
    }
}

fn python_index(world: &World, releases: &[(&str, &str)]) {
    let link = |(version, attributes): &(&str, &str)| {
        format!("<a href='demo-{version}-py3-none-any.whl' {attributes}>demo</a>\n")
    };
    world.write("uv/www/simple/demo/index.html", releases.iter().map(link).collect::<String>());
}

#[test_with::executable(pipx, uv, python3)]
#[test]
fn python_passes_over_yanked_early_and_unfit_releases() {
    for id in ["uv", "pipx"] {
        let world = World::with(id);
        world.fixture("uv publish demo 1.2").fixture("uv publish demo 1.3rc1");
        world.fixture("uv publish demo 2.0 'Requires-Python: >=3.99'");
        let newer = "data-requires-python='&gt;=3.99'";
        let releases =
            [("1.0", ""), ("1.1", ""), ("1.2", "data-yanked"), ("1.3rc1", ""), ("2.0", newer)];
        python_index(&world, &releases);
        expect_to_take(&world, id, "1.1", "2.0 needs Python >=3.99");
    }
}

#[test_with::executable(pipx, uv, python3)]
#[test]
fn python_takes_the_newest_release_that_is_old_enough() {
    for (id, config, variable, why) in [
        ("pipx", "updates.min_age = '3d'", "UNUSED", "younger than min_age"),
        ("uv", "", "UV_EXCLUDE_NEWER", "younger than uv's exclude-newer"),
    ] {
        let world = World::with(id);
        world.fixture("uv publish demo 1.2").config(config).set(variable, "3 days");
        let old = format!("data-upload-time='{LONG_AGO}'");
        let young = format!("data-upload-time='{}'", hours_ago(2));
        python_index(&world, &[("1.0", &old), ("1.1", &old), ("1.2", &young)]);
        expect_to_take(&world, id, "1.1", why);
    }
}

#[test_with::executable(pipx, uv, python3)]
#[test]
fn a_plugin_that_allows_only_older_releases_is_respected() {
    for (id, add) in [("uv", "uv tool install demo --with plug"), ("pipx", "pipx inject demo plug")]
    {
        let world = World::with(id);
        world.fixture("uv publish plug 1.0 'Requires-Dist: demo (<2)'").sh(add);
        world.fixture("uv publish demo 1.5").fixture("uv publish demo 2.0");
        expect_to_take(&world, id, "1.5", "2.0 does not fit plug");
    }
}

#[test_with::executable(uv, python3)]
#[test]
fn a_source_package_is_offered_and_not_built_also_where_uv_is_asked() {
    let world = World::with("uv");
    world.fixture("uv publish plug 1.0").sh("uv tool install demo --with plug");
    world.fixture("uv publish_source demo 2.0");
    assert_eq!(world.check("uv")["items"][0]["to"], "2.0");
    let group = world.set("UV_FIND_LINKS", world.path("tmp")).check("uv");
    assert_eq!((&group["error"], &group["items"][0]["to"]), (&json!(null), &json!("2.0")));
    assert!(!world.has("home/built"));
}

#[test_with::executable(npm, faketime, python3)]
#[test]
fn a_release_that_lacked_a_dependency_is_counted_again_the_next_day() {
    let world = World::with("npm");
    world.fixture(LOST_DEPENDENCY).dot("up").exits(1);
    assert_eq!(world.check("npm")["state"], "current");
    let later = world.host("faketime", &["-f", "+2d", "dot", "updates", "refresh", "--json"]);
    assert_eq!(later.json()["count"], 1);
}

#[test_with::executable(uv, python3)]
#[test]
fn a_uv_tool_stays_in_its_range_and_the_advice_lifts_it() {
    let world = World::new();
    world.fixture("uv outdated demo 1.0 1.1 '<2'").fixture("uv publish demo 2.0");
    expect_to_take(&world, "uv", "1.1", "`uv tool install demo@latest` lifts that");
    world.sh("uv tool install demo@latest");
    assert_eq!(world.check("uv")["items"], json!([]));
}

#[test_with::executable(cargo, cc, python3)]
#[test]
fn cargo_passes_over_a_newer_rust_and_a_young_release() {
    let world = World::with("cargo");
    world.fixture(r#"cargo publish demo 2.0.0 '"rust_version":"1.999"'"#);
    expect_to_take(&world, "cargo", "1.1.0", "2.0.0 needs Rust 1.999");
    world.fixture(&format!(r#"cargo publish demo 2.1.0 '"pubtime":"{:.0}"'"#, hours_ago(2)));
    let item = world.config("updates.min_age = '3d'").check("cargo")["items"][0].take();
    assert_eq!(item["reason"], "2.1.0 is younger than min_age");
}

#[test_with::executable(go, zip)]
#[test]
fn go_passes_over_a_moved_module_and_a_retracted_release() {
    let world = World::with("go");
    world.fixture("go publish demo v1.2.0");
    world.fixture(&format!(
        "go publish demo v1.3.0 {LONG_AGO} 'module example.invalid/new\nretract v1.2.0'"
    ));
    expect_to_take(&world, "go", "v1.1.0", "v1.3.0 has moved to example.invalid/new");
}

#[test_with::executable(gem, python3)]
#[test]
fn gem_passes_over_a_newer_ruby() {
    let world = World::with("gem");
    world.fixture(r#"gem publish demo 2.0 's.required_ruby_version = ">= 99"'"#);
    world.fixture("gem index").fixture("gem compact");
    expect_to_take(&world, "gem", "1.1", "2.0 needs Ruby >= 99");
}

/// `broken` publishes a release that fails only when it is installed, and `fixed` a later one.
fn is_remembered_until_a_newer_one(id: &str, broken: &str, fixed: &str) {
    let world = World::with(id);
    world.config(&format!("[updates]\nonly = ['{id}']")).dot("up").exits(0);
    world.fixture(broken);
    if id == "gem" {
        world.fixture("gem index");
    }
    let step = world.dot("up --json").exits(1).step(id);
    let item = step["left"][0]["id"].as_str().unwrap();
    assert_has(&step["notes"], &["no longer counted", &format!("dot up {item}")]);
    assert_eq!(world.cached(id)["pending"], json!([]));
    let why = step["left"][0]["error"].as_str().unwrap();
    assert_has(
        world.check(id)["items"][0]["reason"].as_str().unwrap(),
        &["did not install here", why],
    );
    assert_has(world.dot("up").exits(0).stdout, &["1 left alone"]);

    // Naming it tries it again, and so does --force.
    assert_eq!(world.dot(&format!("up {item} --json")).exits(1).step(id)["left"][0]["id"], item);
    if id != "dnf" {
        world.dot("up --force").exits(1);
    }

    world.fixture(fixed);
    if id == "gem" {
        world.fixture("gem index");
    }
    assert_eq!(world.dot("up --json").exits(0).step(id)["items"][0]["id"], item);
}

const FAILING_SCRIPT: &str =
    r#"npm publish demo 2.0.0 2020-01-01T00:00:00Z '"scripts":{"install":"exit 1"}'"#;
const LOST_DEPENDENCY: &str =
    r#"npm publish demo 2.0.0 2020-01-01T00:00:00Z '"dependencies":{"demo":"0.1.0"}'"#;

#[test_with::executable(npm, python3)]
#[test]
fn npm_remembers() {
    is_remembered_until_a_newer_one("npm", FAILING_SCRIPT, "npm publish demo 2.0.1");
}

#[test_with::executable(pnpm, bun, npm, python3)]
#[test]
fn pnpm_and_bun_remember() {
    for id in ["pnpm", "bun"] {
        is_remembered_until_a_newer_one(id, LOST_DEPENDENCY, "npm publish demo 2.0.1");
    }
}

#[test_with::executable(pipx, uv, python3)]
#[test]
fn uv_and_pipx_remember() {
    is_remembered_until_a_newer_one("uv", "uv publish_source demo 2.0", "uv publish demo 2.1");
    let lost_dependency = "uv publish demo 2.0 'Requires-Dist: nowhere'";
    is_remembered_until_a_newer_one("pipx", lost_dependency, "uv publish demo 2.1");
}

#[test_with::executable(cargo, cc, python3)]
#[test]
fn cargo_remembers() {
    is_remembered_until_a_newer_one(
        "cargo",
        "cargo publish demo 2.0.0 '' broken",
        "cargo publish demo 2.0.1",
    );
}

#[test_with::executable(go, zip)]
#[test]
fn go_remembers() {
    is_remembered_until_a_newer_one(
        "go",
        "go publish demo v1.2.0 '' '' 'var _ = nothing'",
        "go publish demo v1.2.1",
    );
}

#[test_with::executable(gem, python3)]
#[test]
fn gem_remembers() {
    let broken = r#"gem publish demo 2.0 'File.write("extconf.rb", "exit 1"); s.extensions = ["extconf.rb"]'"#;
    is_remembered_until_a_newer_one("gem", broken, "gem publish demo 2.1");
}

#[test_with::executable(dnf, rpmbuild, createrepo_c, unshare)]
#[test]
fn dnf_remembers() {
    is_remembered_until_a_newer_one(
        "dnf",
        "rpm publish demo 2.0 'Requires: nowhere'",
        "rpm publish demo 2.1",
    );
}

#[test_with::executable(npm, "node-22", python3)]
#[test]
fn a_new_runtime_gets_a_new_try_and_a_failed_download_is_not_remembered() {
    let world = World::with("npm");
    world.fixture(FAILING_SCRIPT).dot("up").exits(1);
    assert_eq!(world.check("npm")["state"], "current");
    world.fixture("npm use npm npm");
    assert_eq!(world.check("npm")["state"], "pending");

    world.fixture("npm publish demo 2.0.1").sh("rm $WORLD/npm/www/demo-2.0.1.tgz");
    world.dot("up").exits(1);
    assert_eq!(world.check("npm")["pending"], json!(["demo 1.0.0 → 2.0.1"]));
}

#[test_with::executable(npm, python3)]
#[test]
fn a_release_that_the_managers_copy_of_the_registry_lacks_is_not_remembered() {
    let world = World::with("npm");
    // The server now tells npm that its cached record, which lacks 1.2.0, is still good.
    world.fixture("npm publish demo 1.2.0").sh("touch -d 2019-01-01 $WORLD/npm/www/demo");
    assert_has(world.dot("up").exits(1).stdout, &["No matching version found for demo@1.2.0"]);
    assert_eq!(world.check("npm")["state"], "pending");
}

#[test_with::executable(npm, python3)]
#[test]
fn a_package_that_is_both_held_and_wanted_is_installed() {
    let world = World::with("npm offer");
    world.config("[updates]\nhold = ['npm:extra']\npackages.npm = ['extra']");
    assert_eq!(world.dot("up --json").exits(0).step("npm")["items"][0]["to"], "1.0.0");
    world.fixture("npm publish extra 2.0.0");
    assert_eq!(world.check("npm")["items"][0]["reason"], "held in the config");
}
