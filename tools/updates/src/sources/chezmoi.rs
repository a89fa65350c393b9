//! The files in the home folder that are behind chezmoi's source. `repos` pulls that source.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use dot_tree::{Findings, Item, Kind, Program, Result, Scope};
use regex_lite::Regex;
use serde::de::IgnoredAny;
use walkdir::{DirEntry, WalkDir};

use crate::memory::is_same_file;
use crate::source::{self, About, Presence, Progress, Source, Stage, Step};
use crate::{Cx, version};

pub(super) const ID: &str = "chezmoi";

/// A template action that may reach a password manager or a key.
static SECRET_LOOKUP: LazyLock<Regex> = LazyLock::new(|| {
    let functions =
        "pass|secret|vault|bitwarden|rbw|dashlane|doppler|ejson|keeper|keyring|decrypt|output|exec";
    Regex::new(&format!(r"(?i)\{{\{{[^}}]*({functions})")).expect("the pattern is valid")
});

pub(super) struct Chezmoi;

/// One line of `chezmoi status`.
struct Difference {
    path: PathBuf,
    /// It has changed since chezmoi last wrote it.
    edited: bool,
    /// What `chezmoi apply` would do: `A`dd, `M`odify, `D`elete or `R`un.
    action: char,
}

impl Source for Chezmoi {
    fn about(&self) -> About {
        // Last, so that it sees what a pull has brought.
        About::new(ID, "chezmoi's files", Stage::Last).without_undo().without_installs()
    }

    fn presence(&self, cx: &Cx) -> Presence {
        match Presence::of_programs(cx, &["chezmoi"]) {
            Presence::Found if !source_folder(cx).is_dir() => {
                Presence::Absent(format!("there is no {}", cx.dirs().short(&source_folder(cx))))
            }
            presence => presence,
        }
    }

    fn check(&self, cx: &Cx) -> Result<Findings> {
        let mut watch = vec![source_folder(cx).join(".git/logs/HEAD")];
        if !cx.asked() && may_need_secrets(cx) {
            return Ok(Findings { items: last_known(cx), watch });
        }
        let items = match pending(cx) {
            Ok(items) => items,
            // A check has no terminal on which to unlock them.
            Err(error) if may_need_secrets(cx) => {
                vec![version::unchecked(ID, "templates", &error.message)]
            }
            Err(error) => return Err(error),
        };
        watch.extend(items.iter().filter(|item| item.counts()).map(|item| target(cx, item)));
        Ok(Findings { items, watch })
    }

    fn apply(&self, cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
        // The person may have edited a file since the plan was made.
        let mut items = source::check(self, cx)?.items;
        items.retain(Item::counts);
        if step.scope != Scope::Unchecked {
            items.retain(|item| step.items().any(|planned| planned.id == item.id));
        }
        if items.is_empty() {
            progress.changed([]);
            return Ok(());
        }
        let apply = chezmoi(cx).args(["apply", "--recursive=false", "--exclude=scripts", "--"]);
        let result = apply.args(items.iter().map(|item| target(cx, item))).stream(progress);

        let left = differences(&cx.despite_cancel())?;
        items.retain(|item| left.iter().all(|still| still.path != target(cx, item)));
        progress.changed(items);
        result.map(drop)
    }

    fn names(&self, cx: &Cx) -> Result<Vec<String>> {
        let listing = chezmoi(cx).args(["managed", "--path-style=absolute"]).read()?.stdout;
        Ok(listing.lines().map(|path| cx.dirs().short(Path::new(path))).collect())
    }
}

pub(super) fn is_source(cx: &Cx, folder: &Path) -> bool {
    is_same_file(folder, &source_folder(cx))
}

/// What to say when its source has moved.
pub(super) fn reminder(cx: &Cx) -> String {
    let apply = if cx.config.enables(ID) {
        format!("{} up {ID}", cx.tool().name)
    } else {
        "chezmoi apply".to_owned()
    };
    format!("chezmoi's source has moved; `{apply}` updates the files that are still behind it")
}

