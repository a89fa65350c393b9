//! The commands, by what they do to a tab.

mod input;
mod layout;
mod looking;
mod presets;
mod tabs;

use std::time::{Duration, Instant};

use dot_tree::{Command, Error, Result};
use regex_lite::Regex;

use crate::tab::Tab;
use crate::{Config, Cx};

pub(crate) fn all() -> impl Iterator<Item = Command<Config>> {
    let titles = |cx: &Cx| Ok(Tab::all(cx)?.into_iter().map(|tab| tab.title).collect());
    let commands = [
        tabs::commands(),
        layout::commands(),
        looking::commands(),
        input::commands(),
        presets::commands(),
    ];
    commands.into_iter().flatten().map(move |command| command.suggest("tab", titles))
}

#[derive(clap::Args)]
struct Target {
    /// The tab: `active`, its PTY id, its id, or its whole title
    tab: String,
}

#[derive(clap::Args)]
struct Patience {
    /// How long to wait at most, in seconds
    #[arg(long, value_name = "SECONDS", default_value_t = 30.0)]
    timeout: f64,
}

impl Patience {
    fn deadline(&self) -> Result<Instant> {
        Ok(Instant::now() + seconds("timeout", self.timeout)?)
    }
}

fn seconds(name: &str, seconds: f64) -> Result<Duration> {
    const A_DAY: f64 = 86_400.0;
    (0.0..=A_DAY)
        .contains(&seconds)
        .then(|| Duration::from_secs_f64(seconds))
        .ok_or_else(|| Error::usage(format!("`{name}` must be between 0 and 86400 seconds")))
}

/// `^` and `$` mean the ends of a line.
fn pattern(text: &str, is_regex: bool) -> Result<Regex> {
    // The screen has no spaces at the end of a line, though a prompt does.
    let source = if is_regex {
        text.to_owned()
    } else {
        regex_lite::escape(text.trim_end()) + if text.ends_with(' ') { "(?: |$)" } else { "" }
    };
    if text.trim().is_empty() {
        return Err(Error::usage("there is no text to wait for"));
    }
    Regex::new(&format!("(?m){source}"))
        .map_err(|cause| Error::usage(format!("not a regular expression: {cause}")))
}
