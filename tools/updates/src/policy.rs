//! What dot makes of a manager's findings: wanted packages, releases that failed, mistyped holds.

use dot_tree::{Item, Kind, Result};

use crate::Cx;
use crate::manager::Manager;
use crate::unfit::Unfit;

pub(crate) fn apply<M: Manager>(manager: &M, cx: &Cx, items: &mut Vec<Item>) -> Result<()> {
    Unfit::of(cx, &M::ABOUT.id).keep_back(items, |item| manager.runtime(cx, item))?;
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
