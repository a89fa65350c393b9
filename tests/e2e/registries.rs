//! Asking registries directly: what a bad answer gives, and what a check costs.

use serde_json::json;

use crate::support::{Answer, BAD_ANSWERS, Mirror, World, assert_has};

/// A world whose source `id` has `demo` out of date, with a mirror in place of its registry.
pub(crate) fn mirrored(id: &str) -> (World, Mirror) {
    let world = World::with(id);
    let folder = match id {
        "npm" | "pnpm" | "bun" => "npm/www",
        "uv" | "pipx" => "uv/www",
        "go" => "go/proxy",
        other => &format!("{other}/www"),
    };
    let mirror = Mirror::of(world.path(folder));
    if id == "gem" {
        world.fixture("gem compact");
    }
    if id == "go" {
        world.set("GOPROXY", mirror.url());
    } else {
        let old = world.read(&folder.replace("www", "url"));
        let files = "env home/.npmrc home/.gemrc cargo/config.toml npm/www/demo \
            home/.local/share/uv/tools/demo/uv-receipt.toml";
        for file in files.split_whitespace().filter(|file| world.path(file).is_file()) {
            world.write(file, world.read(file).replace(old.trim(), &mirror.url()));
        }
    }
    world.config(&format!("[updates]\nonly = ['{id}']"));
    (world, mirror)
}

