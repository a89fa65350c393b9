mod refusal;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use dot_tree::{Access, Change, Code, Command, Error, OrFail, Record, Result};
use path_clean::PathClean;
use walkdir::WalkDir;

use crate::layout::{Package, WHOLE, is_plain_name, trimmed};
use crate::packages::Selection;
use crate::perform::{self, Progress, Step};
use crate::swap::{BESIDE, Entry, Swap};
use crate::wanted::way_to;
use crate::{Config, Cx, ID, Layout};

const MOST_FILES: usize = 10_000;

/// Move files into a package of the repo, and link them back
///
/// A folder stands for the files in it. A file with a private key, a token or a password is refused.
#[derive(clap::Args)]
struct Adopt {
    /// The files or folders
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<String>,
    /// The package, which is made if it is new
    #[arg(long)]
    package: String,
}

pub(crate) fn command() -> Command<Config> {
    Command::change::<Adopt>("adopt", Access::Ask)
        .suggest("package", |cx| Ok(Layout::read(cx)?.names))
        .example("~/.gitconfig --package git")
}

impl Change<Config> for Adopt {
    type Work = Swap;
    type Undo = Swap;

    fn plan(&self, cx: &Cx) -> Result<Vec<Step>> {
        let mut layout = Layout::read(cx)?;
        // Whatever is adopted is meant to be linked.
        layout.repo_own.clear();
        let package = self.package(&layout)?;
        let mut found = Found::default();
        for typed in &self.paths {
            gather(cx, &layout, &package, &locate(cx, &layout, typed)?, &mut found)?;
        }
        let Found { files, leftovers, mut notes } = found;
        let backups = perform::backups(cx);
        let mut others =
            Selection::of(cx, &layout, &[]).map(|own| own.packages).unwrap_or_default();
        others.retain(|other| other.name != package.name);
        for path in files.keys() {
            let inside = path.strip_prefix(&layout.target).unwrap_or(path);
            if let Some(other) =
                others.iter().find(|other| inside.is_relative() && place_in(other, inside).exists())
            {
                return Err(Error::failed(format!(
                    "the package {} has a {} already",
                    other.name,
                    layout.name(path)
                ))
                .hint("adopt it into that one"));
            }
        }
        let private: Vec<&PathBuf> = files.keys().filter(|path| layout.is_private(path)).collect();
        if let Some(first) = private.first() {
            notes.push(format!(
                "{} is for your eyes only, and git keeps no such mode: on another machine it will not be",
                layout.name(first)
            ));
        }
        let adoption = |(path, source): (PathBuf, PathBuf)| {
            let to = Entry::Link(way_to(&source, path.parent().unwrap_or(&path)));
            let item = layout.item(&package, &path);
            // What the repo had already is not ours for an undo to take out of it.
            let kept = if source.exists() { perform::backup_of(&item, &backups) } else { source };
            (item, Swap { path, from: Entry::File { kept }, to })
        };
        let leftovers = leftovers
            .into_iter()
            .map(|path| perform::removal(layout.name(&path), path, Entry::Leftover));
        let work = leftovers.chain(files.into_iter().map(adoption));
        let mut step = Step { named: true, ..perform::step(ID, "links", work) };
        if step.tasks.is_empty() && !notes.is_empty() {
            return Err(Error::failed(format!("there is nothing to adopt: {}", notes.join("; "))));
        }
        if !step.tasks.is_empty()
            && cx.config.packages.as_ref().is_some_and(|listed| {
                listed.iter().all(|name| layout.find(name).unwrap_or(name) != package.name)
            })
        {
            notes.push(format!(
                "add \"{}\" to `links.packages`, or other machines will not link it",
                package.name
            ));
        }
        step.notes = notes;
        Ok(vec![step])
    }

    fn apply(cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
        perform::apply(cx, step, progress)
    }

    fn undo(cx: &Cx, id: &str, records: Vec<Record<Swap>>) -> Result<Step> {
        perform::undo(cx, id, records)
    }

    fn nothing_to_do(&self, _: &Cx, _: &[&Step]) -> String {
        "That is in the repo already".to_owned()
    }
}

impl Adopt {
    fn package(&self, layout: &Layout) -> Result<Package> {
        let name = layout.find(&self.package).unwrap_or(trimmed(&self.package));
        match (layout.names == [WHOLE], name) {
            (true, WHOLE) => layout.package(name),
            (true, _) => {
                Err(Error::usage(format!("{} is one package, not many", layout.name(&layout.dir)))
                    .hint("use `--package .`"))
            }
            (false, _)
                if layout.find(name).is_some()
                    || (is_plain_name(name) && !name.starts_with('.')) =>
            {
                layout.package(name)
            }
            (false, _) => Err(Error::usage(format!("`{name}` cannot be a package's name"))
                .hint("give one folder's name, such as `zsh`")),
        }
    }
}

