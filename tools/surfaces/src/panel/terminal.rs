//! The real terminal: raw mode, keys in, frames out.

use std::io::{self, IsTerminal, Write, stdin, stdout};
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::Duration;

use dot_tree::{Code, Error, OrFail, Result};
use owo_colors::{AnsiColors, Effect, OwoColorize, Style};
use ratatui::buffer::{Buffer, Cell};
use ratatui::crossterm::cursor::{Hide, MoveTo, Show};
use ratatui::crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, Event,
};
use ratatui::crossterm::style::Print;
use ratatui::crossterm::terminal::{
    self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen,
};
use ratatui::crossterm::{execute, queue};
use ratatui::layout::Size;
use ratatui::style::{Color, Modifier};

use crate::cli::paint::{Painter, is_dumb};

/// Clicks and the wheel. crossterm's own request adds every movement, each of which would wake us.
const REPORT_CLICKS: &str = "\x1b[?1000h\x1b[?1006h";

pub(super) struct Terminal {
    /// What is on the screen.
    shown: Buffer,
    has_colour: bool,
}

/// A running call's wish to have the terminal to itself, as for sudo.
pub(super) struct Loan {
    pub(super) why: String,
    pub(super) granted: SyncSender<()>,
    /// Closes when it is done.
    pub(super) returned: Receiver<()>,
}

impl Terminal {
    pub(super) fn open() -> Result<Self> {
        if !stdin().is_terminal() || !stdout().is_terminal() || is_dumb() {
            return Err(Error::new(Code::NeedsYou, "the panel needs a terminal")
                .hint("`ui open` starts one without, for a script to drive"));
        }
        let mut terminal =
            Terminal { shown: Buffer::default(), has_colour: Painter::stdout().colour };
        terminal.take().map(|()| terminal)
    }

    pub(super) fn size() -> Result<Size> {
        terminal::size().map(Size::from).or_fail("measure the terminal")
    }

    pub(super) fn lend(&mut self, loan: &Loan) -> Result<()> {
        give_back();
        if !loan.why.is_empty() {
            let _ = writeln!(stdout(), "{}", loan.why);
        }
        let _ = loan.granted.send(()).map(|()| loan.returned.recv());
        self.take()
    }

    pub(super) fn events(&self) -> io::Result<Vec<Event>> {
        std::iter::from_fn(|| {
            event::poll(Duration::ZERO)
                .and_then(|ready| ready.then(event::read).transpose())
                .transpose()
        })
        .collect()
    }

    /// Writes the cells that differ. crossterm's back end would write even basic colours as 256-colour codes.
    pub(super) fn show(&mut self, frame: &Buffer) -> io::Result<()> {
        let mut bytes = Vec::new();
        if self.shown.area != frame.area {
            self.shown = Buffer::empty(frame.area);
            queue!(bytes, Clear(ClearType::All))?;
        }
        // The terminal may give a character that is not ASCII another width than we do, so a run ends there.
        let goes_on = |(x, y, a): &(u16, u16, &Cell), (next_x, next_y, b): &(u16, u16, &Cell)| {
            (x + 1, y, a.fg, a.modifier) == (*next_x, next_y, b.fg, b.modifier)
                && a.symbol().is_ascii()
        };
        for run in self.shown.diff(frame).chunk_by(goes_on) {
            let ((x, y, first), text) =
                (run[0], run.iter().map(|(.., cell)| cell.symbol()).collect::<String>());
            queue!(bytes, MoveTo(x, y), Print(text.style(style(first, self.has_colour))))?;
        }
        self.shown.clone_from(frame);
        stdout().write_all(&bytes).and_then(|()| stdout().flush())
    }

    fn take(&mut self) -> Result<()> {
        self.shown = Buffer::default();
        terminal::enable_raw_mode()
            .and_then(|()| {
                execute!(
                    stdout(),
                    EnterAlternateScreen,
                    Hide,
                    EnableBracketedPaste,
                    Print(REPORT_CLICKS)
                )
            })
            .or_fail("take the terminal")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    let _ = (
        execute!(stdout(), DisableBracketedPaste, DisableMouseCapture, Show, LeaveAlternateScreen),
        terminal::disable_raw_mode(),
    );
}

fn style(cell: &Cell, has_colour: bool) -> Style {
    let colours = [
        (Color::Red, AnsiColors::Red),
        (Color::Green, AnsiColors::Green),
        (Color::Yellow, AnsiColors::Yellow),
        (Color::Cyan, AnsiColors::Cyan),
    ];
    let plain = colours
        .iter()
        .find(|(colour, _)| has_colour && *colour == cell.fg)
        .map_or(Style::new(), |(_, colour)| Style::new().color(*colour));
    let effects = [
        (Modifier::BOLD, Effect::Bold),
        (Modifier::DIM, Effect::Dimmed),
        (Modifier::REVERSED, Effect::Reversed),
    ];
    effects
        .iter()
        .filter(|(effect, _)| cell.modifier.contains(*effect))
        .fold(plain, |style, (_, effect)| style.effect(*effect))
}
