//! Which packages there are, where they go, and by what rules.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dot_tree::{Code, Error, Item, OrFail, Result};
use path_clean::PathClean;

use crate::files::Files;
use crate::ignore::{self, Ignores, Patterns};
use crate::packages::BeforePull;
use crate::stowrc::Options;
use crate::{Cx, ID, config, guess, own_files};

/// The package that is the whole directory.
pub(crate) const WHOLE: &str = ".";
/// Every path here has its links resolved.
pub(crate) struct Layout {
    /// The repo. Nothing in it is ever replaced.
    source: PathBuf,
    /// The folder that holds the packages.
    pub(crate) dir: PathBuf,
    pub(crate) target: PathBuf,
    home: PathBuf,
    /// Every package's name, whether or not it is to be linked.
    pub(crate) names: Vec<String>,
    pub(crate) files: Files,
    pub(crate) before_pull: Option<BeforePull>,
    /// Where the whole repo is only guessed to be one package, the names at its top that are not linked.
    pub(crate) repo_own: BTreeSet<String>,
    /// The packages that are links to folders elsewhere, resolved.
    outside_roots: OnceCell<Vec<PathBuf>>,
    renames: Option<bool>,
    usual_ignores: Ignores,
    ignored_ends: Patterns,
    pub(crate) deferred: Patterns,
    pub(crate) overridden: Patterns,
}

pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) root: PathBuf,
    /// `dot-NAME` is linked as `.NAME`.
    pub(crate) renames: bool,
    ignores: Ignores,
}

impl Layout {
    /// While a pull is being planned, this is the repo as that will leave it.
    pub(crate) fn read(cx: &Cx) -> Result<Self> {
        let Some(changes) = cx.coming_changes() else {
            return Layout::of_files(cx, Files::default());
        };
        // If the repo is of no use now, the pull may be what mends it.
        let before_pull = BeforePull::find(cx).ok();
        Ok(Layout { before_pull, ..Layout::of_files(cx, Files::after(changes))? })
    }

    pub(crate) fn of_files(cx: &Cx, files: Files) -> Result<Self> {
        let dirs = cx.dirs();
        let real =
            |path: PathBuf| path.canonicalize().or_fail(format_args!("use {}", dirs.short(&path)));
        let source = real(config::source(cx)?)?;
        let home = real(dirs.home.clone())?;
        own_files::expect_outside(cx, &source)?;
        if cx.config.packages.is_none() {
            guess::expect_not_chezmoi(&source, &dirs.short(&source))?;
        }
        let options = Options::read(&files, &home, &source)?;
        let expand = |text: &String| cx.expand(text).map(|path| source.join(path));
        // At home, a `--dir` may be for some other directory.
        let within = options
            .outer_dir
            .as_ref()
            .and_then(|dir| real(expand(dir).ok()?).ok())
            .filter(|dir| dir.starts_with(&source));
        let dir = options.dir.as_ref().map_or_else(
            || Ok(within.unwrap_or_else(|| source.clone())),
            |dir| real(expand(dir)?),
        )?;
        let target = match (&cx.config.target, &options.target) {
            (Some(target), _) => cx.path(target)?,
            (None, Some(target)) => expand(target)?,
            (None, None) => dir
                .parent()
                .filter(|parent| *parent != home && guess::is_linked_into(&dir, parent))
                .unwrap_or(&home)
                .to_owned(),
        };
        let target = match (target.parent(), target.file_name()) {
            (Some(parent), Some(name)) if target.symlink_metadata().is_err() => {
                real(parent.to_owned())?.join(name)
            }
            _ => real(target)?,
        };
        if target.starts_with(&source) {
            let error = Error::failed(format!(
                "links would go to {}, which is in the source",
                dirs.short(&target)
            ));
            return Err(error.hint("set `links.source` to the folder that holds the packages"));
        }
        let guessed = guess::package_names(&files, &dir, &target)?;
        let is_guessed_whole = guessed == [WHOLE] && cx.config.packages.is_none() && target == home;
        Ok(Layout {
            names: with_listed(
                guessed,
                cx.config.packages.as_deref().unwrap_or_default(),
                &files,
                &dir,
            ),
            repo_own: if is_guessed_whole {
                guess::repo_own(&files, &dir, &target)
            } else {
                BTreeSet::new()
            },
            usual_ignores: Ignores::global(&files, &home)?,
            files,
            before_pull: None,
            outside_roots: OnceCell::new(),
            renames: cx.config.dotfiles.or(options.dotfiles.then_some(true)),
            ignored_ends: Patterns::new("", &options.ignore, r"\z", ".stowrc")?,
            deferred: Patterns::new(r"\A", &options.defer, "", ".stowrc")?,
            overridden: Patterns::new(r"\A", &options.overrides, "", ".stowrc")?,
            source,
            dir,
            target,
            home,
        })
    }

