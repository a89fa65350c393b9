//! The repos that topgrade pulls, as entries for `repos`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use dot_tree::{Context, Result};

use super::topgrade::Topgrade;
use crate::sources::repos::{check_pattern, has_wildcard, is_repo, matches};

#[derive(Default)]
pub(super) struct Repos {
    pub(super) entries: Vec<String>,
    /// What was left out, and why.
    pub(super) left_out: Vec<String>,
}

pub(super) fn take_over(cx: &Context<'_>, topgrade: &Topgrade) -> Result<Repos> {
    let mut repos = Repos::default();
    if topgrade.pull_predefined != Some(false) {
        for path in predefined(cx, topgrade) {
            repos.add(cx, enclosing_repo(&path));
        }
    }
    for pattern in &topgrade.repos {
        // topgrade expands no variables.
        if pattern.starts_with('$') || check_pattern(pattern).is_err() {
            repos.left_out.push(format!("{pattern:?}, as it is no path or glob"));
        } else {
            repos.add_pattern(cx, pattern)?;
        }
    }
    if topgrade.fetch_only == Some(true) {
        let fetched = repos.entries.drain(..);
        repos.left_out.extend(fetched.map(|entry| format!("{entry:?}, as `fetch_only` is set")));
    }

    // topgrade pulls these in steps of their own.
    if topgrade.runs("shell") && cx.find("zsh").is_some() {
        repos.add(cx, Some(cx.dirs().home.join(".oh-my-zsh")).filter(|path| is_repo(path)));
    }
    if topgrade.runs("chezmoi") && cx.find("chezmoi").is_some() {
        repos.add(cx, Some(cx.dirs().data_home.join("chezmoi")).filter(|path| is_repo(path)));
    }
    Ok(repos)
}

impl Repos {
    fn add(&mut self, cx: &Context<'_>, repos: impl IntoIterator<Item = PathBuf>) {
        for repo in repos {
            let entry = cx.dirs().short(&repo);
            if !self.entries.contains(&entry) {
                self.entries.push(entry);
            }
        }
    }

    /// Keeps the pattern if it means the same to dot. topgrade also takes a path inside a repo
    /// for that repo, and passes over a repo inside another.
    fn add_pattern(&mut self, cx: &Context<'_>, pattern: &str) -> Result<()> {
        let paths = matches(cx, pattern)?;
        let mut theirs = BTreeSet::new();
        let mut last: Option<&PathBuf> = None;
        for path in &paths {
            if last.is_some_and(|outer| path.starts_with(outer)) {
                continue;
            }
            if let Some(repo) = enclosing_repo(path) {
                theirs.insert(repo);
                last = Some(path);
            }
        }
        let ours = paths.iter().filter(|path| is_repo(path));
        let ours: BTreeSet<PathBuf> = ours.filter_map(|path| path.canonicalize().ok()).collect();
        if ours == theirs {
            self.entries.push(pattern.to_owned());
            return Ok(());
        }
        self.add(cx, theirs);
        if has_wildcard(pattern) {
            self.left_out.push(format!("{pattern:?}; the repos that it finds today are listed"));
        }
        Ok(())
    }
}

fn enclosing_repo(path: &Path) -> Option<PathBuf> {
    let real = path.canonicalize().ok()?;
    real.ancestors().find(|folder| is_repo(folder)).map(Path::to_owned)
}

/// The paths whose repos topgrade pulls unasked.
fn predefined(cx: &Context<'_>, topgrade: &Topgrade) -> Vec<PathBuf> {
    let home = &cx.dirs().home;
    let config = &cx.dirs().config_home;
    let mut paths = Vec::new();
    if topgrade.runs("emacs") {
        let folders = [home.join(".emacs.d"), config.join("emacs")];
        let emacs = folders.into_iter().find(|folder| folder.exists());
        // Doom upgrades itself.
        paths.extend(emacs.filter(|folder| !folder.join("bin/doom").exists()));
        paths.push(home.join(".doom.d"));
    }
    let by_step =
        [("vim", ".vim"), ("vim", ".config/nvim"), ("rcm", ".dotfiles"), ("tmux", ".tmux")];
    for (step, path) in by_step {
        if topgrade.runs(step) {
            paths.push(home.join(path));
        }
    }
    paths.extend([".ideavimrc", ".intellimacs", ".config/fish"].map(|path| home.join(path)));
    paths.extend(["openbox", "bspwm", "i3", "sway"].map(|name| config.join(name)));
    let zsh = cx.variable("ZDOTDIR").map_or_else(|| home.clone(), PathBuf::from);
    paths.push(zsh.join(".zshrc"));
    paths
}
