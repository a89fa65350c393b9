//! Downloading ahead.

use serde_json::json;

use crate::installs::log_calls;
use crate::registries::mirrored;
use crate::support::{Answer, World, assert_has, eventually};

/// After a fetch nothing has changed, and the update downloads no package.
fn fills_the_managers_own_cache(id: &str, archive: &str) {
    let (world, mirror) = mirrored(id);
    if id == "cargo" {
        let config = format!(r#"{{"dl": "{}/{{crate}}-{{version}}.crate"}}"#, mirror.url());
        world.write("cargo/www/config.json", config);
    }
    let pending = world.check(id)["pending"].take();
    world.dot("updates fetch --check").exits(0);
    assert!(!mirror.take_requests().concat().contains(archive));

    let fetched = world.dot("updates fetch --json").exits(0).json();
    assert_eq!(
        (&fetched["left"], fetched["downloaded"].as_array().unwrap().len()),
        (&json!([]), 1)
    );
    assert_has(mirror.take_requests().concat(), &[archive]);
    assert_eq!(world.check(id)["pending"], pending);

    world.dot("up").exits(0);
    assert_eq!(world.cached(id)["state"], "current");
    let downloads = |request: &&String| {
        request.starts_with("get") && request.contains(archive) && request.ends_with("=> 200")
    };
    assert_eq!(mirror.take_requests().iter().find(downloads), None);
}

#[test_with::executable(npm, pnpm, bun, python3)]
#[test]
fn npm_pnpm_and_bun() {
    for id in ["npm", "pnpm", "bun"] {
        fills_the_managers_own_cache(id, "demo-1.1.0.tgz");
    }
}

#[test_with::executable(pipx, uv, python3)]
#[test]
fn uv_and_pipx() {
    for id in ["uv", "pipx"] {
        fills_the_managers_own_cache(id, "demo-1.1-py3");
    }
}

#[test_with::executable(cargo, cc, python3)]
#[test]
fn cargo() {
    fills_the_managers_own_cache("cargo", "demo-1.1.0.crate");
}

#[test_with::executable(go, zip)]
#[test]
fn go() {
    fills_the_managers_own_cache("go", "v1.1.0.zip");
}

#[test_with::executable(gem, python3)]
#[test]
fn gem() {
    fills_the_managers_own_cache("gem", "demo-1.1.gem ");
}

#[test_with::executable(npm, pnpm, bun, git, python3)]
#[test]
fn no_install_script_runs_not_even_that_of_a_dependency_from_git() {
    for id in ["npm", "pnpm", "bun"] {
        let world = World::with(id);
        let mark = world.path("home/ran").display().to_string();
        let scripts =
            json!({"prepare": format!("touch {mark}"), "postinstall": format!("touch {mark}")});
        let manifest = json!({"name": "built", "version": "1.0.0", "scripts": scripts});
        world.allow("git").write("home/built/package.json", manifest.to_string());
        world.sh(
            "cd built; git init -q; git add .; git -c user.name=t -c user.email=t@t commit -qm 1",
        );
        let dependencies =
            json!({"built": format!("git+file://{}", world.path("home/built").display())});
        for (version, fields) in [
            ("1.2.0", json!({"scripts": scripts})),
            ("1.3.0", json!({"dependencies": dependencies})),
        ] {
            let fields = fields.to_string();
            let fields = &fields[1..fields.len() - 1];
            world.fixture(&format!("npm publish demo {version} 2020-01-01T00:00:00Z '{fields}'"));
            assert_has(world.dot("updates fetch --json").exits(0).stdout, &[version]);
            assert!(!world.has("home/ran"), "{id} {version}");
        }
    }
}

#[test_with::executable(pipx, uv, python3)]
#[test]
fn a_source_package_is_not_built_and_is_left_alone_of_its_group() {
    let world = World::with("pipx");
    world.fixture("uv outdated other 1.0 1.1").sh("uv tool install demo'>=1,!=1.1'");
    let fetched =
        world.fixture("uv publish_source demo 2.0").dot("updates fetch --json").exits(0).json();
    assert!(!world.has("home/built"));
    assert_eq!(fetched["downloaded"][0]["id"], "uv:other");
    assert_has(&fetched["left"][0]["reason"], &["has to be built"]);
    // In uv, this setting beats --no-build.
    world.set("UV_NO_CONFIG", "0").write("home/.config/uv/uv.toml", "no-binary-package = ['demo']");
    assert_has(world.dot("updates fetch").exits(0).stdout, &["has to be built"]);
    assert!(!world.has("home/built"));
    assert_eq!([&fetched["left"][0]["id"], &fetched["left"][1]["id"]], ["uv:demo", "pipx:demo"]);
}

#[test_with::executable(npm, python3)]
#[test]
fn a_failed_check_fails_the_fetch_and_a_source_that_cannot_fetch_is_refused() {
    let (world, mirror) = mirrored("npm");
    mirror.answer(Answer::Status(500));
    assert_has(world.dot("updates fetch").exits(1).stdout, &["500"]);
    world.config("").custom("mine", "x", "");
    assert_has(world.dot("updates fetch mine").exits(2).stderr, &["cannot download ahead"]);
}

#[test_with::executable(npm, python3)]
#[test]
fn a_background_check_downloads_only_with_prefetch_and_only_once() {
    let world = World::with("npm");
    log_calls(&world, "npm");
    let downloads = || world.read("home/calls").matches("--ignore-scripts").count();
    world.dot("updates refresh --background").exits(0);
    world.config("updates.prefetch = true").dot("updates refresh").exits(0);
    assert_eq!(downloads(), 0);

    world.dot("refresh --background").exits(0);
    eventually("it is downloaded", || world.has("home/.cache/dot/fetched/npm.json"));
    world.dot("refresh --background").exits(0);
    // Asked for, it does not trust that the cache is still there.
    world.dot("updates fetch").exits(0);
    assert_eq!(downloads(), 2);
    assert_eq!(world.dot("history --json").json()["runs"].as_array().unwrap().len(), 1);
}

#[test_with::executable(npm, tmux, python3)]
#[test]
fn the_picker_downloads_while_it_waits_and_never_waits_for_that() {
    let (world, mirror) = mirrored("npm");
    world.config("updates.prefetch = true");
    let terminal = world.terminal(100);
    mirror.answer_about(".tgz", Answer::Silence);
    log_calls(&world, "npm");
    terminal.run("dot up").shows("demo");
    eventually("it downloads", || world.read("home/calls").contains("--ignore-scripts"));
    terminal.press("Escape").shows("exit=");

    mirror.answer(Answer::Files);
    terminal.enter("clear").run("dot up");
    eventually("it is downloaded", || {
        world.read("home/.cache/dot/fetched/npm.json").contains("true")
    });
    terminal.press("Enter").shows("Changed 1 item");
    assert_has(world.read("home/calls"), &["--prefer-offline"]);
}

#[test]
fn setup_switches_prefetch_on_only_when_asked_and_takes_it_out_again() {
    let world = World::new();
    world.sh("rm $WORLD/bin/systemctl");
    for config in ["", "# é\r\n[updates] # mine\r\nskip = []\r\n[links]\r\n", "updates.skip = []\n"]
    {
        world.config(config).dot("setup").exits(0);
        assert_eq!(world.read("home/.config/dot/config.toml"), config);
        world.dot("setup prefetch").exits(0);
        assert_has(world.dot("config show").exits(0).stdout, &["prefetch    = true"]);
        world.dot("setup --remove").exits(0);
        assert_eq!(world.read("home/.config/dot/config.toml"), config);
    }
}
