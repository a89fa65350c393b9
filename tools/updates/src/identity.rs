//! Which item a name means, in the sources where an item's name depends on what else is installed.

use dot_tree::{Error, Item, Result};

use crate::Cx;
use crate::config::same;
use crate::source::Source;

/// All the names of one item.
pub(crate) struct Identity {
    /// Its item's id at present.
    pub(crate) id: String,
    /// The name that means it alone, whatever else is installed.
    pub(crate) full_name: String,
    /// Shorter names, which others may share.
    pub(crate) short_names: Vec<String>,
    /// What `hold` writes to the config for it.
    pub(crate) hold_as: String,
}

impl Identity {
    /// For a package that is called `short_name`, or `full_name` while another shares that.
    pub(crate) fn of_package(group: &str, name: &str, short_name: &str, full_name: String) -> Self {
        Identity {
            id: Item::new(group, name).id,
            full_name,
            short_names: vec![short_name.to_owned()],
            hold_as: name.to_owned(),
        }
    }

    /// The part of its id after the group.
    pub(crate) fn name(&self) -> &str {
        self.id.split_once(':').map_or(&self.id, |(_, name)| name)
    }

    fn is_exactly(&self, name: &str) -> bool {
        same(self.name(), name) || same(&self.full_name, name)
    }

    pub(crate) fn answers_to(&self, name: &str) -> bool {
        self.is_exactly(name) || self.short_names.iter().any(|short| same(short, name))
    }
}

/// Matches names, as people write them, to the items of one source.
pub(crate) struct Names<'a> {
    source: &'a dyn Source,
    identities: Vec<Identity>,
}

impl<'a> Names<'a> {
    pub(crate) fn of(source: &'a dyn Source, cx: &Cx) -> Result<Self> {
        Ok(Names { source, identities: source.identities(cx)? })
    }

    /// Every item that `written` could mean. Empty in a source whose items have one name each.
    pub(crate) fn candidates(&self, cx: &Cx, written: &str) -> Vec<&Identity> {
        let name = self.source.normalize_name(cx, written);
        self.identities.iter().filter(|identity| identity.answers_to(&name)).collect()
    }

    /// The ids that a hold applies to. A name that has become ambiguous holds all that it could mean.
    pub(crate) fn held_by(&self, cx: &Cx, hold: &str) -> Vec<String> {
        let candidates = self.candidates(cx, hold);
        if candidates.is_empty() {
            return vec![self.plain_id(hold)];
        }
        candidates.into_iter().map(|identity| identity.id.clone()).collect()
    }

    /// The one item that `written` means. It is an error if it could mean several.
    pub(crate) fn find(&self, cx: &Cx, written: &str) -> Result<Option<&Identity>> {
        let name = self.source.normalize_name(cx, written);
        let candidates = self.candidates(cx, written);
        if let Some(exact) = candidates.iter().find(|identity| identity.is_exactly(&name)) {
            return Ok(Some(exact));
        }
        if candidates.len() > 1 {
            let ids: Vec<&str> = candidates.iter().map(|identity| identity.id.as_str()).collect();
            let ambiguous = Error::usage(format!("{} is ambiguous", self.plain_id(written)));
            return Err(ambiguous.hint(format!("name one of {}", ids.join(", "))));
        }
        Ok(candidates.first().copied())
    }

    /// The id that `written` means, whether or not there is such an item.
    pub(crate) fn id(&self, cx: &Cx, written: &str) -> Result<String> {
        let found = self.find(cx, written)?;
        Ok(found.map_or_else(|| self.plain_id(written), |identity| identity.id.clone()))
    }

    fn plain_id(&self, written: &str) -> String {
        Item::new(&self.source.about().id, written.trim()).id
    }
}
