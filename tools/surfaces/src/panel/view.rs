//! What is on the panel, as controls and text, before it is laid out.

use dot_tree::{Call, Line, Page, Tone};
use ratatui::crossterm::event::KeyCode;

use crate::cli::paint::Painter;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tab {
    Status,
    Inbox,
    Jobs,
    History,
    Commands,
    Output,
}

/// What a control does when it is used.
#[derive(Clone)]
pub(super) enum Intent {
    Go(Tab),
    /// Sets these ticks, by their keys.
    Tick(Vec<String>, bool),
    Run(Vec<Call>),
    /// Puts this in the command field.
    Type(String),
    /// Only the person's own input may do this.
    Answer(bool),
    Stop,
    Quit,
}

#[derive(Clone)]
pub(super) struct Node {
    /// What it stands for, wherever it moves to. Empty for mere text.
    pub(super) key: String,
    /// Painted, and so free of outside control characters.
    pub(super) text: String,
    pub(super) ticked: Option<bool>,
    pub(super) intent: Option<Intent>,
    pub(super) shortcut: Option<KeyCode>,
    /// Offered while this row is selected.
    pub(super) buttons: Vec<Node>,
}

#[derive(Default)]
pub(super) struct View {
    pub(super) tabs: Vec<Node>,
    pub(super) field: Option<Node>,
    pub(super) rows: Vec<Node>,
    pub(super) buttons: Vec<Node>,
    /// One line about what has just happened.
    pub(super) note: String,
}

pub(super) const PAINTER: Painter = Painter { width: None, colour: true };

impl Tab {
    pub(super) const ALL: [Tab; 6] =
        [Tab::Status, Tab::Inbox, Tab::Jobs, Tab::History, Tab::Commands, Tab::Output];

    pub(super) fn key(self) -> String {
        format!("tab:{self:?}")
    }
}

impl Node {
    pub(super) fn new(key: impl Into<String>, line: &Line) -> Self {
        Node::painted(key, PAINTER.line(line))
    }

    pub(super) fn painted(key: impl Into<String>, text: String) -> Self {
        Node {
            key: key.into(),
            text,
            ticked: None,
            intent: None,
            shortcut: None,
            buttons: Vec::new(),
        }
    }

    /// A row for each line of `page`, wrapped to `width` if there is one.
    pub(super) fn rows(page: &Page, width: Option<usize>) -> Vec<Node> {
        Painter { width, ..PAINTER }
            .page(page)
            .lines()
            .map(|line| Node::painted("", line.replace('\t', "    ")))
            .collect()
    }

    /// `subject` tells it from the same button of another row.
    pub(super) fn button(shortcut: KeyCode, label: &str, subject: &str, intent: Intent) -> Self {
        let line =
            Line::new(Tone::Accent, shortcut.to_string().to_lowercase()).then(Tone::Plain, label);
        Node {
            shortcut: Some(shortcut),
            ..Node::new(format!("button:{shortcut}:{subject}"), &line).doing(intent)
        }
    }

    pub(super) fn doing(self, intent: Intent) -> Self {
        Node { intent: Some(intent), ..self }
    }

    /// A row that stands for the ticks `keys`. It is ticked if any of them is.
    pub(super) fn ticking(self, keys: Vec<String>, is_ticked: impl Fn(&str) -> bool) -> Self {
        let ticked = keys.iter().any(|key| is_ticked(key));
        Node { ticked: Some(ticked), ..self.doing(Intent::Tick(keys, !ticked)) }
    }

    pub(super) fn plain(&self) -> String {
        console::strip_ansi_codes(&self.text).into_owned()
    }
}

impl View {
    /// The buttons on offer with the row `selected`.
    pub(super) fn buttons(&self, selected: usize) -> impl Iterator<Item = &Node> {
        self.rows.get(selected).into_iter().flat_map(|row| &row.buttons).chain(&self.buttons)
    }

    pub(super) fn controls(&self, selected: usize) -> impl Iterator<Item = &Node> {
        self.tabs
            .iter()
            .chain(&self.field)
            .chain(&self.rows)
            .chain(self.buttons(selected))
            .filter(|node| !node.key.is_empty())
    }
}
