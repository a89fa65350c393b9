use std::time::{Duration, Instant};

use dot_tree::text::shorten;
use dot_tree::{Access, Command, Lock, Message, Result};
use regex_lite::Regex;

use super::{Patience, Target, pattern};
use crate::events::Events;
use crate::keyboard::{self, Manner};
use crate::tab::Tab;
use crate::wait::{self, Waited};
use crate::{Config, Cx, shell};

/// Full-screen programs take an Enter that follows text more closely for part of a paste.
const BEFORE_ENTER: Duration = Duration::from_millis(200);
const QUIET: Duration = Duration::from_millis(700);

/// Type exactly this text into a tab, with no Enter
#[derive(clap::Args)]
struct Send {
    #[command(flatten)]
    target: Target,
    /// The text
    #[arg(allow_hyphen_values = true)]
    text: String,
}

/// Press named keys in a tab
#[derive(clap::Args)]
struct Key {
    #[command(flatten)]
    target: Target,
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
    target: Target,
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
    let pressing = |cx: &Cx, Key { target, keys }: &Key| {
        keys.iter().try_for_each(|key| keyboard::key_name(key).map(drop))?;
        preview(cx, "Press", &keys.join(" "), target)
    };
    vec![
        Command::action(
            "send",
            Access::Ask,
            |cx, args: &Send| preview(cx, "Type", &args.text, &args.target),
            send,
        )
        .secret("text")
        .online()
        .example("repl 'x = 1'"),
        Command::action(
            "run",
            Access::Ask,
            |cx, args: &Run| preview(cx, "Run", &args.text, &args.target),
            run,
        )
        .secret("text")
        .online()
        .example("build 'cargo test'"),
        Command::action("key", Access::Ask, pressing, key)
            .secret("keys")
            .online()
            .example("server C-c"),
    ]
}

fn preview(cx: &Cx, verb: &str, text: &str, target: &Target) -> Result<String> {
    Ok(format!("{verb} {:?} in {}", shorten(text, 2000), Tab::find_live(cx, &target.tab)?.title))
}

fn send(cx: &Cx, Send { target, text }: Send) -> Result<Message> {
    keyboard::type_text(cx, &Tab::find_live(cx, &target.tab)?, &text, Manner::Typed)
        .map(|()| "Typed.".into())
}

fn key(cx: &Cx, Key { target, keys }: Key) -> Result<Message> {
    keyboard::press(cx, &Tab::find_live(cx, &target.tab)?, &keys).map(|()| "Pressed.".into())
}

fn run(cx: &Cx, args: Run) -> Result<Waited> {
    let pattern = args.pattern.as_deref().map(|text| pattern(text, true)).transpose()?;
    let (deadline, id) = (args.patience.deadline()?, Tab::find_live(cx, &args.target.tab)?.id);
    enter(cx, &id, &args.text, !args.no_enter, pattern.as_ref(), deadline)
}

pub(super) fn enter(
    cx: &Cx,
    id: &str,
    text: &str,
    presses_enter: bool,
    pattern: Option<&Regex>,
    deadline: Instant,
) -> Result<Waited> {
    // Calls on one tab take turns, so that each gets its own output.
    let _turn =
        Lock::wait_until(&shell::state_file(cx, id).with_extension("lock"), cx.cancel(), deadline)?;
    let tab = Tab::find_live(cx, id)?;
    let (prompt, mut events) =
        (shell::at_prompt(cx, &tab)?.filter(|_| presses_enter), Events::of(cx, &tab)?);
    if let Some(number) = prompt {
        keyboard::type_text(
            cx,
            &tab,
            text.replace("\r\n", "\n").trim_end_matches('\n'),
            Manner::Entered,
        )?;
        return wait::for_exit(cx, &tab, &mut events, number, pattern, deadline);
    }
    keyboard::type_text(cx, &tab, text, Manner::Pasted)?;
    if presses_enter {
        cx.cancel().sleep(BEFORE_ENTER)?;
        keyboard::press(cx, &Tab::find_live(cx, id)?, &["Enter".to_owned()])?;
    }
    match pattern {
        Some(pattern) => wait::for_text(cx, &tab, &mut events, pattern, deadline),
        None => wait::for_quiet(cx, &tab, &mut events, QUIET, deadline),
    }
}
