use dot_tree::{Code, Command, Error, Output, Page, Result, State};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Cx;

const PANEL: &str = "panel";

/// Terminals, and the words after which each takes a command.
const TERMINALS: [(&str, &[&str]); 10] = [
    ("xdg-terminal-exec", &[]),
    ("x-terminal-emulator", &["-e"]),
    ("ghostty", &["-e"]),
    ("kitty", &["--"]),
    ("alacritty", &["-e"]),
    ("foot", &["--"]),
    ("wezterm", &["start", "--"]),
    ("konsole", &["-e"]),
    ("gnome-terminal", &["--"]),
    ("xterm", &["-e"]),
];

/// Runs its arguments. The window then stays for a moment, or after a failure until it is dismissed.
const HOLD: &str =
    r#"trap : INT; if "$@"; then sleep 4; else printf '\nPress Enter to close. '; read -r _; fi"#;

/// Open a terminal on what needs you, as a click on the bar does
///
/// That is the picker, or the panel if the picker would not show it all. The terminal is $TERMINAL, or a usual one. It outlives the bar, and stays open after a failure.
#[derive(clap::Args)]
struct Open;

#[derive(Serialize, JsonSchema)]
struct Opened {
    terminal: String,
}

pub(crate) fn command() -> Command<()> {
    Command::read("open", open).people_only()
}

fn open(cx: &Cx, _: Open) -> Result<Opened> {
    let words = terminal(cx)?;
    let opened = Opened { terminal: words[0].clone() };
    let window = cx.program(&words[0]).args(&words[1..]).args(["/bin/sh", "-c", HOLD, "sh"]);
    window.arg(cx.tool().executable()?).args(destination(cx)?).hosting().detach().map(|()| opened)
}

/// The first remedy, unless the bar counts something that this would not show.
fn destination<'a>(cx: &Cx<'a>) -> Result<Vec<&'a str>> {
    let Some(remedy) = cx.tool().commands().iter().find(|leaf| leaf.remedy) else {
        return Ok(vec![PANEL]);
    };
    let system = cx.tool().system_of(remedy).name;
    let groups = cx.overview()?.document.groups;
    let mut others = groups.iter().filter(|group| group.system.as_deref() != Some(system));
    if others.any(|group| group.count() > 0 || group.state == State::Failed) {
        return Ok(vec![PANEL]);
    }
    Ok(remedy.path().collect())
}

/// The words that start a terminal, up to its command.
fn terminal(cx: &Cx) -> Result<Vec<String>> {
    let chosen = std::env::var("TERMINAL")
        .ok()
        .and_then(|line| shlex::split(&line))
        .filter(|words| !words.is_empty());
    let mut candidates = chosen.into_iter().chain(TERMINALS.map(|(name, _)| vec![name.to_owned()]));
    let none = || Error::new(Code::NotFound, "no terminal was found").hint("set TERMINAL to yours");
    let mut words = candidates.find(|words| cx.find(&words[0]).is_some()).ok_or_else(none)?;
    let known = TERMINALS.iter().find(|(name, _)| words[0].rsplit('/').next() == Some(name));
    words.extend(
        known.map_or(&["-e"][..], |(_, before)| before).iter().map(|word| (*word).to_owned()),
    );
    Ok(words)
}

impl Output for Opened {
    fn show(&self, _: &mut Page) {}
}
