//! Putting things into other programs' files, and taking exactly those things out again.
//!
//! Every edit is one insertion of text, which a ledger remembers. So removing it gives back the
//! same bytes, and nothing that the person wrote is ever rewritten.

pub(crate) mod agents;
mod edit;
mod file;
pub(crate) mod json;
mod launch;
mod ledger;
mod write;

use std::path::PathBuf;

use dot_tree::{Code, Error, Item, Kind, Progress, Record, Result, Step, Task, files};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Cx;
use edit::Found;
pub(crate) use launch::{Launch, is_shared};
use ledger::Placed;
use write::{put_in, release, take_out};

/// One thing that belongs in one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Piece {
    pub(crate) file: PathBuf,
    pub(crate) content: Content,
}

/// The ledger stores these, so variants and fields are only ever added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Content {
    /// The file is ours alone.
    Whole(String),
    /// Lines at the end of a text file. The first of them marks the block as ours.
    Block(String),
    /// A key of a JSON file, which may have comments.
    JsonKey { path: Vec<String>, value: Value },
    /// An entry of an array in a JSON file.
    JsonItem { path: Vec<String>, value: Value },
    /// The file is a symbolic link to this.
    Link(String),
    /// A table of a TOML file.
    TomlTable { path: Vec<String>, value: Value },
    /// A key of a TOML file, in a table that it shares.
    TomlKey { path: Vec<String>, value: Value },
    /// The file is ours alone, and can be run.
    Script(String),
}

/// What a task does: takes out what was put there before, then puts the new piece in.
///
/// Several owners may want one piece, as two agents do that read the same skills. Each has a record of
/// it, and it is taken out with the last.
pub(crate) struct Edit {
    old: Option<Placed>,
    /// Another owner's record of what is now in the new piece's place.
    shared: Option<Placed>,
    new: Option<Piece>,
}

/// What takes an edit back.
#[derive(Serialize, Deserialize)]
pub(crate) struct Before {
    /// What the edit took out.
    old: Option<Piece>,
    /// What it put in.
    new: Option<Piece>,
}

/// The step that makes `wanted` be all that has been placed under its `id`.
pub(crate) fn step(cx: &Cx, id: &str, title: &str, wanted: Vec<Piece>) -> Result<Step<Edit>> {
    let mut placed = ledger::placed(cx, id)?;
    let others = ledger::placed_by_others(cx, id)?;
    let mut edits: Vec<Edit> = Vec::new();
    for piece in wanted {
        let old = placed
            .iter()
            .position(|old| old.piece.has_same_place(&piece))
            .map(|at| placed.remove(at));
        let is_there = |other: &&Placed| {
            // Other text is another release's. Another entry is meant for another program.
            let is_ours = piece.content.place().is_none() || other.piece.content == piece.content;
            is_ours
                && other.piece.is_in_place_of(cx, &piece)
                && other.piece.look(cx) == Ok(Found::Same)
        };
        let shared = others.iter().find(is_there).cloned();
        edits.push(Edit { old, shared, new: Some(piece) });
    }
    // The last to go in comes out first, so that each finds the file as it left it.
    let removal = |old| Edit { old: Some(old), shared: None, new: None };
    edits.extend(placed.into_iter().rev().map(removal));

    Ok(step_of(cx, id, title, edits))
}

/// The step that takes back the edits of `records`.
pub(crate) fn undo(cx: &Cx, id: &str, records: Vec<Record<Before>>) -> Result<Step<Edit>> {
    let mut placed = ledger::placed(cx, id)?;
    let mut reverse = |Before { old, new }| Edit {
        old: placed
            .iter()
            .position(|now| Some(&now.piece) == new.as_ref())
            .map(|at| placed.remove(at)),
        shared: None,
        new: old,
    };
    let mut step =
        step_of(cx, id, id, records.into_iter().map(|record| reverse(record.undo)).collect());
    step.notes.extend(step.problem.take().map(|problem| problem.message));
    Ok(step)
}

