//! What dot makes of a source's findings: holds, wanted packages, and releases that failed.

use dot_tree::{Item, Kind, Result};

use crate::Cx;
use crate::config::same;
use crate::identity::Names;
use crate::manager::Manager;
use crate::source::Source;
use crate::unfit::Unfit;

pub(crate) fn apply<M: Manager>(manager: &M, cx: &Cx, items: &mut Vec<Item>) -> Result<()> {
    Unfit::of(cx, &M::ABOUT.id).keep_back(items, |item| manager.runtime(cx, item))?;
    add_missing(manager, cx, items)
}

/// Registries take names in any letter case, and PyPI with `_` for `-`.
pub(crate) fn same_package(a: &str, b: &str) -> bool {
    a.replace('_', "-").eq_ignore_ascii_case(&b.replace('_', "-"))
}

fn add_missing<M: Manager>(manager: &M, cx: &Cx, items: &mut Vec<Item>) -> Result<()> {
    let id = M::ABOUT.id;
    if cx.config.wanted(&id).next().is_some() {
        let installed = manager.installed(cx)?;
        let identities = Manager::identities(manager, cx)?;
        for name in cx.config.wanted(&id) {
            let mut known = installed.keys().chain(items.iter().map(|item| &item.name));
            let is_here = known.any(|known| same_package(known, name))
                || identities.iter().any(|identity| identity.answers_to(name));
            if !is_here {
                items.push(Item { kind: Kind::Missing, ..Item::new(&id, name) });
            }
        }
    }
    Ok(())
}

/// The config's holds in one source.
#[derive(Default)]
pub(crate) struct Holds {
    ids: Vec<String>,
    /// The holds, as written, that may mean nothing on this machine.
    doubtful: Vec<String>,
}

impl Holds {
    pub(crate) fn of(source: &dyn Source, cx: &Cx) -> Result<Self> {
        let group = source.about().id;
        let mut holds = Holds::default();
        if cx.config.holds(&group).next().is_none() {
            return Ok(holds);
        }
        let names = Names::of(source, cx)?;
        for hold in cx.config.holds(&group) {
            holds.ids.extend(names.held_by(cx, hold));
            if names.candidates(cx, hold).is_empty() {
                holds.doubtful.push(hold.trim().to_owned());
            }
        }
        Ok(holds)
    }

    pub(crate) fn covers(&self, item: &Item) -> bool {
        self.ids.iter().any(|id| same(id, &item.id))
    }

    /// Marks the held items, and adds a failed one for each hold that looks like a typo.
    pub(crate) fn apply(&self, source: &dyn Source, cx: &Cx, items: &mut Vec<Item>) -> Result<()> {
        // A hold keeps a package as it is, and one that is wanted but missing has no version to keep.
        for item in items.iter_mut().filter(|item| item.kind != Kind::Missing) {
            if self.covers(item) {
                *item = Item { kind: Kind::Change, ..item.clone() }.hold("held in the config");
            }
        }
        for hold in &self.doubtful {
            items.extend(typo(source, cx, hold, items)?);
        }
        Ok(())
    }
}

/// The error for a hold on something that is not here, one letter away from something that has an update.
fn typo(source: &dyn Source, cx: &Cx, hold: &str, items: &[Item]) -> Result<Option<Item>> {
    let written = hold.trim_start_matches("~/").to_lowercase();
    let is_close = |name: &str| strsim::damerau_levenshtein(&written, &name.to_lowercase()) == 1;
    let is_meant = |item: &&Item| {
        let id = item.id.split_once(':').map_or("", |(_, name)| name);
        item.counts() && (is_close(&item.name) || is_close(id))
    };
    let Some(meant) = items.iter().find(is_meant) else { return Ok(None) };
    let is_listed = items.iter().any(|item| same(&item.name, hold));
    if is_listed || source.names(cx)?.iter().any(|name| same(name, hold)) {
        return Ok(None);
    }
    let why = format!("held in the config, but not installed; did you mean `{}`?", meant.id);
    Ok(Some(Item::new(&source.about().id, hold).fail(why)))
}
