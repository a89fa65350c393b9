//! From the config's patterns to repos with names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use dot_tree::Result;

use super::pattern::{self, has_wildcard};
use super::repo::Repo;
use crate::Cx;
use crate::identity::Identity;

/// Where people keep configuration that they pull. Work in progress is never pulled unasked.
const USUAL: [&str; 5] =
    ["~/.dotfiles", "~/dotfiles", "~/.local/share/chezmoi", "~/.config/nvim", "~/.oh-my-zsh"];

#[derive(Default)]
pub(super) struct Found {
    pub(super) repos: Vec<Repo>,
    /// The patterns that match no repo.
    pub(super) unmatched: Vec<String>,
}

pub(super) fn search(cx: &Cx) -> Result<Found> {
    let Some(patterns) = &cx.config.repos else {
        return Ok(Found { repos: usual(cx), unmatched: Vec::new() });
    };
    let mut paths = Vec::new();
    let mut unmatched = Vec::new();
    for pattern in patterns.iter().map(|pattern| pattern.get_ref().trim()) {
        let plain = cx.path(pattern)?;
        // A path that was named is listed even when it is no repo, so that a typo shows.
        if is_repo(&plain) || !has_wildcard(pattern) {
            paths.push(plain);
            continue;
        }
        let mut matches = pattern::matches(cx, pattern)?;
        matches.retain(|path| is_repo(path));
        if matches.is_empty() {
            unmatched.push(pattern.to_owned());
        }
        paths.extend(matches);
    }
    Ok(Found { repos: repos_at(cx, paths), unmatched })
}

/// The repos of a config that lists none.
pub(super) fn usual(cx: &Cx) -> Vec<Repo> {
    let paths = USUAL.iter().map(|path| cx.dirs().expand(path)).chain(cx.feeds());
    repos_at(cx, paths.filter(|path| is_repo(path)).collect())
}

pub(crate) fn is_repo(path: &Path) -> bool {
    path.join(".git").exists()
}

/// One repo for each real folder, however many of `paths` lead to it.
fn repos_at(cx: &Cx, paths: Vec<PathBuf>) -> Vec<Repo> {
    let mut repos: Vec<Repo> = Vec::new();
    for path in paths {
        let repo = Repo::at(cx, String::new(), path);
        match repos.iter_mut().find(|known| known.place == repo.place) {
            Some(known) => known.other_paths.push(repo.path),
            None => repos.push(repo),
        }
    }
    let paths: Vec<PathBuf> = repos.iter().map(|repo| repo.path.clone()).collect();
    for (repo, name) in repos.iter_mut().zip(names(&paths)) {
        repo.name = name;
    }
    repos
}

pub(super) fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.components().collect())
}

/// Where `path` really is, with `~` for the home folder. No other repo has a bearing on this.
pub(super) fn place(cx: &Cx, path: &Path) -> String {
    let real = real_path(path);
    match real.strip_prefix(real_path(&cx.dirs().home)) {
        Ok(inside) if inside == Path::new("") => "~".to_owned(),
        Ok(inside) => format!("~/{}", inside.display()),
        Err(_) => real.display().to_string(),
    }
}

/// A whole path becomes its place. Anything else is the end of a path.
pub(super) fn normalize_name(cx: &Cx, written: &str) -> String {
    let written = written.trim();
    if written.starts_with(['/', '~', '$'])
        && let Ok(path) = cx.path(written)
    {
        return place(cx, &path);
    }
    written.trim_end_matches('/').to_owned()
}

pub(super) fn identity(repo: &Repo) -> Identity {
    let real = real_path(&repo.path);
    let mut short_names = Vec::new();
    for path in [&real, &repo.path].into_iter().chain(&repo.other_paths) {
        short_names.extend((1..path.iter().count()).map(|length| tail(path, length)));
    }
    Identity {
        id: repo.id(),
        full_name: repo.place.clone(),
        short_names,
        hold_as: repo.place.clone(),
    }
}

/// The last `length` parts of `path`.
fn tail(path: &Path, length: usize) -> String {
    let skipped = path.iter().count().saturating_sub(length);
    let tail: PathBuf = path.iter().skip(skipped).collect();
    tail.to_string_lossy().into_owned()
}

/// Each folder's name, with as many of its parents as it takes to tell it from the others.
fn names(paths: &[PathBuf]) -> Vec<String> {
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
