//! A list of rows to tick, which typing filters. inquire's own unticks rows that the filter hides.

use std::collections::BTreeSet;
use std::io;

use console::{Key, Term, truncate_str};
use dot_tree::{Line, Result, Tone};

use super::paint::Painter;
use super::picker::prompt_error;

const HELP: &str = "[space ticks · → all · ← none · enter runs · esc quits]";
const FILTERED_HELP: &str =
    "[space ticks · → only these · ← not these · enter goes on · esc quits]";
const CTRL_N: char = '\x0e';
const CTRL_P: char = '\x10';

pub(super) struct Checklist<'a> {
    question: &'a str,
    rows: &'a [Line],
    /// Each row as the filter sees it.
    searched: Vec<String>,
    /// The rows from this one on are ways to go further, not things to run.
    choices: usize,
    ticked: BTreeSet<usize>,
    filter: String,
    /// The rows that pass the filter.
    shown: Vec<usize>,
    /// An index into `shown`.
    cursor: usize,
}

enum Ending {
    Accepted,
    Dismissed,
}

impl<'a> Checklist<'a> {
    pub(super) fn new(
        question: &'a str,
        rows: &'a [Line],
        ticked: &[usize],
        choices: usize,
    ) -> Self {
        let plain = Painter { width: None, colour: false };
        Checklist {
            question,
            rows,
            searched: rows.iter().map(|row| plain.line(row).to_lowercase()).collect(),
            choices,
            ticked: ticked.iter().copied().collect(),
            filter: String::new(),
            shown: (0..rows.len()).collect(),
            cursor: 0,
        }
    }

    /// The rows that the person ticked. After Esc there are none.
    pub(super) fn ask(mut self) -> Result<Vec<usize>> {
        let mut frame = Frame { terminal: Term::buffered_stderr(), height: 0 };
        self.interact(&mut frame).map_err(|cause| prompt_error(cause.into()))?;
        Ok(self.ticked.into_iter().collect())
    }

    fn interact(&mut self, frame: &mut Frame) -> io::Result<()> {
        let ending = loop {
            let page = frame.page_size();
            frame.draw(&self.lines(page))?;
            match frame.terminal.read_key_raw()? {
                // Nothing runs that is out of sight, so the first Enter shows it.
                Key::Enter if self.hides_ticked_rows() => {
                    self.filter.clear();
                    self.apply_filter();
                }
                Key::Enter => break Ending::Accepted,
                Key::Escape => break Ending::Dismissed,
                Key::CtrlC => {
                    frame.draw(&[Line::default()])?;
                    return Err(io::ErrorKind::Interrupted.into());
                }
                key => self.press(&key, page),
            }
        };
        let answer = match ending {
            Ending::Accepted => self.count(),
            Ending::Dismissed => {
                self.ticked.clear();
                "nothing".to_owned()
            }
        };
        let answered = Line::new(Tone::Accent, "›").then(Tone::Plain, self.question);
        frame.draw(&[answered.then(Tone::Accent, answer), Line::default()])
    }

    fn press(&mut self, key: &Key, page: usize) {
        let last = self.shown.len().saturating_sub(1);
        match key {
            Key::ArrowUp | Key::Char(CTRL_P) => {
                self.cursor = self.cursor.checked_sub(1).unwrap_or(last);
            }
            Key::ArrowDown | Key::Tab | Key::Char(CTRL_N) => {
                self.cursor = if self.cursor < last { self.cursor + 1 } else { 0 };
            }
            Key::PageUp => self.cursor = self.cursor.saturating_sub(page),
            Key::PageDown => self.cursor = (self.cursor + page).min(last),
            Key::Home => self.cursor = 0,
            Key::End => self.cursor = last,
            Key::Char(' ') => self.toggle(),
            Key::ArrowRight => {
                self.ticked =
                    self.shown.iter().copied().filter(|&row| row < self.choices).collect();
            }
            Key::ArrowLeft => {
                for row in &self.shown {
                    self.ticked.remove(row);
                }
            }
            Key::Backspace => {
                self.filter.pop();
                self.apply_filter();
            }
            Key::Char(typed) if !typed.is_control() => {
                self.filter.push(*typed);
                self.apply_filter();
            }
            _ => {}
        }
    }

    fn toggle(&mut self) {
        let Some(&row) = self.shown.get(self.cursor) else { return };
        if !self.ticked.remove(&row) {
            self.ticked.insert(row);
        }
    }

    fn apply_filter(&mut self) {
        let filter = self.filter.to_lowercase();
        let passes = |row: &usize| self.searched[*row].contains(&filter);
        self.shown = (0..self.rows.len()).filter(passes).collect();
        self.cursor = 0;
    }

    fn hides_ticked_rows(&self) -> bool {
        self.ticked.range(..self.choices).any(|row| self.shown.binary_search(row).is_err())
    }

    fn count(&self) -> String {
        format!("{} of {}", self.ticked.range(..self.choices).count(), self.choices)
    }

    fn lines(&self, page: usize) -> Vec<Line> {
        let mut heading = Line::new(Tone::Accent, "?").then(Tone::Plain, self.question);
        let mut help = HELP;
        if !self.filter.is_empty() {
            let count = format!("· {} ticked", self.count());
            heading = heading.then(Tone::Strong, &self.filter).then(Tone::Faint, count);
            help = FILTERED_HELP;
        }
        let last_start = self.shown.len().saturating_sub(page);
        let start = self.cursor.saturating_sub(page / 2).min(last_start);
        let end = (start + page).min(self.shown.len());

        let mut lines = vec![heading];
        for at in start..end {
            let margin = if at == self.cursor {
                Line::new(Tone::Accent, "›")
            } else if at == start && start > 0 {
                Line::from("↑")
            } else if at + 1 == end && end < self.shown.len() {
                Line::from("↓")
            } else {
                Line::from(" ")
            };
            lines.push(self.row(margin, self.shown[at]));
        }
        lines.push(Line::new(Tone::Accent, help));
        lines
    }

    fn row(&self, mut line: Line, row: usize) -> Line {
        if self.ticked.contains(&row) {
            line.0.push((Tone::Good, " [x] ".to_owned()));
        } else {
            line.0.push((Tone::Plain, " [ ] ".to_owned()));
        }
        line.0.extend(self.rows[row].0.iter().cloned());
        line
    }
}

/// The last lines of the terminal, which each drawing replaces.
struct Frame {
    terminal: Term,
    height: usize,
}

impl Frame {
    fn page_size(&self) -> usize {
        let (height, _) = self.terminal.size();
        usize::from(height).saturating_sub(4).clamp(3, 20)
    }

    fn draw(&mut self, lines: &[Line]) -> io::Result<()> {
        let painter = Painter::stderr();
        // A line that wrapped would leave the frame higher than it is counted.
        let room = painter.width.unwrap_or(usize::MAX).saturating_sub(1);
        let fit = |line: &Line| truncate_str(&painter.line(line), room, "…").into_owned();
        let text = lines.iter().map(fit).collect::<Vec<_>>().join("\n");
        self.terminal.move_cursor_up(self.height.saturating_sub(1))?;
        self.terminal.clear_to_end_of_screen()?;
        self.terminal.write_str(&text)?;
        self.height = lines.len();
        self.terminal.flush()
    }
}
