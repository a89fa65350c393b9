//! Real private registries: scopes, logins, extra indexes, a proxy and a company's certificate.

use serde_json::json;

use crate::registries::mirrored;
use crate::support::{Answer, Mirror, World, assert_has};

#[track_caller]
fn expect_stored_nowhere(world: &World, secret: &str) {
    world.sh("mkdir -p .local/state/dot");
    let found = world.host("grep", &["-rlF", "--", secret, ".cache/dot", ".local/state/dot"]);
    assert_eq!((found.code, found.stdout.as_str()), (Some(1), ""));
}

/// From here on, starting `program` fails the test. Its file stays the same, so what it said holds.
fn forbid(world: &World, program: &str) {
    world.write(&format!("forbidden-{program}"), "");
}

/// Wraps `program`, so that [`forbid`] works on it.
fn watch(world: &World, program: &str) {
    let real = world.link(&format!("bin/{program}"));
    let trap = format!("[ ! -e $WORLD/forbidden-{program} ] || echo {program} $* >>$WORLD/unfaked");
    world.stub(program, &format!("{trap}\nexec {real} \"$@\""));
}

fn a_scope_has_its_own_registry_login_and_certificate(manager: &str) {
    let world = World::with(manager);
    watch(world.fixture("verdaccio"), manager);
    let url = world.read("verdaccio/url");
    let token = world.read("verdaccio/token");
    let npmrc = format!(
        "{}\n@corp:registry={url}{}/:_authToken=${{CORP_TOKEN}}\ncafile={}\n",
        world.read("home/.npmrc"),
        url.trim().trim_start_matches("https:"),
        world.path("verdaccio/ca.pem").display()
    );
    world.write("home/.npmrc", &npmrc).set("CORP_TOKEN", token.trim());
    world.config(&format!("[updates]\nonly = ['{manager}']"));
    world.set("pnpm_config_minimum_release_age", "0");
    world.sh(&format!("{manager} add -g @corp/tool@1.0.0"));

    let both = json!(["@corp/tool 1.0.0 → 1.1.0", "demo 1.0.0 → 1.1.0"]);
    assert_eq!(world.check(manager)["pending"], both);
    forbid(&world, manager);
    assert_eq!(world.check(manager)["pending"], both);
    world.sh("rm $WORLD/forbidden-*");

    let group = world.set("CORP_TOKEN", "expired").check(manager);
    assert_has(&group["error"], &["@corp/tool", "401 Unauthorized"]);
    assert_eq!(group["pending"], both);
    world.set("CORP_TOKEN", token.trim()).write("home/.npmrc", npmrc.replace("cafile", "#"));
    assert_has(&world.check(manager)["error"], &["certificate"]);

    world.write("home/.npmrc", npmrc).dot("up").exits(0);
    assert_eq!(world.check(manager)["state"], "current");
    expect_stored_nowhere(&world, token.trim());
}

#[test_with::executable(npm, "verdaccio-6", "node-22", openssl, curl, python3)]
#[test]
fn npm_scope() {
    a_scope_has_its_own_registry_login_and_certificate("npm");
}

#[test_with::executable(pnpm, npm, "verdaccio-6", "node-22", openssl, curl, python3)]
#[test]
fn pnpm_scope() {
    a_scope_has_its_own_registry_login_and_certificate("pnpm");
}

#[test_with::executable(bun, npm, "verdaccio-6", "node-22", openssl, curl, python3)]
#[test]
fn bun_scope() {
    a_scope_has_its_own_registry_login_and_certificate("bun");
}

