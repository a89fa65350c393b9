//! A plan as a value: what is shown, picked from and executed.

use std::any::Any;
use std::marker::PhantomData;

use clap::{ArgMatches, Args};
use serde::Deserialize;
use serde_json::Value;

use super::{Change, Record, Step, StepReport, execute};
use crate::{Code, Context, Error, Item, Leaf, Result, Settings, typed_args};

/// A task's work with its type erased, so that one plan can hold the steps of several commands.
pub(super) type AnyWork = Box<dyn Any + Send + Sync>;
pub(super) type AnyStep = Step<AnyWork>;

pub(super) struct Plan<'a> {
    /// In the order in which they run.
    pub(super) parts: Vec<Part<'a>>,
    /// What to say if there is nothing to do.
    pub(super) idle: String,
    /// In an undo, some item cannot go back as things stand.
    pub(super) is_partial: bool,
}

/// The steps of one command in a plan.
pub(super) struct Part<'a> {
    pub(super) command: &'a Leaf,
    pub(super) steps: Vec<AnyStep>,
    /// In a follow-up, the ids of the items that it follows. It runs only if one of them changes.
    pub(super) follows: Vec<String>,
    pub(super) planner: Box<dyn Planner + 'a>,
}

/// Where the steps of a [`Part`] came from.
pub(super) trait Planner: Sync {
    /// Plans at least the steps `ids` again.
    fn replan(&self, context: Context<'_>, ids: &[&str]) -> Result<Vec<AnyStep>>;

    fn while_asking(&self, _: Context<'_>, _: &[&Item]) {}
}

impl Plan<'_> {
    pub(super) fn steps(&self) -> impl Iterator<Item = &AnyStep> {
        self.parts.iter().flat_map(|part| &part.steps)
    }

    /// Whether some item could not be checked, so that having nothing to do proves little.
    pub(super) fn is_unproven(&self) -> bool {
        self.steps().any(|step| !step.unchecked.is_empty())
    }
}

/// The functions of one [`Change`], for callers that do not know its type.
#[derive(Clone, Copy)]
pub(crate) struct Changer {
    pub(crate) validate: fn(Context<'_>, &ArgMatches) -> Result<()>,
    pub(super) plan: fn(Context<'_>, &ArgMatches) -> Result<Vec<AnyStep>>,
    pub(super) apply: fn(execute::Slot<'_>, AnyStep) -> StepReport,
    pub(super) undo: fn(Context<'_>, &str, Vec<Record<Value>>) -> Result<AnyStep>,
}

impl Changer {
    pub(crate) fn of<C: Settings, A: Args + Change<C>>() -> Self {
        Changer {
            validate: |context, matches| typed_args::<A>(matches)?.validate(&context.typed()?),
            plan: |context, matches| {
                let steps = typed_args::<A>(matches)?.plan(&context.typed()?)?;
                Ok(erase_all(steps))
            },
            apply: |slot, step| execute::apply::<C, A>(slot, restore_type(step)),
            undo: |context, id, records| {
                let records = records.into_iter().map(read_record).collect::<Result<_>>()?;
                A::undo(&context.typed()?, id, records).map(erase)
            },
        }
    }

    pub(super) fn of_command(command: &Leaf) -> Result<Self> {
        let not_a_change = || Error::new(Code::Internal, format!("{} is no change", command.id));
        command.changer.ok_or_else(not_a_change)
    }
}

/// The arguments that a change was called with.
pub(super) struct Arguments<'a, C, A> {
    change: &'a A,
    settings: PhantomData<fn(C)>,
}

impl<'a, C, A> Arguments<'a, C, A> {
    pub(super) fn new(change: &'a A) -> Self {
        Arguments { change, settings: PhantomData }
    }
}

impl<C: Settings, A: Change<C>> Planner for Arguments<'_, C, A> {
    fn replan(&self, context: Context<'_>, ids: &[&str]) -> Result<Vec<AnyStep>> {
        self.change.replan(&context.typed()?, ids).map(erase_all)
    }

    fn while_asking(&self, context: Context<'_>, items: &[&Item]) {
        if let Ok(cx) = context.typed() {
            self.change.while_asking(&cx, items);
        }
    }
}

pub(super) fn erase_all<W: Any + Send + Sync>(steps: Vec<Step<W>>) -> Vec<AnyStep> {
    steps.into_iter().map(erase).collect()
}

fn erase<W: Any + Send + Sync>(step: Step<W>) -> AnyStep {
    step.map_work(|work| Box::new(work) as AnyWork)
}

fn restore_type<W: Any>(step: AnyStep) -> Step<W> {
    step.map_work(|work| *work.downcast().expect("a step is applied by the change that planned it"))
}

fn read_record<U: for<'de> Deserialize<'de>>(record: Record<Value>) -> Result<Record<U>> {
    let undo = U::deserialize(record.undo).map_err(|cause| {
        Error::new(Code::Store, format!("cannot read what was recorded of {}: {cause}", record.id))
    })?;
    Ok(Record { id: record.id, undo, left: record.left })
}