    /// The packages that were typed as `wanted`.
    pub(crate) fn packages(&self, wanted: &[String]) -> Result<Vec<Package>> {
        let mut packages: Vec<Package> = Vec::new();
        for typed in wanted {
            let name = self.find(typed).ok_or_else(|| {
                let error = Error::new(
                    Code::NotFound,
                    format!("there is no package `{typed}` in {}", self.name(&self.dir)),
                );
                error.suggest(typed, self.names.iter().map(String::as_str))
            })?;
            if packages.iter().all(|package| package.name != name) {
                packages.push(self.package(name)?);
            }
        }
        Ok(packages)
    }

    /// The name of the package that was `typed`.
    pub(crate) fn find(&self, typed: &str) -> Option<&str> {
        let name = trimmed(typed);
        let known = || self.names.iter().map(String::as_str);
        known()
            .find(|known| *known == name)
            .or_else(|| known().find(|known| known.eq_ignore_ascii_case(name)))
    }

    pub(crate) fn targets_home(&self) -> bool {
        self.target == self.home
    }

    /// It need not exist yet.
    pub(crate) fn package(&self, name: &str) -> Result<Package> {
        let root = self.dir.join(name).clean();
        let starts_renamed = || self.files.names(&root).any(|name| renamed(&name).is_some());
        Ok(Package {
            name: name.to_owned(),
            renames: self.renames.unwrap_or_else(starts_renamed),
            ignores: Ignores::of_file(&self.files, &root.join(ignore::LOCAL))?
                .unwrap_or_else(|| self.usual_ignores.clone()),
            root,
        })
    }

    /// `path` is within the target, and starts with a slash.
    pub(crate) fn ignores(&self, package: &Package, path: &str) -> bool {
        package.ignores.cover(path)
            || (package.name == WHOLE && (path == "/.git" || self.repo_own.contains(&path[1..])))
            || self.ignored_ends.find(&path[1..])
    }

    /// Whether a path whose links are resolved is in the repo, or in a package that the repo links to.
    pub(crate) fn holds(&self, real: &Path) -> bool {
        let outside_roots = self.outside_roots.get_or_init(|| {
            let roots =
                self.names.iter().filter_map(|name| self.dir.join(name).canonicalize().ok());
            roots.filter(|root| !root.starts_with(&self.dir)).collect()
        });
        [&self.source, &self.dir]
            .into_iter()
            .chain(outside_roots)
            .any(|root| real.starts_with(root))
    }

    /// Whether the link at `path` led to the file `inside` of `package`, until the repo or the package moved.
    pub(crate) fn is_stranded(
        &self,
        path: &Path,
        link: &Path,
        package: &str,
        inside: &Path,
    ) -> bool {
        let Some(old_root) = link.ancestors().nth(inside.iter().count()) else { return false };
        let old_name = old_root.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let old_file = path.with_file_name(link).clean();
        let was_renamed = old_file.starts_with(&self.dir)
            && self.find(old_name).is_none()
            && !self.files.is_link(&self.dir.join(package).join(inside));
        link.is_relative()
            && link.ends_with(inside)
            && (package == WHOLE || package == old_name || was_renamed)
            && self.files.is_absent(&old_file)
    }

    /// Whether `real` is the repo itself, or another of Stow's directories.
    pub(crate) fn is_protected(&self, real: &Path) -> bool {
        real == self.source || real == self.dir || real.join(".stow").exists()
    }

