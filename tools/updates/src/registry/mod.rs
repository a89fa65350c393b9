//! What exists: asking each kind of registry about the packages that are installed.

pub(crate) mod crates;
pub(crate) mod gems;
pub(crate) mod go;
pub(crate) mod npm;
pub(crate) mod python;

use std::collections::{HashMap, HashSet};

use dot_tree::{Error, Item, Result, parallel};

use crate::http::Trouble;
use crate::pick::Choice;
use crate::{Cx, version};

const REQUESTS_AT_ONCE: usize = 48;
/// Each of these starts an interpreter.
const MANAGERS_AT_ONCE: usize = 4;

pub(crate) type Answer = Result<Choice, Trouble>;

/// An installed package that came from a registry.
pub(crate) trait Package: Sync {
    /// Its item's name.
    fn name(&self) -> &str;

    fn version(&self) -> &str;

    /// Anything that is equal for the packages of one registry.
    fn registry(&self) -> String;

    fn ask_registry(&self, cx: &Cx) -> Answer;

    /// The slow way, for where dot cannot be sure of asking as the manager would.
    fn ask_manager(&self, cx: &Cx) -> Answer;
}

struct Lookup<'a, P> {
    package: &'a P,
    registry: String,
    answer: Answer,
}

/// An item for each of `packages` that is not proven to be up to date.
///
/// A registry that answers for some packages and refuses one leaves that one unchecked. One that
/// answers for none has failed, and if that is all of them, so has the check.
pub(crate) fn survey<P: Package>(cx: &Cx, group: &str, packages: &[P]) -> Result<Vec<Item>> {
    let mut lookups = parallel(packages, REQUESTS_AT_ONCE, |package| Lookup {
        package,
        registry: package.registry(),
        answer: package.ask_registry(cx),
    });
    ask_managers(cx, &mut lookups);
    cx.cancel().checkpoint()?;

    let answered = lookups.iter().filter(|lookup| lookup.answer.is_ok());
    let alive: HashSet<String> = answered.map(|lookup| lookup.registry.clone()).collect();
    let mut items = Vec::new();
    for Lookup { package, registry, answer } in lookups {
        let name = package.name();
        items.extend(match answer {
            Ok(choice) => choice.into_item(group, name, package.version()),
            Err(Trouble::NotFound) => Some(version::unchecked(group, name, "not in the registry")),
            Err(Trouble::AskManager) => {
                Some(version::unchecked(group, name, "neither dot nor its manager can check it"))
            }
            Err(Trouble::Refused { why, .. }) if alive.contains(&registry) => {
                Some(version::unchecked(group, name, &why))
            }
            Err(Trouble::Refused { why, .. } | Trouble::Malformed(why) | Trouble::Failed(why)) => {
                Some(Item::new(group, name).fail(why))
            }
        });
    }
    let all_failed = items.len() == packages.len()
        && items.iter().all(|item| item.kind == dot_tree::Kind::Failed);
    match items.first().and_then(|item| item.reason.as_ref()) {
        Some(why) if all_failed => Err(Error::failed(why)),
        _ => Ok(items),
    }
}

/// Has the manager check what dot could not. After a refusal it may know a way in, such as a
/// keyring; it gets one try for each registry to show that.
fn ask_managers<P: Package>(cx: &Cx, lookups: &mut [Lookup<P>]) {
    let mut knows_a_way_in: HashMap<String, bool> = HashMap::new();
    let mut to_ask = Vec::new();
    for (index, lookup) in lookups.iter_mut().enumerate() {
        match (&lookup.answer, knows_a_way_in.get(&lookup.registry)) {
            (Err(Trouble::AskManager), _) | (Err(Trouble::Refused { .. }), Some(true)) => {
                to_ask.push(index);
            }
            (Err(Trouble::Refused { .. }), None) => {
                let answer = lookup.package.ask_manager(cx);
                knows_a_way_in.insert(lookup.registry.clone(), answer.is_ok());
                lookup.take_managers(answer);
            }
            _ => {}
        }
    }
    let answers = parallel(&to_ask, MANAGERS_AT_ONCE, |&at| lookups[at].package.ask_manager(cx));
    for (index, answer) in to_ask.into_iter().zip(answers) {
        lookups[index].take_managers(answer);
    }
}

impl<P> Lookup<'_, P> {
    /// Where both were refused, dot's own account of that is the clearer one.
    fn take_managers(&mut self, answer: Answer) {
        if answer.is_ok() || self.answer == Err(Trouble::AskManager) {
            self.answer = answer;
        }
    }
}

/// Something installed that no registry has a say about. Its name is sent nowhere.
pub(crate) fn left_alone(group: &str, name: &str, installed: &str, why: &str) -> Item {
    Item::new(group, name).versions(Some(installed), None).hold(why)
}
