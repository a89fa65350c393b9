//! What the config makes of a manager's findings: wanted packages, young releases, mistyped holds.

use dot_tree::{Item, Kind, Result, parallel};
use jiff::Timestamp;

use crate::manager::Manager;
use crate::{Cx, version};

const LOOKUPS_AT_ONCE: usize = 4;

pub(crate) fn apply<M: Manager>(manager: &M, cx: &Cx, items: &mut Vec<Item>) -> Result<()> {
    keep_back_young_releases(manager, cx, items)?;
    honour_mistyped_holds(manager, cx, items)?;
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
        for name in cx.config.wanted(&id) {
            if !installed
                .keys()
                .chain(items.iter().map(|item| &item.name))
                .any(|known| same_package(known, name))
            {
                items.push(Item { kind: Kind::Missing, ..Item::new(&id, name) });
            }
        }
    }
    Ok(())
}

/// An older release that is old enough is taken in the latest's place, so that a package with a
/// release every day is not kept back for ever.
fn keep_back_young_releases<M: Manager>(manager: &M, cx: &Cx, items: &mut [Item]) -> Result<()> {
    let Some(age) = cx.config.min_age else { return Ok(()) };
    let cutoff = Timestamp::now().checked_sub(age.0).unwrap_or(Timestamp::UNIX_EPOCH);
    let aged =
        parallel(items, LOOKUPS_AT_ONCE, |item| match item.counts() && item.from.is_some() {
            true => manager.newest_before(cx, item, cutoff),
            false => Ok(item.to.clone()),
        });
    for (item, aged) in items.iter_mut().zip(aged) {
        let why = format!("{} is younger than min_age", item.to.as_deref().unwrap_or_default());
        match (aged?, &item.from) {
            (aged, _) if aged == item.to => {}
            (Some(older), Some(from)) => {
                *item = Item {
                    reason: Some(why),
                    ..version::update(&M::ABOUT.id, &item.name, from, &older)
                }
            }
            _ => *item = item.clone().hold(why),
        }
    }
    Ok(())
}

/// A hold on something that is not installed, one letter away from something that is, was meant for that.
fn honour_mistyped_holds<M: Manager>(manager: &M, cx: &Cx, items: &mut [Item]) -> Result<()> {
    for hold in cx.config.holds(&M::ABOUT.id).map(|hold| hold.trim().to_lowercase()) {
        let close = |item: &&mut Item| {
            !item.held && strsim::damerau_levenshtein(&hold, &item.name.to_lowercase()) == 1
        };
        if let Some(item) = items.iter_mut().find(close)
            && manager.installed(cx)?.keys().all(|name| !name.eq_ignore_ascii_case(&hold))
        {
            *item = item.clone().hold(format!(
                "the config holds `{hold}`, which is not installed; is that a typo?"
            ));
        }
    }
    Ok(())
}
