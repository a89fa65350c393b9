//! Keeping dot's own history and backups out of the repo.

use std::path::Path;

use dot_tree::{Error, Result, quote};

use crate::Cx;

/// Fails if the state folder is really in the repo, as when Stow has folded `~/.local` into a package.
/// Backups would then be there to commit, and changing that link would cut history off.
pub(crate) fn expect_outside(cx: &Cx, source: &Path) -> Result<()> {
    let state = cx.dirs().state("").components().collect::<std::path::PathBuf>();
    let leads_into_repo = |path: &&Path| {
        path.is_symlink() && path.canonicalize().is_ok_and(|real| real.starts_with(source))
    };
    let Some(link) = state.ancestors().filter(leads_into_repo).last() else { return Ok(()) };

    let word = |path: &Path| quote(&path.to_string_lossy());
    let folder = state.parent().unwrap_or(&state);
    let mut cure = format!("rm {} && mkdir -p {}", word(link), word(folder));
    if let Ok(real) = state.canonicalize() {
        cure += &format!(" && mv {} {}", word(&real), word(&state));
    }
    let why = format!(
        "{} is a link into the repo, so history and backups would be kept there",
        cx.dirs().short(link)
    );
    let tool = cx.tool().name;
    Err(Error::failed(why)
        .hint(format!("run `{cure}`; then `{tool} links apply PACKAGE` links its package again")))
}
