//! The terminal's side of a running call.

use std::io::{IsTerminal, Write, stderr, stdin};
use std::sync::{Mutex, MutexGuard};

use dot_tree::{
    Call, Event, Frontend, Line, Offer, Origin, Page, Person, Pick, Result, Tone, locked,
};

use super::paint::{Painter, is_dumb};
use super::picker;
use super::sections::Sections;

pub(super) struct Screen {
    /// `None` when the answer is JSON, and nothing else may be printed.
    sections: Option<Mutex<Sections>>,
    has_person: bool,
}

impl Screen {
    /// Unless `nohup`, the call is cancelled when nobody reads its output.
    pub(super) fn new(json: bool, call: &Call, nohup: bool) -> Self {
        // A background job that read from the terminal would be stopped.
        let foreground = || {
            rustix::termios::tcgetpgrp(stdin())
                .ok()
                .is_none_or(|group| group == rustix::process::getpgrp())
        };
        let has_person = call.origin == Origin::Script
            && stdin().is_terminal()
            && stderr().is_terminal()
            && foreground();
        Screen {
            sections: (!json).then(|| {
                Mutex::new(Sections::new(if nohup {
                    Default::default()
                } else {
                    call.cancel.clone()
                }))
            }),
            has_person,
        }
    }

    /// A call inside a step may ask while that step's spinner is turning. Any other question leaves the
    /// sections unlocked, since downloads report to them meanwhile.
    fn ask<T>(&self, question: impl FnOnce() -> T) -> T {
        let is_inside_step = self.sections().is_some_and(|sections| sections.has_running_step());
        if is_inside_step { self.without_live_lines(question) } else { question() }
    }

    fn without_live_lines<T>(&self, work: impl FnOnce() -> T) -> T {
        match self.sections() {
            Some(sections) => sections.without_live_lines(work),
            None => work(),
        }
    }

    fn sections(&self) -> Option<MutexGuard<'_, Sections>> {
        self.sections.as_ref().map(locked)
    }
}

impl Frontend for Screen {
    fn event(&self, event: Event<'_>) {
        if let Some(mut sections) = self.sections() {
            sections.show(event);
        }
    }

    fn person(&self) -> Option<&dyn Person> {
        self.has_person.then_some(self)
    }
}

impl Person for Screen {
    fn confirm(&self, question: &str) -> Result<bool> {
        self.ask(|| picker::confirm(question))
    }

    fn show(&self, page: &Page) {
        let _ = write!(stderr(), "{}", self.paint(page));
    }

    fn picks(&self) -> bool {
        self.sections.is_some()
    }

    fn pick(&self, offers: &[Offer<'_>]) -> Result<Vec<Pick>> {
        let pick = if is_dumb() { picker::pick_plainly } else { picker::pick };
        self.ask(|| pick(offers))
    }

    fn paint(&self, page: &Page) -> String {
        Painter::stderr().page(page)
    }

    fn lend_terminal(&self, why: &str, borrower: &mut dyn FnMut()) {
        self.without_live_lines(|| {
            if !why.is_empty() {
                let _ =
                    writeln!(stderr(), "{}", Painter::stderr().line(&Line::new(Tone::Warn, why)));
            }
            borrower();
        });
    }
}
