//! Writing one piece into its file, or out of it, while the file's own program may be writing too.

use std::path::PathBuf;

use dot_tree::Result;
use dot_tree::files::{self, Outcome};

use super::edit::Found;
use super::ledger::{self, Placed};
use super::{Content, Piece, file, program};
use crate::Cx;

/// How often an edit starts again, after another program has changed the file under it.
const ATTEMPTS: usize = 5;
const CONTESTED: &str = "another program keeps writing it";

pub(super) fn put_in(cx: &Cx, owner: &str, piece: &Piece) -> Result<()> {
    for _ in 0..ATTEMPTS {
        if piece.look(cx)? == Found::Same {
            return share(cx, owner, piece);
        }
        let before = piece.read(cx)?;
        let text = before.as_deref().unwrap_or(piece.content.empty_file());
        let insertion = piece.content.insertion(text).map_err(|why| piece.left_alone(cx, &why))?;
        let after = insertion.apply(text);
        let names_program = |program: &&str| insertion.text.contains(program);
        let mut placed = Placed {
            id: 0,
            program: program(cx).ok().filter(names_program).map(PathBuf::from),
            piece: piece.clone(),
            text: insertion.text,
            made_levels: insertion.made_levels,
            made_file: before.is_none(),
        };
        placed.id = ledger::add(cx, owner, &placed, &missing_folders(piece))?;
        let mode = match &piece.content {
            Content::Link(target) => return file::link(&piece.file, target),
            Content::Script(_) => files::EXECUTABLE,
            content if content.may_come_to_hold_secrets() => files::PRIVATE,
            _ => files::ORDINARY,
        };
        let outcome = files::replace_if_unchanged(&piece.file, before.as_deref(), &after, mode)?;
        if outcome == Outcome::Done {
            return Ok(());
        }
        ledger::forget(cx, &placed)?;
    }
    Err(piece.left_alone(cx, CONTESTED))
}

fn missing_folders(piece: &Piece) -> Vec<PathBuf> {
    let folders = piece.file.ancestors().skip(1);
    folders.take_while(|folder| !folder.exists()).map(PathBuf::from).collect()
}

/// Gives `owner` a record of a piece that another owner has put in.
fn share(cx: &Cx, owner: &str, piece: &Piece) -> Result<()> {
    let Some(other) = other_record(cx, owner, piece)? else { return Ok(()) };
    ledger::add(cx, owner, &Placed { piece: piece.clone(), ..other }, &[]).map(drop)
}

fn other_record(cx: &Cx, owner: &str, piece: &Piece) -> Result<Option<Placed>> {
    let is_same = |other: &Placed| {
        other.piece.content == piece.content && other.piece.is_in_place_of(cx, piece)
    };
    Ok(ledger::placed_by_others(cx, owner)?.into_iter().find(is_same))
}

/// Ends `owner`'s claim to a piece, and takes it out unless another owner has one.
pub(super) fn release(cx: &Cx, owner: &str, placed: &Placed) -> Result<()> {
    if other_record(cx, owner, &placed.piece)?.is_none() {
        take_out(cx, placed)?;
    }
    ledger::forget(cx, placed)
}

/// Does nothing if the piece has gone, or has been edited.
pub(super) fn take_out(cx: &Cx, placed: &Placed) -> Result<()> {
    let piece = &placed.piece;
    for _ in 0..ATTEMPTS {
        let Some(before) = piece.read(cx)? else { return Ok(()) };
        let left_alone = |why: String| piece.left_alone(cx, &why);
        if piece.content.find(&before).map_err(left_alone)? != Found::Same {
            return Ok(());
        }
        if matches!(piece.content, Content::Link(_)) {
            return file::remove(&piece.file);
        }
        let after =
            piece.content.without(&before, &placed.text, placed.made_levels).map_err(left_alone)?;
        let is_empty = after.split_whitespace().eq(piece.content.empty_file().split_whitespace());
        let outcome = if placed.made_file && is_empty && !piece.file.is_symlink() {
            files::remove_if_unchanged(&piece.file, &before)?
        } else {
            files::replace_if_unchanged(&piece.file, Some(&before), &after, files::ORDINARY)?
        };
        if outcome == Outcome::Done {
            return Ok(());
        }
    }
    Err(piece.left_alone(cx, CONTESTED))
}