#[test_with::executable(npm, "verdaccio-6", "node-22", openssl, curl, tinyproxy, python3)]
#[test]
fn npm_with_a_password_in_the_address_a_proxy_and_a_setting_that_only_npm_follows() {
    let world = World::with("verdaccio");
    watch(world.fixture("verdaccio proxy"), "npm");
    world.write("env", world.read("env").replace("npm_config_registry", "UNUSED"));
    let address = world.read("verdaccio/url").replace("//", "//me:hunter22@");
    let npmrc = format!("registry={address}https-proxy={}", world.read("verdaccio/proxy"));
    world.write("home/.npmrc", &npmrc).set("NODE_EXTRA_CA_CERTS", world.path("verdaccio/ca.pem"));
    let manifest = r#"{"name": "@corp/tool", "version": "1.0.0"}"#;
    world.write("npm/prefix/lib/node_modules/@corp/tool/package.json", manifest);

    let pending = json!(["@corp/tool 1.0.0 → 1.1.0"]);
    assert_eq!(world.check("npm")["pending"], pending);
    forbid(&world, "npm");
    assert_eq!(world.check("npm")["state"], "pending");
    assert_has(world.read("verdaccio/proxy.log"), &["CONNECT 127.0.0.1"]);
    world.sh("rm $WORLD/forbidden-*");

    // dot never connects unsafely itself, so npm is asked.
    world.set("NODE_EXTRA_CA_CERTS", "").write("home/.npmrc", npmrc + "strict-ssl=false\n");
    let group = world.check("npm");
    assert_eq!((&group["error"], &group["pending"]), (&json!(null), &pending));
    expect_stored_nowhere(&world, "hunter");
}

#[test_with::executable(npm, python3)]
#[test]
fn a_token_does_not_follow_a_redirect_to_another_host() {
    let (world, mirror) = mirrored("npm");
    let other = Mirror::of(world.path("npm/www"));
    mirror.answer(Answer::MovedTo(other.address));
    world.write("home/.npmrc", format!("//{}/:_authToken=hunter22", mirror.address));
    assert_eq!(world.check("npm")["state"], "pending");
    assert_has(mirror.take_requests().concat(), &["authorization: bearer hunter22"]);
    let elsewhere = other.take_requests().concat();
    assert!(elsewhere.contains("get /demo") && !elsewhere.contains("hunter22"), "{elsewhere}");
}

#[test_with::executable(npm, python3)]
#[test]
fn a_timer_asks_the_registry_that_only_the_shell_names_and_has_no_password() {
    let (world, mirror) = mirrored("npm");
    world.write("env", world.read("env").replace("npm_config_registry", "UNUSED"));
    let address = format!("http://me:hunter22@{}/", mirror.address);
    world.sh(&format!("npm_config_registry={address} dot setup environment"));
    world.set("https_proxy", "http://127.0.0.1:0").dot("updates refresh --background").exits(0);
    assert_has(mirror.take_requests().concat(), &["get /demo"]);
    expect_stored_nowhere(&world, "hunter22");
}

#[test_with::executable(uv, "pypi-server", openssl, python3)]
#[test]
fn uv_keeps_to_the_first_index_that_has_a_tool_and_logs_in_as_uv_does() {
    let world = World::with("uv");
    watch(world.fixture("pypiserver"), "uv");
    let address = world.read("pypiserver/address");
    let index = format!("[[index]]\nname = 'corp'\nurl = 'http://{}/simple'", address.trim());
    world.set("UV_NO_CONFIG", "0").write("home/.config/uv/uv.toml", index);
    world.set("UV_INDEX_CORP_USERNAME", "me").set("UV_INDEX_CORP_PASSWORD", "hunter22");
    world.sh("uv tool install inside");
    // A stranger's package of the same name.
    world.fixture("pypiserver publish inside 1.1").fixture("uv publish inside 9.0");

    let both = json!(["demo 1.0 → 1.1", "inside 1.0 → 1.1"]);
    forbid(&world, "uv");
    assert_eq!(world.check("uv")["pending"], both);
    world.write("env", world.read("env").replace("UV_INDEX_CORP", "UNUSED"));
    world.write("home/.netrc", "machine 127.0.0.1 login me password hunter22\n");
    assert_eq!(world.check("uv")["state"], "pending");
    world.sh("rm $WORLD/forbidden-* .netrc");
    let group = world.check("uv");
    assert_has(&group["error"], &["401"]);
    assert_eq!(group["pending"], both);

    // Only uv reads its own store of logins.
    world.sh(&format!("uv auth login http://{} -u me --password hunter22", address.trim()));
    assert_eq!(world.dot("up --json").exits(0).step("uv")["items"][1]["to"], "1.1");
    expect_stored_nowhere(&world, "hunter22");
}

