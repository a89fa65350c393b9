//! One contract, for every source of packages.

use serde_json::{Value, json};

use crate::support::{World, assert_has, eventually};

#[derive(Clone, Copy)]
struct Source {
    id: &'static str,
    program: &'static str,
    /// The fixture that makes one thing out of date.
    fixture: &'static str,
    /// The start of its versions before and after.
    versions: [&'static str; 2],
    /// The fixture's actions beyond `offline`, and `undo` if a run can be taken back.
    can: &'static [&'static str],
    /// What `offer` publishes.
    extra: &'static str,
    /// Upgrades behind dot's back, where dot should notice at once.
    by_hand: Option<&'static str>,
}

const fn source(
    id: &'static str,
    program: &'static str,
    versions: [&'static str; 2],
    can: &'static [&'static str],
) -> Source {
    Source { id, program, fixture: id, versions, can, extra: "extra", by_hand: None }
}

impl Source {
    const fn by_hand(self, command: &'static str) -> Self {
        Source { by_hand: Some(command), ..self }
    }

    const fn documented(self, fixture: &'static str) -> Self {
        Source { fixture, ..self }
    }

    fn world(&self) -> World {
        let world = World::with(self.fixture);
        world.config(&self.config(""));
        world
    }

    fn config(&self, more: &str) -> String {
        format!("[updates]\nonly = ['{}']\nrepos = ['src/*']\n{more}", self.id)
    }

    fn does(&self, world: &World, action: &str) {
        world.fixture(&format!("{} {action}", self.fixture.split(' ').next().unwrap()));
    }

    /// Updates it by name, on a terminal where it needs one, and returns the step.
    fn update(&self, world: &World, flags: &str) -> Value {
        if self.id == "fwupd" {
            let terminal = world.terminal(80);
            terminal.run(&format!("dot up fwupd {flags}")).shows("Perform operation?");
            terminal.enter("y").ends_with(0);
            return world.last_run()["steps"][0].take();
        }
        if self.id != "aur" {
            return world.dot(&format!("up {} {flags} --json", self.id)).exits(0).step(self.id);
        }
        assert_eq!(world.dot("up --json").exits(0).step(self.id)["state"], "needsYou");
        world.terminal(80).run(&format!("dot up aur {flags}")).ends_with(0);
        world.last_run()["steps"][0].take()
    }

    #[track_caller]
    fn expect_move(&self, item: &Value, [from, to]: [usize; 2]) {
        let starts = |key: &str, index: usize| {
            item[key].as_str().is_some_and(|version| version.starts_with(self.versions[index]))
        };
        assert!(starts("from", from) && starts("to", to) && item["from"] != item["to"], "{item}");
    }
}

fn is_pending_then_updated_then_current_then_undone(source: Source) {
    let (world, id) = (source.world(), source.id);
    let status = world.dot("updates status --json").exits(0);
    let group = status.part("groups", id);
    assert_eq!(
        (&group["error"], &status.json()["count"]),
        (&json!(null), &json!(i32::from(id != "fwupd")))
    );
    source.expect_move(&group["items"][0], [0, 1]);
    assert_eq!(
        world.dot(&format!("up {id} --check --json")).exits(0).step(id)["items"][0]["id"],
        group["items"][0]["id"]
    );

    let item = source.update(&world, "")["items"][0].take();
    source.expect_move(&item, [0, 1]);
    assert_eq!(
        (&item["id"], &item["undoable"]),
        (&group["items"][0]["id"], &json!(source.can.contains(&"undo")))
    );
    let status = world.dot("updates status --json");
    assert_eq!(
        (&status.part("groups", id)["items"], &status.json()["stale"]),
        (&json!([]), &json!(false))
    );
    assert_eq!(world.dot("up").exits(0).stdout, "✓ Everything is up to date.\n");

    if source.can.contains(&"undo") {
        source.expect_move(&world.dot("undo --yes --json").exits(0).step(id)["items"][0], [1, 0]);
        assert_eq!(world.cached(id)["pending"], group["pending"]);
        if !source.fixture.starts_with("documented") {
            let redo = format!("undo {} --yes --json", world.last_run()["id"]);
            source.expect_move(&world.dot(&redo).exits(0).step(id)["items"][0], [0, 1]);
        }
    } else {
        world.dot("undo --yes").exits(1);
    }
}

fn is_never_current_when_offline_or_on_nonsense(source: Source) {
    let world = source.world();
    let good = world.cached(source.id)["pending"].take();
    let expect_failure = |why: &str| {
        let group = world.check(source.id);
        assert_eq!(
            (&group["state"], &group["pending"]),
            (&json!("failed"), &good),
            "{why}: {group}"
        );
    };
    source.does(&world, "offline");
    expect_failure("offline");
    for nonsense in [
        "echo 'Alles ist aktuell.'",
        "echo '[1, 2]'",
        "echo '{\"demo\": 7}'; exit 1",
        "exit 3",
        "kill -9 $$",
    ] {
        world.stub(source.program, nonsense);
        expect_failure(nonsense);
    }
}

