//! Holds, wanted packages, `--security`, `min_age`, and what is said afterwards.

use serde_json::json;

use crate::support::{World, assert_has};

#[test]
fn holds_are_edited_in_place_through_a_link() {
    let world = World::new();
    world.pretend_updates("ruff black", "");
    let original = "\u{feff}# mine\r\n[updates]\r\nhold = [\r\n  'rustup:other', # why\r\n]\r\n";
    world.write("home/dotfiles/dot.toml", original).sh("mkdir -p .config/dot; ln -s ~/dotfiles/dot.toml .config/dot/config.toml; chmod 640 dotfiles/*");

    assert_has(
        world.dot("updates hold rustup:ruf").exits(1).stderr,
        &["did you mean `rustup:ruff`?"],
    );
    world.sh("dot updates hold RUSTUP:Ruff; dot updates hold rustup:ruff");
    assert_eq!(world.cached("rustup")["pending"], json!(["black 1 → 2"]));
    assert_eq!(world.read("home/dotfiles/dot.toml").matches("rustup:ruff").count(), 1);

    world.dot("updates unhold rustup:ruff").exits(1);
    world.dot("updates unhold rustup:ruff --yes").exits(0);
    assert_eq!(world.read("home/dotfiles/dot.toml"), original);
    assert_has(world.sh("ls -l dotfiles .config/dot"), &["-rw-r-----", "config.toml ->"]);
    world.dot("updates unhold rustup:other --yes").exits(0);
    assert_has(world.read("home/dotfiles/dot.toml"), &["# why"]);
}

#[test]
fn a_wanted_name_is_never_an_option_a_path_or_a_removal() {
    let world = World::new();
    for name in [
        "--force",
        "vim-",
        "./local.deb",
        "a b",
        "x;reboot",
        "https://host/x",
        "demo=1.0",
        "../x",
        "",
    ] {
        world.config(&format!("[updates.packages]\napt = ['{name}']"));
        assert_has(world.dot("up").exits(1).stderr, &["line 2", "not a package's name"]);
    }
    assert_has(
        world.config("[updates.packages]\nrepos = ['x']").dot("up").exits(1).stderr,
        &["cannot install"],
    );
}

