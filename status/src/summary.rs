//! The few words of a document that a bar or a footer has room for.

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use crate::text::{counted, shorten};
use crate::{Group, State};

/// A spell offline shorter than this stays out of the bar.
const PATIENCE: SignedDuration = SignedDuration::from_hours(24);
const TOOLTIP_GROUPS: usize = 12;
const TOOLTIP_ITEMS: usize = 5;
const TOOLTIP_WIDTH: usize = 72;

/// How a system speaks of its items.
#[derive(Clone, Copy, Debug)]
pub struct Wording {
    /// `update`
    pub one: &'static str,
    /// `updates`
    pub many: &'static str,
    /// `Everything is up to date`
    pub none: &'static str,
}

impl Wording {
    pub(crate) const ANY: Wording =
        Wording { one: "item", many: "items", none: "Nothing needs you" };
}

/// Plain text for a status bar.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Bar {
    /// Empty with nothing to do, and in quiet hours.
    pub text: String,
    pub tooltip: String,
    pub class: String,
}

/// Plain text for a line under a prompt.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Footer {
    pub text: String,
}

impl Bar {
    pub(crate) fn new(
        system: &str,
        wording: Wording,
        groups: &[Group],
        quiet: bool,
        now: Timestamp,
    ) -> Self {
        let alarm = alarms(groups, now).next().is_some();
        let text = match (groups.iter().map(Group::count).sum::<usize>(), alarm) {
            _ if quiet => String::new(),
            (0, false) => String::new(),
            (0, true) => "!".to_owned(),
            (count, false) => count.to_string(),
            (count, true) => format!("{count} !"),
        };
        let class = if alarm {
            format!("{system}-failed")
        } else if groups.iter().any(|group| !group.missing.is_empty()) {
            format!("{system}-missing")
        } else {
            system.to_owned()
        };
        Bar { text, tooltip: tooltip(wording, groups), class }
    }
}

impl Footer {
    pub(crate) fn new(wording: Wording, groups: &[Group], now: Timestamp) -> Self {
        let count = groups.iter().map(Group::count).sum();
        let count = (count > 0).then(|| counted(count, wording.one, wording.many));
        let alarms = alarms(groups, now).map(|group| format!("{} failed", group.failed_part()));
        Footer { text: count.into_iter().chain(alarms).collect::<Vec<_>>().join(", ") }
    }
}

/// The failures that will not pass by themselves.
fn alarms(groups: &[Group], now: Timestamp) -> impl Iterator<Item = &Group> {
    let lasting = move |since| now.duration_since(since) >= PATIENCE;
    groups
        .iter()
        .filter(move |group| group.id == Group::CONFIG || group.failing_since.is_some_and(lasting))
}

fn tooltip(wording: Wording, groups: &[Group]) -> String {
    let shown: Vec<&Group> = groups.iter().filter(|group| group.state != State::Current).collect();
    if shown.is_empty() {
        return wording.none.to_owned();
    }
    let mut lines = Vec::new();
    for group in shown.iter().take(TOOLTIP_GROUPS) {
        lines.push(group.title.clone());
        let why = group.error.as_deref().unwrap_or("not all of it was checked");
        match group.state {
            State::Failed => lines.push(format!("  failed: {why}")),
            State::Unchecked => lines.push(format!("  unchecked: {why}")),
            State::Current | State::Pending => {}
        }
        let items = group.pending.iter().chain(&group.missing);
        lines.extend(items.take(TOOLTIP_ITEMS).map(|label| format!("  {label}")));
        if group.count() > TOOLTIP_ITEMS {
            lines.push(format!("  and {} more", group.count() - TOOLTIP_ITEMS));
        }
    }
    if shown.len() > TOOLTIP_GROUPS {
        lines.push(format!("and {} more groups", shown.len() - TOOLTIP_GROUPS));
    }
    lines.iter().map(|line| shorten(line, TOOLTIP_WIDTH)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Item;

    const WORDING: Wording = Wording { one: "update", many: "updates", none: "All done" };

    #[test]
    fn only_a_day_of_failures_reaches_the_bar() {
        let mut group = Group::new("npm", "npm globals", vec![]).failed("offline");
        group.failing_since = Some(Timestamp::UNIX_EPOCH);
        let after = |hours| {
            let now = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hours);
            let bar = Bar::new("updates", WORDING, std::slice::from_ref(&group), false, now);
            assert_eq!(bar.tooltip, "npm globals\n  failed: offline");
            format!("{}|{}", bar.text, bar.class)
        };
        assert_eq!([after(23), after(24)], ["|updates", "!|updates-failed"]);
    }

    #[test]
    fn a_tooltip_stays_short() {
        let items = (0..5000).map(|n| Item::new("apt", n.to_string().repeat(100))).collect();
        let text = tooltip(WORDING, &[Group::new("apt", "apt", items)]);
        assert!(text.len() < 500 && text.ends_with("and 4995 more"), "{text}");
    }
}
