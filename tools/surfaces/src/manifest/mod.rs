//! Code Mode: the commands as tools that a harness runs through the command line.

pub(crate) mod argv;
mod typescript;

use dot_tree::{Access, Command, Leaf, Line, Output, Page, Result, Tone, ValueType};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Cx;
use crate::catalog::{Input, Object, inputs, offered, schema};

const MINUTE: u64 = 60_000;

/// List the commands as tools for a Code Mode harness
#[derive(clap::Args)]
struct Tools {
    /// Print them as a TypeScript declaration file
    #[arg(long)]
    typescript: bool,
}

#[derive(Serialize, JsonSchema)]
struct Manifest {
    tools: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    typescript: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Entry {
    name: String,
    description: String,
    argv: Vec<String>,
    access: Access,
    always_ask: bool,
    job_only: bool,
    pinned: bool,
    directory: bool,
    class: Access,
    timeout_millis: u64,
    exit_codes: [u8; 1],
    json: bool,
    input: Object,
    output: Object,
    params: Vec<Flag>,
}

#[derive(Serialize, JsonSchema)]
struct Flag {
    key: String,
    kind: &'static str,
    flag: String,
    boolean: bool,
    variadic: bool,
}

pub(crate) fn command() -> Command<()> {
    Command::read("tools", tools).people_only().example("--typescript")
}

fn tools(cx: &Cx, args: Tools) -> Result<Manifest> {
    let tools: Vec<Entry> = offered(cx.tool()).map(entry).collect();
    Ok(Manifest {
        typescript: args.typescript.then(|| typescript::declarations(cx.tool().name, &tools)),
        tools,
    })
}

fn entry(leaf: &Leaf) -> Entry {
    let asks = leaf.access >= Access::Ask;
    let flag = |Input { key, flag, value_type, variadic, .. }| Flag {
        key,
        kind: "flag",
        flag,
        boolean: value_type == ValueType::Boolean,
        variadic,
    };
    Entry {
        name: leaf.tool_name(),
        description: leaf.params().description(),
        argv: leaf
            .path()
            .chain([argv::AGENT])
            .chain(asks.then_some(argv::YES))
            .map(str::to_owned)
            .collect(),
        access: leaf.access.min(Access::Write),
        always_ask: asks,
        job_only: leaf.long,
        pinned: leaf.path().last() == Some("status"),
        directory: false,
        class: leaf.access,
        timeout_millis: if leaf.long { 180 * MINUTE } else { 3 * MINUTE },
        exit_codes: [0],
        json: true,
        input: schema::input(leaf),
        output: schema::output(leaf),
        params: inputs(leaf).into_iter().map(flag).collect(),
    }
}

impl Output for Manifest {
    fn show(&self, page: &mut Page) {
        let row = |tool: &Entry| {
            vec![
                Line::new(Tone::Strong, &tool.name),
                Line::new(Tone::Faint, tool.class.name()),
                Line::from(&tool.description),
            ]
        };
        match &self.typescript {
            Some(declarations) => page.verbatim(declarations),
            None => page.table(self.tools.iter().map(row)),
        }
    }
}
