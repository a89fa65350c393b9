//! All that the panel remembers, and what its controls do to that.

use std::collections::{HashMap, VecDeque};

use dot_tree::{Access, Code, Document, Error, Line, Origin, Result, Tone, Tool};
use jiff::Timestamp;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Size;

use super::draw::{self, Frame};
use super::feed::{Entry, Feed};
use super::mailbox::Mailbox;
use super::view::{Intent, Node, PAINTER, Tab, View};
use super::work::{News, Work};
use super::{palette, screens};

const LOG_LINES: usize = 500;
/// How long an agent's last run stays under the list.
const RECENT: jiff::SignedDuration = jiff::SignedDuration::from_mins(10);

pub(super) struct State {
    pub(super) tool: &'static Tool,
    mailbox: Mailbox,
    pub(super) size: Size,
    pub(super) port: Option<u16>,
    pub(super) tab: Tab,
    /// `None` until it has been read.
    pub(super) status: Option<Result<Document>>,
    pub(super) decisions: Result<Vec<Entry>>,
    pub(super) jobs: Result<Vec<Entry>>,
    pub(super) runs: Result<Vec<Entry>>,
    /// The ticks that have been set, by key.
    ticks: HashMap<String, bool>,
    pub(super) typed: String,
    /// The last calls, or those in hand.
    pub(super) work: Option<Work>,
    /// Set by `app.clock`, in place of the real time.
    pub(super) clock: Option<Timestamp>,
    pub(super) complaint: Option<Error>,
    /// An agent has sent input since the person last ran something, so what is set up may not be theirs.
    pub(super) driven: bool,
    quitting: bool,
    holds_place: bool,
    pub(super) log: VecDeque<String>,
    pub(super) view: View,
    pub(super) selected: usize,
    pub(super) frame: Frame,
}

impl State {
    pub(super) fn new(
        tool: &'static Tool,
        mailbox: Mailbox,
        size: Size,
        port: Option<u16>,
    ) -> Self {
        State {
            tool,
            mailbox,
            size,
            port,
            tab: Tab::Status,
            status: None,
            decisions: Ok(Vec::new()),
            jobs: Ok(Vec::new()),
            runs: Ok(Vec::new()),
            ticks: HashMap::new(),
            typed: String::new(),
            work: None,
            clock: None,
            complaint: None,
            driven: false,
            quitting: false,
            holds_place: false,
            log: VecDeque::new(),
            view: View::default(),
            selected: 0,
            frame: Frame::default(),
        }
    }

    pub(super) fn feed(&mut self, feed: Result<Feed>) {
        match feed {
            Ok(Feed::Status(document)) => self.status = Some(Ok(*document)),
            Ok(Feed::Lists { decisions, jobs, runs }) => {
                (self.decisions, self.jobs, self.runs) = (decisions, jobs, runs)
            }
            Err(error) => self.status = Some(Err(error)),
        }
    }

    pub(super) fn hear(&mut self, news: News) {
        if let News::Ended { line, error, .. } = &news {
            // An answer is read from its top, and a run from its end.
            self.holds_place = self.work.as_ref().is_some_and(Work::is_only_an_answer);
            self.note(format!("{line}: {}", error.as_ref().map_or("done", |error| &error.message)));
        }
        if matches!(news, News::Asks(_)) {
            self.ticks.retain(|key, _| !key.starts_with(super::work::OFFER));
            self.go(Tab::Output);
        }
        if let Some(work) = &mut self.work {
            work.hear(news);
        }
    }

    /// Does what a control is for. Whatever it runs has `origin`.
    pub(super) fn act(&mut self, intent: Intent, origin: &Origin) {
        match intent {
            Intent::Go(tab) => self.go(tab),
            Intent::Tick(keys, ticked) => {
                self.ticks.extend(keys.into_iter().map(|key| (key, ticked)))
            }
            Intent::Type(text) => {
                self.typed = text;
                self.go(Tab::Commands);
            }
            Intent::Run(_) if self.is_working() => {
                self.complaint =
                    Some(Error::new(Code::Busy, "busy: a call is still running; see Output"))
            }
            Intent::Run(calls) => {
                self.typed.clear();
                self.holds_place = false;
                let changes = calls.iter().any(|call| {
                    self.tool.command(&call.command).is_ok_and(|leaf| leaf.access > Access::Read)
                        && !call.check
                });
                let doubtful = *origin == Origin::Person && changes && self.driven;
                self.work =
                    Some(Work::start(self.tool, self.mailbox.clone(), calls, origin, doubtful));
                self.go(Tab::Output);
            }
            Intent::Answer(yes) => {
                self.driven &= !yes;
                if let Some(work) = self.work.as_mut().filter(|_| *origin == Origin::Person) {
                    work.answer(yes, |key| self.ticks.get(key).copied());
                }
                self.go(Tab::Output);
            }
            Intent::Stop | Intent::Quit
                if origin.is_agent()
                    && self
                        .work
                        .as_ref()
                        .is_some_and(|work| work.is_running() && work.has_person) =>
            {
                self.complaint = Some(Error::new(
                    Code::Refused,
                    "the call in hand is the person's, and only they can stop it",
                ));
            }
            Intent::Stop | Intent::Quit => {
                self.quitting |= matches!(intent, Intent::Quit);
                self.work.iter_mut().for_each(Work::stop);
            }
        }
    }

