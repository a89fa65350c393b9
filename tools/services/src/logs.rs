use dot_tree::secrets::redact_urls;
use dot_tree::{Command, Error, Output, Page, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::health::TRIGGERS;
use crate::manager::{Manager, unit_name};
use crate::{Config, Cx, list};

/// Read a user unit's last lines from the journal
///
/// A timer's come with those of the service that it runs.
#[derive(clap::Args)]
struct Logs {
    /// The unit; with no type, a service
    unit: String,
    /// How many lines
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    lines: u32,
}

#[derive(Serialize, JsonSchema)]
struct Log {
    unit: String,
    /// Oldest first.
    lines: Vec<String>,
}

pub(crate) fn command() -> Command<Config> {
    Command::read("logs", logs).suggest("unit", list::names).example("backup.timer --lines 200")
}

fn logs(cx: &Cx, Logs { unit, lines }: Logs) -> Result<Log> {
    let name = unit_name(&unit);
    if name.contains(['*', '?', '[']) {
        return Err(Error::usage(format!("`{unit}` is a pattern")).hint("name one unit"));
    }
    // The journal outlives both the unit and the manager.
    let manager = Manager::connect().ok();
    let timer = manager.as_ref().and_then(|manager| {
        Some((manager, manager.unit(&name).ok().filter(|unit| unit.is("timer"))?))
    });
    let facts = timer
        .map(|(manager, timer)| manager.facts(&[&timer], &[TRIGGERS]))
        .transpose()?
        .unwrap_or_default();
    let units = facts
        .iter()
        .map(|facts| facts.text(TRIGGERS))
        .filter(|unit| !unit.is_empty())
        .chain([name.as_str()]);
    let journal = cx.program("journalctl").args([
        "--quiet",
        "--no-pager",
        "--no-hostname",
        "--all",
        "--output=short-iso",
        &format!("--lines={lines}"),
    ]);
    let text = journal.args(units.map(|unit| format!("--user-unit={unit}"))).read()?.stdout;
    if let Some(manager) = manager.filter(|_| text.is_empty()) {
        manager.existing(&name)?;
    }
    Ok(Log { unit: name, lines: without_secrets(cx, &text) })
}

/// The journal's lines. A secret is often known by how its message starts, so each is searched without its heading.
fn without_secrets(cx: &Cx, journal: &str) -> Vec<String> {
    let heading_length = |line: &str| {
        let is_continuation = line.starts_with(' ');
        line.find(": ").filter(|_| !is_continuation).map_or(0, |at| at + ": ".len())
    };
    let (headings, messages): (Vec<&str>, Vec<&str>) =
        journal.lines().map(|line| line.split_at(heading_length(line))).unzip();
    let messages = messages.join("\n");
    let messages = cx.conceal(&messages);
    let line = |(heading, message)| format!("{heading}{}", redact_urls(message));
    headings.into_iter().zip(messages.split('\n')).map(line).collect()
}

impl Output for Log {
    fn show(&self, page: &mut Page) {
        if self.lines.is_empty() {
            page.line(format!("The journal has nothing from {}.", self.unit));
        }
        page.verbatim(self.lines.join("\n"));
    }
}
