use std::time::Instant;

use dot_tree::{Command, Output, Page, Result, Seconds};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Patience, Selector, pattern, within_a_day};
use crate::events::Events;
use crate::tab::Tab;
use crate::wait::{self, Waited};
use crate::{Config, Cx, screen};

const MOST_ROWS: usize = 5000;

/// Read a tab's screen, or page through its history
#[derive(clap::Args)]
struct Read {
    #[command(flatten)]
    selector: Selector,
    /// Start at this line, where 0 is the oldest; by default, end at the bottom of the screen
    #[arg(long, value_name = "LINE")]
    from: Option<usize>,
    /// How many lines; by default, a screen's worth
    #[arg(long, value_name = "COUNT")]
    lines: Option<usize>,
}

/// Wait until a tab prints some text
///
/// Only what follows the last input counts, and never its echo.
#[derive(clap::Args)]
struct ForText {
    #[command(flatten)]
    selector: Selector,
    /// The text
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// The text is a regular expression
    #[arg(long)]
    regex: bool,
    #[command(flatten)]
    patience: Patience,
}

/// Wait until a tab has stopped printing
#[derive(clap::Args)]
struct ForQuiet {
    #[command(flatten)]
    selector: Selector,
    /// How long it must be silent, in seconds or as in `500ms`
    #[arg(long, value_name = "SECONDS", default_value = "1")]
    quiet: Seconds,
    #[command(flatten)]
    patience: Patience,
}

#[derive(Serialize, JsonSchema)]
struct Text {
    /// As the screen shows it, with wrapped lines joined.
    text: String,
    /// The tab has more lines than these.
    truncated: bool,
    /// The first line here, counting rows of the screen.
    from: usize,
    /// Give this as `from` to read on.
    next: usize,
    total: usize,
}

pub(super) fn commands() -> Vec<Command<Config>> {
    vec![
        Command::read("read", read).example("server").example("server --from 0 --lines 200"),
        Command::read("wait-for-text", for_text).example("server 'Listening on'"),
        Command::read("wait-for-quiet", for_quiet).example("server --quiet 2"),
    ]
}

fn read(cx: &Cx, Read { selector, from, lines }: Read) -> Result<Text> {
    let tab = Tab::find(cx, &selector.tab)?;
    // The blank rows under a prompt are not lines yet.
    let used = if tab.pane.full_screen || from.is_none() && lines.is_none() {
        tab.pane.history + tab.pane.height
    } else {
        tab.pane.cursor_line + 1
    };
    let mut count = lines.unwrap_or(tab.pane.height).min(MOST_ROWS);
    loop {
        let start = from.unwrap_or(used.saturating_sub(count)).min(used);
        let next = used.min(start + count);
        let (text, too_long) = screen::tail(cx, &screen::text(cx, &tab, start..next)?);
        if !too_long || count <= 1 {
            return Ok(Text {
                text,
                truncated: start > 0 || next < used,
                from: start,
                next,
                total: used,
            });
        }
        count = (next - start) / 2;
    }
}

fn for_text(cx: &Cx, ForText { selector, text, regex, patience }: ForText) -> Result<Waited> {
    let pattern = pattern(&text, regex)?;
    let deadline = Instant::now() + patience.limit(cx)?;
    let tab = Tab::find(cx, &selector.tab)?;
    wait::for_text(cx, &tab, &mut Events::of(cx, &tab)?, &pattern, deadline)
}

fn for_quiet(cx: &Cx, ForQuiet { selector, quiet, patience }: ForQuiet) -> Result<Waited> {
    let quiet = within_a_day("quiet", quiet)?;
    let deadline = Instant::now() + patience.limit(cx)?;
    let tab = Tab::find(cx, &selector.tab)?;
    wait::for_quiet(cx, &tab, &mut Events::of(cx, &tab)?, quiet, deadline)
}

impl Output for Text {
    fn show(&self, page: &mut Page) {
        page.verbatim(&self.text);
    }
}
