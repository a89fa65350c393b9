use std::fmt;
use std::path::PathBuf;

use dot_tree::{Access, Action, Command, Error, Result};

use super::tabs::{Place, Tabs};
use crate::tab::{Tab, check_title};
use crate::{Config, Cx, startup, tmux};

const MOST_TABS: usize = 16;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Layout {
    Horizontal,
    Vertical,
    Grid,
}

/// Make two or more tabs that share one window
#[derive(clap::Args)]
struct Open {
    /// Their titles
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    /// Side by side, one above another, or tiled
    #[arg(long, default_value = "horizontal", ignore_case = true)]
    layout: Layout,
    #[command(flatten)]
    place: Place,
}

/// Put two or more tabs into one window
#[derive(clap::Args)]
struct Arrange {
    /// The tabs, in order
    #[arg(required = true, value_name = "TAB")]
    tabs: Vec<String>,
    /// Side by side, one above another, or tiled
    #[arg(long, default_value = "horizontal", ignore_case = true)]
    layout: Layout,
}

pub(super) fn commands() -> Vec<Command<Config>> {
    vec![
        Command::act::<Open>("open-layout", Access::Write)
            .example("server tests logs --layout grid"),
        Command::act::<Arrange>("arrange", Access::Write).example("server tests"),
    ]
}

struct NewTabs {
    titles: Vec<String>,
    folder: PathBuf,
    layout: Layout,
}

impl fmt::Display for NewTabs {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Make the tabs {}", self.titles.join(", "))
    }
}

impl Action<Config> for Open {
    type Target = NewTabs;
    type Output = Tabs;

    fn prepare(&self, cx: &Cx) -> Result<NewTabs> {
        expect_several(self.names.len())?;
        for name in &self.names {
            check_title(name)?;
        }
        let folder = self.place.folder(cx)?;
        Tab::expect_room(cx, self.names.len())?;
        Ok(NewTabs { titles: self.names.clone(), folder, layout: self.layout })
    }

    fn run(cx: &Cx, NewTabs { titles, folder, layout }: NewTabs) -> Result<Tabs> {
        let tabs: Vec<Tab> =
            titles.iter().map(|title| Tab::open(cx, title, &folder)).collect::<Result<_>>()?;
        for tab in &tabs {
            startup::await_start(cx, tab)?;
        }
        arrange(cx, &tabs, layout)
    }
}

struct Arrangement {
    tabs: Vec<Tab>,
    layout: Layout,
}

impl fmt::Display for Arrangement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let titles: Vec<&str> = self.tabs.iter().map(|tab| tab.title.as_str()).collect();
        write!(out, "Arrange {}", titles.join(", "))
    }
}

impl Action<Config> for Arrange {
    type Target = Arrangement;
    type Output = Tabs;

    fn prepare(&self, cx: &Cx) -> Result<Arrangement> {
        let mut tabs: Vec<Tab> = Vec::new();
        for selector in &self.tabs {
            let tab = Tab::find_ours(cx, selector)?;
            if tabs.iter().all(|known| known.id != tab.id) {
                tabs.push(tab);
            }
        }
        expect_several(tabs.len())?;
        Ok(Arrangement { tabs, layout: self.layout })
    }

    fn run(cx: &Cx, Arrangement { tabs, layout }: Arrangement) -> Result<Tabs> {
        let tabs: Vec<Tab> = tabs.iter().map(|tab| tab.still_open(cx)).collect::<Result<_>>()?;
        for tab in tabs.iter().filter(|tab| tab.pane.is_for_preset) {
            tmux::run(cx, &[&["set-option", "-pu", "-t", &tab.pane.id, "@dot-preset"]])?;
        }
        arrange(cx, &tabs, layout)
    }
}

fn expect_several(count: usize) -> Result<()> {
    if (2..=MOST_TABS).contains(&count) {
        Ok(())
    } else {
        Err(Error::usage("a layout takes 2 to 16 different tabs"))
    }
}

fn arrange(cx: &Cx, tabs: &[Tab], layout: Layout) -> Result<Tabs> {
    let first = tabs[0].pane.id.as_str();
    // Out of any window that it shares, which is an error for one that is alone.
    let _ = tmux::run(
        cx,
        &[&[
            "break-pane",
            "-d",
            "-s",
            first,
            "-t",
            &format!("{}:", tabs[0].pane.session),
            "-n",
            &tmux::unformatted(&tabs[0].title),
        ]],
    );
    for pair in tabs.windows(2) {
        // Tiling as they arrive leaves room for the next.
        tmux::run(
            cx,
            &[
                &["join-pane", "-d", "-s", &pair[1].pane.id, "-t", &pair[0].pane.id],
                &["select-layout", "-t", first, "tiled"],
            ],
        )?;
    }
    let name = match layout {
        Layout::Horizontal => "even-horizontal",
        Layout::Vertical => "even-vertical",
        Layout::Grid => "tiled",
    };
    let titled = [("pane-border-status", "top"), ("pane-border-format", " #{@dot-title} ")]
        .map(|(option, value)| ["set-option", "-w", "-t", first, option, value]);
    tmux::run(cx, &[&titled[0], &titled[1], &["select-layout", "-t", first, name]])?;
    Ok(Tabs { tabs: tabs.iter().map(|tab| tab.still_open(cx)).collect::<Result<_>>()? })
}
