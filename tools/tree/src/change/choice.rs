//! Keeping to what was picked. A second check may drop an item, and never adds one.

use std::collections::{HashMap, HashSet};

use dot_status::text::counted;

use super::plan::AnyStep;
use super::{Scope, Step};
use crate::{Code, Error, Item, Pick, Result};

/// A step, cut down to what was picked of it.
pub(super) struct Choice {
    pub(super) step: AnyStep,
    is_picked: bool,
    /// The ids of the items that were planned and not picked.
    declined: HashSet<String>,
}

impl Choice {
    pub(super) fn new(mut step: AnyStep, pick: Pick) -> Self {
        let picked: HashSet<&String> = match &pick {
            Pick::Nothing => HashSet::new(),
            Pick::All => return Choice { step, is_picked: true, declined: HashSet::new() },
            Pick::Items(ids) => ids.iter().collect(),
        };
        let ids = step.items().map(|item| &item.id);
        let declined: HashSet<String> = ids.filter(|id| !picked.contains(id)).cloned().collect();
        let is_picked = pick != Pick::Nothing;
        if is_picked {
            step.narrow(|item| picked.contains(&item.id));
            if !declined.is_empty() && !step.divisible {
                step.withhold(Error::new(Code::NeedsYou, "it runs whole or not at all"));
            }
        }
        Choice { step, is_picked, declined }
    }

    pub(super) fn will_run(&self) -> bool {
        self.is_picked && self.step.has_work()
    }

    pub(super) fn will_show(&self) -> bool {
        self.is_picked && self.step.has_something_to_say()
    }

    /// Whether any of the step's work was not picked.
    pub(super) fn is_partial(&self) -> bool {
        !self.declined.is_empty()
    }

    /// Takes from `fresh` what was in the plan, and says what else has turned up.
    fn renew(&mut self, mut fresh: AnyStep) {
        fresh.stage = self.step.stage;
        if self.step.scope == Scope::Unchecked {
            self.step = fresh;
            return;
        }
        let planned: HashMap<&String, &Item> =
            self.step.items().map(|item| (&item.id, item)).collect();
        let was_planned =
            |item: &Item| planned.get(&item.id).is_some_and(|planned| is_within(item, planned));
        let unplanned: Vec<Item> =
            fresh.items().filter(|item| !was_planned(item)).cloned().collect();
        fresh.narrow(was_planned);

        let remaining: HashSet<&String> =
            fresh.items().chain(&unplanned).chain(&fresh.blocked).map(|item| &item.id).collect();
        let dropped: Vec<&Item> =
            self.step.items().filter(|item| !remaining.contains(&item.id)).collect();
        if fresh.problem.is_none() {
            fresh.notes.extend(listed(&dropped).map(|items| {
                format!("not run, since a second check no longer offers it: {items}")
            }));
        }

        let new: Vec<&Item> =
            unplanned.iter().filter(|item| !self.declined.contains(&item.id)).collect();
        // In a transaction, the planned items may not be had without the new ones.
        let loss = new.iter().find(|item| item.kind.is_loss());
        let obstacle = match (loss, unplanned.first()) {
            _ if fresh.tasks.is_empty() => None,
            (Some(loss), _) => Some(format!("it would now also remove or downgrade {}", loss.name)),
            (None, Some(item)) if !fresh.divisible => {
                Some(format!("it runs whole, and would now also change {}", item.label()))
            }
            _ => None,
        };
        match obstacle {
            Some(why) => fresh.withhold(Error::new(Code::NeedsYou, why)),
            None => fresh.notes.extend(
                listed(&new)
                    .map(|items| format!("not in the plan, so left for the next run: {items}")),
            ),
        }
        self.step = fresh;
    }
}

/// Whether doing `item` does nothing but what `planned` said. A plan may leave the version open.
fn is_within(item: &Item, planned: &Item) -> bool {
    let is_new_loss = item.kind.is_loss() && item.kind != planned.kind;
    !is_new_loss && (planned.to.is_none() || item.to == planned.to)
}

/// The first of `items`, and how many more there are.
fn listed(items: &[&Item]) -> Option<String> {
    let first = items.first()?.label();
    Some(match items.len() - 1 {
        0 => first,
        more => format!("{first} and {}", counted(more, "other item", "other items")),
    })
}

impl<W> Step<W> {
    fn withhold(&mut self, why: Error) {
        self.narrow(|_| false);
        self.problem = Some(why);
    }
}

/// Has `plan` plan `choices` again, by their ids. One that cannot be planned now does not run.
pub(super) fn replan(choices: Vec<&mut Choice>, plan: impl Fn(&[&str]) -> Result<Vec<AnyStep>>) {
    let ids: Vec<&str> = choices.iter().map(|choice| choice.step.id.as_str()).collect();
    if ids.is_empty() {
        return;
    }
    let mut fresh = plan(&ids);
    for choice in choices {
        match &mut fresh {
            Ok(steps) => match steps.iter().position(|step| step.id == choice.step.id) {
                Some(at) => choice.renew(steps.swap_remove(at)),
                None => {
                    let Step { id, title, .. } = &choice.step;
                    choice.renew(Step::new(id, title, Vec::new()));
                }
            },
            // The steps stand as they were, to be recorded as not run.
            Err(error) if error.code == Code::Interrupted => {}
            Err(error) => choice.step.withhold(error.clone()),
        }
    }
}

/// Plans all of a follow-up again, now that what it follows has happened.
pub(super) fn replan_follow_up(
    choices: &mut Vec<Choice>,
    plan: impl Fn(&[&str]) -> Result<Vec<AnyStep>>,
) {
    // One that could not be foreseen was planned as a single step, without a check.
    if let [only] = choices.as_mut_slice()
        && only.will_run()
        && only.step.scope == Scope::Unchecked
    {
        match plan(&[]) {
            Ok(steps) => {
                *choices = steps.into_iter().map(|step| Choice::new(step, Pick::All)).collect()
            }
            Err(error) => only.step.withhold(error),
        }
        return;
    }
    replan(choices.iter_mut().filter(|choice| choice.is_picked).collect(), plan);
}