fn keeps_a_hold_even_by_force_or_refuses_it(source: Source) {
    let world = source.world();
    let item = world.cached(source.id)["items"][0]["id"].as_str().unwrap().to_owned();
    let held = world.dot(&format!("updates hold {item}"));
    if held.code != Some(0) {
        assert_has(held.stderr, &["cannot be made to keep this hold", "instead"]);
        source.does(&world, "hold");
    }
    let expect_held = || {
        assert_eq!(world.check(source.id)["pending"], json!([]));
        assert_eq!(
            world.dot(&format!("up {} --force --json", source.id)).exits(0).json()["changed"],
            false
        );
    };
    expect_held();
    if held.code == Some(0) {
        world.dot(&format!("updates unhold {item} --yes")).exits(0);
        if source.can.contains(&"hold") {
            source.does(&world, "hold");
            return expect_held();
        }
        source.expect_move(&source.update(&world, "--force")["items"][0], [0, 1]);
    }
}

fn leaves_alone_what_is_not_ours(source: Source) {
    let world = source.world();
    if source.can.contains(&"foreign") {
        source.does(&world, "foreign");
        let group = world.check(source.id);
        assert_eq!(
            (&group["state"], &group["pending"]),
            (&json!("current"), &json!([])),
            "{group}"
        );
        assert_eq!(world.dot("up --force --json").exits(0).json()["changed"], false);
    }
    if source.id != "repos" {
        world.stub(source.program, "echo 'Some Game 3, by nobody'");
        assert_has(
            &world.dot(&format!("up {} --force --json", source.id)).exits(1).step(source.id)["message"],
            &["is some other program"],
        );
    }
}

fn installs_what_is_wanted(source: Source) {
    let world = source.world();
    source.does(&world, "offer");
    let status = world
        .config(&source.config(&format!("packages.{} = ['{}']", source.id, source.extra)))
        .dot("updates refresh --json")
        .exits(0);
    assert_eq!(
        (&status.part("groups", source.id)["missing"], &status.json()["bar"]["class"]),
        (&json!([source.extra]), &json!("updates-missing"))
    );
    assert_eq!(
        world.dot("up --json").exits(0).step(source.id)["items"].as_array().unwrap().len(),
        2
    );
    assert_eq!(world.cached(source.id)["state"], "current");
}

fn notices_an_upgrade_made_by_hand(source: Source) {
    let world = source.world();
    assert_eq!(world.cached(source.id)["state"], "pending");
    world.sh(source.by_hand.unwrap());
    assert_eq!(world.dot("updates status --json").json()["stale"], true);
    eventually("the count has fallen", || world.cached(source.id)["state"] == "current");
}

/// The files that a check of `id` reads, where dot asks the registry itself: the registry's, then the manager's.
fn files_read(id: &str) -> &'static str {
    match id {
        "npm" => "npm/www/demo npm/prefix/lib/node_modules/demo/package.json",
        "pnpm" => "npm/www/demo pnpm/global/*/*/package.json",
        "bun" => "npm/www/demo bun/install/global/package.json",
        "uv" => "home/.local/share/uv/tools/demo/uv-receipt.toml",
        "pipx" => "pipx/venvs/demo/pipx_metadata.json",
        "cargo" => "cargo/www/de/mo/demo cargo/.crates.toml cargo/.crates2.json",
        "go" => "go/proxy/*/demo/@v/list go/proxy/*/demo/@v/v1.1.0.mod",
        _ => "",
    }
}

fn survives_damaged_answers(source: Source) {
    let world = source.world();
    if !files_read(source.id).is_empty() {
        // A damaged address must lead nowhere.
        world.set("http_proxy", "http://127.0.0.1:0").set("https_proxy", "http://127.0.0.1:0");
        assert_eq!(world.set("no_proxy", "127.0.0.1").check(source.id)["state"], "pending");
        let listing = world.sh(&format!("cd $WORLD; ls {}", files_read(source.id)));
        let files: Vec<String> = listing.lines().map(str::to_owned).collect();
        return crate::fuzz::fuzz(&world, &files, &["updates refresh"], |_, _| {});
    }
    let answers = crate::fuzz::record_answers(&world, &[source.program, "rpm", "dpkg-query"]);
    assert!(
        world.check(source.id)["items"][0]["to"].is_string(),
        "the stand-ins are true to the real ones"
    );
    crate::fuzz::fuzz(&world, &answers, &["updates refresh"], |_, _| {});
}