/// The path that was `typed`, as it is named under the target.
fn locate(cx: &Cx, layout: &Layout, typed: &str) -> Result<PathBuf> {
    let path = std::path::absolute(cx.expand_argument(typed));
    let path = path.or_fail(format_args!("find `{typed}`"))?.clean();
    path.symlink_metadata()
        .map_err(|cause| Error::new(Code::NotFound, format!("cannot adopt {typed}: {cause}")))?;
    let is_target = |above: &&Path| above.canonicalize().is_ok_and(|real| real == layout.target);
    match path.ancestors().skip(1).find(is_target).and_then(|target| path.strip_prefix(target).ok())
    {
        Some(inside) => Ok(layout.target.join(inside)),
        None => Err(Error::usage(format!(
            "{typed} is not inside {}, where links go",
            layout.target.display()
        ))),
    }
}

/// What there is at the paths that were named.
#[derive(Default)]
struct Found {
    /// Where each file really is, and where it is to be kept.
    files: BTreeMap<PathBuf, PathBuf>,
    /// What a killed run left beside them.
    leftovers: BTreeSet<PathBuf>,
    notes: Vec<String>,
}

/// Adds what is at or under `path`.
fn gather(
    cx: &Cx,
    layout: &Layout,
    package: &Package,
    path: &Path,
    found: &mut Found,
) -> Result<()> {
    let Found { files, leftovers, notes } = found;
    leftovers.extend(
        Some(path.with_file_name(BESIDE)).filter(|beside| beside.symlink_metadata().is_ok()),
    );
    let own: Vec<PathBuf> = [cx.dirs().state(""), cx.dirs().cache("")]
        .iter()
        .filter_map(|folder| folder.canonicalize().ok())
        .collect();
    let mut entries = WalkDir::new(path).follow_root_links(false).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = entry.or_fail(format_args!("read {}", layout.name(path)))?;
        let (name, kind) = (layout.name(entry.path()), entry.file_type());
        let inside = entry.path().strip_prefix(&layout.target).unwrap_or(entry.path());
        let kept = place_in(package, inside);
        let seen = Path::new("/").join(inside).with_file_name(kept.file_name().unwrap_or_default());
        let real = entry.path().canonicalize().ok();
        let skipped = match real {
            _ if entry.file_name() == BESIDE => {
                leftovers.insert(entry.path().to_owned());
                None
            }
            Some(real) if layout.holds(&real) => None,
            Some(real) if own.iter().any(|folder| real.starts_with(folder)) => {
                Some("it is dot's own record of this machine")
            }
            _ if layout.ignores(package, &seen.to_string_lossy()) => {
                Some("the package's ignore list covers it")
            }
            _ if kind.is_dir() => continue,
            Some(real) if kind.is_file() && real.to_str().is_some() => {
                refusal::expect_no_secret(&real, &name)?;
                refusal::expect_movable(package, &real, &kept, &name)?;
                files.insert(real, kept);
                if files.len() > MOST_FILES {
                    return Err(Error::usage("that is more than the limit of 10,000 files")
                        .hint("name the ones that you edit"));
                }
                continue;
            }
            _ if kind.is_symlink() => Some("it is a link"),
            _ if kind.is_file() => Some("its name is not UTF-8 text"),
            _ => Some("it is no plain file"),
        };
        notes.extend(skipped.map(|why| format!("{name} stays: {why}")));
        if kind.is_dir() {
            entries.skip_current_dir();
        }
    }
    Ok(())
}

/// Where a path of the target belongs in `package`, by the names that it already has.
fn place_in(package: &Package, inside: &Path) -> PathBuf {
    let descend = |folder: PathBuf, name: &OsStr| {
        let spelled_out = name
            .to_str()
            .and_then(|name| name.strip_prefix('.'))
            .map(|rest| OsString::from(format!("dot-{rest}")));
        let used = |name: &OsStr| folder.join(name).exists();
        folder.join(
            spelled_out
                .filter(|spelled| used(spelled) || (package.renames && !used(name)))
                .as_deref()
                .unwrap_or(name),
        )
    };
    inside.iter().fold(package.root.clone(), descend)
}
