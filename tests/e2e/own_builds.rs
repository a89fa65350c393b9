//! What the person installed in a way of their own is not overwritten, and stops nothing else.

use serde_json::json;

use crate::support::{World, assert_has};

#[test_with::executable(pipx, uv, python3)]
#[test]
fn pipx_keeps_to_the_index_that_an_app_came_from() {
    let world = World::with("pipx offer");
    let copy = "mkdir -p private; cp $WORLD/uv/www/simple/demo/*.whl private";
    world.sh(&format!(
        r#"{copy}; pipx install demo --pip-args="--no-index --find-links $PWD/private""#
    ));
    world.fixture("uv publish demo 1.1").sh(copy);
    world.fixture("uv publish demo 9.0");
    assert_eq!(world.dot("up pipx --json").exits(0).step("pipx")["items"][0]["to"], "1.1");
    world.dot("undo --yes").exits(0);
    assert_eq!(world.check("pipx")["items"][0]["to"], "1.1");
}

#[test_with::executable(go, zip)]
#[test]
fn go_spares_a_renamed_copy_and_keeps_tags_and_outlives_a_lost_module() {
    let world = World::with("go");
    world
        .fixture("go publish tagged v1.0.0")
        .fixture("go publish tagged v1.1.0")
        .fixture("go publish lost v1.0.0");
    world.sh("go install -tags=loud example.invalid/tagged@v1.0.0; go install example.invalid/lost@v1.0.0
        cd $GOPATH/bin; mv demo demo-old; echo mine >demo; rm -r $WORLD/go/proxy/example.invalid/lost");
    world.dot("up go").exits(0);
    assert_eq!(world.read("go/path/bin/demo"), "mine\n");
    assert_has(world.sh("go version -m $GOPATH/bin/tagged"), &["v1.1.0", "-tags=loud"]);
    assert_eq!(world.check("go")["items"][0]["kind"], "unchecked");
}

#[test_with::executable(cargo, cc, python3)]
#[test]
fn cargo_follows_its_install_root_and_outlives_a_yanked_crate() {
    let world = World::with("cargo");
    world.fixture("cargo publish gone 1.0.0").sh(r#"cd $CARGO_HOME; rm .crates*
        printf '[install]\nroot = "%s/apps"\n' "$HOME" >>config.toml; cargo install -q gone demo@1.0.0
        sed -i 's/"yanked":false/"yanked":true/' www/go/ne/gone; touch -d '+1 min' www/go/ne/gone"#);
    assert_eq!(world.dot("up cargo --json").exits(0).step("cargo")["items"][0]["to"], "1.1.0");
    assert_eq!(world.check("cargo")["items"][0]["kind"], "unchecked");
}

fn build_gem(world: &World, name: &str, version: &str, more: &str, into: &str) {
    let spec = format!(
        "Gem::Specification.new('{name}', '{version}') {{ |s| s.summary = 'x'; s.authors = ['tests']; {more} }}"
    );
    world
        .write("home/spec", spec)
        .sh(&format!("gem build -q spec --output {into}/{name}-{version}.gem"));
}

#[test_with::executable(gem, python3)]
#[test]
fn gem_keeps_a_held_dependency_and_a_local_build() {
    let world = World::with("gem");
    build_gem(&world, "app", "2.0", "s.add_dependency 'demo', '>= 1.1'", "$WORLD/gem/www/gems");
    build_gem(&world, "extra", "0.1", "", ".");
    world
        .fixture("gem publish app 1.0")
        .fixture("gem offer")
        .sh("gem install -N app:1.0 && gem install -N --local extra-0.1.gem");
    world.dot("updates hold gem:demo").exits(0);
    assert_has(&world.dot("up gem --json").step("gem")["message"], &["app needs a newer demo"]);
    assert_has(world.sh("gem list"), &["app (1.0)", "demo (1.0)", "extra (0.1)"]);
}

fn leaves_an_alias_alone(manager: &str) {
    let world = World::with(&format!("{manager} offer"));
    world.fixture("npm publish mine 1.0.0").fixture("npm publish mine 1.0.5");
    world.sh(&format!("{manager} add -g demo@npm:mine@1.0.0"));
    let group = world.check(manager);
    assert_eq!((&group["error"], &group["pending"]), (&json!(null), &json!([])));
}

#[test_with::executable(pnpm, npm, python3)]
#[test]
fn pnpm_leaves_an_alias_alone() {
    leaves_an_alias_alone("pnpm");
}

#[test_with::executable(bun, npm, python3)]
#[test]
fn bun_leaves_an_alias_alone() {
    leaves_an_alias_alone("bun");
}

#[test_with::executable(flatpak)]
#[test]
fn a_flatpak_mask_is_no_prefix() {
    let world = World::with("flatpak");
    world.sh("flatpak --user mask org.example.De");
    assert_eq!(world.check("flatpak")["state"], "pending");
}

#[test_with::executable(gem, python3)]
#[test]
fn gem_offers_a_prereleases_release_and_fails_with_one_source_dead() {
    let world = World::with("gem");
    world
        .fixture("gem publish extra 2.0.rc1")
        .fixture("gem publish extra 2.0")
        .fixture("gem index");
    world.sh("gem install -N --local $WORLD/gem/www/gems/extra-2.0.rc1.gem");
    assert_eq!(world.check("gem")["pending"], json!(["demo 1.0 → 1.1", "extra 2.0.rc1 → 2.0"]));
    world.sh("echo \"- $(cat $WORLD/gem/url)/gone/\" >>.gemrc");
    assert_eq!(world.check("gem")["state"], "failed");
}

#[test_with::executable(dnf, rpmbuild, createrepo_c, unshare)]
#[test]
fn dnf_installs_what_it_can_of_what_is_wanted() {
    let world = World::with("dnf");
    world.fixture("dnf offer").config("updates.packages.dnf = ['no-such', 'extra']");
    let step = world.dot("up --missing --json").exits(1).step("dnf");
    assert_eq!(
        (&step["items"][0]["name"], &step["left"][0]["name"]),
        (&json!("extra"), &json!("no-such"))
    );
}