macro_rules! contract {
    ($name:ident needs $programs:tt $(+ $more:ident)*: $source:expr) => {
        mod $name {
            use super::{Source, source};

            const SOURCE: Source = $source;
            contract!(@test $programs is_pending_then_updated_then_current_then_undone);
            contract!(@test $programs is_never_current_when_offline_or_on_nonsense);
            contract!(@test $programs keeps_a_hold_even_by_force_or_refuses_it);
            contract!(@test $programs leaves_alone_what_is_not_ours);
            contract!(@test $programs survives_damaged_answers);
            $(contract!(@more $programs $more);)*
        }
    };
    (@more $programs:tt wanted) => { contract!(@test $programs installs_what_is_wanted); };
    (@more $programs:tt by_hand) => { contract!(@test $programs notices_an_upgrade_made_by_hand); };
    (@test [$($program:tt),+] $test:ident) => {
        #[test_with::executable($($program),+)]
        #[test]
        fn $test() {
            super::$test(SOURCE);
        }
    };
}

const SHORT: [&str; 2] = ["1.0", "1.1"];
const COMMITS: [&str; 2] = ["", ""];

contract!(apt needs ["dpkg-scanpackages", fakeroot] + wanted + by_hand:
    source("apt", "apt-get", super::SHORT, &["undo"]).by_hand("apt-get update; apt-get -y upgrade"));
contract!(pacman needs ["repo-add", fakeroot] + wanted + by_hand:
    source("pacman", "pacman", super::SHORT, &["undo"]).by_hand("fakeroot pacman -Syu --noconfirm"));
contract!(dnf needs [dnf, rpmbuild, createrepo_c, unshare] + wanted: source("dnf", "dnf", super::SHORT, &["undo"]));
contract!(zypper needs [zypper, rpmbuild, createrepo_c, unshare] + wanted: source("zypper", "zypper", super::SHORT, &["undo"]));
contract!(mise needs [mise] + wanted + by_hand: source("mise", "mise", super::SHORT, &["undo"]).by_hand("mise upgrade demo"));
contract!(rustup needs [rustup] + by_hand: source("rustup", "rustup", super::SHORT, &[]).by_hand("rustup update --no-self-update"));
contract!(flatpak needs [flatpak] + wanted + by_hand: Source {
    extra: "org.example.Extra",
    ..source("flatpak", "flatpak", super::COMMITS, &["undo", "hold"]).by_hand("flatpak --user update -y --noninteractive")
});
contract!(npm needs [npm, python3] + wanted + by_hand:
    source("npm", "npm", super::SHORT, &["undo", "foreign"]).by_hand("npm install -g demo@1.1.0"));
contract!(pnpm needs [pnpm, npm, python3] + wanted + by_hand:
    source("pnpm", "pnpm", super::SHORT, &["undo", "foreign"]).by_hand("pnpm add -g demo@1.1.0"));
contract!(bun needs [bun, npm, python3] + wanted + by_hand:
    source("bun", "bun", super::SHORT, &["undo", "foreign"]).by_hand("bun add -g demo@1.1.0"));
contract!(uv needs [uv, python3] + wanted + by_hand: source("uv", "uv", super::SHORT, &["undo", "foreign"]).by_hand("uv tool upgrade demo"));
contract!(pipx needs [pipx, uv, python3] + wanted + by_hand:
    source("pipx", "pipx", super::SHORT, &["undo", "foreign", "hold"]).by_hand("pipx upgrade demo"));
contract!(cargo needs [cargo, cc, python3] + wanted + by_hand:
    source("cargo", "cargo", super::SHORT, &["undo", "foreign"]).by_hand("cargo install demo"));
contract!(go needs [go, zip] + wanted + by_hand: Source {
    extra: "example.invalid/extra",
    ..source("go", "go", ["v1.0", "v1.1"], &["undo", "foreign"]).by_hand("go install example.invalid/demo@latest")
});
contract!(gem needs [gem, python3] + wanted + by_hand: source("gem", "gem", super::SHORT, &["undo", "foreign"]).by_hand("gem update -N demo"));
contract!(repos needs [git]: Source { fixture: "git", ..source("repos", "git", super::COMMITS, &["undo", "foreign"]) });

contract!(aur needs [tmux, fakeroot]: source("aur", "paru", super::SHORT, &["hold"]).documented("documented aur"));
contract!(dnf5 needs [fakeroot]: source("dnf", "dnf5", super::SHORT, &["undo"]).documented("documented dnf5"));
contract!(brew needs [fakeroot]: source("brew", "brew", super::SHORT, &[]).documented("documented brew"));
contract!(snap needs [fakeroot]: source("snap", "snap", super::SHORT, &["undo"]).documented("documented snap"));
contract!(apk needs [fakeroot]: source("apk", "apk", super::SHORT, &[]).documented("documented apk"));
contract!(gh needs [fakeroot]: source("gh", "gh", ["v1.0", "v1.1"], &[]).documented("documented gh"));
contract!(fwupd needs [fakeroot, tmux]: source("fwupd", "fwupdmgr", super::SHORT, &[]).documented("documented fwupd"));
