use dot_tree::{Command, Output, Page};
use schemars::JsonSchema;
use serde::Serialize;

/// Show this program's version
#[derive(clap::Args)]
struct Show;

#[derive(Serialize, JsonSchema)]
struct Version {
    name: &'static str,
    version: &'static str,
}

pub(crate) fn command() -> Command<()> {
    Command::read("version", |cx, Show| {
        Ok(Version { name: cx.tool().name, version: cx.tool().version })
    })
}

impl Output for Version {
    fn show(&self, page: &mut Page) {
        page.line(format!("{} {}", self.name, self.version));
    }
}
