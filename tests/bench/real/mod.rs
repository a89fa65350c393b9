//! Real packages from the real registries. These parts need the network, so they run only when named.
//!
//! | Variable | Meaning | Default |
//! |---|---|---|
//! | `DOT_MACHINE` | The list of `tests/machines` to measure on | `usual` |
//! | `DOT_MACHINES` | The folder that keeps the built machines | `target/tmp/machines` |
//! | `DOT_BINARY` | The dot to measure | This build's |
//! | `DOT_ROUNDS` | How often each command is timed | 5 |

mod agree;
mod check;
mod machine;
mod managers;
mod race;
mod update;

use std::env;
use std::path::{Path, PathBuf};

/// The sources on which dot is compared with mpm and topgrade.
const SOURCES: [&str; 3] = ["npm", "uv", "pipx"];

/// Runs the part with this name; `real` is all of the timed ones.
pub(crate) fn run(wanted: &str) {
    let parts: [(&str, fn()); _] = [
        ("real-check", check::run),
        ("real-update", update::everything),
        ("real-current", update::nothing_to_do),
        ("real-undo", update::undo),
        ("real-apt", managers::apt),
        ("real-cargo", managers::cargo),
        ("real-pnpm", managers::pnpm),
        ("real-bun", managers::bun),
        ("real-go", managers::go),
        ("real-gem", managers::gem),
        ("agree", agree::run),
    ];
    for (name, run) in parts {
        if name == wanted || (wanted == "real" && name.starts_with("real-")) {
            run();
        }
    }
}

fn setting(name: &str, default: &str) -> String {
    env::var(name).unwrap_or_else(|_| default.to_owned())
}

fn dot_binary() -> PathBuf {
    let path = setting("DOT_BINARY", env!("CARGO_BIN_EXE_dot"));
    std::fs::canonicalize(&path).unwrap_or_else(|cause| panic!("{path}: {cause}"))
}

/// The lines of a file of `tests/machines`, as words, without comments.
fn read_list(name: &str) -> Vec<Vec<String>> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/machines").join(name);
    let text = std::fs::read_to_string(&path)
        .unwrap_or_else(|cause| panic!("{}: {cause}", path.display()));
    text.lines()
        .map(|line| line.split('#').next().unwrap())
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.split_whitespace().map(str::to_owned).collect())
        .collect()
}