    /// The package that a link at `path` belongs to, if it is the link that we or Stow would make there.
    pub(crate) fn owner(&self, path: &Path, destination: &Path) -> Option<String> {
        let source = path.parent().filter(|_| destination.is_relative())?.join(destination).clean();
        let inside: Vec<&OsStr> = source.strip_prefix(&self.dir).ok()?.iter().collect();
        let placed: Vec<&OsStr> =
            path.strip_prefix(&self.target).unwrap_or(path.file_name()?.as_ref()).iter().collect();
        let same = |(stored, placed): (&&OsStr, &&OsStr)| {
            stored == placed || renamed(stored).is_some_and(|name| name == *placed)
        };
        let above = inside
            .len()
            .checked_sub(placed.len())
            .filter(|_| inside.iter().rev().zip(placed.iter().rev()).all(same))?;
        match above {
            0 => Some(WHOLE.to_owned()),
            2.. if path.starts_with(&self.target) => None,
            _ => Some(inside[0].to_string_lossy().into_owned()),
        }
    }

    /// Whether the person keeps a file from other users, by its own mode or by a folder's.
    pub(crate) fn is_private(&self, file: &Path) -> bool {
        // These are closed as a matter of course, whatever is in them.
        let is_usual = |folder: &Path| {
            [".config", ".local", ".local/share"].iter().any(|name| folder == self.home.join(name))
        };
        let below_home = file
            .ancestors()
            .take_while(|path| !self.home.starts_with(path) && *path != self.source);
        below_home
            .filter(|path| !is_usual(path))
            .any(|path| path.metadata().is_ok_and(|found| found.mode() & 0o044 == 0))
    }

    /// The item for linking `path` into `package`.
    pub(crate) fn item(&self, package: &Package, path: &Path) -> Item {
        let to = package.root.file_name().map(|name| name.to_string_lossy().into_owned());
        Item { to, ..Item::new(ID, self.name(path)) }
    }

    /// `path` as a person writes it.
    pub(crate) fn name(&self, path: &Path) -> String {
        match path.as_os_str().as_bytes().strip_prefix(self.home.as_os_str().as_bytes()) {
            Some(inside @ [b'/', ..]) => format!("~{}", String::from_utf8_lossy(inside)),
            _ => path.display().to_string(),
        }
    }
}

/// `guessed`, corrected by the folders that the config lists. Only it can name a hidden folder, or the whole.
fn with_listed(
    mut guessed: Vec<String>,
    listed: &[String],
    files: &Files,
    dir: &Path,
) -> Vec<String> {
    let is_folder = |name: &&str| {
        *name == WHOLE || (is_plain_name(name) && *name != ".git" && files.is_dir(&dir.join(name)))
    };
    let listed: Vec<&str> = listed.iter().map(|name| trimmed(name)).filter(is_folder).collect();
    let is_whole = listed.contains(&WHOLE);
    if !listed.is_empty() && (is_whole || guessed == [WHOLE]) {
        guessed.clear();
    }
    for name in listed {
        if !guessed.iter().any(|known| known == name) {
            guessed.push(name.to_owned());
        }
    }
    guessed
}

/// A package's name as a shell completes it may end in a slash.
pub(crate) fn trimmed(typed: &str) -> &str {
    typed.trim().trim_end_matches('/')
}

pub(crate) fn is_plain_name(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|last| last == name)
}

/// `.NAME` for `dot-NAME`.
pub(crate) fn renamed(name: &OsStr) -> Option<OsString> {
    let rest =
        name.as_bytes().strip_prefix(b"dot-").filter(|rest| !matches!(rest, [] | [b'.', ..]))?;
    Some(OsStr::from_bytes(&[b".", rest].concat()).to_owned())
}

/// Whether two paths lead to one file.
pub(crate) fn same_file(a: &Path, b: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

/// Whether the link at `path` names `source` itself. A link in the repo may lead on to another package's file.
pub(crate) fn points_at(path: &Path, link: &Path, source: &Path) -> bool {
    let identity = |path: &Path| path.symlink_metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(source).is_some_and(|source| Some(source) == identity(&path.with_file_name(link)))
}
