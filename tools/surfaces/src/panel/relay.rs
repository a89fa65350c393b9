//! The panel's side of a running call.

use std::sync::mpsc::{self, SyncSender};

use dot_tree::text::shorten;
use dot_tree::{Call, Code, Error, Event, Frontend, Line, Offer, Page, Person, Pick, Result, Tone};

use super::mailbox::{Mailbox, Message};
use super::terminal::Loan;
use super::work::{Choice, News, Question};
use crate::cli::paint::Painter;
use crate::cli::{picker, sections};

pub(super) struct Relay {
    pub(super) mailbox: Mailbox,
    pub(super) has_person: bool,
}

impl Relay {
    pub(super) fn tell(&self, news: News) {
        self.mailbox.send(Message::Work(news));
    }

    /// Fails unless the person says that `call`, which reads as `line`, is what they mean.
    pub(super) fn vouch(&self, line: &str, call: &Call) -> Result<()> {
        let ticked = call
            .approved
            .as_ref()
            .map(|lines| format!(" for {}", shorten(&lines.join(", "), 600)))
            .unwrap_or_default();
        match self.confirm(&format!(
            "An agent has been using this panel. Run `{line}`{ticked} as yourself?"
        ))? {
            true => Ok(()),
            false => {
                Err(Error::new(Code::NeedsConfirmation, "not confirmed, so nothing was changed"))
            }
        }
    }

    fn ask<T>(&self, question: impl FnOnce(SyncSender<T>) -> Question) -> Result<T> {
        let (answer, answered) = mpsc::sync_channel(1);
        self.tell(News::Asks(question(answer)));
        answered.recv().map_err(|_| Error::interrupted())
    }
}

impl Frontend for Relay {
    fn event(&self, event: Event<'_>) {
        self.tell(match event {
            Event::CheckStarted { title } => News::Doing(format!("checking {title}")),
            Event::CheckEnded { title } => News::Doing(format!("checked {title}")),
            Event::Subject { line } => News::Began(Line::default().prose(Tone::Plain, line)),
            Event::Waiting { line } => News::Doing(line.to_owned()),
            Event::StepStarted { number, total, title } => {
                News::StepStarted(number, sections::heading(number, total, title))
            }
            Event::StepLine { number, line } => News::StepLine(number, line.to_owned()),
            Event::StepEnded { number, report } => News::StepEnded(number, report.state),
        });
    }

    fn person(&self) -> Option<&dyn Person> {
        self.has_person.then_some(self)
    }
}

impl Person for Relay {
    fn confirm(&self, question: &str) -> Result<bool> {
        self.ask(|answer| Question::Confirm(question.to_owned(), answer))
    }

    fn show(&self, page: &Page) {
        self.tell(News::Shows(page.clone()));
    }

    fn picks(&self) -> bool {
        true
    }

    fn pick(&self, offers: &[Offer<'_>]) -> Result<Vec<Pick>> {
        let choice = |offer: &Offer<'_>| {
            let (title, splits) =
                (Line::new(Tone::Strong, offer.title), offer.divisible && !offer.items.is_empty());
            let heading = if splits { title } else { title.and(picker::digest(offer)) };
            Choice {
                heading,
                ticked: offer.ticked,
                items: offer.items.iter().filter(|_| splits).copied().cloned().collect(),
            }
        };
        self.ask(|answer| Question::Pick(offers.iter().map(choice).collect(), answer))
    }

    fn paint(&self, page: &Page) -> String {
        Painter::stderr().page(page)
    }

    fn lend_terminal(&self, why: &str, borrower: &mut dyn FnMut()) {
        let ((granted, is_granted), (_returning, returned)) =
            (mpsc::sync_channel(1), mpsc::channel());
        self.mailbox.send(Message::Lend(Loan {
            why: Painter::stderr().line(&why.into()),
            granted,
            returned,
        }));
        if is_granted.recv().is_ok() {
            borrower();
        }
    }
}
