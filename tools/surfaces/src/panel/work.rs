//! Calls that are made from the panel: running them, their output, and their questions.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::SyncSender;
use std::time::Instant;

use dot_tree::{Call, Cancel, Error, Item, Line, Origin, Page, Pick, StepState, Tone, Tool};
use ratatui::crossterm::event::KeyCode;

use super::mailbox::Mailbox;
use super::relay::Relay;
use super::state::State;
use super::view::{Intent, Node, View};
use crate::cli::{error_page, sections};

/// How the keys of a picker's ticks start.
pub(super) const OFFER: &str = "offer:";
/// Of one step. Its log has the rest.
const LINES_KEPT: usize = 300;

pub(super) enum News {
    Began(Line),
    /// What it is waiting for now.
    Doing(String),
    StepStarted(usize, Line),
    StepLine(usize, String),
    StepEnded(usize, StepState),
    /// What the next confirmation is about.
    Shows(Page),
    Asks(Question),
    Ended {
        line: String,
        page: Page,
        error: Option<Error>,
    },
}

/// Dropping one answers it with no.
pub(super) enum Question {
    Confirm(String, SyncSender<bool>),
    Pick(Vec<Choice>, SyncSender<Vec<Pick>>),
}

pub(super) struct Choice {
    pub(super) heading: Line,
    pub(super) ticked: bool,
    /// Those that can be picked one by one.
    pub(super) items: Vec<Item>,
}

pub(super) struct Work {
    /// What the calls that have ended said, and the heading of the one in hand.
    page: Page,
    steps: BTreeMap<usize, (Line, Instant, VecDeque<Line>)>,
    doing: Option<String>,
    question: Option<Question>,
    /// What the question is about.
    details: Page,
    calls_left: usize,
    pub(super) has_person: bool,
    cancel: Cancel,
}

impl Work {
    /// Runs `calls` in turn, with no consent. Only the person's own have a person to ask.
    /// A `doubtful` one is shown to them first.
    pub(super) fn start(
        tool: &'static Tool,
        mailbox: Mailbox,
        calls: Vec<Call>,
        origin: &Origin,
        doubtful: bool,
    ) -> Self {
        let (cancel, origin) = (Cancel::default(), origin.clone());
        let work = Work {
            page: Page::default(),
            steps: BTreeMap::new(),
            doing: None,
            question: None,
            details: Page::default(),
            calls_left: calls.len(),
            has_person: origin == Origin::Person,
            cancel: cancel.clone(),
        };
        std::thread::spawn(move || {
            let relay = Relay { mailbox, has_person: origin == Origin::Person };
            for call in calls {
                let call = Call {
                    origin: origin.clone(),
                    cancel: cancel.clone(),
                    consent: Default::default(),
                    ..call
                };
                let (line, mark) = (
                    tool.command_line(&call) + if call.check { " --check" } else { "" },
                    if relay.has_person {
                        Line::new(Tone::Faint, "$")
                    } else {
                        super::screens::agent_mark()
                    },
                );
                relay.tell(News::Began(mark.then(Tone::Strong, &line)));
                let (page, error) = match cancel
                    .checkpoint()
                    .and_then(|()| if doubtful { relay.vouch(&line, &call) } else { Ok(()) })
                    .and_then(|()| tool.call(&call, &relay))
                {
                    Ok(answer) => (answer.page(), answer.error()),
                    Err(error) => (error_page(&error), Some(error)),
                };
                relay.tell(News::Ended { line, page, error });
            }
        });
        work
    }

    pub(super) fn is_running(&self) -> bool {
        self.calls_left > 0
    }

    pub(super) fn is_asking(&self) -> bool {
        self.question.is_some()
    }

    pub(super) fn is_only_an_answer(&self) -> bool {
        self.steps.is_empty() && self.page.blocks.len() == 1
    }

    pub(super) fn desert(&mut self) {
        (self.has_person, self.question) = (false, None);
    }

    pub(super) fn stop(&mut self) {
        self.cancel.stop();
        self.question = None;
    }

    pub(super) fn hear(&mut self, news: News) {
        self.doing = None;
        match news {
            News::Began(heading) => {
                self.page.gap();
                self.page.line(heading);
            }
            News::Doing(what) => self.doing = Some(what),
            News::StepStarted(number, heading) => {
                drop(self.steps.insert(number, (heading, Instant::now(), VecDeque::new())))
            }
            News::StepLine(number, line) => self.add_line(number, |_| Line::new(Tone::Faint, line)),
            News::StepEnded(number, state) => {
                self.add_line(number, |started| sections::ending(state, started))
            }
            News::Shows(page) => self.details = page,
            News::Asks(question) => {
                self.question = (self.has_person && !self.cancel.is_set()).then_some(question)
            }
            News::Ended { page, .. } => {
                let sections = self.sections();
                self.page.blocks.extend(sections.blocks.into_iter().chain(page.blocks));
                self.steps.clear();
                self.details = Page::default();
                self.calls_left -= 1;
            }
        }
    }

