//! `ui …`: driving a panel from a shell. These commands also declare the panel's `ui.*` methods.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use dot_tree::{
    Access, Code, Command, Dirs, Error, Leaf, Message, Output, Page, Result, System, Tool,
};
use ratatui::layout::Size;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Cx;
use crate::control::client::{Client, Connect};

const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(5);

/// Start a panel with no terminal, for the other `ui` commands to drive
#[derive(clap::Args)]
struct Open {
    /// Its columns and rows, unless one is open already
    #[arg(long, default_value = "100x30", value_parser = size)]
    size: Size,
}

/// Describe the panel as an outline, in which each control has a ref that stays its own
#[derive(clap::Args)]
pub(super) struct Snapshot {
    #[command(flatten)]
    connect: Connect,
}

/// Click a control of the panel
///
/// Whatever this runs is an agent's call, and it cannot answer a question.
#[derive(clap::Args)]
pub(super) struct Click {
    /// Its ref, such as `e4`, or text that only it has
    #[arg(id = "ref", value_name = "REF")]
    pub(super) target: String,
    #[command(flatten)]
    connect: Connect,
}

/// Put text in a field of the panel, in place of what is there
#[derive(clap::Args)]
pub(super) struct Fill {
    /// The field's ref
    #[arg(id = "ref", value_name = "REF")]
    pub(super) target: String,
    /// The text
    pub(super) text: String,
    #[command(flatten)]
    connect: Connect,
}

/// Press a key in the panel
#[derive(clap::Args)]
pub(super) struct Press {
    /// A character, or a name such as `Enter`, `Escape`, `Down` or `ctrl+c`
    pub(super) key: String,
    #[command(flatten)]
    connect: Connect,
}

/// Wait until the panel has some text; with none given, until it has nothing running
#[derive(clap::Args)]
pub(super) struct Wait {
    /// The text
    pub(super) text: Option<String>,
    /// Wait for the text to go
    #[arg(long, requires = "text")]
    pub(super) gone: bool,
    /// How long to wait at most
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u64).range(..=50))]
    pub(super) timeout: u64,
    #[command(flatten)]
    connect: Connect,
}

/// Take a picture of the panel, as text and as SVG
#[derive(clap::Args)]
pub(super) struct Screenshot {
    /// Draw each control's ref on it
    #[arg(long)]
    pub(super) annotate: bool,
    /// Print the SVG, and not the text
    #[arg(long)]
    svg: bool,
    #[command(flatten)]
    connect: Connect,
}

