//! That `--check` changes nothing. Commands run for this, so the test starts itself again with a
//! scratch home, no programs and no bus.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use dot_tree::rusqlite::{self, Connection};
use dot_tree::{Call, CommandKind, Leaf, Report, Tool};
use walkdir::{DirEntry, WalkDir};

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

pub(super) fn check(tool: &Tool, furnish: impl FnOnce(&Tool, &Path)) {
    let home = std::env::current_dir().expect("the sealed process starts at home");
    furnish(tool, &home);
    give_builtins_work(tool);
    let before = snapshot(tool, &home);
    for leaf in tool.commands().iter().filter(|leaf| leaf.kind != CommandKind::Read) {
        let mut has_planned = false;
        for call in checks_of(tool, leaf) {
            // An action may well fail, with so little to work on.
            let answer = tool.call(&call, &());
            let report = answer.as_deref().ok().and_then(|answer| answer.downcast::<Report>());
            let steps = report.map(|report| report.steps.as_slice()).unwrap_or_default();
            has_planned |= !call.force && steps.iter().any(|step| !step.items.is_empty());

            let after = snapshot(tool, &home);
            let changed = after.symmetric_difference(&before).next();
            assert!(
                changed.is_none(),
                "{}: `--check` changed {:?}",
                leaf.id,
                changed.map(|file| &file.path)
            );
        }
        assert!(
            has_planned || leaf.kind != CommandKind::Change,
            "{}: no example has anything to plan, so its `--check` is untested; furnish the home for one",
            leaf.id
        );
    }
    assert!(std::env::var_os(SEALED).is_some_and(|done| std::fs::write(done, "").is_ok()));
}

/// Leaves something for `undo`, `agent uninstall` and `doctor fix`.
fn give_builtins_work(tool: &Tool) {
    let install = Call::new("agent.install").with("agents", ["cursor"]).confirmed();
    tool.call(&install, &()).expect("an agent can be installed in an empty home");
    let state = tool.dirs().expect("it has a home").state("");
    std::fs::set_permissions(state, Permissions::from_mode(0o755))
        .expect("that has made the state folder");
}

/// Each example with `--check`, plain and by force.
fn checks_of(tool: &Tool, leaf: &Leaf) -> Vec<Call> {
    let mut calls = Vec::new();
    for example in examples_of(leaf) {
        let Ok(matches) = parse_example(tool, leaf, example) else { continue };
        let Ok(params) = leaf.params().to_json(&matches) else { continue };
        for force in [false, true] {
            calls.push(Call { params: params.clone(), check: true, force, ..Call::new(&leaf.id) });
        }
    }
    calls
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct File {
    path: PathBuf,
    mode: Option<u32>,
    destination: Option<PathBuf>,
    bytes: Option<Vec<u8>>,
}

fn snapshot(tool: &Tool, home: &Path) -> BTreeSet<File> {
    let database = format!("{}.db", tool.name);
    let file = |entry: DirEntry| File {
        mode: entry.metadata().ok().map(|facts| facts.permissions().mode()),
        destination: entry.path().read_link().ok(),
        bytes: if entry.file_name() == database.as_str() {
            Some(rows(entry.path()).expect("the store can be read").into_bytes())
        } else {
            std::fs::read(entry.path()).ok()
        },
        path: entry.into_path(),
    };
    WalkDir::new(home).into_iter().flatten().map(file).collect()
}

/// What a store holds. Even a read makes the tables that it needs, so its bytes would not do.
fn rows(database: &Path) -> rusqlite::Result<String> {
    let db = Connection::open(database)?;
    let mut tables =
        db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'versions'")?;
    let mut text = String::new();
    for table in tables.query_map((), |row| row.get::<_, String>(0))? {
        let mut select = db.prepare(&format!("SELECT * FROM {}", table?))?;
        for row in select.query_map((), |row| Ok(format!("{row:?}\n")))? {
            text += &row?;
        }
    }
    Ok(text)
}
