use std::path::PathBuf;

use dot_tree::{Access, Code, Command, Error, Message, Output, Page, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::Target;
use crate::tab::{Tab, check_title};
use crate::tmux::{self, SESSION, unformatted};
use crate::{Config, Cx, shell};

/// Show whether the terminal server is running, and how many tabs it has
#[derive(clap::Args)]
struct Status;

/// List the tabs
#[derive(clap::Args)]
struct List;

/// Make a tab, and return once its shell is ready
#[derive(clap::Args)]
struct Create {
    /// Its title
    name: String,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
pub(super) struct Place {
    /// The folder to start in; by default, the current one
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<String>,
}

/// Give a tab another title
#[derive(clap::Args)]
struct Rename {
    #[command(flatten)]
    target: Target,
    /// Its new title
    name: String,
}

/// Show a tab to whoever is attached
#[derive(clap::Args)]
struct Focus {
    #[command(flatten)]
    target: Target,
}

/// Close a tab, ending whatever runs in it
#[derive(clap::Args)]
struct Close {
    #[command(flatten)]
    target: Target,
}

/// Watch the tabs in this terminal; Ctrl-b d leaves them running
#[derive(clap::Args)]
struct Attach;

#[derive(Serialize, JsonSchema)]
struct Server {
    running: bool,
    /// `private`, or the `server` of the config.
    server: String,
    tabs: usize,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Tabs {
    pub(super) tabs: Vec<Tab>,
}

pub(super) fn commands() -> Vec<Command<Config>> {
    let creating = |_: &Cx, args: &Create| {
        check_title(&args.name)
            .and(args.place.folder())
            .map(|_| format!("Make the tab {}", args.name))
    };
    let renaming = |cx: &Cx, args: &Rename| {
        check_title(&args.name)
            .and(Tab::find_ours(cx, &args.target.tab))
            .map(|tab| format!("Rename {} to {}", tab.title, args.name))
    };
    let focusing =
        |cx: &Cx, args: &Focus| Ok(format!("Show {}", Tab::find(cx, &args.target.tab)?.title));
    let closing = |cx: &Cx, args: &Close| {
        Tab::find_ours(cx, &args.target.tab)
            .map(|tab| format!("Close {}, which is running {}", tab.title, tab.command))
    };
    vec![
        Command::read("status", status),
        Command::read("tabs", |cx, List| Ok(Tabs { tabs: Tab::all(cx)? })),
        Command::action("create-tab", Access::Write, creating, create)
            .example("server --cwd ~/src/app"),
        Command::action("rename-tab", Access::Write, renaming, rename).example("server api"),
        Command::action("focus", Access::Write, focusing, focus).example("server"),
        Command::action("close-tab", Access::Ask, closing, close).example("server"),
        Command::read("attach", attach).people_only(),
    ]
}

impl Place {
    /// tmux would quietly start at home instead of in a folder that is not there.
    pub(super) fn folder(&self) -> Result<PathBuf> {
        let typed = shellexpand::tilde(self.cwd.as_deref().unwrap_or("."));
        let found = std::fs::canonicalize(typed.as_ref()).ok().filter(|folder| folder.is_dir());
        found.ok_or_else(|| Error::new(Code::NotFound, format!("there is no folder `{typed}`")))
    }
}

fn status(cx: &Cx, _: Status) -> Result<Server> {
    let tabs = Tab::all(cx)?.len();
    Ok(Server {
        running: tabs > 0,
        server: cx.config.server.clone().unwrap_or_else(|| "private".to_owned()),
        tabs,
    })
}

fn create(cx: &Cx, Create { name, place }: Create) -> Result<Tab> {
    shell::await_start(cx, &Tab::open(cx, &name, &place.folder()?)?)
}

fn rename(cx: &Cx, Rename { target, name }: Rename) -> Result<Tab> {
    let tab = Tab::find_ours(cx, &target.tab)?;
    tmux::run(
        cx,
        &[
            &["set-option", "-p", "-t", &tab.pane.id, "--", "@dot-title", &name],
            &["rename-window", "-t", &tab.pane.id, "--", &unformatted(&name)],
        ],
    )?;
    Ok(Tab { title: name, ..tab })
}

fn focus(cx: &Cx, Focus { target }: Focus) -> Result<Tab> {
    let tab = Tab::find(cx, &target.tab)?;
    tmux::run(cx, &[&["select-window", "-t", &tab.pane.id], &["select-pane", "-t", &tab.pane.id]])?;
    Tab::find(cx, &tab.id)
}

fn close(cx: &Cx, Close { target }: Close) -> Result<Message> {
    let tab = Tab::find_ours(cx, &target.tab)?;
    tmux::run(cx, &[&["kill-pane", "-t", &tab.pane.id]])?;
    let state = shell::state_file(cx, &tab.id);
    let _ = [state.with_extension("lock"), state].map(std::fs::remove_file);
    Ok(format!("Closed {}.", tab.title).into())
}

fn attach(cx: &Cx, _: Attach) -> Result<Tabs> {
    if !cx.attended() {
        return Err(Error::new(Code::NeedsYou, "attaching needs a terminal"));
    }
    if Tab::all(cx)?.iter().all(|tab| tab.shell.is_empty()) {
        return Err(Error::new(Code::NotFound, "there are no tabs yet")
            .hint(format!("`{} term create-tab NAME` makes one", cx.tool().name)));
    }
    tmux::script(cx, &[&["attach-session", "-t", &format!("={SESSION}")]]).attended("").run()?;
    Ok(Tabs { tabs: Tab::all(cx)? })
}

impl Output for Server {
    fn show(&self, page: &mut Page) {
        let tabs = dot_tree::text::counted(self.tabs, "tab", "tabs");
        page.line(if self.running {
            format!("The {} server has {tabs}.", self.server)
        } else {
            "No server is running; the first tab starts one.".to_owned()
        });
    }
}

impl Output for Tabs {
    fn show(&self, page: &mut Page) {
        if self.tabs.is_empty() {
            page.line("No tabs.");
        }
        page.table(self.tabs.iter().map(Tab::row));
    }
}
