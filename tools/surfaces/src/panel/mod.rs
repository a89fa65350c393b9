//! The panel: every system's status, the inbox, jobs, history and all commands, on one screen.
//!
//! One thread owns the [`State`], and sleeps until a key or a [`Message`] comes. From the state it works out a
//! [`View`](view::View), which is both what is drawn and what `ui.snapshot` describes.

mod draw;
mod feed;
mod input;
mod mailbox;
mod palette;
mod relay;
mod remote;
mod screens;
mod state;
mod svg;
mod terminal;
pub(crate) mod ui;
mod view;
mod work;

use std::sync::Arc;
use std::time::Duration;

use dot_tree::{Error, OrFail, Origin, Result, Tool};
use ratatui::layout::Size;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;

pub(crate) use remote::METHODS;

use crate::control::port::{Control, Port};
use crate::control::secret::Notice;
use crate::control::{Allowance, Service};
use crate::entrance::{Entrance, Left};
use mailbox::{Inbox, Mailbox, Message};
use state::State;
use terminal::Terminal;
use view::Intent;

/// How long the first frame waits for the status, so as not to flash an empty one.
const FIRST_FRAME: Duration = Duration::from_millis(100);
/// A panel with no terminal ends when nobody has asked it anything for this long.
const ABANDONED: Duration = Duration::from_hours(1);

/// Open the panel: live status, the inbox, jobs, history and every command
#[derive(clap::Args)]
struct Options {
    #[command(flatten)]
    control: Control,
    #[command(flatten)]
    allowance: Allowance,
    /// Draw on a screen of this size that only the control port sees
    #[arg(long, hide = true, value_parser = ui::size)]
    headless: Option<Size>,
}

pub(crate) fn entrance() -> Entrance {
    Entrance::new("panel", enter)
}

fn enter(tool: &'static Tool, options: Options) -> Result<Left> {
    let (mailbox, inbox) = mailbox::open()?;
    forward_signals(mailbox.clone())?;
    let service = Arc::new(Service::new(
        tool,
        Origin::Port,
        options.allowance.consent(),
        Some(remote::methods(tool, mailbox.clone())),
    ));
    let port =
        options.control.port()?.map(|port| Port::open(Arc::clone(&service), port)).transpose()?;
    let number = port.as_ref().map(|port| port.number);
    let _opened = number
        .filter(|_| options.headless.is_some())
        .map(|number| Notice::post(ui::port_file(&tool.dirs()?), number.to_string()))
        .transpose()?;
    let terminal = options.headless.is_none().then(Terminal::open).transpose()?;
    feed::follow(tool, mailbox.clone());
    let size = options.headless.map_or_else(Terminal::size, Ok)?;
    let ended = run(State::new(tool, mailbox, size, number), &inbox, terminal);
    drop(inbox);
    service.wind_down();
    ended.map(|()| None)
}

fn run(mut state: State, inbox: &Inbox, mut terminal: Option<Terminal>) -> Result<()> {
    let (mut remote, mut messages) =
        (remote::Remote::default(), Vec::from_iter(inbox.first_within(FIRST_FRAME)));
    loop {
        for message in messages {
            match message {
                Message::Fed(feed) => state.feed(feed),
                Message::Work(news) => state.hear(news),
                Message::Request(request) => remote.answer(&mut state, request),
                Message::Lend(loan) => {
                    terminal.iter_mut().try_for_each(|terminal| terminal.lend(&loan))?
                }
                Message::Signal(SIGWINCH) if terminal.is_some() => state.size = Terminal::size()?,
                Message::Signal(SIGINT) if state.is_working() => {
                    state.act(Intent::Stop, &Origin::Person)
                }
                Message::Signal(SIGWINCH) => {}
                Message::Signal(SIGHUP) => state.hang_up(),
                Message::Signal(_) => state.act(Intent::Quit, &Origin::Person),
            }
        }
        if state.has_ended() {
            return Ok(());
        }
        state.update();
        remote.settle(&state);
        let events = terminal.as_mut().map_or(Ok(Vec::new()), |terminal| {
            terminal.show(&state.frame.buffer)?;
            inbox.sleep(true)?;
            terminal.events()
        });
        match events {
            Ok(events) => events.into_iter().for_each(|event| state.input(&event, &Origin::Person)),
            // The terminal has gone, but a call in hand is still seen to its end.
            Err(_) => {
                terminal = None;
                state.hang_up();
            }
        }
        if terminal.is_none() && !state.has_ended() {
            inbox.sleep(false).or_fail("wait")?;
            if remote.last_request.elapsed() > ABANDONED && !state.is_working() {
                return Err(Error::failed("nobody has used this panel for an hour"));
            }
        }
        messages = inbox.take();
    }
}

fn forward_signals(mailbox: Mailbox) -> Result<()> {
    let mut signals =
        Signals::new([SIGHUP, SIGINT, SIGTERM, SIGWINCH]).or_fail("listen for signals")?;
    std::thread::spawn(move || {
        signals.forever().all(|signal| mailbox.send(Message::Signal(signal)))
    });
    Ok(())
}
