//! Doing swaps and taking them back, for every command that changes links.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use dot_tree::text::counted;
use dot_tree::{Error, Item, Kind, Record, Result, Task, parallel};

use crate::keep::Rescue;
use crate::layout::same_file;
use crate::packages::Tally;
use crate::swap::{BESIDE, Entry, Swap, make_folder};
use crate::{Cx, ID, ledger};

pub(crate) type Step = dot_tree::Step<Swap>;
pub(crate) type Progress<'a> = dot_tree::Progress<'a, Swap>;

/// Making links is bound by the kernel, which can work in several folders at once.
const FOLDERS_AT_ONCE: usize = 4;

pub(crate) fn step(id: &str, title: &str, work: impl IntoIterator<Item = (Item, Swap)>) -> Step {
    let task = |(item, work): (Item, Swap)| Task {
        item,
        undoable: !matches!(work.from, Entry::Leftover | Entry::Twin(_)),
        work,
    };
    // Alone, since two steps may build beside the same folder's files.
    Step { attended: true, ..Step::new(id, title, work.into_iter().map(task).collect()) }
}

/// A new folder for the files that a run replaces.
pub(crate) fn backups(cx: &Cx) -> PathBuf {
    cx.dirs().state(format!("backups/{}", jiff::Timestamp::now().strftime("%Y-%m-%d-%H%M%S%.3f")))
}

/// Where the file of `item` is kept under `backups`: at its whole path.
pub(crate) fn backup_of(item: &Item, backups: &Path) -> PathBuf {
    backups.join(item.name.trim_start_matches(['~', '/']))
}

/// Takes away what is at `path`, which a person knows as `name`.
pub(crate) fn removal(name: String, path: PathBuf, from: Entry) -> (Item, Swap) {
    (Item { kind: Kind::Removal, ..Item::new(ID, name) }, Swap { path, from, to: Entry::Absent })
}

pub(crate) fn apply(cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
    progress.record(
        step.tasks
            .iter()
            .filter(|task| task.undoable)
            .map(|task| (task.item.id.clone(), task.work.clone())),
    )?;
    let swaps: Vec<&Swap> = step.tasks.iter().map(|task| &task.work).collect();
    note_folders(cx, &swaps)?;
    let tally = Tally::begin(cx, step)?;
    let rescue = Rescue::new(backups(cx));

    // A swap that builds beside its place needs that name to itself.
    let (plain, built): (Vec<&Task<Swap>>, Vec<_>) = step.tasks.iter().partition(|task| {
        matches!((&task.work.from, &task.work.to), (Entry::Absent, Entry::Link(_)))
    });
    let mut results: Vec<_> =
        built.chunks(1).flat_map(|task| in_one_folder(cx, task, &rescue)).collect();
    let runs: Vec<_> =
        plain.chunk_by(|a, b| a.work.path.parent() == b.work.path.parent()).collect();
    results.extend(
        parallel(&runs, FOLDERS_AT_ONCE, |tasks| in_one_folder(cx, tasks, &rescue))
            .into_iter()
            .flatten(),
    );

    let (done, failed): (Vec<_>, Vec<_>) =
        results.into_iter().partition(|(_, result)| result.is_ok());
    let failed: Vec<Item> = failed
        .into_iter()
        .filter_map(|(task, result)| Some(task.item.clone().fail(result.err()?)))
        .collect();
    failed.iter().for_each(|item| progress.line(&item.explained()));
    progress.line(&format!("{} changed", counted(done.len(), "path", "paths")));
    progress.changed(done.into_iter().map(|(task, _)| task.item.clone()));

    for path in rescue.rescued() {
        let path = cx.dirs().short(&path);
        progress
            .note(&format!("a file that was in use, or left by a killed run, is kept as {path}"));
    }

    tidy_folders(cx, &swaps)?;
    tally.map_or(Ok(()), |tally| tally.end(cx))?;
    Item::failures(&failed).map_or(Ok(()), |why| Err(Error::failed(why)))
}

/// Puts in the ledger the folders that `swaps` are about to fill or make.
fn note_folders(cx: &Cx, swaps: &[&Swap]) -> Result<()> {
    let inner: Vec<PathBuf> = swaps.iter().flat_map(|swap| inner_paths(swap)).collect();
    let mut folders = parents(
        swaps.iter().filter(|swap| swap.to != Entry::Absent).map(|swap| &swap.path).chain(&inner),
    );
    let needed =
        folders.iter().copied().chain(parents(swaps.iter().filter_map(|swap| swap.from.kept())));
    let missing: Vec<&Path> =
        needed.flat_map(|folder| folder.ancestors().take_while(|above| !above.is_dir())).collect();
    folders.extend(missing);
    ledger::add(cx, folders)
}

