//! npm's global packages live inside the Node that installed them. A new Node starts with none.

use std::path::{Path, PathBuf};

use dot_tree::text::counted;
use dot_tree::{OrFail, Result};

use crate::Cx;
use crate::source::Progress;

const MODULES: &str = "lib/node_modules";

/// Copies the global packages of the Node at `old`, if it is one, into the Node at `new`.
///
/// They are copied rather than installed again, since a linked, private or unpublished package
/// is in no registry, or shares its name with a stranger's.
pub(super) fn carry(cx: &Cx, old: &Path, new: &Path, progress: &Progress) -> Result<()> {
    if !old.join("bin/node").exists() {
        return Ok(());
    }
    let (from, to) = (old.join(MODULES), new.join(MODULES));
    let mut names = packages(&from);
    names.retain(|name| to.join(name).symlink_metadata().is_err());
    if names.is_empty() {
        return Ok(());
    }
    progress.line(&format!(
        "Moving {} to the new Node",
        counted(names.len(), "npm global", "npm globals")
    ));
    for name in &names {
        let target = to.join(name);
        std::fs::create_dir_all(target.parent().unwrap_or(&to))
            .or_fail(format_args!("create {}", target.display()))?;
        cx.program("cp")
            .args(["-R", "-P", "-p"])
            .arg(from.join(name))
            .arg(target)
            .stream(progress)?;
    }
    // This links their commands, and builds native modules for the new Node, which must come first on PATH.
    let npm = cx.program(new.join("bin/npm")).first_on_path(new.join("bin"));
    npm.args(["rebuild", "--global", "--prefix"])
        .arg(new)
        .arg("--")
        .args(&names)
        .stream(progress)
        .map(drop)
}

/// `name` and `@scope/name`
fn packages(modules: &Path) -> Vec<PathBuf> {
    let entries = |folder: PathBuf| {
        folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| PathBuf::from(entry.file_name()))
    };
    let expand = |name: PathBuf| match name.as_os_str().as_encoded_bytes() {
        [b'.', ..] => Vec::new(),
        [b'@', ..] => entries(modules.join(&name)).map(|inner| name.join(inner)).collect(),
        _ => vec![name],
    };
    entries(modules.to_owned()).flat_map(expand).collect()
}