fn step_of(cx: &Cx, id: &str, title: &str, edits: Vec<Edit>) -> Step<Edit> {
    // Alone, since two steps may reach one file through links.
    let mut step = Step { divisible: false, attended: true, ..Step::new(id, title, Vec::new()) };
    for edit in edits {
        match edit.item(cx, id) {
            Ok(item) => step.tasks.extend(item.map(|item| Task::new(item, edit))),
            Err(problem) => step.problem = step.problem.or(Some(problem)),
        }
    }
    Step { brief: step.tasks.len() > 20, ..step }
}

/// This program's stable path, as text for another program's file.
pub(crate) fn program<'a>(cx: &Cx<'a>) -> Result<&'a str> {
    let program = cx.tool().executable()?;
    let text = program.to_str().filter(|text| !text.contains(char::is_control));
    text.ok_or_else(|| {
        Error::failed(format!("{program:?} is not a path that a settings file can hold"))
    })
}

/// The variables that move the tool's own files, where they are set.
pub(crate) fn own_folders() -> impl Iterator<Item = (&'static str, String)> {
    ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"]
        .into_iter()
        .filter_map(|name| Some((name, std::env::var(name).ok()?)))
}

/// Whether anything has been placed under `id`.
pub(crate) fn is_placed(cx: &Cx, id: &str) -> Result<bool> {
    Ok(!ledger::placed(cx, id)?.is_empty())
}

/// Where what has been placed under `id` expects this program, if it is no longer there.
pub(crate) fn lost_program(cx: &Cx, id: &str) -> Result<Option<PathBuf>> {
    let in_force = ledger::placed(cx, id)?
        .into_iter()
        .filter(|placed| placed.piece.look(cx) == Ok(Found::Same));
    Ok(in_force.filter_map(|placed| placed.program).find(|program| !program.exists()))
}

pub(crate) fn apply(cx: &Cx, step: &Step<Edit>, progress: &Progress<Before>) -> Result<()> {
    progress.record(step.tasks.iter().map(|task| {
        (
            task.item.id.clone(),
            Before {
                old: task.work.old.as_ref().map(|old| old.piece.clone()),
                new: task.work.new.clone(),
            },
        )
    }))?;
    let mut changed = Vec::new();
    let result = step.tasks.iter().try_for_each(|Task { item, work, .. }| {
        work.perform(cx, &step.id)?;
        if work
            .new
            .as_ref()
            .map_or(Ok(true), |new| new.look(cx).map(|found| found == Found::Same))?
        {
            if !step.brief {
                progress.line(&item.name);
            }
            changed.push(item.clone());
        }
        Ok(())
    });
    let mut pieces = step.tasks.iter().filter_map(|task| task.work.new.as_ref());
    if !changed.is_empty() && pieces.any(|piece| piece.real_file(cx) != piece.file) {
        progress.note("this went through a link; if that leads into a repo, commit the change");
    }
    progress.changed(changed);
    result.and(ledger::remove_empty_folders(cx))
}

impl Edit {
    pub(crate) fn adds(&self) -> bool {
        self.new.is_some()
    }

    fn perform(&self, cx: &Cx, owner: &str) -> Result<()> {
        let Some(new) = &self.new else {
            return self.old.iter().try_for_each(|old| release(cx, owner, old));
        };
        if new.look(cx)? != Found::Same {
            for outdated in self.old.iter().chain(&self.shared) {
                take_out(cx, outdated)?;
            }
        }
        if let Some(old) = &self.old {
            ledger::forget(cx, old)?;
        }
        put_in(cx, owner, new)
    }

