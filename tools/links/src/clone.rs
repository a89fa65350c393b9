use std::path::{Path, PathBuf};
use std::time::Duration;

use dot_tree::text::redact;
use dot_tree::{Access, Change, Command, Dirs, Error, Item, OrFail, Progress, Result, Step, Task};
use walkdir::WalkDir;

use crate::config::{self, USUAL_SOURCE};
use crate::swap::make_folder;
use crate::{Config, Cx, ID, guess};

/// Clone a dotfiles repo, and use the config that is in it
///
/// It goes to `links.source`, of this machine's config or else the repo's, or to ~/.dotfiles.
#[derive(clap::Args)]
struct Clone {
    /// Anything that `git clone` takes
    url: String,
}

pub(crate) fn command() -> Command<Config> {
    Command::change::<Clone>("clone", Access::Write)
        .people_only()
        .despite_disabled()
        .online()
        .example("git@example.org:me/dotfiles.git")
}

impl Change<Config> for Clone {
    type Work = String;
    type Undo = ();

    fn plan(&self, cx: &Cx) -> Result<Vec<Step<String>>> {
        let url = Path::new(&self.url)
            .canonicalize()
            .map_or_else(|_| self.url.clone(), |local| local.display().to_string());
        let settled = config::source(cx).is_ok_and(|source| is_clone(cx, &source, &url))
            && config::cloned(cx).exists();
        let task = Task { item: Item::new("clone", redact(&self.url)), undoable: false, work: url };
        Ok(vec![Step {
            attended: true,
            named: true,
            ..Step::new("clone", "dotfiles", Vec::from_iter((!settled).then_some(task)))
        }])
    }

    fn apply(cx: &Cx, step: &Step<String>, progress: &Progress<()>) -> Result<()> {
        let url = &step.tasks[0].work;
        let dirs = cx.dirs();
        let mut source = match config::is_set(cx) {
            Ok(()) => config::source(cx)?,
            Err(_) => cx.path(USUAL_SOURCE)?,
        };
        if !is_clone(cx, &source, url) {
            // Only once it is whole does it get its name, which its own config may give.
            let scratch = tempfile::Builder::new()
                .prefix(".dotfiles-clone")
                .tempdir_in(&dirs.home)
                .or_fail("make a folder to clone to")?;
            let repo = scratch.path().join("repo");
            let git = || cx.program("git").attended("").interruptible(Duration::from_hours(1));
            git().args(["clone", "--", url]).arg(&repo).stream(progress)?;
            if repo.join(".gitmodules").exists() {
                let update =
                    git().inside(&repo).args(["submodule", "update", "--init", "--recursive"]);
                if update.stream(progress).is_err() {
                    cx.cancel().checkpoint()?;
                    progress.note("some submodules could not be cloned; `git submodule update --init` there tries again");
                }
            }
            guess::expect_not_chezmoi(&repo, "that repo")?;
            source = named_source(cx, &repo)?.unwrap_or(source);
            if !is_clone(cx, &source, url) {
                if source.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
                    let taken = Error::failed(format!(
                        "{} is there already, and was not cloned from that URL",
                        dirs.short(&source)
                    ));
                    return Err(taken.hint("move it aside; or to use it as it is, name it as `links.source` in the config"));
                }
                let moved = source
                    .parent()
                    .map_or(Ok(()), make_folder)
                    .and_then(|()| std::fs::rename(&repo, &source));
                moved.or_fail(format_args!("put it at {}", dirs.short(&source)))?;
            }
        }
        let link = |destination: &Path, path: &Path| {
            let made = path
                .parent()
                .map_or(Ok(()), make_folder)
                .and_then(|()| std::os::unix::fs::symlink(destination, path));
            made.or_fail(format_args!("link {}", path.display()))
        };
        // It says which packages this machine is to have, so it is linked before them.
        if let Some(file) = own_config(cx, &source)? {
            let folder = dirs.config_file.parent().unwrap_or(&dirs.home);
            let real = make_folder(folder)
                .and_then(|()| Ok((file.canonicalize()?, folder.canonicalize()?)));
            let (file, folder) = real.or_fail("link the config")?;
            link(&crate::wanted::way_to(&file, &folder), &dirs.config_file)?;
        }
        let _ = std::fs::remove_file(config::cloned(cx));
        link(&source, &config::cloned(cx))?;
        progress.line(&format!("It is in {}", dirs.short(&source)));
        progress.changed(step.items().cloned());
        Ok(())
    }

    fn nothing_to_do(&self, _: &Cx, _: &[&Step<String>]) -> String {
        "That repo is here already".to_owned()
    }
}

fn is_clone(cx: &Cx, folder: &Path, url: &str) -> bool {
    let plain = |url: &str| {
        url.trim()
            .trim_start_matches("file://")
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .trim_end_matches('/')
            .to_owned()
    };
    let origin = || cx.program("git").inside(folder).args(["config", "remote.origin.url"]).read();
    folder.join(".git").exists() && origin().is_ok_and(|origin| plain(&origin.stdout) == plain(url))
}

/// The config in `repo`, if this machine has none yet.
fn own_config(cx: &Cx, repo: &Path) -> Result<Option<PathBuf>> {
    if cx.dirs().config_file.symlink_metadata().is_ok() {
        return Ok(None);
    }
    let endings = [".config", "dot-config"]
        .map(|folder| Path::new(folder).join(cx.tool().name).join("config.toml"));
    let entries = WalkDir::new(repo)
        .max_depth(5)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git");
    let mut found: Vec<PathBuf> = entries
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .filter(|path| endings.iter().any(|ending| path.ends_with(ending)))
        .collect();
    if found.len() > 1 {
        let error = Error::failed(format!(
            "the repo has {} configs, and this machine has none",
            found.len()
        ));
        return Err(error.hint(format!(
            "copy the right one to {} first",
            cx.dirs().short(&cx.dirs().config_file)
        )));
    }
    Ok(found.pop())
}

fn named_source(cx: &Cx, repo: &Path) -> Result<Option<PathBuf>> {
    let Some(file) = own_config(cx, repo)? else { return Ok(None) };
    let mut dirs: Dirs = cx.dirs().clone();
    dirs.config_file = file;
    let config = dot_tree::Config::load(cx.tool(), &dirs)?;
    let source = config.section::<Config>(ID).and_then(|links| links.source.as_ref());
    source.map(|source| cx.path(source)).transpose()
}
