//! That `--check` changes nothing. Commands run for this, so the test starts itself again with an
//! empty home, no programs and no bus.

use std::path::Path;
use std::process::Command;

use dot_tree::{Call, CommandKind, Tool};

use super::{examples_of, parse_example};

const SEALED: &str = "CONFORMANCE_SEALED";
/// Shows that the second process ran the check, and not no test at all.
const DONE: &str = "done";

pub(super) fn is_sealed() -> bool {
    std::env::var_os(SEALED).is_some()
}

/// What went wrong in there.
#[expect(clippy::disallowed_methods, reason = "this is a test starting itself")]
pub(super) fn in_sealed_process() -> Option<String> {
    let run = || {
        let (world, thread) = (tempfile::tempdir()?, std::thread::current());
        let (home, nowhere) = (
            world.path().join("home"),
            format!("unix:path={}", world.path().join("no-bus").display()),
        );
        std::fs::create_dir(&home)?;
        let mut test = Command::new(std::env::current_exe()?);
        test.args(["--exact", thread.name().unwrap_or_default()]).current_dir(&home).env_clear();
        test.envs([
            ("HOME", home.as_path()),
            ("PATH", &world.path().join("no-programs")),
            ("XDG_CACHE_HOME", &world.path().join("cache")),
        ]);
        test.envs([("DBUS_SYSTEM_BUS_ADDRESS", &nowhere), ("DBUS_SESSION_BUS_ADDRESS", &nowhere)])
            .env(SEALED, world.path().join(DONE));
        let said = test.output()?.stdout;
        std::io::Result::Ok(
            (!world.path().join(DONE).exists())
                .then(|| String::from_utf8_lossy(&said).into_owned()),
        )
    };
    run().unwrap_or_else(|cause| Some(format!("cannot try `--check` in a sealed process: {cause}")))
}

pub(super) fn check(tool: &Tool) {
    for leaf in tool.commands().iter().filter(|leaf| leaf.kind != CommandKind::Read) {
        let examples = examples_of(leaf).iter().filter_map(|example| {
            leaf.params().to_json(&parse_example(tool, leaf, example).ok()?).ok()
        });
        for (params, force) in examples.flat_map(|params| [(params.clone(), false), (params, true)])
        {
            // It may well fail, with so little to work on.
            let _ = tool.call(&Call { params, check: true, force, ..Call::new(&leaf.id) }, &());
            let made = Path::new(".").read_dir().into_iter().flatten().flatten().next();
            assert!(
                made.is_none(),
                "{}: `--check` made {:?}",
                leaf.id,
                made.map(|entry| entry.path())
            );
        }
    }
    assert!(std::env::var_os(SEALED).is_some_and(|done| std::fs::write(done, "").is_ok()));
}
