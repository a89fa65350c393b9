use dot_status::Item;

use super::Forecast;
use crate::Error;

/// One numbered section of a change.
#[derive(Debug)]
pub struct Step<W> {
    pub id: String,
    pub title: String,
    /// Lower stages run first. The steps of one stage run in parallel.
    pub stage: u8,
    /// It runs unless the person unticks it.
    pub ticked: bool,
    /// It may need the terminal, so it runs alone.
    pub attended: bool,
    /// Its items can be picked one by one.
    pub divisible: bool,
    /// An earlier stage can change what it has to do, so it is planned again after one.
    pub volatile: bool,
    /// The caller asked for it by name: there is no picker, and leaving it undone is a failure.
    pub named: bool,
    /// If it fails, no later stage runs.
    pub vital: bool,
    pub scope: Scope,
    pub tasks: Vec<Task<W>>,
    /// Items that only the person can deal with; `problem` says why.
    pub blocked: Vec<Item>,
    /// What the person should see before deciding, as a unified diff. History does not keep it.
    pub diff: Option<String>,
    /// Its items are many and alike, so a summary names only the first few.
    pub brief: bool,
    /// How many items were found, but are not to be touched.
    pub left_alone: usize,
    /// The ids of the items that could not be checked.
    pub unchecked: Vec<String>,
    /// Things for the person to know, whether or not it runs.
    pub notes: Vec<String>,
    /// What planning could not find out. The tasks still run, and then the step fails with this.
    pub problem: Option<Error>,
    /// The parameters with which the command runs this step alone.
    pub retry: Option<serde_json::Value>,
    /// What its items will do to the folders that feed other systems, whose follow-ups then join the plan.
    pub forecasts: Vec<Forecast>,
}

/// How a step's tasks relate to all that there is to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    /// They are all of it.
    All,
    /// They were picked from more, and the rest must be left alone.
    Picked,
    /// Nothing was checked: there are no tasks, and the step does whatever it finds.
    Unchecked,
}

/// One item of a step.
#[derive(Debug)]
pub struct Task<W> {
    pub item: Item,
    pub undoable: bool,
    pub work: W,
}

impl<W> Task<W> {
    /// A task that can be undone.
    pub fn new(item: Item, work: W) -> Self {
        Task { item, undoable: true, work }
    }
}

impl<W> Step<W> {
    pub fn new(id: impl Into<String>, title: impl Into<String>, tasks: Vec<Task<W>>) -> Self {
        Step {
            id: id.into(),
            title: title.into(),
            stage: 0,
            ticked: true,
            attended: false,
            divisible: true,
            volatile: false,
            named: false,
            vital: false,
            scope: Scope::All,
            tasks,
            blocked: Vec::new(),
            diff: None,
            brief: false,
            left_alone: 0,
            unchecked: Vec::new(),
            notes: Vec::new(),
            problem: None,
            retry: None,
            forecasts: Vec::new(),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.tasks.iter().map(|task| &task.item)
    }

    /// Keeps only the tasks whose item passes `wanted`.
    pub fn narrow(&mut self, wanted: impl Fn(&Item) -> bool) {
        let before = self.tasks.len();
        self.tasks.retain(|task| wanted(&task.item));
        if self.tasks.len() < before || self.scope == Scope::Unchecked {
            self.scope = Scope::Picked;
        }
    }

    /// The forecasts of the items that it will run, unless the person unticks them.
    pub(super) fn forecasts_of_tasks(&self) -> impl Iterator<Item = &Forecast> {
        self.forecasts.iter().filter(|forecast| {
            self.scope == Scope::Unchecked || self.items().any(|item| item.id == forecast.item)
        })
    }

    pub(super) fn map_work<V>(self, map: impl Fn(W) -> V) -> Step<V> {
        let map_task = |Task { item, undoable, work }| Task { item, undoable, work: map(work) };
        Step {
            tasks: self.tasks.into_iter().map(map_task).collect(),
            id: self.id,
            title: self.title,
            stage: self.stage,
            ticked: self.ticked,
            attended: self.attended,
            divisible: self.divisible,
            volatile: self.volatile,
            named: self.named,
            vital: self.vital,
            scope: self.scope,
            blocked: self.blocked,
            diff: self.diff,
            brief: self.brief,
            left_alone: self.left_alone,
            unchecked: self.unchecked,
            notes: self.notes,
            problem: self.problem,
            retry: self.retry,
            forecasts: self.forecasts,
        }
    }

    pub(super) fn runs_by_default(&self) -> bool {
        self.ticked || self.named
    }

    pub(super) fn has_work(&self) -> bool {
        !self.tasks.is_empty() || self.scope == Scope::Unchecked
    }

    pub(super) fn has_something_to_say(&self) -> bool {
        self.has_work() || self.problem.is_some() || !self.notes.is_empty()
    }
}