    /// `None` if there is nothing to do.
    fn item(&self, cx: &Cx, group: &str) -> Result<Option<Item>> {
        let Some(piece) = self.new.as_ref().or(self.old.as_ref().map(|old| &old.piece)) else {
            return Ok(None);
        };
        let found = piece.look(cx)?;
        let recorded = self.shared.as_ref().or(self.old.as_ref());
        let ours = recorded.map(|old| old.piece.look(cx)).transpose()?;
        let item = Item::new(group, piece.name(cx));
        let is_recorded = self.old.as_ref().is_some_and(|old| old.piece == *piece);
        let item = match (&self.new, found, ours) {
            // Only the record is missing, which keeps it there when its other owner goes.
            (Some(_), Found::Same, _) if self.shared.is_some() && !is_recorded => {
                return Ok(Some(item));
            }
            (Some(_), Found::Same, _) => return Ok(None),
            // A block whose first line has changed between releases is not found, but is there.
            (Some(_), Found::Absent, Some(Found::Different)) => {
                return Err(piece.left_alone(cx, "it has been edited since it was added"));
            }
            (None, Found::Absent, _) => return Ok(Some(Item { kind: Kind::Removal, ..item })),
            (None, Found::Same, _) => {
                let reason = (!piece.content.is_whole_file())
                    .then(|| "only what was added to it".to_owned());
                Item { kind: Kind::Removal, reason, ..item }
            }
            (Some(_), Found::Absent, _) | (Some(_), Found::Different, Some(Found::Same)) => item,
            // The person has made it their own, so it is only forgotten.
            (None, Found::Different, _) if piece.content.is_whole_file() => {
                return Ok(Some(Item::new(
                    group,
                    format!("kept {}, which you have edited", item.name),
                )));
            }
            (_, Found::Different, Some(_)) => {
                return Err(piece.left_alone(cx, "it has been edited since it was added"));
            }
            (_, Found::Different, None) => {
                return Err(piece.left_alone(cx, "something else is already there"));
            }
        };
        if files::is_writable(&piece.file) {
            Ok(Some(item))
        } else {
            Err(piece.left_alone(cx, "it is read-only"))
        }
    }
}

impl Piece {
    /// The file's text; for a link, where it leads.
    fn read(&self, cx: &Cx) -> Result<Option<String>> {
        match (&self.content, self.file.read_link()) {
            (Content::Link(_), Ok(target)) => Ok(Some(target.to_string_lossy().into_owned())),
            _ => file::read(&self.file).map_err(|why| self.left_alone(cx, &why)),
        }
    }

    fn look(&self, cx: &Cx) -> Result<Found> {
        self.read(cx)?.map_or(Ok(Found::Absent), |text| {
            self.content.find(&text).map_err(|why| self.left_alone(cx, &why))
        })
    }

    fn has_same_place(&self, other: &Piece) -> bool {
        self.file == other.file && self.content.place() == other.content.place()
    }

    /// As [`Piece::has_same_place`], through any links.
    fn is_in_place_of(&self, cx: &Cx, other: &Piece) -> bool {
        let is_alike =
            std::mem::discriminant(&self.content) == std::mem::discriminant(&other.content);
        // A file of ours alone has one name, which saves resolving each pair.
        let may_be_linked =
            !self.content.is_whole_file() || self.file.file_name() == other.file.file_name();
        is_alike
            && may_be_linked
            && self.content.place() == other.content.place()
            && self.content.marker() == other.content.marker()
            && self.real_file(cx) == other.real_file(cx)
    }

    /// The file that is written. A link of ours is that itself.
    fn real_file(&self, cx: &Cx) -> PathBuf {
        match (&self.content, self.file.parent(), self.file.file_name()) {
            (Content::Link(_), Some(folder), Some(name)) => {
                launch::real_file(cx, folder).join(name)
            }
            _ => launch::real_file(cx, &self.file),
        }
    }

    fn name(&self, cx: &Cx) -> String {
        let file = cx.dirs().short(&self.real_file(cx));
        self.content.place().map_or_else(|| file.clone(), |place| format!("{file} ({place})"))
    }

    fn left_alone(&self, cx: &Cx, why: &str) -> Error {
        let error = Error::new(Code::NeedsYou, format!("left {} alone: {why}", self.name(cx)));
        match &self.content {
            Content::JsonKey { path, value }
            | Content::TomlTable { path, value }
            | Content::TomlKey { path, value } => {
                error.hint(format!("by hand, the entry `{}` is {value}", path.join(".")))
            }
            Content::JsonItem { path, value } => {
                error.hint(format!("by hand, add {value} to `{}`", path.join(".")))
            }
            Content::Whole(_) | Content::Script(_) | Content::Block(_) | Content::Link(_) => {
                error.hint("move your own text aside, and run this again")
            }
        }
    }
}