fn source_folder(cx: &Cx) -> PathBuf {
    cx.dirs().data_home.join("chezmoi")
}

fn target(cx: &Cx, item: &Item) -> PathBuf {
    cx.dirs().expand(&item.name)
}

/// With no terminal and no input, chezmoi's own question about an edited file is answered with a no.
fn chezmoi<'a>(cx: &Cx<'a>) -> Program<'a> {
    let quiet = ["--no-tty", "--no-pager", "--color=false", "--refresh-externals=never"];
    cx.program("chezmoi").args(quiet)
}

fn pending(cx: &Cx) -> Result<Vec<Item>> {
    let differences = differences(cx)?;
    if differences.is_empty() {
        return Ok(Vec::new());
    }
    let state = chezmoi(cx).args(["state", "get-bucket", "--bucket=entryState", "--format=json"]);
    let written: Option<BTreeMap<PathBuf, IgnoredAny>> = state.read()?.json()?;
    let written = written.unwrap_or_default();

    let item = |Difference { path, edited, action }| {
        let item = Item::new(ID, cx.dirs().short(&path));
        let there = path.symlink_metadata().ok();
        if action == 'R' {
            item.hold("a script, which `chezmoi apply` runs")
        } else if edited {
            item.hold("you have changed it; see `chezmoi diff`")
        } else if there.as_ref().is_some_and(fs::Metadata::is_dir) {
            item.hold("a folder, which may hold files of yours; see `chezmoi diff`")
        } else if there.is_some() && !written.contains_key(&path) {
            // chezmoi would replace this one without asking.
            item.hold("a file of yours is there; see `chezmoi diff`")
        } else if action == 'D' {
            Item { kind: Kind::Removal, ..item }
        } else {
            item
        }
    };
    Ok(differences.into_iter().map(item).collect())
}

fn differences(cx: &Cx) -> Result<Vec<Difference>> {
    // A script that runs at every apply is never done.
    let exit = chezmoi(cx).args(["status", "--path-style=absolute", "--exclude=always"]).read()?;
    let mut differences = Vec::new();
    for line in exit.stdout.lines() {
        let parsed = Difference::parse(line).ok_or_else(|| exit.nonsense(line));
        differences.push(parsed?);
    }
    differences.retain(|difference| difference.action != ' ');
    Ok(differences)
}

impl Difference {
    fn parse(line: &str) -> Option<Self> {
        let mut marks = line.chars();
        let edited = marks.next()? != ' ';
        let action = marks.next().filter(|mark| " AMDR".contains(*mark))?;
        let path = PathBuf::from(marks.as_str().strip_prefix(' ')?);
        path.is_absolute().then_some(Difference { path, edited, action })
    }
}

/// Whether working out the files could wake a key or open a password manager's dialog.
fn may_need_secrets(cx: &Cx) -> bool {
    let is_secret = |entry: DirEntry| {
        let path = entry.path().to_string_lossy();
        let is_template =
            path.ends_with(".tmpl") || path.contains("/.chezmoi") || path.contains("/modify_");
        let looks_up =
            || fs::read_to_string(entry.path()).is_ok_and(|it| SECRET_LOOKUP.is_match(&it));
        path.contains("encrypted_") || (is_template && looks_up())
    };
    let walk = WalkDir::new(source_folder(cx)).into_iter();
    walk.filter_entry(|entry| entry.file_name() != ".git").flatten().any(is_secret)
}

/// What the last check found, for one that may not look.
fn last_known(cx: &Cx) -> Vec<Item> {
    let group = cx.last_checked().into_iter().find(|group| group.id == ID);
    let mut items = group.map(|group| group.items).unwrap_or_default();
    items.retain(Item::counts);
    items.push(version::unchecked(ID, "templates", "checked only when you ask"));
    items
}
