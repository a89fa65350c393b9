use dot_tree::text::redact;
use dot_tree::{Access, Code, Command, Error, Line, Output, Page, Result, Tone};
use schemars::JsonSchema;
use serde::Serialize;

use super::tabs::Place;
use super::{Patience, input};
use crate::tab::Tab;
use crate::wait::Waited;
use crate::{Config, Cx, shell};

/// List the commands that the config lets agents run by name
#[derive(clap::Args)]
struct List;

/// Run a preset in a new tab, and return its output
#[derive(clap::Args)]
struct Run {
    /// The preset
    name: String,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    patience: Patience,
}

#[derive(Serialize, JsonSchema)]
struct Presets {
    presets: Vec<Preset>,
}

#[derive(Serialize, JsonSchema)]
struct Preset {
    name: String,
    command: String,
}

#[derive(Serialize, JsonSchema)]
struct Ran {
    tab: Tab,
    #[serde(flatten)]
    waited: Waited,
}

pub(super) fn commands() -> Vec<Command<Config>> {
    let list = |cx: &Cx, List| {
        let preset = |(name, command): (&String, &String)| Preset {
            name: name.clone(),
            command: redact(command).into(),
        };
        Ok(Presets { presets: cx.config.presets.iter().map(preset).collect() })
    };
    let preview = |cx: &Cx, args: &Run| {
        args.place
            .folder()
            .and(command(cx, &args.name))
            .map(|command| format!("Run `{}`", redact(command)))
    };
    let names = |cx: &Cx| Ok(cx.config.presets.keys().cloned().collect());
    vec![
        Command::read("presets", list),
        Command::action("preset-run", Access::Write, preview, run)
            .raise("cwd", Access::Ask)
            .online()
            .suggest("name", names)
            .example("test"),
    ]
}

fn command<'a>(cx: &Cx<'a>, name: &str) -> Result<&'a str> {
    let presets = &cx.config.presets;
    let found = presets
        .get(name)
        .or_else(|| Some(presets.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?.1));
    let unknown = || {
        Error::new(Code::NotFound, format!("there is no preset `{name}`"))
            .hint("they are under [term.presets] in the config")
    };
    found
        .map(String::as_str)
        .ok_or_else(|| unknown().suggest(name, presets.keys().map(String::as_str)))
}

/// Always a new tab: an old one may hold half a line, or a changed environment, that someone else typed.
fn run(cx: &Cx, Run { name, place, patience }: Run) -> Result<Ran> {
    let (command, deadline, tabs) = (command(cx, &name)?, patience.deadline()?, Tab::all(cx)?);
    let mut titles =
        [name.clone()].into_iter().chain((2..).map(|number| format!("{name}-{number}")));
    let title = titles
        .find(|title| tabs.iter().all(|tab| !tab.title.eq_ignore_ascii_case(title)))
        .unwrap_or_default();
    let tab = shell::await_start(cx, &Tab::open(cx, &title, &place.folder()?)?)?;
    Ok(Ran { waited: input::enter(cx, &tab.id, command, true, None, deadline)?, tab })
}

impl Output for Presets {
    fn show(&self, page: &mut Page) {
        if self.presets.is_empty() {
            page.line("No presets; add some under [term.presets] in the config.");
        }
        page.table(self.presets.iter().map(|preset| {
            vec![Line::new(Tone::Strong, &preset.name), Line::from(&preset.command)]
        }));
    }
}

impl Output for Ran {
    fn show(&self, page: &mut Page) {
        self.waited.show(page);
        page.line(Line::new(Tone::Faint, format!("In the tab {}.", self.tab.title)));
    }

    fn failure(&self) -> Option<Error> {
        self.waited.failure()
    }
}
