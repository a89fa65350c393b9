//! Laying a view out on a screen.

use ansi_to_tui::IntoText;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{
    Block, Borders, Scrollbar, ScrollbarOrientation, ScrollbarState, StatefulWidget, Widget,
};

use super::state::State;
use super::view::Node;

/// The columns of a row that the cursor, the tick box and the scroll bar take.
pub(super) const MARGIN: usize = 8;

#[derive(Default)]
pub(super) struct Frame {
    pub(super) buffer: Buffer,
    /// Where each control is, with its key.
    pub(super) areas: Vec<(Rect, String)>,
    pub(super) first_row: usize,
    pub(super) list_height: usize,
    /// How many have been drawn, this one included.
    pub(super) count: u64,
}

pub(super) fn frame(state: &State) -> Frame {
    let (view, screen) = (&state.view, Rect::from((Default::default(), state.size)));
    let mut frame =
        Frame { buffer: Buffer::empty(screen), count: state.frame.count + 1, ..Frame::default() };
    let [top, middle, note, bottom] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
        Constraint::Length(1),
    ])
    .areas(screen);
    let rules =
        Block::new().borders(Borders::TOP | Borders::BOTTOM).border_style(Style::new().dim());
    let [field, list] = Layout::vertical([
        Constraint::Length(if view.field.is_some() { 2 } else { 0 }),
        Constraint::Fill(1),
    ])
    .areas(rules.inner(middle));
    let port = state.port.map(|port| {
        let driven = if state.driven { " [agent] has sent input ·" } else { "" };
        Line::from_iter([driven.cyan().not_dim(), format!(" control port {port} ").into()])
            .right_aligned()
    });
    port.into_iter().fold(rules, Block::title_bottom).render(middle, &mut frame.buffer);

    let tab = |node: &Node| {
        let line = padded(node, " ", " ");
        if node.key == state.tab.key() { line.reversed() } else { line }
    };
    let name = Line::from(format!(" {} ", state.tool.name)).bold();
    frame.side_by_side(
        top,
        [(None, name)].into_iter().chain(view.tabs.iter().map(|node| (Some(node), tab(node)))),
    );
    if let Some(node) = &view.field {
        let mut line = padded(node, " ", "");
        line.push_span(" ".reversed());
        // The end is what is being typed.
        let line = if line.width() > field.width.into() { line.right_aligned() } else { line };
        frame.put(Rect { height: field.height.min(1), ..field }, Some(node), line);
    }
    frame.rows(list, state);
    frame.put(note, None, padded(&Node::painted("", view.note.clone()), " ", ""));
    frame.side_by_side(
        bottom,
        view.buttons(state.selected).map(|node| (Some(node), padded(node, " ", "  "))),
    );
    frame
}

impl Frame {
    fn rows(&mut self, area: Rect, state: &State) {
        let (rows, height) = (&state.view.rows, usize::from(area.height));
        let highest = state.selected.min(rows.len().saturating_sub(height));
        self.first_row =
            state.frame.first_row.max((state.selected + 1).saturating_sub(height)).min(highest);
        self.list_height = height;
        let has_boxes = rows.iter().any(|row| row.ticked.is_some());
        for ((index, row), place) in rows.iter().enumerate().skip(self.first_row).zip(area.rows()) {
            let tick = match row.ticked {
                Some(true) => "[x] ".green(),
                Some(false) => "[ ] ".into(),
                None => if has_boxes { "    " } else { "" }.into(),
            };
            let has_cursor =
                index == state.selected && (!row.key.is_empty() || rows.len() > height);
            let mut line = padded(row, "", "");
            line.spans.splice(..0, [if has_cursor { " › " } else { "   " }.cyan().bold(), tick]);
            self.put(place, Some(row), line);
        }
        if rows.len() > height && !area.is_empty() {
            let bar = Scrollbar::new(ScrollbarOrientation::VerticalRight)
                .begin_symbol(None)
                .end_symbol(None)
                .track_symbol(Some(" "))
                .thumb_symbol("│");
            bar.render(
                area,
                &mut self.buffer,
                &mut ScrollbarState::new(rows.len() - height + 1).position(self.first_row),
            );
        }
    }

    fn side_by_side<'a>(
        &mut self,
        mut area: Rect,
        parts: impl Iterator<Item = (Option<&'a Node>, Line<'static>)>,
    ) {
        for (node, line) in parts {
            let width = u16::try_from(line.width()).unwrap_or(u16::MAX).min(area.width);
            self.put(Rect { width, ..area }, node, line);
            (area.x, area.width) = (area.x + width, area.width - width);
        }
    }

    fn put(&mut self, area: Rect, node: Option<&Node>, line: Line<'_>) {
        let is_cut =
            line.width() > area.width.into() && line.alignment.is_none() && !area.is_empty();
        line.render(area, &mut self.buffer);
        if is_cut {
            self.buffer.set_string(area.right() - 1, area.y, "…", Style::new());
        }
        self.areas.extend(
            node.filter(|node| !node.key.is_empty() && !area.is_empty())
                .map(|node| (area, node.key.clone())),
        );
    }
}

fn padded(node: &Node, before: &str, after: &str) -> Line<'static> {
    let mut line = format!("{before}{}{after}", node.text)
        .into_text()
        .unwrap_or_default()
        .lines
        .pop()
        .unwrap_or_default();
    // A reset would undo a style that is given to the whole line.
    line.spans.iter_mut().for_each(|span| span.style.sub_modifier = Default::default());
    line
}
