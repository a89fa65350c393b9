//! How updates are installed: together, each with its own result, and as they were installed before.

use serde_json::json;

use crate::support::{World, assert_has};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

/// Has each run of `program` add its arguments to `~/calls`.
pub(crate) fn log_calls(world: &World, program: &str) {
    let real = world.link(&format!("bin/{program}"));
    world.stub(program, &format!("echo \"$*\" >>$WORLD/home/calls\nexec {real} \"$@\""));
}

/// The packages of each transaction so far.
fn transactions(world: &World) -> Vec<String> {
    let calls = world.read("home/calls");
    calls.lines().filter_map(|line| Some(line.split_once(" -- ")?.1.to_owned())).collect()
}

fn three_npm_packages() -> World {
    let world = World::with("npm");
    world.fixture("npm outdated left 1.0.0 1.1.0").fixture("npm outdated right 1.0.0 1.1.0");
    log_calls(&world, "npm");
    world
}

#[test_with::executable(npm, python3)]
#[test]
fn npm_installs_all_in_one_transaction() {
    let world = three_npm_packages();
    let said = world.dot("up").exits(0);
    assert_has(said.stdout + &said.stderr, &["Installing demo 1.1.0, left 1.1.0, right 1.1.0"]);
    assert_eq!(transactions(&world), ["demo@1.1.0 left@1.1.0 right@1.1.0"]);
}

#[test_with::executable(npm, python3)]
#[test]
fn the_culprit_is_dropped_and_the_rest_run_together() {
    let world = three_npm_packages();
    world.fixture(&format!(
        r#"npm publish left 2.0.0 {LONG_AGO} '"scripts":{{"install":"exit 7"}}'"#
    ));
    let step = world.dot("up --json").exits(1).step("npm");
    assert_eq!(
        transactions(&world),
        ["demo@1.1.0 left@2.0.0 right@1.1.0", "demo@1.1.0 right@1.1.0"]
    );
    assert_eq!(step["message"], "left: its install script failed: exit 7");
    assert_eq!(step["items"].as_array().unwrap().len(), 2);
}

#[test_with::executable(npm, python3)]
#[test]
fn a_culprit_that_is_not_named_is_found_and_each_failure_has_its_own_reason() {
    let world = three_npm_packages();
    world.fixture(&format!(
        r#"npm publish right 2.0.0 {LONG_AGO} '"dependencies":{{"left":"0.1.0"}}'"#
    ));
    world.sh("rm $WORLD/npm/www/demo-1.1.0.tgz");
    let summary = world.dot("up").exits(1).stdout;
    assert_has(
        summary,
        &["left 1.0.0 → 1.1.0", "demo: 404", "No matching version found for left@0.1.0"],
    );
}

