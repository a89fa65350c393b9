//! Typing into a tab, and remembering what was typed, so that its echo is not taken for output.

use dot_tree::{Error, Result};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use crate::tab::Tab;
use crate::{Cx, tmux};

/// The kernel drops what does not fit in a line of 4,096 bytes.
const LONGEST_LINE: usize = 4000;
/// Hands over the line so far, and adds nothing to it.
const FLUSH: u8 = 0x04;
/// Every listing of the tabs carries this much for each.
const MOST_REMEMBERED: usize = 2000;

/// The last input. It is kept in the tmux server's memory, beside the screen that shows it anyway.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Typed {
    /// The row that the cursor was on.
    pub(crate) row: usize,
    text: String,
}

impl Typed {
    pub(crate) fn of(tab: &Tab) -> Self {
        serde_json::from_str(&tab.pane.typed).unwrap_or_default()
    }

    /// The end of it that no Enter has followed.
    pub(crate) fn unentered(&self) -> &str {
        self.text.rsplit(['\n', '\0']).next().unwrap_or_default()
    }

    /// What stands once `text` is typed: it goes on from a line that has not been entered yet.
    fn after(tab: &Tab, text: &str) -> Self {
        let mut typed = Some(Typed::of(tab))
            .filter(|last| !last.text.is_empty() && !last.text.ends_with('\n'))
            .unwrap_or(Typed { row: tab.pane.cursor_line, text: String::new() });
        typed.text += &text.replace('\r', "\n");
        if typed.text.len() > MOST_REMEMBERED {
            let (head, tail) = (
                typed.text.floor_char_boundary(MOST_REMEMBERED / 2),
                typed.text.ceil_char_boundary(typed.text.len() - MOST_REMEMBERED / 2),
            );
            typed.text.replace_range(head..tail, "\0");
        }
        typed
    }

    /// `screen`, which starts at [`Typed::row`], without the lines that only echo the input.
    pub(crate) fn without_echo(&self, screen: &str) -> String {
        let typed = self.text.split(['\n', '\0']).map(str::trim).filter(|line| !line.is_empty());
        let mut typed: Vec<(&str, bool)> = typed.map(|line| (line, false)).collect();
        let mut lines: Vec<&str> = screen.lines().collect();
        let last = lines.last().copied();
        lines.retain(|line| {
            // A line typed ahead is echoed twice, the second time after a prompt. A bare repeat is an answer, as from `cat`.
            let echo = typed.iter_mut().find(|(text, seen)| {
                if *seen {
                    text.len() > 3 && line.strip_suffix(*text).is_some_and(is_prompt)
                } else {
                    line.contains(*text)
                }
            });
            echo.map(|(_, seen)| *seen = true).is_none()
        });
        // The echo may still be arriving.
        if let (Some(line), Some((text, _))) =
            (last.filter(|line| lines.last() == Some(line)), typed.iter().find(|(_, seen)| !seen))
            && let Some(rest) = (1..text.len()).rev().find_map(|end| {
                line.strip_suffix(text.get(..end)?)
                    .filter(|rest| rest.is_empty() || is_prompt(rest))
            })
        {
            lines.pop();
            lines.push(rest.trim_end());
        }
        lines.join("\n")
    }
}

fn is_prompt(text: &str) -> bool {
    text.strip_suffix(' ')
        .is_some_and(|text| text.ends_with(|c: char| !c.is_alphanumeric() && !".,".contains(c)))
}

pub(crate) enum Manner {
    /// As keys.
    Typed,
    /// As a paste, if the program has asked to be told of those.
    Pasted,
}

pub(crate) fn type_text(cx: &Cx, tab: &Tab, text: &str, manner: Manner) -> Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let bytes = if tab.reads_lines() { in_short_lines(text) } else { text.into() };
    let flags = match manner {
        Manner::Typed => "-dr",
        Manner::Pasted => "-drp",
    };
    // Only a buffer takes any bytes, of any length.
    let buffer = format!("dot-{}-{:?}", std::process::id(), std::thread::current().id());
    tmux::script(cx, &[&["load-buffer", "-b", &buffer, "-"]])?.input(bytes).read()?;
    let pasted = input(cx, tab, text, &["paste-buffer", flags, "-b", &buffer, "-t", &tab.pane.id]);
    if pasted.is_err() {
        let _ = tmux::run(&cx.despite_cancel(), &[&["delete-buffer", "-b", &buffer]]);
    }
    pasted
}