    /// `tick` is how the person has set a tick, if they have.
    pub(super) fn answer(&mut self, yes: bool, tick: impl Fn(&str) -> Option<bool>) {
        let pick = |(index, choice): (usize, Choice)| {
            let keys = choice.keys(index);
            let ticked = |key: &String| yes && tick(key).unwrap_or(choice.ticked);
            match keys.iter().filter(|key| ticked(key)).count() {
                0 => Pick::Nothing,
                count if count == keys.len() => Pick::All,
                _ => Pick::Items(
                    keys.iter()
                        .zip(choice.items)
                        .filter(|(key, _)| ticked(key))
                        .map(|(_, item)| item.id)
                        .collect(),
                ),
            }
        };
        match self.question.take() {
            Some(Question::Confirm(_, answer)) => drop(answer.send(yes)),
            Some(Question::Pick(choices, answer)) => {
                drop(answer.send(choices.into_iter().enumerate().map(pick).collect()))
            }
            None => {}
        }
    }

    pub(super) fn view(&self, state: &State) -> View {
        let (width, mut page) = (Some(state.width()), Page::default());
        let button = |key, label, yes| Node::button(key, label, "question", Intent::Answer(yes));
        let (rows, buttons) = match &self.question {
            Some(Question::Confirm(question, _)) => {
                page.line(Line::new(Tone::Warn, "?").prose(Tone::Strong, question));
                page.blocks.extend(self.details.blocks.iter().cloned());
                (
                    Node::rows(&page, width),
                    vec![
                        button(KeyCode::Char('y'), "yes", true),
                        button(KeyCode::Char('n'), "no", false),
                    ],
                )
            }
            Some(Question::Pick(choices, _)) => {
                let rows = choices
                    .iter()
                    .enumerate()
                    .flat_map(|(index, choice)| choice.rows(index, state));
                (
                    rows.collect(),
                    vec![
                        button(KeyCode::Enter, "run what is ticked", true),
                        button(KeyCode::Esc, "run nothing", false),
                    ],
                )
            }
            None => {
                page = self.sections();
                if self.is_running() {
                    page.line(
                        Line::new(Tone::Warn, "●")
                            .then(Tone::Faint, self.doing.as_deref().unwrap_or("running")),
                    );
                }
                let stop = self
                    .is_running()
                    .then(|| Node::button(KeyCode::Char('x'), "stop", "work", Intent::Stop));
                (
                    [&self.page, &page]
                        .into_iter()
                        .flat_map(|page| Node::rows(page, width))
                        .collect(),
                    stop.into_iter().collect(),
                )
            }
        };
        View { rows, buttons, ..View::default() }
    }

    fn add_line(&mut self, number: usize, line: impl FnOnce(Instant) -> Line) {
        if let Some((_, started, lines)) = self.steps.get_mut(&number) {
            lines.drain(..(lines.len() + 1).saturating_sub(LINES_KEPT));
            lines.push_back(line(*started));
        }
    }

    fn sections(&self) -> Page {
        let mut page = Page::default();
        for (heading, _, lines) in self.steps.values() {
            page.line(heading.clone());
            page.indented(|page| lines.iter().for_each(|line| page.line(line.clone())));
            page.gap();
        }
        page
    }
}

impl Choice {
    fn keys(&self, index: usize) -> Vec<String> {
        (0..self.items.len().max(1)).map(|item| format!("{OFFER}{index}:{item}")).collect()
    }

    fn rows(&self, index: usize, state: &State) -> Vec<Node> {
        let (keys, is_ticked, mut table) =
            (self.keys(index), |key: &str| state.is_ticked(key, self.ticked), Page::default());
        table.indented(|page| page.table(self.items.iter().map(Line::item)));
        let items = Node::rows(&table, None).into_iter().zip(&keys).map(|(row, key)| {
            Node { key: key.clone(), ..row }.ticking(vec![key.clone()], is_ticked)
        });
        [Node::new(format!("{OFFER}{index}"), &self.heading).ticking(keys.clone(), is_ticked)]
            .into_iter()
            .chain(items)
            .collect()
    }
}
