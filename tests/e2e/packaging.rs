use std::collections::HashSet;
use std::process::Command;

use crate::support::{Ran, World, assert_has};

const PACKAGING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging");

/// Runs a script with the host's tools, in the world's home.
fn with_tools(world: &World, script: &str) -> String {
    let mut shell = Command::new("bash");
    shell
        .env_clear()
        .envs([("HOME", world.path("home")), ("PATH", "/usr/bin:/bin".into())])
        .current_dir(world.path("home"));
    Ran::from(
        shell.args(["-ec", script, "-", PACKAGING, env!("CARGO_BIN_EXE_dot")]).output().unwrap(),
    )
    .exits(0)
    .stdout
}

#[test_with::executable("dpkg-shlibdeps", gvpr)]
#[test]
fn a_release_has_completions_and_man_pages_and_no_file_of_graphvizs() {
    let world = World::new();
    with_tools(
        &world,
        r#""$1/release" "$2" ~/dist; mkdir tar; tar -C tar --strip-components 1 -xf dist/*.gz; dpkg-deb -x dist/*.deb deb"#,
    );
    assert_has(
        world.sh("tar/bin/dot version; deb/usr/bin/dot-cli version; ls tar/share/man/man1"),
        &["dot 0.", "dot-up.1.gz"],
    );
    assert_has(with_tools(&world, "dpkg-deb --field dist/*.deb Depends"), &["libc6"]);

    let ours = with_tools(&world, r"cd deb; find . ! -type d -printf '/%P\n'");
    assert_has(&ours, &["/dot-cli.1.gz", "/_dot-cli", "/dot.fish", "bash_completion.d/dot-cli"]);
    let theirs = with_tools(
        &world,
        "dpkg-query --listfiles graphviz; echo /usr/share/bash-completion/completions/dot",
    );
    assert!(
        theirs.contains("/usr/bin/dot\n")
            && ours.lines().collect::<HashSet<_>>().is_disjoint(&theirs.lines().collect())
    );
}

#[test_with::executable(bash, install, gzip)]
#[test]
fn the_pkgbuild_packages_this_version() {
    let world = World::new();
    let script = r#"startdir=$1 srcdir=~/src pkgdir=~/pkg; . "$1/PKGBUILD"; install -D "$2" src/target/release/dot; package; echo "dot $pkgver""#;
    assert_eq!(with_tools(&world, script).trim(), world.sh("pkg/usr/bin/dot-cli version"));
    assert!(world.has("home/pkg/usr/share/zsh/site-functions/_dot-cli"));
}
