use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use dot_tree::text::redact;
use dot_tree::{Access, Action, Code, Command, Error, Line, Lock, Output, Page, Result, Tone};
use schemars::JsonSchema;
use serde::Serialize;

use super::Patience;
use super::input::Entry;
use super::tabs::Place;
use crate::shell::{self, State};
use crate::tab::Tab;
use crate::wait::Waited;
use crate::{Config, Cx, line, startup, tmux};

/// How many tabs of presets that have finished are kept to be read.
const FINISHED_KEPT: usize = 8;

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
    let names = |cx: &Cx| Ok(cx.config.presets.keys().cloned().collect());
    vec![
        Command::read("presets", list),
        Command::act::<Run>("preset-run", Access::Write)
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

struct PresetRun {
    name: String,
    command: String,
    folder: PathBuf,
    timeout: Duration,
}

impl fmt::Display for PresetRun {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Run `{}`", redact(&self.command))
    }
}

impl Action<Config> for Run {
    type Target = PresetRun;
    type Output = Ran;

    fn prepare(&self, cx: &Cx) -> Result<PresetRun> {
        Ok(PresetRun {
            folder: self.place.folder(cx)?,
            command: command(cx, &self.name)?.to_owned(),
            name: self.name.clone(),
            timeout: self.patience.limit(cx)?,
        })
    }

    fn run(cx: &Cx, preset: PresetRun) -> Result<Ran> {
        let started = Instant::now();
        close_old_tabs(cx)?;
        // Always a new tab: an old one may have an environment that someone else has changed.
        let tab = Tab::open(cx, &free_title(cx, &preset.name)?, &preset.folder)?;
        tmux::run(cx, &[&["set-option", "-p", "-t", &tab.pane.id, "@dot-preset", "1"]])?;
        let entry = Entry {
            tab: startup::await_start(cx, &tab)?,
            text: preset.command,
            presses_enter: true,
            pattern: None,
            timeout: preset.timeout.saturating_sub(started.elapsed()),
        };
        Ok(Ran { waited: entry.run(cx)?, tab: entry.tab })
    }
}

fn free_title(cx: &Cx, name: &str) -> Result<String> {
    let tabs = Tab::all(cx)?;
    let mut title = name.to_owned();
    let mut number = 1;
    while tabs.iter().any(|tab| tab.title.eq_ignore_ascii_case(&title)) {
        number += 1;
        title = format!("{name}-{number}");
    }
    Ok(title)
}

/// Makes room for one more among the tabs of finished presets.
fn close_old_tabs(cx: &Cx) -> Result<()> {
    let mut finished = Tab::all(cx)?;
    finished.retain(|tab| is_finished(cx, tab));
    let excess = (finished.len() + 1).saturating_sub(FINISHED_KEPT);
    for tab in &finished[..excess] {
        let now = Instant::now();
        let Ok(_turn) = Lock::wait_until(&shell::turn_file(cx, &tab.id), cx.cancel(), now) else {
            continue;
        };
        let is_unused =
            line::before_cursor(cx, tab).is_ok_and(|text| !line::is_half_typed(tab, &text));
        if is_unused && is_finished(cx, tab) {
            // Another run may have closed it first.
            let _ = tab.close(cx);
        }
    }
    Ok(())
}

/// Its preset has ended and left no job, and nothing else has been run in it.
fn is_finished(cx: &Cx, tab: &Tab) -> bool {
    let is_idle = || matches!(State::of(cx, tab), State::AtPrompt { prompts: 2, jobs: 0 });
    tab.pane.is_for_preset && !tab.active && (tab.dead || is_idle())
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
