//! Judging by the screen whether a line is half typed, where there are no hooks to ask.

use dot_tree::{Code, Error, Result};

use crate::keyboard::Typed;
use crate::tab::Tab;
use crate::{Cx, screen};

/// How the prompts of most shells and REPLs end.
const PROMPT_SIGNS: [&str; 5] = ["$ ", "# ", "% ", "> ", "❯ "];
/// A line that ends so is taken for a prompt or a question, whatever is before.
const ASKING: [char; 8] = ['$', '#', '%', '>', '❯', ':', '?', ']'];

/// The cursor's row up to the cursor. A suggestion or a right-hand prompt comes after it.
pub(crate) fn before_cursor(cx: &Cx, tab: &Tab) -> Result<String> {
    let row = screen::text(cx, tab, tab.pane.cursor_line..tab.pane.cursor_line + 1)?;
    let before: String = row.chars().take(tab.pane.cursor_column).collect();
    Ok(before.trim_end().to_owned())
}

pub(crate) fn is_half_typed(tab: &Tab, line: &str) -> bool {
    if line.is_empty() || tab.pane.full_screen {
        return false;
    }
    let typed = Typed::of(tab);
    let ours = typed.unentered().trim();
    // Of a line that has wrapped, the row has only the end.
    if !ours.is_empty() && (line.ends_with(ours) || ours.ends_with(line)) {
        return true;
    }
    if line.ends_with(ASKING) {
        return false;
    }
    let follows_prompt = PROMPT_SIGNS.iter().any(|sign| line.contains(sign));
    let is_typed_ahead = tab.reads_lines() && line.ends_with(char::is_alphanumeric);
    follows_prompt || is_typed_ahead
}

/// Whether pasting `text` has put more than `text` on the line.
pub(crate) fn has_gained_more(before: &str, after: &str, text: &str) -> bool {
    let text = text.trim();
    let gained = after.strip_prefix(before).unwrap_or_default().trim();
    !text.is_empty() && gained.contains(text) && gained != text
}

pub(crate) fn occupied(tab: &Tab) -> Error {
    let why = format!("`{}` has an unfinished line, so the command was not run", tab.title);
    Error::new(Code::Busy, why).hint(
        "`read` shows it. If it is yours, `key C-c` drops it and `key Enter` enters it; \
         if it is the person's, use another tab",
    )
}
