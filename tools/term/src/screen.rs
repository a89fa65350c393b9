//! A tab's text as its screen shows it, by absolute line.

use std::ops::Range;

use dot_tree::Result;

use crate::tab::Tab;
use crate::{Cx, tmux};

/// What an agent is given at most, and what anyone else is.
const FOR_AGENTS: usize = 8_000;
const FOR_OTHERS: usize = 1 << 20;

/// These rows, with wrapped lines joined. Row 0 is the oldest that tmux still has.
pub(crate) fn text(cx: &Cx, tab: &Tab, rows: Range<usize>) -> Result<String> {
    if rows.is_empty() {
        return Ok(String::new());
    }
    // tmux counts from the top of the screen, which moves. So the sums are done in there.
    let [start, end] =
        [rows.start, rows.end - 1].map(|row| format!("#{{e|-:{row},#{{history_size}}}}"));
    let capture = format!("capture-pane -p -J -t {} -S {start} -E {end}", tab.pane.id);
    let text = tmux::run(cx, &[&["run-shell", "-C", "-t", &tab.pane.id, &capture]])?;
    Ok(text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n").trim_end().to_owned())
}

/// How many bytes of text an answer may have.
pub(crate) fn room(cx: &Cx) -> usize {
    if cx.call().origin.is_agent() { FOR_AGENTS } else { FOR_OTHERS }
}

/// The end of `text` that fits in an answer, from the start of a line if it can be, and whether that is not all.
/// For an agent, secrets are hidden.
pub(crate) fn tail(cx: &Cx, text: &str) -> (String, bool) {
    // Before it is cut, or half of a secret could be left.
    let text = cx.conceal(text);
    // A line's end takes two bytes in JSON.
    let mut size = 0;
    let start = text.char_indices().rev().find(|(_, c)| {
        size += c.len_utf8() + usize::from(matches!(c, '\n' | '\t' | '"' | '\\'));
        size > room(cx)
    });
    match start.map(|(at, c)| &text[at + c.len_utf8()..]) {
        Some(rest) => (rest.split_once('\n').map_or(rest, |(_, whole)| whole).to_owned(), true),
        None => (text.into_owned(), false),
    }
}