#[test_with::executable(mise, npm, python3)]
#[test]
fn one_config_brings_up_a_runtime_and_then_its_packages() {
    let world = World::new();
    world
        .fixture("npm offer")
        .fixture("mise node")
        .sh("mise unuse --global node; rm -rf $WORLD/bin/npm $WORLD/mise/data/installs");
    let up = world
        .config("[updates.packages]\nmise = ['node']\nnpm = ['extra']")
        .dot("up --json")
        .exits(0);
    assert_eq!(
        [&up.step("mise")["items"][0]["id"], &up.step("npm")["items"][0]["id"]],
        ["mise:node", "npm:extra"]
    );
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn security_takes_only_what_is_marked_and_a_needed_reboot_is_mentioned() {
    let world = World::with("apt");
    world.fixture("apt outdated ssl 1.0 1.1 security '' 'mkdir -p $DOT_SYSROOT/run; touch $DOT_SYSROOT/run/reboot-required'");
    world.config("[updates.custom.blind]\napply = 'touch ran'");
    assert_has(
        world.dot("up --security --force").exits(0).stdout,
        &["Changed 1 item", "A reboot is needed"],
    );
    assert_eq!(
        (world.sh("dpkg-query --show"), world.has("home/ran")),
        ("demo\t1.0\nssl\t1.1".to_owned(), false)
    );
    assert_has(world.dot("up --security").exits(0).stdout, &["No update is marked"]);
}

fn keeps_back_young_releases(id: &str) {
    let world = World::with(id);
    world
        .fixture(&format!(
            "npm publish demo 1.2.0 {}",
            jiff::Timestamp::now() - jiff::SignedDuration::from_hours(48)
        ))
        .config(&format!("[updates]\nmin_age = '3d'\nonly = ['{id}']"));
    let item = world.check(id)["items"][0].clone();
    assert_eq!(
        (&item["to"], &item["reason"]),
        (&json!("1.1.0"), &json!("1.2.0 is younger than min_age"))
    );
    assert_eq!(world.dot("up --force --json").exits(0).step(id)["items"][0]["to"], "1.1.0");
    assert_has(world.dot("updates status").stdout, &["left alone: 1.2.0 is younger than min_age"]);
}

#[test_with::executable(npm, pnpm, bun, python3)]
#[test]
fn min_age_takes_the_newest_release_that_is_old_enough() {
    ["npm", "pnpm", "bun"].into_iter().for_each(keeps_back_young_releases);
}

#[test_with::executable(npm, python3)]
#[test]
fn min_age_keeps_back_a_release_that_stale_dates_do_not_have() {
    let world = World::with("npm");
    world.sh(r#"sed -i -E 's/,"1.1.0":"2020[^"]*"//' $(grep -l dist-tags $WORLD/npm/www/demo*)"#);
    // The server compares times to the second.
    world.sh("touch -d '+1 min' $WORLD/npm/www/*");
    let item = world.config("[updates]\nmin_age = '3d'").check("npm")["items"][0].take();
    assert_eq!((&item["to"], &item["held"]), (&json!("1.1.0"), &json!(true)));
}

#[test_with::executable(uv, go, zip, python3)]
#[test]
fn min_age_holds_only_where_there_is_a_date() {
    let world = World::with("uv");
    world
        .fixture("go")
        .fixture(&format!("go publish demo v1.2.0 {}", jiff::Timestamp::now()))
        .config("[updates]\nmin_age = '3d'");
    let status = world.dot("updates refresh --json").exits(0);
    assert_eq!(status.part("groups", "go")["items"][0]["to"], "v1.1.0");
    assert_eq!(status.part("groups", "uv")["pending"], json!(["demo 1.0 → 1.1"]));

    let link = |version, date: &str| {
        format!(
            "<a href='demo-{version}-py3-none-any.whl' data-upload-time='{date}'>demo-{version}-py3-none-any.whl</a>"
        )
    };
    world.write(
        "uv/www/simple/demo/index.html",
        link("1.0", "2020-01-01T00:00:00Z") + &link("1.1", &jiff::Timestamp::now().to_string()),
    );
    assert_eq!(world.check("uv")["items"][0]["held"], true);
}

#[test_with::executable(cargo, cc, python3)]
#[test]
fn a_crate_keeps_its_features() {
    let world = World::with("cargo");
    world.dot("up").exits(0);
    assert_eq!(world.sh("$CARGO_HOME/bin/demo"), "true");
}

#[test_with::executable(topgrade, tmux)]
#[test]
fn topgrade_is_unticked_never_counted_and_run_for_the_rest() {
    let world = World::new();
    for program in [
        "apt-get",
        "dpkg-query",
        "brew",
        "flatpak",
        "gem",
        "go",
        "mise",
        "npm",
        "pipx",
        "rustup",
        "snap",
        "uv",
        "fwupdmgr",
    ] {
        world.stub(program, &format!("echo {program} >>$WORLD/unfaked"));
    }
    let topgrade = "[misc]\nonly = ['custom_commands', 'node', 'uv', 'system']\nno_self_update = true\n[commands]\nrest = 'touch ~/rest'";
    world
        .allow("topgrade")
        .write("home/.config/topgrade.toml", topgrade)
        .config("[updates]\nonly = ['topgrade']");
    assert_eq!(world.dot("updates status --json").json()["groups"], json!([]));

    let terminal = world.terminal(100);
    terminal.run("dot up").ends_with(0);
    assert!(!world.has("home/rest"));
    terminal.enter("dot up topgrade").shows("Run 1 in history");
    assert_eq!((world.has("home/rest"), &world.last_run()["state"]), (true, &json!("done")));
}
