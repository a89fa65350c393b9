use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::text::{printable, shorten};
use crate::{Bar, Footer, Item, Kind, Wording};

const LONGEST_FAILED_NAME: usize = 40;

/// What needs the person in one system.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Document {
    pub version: u32,
    pub system: String,
    /// How many items need the person.
    pub count: usize,
    /// It is quiet hours: nothing should ask for attention.
    pub quiet: bool,
    /// Some of this may no longer be true.
    pub stale: bool,
    /// When the least recently checked group was checked.
    #[schemars(with = "Option<String>")]
    pub checked_at: Option<Timestamp>,
    pub groups: Vec<Group>,
    pub bar: Bar,
    pub footer: Footer,
}

/// The items of one source.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    pub id: String,
    /// In a document of several systems, the one that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    pub title: String,
    pub state: State,
    /// Why the group is failed or unchecked.
    pub error: Option<String>,
    /// When `items` were found.
    #[schemars(with = "Option<String>")]
    pub checked_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub failing_since: Option<Timestamp>,
    pub pending: Vec<String>,
    pub missing: Vec<String>,
    pub items: Vec<Item>,
    /// `items` are what the latest check found, even if some of them failed.
    #[serde(skip)]
    pub fresh: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Current,
    Pending,
    Failed,
    Unchecked,
}

impl Document {
    pub fn new(
        system: &str,
        wording: Wording,
        groups: Vec<Group>,
        quiet: bool,
        now: Timestamp,
    ) -> Self {
        let checked = groups.iter().filter(|group| group.state != State::Unchecked);
        Document {
            version: 1,
            system: system.to_owned(),
            count: groups.iter().map(Group::count).sum(),
            quiet,
            stale: false,
            checked_at: checked.filter_map(|group| group.checked_at).min(),
            bar: Bar::new(system, wording, &groups, quiet, now),
            footer: Footer::new(wording, &groups, now),
            groups,
        }
    }

    /// The documents of several systems as one.
    pub fn sum(name: &str, documents: &[Document], now: Timestamp) -> Self {
        let mut groups: Vec<Group> = Vec::new();
        for document in documents {
            // Every system reports a broken config; once is enough.
            let known = groups.iter().any(|group| group.id == Group::CONFIG);
            let own = document.groups.iter().filter(|group| !(known && group.id == Group::CONFIG));
            groups.extend(
                own.map(|group| Group { system: Some(document.system.clone()), ..group.clone() }),
            );
        }
        let mut footers: Vec<&str> = Vec::new();
        for part in documents.iter().flat_map(|document| document.footer.text.split(", ")) {
            if !part.is_empty() && !footers.contains(&part) {
                footers.push(part);
            }
        }
        Document {
            stale: documents.iter().any(|document| document.stale),
            footer: Footer { text: footers.join(", ") },
            ..Document::new(
                name,
                Wording::ANY,
                groups,
                documents.iter().any(|document| document.quiet),
                now,
            )
        }
    }

    /// Whether the two differ in nothing but when they were checked.
    pub fn says_the_same_as(&self, other: &Document) -> bool {
        let same = |(a, b): (&Group, &Group)| {
            (&a.id, &a.title, a.state, &a.error, &a.items)
                == (&b.id, &b.title, b.state, &b.error, &b.items)
        };
        (self.quiet, &self.bar.text, self.groups.len())
            == (other.quiet, &other.bar.text, other.groups.len())
            && self.groups.iter().zip(&other.groups).all(same)
    }

    pub fn failures(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(|group| group.state == State::Failed)
    }
}

impl Group {
    /// The id of the group that stands for a config which cannot be read.
    pub const CONFIG: &str = "config";

    pub fn new(id: &str, title: &str, items: Vec<Item>) -> Self {
        let labels = |missing: bool| -> Vec<String> {
            let wanted = |item: &&Item| item.counts() && (item.kind == Kind::Missing) == missing;
            items.iter().filter(wanted).map(|item| printable(&item.label()).into_owned()).collect()
        };
        let state = if items.iter().any(Item::counts) {
            State::Pending
        } else if items.iter().any(|item| item.kind == Kind::Unchecked) {
            State::Unchecked
        } else {
            State::Current
        };
        Group {
            id: id.to_owned(),
            system: None,
            title: printable(title).into_owned(),
            state,
            error: None,
            checked_at: None,
            failing_since: None,
            pending: labels(false),
            missing: labels(true),
            items,
            fresh: true,
        }
    }

    pub fn failed(self, error: &str) -> Self {
        Group { state: State::Failed, error: Some(printable(error).into_owned()), ..self }
    }

    pub(crate) fn unchecked(self, why: &str) -> Self {
        Group { state: State::Unchecked, ..self.failed(why) }
    }

    /// What could not be checked: `nas` if it is the whole group, `nas (npm)` if it is one item.
    pub fn failed_part(&self) -> String {
        let mut failed = self.items.iter().filter(|item| self.fresh && item.kind == Kind::Failed);
        let Some(first) = failed.next() else { return self.id.clone() };
        let name = printable(&first.name);
        let name = shorten(&name, LONGEST_FAILED_NAME);
        match failed.count() {
            0 => format!("{} ({name})", self.id),
            more => format!("{} ({name} and {more} more)", self.id),
        }
    }

    pub fn count(&self) -> usize {
        self.pending.len() + self.missing.len()
    }
}
