//! What all package managers share: confirm, record, upgrade, read back.

use std::collections::{BTreeMap, HashMap};

use dot_tree::{Error, Findings, Item, Kind, Result, Scope};
use regex_lite::Regex;

use crate::source::{self, About, Before, Presence, Progress, Source, Stage, Step};
use crate::{Cx, version};

/// Installed versions, by name.
pub(crate) type Versions = BTreeMap<String, String>;

pub(crate) trait Manager: Send + Sync {
    const ABOUT: About;
    /// What must be on `PATH`; the manager itself comes first.
    const PROGRAMS: &[&str];
    /// A pattern that the manager's `--version` matches, and a namesake's does not.
    const IDENTITY: &str;

    fn outdated(&self, cx: &Cx) -> Result<Findings>;

    fn installed(&self, cx: &Cx) -> Result<Versions>;

    fn upgrade(&self, cx: &Cx, upgrade: &Upgrade, progress: &Progress) -> Result<()>;
}

/// What a manager is to upgrade.
pub(crate) struct Upgrade {
    pub(crate) items: Vec<Item>,
    /// Only `items` may change; otherwise a system manager upgrades all that it has.
    pub(crate) picked: bool,
}

impl Upgrade {
    /// Upgrades the items one at a time, so that one failure does not hold the rest back.
    pub(crate) fn each(&self, cx: &Cx, upgrade: impl Fn(&Item, &str) -> Result<()>) -> Result<()> {
        let mut result = Ok(());
        for item in &self.items {
            cx.cancel().checkpoint()?;
            result = result.and(upgrade(item, item.to.as_deref().unwrap_or_default()));
        }
        result
    }
}

impl<M: Manager> Source for M {
    fn about(&self) -> About {
        M::ABOUT
    }

    fn presence(&self, cx: &Cx) -> Presence {
        Presence::of_programs(cx, M::PROGRAMS)
    }

    fn check(&self, cx: &Cx) -> Result<Findings> {
        let mut findings = self.outdated(cx)?;
        honour_mistyped_holds(self, cx, &mut findings.items)?;
        // A name or a version goes on to a command line, where it must not pass for an option.
        let odd = |text: &&String| {
            text.is_empty()
                || text.starts_with('-')
                || text.contains(|c: char| c.is_whitespace() || c.is_control())
        };
        if let Some(text) = findings
            .items
            .iter()
            .flat_map(|item| [Some(&item.name), item.to.as_ref()])
            .flatten()
            .find(odd)
        {
            return Err(Error::failed(format!(
                "{} listed {text:?}, which is no name or version",
                M::PROGRAMS[0]
            )));
        }
        Ok(findings)
    }

    fn apply(&self, cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
        confirm_identity::<M>(cx)?;
        let mut items: Vec<Item> = step.items().cloned().collect();
        // Only system managers have a safe way to upgrade everything unseen.
        if step.scope == Scope::Unchecked && M::ABOUT.stage != Stage::System {
            items = source::check(self, cx)?.items.into_iter().filter(Item::counts).collect();
        }
        let upgrade = Upgrade { items, picked: step.scope == Scope::Picked };

        // All of it is recorded, since an upgrade can pull others along.
        let mut before = self.installed(cx)?;
        before.extend(
            upgrade.items.iter().filter_map(|item| Some((item.name.clone(), item.from.clone()?))),
        );
        progress.record(before.iter().map(|(name, version)| {
            (
                Item::new(&M::ABOUT.id, name).id,
                Before { name: name.clone(), version: version.clone(), place: None },
            )
        }))?;

        let result = self.upgrade(cx, &upgrade, progress);
        match self.installed(&cx.despite_cancel()) {
            Ok(after) => {
                progress.changed(differences(&M::ABOUT.id, &before, &after, &upgrade.items))
            }
            Err(unread) => return result.and(Err(unread)),
        }
        result
    }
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

fn confirm_identity<M: Manager>(cx: &Cx) -> Result<()> {
    let name = M::PROGRAMS[0];
    let said = cx.program(name).arg("--version").accept(&[]).read()?.stdout;
    if Regex::new(M::IDENTITY).is_ok_and(|identity| identity.is_match(&said)) {
        return Ok(());
    }
    let path = cx.find(name).unwrap_or_default();
    let skip =
        format!("to leave it out, add \"{}\" to `skip` under [updates] in the config", M::ABOUT.id);
    Err(Error::failed(format!(
        "{} is some other program than the package manager {name}",
        path.display()
    ))
    .hint(skip))
}

fn differences(group: &str, before: &Versions, after: &Versions, planned: &[Item]) -> Vec<Item> {
    let planned: HashMap<&str, &Item> =
        planned.iter().map(|item| (item.name.as_str(), item)).collect();
    let changed =
        after.iter().filter(|(name, new)| before.get(*name) != Some(new)).map(|(name, new)| {
            let security = planned.get(name.as_str()).is_some_and(|item| item.security);
            match before.get(name) {
                Some(old) => Item { security, ..version::update(group, name, old, new) },
                None => Item::new(group, name).versions(None, Some(new)),
            }
        });
    let gone = before.iter().filter(|(name, _)| !after.contains_key(*name));
    changed
        .chain(gone.map(|(name, old)| Item {
            kind: Kind::Removal,
            ..Item::new(group, name).versions(Some(old), None)
        }))
        .collect()
}
