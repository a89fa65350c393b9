use dot_tree::{Command, Line, Output, Page, Result, Tone};
use schemars::JsonSchema;
use serde::Serialize;

use crate::source::Presence;
use crate::{Config, Cx, sources};

/// List the sources of updates, and say which are in use here
#[derive(clap::Args)]
struct List;

#[derive(Serialize, JsonSchema)]
struct Sources {
    sources: Vec<Entry>,
}

#[derive(Serialize, JsonSchema)]
struct Entry {
    id: String,
    title: String,
    /// It is on this machine.
    found: bool,
    /// It is found, and the config does not leave it out.
    enabled: bool,
    /// Why it is not enabled.
    reason: Option<String>,
}

pub(crate) fn command() -> Command<Config> {
    Command::read("sources", list)
}

fn list(cx: &Cx, _: List) -> Result<Sources> {
    let entry = |source: Box<dyn crate::source::Source>| {
        let about = source.about();
        let absent = match source.presence(cx) {
            Presence::Absent(why) => Some(why),
            Presence::Found | Presence::Uncheckable => None,
        };
        let found = absent.is_none();
        let reason = absent.or_else(|| {
            (!cx.config.enables(&about.id)).then(|| "left out by the config".to_owned())
        });
        Entry {
            id: about.id.into(),
            title: about.title.into(),
            found,
            enabled: reason.is_none(),
            reason,
        }
    };
    Ok(Sources { sources: sources::all(cx.config).map(entry).collect() })
}

impl Output for Sources {
    fn show(&self, page: &mut Page) {
        page.table(self.sources.iter().map(|source| match &source.reason {
            None => vec![
                Line::new(Tone::Good, "✓").then(Tone::Strong, &source.id),
                Line::from(&source.title),
            ],
            Some(why) => vec![
                Line::new(Tone::Faint, format!("– {}", source.id)),
                Line::new(Tone::Faint, format!("{}: {why}", source.title)),
            ],
        }));
    }
}
