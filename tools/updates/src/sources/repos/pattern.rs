//! Finding the paths that a pattern matches, within the deadline.
//!
//! The `glob` crate's own search cannot be stopped, and follows links in circles.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use dot_tree::{Code, Context, Deadline, Dirs, Error, Period, Result};
use walkdir::WalkDir;

pub(crate) fn check_pattern(pattern: &str) -> Result<()> {
    let pattern = pattern.trim();
    if pattern.is_empty() {
        return Err(Error::failed("a repo's path is empty"));
    }
    if pattern.starts_with('~') && Dirs::after_home(pattern).is_none() {
        return Err(Error::failed(format!("`{pattern}`: `~` stands only for your own home")));
    }
    glob::Pattern::new(pattern)
        .map(drop)
        .map_err(|cause| Error::failed(format!("`{pattern}`: {}", cause.msg)))
}

pub(crate) fn has_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// The paths that exist and match `pattern`, in the order of their names.
pub(crate) fn matches(cx: &Context<'_>, pattern: &str) -> Result<Vec<PathBuf>> {
    let search = Search { cx, pattern, deadline: cx.deadline() };
    // The value of a variable is only text, whatever characters it has.
    let inside = PathBuf::from(cx.expand_with(pattern, glob::Pattern::escape)?);
    let mut paths = vec![cx.dirs().home.clone()];
    let mut parts = inside.iter().peekable();
    while let Some(part) = parts.next() {
        let text = part.to_string_lossy();
        let mut found = Vec::new();
        for path in paths {
            if text == "**" {
                if parts.peek().is_some() {
                    found.push(path.clone());
                }
                found.extend(search.folders_below(&path)?);
            } else if has_wildcard(&text) {
                found.extend(search.entries_like(&path, &text)?);
            } else {
                found.push(path.join(part));
            }
        }
        paths = found;
    }
    paths.retain(|path| path.exists());
    Ok(paths)
}

struct Search<'a> {
    cx: &'a Context<'a>,
    pattern: &'a str,
    deadline: Deadline,
}

impl Search<'_> {
    fn entries_like(&self, folder: &Path, part: &str) -> Result<Vec<PathBuf>> {
        self.checkpoint()?;
        let part = glob::Pattern::new(part).map_err(Error::failed)?;
        let mut entries = Vec::new();
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if part.matches(&entry.file_name().to_string_lossy()) {
                entries.push(entry.path());
            }
        }
        entries.sort();
        Ok(entries)
    }

    /// Follows links, but enters no folder twice, and none that contains `top`.
    fn folders_below(&self, top: &Path) -> Result<Vec<PathBuf>> {
        let Ok(real_top) = top.canonicalize() else { return Ok(Vec::new()) };
        let mut entered: HashSet<PathBuf> = real_top.ancestors().map(Path::to_owned).collect();
        let walk = WalkDir::new(top).min_depth(1).follow_links(true).sort_by_file_name();
        let mut walk = walk.into_iter();
        let mut folders = Vec::new();
        while let Some(entry) = walk.next() {
            self.checkpoint()?;
            // A dead link, a loop or a closed folder has no repo to pull.
            let Ok(entry) = entry else { continue };
            if !entry.file_type().is_dir() {
                continue;
            }
            let is_new = entry.path().canonicalize().is_ok_and(|real| entered.insert(real));
            if is_new && entry.file_name() != ".git" {
                folders.push(entry.into_path());
            } else {
                walk.skip_current_dir();
            }
        }
        Ok(folders)
    }

    fn checkpoint(&self) -> Result<()> {
        if Instant::now() >= self.deadline.at {
            let limit = Period(self.deadline.limit);
            let message = format!("the search for `{}` timed out after {limit}", self.pattern);
            return Err(Error::new(Code::Timeout, message));
        }
        self.cx.cancel().checkpoint()
    }
}
