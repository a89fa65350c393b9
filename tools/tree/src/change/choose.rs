//! Which of a plan is to run.

use std::collections::HashSet;

use super::plan::{AnyStep, Plan};
use super::{Scope, Step};
use crate::door::Pass;
use crate::{Context, Item, Kind, Offer, Person, Pick, Result};

/// How many items of a step a question names.
const ITEMS_NAMED: usize = 5;

/// One pick for each step of `plan`. `before_asking` is called if the person is about to be asked.
pub(super) fn ask(
    context: Context<'_>,
    pass: Pass,
    plan: &Plan<'_>,
    before_asking: &mut dyn FnMut(),
) -> Result<Vec<Pick>> {
    if let Some(lines) = &context.call().approved {
        return as_approved(context, pass, plan, lines, before_asking);
    }
    let running: Vec<&AnyStep> = plan.steps().filter(|step| would_run(step)).collect();
    if let Some(person) = picker(context, plan).filter(|_| !running.is_empty()) {
        before_asking();
        return pick(person, plan);
    }
    confirm(context, pass, &running, before_asking)?;
    let by_default =
        |step: &AnyStep| if step.runs_by_default() { Pick::All } else { Pick::Nothing };
    Ok(plan.steps().map(by_default).collect())
}

/// Asks about the `running` steps, if the gate left that to do.
fn confirm(
    context: Context<'_>,
    pass: Pass,
    running: &[&AnyStep],
    before_asking: &mut dyn FnMut(),
) -> Result<()> {
    if pass == Pass::Free || running.is_empty() {
        return Ok(());
    }
    before_asking();
    context.confirm(pass, &format!("Go ahead with {}?", describe(running)))
}

/// The person, if they are to be shown the picker.
fn picker<'a>(context: Context<'a>, plan: &Plan<'_>) -> Option<&'a dyn Person> {
    let is_settled = context.call().consent.yes
        || context.session.parent.is_some_and(|parent| parent.has_shown_it)
        || plan.steps().any(|step| step.named);
    context.session.frontend.person().filter(|person| person.picks() && !is_settled)
}

fn pick(person: &dyn Person, plan: &Plan<'_>) -> Result<Vec<Pick>> {
    let offers: Vec<Offer<'_>> = plan.steps().filter(|step| step.has_work()).map(offer).collect();
    let picks = person.pick(&offers)?;
    let declined = picks.iter().all(|pick| *pick == Pick::Nothing);
    let mut picks = picks.into_iter();
    let pick = |step: &AnyStep| {
        if step.has_work() {
            picks.next().unwrap_or(Pick::Nothing)
        } else if declined {
            Pick::Nothing
        } else {
            // It has no task to run, but a failed check is still reported.
            Pick::All
        }
    };
    Ok(plan.steps().map(pick).collect())
}

/// Picks the items whose [lines](plan_line) were approved beforehand.
fn as_approved(
    context: Context<'_>,
    pass: Pass,
    plan: &Plan<'_>,
    lines: &[String],
    before_asking: &mut dyn FnMut(),
) -> Result<Vec<Pick>> {
    let lines: HashSet<&String> = lines.iter().collect();
    let approved = |step: &AnyStep| {
        if !step.runs_by_default() {
            return Pick::Nothing;
        }
        if step.scope == Scope::Unchecked {
            let is_approved = lines.contains(&unchecked_line(&step.title));
            return if is_approved { Pick::All } else { Pick::Nothing };
        }
        let items = step.items().filter(|item| lines.contains(&plan_line(item)));
        let ids: Vec<String> = items.map(|item| item.id.clone()).collect();
        if ids.is_empty() && step.has_work() { Pick::Nothing } else { Pick::Items(ids) }
    };

    let mut picks: Vec<Pick> = Vec::new();
    let mut picked_ids: HashSet<String> = HashSet::new();
    for part in &plan.parts {
        let mut own: Vec<Pick> = part.steps.iter().map(approved).collect();
        let running: Vec<&AnyStep> = part.steps.iter().filter(|step| would_run(step)).collect();
        // Items that are ticked in a status come without their follow-up, so that is asked about now.
        let is_unseen = part.follows.iter().any(|id| picked_ids.contains(id))
            && own.contains(&Pick::Nothing)
            && !context.call().consent.yes;
        if let Some(person) = context.session.frontend.person().filter(|_| is_unseen) {
            before_asking();
            if person.confirm(&format!("Afterwards, go on with {}?", describe(&running)))? {
                own.fill(Pick::All);
            }
        } else {
            confirm(context, pass, &running, before_asking)?;
        }
        for pick in &own {
            if let Pick::Items(ids) = pick {
                picked_ids.extend(ids.iter().cloned());
            }
        }
        picks.append(&mut own);
    }
    Ok(picks)
}

/// An item as a line of a plan, which can be shown now and compared later.
pub fn plan_line(item: &Item) -> String {
    with_fate(&Item { name: item.id.clone(), ..item.clone() })
}

fn with_fate(item: &Item) -> String {
    item.label() + if item.kind == Kind::Removal { " (removed)" } else { "" }
}

/// The line of a plan for a step that runs without a check.
pub fn unchecked_line(title: &str) -> String {
    format!("{title}, without a check")
}

pub(super) fn would_run<W>(step: &Step<W>) -> bool {
    step.has_work() && step.runs_by_default()
}

fn offer(step: &AnyStep) -> Offer<'_> {
    Offer {
        title: &step.title,
        ticked: step.ticked,
        divisible: step.divisible,
        items: step.items().collect(),
    }
}

fn describe(steps: &[&AnyStep]) -> String {
    let describe = |step: &&AnyStep| match step.tasks.as_slice() {
        [] => step.title.clone(),
        tasks => {
            let mut named: Vec<String> =
                tasks.iter().take(ITEMS_NAMED).map(|task| with_fate(&task.item)).collect();
            if tasks.len() > ITEMS_NAMED {
                named.push(format!("and {} more", tasks.len() - ITEMS_NAMED));
            }
            format!("{} ({})", step.title, named.join(", "))
        }
    };
    steps.iter().map(describe).collect::<Vec<_>>().join("; ")
}