#[test_with::executable(pipx, uv, "python-with-new-pip", "pypi-server", openssl, python3)]
#[test]
fn pip_reads_an_extra_index_and_does_not_take_its_refusal_for_no_news() {
    let world = World::with("pipx offer");
    watch(world.fixture("pypiserver"), "pipx");
    let address = world.read("pypiserver/address");
    let config = |password: &str| {
        let url = format!("http://me:{password}@{}/simple", address.trim());
        world.write(
            "home/.config/pip/pip.conf",
            format!("[install]\r\nextra-index-url =\r\n  {url}\r\n"),
        );
    };
    config("hunter22");
    world.config("[updates]\nonly = ['pipx']").set("PIPX_DISABLE_SHARED_LIBS_AUTO_UPGRADE", "1");
    world.allow("python-with-new-pip").sh(
        r#"python3 -m venv --without-pip $PIPX_HOME/shared
        cp -R "$(python-with-new-pip -c 'import pip; print(pip.__path__[0])')"* $PIPX_HOME/shared/lib/*/site-packages
        touch $PIPX_HOME/shared/bin/pip; pipx install --backend pip inside"#,
    );
    world.fixture("pypiserver publish inside 1.1").fixture("uv publish inside 1.0");

    forbid(&world, "pipx");
    assert_eq!(world.check("pipx")["pending"], json!(["inside 1.0 → 1.1"]));
    world.sh("rm $WORLD/forbidden-*");
    config("expired");
    assert_has(&world.check("pipx")["error"], &["403"]);

    config("hunter22");
    // With a setting that only pip follows, pip is asked.
    let group = world.set("PIP_FIND_LINKS", world.path("tmp")).check("pipx");
    assert_eq!((&group["error"], &group["items"][0]["to"]), (&json!(null), &json!("1.1")));
    assert_eq!(world.dot("updates fetch --json").exits(0).json()["left"], json!([]));
    world.dot("up").exits(0);
    assert_eq!(world.sh("$PIPX_BIN_DIR/inside"), "1.1");
    world.dot("undo --yes").exits(0);
    assert_eq!(world.sh("$PIPX_BIN_DIR/inside"), "1.0");

    world.fixture("pypiserver publish inside 2.0").write("home/caps", "inside<2  # why\r\n");
    world.set("PIP_CONSTRAINT", world.path("home/caps")).dot("up").exits(0);
    assert_eq!(world.sh("$PIPX_BIN_DIR/inside"), "1.1");
    expect_stored_nowhere(&world, "hunter22");
}

#[test_with::executable(cargo, cc, python3)]
#[test]
fn a_crate_from_another_registry_is_checked_there_with_its_token() {
    let world = World::with("cargo");
    let mirror = Mirror::of(world.path("cargo/www"));
    let registry = format!("[registries.corp]\nindex = 'sparse+{}/'\n", mirror.url());
    world.write("cargo/config.toml", registry);
    world.write(
        "cargo/credentials.toml",
        "registry.token = 'public'\nregistries.corp.token = 'hunter22'",
    );
    world.sh("cargo install -q --force --registry corp demo@1.0.0");
    mirror.take_requests();
    assert_eq!(world.check("cargo")["pending"], json!(["demo 1.0.0 → 1.1.0"]));
    assert_has(mirror.take_requests().concat(), &["authorization: hunter22"]);
    world.dot("up").exits(0);
    assert_has(
        world.read("cargo/.crates.toml"),
        &[&format!("demo 1.1.0 (sparse+{}", mirror.url())],
    );
}

/// npm takes this for a secret, and some registries do put a token there.
const FEED: &str = "3f2b8c1e-1111-4222-8333-444455556666";

/// Installs the private `@corp/tool` in `modules`, and serves a newer one under [`FEED`].
fn private_scope(world: &World, modules: &str) -> Mirror {
    let record = r#"{"dist-tags": {"latest": "1.1.0"}, "versions": {"1.0.0": {}, "1.1.0": {}}}"#;
    world.write(&format!("private/{FEED}/@corp%2ftool"), record);
    let manifest = r#"{"name": "@corp/tool", "version": "1.0.0"}"#;
    world.write(&format!("{modules}/@corp/tool/package.json"), manifest);
    Mirror::of(world.path("private"))
}

#[test_with::executable(npm, python3)]
#[test]
fn an_address_with_a_token_in_its_path_is_used_and_not_stored() {
    let (world, public) = mirrored("npm");
    let private = private_scope(&world, "npm/prefix/lib/node_modules");
    let scopes =
        format!("@corp:registry={0}/{FEED}/\n@other:registry={0}/hunter22/", private.url());
    let group = world.write("home/.npmrc", scopes).check("npm");
    assert_eq!(group["pending"][0], "@corp/tool 1.0.0 → 1.1.0");
    assert!(!public.take_requests().concat().contains("corp"));
    expect_stored_nowhere(&world, "hunter22");
}

#[test_with::executable(bun, npm, python3)]
#[test]
fn bun_keeps_a_scope_from_the_default_registry() {
    let (world, public) = mirrored("bun");
    let private = private_scope(&world, "bun/install/global/node_modules");
    let project = r#"{"dependencies": {"@corp/tool": "1.0.0", "demo": "1.0.0"}}"#;
    world.write("bun/install/global/package.json", project);
    world
        .write("home/.bunfig.toml", "install.scopes.corp = { url = '$UNSET', token = 'hunter22' }");
    assert_eq!(world.check("bun")["state"], "failed");
    world.write("home/.bunfig.toml", "");
    world.write("bun/install/global/.npmrc", format!("@corp:registry={}/{FEED}/", private.url()));
    assert_eq!(world.check("bun")["error"], json!(null));
    let requests = public.take_requests().concat();
    assert!(!requests.contains("corp") && !requests.contains("hunter22"), "{requests}");
}

#[test_with::executable(uv, python3)]
#[test]
fn an_index_that_hides_from_strangers_does_not_lead_to_the_next() {
    let (world, public) = mirrored("uv");
    let hiding = Mirror::of(world.path("tmp"));
    world.sh("sed -i '/tool.options/,$d' .local/share/uv/tools/demo/uv-receipt.toml");
    let index = format!("[[index]]\nurl = '{}'\nauthenticate = 'always'", hiding.url());
    world.set("UV_NO_CONFIG", "0").write("home/.config/uv/uv.toml", index);
    assert_eq!(world.check("uv")["state"], "failed");
    assert_eq!(public.take_requests(), Vec::<String>::new());
}

#[test_with::executable(uv, python3)]
#[test]
fn a_fetch_keeps_to_the_index_in_a_tools_receipt() {
    let (world, private) = mirrored("uv");
    let public = Mirror::of(world.path("uv/www"));
    world.write("env", world.read("env").replace("UV_DEFAULT_INDEX", "UNUSED"));
    world.write("home/uv.conf", format!("index-url = '{}/simple'", public.url()));
    world.set("UV_CONFIG_FILE", world.path("home/uv.conf")).dot("updates fetch").exits(0);
    assert_has(private.take_requests().concat(), &["demo-1.1"]);
    assert_eq!(public.take_requests(), Vec::<String>::new());
}

#[test_with::executable(uv, "pypi-server", openssl, python3)]
#[test]
fn uv_takes_the_password_from_its_config_for_an_address_in_a_receipt() {
    let world = World::with("pypiserver");
    let url = format!("http://me:hunter22@{}/simple", world.read("pypiserver/address").trim());
    world.write("env", world.read("env").replace("UV_DEFAULT_INDEX", "UNUSED"));
    world.set("UV_NO_CONFIG", "0").write("home/.config/uv/uv.toml", format!("index-url = '{url}'"));
    world.sh("uv tool install inside");
    world.fixture("pypiserver publish inside 1.1");
    assert_eq!(world.dot("updates fetch --json").exits(0).json()["downloaded"][0]["to"], "1.1");
    expect_stored_nowhere(&world, "hunter22");
}