#[test_with::executable(npm, python3)]
#[test]
fn a_dead_network_is_tried_once_for_all() {
    let world = three_npm_packages();
    world.sh("cd $WORLD/npm/www; sed -i -E 's|(tarball\":\"http://127.0.0.1:)[0-9]+|\\10|g' demo left right");
    let step = world.set("npm_config_fetch_retries", "0").dot("up --json").exits(1).step("npm");
    assert_eq!(
        (transactions(&world).len(), step["left"].as_array().unwrap().len()),
        (1, 3),
        "{step}"
    );
    assert_eq!(world.cached("npm")["pending"].as_array().unwrap().len(), 3);
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn a_run_repeats_no_download_and_no_check_that_nothing_has_spoilt() {
    let world = World::with("apt");
    log_calls(&world, "apt-get");
    world.pretend_updates("", "echo rustup $1 >>~/calls").dot("up").exits(0);
    let calls = world.read("home/calls");
    // Once into the private lists, and once as root.
    assert_eq!(calls.lines().filter(|line| line.contains(" update")).count(), 2, "{calls}");
    assert_eq!(calls.matches("rustup check").count(), 1);
}

#[test_with::executable(uv, python3)]
#[test]
fn uv_upgrades_in_one_run_and_a_failure_spares_the_rest() {
    let world = World::with("uv");
    world.fixture("uv outdated other 1.0 1.1").fixture("uv publish_source demo 2.0");
    log_calls(&world, "uv");
    let step = world.dot("up --json").exits(1).step("uv");
    assert_eq!(world.read("home/calls").matches("tool upgrade").count(), 1);
    assert_eq!([&step["items"][0]["name"], &step["left"][0]["name"]], ["other", "demo"]);
}

#[test_with::executable(npm, "npm-12", pnpm, "pnpm-10", "pnpm-11", bun, "node-22", python3)]
#[test]
fn a_build_that_the_manager_blocked_is_in_the_summary() {
    for (id, program, note) in [
        ("npm", "npm-12", "npm did not run the install scripts of demo@1.2.0"),
        ("pnpm", "pnpm", "pnpm did not build demo"),
        ("pnpm", "pnpm-10", "pnpm did not build demo"),
        ("pnpm", "pnpm-11", "pnpm did not build demo"),
        ("bun", "bun", "bun blocked 1 postinstall"),
    ] {
        let world = World::with(&format!("{id} offer"));
        world.fixture(&format!("npm use {id} {program}")).fixture(id);
        let scripts = r#""hasInstallScript":true,"scripts":{"postinstall":"true"}"#;
        world.fixture(&format!("npm publish demo 1.2.0 {LONG_AGO} '{scripts}'"));
        assert_has(&world.dot("up --json").exits(0).step(id)["notes"], &[note]);
    }
}

#[test_with::executable(npm, python3)]
#[test]
fn a_dependency_for_another_node_is_in_the_summary() {
    let world = World::with("npm");
    world.fixture(&format!(r#"npm publish needy 1.0.0 {LONG_AGO} '"engines":{{"node":">=99"}}'"#));
    world
        .fixture(&format!(r#"npm publish demo 1.2.0 {LONG_AGO} '"dependencies":{{"needy":"1"}}'"#));
    assert_has(
        &world.dot("up --json").exits(0).step("npm")["notes"],
        &["needy@1.0.0 (node: '>=99')"],
    );
}

#[test_with::executable(mise, npm, "npm-12", "node-22", python3)]
#[test]
fn a_new_node_whose_rebuild_was_blocked_is_not_kept() {
    let world = World::new();
    let scripts = r#""scripts":{"install":"true"}"#;
    world.fixture(&format!("npm publish native 1.0.0 {LONG_AGO} '{scripts}'")).fixture("mise node");
    world.sh(r#"npm install --global native; cd "$(npm root --global)/native"
        mkdir -p build/Release; touch build/Release/addon.node"#);
    let [node, npm] = ["node-22", "npm-12"].map(|name| which::which(name).unwrap());
    world.stub("npm-12", &format!("exec {} {} \"$@\"", node.display(), npm.display()));
    let with_newer_npm = "cp --remove-destination $WORLD/bin/npm-12 $ASDF_INSTALL_PATH/bin/npm";
    world.sh(&format!("echo '{with_newer_npm}' >>$MISE_DATA_DIR/plugins/node/bin/install"));
    let step = world.dot("up mise --json").exits(1).step("mise");
    assert_has(
        &step["message"],
        &["kept node 20.1.0", "blocked the install scripts that build native"],
    );
}

#[test_with::executable(pnpm, "pnpm-11", npm, "node-22", python3)]
#[test]
fn pnpm_keeps_what_was_installed_together_with_an_update() {
    for program in ["pnpm", "pnpm-11"] {
        let world = World::with("pnpm offer");
        world.fixture(&format!("npm use pnpm {program}")).fixture("npm publish demo 1.1.0");
        world.write("home/mine/package.json", r#"{"name": "mine", "version": "0.1.0"}"#);
        world.sh("pnpm add -g demo@1.0.0,extra@1,other@npm:extra@1.0.0,link:$HOME/mine");
        world.fixture("npm publish extra 1.1.0").config("updates.hold = ['pnpm:extra']");
        let step = world.dot("up --json").exits(0).step("pnpm");
        assert_eq!(step["items"].as_array().unwrap().len(), 1, "{program}: {step}");
        assert_has(world.sh("pnpm list -g"), &["demo@1.1.0", "── extra@1.0.0", "other@", "mine@"]);
    }
}

#[test_with::executable(pipx, uv, python3)]
#[test]
fn a_pipx_undo_keeps_how_an_app_was_installed_and_leaves_no_pin() {
    let world = World::with("pipx offer");
    world.fixture("uv publish suite 1.0 'Requires-Dist: extra'");
    world.sh("pipx install --include-deps --system-site-packages suite");
    world.fixture("uv publish suite 1.1 'Requires-Dist: extra'").dot("up pipx").exits(0);
    world.dot("undo --yes").exits(0);
    assert_eq!(world.sh("cd $PIPX_BIN_DIR; ./suite; ./extra"), "1.0\n1.0");
    assert_has(world.read("pipx/venvs/suite/pyvenv.cfg"), &["site-packages = true"]);
    assert_has(world.sh("pipx upgrade suite; pipx list --short"), &["suite 1.1"]);
}

#[test_with::executable(go, zip)]
#[test]
fn go_repeats_its_linker_flags_but_for_the_old_version() {
    let world = World::with("go");
    world.sh(
        "go install -ldflags '-s -X main.version=1.0.0 -X main.by=me' example.invalid/demo@v1.0.0",
    );
    world.dot("up").exits(0);
    let built = world.sh("go version -m $GOPATH/bin/demo");
    assert_has(built, &["v1.1.0", r#"-ldflags="-s -X main.by=me""#]);
}

#[test_with::executable(cargo, cc, python3)]
#[test]
fn cargo_repeats_its_profile() {
    let world = World::with("cargo");
    world.sh("cargo install -q --force --debug demo@1.0.0");
    assert_eq!(world.dot("up --json").exits(0).step("cargo")["items"][0]["to"], json!("1.1.0"));
    assert_has(world.read("cargo/.crates2.json"), &[r#""profile":"dev""#]);
}

#[test_with::executable(pnpm, "pnpm-10", "pnpm-11", bun, npm, "node-22", python3)]
#[test]
fn a_range_stays_one_so_that_the_managers_own_update_still_works() {
    for (id, program) in
        [("pnpm", "pnpm"), ("pnpm", "pnpm-11"), ("pnpm", "pnpm-10"), ("bun", "bun")]
    {
        let world = World::with(&format!("{id} offer"));
        world.fixture(&format!("npm use {id} {program}")).sh(&format!("{id} add -g demo@^1"));
        world.fixture("npm publish demo 1.1.0").dot("up").exits(0);
        world.dot("undo --yes").exits(0);
        world.sh(&format!("{id} add -g extra"));
        assert_eq!(world.check(id)["pending"], json!(["demo 1.0.0 → 1.1.0"]), "{program}");
        world.sh(&format!("{id} update -g"));
        assert_eq!(world.check(id)["state"], "current", "{program}");
    }
}

#[test_with::executable(pnpm, "pnpm-10", "pnpm-11", npm, "node-22", python3)]
#[test]
fn pnpm_may_build_what_it_was_allowed_to() {
    expect_build_permission_to_last("pnpm-10");
    expect_build_permission_to_last("pnpm-11");
}

fn expect_build_permission_to_last(pnpm: &str) {
    let world = World::with("pnpm offer");
    let scripts = r#""hasInstallScript":true,"scripts":{"postinstall":"echo >>$HOME/built"}"#;
    world.fixture(&format!("npm use pnpm {pnpm}"));
    world.fixture(&format!("npm publish demo 1.1.0 {LONG_AGO} '{scripts}'"));
    world.sh("pnpm add -g --allow-build=demo demo");
    world.fixture(&format!("npm publish demo 1.2.0 {LONG_AGO} '{scripts}'")).dot("up").exits(0);
    assert_eq!(world.read("home/built"), "\n\n");
}

#[test_with::executable(uv, python3)]
#[test]
fn a_plugin_that_uv_moves_along_is_in_the_summary_and_goes_back() {
    let world = World::with("uv");
    world.fixture("uv publish plug 1.0").sh("uv tool install demo --with plug");
    let step = world.fixture("uv publish plug 2.0").dot("up --json").exits(0).step("uv");
    assert_eq!(step["notes"], json!(["uv also took demo's plug from 1.0 to 2.0"]));

    let packages = || world.sh("ls .local/share/uv/tools/demo/lib/*/site-packages");
    world.dot("undo 1 --yes").exits(0);
    assert_has(packages(), &["demo-1.0.dist-info", "plug-1.0.dist-info"]);
    world.dot("up").exits(0);
    assert_has(packages(), &["demo-1.1.dist-info", "plug-2.0.dist-info"]);
}
