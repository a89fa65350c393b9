//! From an installed binary to a finished desktop, and back.

mod bars;
mod bootstrap;
pub(crate) mod checkups;
mod late_config;
mod shell;
mod timers;

use clap::ValueEnum;
use dot_tree::{Access, Change, Command, Error, Progress, Record, Result, Step, Switch};
use serde_json::json;

use crate::Cx;
use crate::install::agents::Agent;
use crate::install::{self, Before, Content, Edit, Piece};

/// One thing to set up.
struct Part {
    id: &'static str,
    title: &'static str,
    /// None where it does not apply to this machine.
    pieces: fn(&Cx) -> Result<Vec<Piece>>,
}

const CONFIG: &str = "config";

const PARTS: [Part; 6] = [
    Part { id: CONFIG, title: "a first config", pieces: first_config },
    Part { id: "environment", title: "PATH for unattended runs", pieces: environment },
    Part { id: "completions", title: "shell completions", pieces: shell::completions },
    Part { id: "man", title: "man pages", pieces: shell::man_pages },
    Part { id: timers::CHECKS, title: "a timer for checks", pieces: timers::checks },
    Part { id: timers::UNATTENDED, title: "a timer for a nightly run", pieces: timers::unattended },
];
const BARS: [Part; 5] = [
    Part { id: "waybar", title: "waybar", pieces: bars::waybar },
    Part { id: "omarchy", title: "Omarchy's bar", pieces: bars::omarchy },
    Part { id: "i3blocks", title: "i3blocks", pieces: bars::i3blocks },
    Part { id: "tmux", title: "tmux's status line", pieces: bars::tmux },
    Part { id: "footer", title: "OpenCode's footer", pieces: bars::opencode },
];

/// Set up completions, man pages, timers, bars, agents and a first config
///
/// It only adds to files, and remembers what it added.
#[derive(clap::Args)]
struct Setup {
    /// Only these parts, such as `completions`, `unattended` or `codex`
    #[arg(value_name = "PART")]
    parts: Vec<String>,
    /// Take away exactly what was added
    #[arg(long)]
    remove: bool,
    /// Set a new machine up from a dotfiles repo: clone it, link it, and install the wanted packages
    #[arg(long, value_name = "URL", conflicts_with_all = ["parts", "remove"])]
    from: Option<String>,
}

pub(crate) fn command() -> Command<()> {
    let parts = |cx: &Cx| Ok(ids(cx).map(str::to_owned).collect());
    Command::change::<Setup>("setup", Access::Write)
        .people_only()
        .suggest("parts", parts)
        .example("--check")
        .example("unattended")
        .example("--from git@example.org:me/dotfiles.git")
        .example("--remove")
}

fn ids(cx: &Cx) -> impl Iterator<Item = &'static str> {
    let switches = cx.tool().systems().iter().flat_map(|system| &system.switches);
    PARTS
        .iter()
        .chain(&BARS)
        .map(|part| part.id)
        .chain(switches.map(|switch| switch.key))
        .chain(Agent::value_variants().iter().map(|agent| agent.names().0))
}

impl Change<()> for Setup {
    type Work = Edit;
    type Undo = Before;

    fn plan(&self, cx: &Cx) -> Result<Vec<Step<Edit>>> {
        if let Some(url) = &self.from {
            return bootstrap::plan(cx, url);
        }
        if let Some(unknown) =
            self.parts.iter().find(|name| ids(cx).all(|id| !id.eq_ignore_ascii_case(name)))
        {
            return Err(
                Error::usage(format!("there is no part `{unknown}`")).suggest(unknown, ids(cx))
            );
        }
        let mut steps = Vec::new();
        for part in PARTS.iter().chain(&BARS).filter(|part| self.covers(part.id)) {
            steps.extend(self.step(cx, part.id, part.title, || (part.pieces)(cx))?);
        }
        for system in cx.tool().systems() {
            for switch in system.switches.iter().filter(|switch| self.covers(switch.key)) {
                steps.extend(self.switch(cx, system.name, switch)?);
            }
        }
        for agent in Agent::value_variants().iter().filter(|agent| self.covers(agent.names().0)) {
            let wanted = agent.is_found(cx) || !self.parts.is_empty();
            steps.extend(self.step(cx, agent.names().0, agent.names().1, || {
                if wanted { agent.pieces(cx) } else { Ok(Vec::new()) }
            })?);
        }
        if self.remove {
            steps.reverse();
        }
        Ok(steps)
    }