    /// The terminal has gone. A call in hand goes on to its end, with nobody to ask.
    pub(super) fn hang_up(&mut self) {
        self.quitting = true;
        self.work.iter_mut().for_each(Work::desert);
    }

    pub(super) fn is_working(&self) -> bool {
        self.work.as_ref().is_some_and(Work::is_running)
    }

    pub(super) fn is_asking(&self) -> bool {
        self.work.as_ref().is_some_and(Work::is_asking)
    }

    pub(super) fn has_ended(&self) -> bool {
        self.quitting && !self.is_working()
    }

    pub(super) fn is_ticked(&self, key: &str, by_default: bool) -> bool {
        self.ticks.get(key).copied().unwrap_or(by_default)
    }

    pub(super) fn now(&self) -> Timestamp {
        self.clock.unwrap_or_else(Timestamp::now)
    }

    /// The room for a row's text.
    pub(super) fn width(&self) -> usize {
        usize::from(self.size.width).saturating_sub(draw::MARGIN).max(20)
    }

    pub(super) fn note(&mut self, line: String) {
        self.log.drain(..(self.log.len() + 1).saturating_sub(LOG_LINES));
        self.log.push_back(format!("{:.0} {line}", self.now()));
    }

    /// Works the view out again, and draws it.
    pub(super) fn update(&mut self) {
        self.review();
        self.frame = draw::frame(self);
    }

    /// Works the view out again. The selection stays on what it was on, wherever that has moved to.
    pub(super) fn review(&mut self) {
        let view = self.compose();
        let key =
            self.view.rows.get(self.selected).map(|row| &row.key).filter(|key| !key.is_empty());
        let moved = key.and_then(|key| view.rows.iter().position(|row| row.key == *key));
        let follows = self.tab == Tab::Output
            && !self.is_asking()
            && !self.holds_place
            && self.selected + 1 >= self.view.rows.len();
        self.selected = moved
            .unwrap_or(if follows { usize::MAX } else { self.selected })
            .min(view.rows.len().saturating_sub(1));
        self.view = view;
    }

    fn go(&mut self, tab: Tab) {
        (self.tab, self.selected) = (tab, 0);
        self.view.rows.clear();
    }

    fn compose(&self) -> View {
        let mut view = match self.tab {
            Tab::Status => screens::status(self),
            Tab::Inbox => screens::inbox(self),
            Tab::Jobs => screens::jobs(self),
            Tab::History => screens::history(self),
            Tab::Commands => palette::view(self),
            Tab::Output => self.work.as_ref().map_or_else(
                || screens::sentence("Nothing has been run from here yet."),
                |work| work.view(self),
            ),
        };
        view.note = PAINTER.line(&self.latest());
        if self.is_asking() {
            return view;
        }
        let count = |entries: &Result<Vec<Entry>>, state: &str| {
            entries.iter().flatten().filter(|entry| entry.state == state).count()
        };
        let tab = |tab: Tab| {
            let count = match tab {
                Tab::Status => self.status.iter().flatten().map(|document| document.count).sum(),
                Tab::Inbox => count(&self.decisions, "open"),
                Tab::Jobs => count(&self.jobs, "running"),
                _ => 0,
            };
            let name = Line::from(format!("{tab:?}"));
            Node::new(
                tab.key(),
                &if count > 0 { name.then(Tone::Warn, count.to_string()) } else { name },
            )
            .doing(Intent::Go(tab))
        };
        view.tabs = Tab::ALL.map(tab).into();
        if self.tab != Tab::Commands {
            view.buttons.push(Node::button(
                KeyCode::Char(':'),
                "commands",
                "",
                Intent::Go(Tab::Commands),
            ));
            view.buttons.push(Node::button(KeyCode::Char('q'), "quit", "", Intent::Quit));
        }
        view
    }

    fn latest(&self) -> Line {
        let agents = self.runs.iter().flatten().filter(|run| {
            Origin::names_agent(&run.origin) && self.now().duration_since(run.started_at) < RECENT
        });
        match (&self.complaint, agents.clone().next()) {
            (Some(error), _) => Line::default().prose(Tone::Bad, &error.message),
            _ if self.quitting => {
                Line::new(Tone::Warn, "Leaving as soon as the step in hand has ended.")
            }
            (_, Some(run)) => match agents.count() {
                1 => screens::heading(run, self.now()),
                count => screens::heading(run, self.now())
                    .then(Tone::Faint, format!("· {count} runs by agents in 10 minutes")),
            },
            _ => Line::default(),
        }
    }
}
