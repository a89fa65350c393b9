//! Laying a page out for a terminal of some width, or for a pipe.

use console::{Term, measure_text_width};
use dot_tree::text::printable;
use dot_tree::{Block, Line, Page, Tone};
use owo_colors::{OwoColorize, Style};

const INDENT: &str = "  ";
/// A table's last column is squeezed no further than this; beyond that its rows flow as text.
const NARROWEST_COLUMN: usize = 20;

#[derive(Clone, Copy)]
pub(crate) struct Painter {
    /// `None` off a terminal, where nothing is wrapped.
    pub(crate) width: Option<usize>,
    pub(crate) colour: bool,
}

impl Painter {
    pub(crate) fn stdout() -> Self {
        Painter::of(&Term::stdout())
    }

    pub(crate) fn stderr() -> Self {
        Painter::of(&Term::stderr())
    }

    fn of(stream: &Term) -> Self {
        let wanted =
            std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && !is_dumb();
        Painter {
            width: stream.is_term().then(|| stream.size().1.into()),
            colour: stream.is_term() && wanted,
        }
    }

    /// All outside text passes through here, so no control character gets any further.
    pub(crate) fn line(self, line: &Line) -> String {
        let paint = |(tone, text): &(Tone, String)| match printable(text) {
            text if self.colour && *tone != Tone::Plain && !text.is_empty() => {
                text.style(style(*tone)).to_string()
            }
            text => text.into_owned(),
        };
        line.0.iter().map(paint).collect()
    }

    pub(crate) fn page(self, page: &Page) -> String {
        let mut text = String::new();
        for (depth, block) in &page.blocks {
            let indent = INDENT.repeat(*depth);
            match block {
                Block::Line(line) => {
                    text += &self.wrap(&self.line(line), &indent, &format!("{indent}{INDENT}"))
                }
                Block::Table(rows) => text += &self.table(rows, &indent),
                Block::Verbatim(tone, lines) => {
                    text.extend(lines.lines().map(|line| self.verbatim(*tone, line) + "\n"))
                }
                Block::Gap => text.push('\n'),
            }
        }
        text
    }

    fn verbatim(self, tone: Tone, line: &str) -> String {
        line.split('\t')
            .map(|part| self.line(&Line::new(tone, part)))
            .collect::<Vec<_>>()
            .join("\t")
    }

    fn table(self, rows: &[Vec<Line>], indent: &str) -> String {
        let rows: Vec<Vec<String>> =
            rows.iter().map(|row| row.iter().map(|cell| self.line(cell)).collect()).collect();
        let widest = |column| {
            rows.iter()
                .filter_map(|row| row.get(column))
                .map(|cell: &String| measure_text_width(cell))
                .max()
        };
        let widths: Vec<usize> = (0..).map_while(widest).collect();
        let Some((last, leading)) = widths.split_last() else { return String::new() };
        let lead: usize = indent.len()
            + leading.iter().filter(|width| **width > 0).map(|width| width + 1).sum::<usize>();
        let aligned = self.width.is_none_or(|width| lead + (*last).min(NARROWEST_COLUMN) <= width);

        let row = |cells: &Vec<String>| {
            if !aligned {
                let cells: Vec<&str> =
                    cells.iter().map(String::as_str).filter(|cell| !cell.is_empty()).collect();
                return self.wrap(&cells.join(" "), indent, &format!("{indent}{INDENT}"));
            }
            let padded = cells.iter().zip(leading).filter(|(_, width)| **width > 0);
            let start: String = padded
                .map(|(cell, width)| {
                    format!("{cell}{}", " ".repeat(width + 1 - measure_text_width(cell)))
                })
                .collect();
            self.wrap(
                cells.get(leading.len()).map_or("", String::as_str),
                &format!("{indent}{start}"),
                &" ".repeat(lead),
            )
        };
        rows.iter().map(row).collect()
    }

    /// Words stay whole, so that a path or a command can be copied.
    fn wrap(self, text: &str, first: &str, rest: &str) -> String {
        let lines = match self.width {
            Some(width) if !text.is_empty() => {
                let options =
                    textwrap::Options::new(width).initial_indent(first).subsequent_indent(rest);
                textwrap::fill(
                    text,
                    options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation),
                )
            }
            _ => format!("{first}{text}"),
        };
        format!("{}\n", lines.trim_end())
    }
}

/// Whether the terminal can do no more than print lines.
pub(crate) fn is_dumb() -> bool {
    std::env::var_os("TERM").is_some_and(|term| term == "dumb")
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Strong => Style::new().bold(),
        Tone::Faint => Style::new().dimmed(),
        Tone::Good => Style::new().green(),
        Tone::Warn => Style::new().yellow(),
        Tone::Bad => Style::new().red(),
        Tone::Accent => Style::new().cyan(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn table(width: usize, rows: &[[String; 3]]) -> String {
        let mut page = Page::default();
        page.table(
            rows.iter().map(|row| row.iter().map(|cell| Line::new(Tone::Good, cell)).collect()),
        );
        console::strip_ansi_codes(&Painter { width: Some(width), colour: true }.page(&page))
            .into_owned()
    }

    #[test]
    fn columns_line_up_until_they_no_longer_fit() {
        let rows = [["日本", "1.0", "→ 1.1"], ["typescript", "10.0", "→ 11.0 major"]]
            .map(|row| row.map(String::from));
        assert_eq!(table(40, &rows), "日本       1.0  → 1.1\ntypescript 10.0 → 11.0 major\n");
        assert_eq!(table(24, &rows), "日本 1.0 → 1.1\ntypescript 10.0 → 11.0\n  major\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_table_keeps_every_word_within_the_width(
            width in 30usize..200,
            rows in prop::collection::vec(prop::array::uniform3("[a-z]{1,18}( [a-z]{1,18}){0,3}"), 1..5),
        ) {
            let text = table(width, &rows);
            prop_assert!(text.lines().all(|line| measure_text_width(line) <= width), "{}", text);
            let words = rows.iter().flatten().flat_map(|cell| cell.split(' '));
            prop_assert!(text.split_whitespace().eq(words));
        }
    }
}
