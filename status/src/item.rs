use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::secrets::{redact, redact_urls};

/// One thing that a check found, or that a change works on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    /// `GROUP:NAME`, as commands take it.
    pub id: String,
    pub name: String,
    /// What is there now.
    pub from: Option<String>,
    /// What would replace it.
    pub to: Option<String>,
    /// Listed, but left alone and not counted.
    pub held: bool,
    #[serde(default, skip_serializing_if = "Kind::is_change")]
    pub kind: Kind,
    /// The update fixes a security fault.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub security: bool,
    /// The update changes the major version.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub major: bool,
    /// Why it is held or was not checked, or a detail of the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// What is the matter with an item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    #[default]
    Change,
    Missing,
    Removal,
    Downgrade,
    Failed,
    Unchecked,
}

impl Kind {
    fn is_change(&self) -> bool {
        *self == Kind::Change
    }

    /// Whether this takes something away, so that it must have been seen before it is done.
    pub fn is_loss(self) -> bool {
        matches!(self, Kind::Removal | Kind::Downgrade)
    }
}

impl Item {
    pub fn new(group: &str, name: impl Into<String>) -> Self {
        let name = name.into();
        Item { id: format!("{group}:{name}"), name, ..Item::default() }
    }

    pub fn versions(self, from: Option<&str>, to: Option<&str>) -> Self {
        Item { from: from.map(str::to_owned), to: to.map(str::to_owned), ..self }
    }

    pub fn hold(self, reason: impl Into<String>) -> Self {
        Item { held: true, reason: Some(reason.into()), ..self }
    }

    /// Marks an item whose own check failed, in a group whose other items are good.
    pub fn fail(self, reason: impl Into<String>) -> Self {
        Item { kind: Kind::Failed, reason: Some(reason.into()), ..self }
    }

    /// Hides the secrets in its texts.
    pub fn redact(&mut self) {
        let versions = [&mut self.from, &mut self.to].into_iter().flatten();
        for name in [&mut self.id, &mut self.name].into_iter().chain(versions) {
            if let Cow::Owned(safe) = redact_urls(name) {
                *name = safe;
            }
        }
        if let Some(reason) = &mut self.reason {
            *reason = redact(reason).into_owned();
        }
    }

    /// Whether it needs the person. One that could not be checked counts as it last did.
    pub fn counts(&self) -> bool {
        let unknown = matches!(self.kind, Kind::Failed | Kind::Unchecked) && self.to.is_none();
        !self.held && !unknown
    }

    /// `~/.zshrc: a file is in the way`
    pub fn explained(&self) -> String {
        format!("{}: {}", self.name, self.reason.as_deref().unwrap_or_default())
    }

    /// The first of `items` that failed, and how many more did.
    pub fn failures<'a>(items: impl IntoIterator<Item = &'a Item>) -> Option<String> {
        let mut failed = items.into_iter().filter(|item| item.kind == Kind::Failed);
        let first = failed.next()?;
        let first = format!("{}: {}", first.name, first.reason.as_deref().unwrap_or("failed"));
        Some(match failed.count() {
            0 => first,
            more => format!("{first} (and {more} more)"),
        })
    }

    /// `demo 1.0.0 → 1.1.0`
    pub fn label(&self) -> String {
        let name = &self.name;
        match (&self.from, &self.to) {
            (Some(from), Some(to)) => format!("{name} {from} → {to}"),
            (Some(version), None) | (None, Some(version)) => format!("{name} {version}"),
            (None, None) => name.clone(),
        }
    }
}