/// Presses `keys`, which [`key_name`] has named.
pub(crate) fn press(cx: &Cx, tab: &Tab, keys: &[String]) -> Result<()> {
    let mut send = vec!["send-keys", "-t", &tab.pane.id, "--"];
    let mut as_text = String::new();
    for key in keys {
        send.push(key);
        as_text += match key.as_str() {
            "Space" => " ",
            letter if letter.chars().count() == 1 => letter,
            _ => "\n",
        };
    }
    input(cx, tab, &as_text, &send)
}

/// Sends the `sequence` of a key that makes the shell enter `command`.
pub(crate) fn press_for(cx: &Cx, tab: &Tab, sequence: &str, command: &str) -> Result<()> {
    let send = ["send-keys", "-t", &tab.pane.id, "-l", "--", sequence];
    input(cx, tab, &format!("{command}\n"), &send)
}

/// Runs the tmux `command` that gives the tab input, which is to show as `echo`.
fn input(cx: &Cx, tab: &Tab, echo: &str, command: &[&str]) -> Result<()> {
    let pane = tab.pane.id.as_str();
    let typed = serde_json::to_string(&Typed::after(tab, echo)).unwrap_or_default();
    let typed = typed.replace(['␟', '␞'], "?");
    // A pane that is scrolled back takes keys as commands.
    let scroll_down = ["copy-mode", "-q", "-t", pane];
    let remember = ["set-option", "-p", "-t", pane, "@dot-typed", &typed];
    tmux::run_privately(cx, &[&scroll_down, &remember, command])
}

fn in_short_lines(text: &str) -> Vec<u8> {
    let (mut bytes, mut length) = (Vec::new(), 0);
    for byte in text.bytes() {
        if length == LONGEST_LINE {
            bytes.push(FLUSH);
            length = 0;
        }
        length = if matches!(byte, b'\n' | b'\r') { 0 } else { length + 1 };
        bytes.push(byte);
    }
    bytes
}

const NAMES: [&str; 17] = [
    "Enter", "Escape", "Tab", "BTab", "Space", "BSpace", "Up", "Down", "Left", "Right", "Home",
    "End", "PageUp", "PageDown", "Insert", "Delete", "F1",
];

/// tmux would type a name that it does not know as text.
pub(crate) fn key_name(key: &str) -> Result<String> {
    let modifier = Regex::new(r"^(?i:(c)(?:trl)?|(m|a)(?:eta|lt)?|(s)(?:hift)?)[-+](.+)$")
        .map_err(Error::failed)?;
    if let Some(found) = modifier.captures(key) {
        let prefix = [(1, "C-"), (2, "M-"), (3, "S-")]
            .into_iter()
            .find(|(group, _)| found.get(*group).is_some())
            .map_or("", |(_, prefix)| prefix);
        let rest = key_name(&found[4])?;
        return Ok(format!(
            "{prefix}{}",
            if prefix == "C-" && rest.len() == 1 { rest.to_lowercase() } else { rest }
        ));
    }
    let lower = key.to_lowercase();
    let usual = [("esc", "escape"), ("return", "enter"), ("backspace", "bspace")]
        .into_iter()
        .find(|(other, _)| *other == lower)
        .map_or(lower.as_str(), |(_, name)| name);
    match NAMES.iter().find(|name| name.eq_ignore_ascii_case(usual)) {
        Some(name) => Ok((*name).to_owned()),
        None if key.chars().count() == 1 => Ok(key.to_owned()),
        None if matches!(lower.strip_prefix('f').map(str::parse), Some(Ok(1..=12))) => {
            Ok(key.to_uppercase())
        }
        None => {
            Err(Error::usage("that is not the name of a key; `send` types text")
                .suggest(key, NAMES))
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_answer_that_repeats_the_input_is_kept() {
        let typed = Typed { row: 0, text: "hello\n".to_owned() };
        assert_eq!(
            typed.without_echo("hello\n$ hello\nhello\nyou said hello"),
            "hello\nyou said hello"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_part_of_an_echo_is_output(text in "[a-zé;]{0,6} READY[a-z ;]{0,6}", shown in 0usize..24) {
            let typed = Typed { row: 0, text: format!("{text}\n") };
            let screen = format!("me $ {}", text.trim().chars().take(shown).collect::<String>());
            prop_assert!(!typed.without_echo(screen.trim_end()).contains("READY"));
        }

        #[test]
        fn short_lines_hold_the_same_bytes(lengths in prop::collection::vec(0usize..9000, 1..4)) {
            let text = lengths.iter().map(|length| "x".repeat(*length)).collect::<Vec<_>>().join("\n");
            let bytes = in_short_lines(&text);
            prop_assert!(bytes.split(|byte| [FLUSH, b'\n'].contains(byte)).all(|line| line.len() <= LONGEST_LINE));
            prop_assert!(bytes.iter().copied().filter(|byte| *byte != FLUSH).eq(text.bytes()));
        }
    }
}
