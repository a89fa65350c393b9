use std::fmt;
use std::time::{Duration, Instant};

use dot_tree::{Access, Action, Code, Command, Error, Lock, Message, Result};
use regex_lite::Regex;

use super::{Patience, Selector, pattern};
use crate::events::Events;
use crate::keyboard::{self, Manner};
use crate::startup::BareShell;
use crate::tab::Tab;
use crate::wait::{self, Waited};
use crate::{Config, Cx, line, prompt, shell};

/// Full-screen programs take an Enter that follows text more closely for part of a paste.
const BEFORE_ENTER: Duration = Duration::from_millis(200);
const QUIET: Duration = Duration::from_millis(700);

/// Type exactly this text into a tab, with no Enter
#[derive(clap::Args)]
struct Send {
    #[command(flatten)]
    selector: Selector,
    /// The text
    #[arg(allow_hyphen_values = true)]
    text: String,
}

/// Press named keys in a tab
#[derive(clap::Args)]
struct Key {
    #[command(flatten)]
    selector: Selector,
    /// Such as `Enter`, `Escape`, `Up`, `C-c` or `q`
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<String>,
}

/// Type a command into a tab, press Enter, and return its output
///
/// At a bash, zsh or fish prompt it waits for the command's end and gives its exit code; inside another program, for `match` or for quiet.
#[derive(clap::Args)]
struct Run {
    #[command(flatten)]
    selector: Selector,
    /// The command
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Return as soon as the output matches this regular expression
    #[arg(long = "match", value_name = "REGEX")]
    pattern: Option<String>,
    /// Do not press Enter
    #[arg(long)]
    no_enter: bool,
    #[command(flatten)]
    patience: Patience,
}

pub(super) fn commands() -> Vec<Command<Config>> {
    vec![
        Command::act::<Send>("send", Access::Ask).secret("text").online().example("repl 'x = 1'"),
        Command::act::<Run>("run", Access::Ask)
            .secret("text")
            .online()
            .example("build 'cargo test'"),
        Command::act::<Key>("key", Access::Ask).secret("keys").online().example("server C-c"),
    ]
}

struct Typing {
    tab: Tab,
    text: String,
}

impl fmt::Display for Typing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Type {:?} in {}", self.text, self.tab)
    }
}

impl Action<Config> for Send {
    type Target = Typing;
    type Output = Message;

    fn prepare(&self, cx: &Cx) -> Result<Typing> {
        Ok(Typing { tab: Tab::find_live(cx, &self.selector.tab)?, text: self.text.clone() })
    }

    fn run(cx: &Cx, Typing { tab, text }: Typing) -> Result<Message> {
        keyboard::type_text(cx, &tab.still_live(cx)?, &text, Manner::Typed)?;
        Ok("Typed.".into())
    }
}

struct Pressing {
    tab: Tab,
    /// By their names in tmux.
    keys: Vec<String>,
}

impl fmt::Display for Pressing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Press {:?} in {}", self.keys.join(" "), self.tab)
    }
}

impl Action<Config> for Key {
    type Target = Pressing;
    type Output = Message;

    fn prepare(&self, cx: &Cx) -> Result<Pressing> {
        let keys = self.keys.iter().map(|key| keyboard::key_name(key)).collect::<Result<_>>()?;
        Ok(Pressing { tab: Tab::find_live(cx, &self.selector.tab)?, keys })
    }

    fn run(cx: &Cx, Pressing { tab, keys }: Pressing) -> Result<Message> {
        keyboard::press(cx, &tab.still_live(cx)?, &keys)?;
        Ok("Pressed.".into())
    }
}

/// A command for a tab, and what to wait for.
pub(super) struct Entry {
    pub(super) tab: Tab,
    pub(super) text: String,
    pub(super) presses_enter: bool,
    pub(super) pattern: Option<Regex>,
    pub(super) timeout: Duration,
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Run {:?} in {}", self.text, self.tab)
    }
}

impl Action<Config> for Run {
    type Target = Entry;
    type Output = Waited;

    fn prepare(&self, cx: &Cx) -> Result<Entry> {
        Ok(Entry {
            pattern: self.pattern.as_deref().map(|text| pattern(text, true)).transpose()?,
            timeout: self.patience.limit(cx)?,
            tab: Tab::find_live(cx, &self.selector.tab)?,
            text: self.text.clone(),
            presses_enter: !self.no_enter,
        })
    }

    fn run(cx: &Cx, entry: Entry) -> Result<Waited> {
        entry.run(cx)
    }
}

impl Entry {
    pub(super) fn run(&self, cx: &Cx) -> Result<Waited> {
        let deadline = Instant::now() + self.timeout;
        let _turn = Lock::wait_until(&shell::turn_file(cx, &self.tab.id), cx.cancel(), deadline)?;
        if let Some(bare) = BareShell::find(cx, &self.tab) {
            bare.add_hooks(cx, &self.tab)?;
        }
        let at_prompt = shell::at_prompt(cx, &self.tab)?;
        let tab = self.tab.still_live(cx)?;
        let mut events = Events::of(cx, &tab)?;
        let pattern = self.pattern.as_ref();

        if !self.presses_enter {
            keyboard::type_text(cx, &tab, &self.text, Manner::Pasted)?;
        } else if at_prompt {
            let transcript = prompt::enter(cx, &tab, &mut events, &self.text, deadline)?;
            return wait::for_exit(cx, &tab, &mut events, transcript, pattern, deadline);
        } else {
            paste_and_enter(cx, &tab, &self.text)?;
        }
        match pattern {
            Some(pattern) => wait::for_text(cx, &tab, &mut events, pattern, deadline),
            None => wait::for_quiet(cx, &tab, &mut events, QUIET, deadline),
        }
    }
}

/// For a program that has no hooks.
fn paste_and_enter(cx: &Cx, tab: &Tab, text: &str) -> Result<()> {
    let before = line::before_cursor(cx, tab)?;
    if line::is_half_typed(tab, &before) {
        return Err(line::occupied(tab));
    }
    keyboard::type_text(cx, tab, text, Manner::Pasted)?;
    cx.cancel().sleep(BEFORE_ENTER)?;

    let now = tab.still_live(cx)?;
    let same_row = now.pane.cursor_line == tab.pane.cursor_line && !now.pane.full_screen;
    if same_row && line::has_gained_more(&before, &line::before_cursor(cx, &now)?, text) {
        let why = format!("something else was typed in `{}`, so Enter was not pressed", tab.title);
        return Err(Error::new(Code::Busy, why).hint("`read` shows the line"));
    }
    keyboard::press(cx, &now, &["Enter".to_owned()])
}
