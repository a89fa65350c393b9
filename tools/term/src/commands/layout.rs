use dot_tree::{Access, Command, Error, Result};

use super::tabs::{Place, Tabs};
use crate::tab::{Tab, check_title};
use crate::{Config, Cx, shell, tmux};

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
    let opening = |_: &Cx, Open { names, place, .. }: &Open| {
        expect_several(names.len())?;
        names.iter().try_for_each(|name| check_title(name))?;
        place.folder().map(|_| format!("Make the tabs {}", names.join(", ")))
    };
    let arranging = |cx: &Cx, args: &Arrange| {
        Ok(format!(
            "Arrange {}",
            find(cx, &args.tabs)?
                .iter()
                .map(|tab| tab.title.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        ))
    };
    vec![
        Command::action("open-layout", Access::Write, opening, open)
            .example("server tests logs --layout grid"),
        Command::action("arrange", Access::Write, arranging, |cx, Arrange { tabs, layout }| {
            arrange(cx, &find(cx, &tabs)?, layout)
        })
        .example("server tests"),
    ]
}

fn expect_several(count: usize) -> Result<()> {
    if (2..=MOST_TABS).contains(&count) {
        Ok(())
    } else {
        Err(Error::usage("a layout takes 2 to 16 different tabs"))
    }
}

fn find(cx: &Cx, selectors: &[String]) -> Result<Vec<Tab>> {
    let mut tabs: Vec<Tab> = Vec::new();
    for selector in selectors {
        let tab = Tab::find_ours(cx, selector)?;
        tabs.extend(tabs.iter().all(|known| known.id != tab.id).then_some(tab));
    }
    expect_several(tabs.len()).map(|()| tabs)
}

fn open(cx: &Cx, Open { names, layout, place }: Open) -> Result<Tabs> {
    let folder = place.folder()?;
    let tabs: Vec<Tab> =
        names.iter().map(|name| Tab::open(cx, name, &folder)).collect::<Result<_>>()?;
    tabs.iter().try_for_each(|tab| shell::await_start(cx, tab).map(drop))?;
    arrange(cx, &tabs, layout)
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
    Ok(Tabs { tabs: tabs.iter().map(|tab| Tab::find(cx, &tab.id)).collect::<Result<_>>()? })
}
