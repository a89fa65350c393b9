use std::fmt;
use std::path::PathBuf;

use dot_tree::{Access, Action, Code, Command, Error, Message, Output, Page, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::Selector;
use crate::tab::{Tab, check_title};
use crate::tmux::{self, SESSION, unformatted};
use crate::{Config, Cx, startup};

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
    selector: Selector,
    /// Its new title
    name: String,
}

/// Show a tab to whoever is attached
#[derive(clap::Args)]
struct Focus {
    #[command(flatten)]
    selector: Selector,
}

/// Close a tab, ending whatever runs in it
#[derive(clap::Args)]
struct Close {
    #[command(flatten)]
    selector: Selector,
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
    vec![
        Command::read("status", status),
        Command::read("tabs", |cx, List| Ok(Tabs { tabs: Tab::all(cx)? })),
        Command::act::<Create>("create-tab", Access::Write).example("server --cwd ~/src/app"),
        Command::act::<Rename>("rename-tab", Access::Write).example("server api"),
        Command::act::<Focus>("focus", Access::Write).example("server"),
        Command::act::<Close>("close-tab", Access::Ask).example("server"),
        Command::read("attach", attach).people_only(),
    ]
}

impl Place {
    /// tmux would quietly start at home instead of in a folder that is not there.
    pub(super) fn folder(&self, cx: &Cx) -> Result<PathBuf> {
        let typed = self.cwd.as_deref().unwrap_or(".");
        let found =
            std::fs::canonicalize(cx.expand_argument(typed)).ok().filter(|folder| folder.is_dir());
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

struct NewTab {
    title: String,
    folder: PathBuf,
}

impl fmt::Display for NewTab {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Make the tab {}", self.title)
    }
}

impl Action<Config> for Create {
    type Target = NewTab;
    type Output = Tab;

    fn prepare(&self, cx: &Cx) -> Result<NewTab> {
        check_title(&self.name)?;
        let folder = self.place.folder(cx)?;
        Tab::expect_room(cx, 1)?;
        Ok(NewTab { title: self.name.clone(), folder })
    }

    fn run(cx: &Cx, NewTab { title, folder }: NewTab) -> Result<Tab> {
        startup::await_start(cx, &Tab::open(cx, &title, &folder)?)
    }
}

struct Renaming {
    tab: Tab,
    title: String,
}

impl fmt::Display for Renaming {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Rename {} to {}", self.tab, self.title)
    }
}

impl Action<Config> for Rename {
    type Target = Renaming;
    type Output = Tab;

    fn prepare(&self, cx: &Cx) -> Result<Renaming> {
        check_title(&self.name)?;
        Ok(Renaming { tab: Tab::find_ours(cx, &self.selector.tab)?, title: self.name.clone() })
    }

    fn run(cx: &Cx, Renaming { tab, title }: Renaming) -> Result<Tab> {
        let tab = tab.still_open(cx)?;
        let pane = tab.pane.id.as_str();
        tmux::run(
            cx,
            &[
                &["set-option", "-p", "-t", pane, "--", "@dot-title", &title],
                &["set-option", "-pu", "-t", pane, "@dot-preset"],
                &["rename-window", "-t", pane, "--", &unformatted(&title)],
            ],
        )?;
        Ok(Tab { title, ..tab })
    }
}

struct Focusing(Tab);

impl fmt::Display for Focusing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Show {}", self.0.title)
    }
}

impl Action<Config> for Focus {
    type Target = Focusing;
    type Output = Tab;

    fn prepare(&self, cx: &Cx) -> Result<Focusing> {
        Tab::find(cx, &self.selector.tab).map(Focusing)
    }

    fn run(cx: &Cx, Focusing(tab): Focusing) -> Result<Tab> {
        let pane = tab.still_open(cx)?.pane.id;
        tmux::run(cx, &[&["select-window", "-t", &pane], &["select-pane", "-t", &pane]])?;
        tab.still_open(cx)
    }
}

struct Closing(Tab);

impl fmt::Display for Closing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Close {}, which is running {}", self.0, self.0.command)
    }
}

impl Action<Config> for Close {
    type Target = Closing;
    type Output = Message;

    fn prepare(&self, cx: &Cx) -> Result<Closing> {
        Tab::find_ours(cx, &self.selector.tab).map(Closing)
    }

    fn run(cx: &Cx, Closing(tab): Closing) -> Result<Message> {
        tab.still_open(cx)?.close(cx)?;
        Ok(format!("Closed {}.", tab.title).into())
    }
}

fn attach(cx: &Cx, _: Attach) -> Result<Tabs> {
    if !cx.attended() {
        return Err(Error::new(Code::NeedsYou, "attaching needs a terminal"));
    }
    if Tab::all(cx)?.iter().all(|tab| tab.shell.is_empty()) {
        return Err(Error::new(Code::NotFound, "there are no tabs yet")
            .hint(format!("`{} term create-tab NAME` makes one", cx.tool().name)));
    }
    tmux::script(cx, &[&["attach-session", "-t", &format!("={SESSION}")]])?.attended("").run()?;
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
