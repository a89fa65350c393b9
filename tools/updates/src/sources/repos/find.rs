//! From the config's patterns to repos with names.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use dot_tree::{Dirs, Error, Result};

use super::repo::Repo;
use crate::Cx;

/// Where people keep configuration that they pull. Work in progress is never pulled unasked.
const USUAL: [&str; 5] =
    ["~/.dotfiles", "~/dotfiles", "~/.local/share/chezmoi", "~/.config/nvim", "~/.oh-my-zsh"];

pub(crate) fn check_pattern(pattern: &str) -> Result<()> {
    if pattern.trim().is_empty() {
        return Err(Error::failed("a repo's path is empty"));
    }
    glob::Pattern::new(&expand(pattern, Path::new("/"))?.1)
        .map(drop)
        .map_err(|cause| Error::failed(format!("`{pattern}`: {}", cause.msg)))
}

/// The pattern as a plain path, and as a glob in which the home folder is only text.
fn expand(pattern: &str, home: &Path) -> Result<(PathBuf, String)> {
    let pattern = pattern.trim();
    let inside = Dirs::after_home(pattern);
    if inside.is_none() && pattern.starts_with(['~', '$']) {
        return Err(Error::failed(format!("`{pattern}`: only `~` and `$HOME` are expanded")));
    }
    let inside = inside.unwrap_or(Path::new(pattern));
    let escaped = glob::Pattern::escape(&home.to_string_lossy());
    Ok((home.join(inside), Path::new(&escaped).join(inside).to_string_lossy().into_owned()))
}

pub(super) fn repos(cx: &Cx) -> Vec<Repo> {
    let patterns = match &cx.config.repos {
        Some(patterns) => patterns.iter().map(|pattern| pattern.get_ref().as_str()).collect(),
        None => USUAL.to_vec(),
    };
    let is_repo = |path: &PathBuf| path.join(".git").exists();
    let mut paths = Vec::new();
    for (pattern, (plain, glob)) in patterns
        .into_iter()
        .filter_map(|pattern| Some((pattern, expand(pattern, &cx.dirs().home).ok()?)))
    {
        // A path that was named is listed even when it is no repo, so that a typo shows.
        if is_repo(&plain) || (cx.config.repos.is_some() && !pattern.contains(['*', '?', '['])) {
            paths.push(plain);
        } else {
            paths.extend(glob::glob(&glob).into_iter().flatten().flatten().filter(is_repo));
        }
    }
    paths.extend(
        cx.config.repos.is_none().then(|| cx.feeds()).into_iter().flatten().filter(is_repo),
    );
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    names(&paths).into_iter().zip(paths).map(|(name, path)| Repo { name, path }).collect()
}

/// Each folder's name, with as many of its parents as it takes to tell it from the others.
fn names(paths: &[PathBuf]) -> Vec<String> {
    let tail = |path: &PathBuf, length: usize| {
        let parts: Vec<_> = path.iter().collect();
        parts[parts.len().saturating_sub(length)..]
            .iter()
            .collect::<PathBuf>()
            .to_string_lossy()
            .into_owned()
    };
    let mut names: Vec<String> = paths.iter().map(|path| tail(path, 1)).collect();
    for length in 2..=paths.iter().map(|path| path.iter().count()).max().unwrap_or(0) {
        let mut uses: HashMap<String, usize> = HashMap::new();
        names.iter().for_each(|name| *uses.entry(name.to_lowercase()).or_default() += 1);
        for (name, path) in
            names.iter_mut().zip(paths).filter(|(name, _)| uses[&name.to_lowercase()] > 1)
        {
            *name = tail(path, length);
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_is_added_only_on_a_clash() {
        let paths = ["/a/src/app", "/a/work/app", "/b/work/app", "/a/src/lib/"].map(PathBuf::from);
        assert_eq!(names(&paths), ["src/app", "a/work/app", "b/work/app", "lib"]);
    }
}