    fn apply(cx: &Cx, step: &Step<Edit>, progress: &Progress<Before>) -> Result<()> {
        if let Some(url) = cx.call().params.get("from").and_then(|url| url.as_str()) {
            return bootstrap::apply(cx, url, &step.id, progress);
        }
        match step.id.as_str() {
            timers::CHECKS | timers::UNATTENDED => timers::switch(
                cx,
                &step.id,
                step.tasks.iter().any(|task| task.work.adds()),
                progress,
                || install::apply(cx, step, progress),
            ),
            _ => install::apply(cx, step, progress),
        }
    }

    fn undo(cx: &Cx, id: &str, records: Vec<Record<Before>>) -> Result<Step<Edit>> {
        install::undo(cx, id, records)
    }

    fn nothing_to_do(&self, _: &Cx, steps: &[&Step<Edit>]) -> String {
        match (self.remove, steps) {
            (true, _) => "Nothing is set up",
            (false, []) => "There is nothing to add that to on this machine",
            (false, _) => "Everything is set up",
        }
        .to_owned()
    }
}

impl Setup {
    fn covers(&self, id: &str) -> bool {
        self.parts.is_empty() || self.parts.iter().any(|name| name.eq_ignore_ascii_case(id))
    }

    /// The step that turns a setting on. Unless it is named, a choice that the person has made stands.
    fn switch(&self, cx: &Cx, system: &str, switch: &Switch) -> Result<Option<Step<Edit>>> {
        let path = vec![system.to_owned(), switch.key.to_owned()];
        let content = Content::TomlKey { path, value: json!(true) };
        let piece = Piece { file: cx.dirs().config_file.clone(), content };
        let step = self.step(cx, switch.key, switch.title, || Ok(vec![piece]))?;
        let step = step.filter(|step| step.problem.is_none() || step.named || self.remove);
        Ok(step.map(|step| Step { ticked: self.remove, ..step }))
    }

    /// `None` for a part that does not apply here.
    fn step(
        &self,
        cx: &Cx,
        id: &str,
        title: &str,
        pieces: impl FnOnce() -> Result<Vec<Piece>>,
    ) -> Result<Option<Step<Edit>>> {
        let step = match if self.remove { Ok(Vec::new()) } else { pieces() } {
            Ok(pieces) if pieces.is_empty() && !self.remove => return Ok(None),
            Ok(pieces) => install::step(cx, id, title, pieces)?,
            Err(problem) => Step { problem: Some(problem), ..Step::new(id, title, Vec::new()) },
        };
        let ticked = self.remove || id != timers::UNATTENDED || install::is_placed(cx, id)?;
        Ok(Some(Step {
            ticked,
            named: !self.parts.is_empty(),
            retry: Some(json!({"parts": [id], "remove": self.remove})),
            ..step
        }))
    }
}

fn whole(file: impl Into<std::path::PathBuf>, text: String) -> Piece {
    Piece { file: file.into(), content: Content::Whole(text) }
}

fn first_config(cx: &Cx) -> Result<Vec<Piece>> {
    if cx.dirs().config_file.exists() {
        return late_config::pieces(cx, || first_config_text(cx));
    }
    Ok(vec![whole(&cx.dirs().config_file, first_config_text(cx)?)])
}

fn first_config_text(cx: &Cx) -> Result<String> {
    let sections = cx
        .tool()
        .systems()
        .iter()
        .filter_map(|system| system.first_config)
        .map(|section| section(cx));
    let head = format!(
        "# `{} config show` lists every setting.\n\n# quiet_hours = \"22:00-07:00\"\n",
        cx.tool().name
    );
    Ok([Ok(head)].into_iter().chain(sections).collect::<Result<Vec<_>>>()?.join("\n"))
}

fn environment(cx: &Cx) -> Result<Vec<Piece>> {
    let (file, text) = cx.environment_record();
    Ok(vec![whole(file, text)])
}
