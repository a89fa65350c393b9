//! Asking the person: which steps to run, and whether to go ahead.

use std::io::{Write, stderr};

use console::{Term, measure_text_width};
use dot_tree::text::{counted, printable};
use dot_tree::{Error, Item, Kind, Line, Offer, Page, Pick, Result, Tone};
use inquire::ui::{Color, RenderConfig, StyleSheet, Styled};
use inquire::{Confirm, InquireError};

use super::checklist::Checklist;
use super::paint::{Painter, is_dumb};

/// Offers whole steps first, with a way down to their items.
pub(super) fn pick(offers: &[Offer<'_>]) -> Result<Vec<Pick>> {
    let splits = |offer: &Offer<'_>| offer.divisible && offer.items.len() > 1;
    let mut rows = aligned(offers.iter().map(|offer| (offer.title, digest(offer))));
    if offers.iter().any(splits) {
        rows.push(Line::new(Tone::Accent, "Choose one by one…"));
    }
    let ticked: Vec<usize> = (0..offers.len()).filter(|&index| offers[index].ticked).collect();
    let chosen = Checklist::new("What should run?", &rows, &ticked, offers.len()).ask()?;
    let mut picks: Vec<Pick> = (0..offers.len())
        .map(|index| if chosen.contains(&index) { Pick::All } else { Pick::Nothing })
        .collect();
    if !chosen.contains(&offers.len()) {
        return Ok(picks);
    }

    // With no step ticked, every item is offered, unticked.
    let from_scratch = chosen.len() == 1;
    let mut entries: Vec<(usize, Option<&Item>)> = Vec::new();
    for (index, offer) in
        offers.iter().enumerate().filter(|(index, _)| from_scratch || chosen.contains(index))
    {
        match offer.divisible && !offer.items.is_empty() {
            true => entries.extend(offer.items.iter().map(|item| (index, Some(*item)))),
            false => entries.push((index, None)),
        }
    }
    let rows = aligned(entries.iter().map(|&(index, item)| match item {
        Some(item) => (item.id.as_str(), versions(item)),
        None => (offers[index].title, Line::new(Tone::Faint, "all or nothing")),
    }));
    let ticked: Vec<usize> = (0..if from_scratch { 0 } else { entries.len() }).collect();
    picks.fill(Pick::Nothing);
    for row in Checklist::new("Which of them?", &rows, &ticked, rows.len()).ask()? {
        let (index, item) = entries[row];
        match (&mut picks[index], item) {
            (Pick::Items(ids), Some(item)) => ids.push(item.id.clone()),
            (pick, Some(item)) => *pick = Pick::Items(vec![item.id.clone()]),
            (pick, None) => *pick = Pick::All,
        }
    }
    Ok(picks)
}

/// One question for each step, for a terminal that cannot redraw.
pub(super) fn pick_plainly(offers: &[Offer<'_>]) -> Result<Vec<Pick>> {
    let ask = |offer: &Offer<'_>| {
        confirm(&format!("Run {}: {}?", offer.title, Painter::stderr().line(&digest(offer))))
    };
    offers.iter().map(|offer| Ok(if ask(offer)? { Pick::All } else { Pick::Nothing })).collect()
}

pub(super) fn confirm(question: &str) -> Result<bool> {
    let question = printable(question);
    if is_dumb() {
        let _ = write!(stderr(), "{question} (y/N) ");
        return Ok(Term::stderr()
            .read_line()
            .is_ok_and(|answer| answer.trim().to_lowercase().starts_with('y')));
    }
    // The prompt would break a long question in the middle of a word.
    let painter = Painter::stderr();
    let fits =
        painter.width.is_none_or(|width| measure_text_width(&question) + "?  (y/N) ".len() < width);
    if !fits {
        let mut page = Page::default();
        page.line(Line::default().prose(Tone::Plain, &question));
        let _ = write!(stderr(), "{}", painter.page(&page));
    }
    let answer = Confirm::new(if fits { &question } else { "Go ahead?" })
        .with_default(false)
        .with_render_config(look())
        .prompt_skippable();
    Ok(answer.map_err(prompt_error)?.unwrap_or(false))
}

fn aligned<'a>(rows: impl Iterator<Item = (&'a str, Line)>) -> Vec<Line> {
    const WIDEST: usize = 28;
    let rows: Vec<_> = rows.collect();
    let widest =
        rows.iter().map(|(name, _)| measure_text_width(name)).max().unwrap_or(0).min(WIDEST);
    let row = |(name, detail): (&str, Line)| {
        let padding = " ".repeat(widest.saturating_sub(measure_text_width(name)) + 2);
        Line([(Tone::Plain, format!("{name}{padding}"))].into_iter().chain(detail.0).collect())
    };
    rows.into_iter().map(row).collect()
}

