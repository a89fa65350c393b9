//! npm's global packages live inside the Node that installed them. A new Node starts with none.

use std::path::Path;

use dot_tree::text::counted;
use dot_tree::{Error, OrFail, Result};

use super::globals::package_names;
use crate::Cx;
use crate::source::Progress;

const MODULES: &str = "lib/node_modules";

/// Copies the global packages of the Node at `old`, if it is one, into the Node at `new`.
///
/// They are copied rather than installed again, since a linked, private or unpublished package
/// is in no registry, or shares its name with a stranger's.
pub(in crate::sources) fn carry_globals(
    cx: &Cx,
    old: &Path,
    new: &Path,
    progress: &Progress,
) -> Result<()> {
    if !old.join("bin/node").exists() {
        return Ok(());
    }
    let from = old.join(MODULES);
    let to = new.join(MODULES);
    let mut names = package_names(&from)?;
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
    let rebuild = npm.args(["rebuild", "--global", "--prefix"]).arg(new).arg("--").args(&names);
    let exit = rebuild.stream(progress)?;

    // From npm 12, a build that is not allowed is only warned about. One that never ran under
    // the old Node is no loss.
    if exit.stdout.contains("install scripts blocked")
        && let Some(name) = names.iter().find(|name| has_local_build(&from.join(name)))
    {
        return Err(Error::failed(format!(
            "npm blocked the install scripts that build {name} for the new Node; \
             allow them in npm's `allow-scripts`"
        )));
    }
    Ok(())
}

/// Whether a package has a native module where install scripts put one.
fn has_local_build(package: &Path) -> bool {
    let files = walkdir::WalkDir::new(package).into_iter().flatten();
    files.map(walkdir::DirEntry::into_path).any(|file| {
        let is_built =
            |folder: &Path| folder.ends_with("build/Release") || folder.ends_with("lib/binding");
        file.extension() == Some("node".as_ref()) && file.ancestors().any(is_built)
    })
}