/// Removes the folders of ours that `swaps` have emptied.
fn tidy_folders(cx: &Cx, swaps: &[&Swap]) -> Result<()> {
    let gone = swaps.iter().filter_map(|swap| {
        // A swap that failed leaves the folders that were made to keep its file.
        if swap.to == Entry::Absent {
            Some(&swap.path)
        } else {
            swap.to.kept().or(swap.from.kept())
        }
    });
    let emptied: BTreeSet<&Path> = parents(gone).into_iter().flat_map(Path::ancestors).collect();
    if emptied.is_empty() { Ok(()) } else { ledger::remove_empty(cx, emptied.into_iter().rev()) }
}

fn in_one_folder<'t>(
    cx: &Cx,
    tasks: &[&'t Task<Swap>],
    rescue: &Rescue,
) -> Vec<(&'t Task<Swap>, Result<(), String>)> {
    let made =
        tasks[0].work.path.parent().map_or(Ok(()), make_folder).map_err(|cause| cause.to_string());
    let perform = |task: &&'t Task<Swap>| {
        (
            *task,
            made.clone()
                .and_then(|()| task.work.perform(rescue).map_err(|cause| cause.to_string())),
        )
    };
    tasks.iter().take_while(|_| !cx.cancel().is_set()).map(perform).collect()
}

/// A path in each folder that a swap makes.
fn inner_paths(swap: &Swap) -> Vec<PathBuf> {
    match &swap.to {
        Entry::Folder(links) => links
            .iter()
            .map(|(inside, _)| inside.as_path())
            .chain([Path::new("any")])
            .map(|inside| swap.path.join(inside))
            .collect(),
        _ => Vec::new(),
    }
}

pub(crate) fn parents<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> BTreeSet<&'a Path> {
    let mut parents: Vec<&Path> = paths.filter_map(|path| path.parent()).collect();
    parents.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
    parents.into_iter().collect()
}

pub(crate) fn undo(cx: &Cx, id: &str, records: Vec<Record<Swap>>) -> Result<Step> {
    let leftovers = leftovers(cx, &records)?;
    let mut last_folder: Option<(PathBuf, bool)> = None;
    let mut is_in_place = |path: &Path| {
        let folder = path.parent().unwrap_or(path);
        let nearest =
            || folder.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(folder);
        last_folder.take_if(|(last, _)| last != folder);
        last_folder
            .get_or_insert_with(|| {
                (folder.to_owned(), nearest().canonicalize().is_ok_and(|real| real == nearest()))
            })
            .1
    };
    let reverse = |Record { id, undo, .. }: Record<Swap>| {
        let (swap, item) = (
            undo.reversed(),
            Item::new(ID, id.split_once(':').map_or(id.as_str(), |(_, name)| name)),
        );
        let item = match &swap.to {
            // Through such a link, the path may now be in the repo.
            _ if !is_in_place(&swap.path) => item.hold("a folder above it has become a link"),
            before if before.is_at(&swap.path) => return None,
            _ if !swap.from.is_at(&swap.path) => item.hold("it has changed since"),
            Entry::File { kept } if !swap.to.is_at(kept) => {
                item.hold(format!("{} is gone", kept.display()))
            }
            Entry::Absent => Item { kind: Kind::Removal, ..item },
            Entry::Link(_) => Item { to: Some("the link".to_owned()), ..item },
            Entry::File { .. } => {
                Item { from: Some("the link".to_owned()), to: Some("your file".to_owned()), ..item }
            }
            _ => item,
        };
        Some((item, swap))
    };
    Ok(step(id, id, leftovers.into_iter().chain(records.into_iter().filter_map(reverse))))
}

/// What a killed run left in the folders of `records`: something half built, or a folder with nothing in it.
fn leftovers(cx: &Cx, records: &[Record<Swap>]) -> Result<Vec<(Item, Swap)>> {
    let known = ledger::folders(cx)?;
    let empty = Entry::Folder(Vec::new());
    let new_paths = records.iter().filter_map(
        |Record { undo: Swap { path, from, .. }, .. }| {
            if *from == Entry::Absent { Some(path) } else { from.kept() }
        },
    );
    let made: BTreeSet<&Path> = parents(new_paths)
        .into_iter()
        .flat_map(Path::ancestors)
        .filter(|folder| known.get(*folder) == Some(&true))
        .collect();
    let unused = made
        .into_iter()
        .filter(|folder| empty.is_at(folder))
        .map(|folder| (folder.to_owned(), empty.clone()));
    let beside = parents(records.iter().map(|record| &record.undo.path))
        .into_iter()
        .map(|folder| folder.join(BESIDE));
    // A run that was killed before its swap has only given the file a second name.
    let twins = records.iter().filter_map(|Record { undo: Swap { path, from, .. }, .. }| {
        let kept = from.kept().filter(|kept| from.is_at(path) && same_file(kept, path))?;
        Some((kept.clone(), Entry::Twin(path.clone())))
    });
    let built =
        beside.filter(|path| path.symlink_metadata().is_ok()).map(|path| (path, Entry::Leftover));
    Ok(built
        .chain(twins)
        .chain(unused)
        .map(|(path, from)| removal(cx.dirs().short(&path), path, from))
        .collect())
}
