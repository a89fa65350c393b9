//! The commands, by what they do to a tab.

mod input;
mod layout;
mod looking;
mod presets;
mod tabs;

use std::time::Duration;

use dot_tree::{Command, Error, Origin, Result, Seconds};
use regex_lite::Regex;

use crate::tab::Tab;
use crate::{Config, Cx};

/// An MCP client gives up on a call after a minute, and would never see the output so far.
const LONGEST_OVER_MCP: Duration = Duration::from_secs(45);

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
struct Selector {
    /// The tab: `active`, its PTY id, its id, or its whole title
    tab: String,
}

#[derive(clap::Args)]
struct Patience {
    /// How long to wait at most, in seconds or as in `2m`; over MCP, 45 at most
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    timeout: Seconds,
}

impl Patience {
    fn limit(&self, cx: &Cx) -> Result<Duration> {
        let asked = within_a_day("timeout", self.timeout)?;
        match cx.call().origin {
            Origin::Mcp(_) => Ok(asked.min(LONGEST_OVER_MCP)),
            _ => Ok(asked),
        }
    }
}

fn within_a_day(name: &str, Seconds(length): Seconds) -> Result<Duration> {
    if length > Duration::from_secs(86_400) {
        return Err(Error::usage(format!("`{name}` must be between 0 and 86400 seconds")));
    }
    Ok(length)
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
