//! Output for people, as structure. A surface decides on width and colour.

use std::borrow::Borrow;

use dot_status::{Group, Item, Kind, State};
use jiff::Timestamp;

/// What a piece of text means, rather than how it looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Warn,
    Bad,
    /// Something to type.
    Accent,
}

/// Pieces of text on one line.
#[derive(Clone, Debug, Default)]
pub struct Line(pub Vec<(Tone, String)>);

impl Line {
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        Line(vec![(tone, text.into())])
    }

    /// Adds `text` after a space.
    pub fn then(mut self, tone: Tone, text: impl Into<String>) -> Self {
        if !self.0.is_empty() {
            self.0.push((Tone::Plain, " ".to_owned()));
        }
        self.0.push((tone, text.into()));
        self
    }

    /// Adds `other` after a space.
    pub fn and(self, other: Line) -> Self {
        let mut line = self.then(Tone::Plain, "");
        line.0.extend(other.0);
        line
    }

    /// Adds `text` after a space, with what is between backticks marked as something to type.
    pub fn prose(self, tone: Tone, text: &str) -> Self {
        let mut line = self.then(tone, "");
        for (index, part) in text.split('`').enumerate() {
            line.0.push(if index % 2 == 0 {
                (tone, part.to_owned())
            } else {
                (Tone::Accent, format!("`{part}`"))
            });
        }
        line
    }

    /// What heads a run, a job or a decision: `#3 dot up · done · just now, by timer`.
    pub fn heading(
        number: String,
        call: &str,
        state: &str,
        when: impl std::fmt::Display,
        origin: &str,
    ) -> Self {
        let tone = match state {
            "done" => Tone::Good,
            "failed" | "refused" => Tone::Bad,
            "open" | "running" | "cancelled" | "interrupted" => Tone::Warn,
            _ => Tone::Faint,
        };
        Line::new(Tone::Faint, number)
            .then(Tone::Strong, call)
            .then(Tone::Faint, "·")
            .then(tone, state)
            .then(Tone::Faint, format!("· {when}, by {origin}"))
    }

    /// A group's title, after the mark of its state.
    pub fn group(group: &Group) -> Self {
        let (tone, mark) = match group.state {
            State::Current if group.items.is_empty() => (Tone::Good, "✓"),
            State::Current => (Tone::Faint, "–"),
            State::Pending => (Tone::Warn, "●"),
            State::Failed => (Tone::Bad, "✗"),
            State::Unchecked => (Tone::Faint, "?"),
        };
        Line::new(tone, mark).then(Tone::Strong, &group.title)
    }

    /// The cells of an item's row: its name, its old version, and its new version with any marks.
    pub fn item(item: &Item) -> Vec<Line> {
        let (name, new) =
            if item.counts() { (Tone::Plain, Tone::Good) } else { (Tone::Faint, Tone::Faint) };
        let mut rest = match (&item.from, &item.to) {
            (Some(_), Some(to)) => Line::new(Tone::Faint, "→").then(new, to),
            (None, Some(to)) => Line::new(Tone::Faint, "+").then(new, to),
            (_, None) => Line::default(),
        };
        for (marked, tone, mark) in [
            (item.held, Tone::Warn, "left alone:"),
            (item.security && !item.held, Tone::Bad, "security"),
            (item.major && !item.held, Tone::Warn, "major"),
            (item.kind == Kind::Removal, Tone::Bad, "removed"),
            (item.kind == Kind::Downgrade && !item.held, Tone::Warn, "downgrade"),
            (item.kind == Kind::Missing, Tone::Warn, "missing"),
        ] {
            if marked {
                rest = rest.then(tone, mark);
            }
        }
        if let Some(reason) = &item.reason {
            if !item.held {
                rest = rest.then(Tone::Faint, "·");
            }
            rest =
                rest.prose(if item.kind == Kind::Failed { Tone::Bad } else { Tone::Faint }, reason);
        }
        vec![
            Line::new(name, &item.name),
            Line::new(Tone::Faint, item.from.as_deref().unwrap_or("")),
            rest,
        ]
    }

    /// `5 min ago`
    pub fn ago(then: Timestamp) -> String {
        Line::age(then, Timestamp::now())
    }

    /// As [`Line::ago`], seen from `now`.
    pub fn age(then: Timestamp, now: Timestamp) -> String {
        match now.duration_since(then).as_mins() {
            ..1 => "just now".to_owned(),
            minutes @ ..60 => format!("{minutes} min ago"),
            minutes @ ..2880 => format!("{} h ago", minutes / 60),
            minutes => format!("{} days ago", minutes / 1440),
        }
    }
}

impl<T: Into<String>> From<T> for Line {
    fn from(text: T) -> Self {
        Line::new(Tone::Plain, text)
    }
}

#[derive(Clone, Debug)]
pub enum Block {
    Line(Line),
    /// Rows whose cells line up.
    Table(Vec<Vec<Line>>),
    /// Lines that are never wrapped.
    Verbatim(Tone, String),
    Gap,
}

/// What a command shows a person: blocks, each with its depth of indentation.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub blocks: Vec<(usize, Block)>,
    depth: usize,
}

impl Page {
    pub fn line(&mut self, line: impl Into<Line>) {
        self.blocks.push((self.depth, Block::Line(line.into())));
    }

    pub fn table(&mut self, rows: impl IntoIterator<Item = Vec<Line>>) {
        self.blocks.push((self.depth, Block::Table(rows.into_iter().collect())));
    }

    /// Text that may be copied or piped on, such as a path or a log.
    pub fn verbatim(&mut self, text: impl Into<String>) {
        self.verbatim_in(Tone::Plain, text);
    }

    pub fn verbatim_in(&mut self, tone: Tone, text: impl Into<String>) {
        self.blocks.push((0, Block::Verbatim(tone, text.into())));
    }

    /// A table of items. Nobody reads thousands; with `brief`, not even ten.
    pub fn items<I: Borrow<Item>>(&mut self, items: impl IntoIterator<Item = I>, brief: bool) {
        let mut items = items.into_iter();
        self.table(
            items.by_ref().take(if brief { 3 } else { 1000 }).map(|item| Line::item(item.borrow())),
        );
        if let more @ 1.. = items.count() {
            self.line(
                Line::default()
                    .prose(Tone::Faint, &format!("and {more} more; `--json` has them all")),
            );
        }
    }

    /// A unified diff.
    pub fn diff(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            let tone = match line.as_bytes() {
                [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'd', ..] => Tone::Strong,
                [b'+', ..] => Tone::Good,
                [b'-', ..] => Tone::Bad,
                [b'@', ..] => Tone::Accent,
                _ => Tone::Plain,
            };
            self.verbatim_in(tone, "  ".repeat(self.depth) + line);
        }
    }

    /// A blank line, unless the page is empty or already ends in one.
    pub fn gap(&mut self) {
        if self.blocks.last().is_some_and(|(_, block)| !matches!(block, Block::Gap)) {
            self.blocks.push((0, Block::Gap));
        }
    }

    pub fn indented(&mut self, fill: impl FnOnce(&mut Page)) {
        self.depth += 1;
        fill(self);
        self.depth -= 1;
    }
}