fn versions(item: &Item) -> Line {
    let cells = Line::item(item)
        .into_iter()
        .skip(1)
        .filter(|cell| cell.0.iter().any(|(_, text)| !text.is_empty()));
    cells.fold(Line::default(), Line::and)
}

/// What a step would do, most important first, since the end may be cut off.
pub(crate) fn digest(offer: &Offer<'_>) -> Line {
    const NAMED: usize = 40;
    match offer.items.as_slice() {
        [] => Line::new(Tone::Faint, "runs without a check"),
        [only] => Line::from(&only.name).and(versions(only)),
        items => {
            let mut line = Line::from(counted(items.len(), "item", "items"));
            let marked = |mark: fn(&Item) -> bool| items.iter().filter(|item| mark(item)).count();
            for (count, tone, word) in [
                (marked(|item| item.security), Tone::Bad, "security"),
                (marked(|item| item.major), Tone::Warn, "major"),
                (marked(|item| item.kind == Kind::Removal), Tone::Bad, "to remove"),
                (marked(|item| item.kind == Kind::Downgrade), Tone::Warn, "to downgrade"),
            ] {
                if count > 0 {
                    line = line.then(Tone::Faint, "·").then(tone, format!("{count} {word}"));
                }
            }
            let names: Vec<&str> =
                items.iter().take(NAMED).map(|item| item.name.as_str()).collect();
            line.then(Tone::Faint, format!("· {}", names.join(", ")))
        }
    }
}

fn look() -> RenderConfig<'static> {
    let colour = Painter::stderr().colour;
    console::set_colors_enabled(colour);
    let mark = |text, colour| Styled::new(text).with_fg(colour);
    RenderConfig::empty()
        .with_prompt_prefix(mark("?", Color::DarkCyan))
        .with_answered_prompt_prefix(mark("›", Color::DarkCyan))
        .with_canceled_prompt_indicator(Styled::new("nothing"))
        .with_answer(StyleSheet::new().with_fg(Color::DarkCyan))
        .with_help_message(StyleSheet::new().with_fg(Color::DarkCyan))
}

pub(super) fn prompt_error(cause: InquireError) -> Error {
    match cause {
        InquireError::OperationInterrupted => {
            let _ = Term::stderr().clear_line();
            Error::interrupted()
        }
        InquireError::IO(cause) if cause.kind() == std::io::ErrorKind::Interrupted => {
            Error::interrupted()
        }
        cause => Error::failed(format!("cannot ask: {cause}"))
            .hint("add `--yes` to go ahead without asking"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_downgrade_is_not_called_a_removal() {
        let kinds = [Kind::Downgrade, Kind::Downgrade, Kind::Removal];
        let items = kinds.map(|kind| Item { kind, ..Item::new("npm", "a") });
        let offer =
            Offer { title: "npm", ticked: true, divisible: true, items: items.iter().collect() };
        let shown = Painter { width: None, colour: false }.line(&digest(&offer));
        assert_eq!(shown, "3 items · 1 to remove · 2 to downgrade · a, a, a");
    }
}
