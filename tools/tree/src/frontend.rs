//! How a running call reaches whoever is watching it.

use dot_status::Item;

use crate::{Page, Result, StepReport};

/// A surface's side of one call. `()` watches nothing and has nobody to ask.
pub trait Frontend: Sync {
    fn event(&self, _: Event<'_>) {}

    /// The person, when one is at a terminal.
    fn person(&self) -> Option<&dyn Person> {
        None
    }
}

impl Frontend for () {}

/// Something that has just happened in a call.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// What the call has turned out to be about.
    Subject {
        line: &'a str,
    },
    CheckStarted {
        title: &'a str,
    },
    CheckEnded {
        title: &'a str,
    },
    /// What something that the call waits for has last said.
    Waiting {
        line: &'a str,
    },
    /// Steps start in the order of their numbers, from 1, and may overlap.
    StepStarted {
        number: usize,
        total: usize,
        title: &'a str,
    },
    StepLine {
        number: usize,
        line: &'a str,
    },
    StepEnded {
        number: usize,
        report: &'a StepReport,
    },
}

/// Someone at a terminal.
pub trait Person: Sync {
    fn confirm(&self, question: &str) -> Result<bool>;

    /// Shows what the next confirmation is about.
    fn show(&self, _: &Page) {}

    /// False where the picker is switched off.
    fn picks(&self) -> bool;

    /// One pick for each offer.
    fn pick(&self, offers: &[Offer<'_>]) -> Result<Vec<Pick>>;

    /// `page` as this terminal would show it.
    fn paint(&self, page: &Page) -> String;

    /// Says `why`, and keeps off the terminal while `borrower` runs.
    fn lend_terminal(&self, why: &str, borrower: &mut dyn FnMut());
}

/// A step as the picker shows it.
#[derive(Debug)]
pub struct Offer<'a> {
    pub title: &'a str,
    pub ticked: bool,
    /// Its items can be picked one by one.
    pub divisible: bool,
    pub items: Vec<&'a Item>,
}

/// How much of a step to run.
#[derive(Clone, Debug, PartialEq)]
pub enum Pick {
    Nothing,
    All,
    /// By id.
    Items(Vec<String>),
}