/// Close the panel
#[derive(clap::Args)]
struct Close {
    #[command(flatten)]
    connect: Connect,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Outline {
    /// The tab that is open.
    pub(super) tab: String,
    /// A call that was made from the panel has not ended.
    pub(super) running: bool,
    /// A line for each control and each piece of text.
    pub(super) outline: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Picture {
    pub(super) text: String,
    pub(super) svg: String,
    #[serde(skip)]
    pub(super) as_svg: bool,
}

#[derive(Serialize, JsonSchema)]
struct Opened {
    port: u16,
}

pub(crate) fn system() -> System<()> {
    fn act<A: clap::Args + 'static, O: Output>(
        name: &str,
        run: fn(&Cx, A) -> Result<O>,
    ) -> Command<()> {
        let preview = |cx: &Cx, _: &A| {
            Ok(format!("Send `{}` to the panel", cx.tool().command_line(cx.call())))
        };
        // What it makes the panel run is recorded there.
        Command::action(name, Access::Write, preview, run).unrecorded().despite_broken_config()
    }
    let commands = [
        act("open", open),
        Command::read("snapshot", |cx, args: Snapshot| send::<Outline>(cx, &args.connect)),
        act("click", |cx, args: Click| send::<Outline>(cx, &args.connect)).example("e4"),
        act("fill", |cx, args: Fill| send::<Outline>(cx, &args.connect))
            .example("e9 'history --limit 3'"),
        act("press", |cx, args: Press| send::<Outline>(cx, &args.connect)).example("Enter"),
        Command::read("wait", |cx, args: Wait| send::<Outline>(cx, &args.connect))
            .example("'in history'"),
        Command::read("screenshot", |cx, args: Screenshot| {
            send(cx, &args.connect).map(|picture| Picture { as_svg: args.svg, ..picture })
        }),
        act("close", close),
    ];
    commands
        .into_iter()
        .fold(System::new("ui", "Drive the panel from a script"), |system, command| {
            system.command(command.people_only())
        })
}

/// The commands that an agent gets as tools when it is connected to a panel.
pub(crate) fn methods(tool: &Tool) -> impl Iterator<Item = &Leaf> {
    tool.commands()
        .iter()
        .filter(|leaf| super::METHODS.contains(&leaf.id.as_str()) && leaf.id != "ui.close")
}

/// Holds the port of the panel that `ui open` started.
pub(super) fn port_file(dirs: &Dirs) -> PathBuf {
    dirs.state("control/ui.port")
}

pub(super) fn size(text: &str) -> Result<Size, String> {
    let part = |text: &str| text.trim().parse().ok().filter(|number| (8..=500).contains(number));
    let size = text
        .split_once(['x', 'X'])
        .and_then(|(width, height)| Some(Size::new(part(width)?, part(height)?)));
    size.ok_or_else(|| "write it like 100x30, with each from 8 to 500".to_owned())
}

/// The panel that `ui open` started, if it is still there.
fn opened(cx: &Cx) -> Option<(u16, Client)> {
    let port = std::fs::read_to_string(port_file(cx.dirs())).ok()?.parse().ok()?;
    Some((port, Client::to(cx.tool(), port).ok()?))
}

fn open(cx: &Cx, Open { size }: Open) -> Result<Opened> {
    let _alone = dot_tree::Lock::wait_for(&cx.dirs().state("locks/ui"), cx.cancel())?;
    if opened(cx).is_none() {
        cx.start_self(&["panel", "--control=0", &format!("--headless={size}")]);
    }
    let (port, panel) = until(cx, "the panel did not start", || opened(cx))?;
    panel.ask::<Value>("ui.wait", json!({"timeout": 50})).map(|_| Opened { port })
}

fn close(cx: &Cx, Close { connect }: Close) -> Result<Message> {
    let port = connect.connect.or_else(|| Some(opened(cx)?.0));
    send::<Value>(cx, &connect)?;
    until(cx, "the panel will close when its call has ended", || {
        port.is_none_or(|port| Client::to(cx.tool(), port).is_err()).then_some("Closed.".into())
    })
}

fn until<T>(cx: &Cx, complaint: &str, mut found: impl FnMut() -> Option<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        match found() {
            Some(found) => return Ok(found),
            None if started.elapsed() > PATIENCE => {
                return Err(Error::new(Code::Timeout, complaint));
            }
            None => cx.cancel().sleep(POLL)?,
        }
    }
}

/// Makes this same call on the panel.
fn send<T: DeserializeOwned>(cx: &Cx, connect: &Connect) -> Result<T> {
    let none = || {
        Error::new(Code::NotFound, "no panel is open")
            .hint(format!("run `{} ui open`, or name one with `--connect PORT`", cx.tool().name))
    };
    let panel = connect.client(cx.tool())?.or_else(|| Some(opened(cx)?.1)).ok_or_else(none)?;
    panel.ask(&cx.call().command, cx.call().params.clone().into())
}

impl Output for Outline {
    fn show(&self, page: &mut Page) {
        page.verbatim(&self.outline);
    }
}

impl Output for Picture {
    fn show(&self, page: &mut Page) {
        page.verbatim(if self.as_svg { &self.svg } else { &self.text });
    }
}

impl Output for Opened {
    fn show(&self, page: &mut Page) {
        page.line(format!("A panel is on control port {}.", self.port));
    }
}
