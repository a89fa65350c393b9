//! A frame as text, and as a picture.

use console::measure_text_width;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};

const CELL: (usize, usize) = (9, 18);
const PAPER: &str = "#1c1c1c";
const INK: &str = "#d0d0d0";

/// Each row's cells with their columns, without those that a wide character covers.
fn rows(buffer: &Buffer) -> impl Iterator<Item = Vec<(usize, &Cell)>> {
    buffer.content.chunks(usize::from(buffer.area.width).max(1)).map(|row| {
        let after = |(column, cell): &(usize, &Cell)| {
            let next = column + measure_text_width(cell.symbol()).max(1);
            row.get(next).map(|cell| (next, cell))
        };
        std::iter::successors(row.first().map(|cell| (0, cell)), after).collect()
    })
}

fn symbols(cells: &[(usize, &Cell)]) -> String {
    cells.iter().map(|(_, cell)| cell.symbol()).collect()
}

pub(super) fn text(buffer: &Buffer) -> String {
    rows(buffer).map(|row| symbols(&row).trim_end().to_owned() + "\n").collect()
}

pub(super) fn svg(buffer: &Buffer) -> String {
    let (width, height) =
        (usize::from(buffer.area.width) * CELL.0, usize::from(buffer.area.height) * CELL.1);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="monospace" font-size="15" xml:space="preserve"><rect width="100%" height="100%" fill="{PAPER}"/>"#
    );
    for (y, row) in rows(buffer).enumerate() {
        for run in row.chunk_by(|(_, a), (_, b)| (a.fg, a.modifier) == (b.fg, b.modifier)) {
            let ((column, cell), whole) = (run[0], symbols(run));
            let reversed = cell.modifier.contains(Modifier::REVERSED);
            let text = if reversed { whole.as_str() } else { whole.trim_end() };
            let (x, top, length) = (column * CELL.0, y * CELL.1, measure_text_width(text) * CELL.0);
            let mut ink = match cell.fg {
                Color::Red => "#ff6b6b",
                Color::Green => "#7fd17f",
                Color::Yellow => "#e8c66b",
                Color::Cyan => "#6bd0e0",
                _ => INK,
            };
            if reversed {
                svg += &format!(
                    r#"<rect x="{x}" y="{top}" width="{length}" height="{}" fill="{}"/>"#,
                    CELL.1,
                    std::mem::replace(&mut ink, PAPER)
                );
            }
            let effects =
                [(Modifier::BOLD, r#" font-weight="bold""#), (Modifier::DIM, r#" opacity=".6""#)];
            let effects: String = effects
                .iter()
                .filter(|(effect, _)| cell.modifier.contains(*effect))
                .map(|(_, attribute)| *attribute)
                .collect();
            if !text.trim().is_empty() {
                let text = dot_tree::text::markup(text);
                svg += &format!(
                    "\n<text x=\"{x}\" y=\"{}\" textLength=\"{length}\" fill=\"{ink}\"{effects}>{text}</text>",
                    top + CELL.1 - 4
                );
            }
        }
    }
    svg + "\n</svg>\n"
}
