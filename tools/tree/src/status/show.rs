//! A status document for people.

use dot_status::text::counted;
use dot_status::{Document, Group, State, Wording};

use super::overview::Voice;
use crate::{Line, Page, Tone};

pub(super) fn document(page: &mut Page, document: &Document, voices: &[Voice]) {
    let (mut all_clear, mut any_shown) = (Vec::new(), false);
    for voice in voices {
        for group in voice.groups(document) {
            if group.state == State::Current && group.items.is_empty() {
                all_clear.push(group.title.as_str());
            } else {
                any_shown = true;
                show_group(page, group, voice.wording);
                page.gap();
            }
        }
    }
    if !all_clear.is_empty() && any_shown {
        page.line(Line::new(Tone::Good, "✓").then(Tone::Plain, all_clear.join(", ")));
        page.gap();
    }
    verdict(page, document, voices);
}

impl Voice {
    fn groups<'a>(&self, document: &'a Document) -> impl Iterator<Item = &'a Group> {
        document
            .groups
            .iter()
            .filter(|group| group.system.as_ref().is_none_or(|system| system == self.system))
    }
}

fn show_group(page: &mut Page, group: &Group, wording: Wording) {
    let mut heading = Line::group(group);
    let tone = heading.0[0].0;
    if group.count() > 0 {
        heading = heading.then(Tone::Faint, counted(group.count(), wording.one, wording.many));
    }
    // An item that failed by itself says why on its own row.
    let error = group.error.as_ref().filter(|_| !group.fresh || group.items.is_empty());
    if let Some(checked) = group.checked_at.filter(|_| error.is_some()) {
        heading = heading.then(Tone::Faint, format!("(last good check {})", Line::ago(checked)));
    }
    page.line(heading);
    page.indented(|page| {
        if let Some(error) = error {
            page.line(Line::default().prose(tone, error));
        }
        let (counted, listed): (Vec<_>, Vec<_>) =
            group.items.iter().partition(|item| item.counts());
        page.items(counted.into_iter().chain(listed), false);
    });
}

fn verdict(page: &mut Page, document: &Document, voices: &[Voice]) {
    let names = |state, name: fn(&Group) -> String| {
        let groups = document.groups.iter().filter(|group| group.state == state);
        groups.map(name).collect::<Vec<_>>().join(", ")
    };
    let failed = names(State::Failed, Group::failed_part);
    let unchecked = names(State::Unchecked, |group| group.id.clone());
    let left_alone =
        document.groups.iter().flat_map(|group| &group.items).filter(|item| item.held).count();
    let all_clear = |text: &str| Line::new(Tone::Good, "✓").then(Tone::Plain, format!("{text}."));
    let mut line = match voices {
        _ if document.groups.is_empty() => Line::from("Found nothing to check."),
        _ if document.count > 0 || !failed.is_empty() => Line::default(),
        _ if !unchecked.is_empty() => Line::from("Nothing to do."),
        [only] if left_alone == 0 => all_clear(only.wording.none),
        _ => all_clear("Nothing to do"),
    };
    for voice in voices {
        let count: usize = voice.groups(document).map(Group::count).sum();
        if count > 0 {
            // A line for each system.
            if !line.0.is_empty() {
                page.line(std::mem::take(&mut line));
            }
            line = line.then(
                Tone::Strong,
                format!("{}.", counted(count, voice.wording.one, voice.wording.many)),
            );
            if let Some(remedy) = &voice.remedy {
                line = line.prose(Tone::Plain, &format!("Run `{remedy}`."));
            }
        }
    }
    if left_alone > 0 {
        line = line.then(Tone::Plain, format!("{left_alone} left alone."));
    }
    if !failed.is_empty() {
        line = line.then(Tone::Warn, format!("Could not check {failed}."));
    }
    if !unchecked.is_empty() {
        line = line.then(Tone::Faint, format!("Unchecked: {unchecked}."));
    }
    page.line(match document.checked_at.map(Line::ago) {
        Some(ago) if document.stale => {
            line.then(Tone::Faint, format!("Checked {ago}; may be stale."))
        }
        Some(ago) => line.then(Tone::Faint, format!("Checked {ago}.")),
        None => line,
    });
}
