//! Waiting on a tab: for a command's end, for some text, or for quiet.

use std::time::{Duration, Instant};

use dot_tree::{Code, Error, Line, Output, Page, Result, Tone};
use regex_lite::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use crate::events::{Event, Events};
use crate::keyboard::Typed;
use crate::startup::BareShell;
use crate::tab::Tab;
use crate::transcript::Transcript;
use crate::{Cx, screen};

/// How much of a flood is looked at in one go, and how much of it again the next time.
const ROWS_AT_ONCE: usize = 5000;
const ROWS_OVERLAP: usize = 200;
/// A burst of output is searched once.
const BURST: Duration = Duration::from_millis(5);
/// After this much silence, a command is suspected of having replaced its shell.
const LULL: Duration = Duration::from_millis(250);

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Waited {
    /// What ended the wait.
    pub(crate) state: Ending,
    /// What the tab has printed since the last input.
    pub(crate) output: String,
    /// `output` is only the end of it.
    pub(crate) truncated: bool,
    /// Of a command at a shell's prompt, or of the shell itself if that has ended.
    pub(crate) exit_code: Option<i32>,
    /// The end of the shell is what was asked for.
    #[serde(skip)]
    pub(crate) may_die: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Ending {
    Exited,
    Matched,
    Quiet,
    Timeout,
    Dead,
}

/// For the end of the command whose `transcript` has begun.
pub(crate) fn for_exit(
    cx: &Cx,
    tab: &Tab,
    events: &mut Events<'_>,
    mut transcript: Transcript,
    pattern: Option<&Regex>,
    deadline: Instant,
) -> Result<Waited> {
    const SEARCHED_AGAIN: usize = 4096;
    let mut unsearched = transcript.text().len();
    let mut exit_code = None;
    let state = loop {
        if transcript.exit_code().is_some() {
            exit_code = transcript.exit_code();
            break Ending::Exited;
        }
        let text = transcript.text();
        let fresh =
            text.floor_char_boundary(text.len().saturating_sub(unsearched + SEARCHED_AGAIN));
        if pattern.is_some_and(|pattern| pattern.is_match_at(text, fresh)) {
            break Ending::Matched;
        }
        match events.next(deadline.min(Instant::now() + LULL))? {
            Event::Output(bytes) => {
                transcript.read(&bytes);
                unsearched = bytes.len();
            }
            Event::Time if Instant::now() >= deadline => break Ending::Timeout,
            Event::Time => {
                // The first prompt with hooks again is the end of an `exec bash`.
                if let Some(bare) = BareShell::find(cx, tab).filter(|bare| bare.is_replacement) {
                    transcript.stop_at_prompt();
                    bare.add_hooks(cx, tab)?;
                }
            }
            Event::Dead(code) => {
                exit_code = code;
                break Ending::Dead;
            }
        }
    };
    let (output, cut) = screen::tail(cx, transcript.text());
    Ok(Waited {
        state,
        output,
        truncated: cut || transcript.has_dropped_text(),
        exit_code,
        may_die: exit_code.is_some(),
    })
}

pub(crate) fn for_text(
    cx: &Cx,
    tab: &Tab,
    events: &mut Events<'_>,
    pattern: &Regex,
    deadline: Instant,
) -> Result<Waited> {
    let (mut searched, mut ending) = (0, None);
    loop {
        let Some(now) = tab.again(cx)? else { return since_input(cx, tab, Ending::Dead) };
        let (typed, end) = (Typed::of(&now), now.pane.history + now.pane.height);
        let mut start =
            first_row(&now).max(searched.min(now.pane.history).saturating_sub(ROWS_OVERLAP));
        while start < end {
            if pattern.is_match(&typed.without_echo(&screen::text(
                cx,
                &now,
                start..end.min(start + ROWS_AT_ONCE + ROWS_OVERLAP),
            )?)) {
                return since_input(cx, tab, Ending::Matched);
            }
            start += ROWS_AT_ONCE;
        }
        if let Some(ending) = ending.or(now.dead.then_some(Ending::Dead)) {
            return since_input(cx, tab, ending);
        }
        searched = now.pane.history;
        ending = match events.next(deadline)? {
            Event::Output(_) => {
                let settled = Instant::now() + BURST;
                while matches!(events.next(settled)?, Event::Output(_)) {}
                None
            }
            Event::Time => Some(Ending::Timeout),
            Event::Dead(_) => Some(Ending::Dead),
        };
    }
}

pub(crate) fn for_quiet(
    cx: &Cx,
    tab: &Tab,
    events: &mut Events<'_>,
    quiet: Duration,
    deadline: Instant,
) -> Result<Waited> {
    loop {
        let calm = Instant::now().checked_add(quiet).filter(|calm| *calm <= deadline);
        match events.next(calm.unwrap_or(deadline))? {
            Event::Output(_) => {}
            Event::Time => {
                return since_input(
                    cx,
                    tab,
                    if calm.is_some() { Ending::Quiet } else { Ending::Timeout },
                );
            }
            Event::Dead(_) => return since_input(cx, tab, Ending::Dead),
        }
    }
}

/// Where what follows the last input starts. A screen that has been redrawn from above that is all new.
fn first_row(tab: &Tab) -> usize {
    Some(Typed::of(tab).row)
        .filter(|row| !tab.pane.full_screen && *row <= tab.pane.cursor_line)
        .unwrap_or(tab.pane.history)
}

fn since_input(cx: &Cx, tab: &Tab, state: Ending) -> Result<Waited> {
    let Some(now) = tab.again(cx)? else {
        return Ok(Waited {
            state: Ending::Dead,
            output: String::new(),
            truncated: false,
            exit_code: None,
            may_die: false,
        });
    };
    let (first, end) = (first_row(&now), now.pane.history + now.pane.height);
    let start = first.max(end.saturating_sub(ROWS_AT_ONCE));
    let text = screen::text(cx, &now, start..end)?;
    let (output, cut) = screen::tail(
        cx,
        &if now.pane.full_screen { text } else { Typed::of(&now).without_echo(&text) },
    );
    let state = if now.dead && state != Ending::Matched { Ending::Dead } else { state };
    Ok(Waited {
        state,
        output,
        truncated: cut || start > first,
        exit_code: now.pane.exit_code,
        may_die: false,
    })
}

impl Output for Waited {
    fn show(&self, page: &mut Page) {
        if self.truncated {
            page.line(Line::new(Tone::Faint, "(the start is left out)"));
        }
        page.verbatim(&self.output);
        match (self.failure(), self.exit_code) {
            (Some(error), _) => page.line(Line::new(Tone::Bad, error.message)),
            (None, Some(code @ 1..)) => {
                page.line(Line::new(Tone::Warn, format!("exit code {code}")))
            }
            _ => {}
        }
    }

    fn failure(&self) -> Option<Error> {
        match self.state {
            Ending::Timeout => Some(
                Error::new(Code::Timeout, "the time ran out")
                    .hint("whatever is running goes on: follow it with `wait-for-text`, `wait-for-quiet` or `read`, or stop it with `key C-c`"),
            ),
            Ending::Dead if !self.may_die => Some(Error::failed("the tab's shell has ended")),
            _ => None,
        }
    }
}
