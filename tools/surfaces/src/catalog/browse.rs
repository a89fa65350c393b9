//! Finding a command, and reading what it takes.

use dot_tree::{Access, Code, Command, Error, Leaf, Line, Output, Page, Result, Tone, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Object, offered, schema};
use crate::control::client::Connect;

/// List the commands that scripts and agents can call
#[derive(clap::Args)]
struct Commands {
    /// Only commands whose id or help has all of these words
    #[arg(long)]
    query: Option<String>,
    #[command(flatten)]
    connect: Connect,
}

/// Show a command's parameters and result, as JSON Schemas
#[derive(clap::Args)]
struct Describe {
    /// The command's id, such as `jobs.wait`
    id: String,
    #[command(flatten)]
    connect: Connect,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Listing {
    commands: Vec<Summary>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Summary {
    id: String,
    summary: String,
    class: Access,
    /// It only starts a job.
    long: bool,
    /// Why it cannot be used on this machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    disabled: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Description {
    #[serde(flatten)]
    summary: Summary,
    description: String,
    input: Object,
    output: Object,
}

pub(crate) fn commands() -> Command<()> {
    let list = |cx: &crate::Cx, Commands { query, connect }| match connect.client(cx.tool())? {
        Some(server) => server.ask("engine.commands", json!({"query": query})),
        None => Ok(Listing::of(cx.tool(), offered(cx.tool()), query.as_deref())),
    };
    Command::read("commands", list).people_only().example("--query job")
}

pub(crate) fn describe() -> Command<()> {
    Command::read("describe", |cx, Describe { id, connect }| match connect.client(cx.tool())? {
        Some(server) => server.ask("engine.describe", json!({"command": id})),
        None => Description::of(cx.tool(), cx.tool().command(&id)?),
    })
    .people_only()
    .example("jobs.wait")
}

impl Listing {
    pub(crate) fn of<'a>(
        tool: &Tool,
        leaves: impl Iterator<Item = &'a Leaf>,
        query: Option<&str>,
    ) -> Self {
        let query = query.unwrap_or_default().to_lowercase();
        let matches = |leaf: &&Leaf| {
            let text = format!(
                "{} {} {}",
                leaf.id,
                leaf.params().description(),
                tool.system_of(leaf).about
            )
            .to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        };
        Listing { commands: leaves.filter(matches).map(|leaf| Summary::of(tool, leaf)).collect() }
    }
}

impl Summary {
    fn of(tool: &Tool, leaf: &Leaf) -> Self {
        let disabled = tool.disabled(leaf).map(|why| why.message);
        Summary {
            id: leaf.id.clone(),
            summary: leaf.params().about(),
            class: leaf.access,
            long: leaf.long,
            disabled,
        }
    }

    fn row(&self) -> Vec<Line> {
        let tone = if self.class > Access::Write { Tone::Warn } else { Tone::Faint };
        let about = Line::from(&self.summary).prose(
            Tone::Bad,
            &self.disabled.as_ref().map(|why| format!("({why})")).unwrap_or_default(),
        );
        vec![Line::new(Tone::Strong, &self.id), Line::new(tone, self.class.name()), about]
    }
}

impl Description {
    pub(crate) fn of(tool: &Tool, leaf: &Leaf) -> Result<Self> {
        if leaf.people_only {
            let refusal = Error::new(Code::Refused, format!("`{}` is for people only", leaf.id));
            return Err(refusal.hint(format!("see `{} --help`", leaf.short_name(tool))));
        }
        let (summary, description) = (Summary::of(tool, leaf), leaf.params().description());
        Ok(Description {
            summary,
            description,
            input: schema::input(leaf),
            output: schema::output_or_job(leaf),
        })
    }
}

impl Output for Listing {
    fn show(&self, page: &mut Page) {
        if self.commands.is_empty() {
            page.line("No command matches.");
        }
        page.table(self.commands.iter().map(Summary::row));
    }
}

impl Output for Description {
    fn show(&self, page: &mut Page) {
        page.line(
            Line::new(Tone::Strong, &self.summary.id).then(Tone::Faint, self.summary.class.name()),
        );
        page.line(Line::default().prose(Tone::Plain, &self.description));
        for (heading, schema) in [("Parameters", &self.input), ("Result", &self.output)] {
            let properties = schema
                .get("properties")
                .and_then(|properties| properties.as_object())
                .into_iter()
                .flatten();
            let rows: Vec<Vec<Line>> = properties
                .map(|(key, property)| {
                    let kind = property["type"]
                        .as_str()
                        .or(property["anyOf"][0]["type"].as_str())
                        .unwrap_or_default();
                    vec![
                        Line::new(Tone::Accent, key),
                        Line::new(Tone::Faint, kind),
                        property["description"].as_str().unwrap_or_default().into(),
                    ]
                })
                .collect();
            if !rows.is_empty() {
                page.gap();
                page.line(Line::new(Tone::Strong, heading));
                page.indented(|page| page.table(rows));
            }
        }
    }
}
