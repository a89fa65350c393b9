//! Which of a plan is to run, and keeping to that when it is planned again.

use std::collections::HashSet;

use dot_status::text::counted;

use super::{Change, Scope, Step};
use crate::door::Pass;
use crate::{Code, Context, Cx, Error, Item, Kind, Offer, Pick, Result};

/// One pick for each step. `before_asking` is called if the person is about to be asked.
pub(super) fn ask<W>(
    context: Context<'_>,
    pass: Pass,
    steps: &[Step<W>],
    before_asking: &mut dyn FnMut(),
) -> Result<Vec<Pick>> {
    let approved: Option<HashSet<&String>> =
        context.call().approved.as_ref().map(|lines| lines.iter().collect());
    let by_default = |step: &Step<W>| match &approved {
        _ if !step.runs_by_default() => Pick::Nothing,
        Some(lines)
            if step.scope == Scope::Unchecked && !lines.contains(&unchecked_line(&step.title)) =>
        {
            Pick::Nothing
        }
        Some(lines) if !step.tasks.is_empty() => {
            let approved = step.items().filter(|item| lines.contains(&plan_line(item)));
            Some(approved.map(|item| item.id.clone()).collect::<Vec<_>>())
                .filter(|ids| !ids.is_empty())
                .map_or(Pick::Nothing, Pick::Items)
        }
        // Whatever turns up in it later was not approved.
        Some(_) if step.scope != Scope::Unchecked => Pick::Items(Vec::new()),
        _ => Pick::All,
    };
    let offered: Vec<&Step<W>> = steps.iter().filter(|step| step.has_work()).collect();
    let person = context.session.frontend.person().filter(|_| {
        offered.iter().any(|step| step.runs_by_default())
            && !context.call().consent.yes
            && approved.is_none()
    });

    if let Some(person) =
        person.filter(|person| person.picks() && !steps.iter().any(|step| step.named))
    {
        before_asking();
        let offers: Vec<Offer<'_>> = offered.iter().map(|step| offer(step)).collect();
        let picks = person.pick(&offers)?;
        let declined = picks.iter().all(|pick| *pick == Pick::Nothing);
        let mut picks = picks.into_iter();
        let pick = |step: &Step<W>| match step.has_work() {
            true => match picks.next().unwrap_or(Pick::Nothing) {
                // "All" means all that was shown, not what turns up later.
                Pick::All if step.divisible && !step.tasks.is_empty() => {
                    Pick::Items(step.items().map(|item| item.id.clone()).collect())
                }
                pick => pick,
            },
            // It was not on offer, so it must not run later; but a failed check is still reported.
            false if step.has_something_to_say() && !declined => Pick::All,
            false => Pick::Nothing,
        };
        return Ok(steps.iter().map(pick).collect());
    }

    let running: Vec<String> =
        offered.iter().filter(|step| step.runs_by_default()).map(|step| describe(step)).collect();
    if pass == Pass::Confirm && !running.is_empty() {
        before_asking();
        context.confirm(pass, &format!("Go ahead with {}?", running.join("; ")))?;
    }
    Ok(steps.iter().map(by_default).collect())
}

/// An item as a line of a plan, which can be shown now and compared later.
pub fn plan_line(item: &Item) -> String {
    Item { name: item.id.clone(), ..item.clone() }.label()
        + if item.kind == Kind::Removal { " (removed)" } else { "" }
}

/// The line of a plan for a step that runs without a check.
pub fn unchecked_line(title: &str) -> String {
    format!("{title}, without a check")
}

fn offer<W>(step: &Step<W>) -> Offer<'_> {
    Offer {
        title: &step.title,
        ticked: step.ticked,
        divisible: step.divisible,
        items: step.items().collect(),
    }
}

fn describe<W>(step: &Step<W>) -> String {
    match step.tasks.as_slice() {
        [] => step.title.clone(),
        [only] => format!("{} ({})", step.title, only.item.label()),
        tasks => format!("{} ({})", step.title, counted(tasks.len(), "item", "items")),
    }
}

/// A step, cut down to what was picked of it.
pub(super) struct Choice<W> {
    pub(super) step: Step<W>,
    pick: Pick,
}

impl<W> Choice<W> {
    pub(super) fn new(mut step: Step<W>, pick: Pick) -> Self {
        if let Pick::Items(ids) = &pick {
            let ids: HashSet<&String> = ids.iter().collect();
            let partial = step.items().any(|item| !ids.contains(&item.id));
            step.narrow(|item| ids.contains(&item.id));
            if partial && !step.divisible {
                step.withhold(Error::new(Code::NeedsYou, "it runs whole or not at all"));
            }
        }
        Choice { step, pick }
    }

    pub(super) fn will_run(&self) -> bool {
        self.pick != Pick::Nothing && self.step.has_work()
    }

    pub(super) fn will_show(&self) -> bool {
        self.pick != Pick::Nothing && self.step.has_something_to_say()
    }

    /// Takes `fresh` as the step, unless it would take away something that nobody has seen go.
    fn renew(&mut self, fresh: Step<W>) {
        let mut fresh = Choice::new(Step { stage: self.step.stage, ..fresh }, self.pick.clone());
        let seen: HashSet<&String> =
            self.step.items().filter(|item| item.kind.is_loss()).map(|item| &item.id).collect();
        let unseen =
            fresh.step.items().find(|item| item.kind.is_loss() && !seen.contains(&item.id));
        if let Some(name) = unseen.map(|item| item.name.clone()) {
            fresh.step.withhold(Error::new(
                Code::NeedsYou,
                format!("it would now also remove or downgrade {name}"),
            ));
        }
        *self = fresh;
    }
}

impl<W> Step<W> {
    fn withhold(&mut self, why: Error) {
        self.narrow(|_| false);
        self.problem = Some(why);
    }
}

/// Plans `choices` again. One that cannot be planned now does not run.
pub(super) fn replan<C, A: Change<C>>(cx: &Cx<C>, change: &A, choices: Vec<&mut Choice<A::Work>>) {
    let ids: Vec<&str> = choices.iter().map(|choice| choice.step.id.as_str()).collect();
    if ids.is_empty() {
        return;
    }
    let mut fresh = change.replan(cx, &ids);
    for choice in choices {
        match &mut fresh {
            Ok(steps) => match steps.iter().position(|step| step.id == choice.step.id) {
                Some(at) => choice.renew(steps.swap_remove(at)),
                None => choice.step.narrow(|_| false),
            },
            // The steps stand as they were, to be recorded as not run.
            Err(error) if error.code == Code::Interrupted => {}
            Err(error) => choice.step.withhold(error.clone()),
        }
    }
}