fn no_bad_answer_passes_for_good_news(id: &str) {
    let (world, mirror) = mirrored(id);
    let mut wrong = Vec::new();
    for answer in BAD_ANSWERS {
        mirror.answer(Answer::Files);
        let good = world.config(&format!("[updates]\nonly = ['{id}']")).check(id);
        assert_eq!(good["state"], "pending", "before {answer:?}: {good}");

        mirror.answer(answer);
        if matches!(answer, Answer::Silence) {
            world.config(&format!("[updates]\nonly = ['{id}']\ntimeout = '1s'"));
        }
        let group = world.check(id);
        let has_failed = group["state"] == "failed" && group["pending"] == good["pending"];
        let is_right = match answer {
            Answer::Status(404) => has_failed || group["state"] == "unchecked",
            _ => has_failed,
        };
        if !is_right {
            wrong.push(format!("{answer:?}: {group}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn a_package_that_the_registry_lacks_is_unchecked_and_gets_no_tick(id: &str) {
    let (world, mirror) = mirrored(id);
    mirror.answer_about("demo", Answer::Status(404));
    let group = world.check(id);
    assert_eq!(group["state"], "unchecked", "{group}");
    assert_eq!(group["items"][0]["reason"], "not in the registry");
    for command in ["up", "up --check", "updates status"] {
        let said = world.dot(command).exits(0).stdout;
        assert!(!said.contains('✓') && said.contains("nchecked"), "{command}: {said}");
    }
}

/// The first check may ask the manager where its registry is. Later ones start nothing.
fn a_usual_check_starts_no_interpreter(id: &str) {
    let (world, mirror) = mirrored(id);
    world.check(id);
    mirror.take_requests();
    let trace = "-f -qq -e trace=execve -o started dot updates refresh";
    world.host("strace", &trace.split(' ').collect::<Vec<_>>()).exits(0);
    let started = world.read("home/started");
    let others =
        started.lines().filter(|line| line.contains("execve(") && !line.contains("/dot\""));
    assert_eq!(others.count(), if id == "go" { 2 } else { 0 }, "{started}");

    // The registry is still asked, but sends no document a second time.
    let requests = mirror.take_requests();
    assert!(requests.iter().any(|request| request.ends_with("=> 304")), "{requests:#?}");
    assert!(!requests.iter().any(|request| request.ends_with("=> 200")), "{requests:#?}");
}

macro_rules! suite {
    ($id:ident needs $programs:tt) => {
        mod $id {
            suite!(@test $id $programs no_bad_answer_passes_for_good_news);
            suite!(@test $id $programs a_package_that_the_registry_lacks_is_unchecked_and_gets_no_tick);
            suite!(@test $id $programs a_usual_check_starts_no_interpreter);
        }
    };
    (@test $id:ident [$($program:tt),+] $test:ident) => {
        #[test_with::executable(strace, $($program),+)]
        #[test]
        fn $test() {
            super::$test(stringify!($id));
        }
    };
}

suite!(npm needs [npm, python3]);
suite!(pnpm needs [pnpm, npm, python3]);
suite!(bun needs [bun, npm, python3]);
suite!(uv needs [uv, python3]);
suite!(pipx needs [pipx, uv, python3]);
suite!(cargo needs [cargo, cc, python3]);
suite!(go needs [go, zip]);
suite!(gem needs [gem, python3]);

#[test_with::executable(npm, python3)]
#[test]
fn one_refused_package_is_unchecked_alone_and_one_that_errs_keeps_its_update() {
    let (world, mirror) = mirrored("npm");
    world.fixture("npm outdated other 1.0.0 1.1.0").check("npm");
    mirror.answer_about("demo", Answer::Status(500));
    let group = world.check("npm");
    assert_eq!(group["state"], "failed");
    assert_eq!(group["pending"], json!(["demo 1.0.0 → 1.1.0", "other 1.0.0 → 1.1.0"]));

    mirror.answer_about("demo", Answer::Status(403));
    let group = world.check("npm");
    assert_eq!(group["pending"], json!(["other 1.0.0 → 1.1.0"]));
    assert_has(&group["items"][0], &["unchecked", "403 Forbidden"]);
    assert_has(world.dot("up npm:demo").exits(1).stderr, &["could not be checked"]);
}

#[test_with::executable(uv, python3)]
#[test]
fn a_registry_that_asks_for_a_short_wait_gets_it() {
    let (world, mirror) = mirrored("uv");
    mirror.answer(Answer::BusyOnce);
    assert_eq!(world.check("uv")["pending"], json!(["demo 1.0 → 1.1"]));
    assert_eq!(mirror.take_requests().len(), 2);
}

#[test_with::executable(uv, python3)]
#[test]
fn a_damaged_stored_document_is_fetched_again() {
    let (world, _mirror) = mirrored("uv");
    world.check("uv");
    world.sh("sed -i /demo-1.1/d .cache/dot/documents/*");
    assert_eq!(world.check("uv")["pending"], json!(["demo 1.0 → 1.1"]));
}

#[test_with::executable(npm, python3)]
#[test]
fn a_run_asks_the_registry_once_and_a_new_address_is_noticed() {
    let (world, mirror) = mirrored("npm");
    world.dot("up").exits(0);
    let requests = mirror.take_requests();
    let is_dots = |it: &&String| it.starts_with("get /demo ") && it.contains("user-agent: dot/");
    assert_eq!(requests.iter().filter(is_dots).count(), 1, "{requests:#?}");

    let empty = Mirror::of(world.path("tmp"));
    world.write("env", world.read("env").replace("npm_config_registry", "UNUSED"));
    world.write("home/.npmrc", format!("registry={}", mirror.url()));
    assert_eq!(world.check("npm")["state"], "current");
    world.write("home/.npmrc", format!("registry={}", empty.url()));
    assert_eq!(world.check("npm")["state"], "unchecked");
}

#[test_with::executable(npm, python3)]
#[test]
fn the_name_of_a_private_or_linked_package_is_sent_nowhere() {
    let (world, mirror) = mirrored("npm");
    world.write("home/mine/package.json", r#"{"name": "mine", "version": "1.0.0"}"#);
    world.sh("npm install --global ./mine");
    let secret = r#"{"name": "secret", "version": "1.0.0", "private": true}"#;
    world.write("npm/prefix/lib/node_modules/secret/package.json", secret);
    mirror.take_requests();
    assert_eq!(world.check("npm")["items"].as_array().unwrap().len(), 3);
    let requests = mirror.take_requests();
    assert!(requests.iter().all(|request| request.starts_with("get /demo")), "{requests:#?}");
}

#[test_with::executable(cargo, cc, python3)]
#[test]
fn cargo_goes_by_its_own_list_and_fails_if_that_is_unreadable() {
    let world = World::with("cargo");
    // An installer of prebuilt crates writes only .crates.toml.
    world.write("cargo/.crates2.json", r#"{"installs": {}}"#);
    assert_eq!(world.check("cargo")["pending"], json!(["demo 1.0.0 → 1.1.0"]));
    world.write("cargo/.crates.toml", b"\xff");
    assert_has(&world.check("cargo")["error"], &["cannot read", ".crates.toml"]);
}

#[test_with::executable(go, zip)]
#[test]
fn go_asks_the_next_proxy_as_go_would_and_keeps_private_names_from_all() {
    let (world, mirror) = mirrored("go");
    let first = Mirror::of(world.path("tmp"));
    let state = |separator: &str| {
        world.set("GOPROXY", format!("{}{separator}{}", first.url(), mirror.url()));
        world.check("go")["state"].take()
    };
    assert_eq!(state(","), "pending");
    first.answer(Answer::Status(500));
    assert_eq!([state(","), state("|")], ["failed", "pending"]);

    mirror.take_requests();
    // Go then goes to the module's own host, which this keeps it from.
    world.set("GOPRIVATE", "*.invalid").set("https_proxy", "http://127.0.0.1:0");
    assert_eq!(world.set("http_proxy", "http://127.0.0.1:0").check("go")["state"], "failed");
    assert_eq!(mirror.take_requests(), Vec::<String>::new());
}
