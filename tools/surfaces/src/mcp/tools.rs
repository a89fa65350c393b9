//! The list of tools, and what a call of each does.

use std::sync::Arc;

use dot_tree::{Access, Answer, Code, CommandKind, Consent, Error, Leaf, Result, Tool};
use rmcp::model::{self, MetaObject, ToolAnnotations};
use serde_json::{Value, json};

use super::{Options, bound};
use crate::catalog::{Description, Listing, Object, schema};
use crate::control::{Batch, Caller, Query, Reply, Request, read_params};

pub(super) const DESCRIBE: &str = "describe_command";

pub(super) fn list(tool: &Tool, options: &Options) -> Vec<model::Tool> {
    let own = options.visible(tool).filter(|leaf| options.has_own_tool(leaf)).map(own_tool);
    options.compact.then(|| compact_tools(options)).into_iter().flatten().chain(own).collect()
}

fn own_tool(leaf: &Leaf) -> model::Tool {
    let mut description = leaf.params().description();
    if leaf.long {
        description += " Starts a job and returns at once: follow it with jobs_wait. With `check` it just answers.";
    }
    let mut output = schema::output_or_job(leaf);
    output.entry("properties").or_insert(json!({}))[bound::NOTE] = json!({"type": "string", "description": "What was left out to keep this short, and where it is."});
    let asks = leaf.access >= Access::Ask;
    let marks = ToolAnnotations::new()
        .read_only(leaf.access == Access::Read)
        .destructive(asks)
        .idempotent(leaf.kind != CommandKind::Action)
        .open_world(leaf.online);
    let tool = model::Tool::new(leaf.tool_name(), description, schema::input(leaf))
        .with_raw_output_schema(Arc::new(output))
        .with_annotations(marks);
    // Claude Code then asks even where a rule allows the whole server.
    if asks {
        tool.with_meta(MetaObject(Object::from_iter([(
            "anthropic/requiresUserInteraction".to_owned(),
            true.into(),
        )])))
    } else {
        tool
    }
}

/// The server that it goes to is settled already.
pub(super) fn panel_tool(leaf: &Leaf) -> model::Tool {
    let mut tool = own_tool(leaf);
    Arc::make_mut(&mut tool.input_schema)["properties"]
        .as_object_mut()
        .map(|properties| properties.shift_remove("connect"));
    tool
}

fn compact_tools(options: &Options) -> [model::Tool; 4] {
    let object = |properties: Value, required| {
        schema::object(properties.as_object().cloned().unwrap_or_default(), required)
    };
    let command = json!({"type": "string", "description": "A command's id, from list_commands"});
    let request = object(
        json!({"command": command, "params": {"type": "object", "description": "Its parameters, from describe_command"}}),
        &["command"],
    );
    let batch = object(
        json!({"commands": {"type": "array", "items": request}, "keepGoing": {"type": "boolean", "description": "Go on after one fails"}}),
        &["commands"],
    );
    let query = object(
        json!({"query": {"type": "string", "description": "Only commands that mention these words"}}),
        &[],
    );

    let looks = ToolAnnotations::new().read_only(true).destructive(false).open_world(false);
    let runs =
        ToolAnnotations::new().read_only(options.read_only).destructive(false).open_world(true);
    [
        ("list_commands", "List the commands, with their ids and access classes.", query, looks.clone()),
        (DESCRIBE, "Show a command's parameters and result, as JSON Schemas.", object(json!({"command": command}), &["command"]), looks),
        ("execute", "Run one read or write command. A long one starts a job: follow it with the command jobs.wait.", request, runs.clone()),
        ("batch", "Run several read or write commands in order.", batch, runs),
    ]
    .map(|(name, description, input, marks)| model::Tool::new(name, description, input).with_annotations(marks))
}

/// `None` if there is no such tool.
pub(super) fn call(
    mut caller: Caller<'_>,
    options: &Options,
    name: &str,
    arguments: Option<Object>,
) -> Option<Reply> {
    let tool = caller.tool;
    let execute = |Request { command, params, check }| match tool.command(&command) {
        Ok(leaf) => run(&caller, options, leaf, params, check),
        Err(unknown) => unknown.into(),
    };
    let reply = match name {
        "list_commands" if options.compact => read_params(arguments).map(|Query { query }| {
            Listing::of(tool, options.visible(tool), query.as_deref()).json().into()
        }),
        DESCRIBE if options.compact => describe(tool, options, arguments).map(Reply::from),
        "execute" if options.compact => read_params(arguments).map(execute),
        "batch" if options.compact => {
            read_params(arguments).and_then(|batch: Batch| batch.run(execute))
        }
        _ => {
            let leaf = tool
                .commands()
                .iter()
                .find(|leaf| leaf.tool_name() == name && options.has_own_tool(leaf))?;
            // The client has seen this tool's marks, so calling it is consent to its class and no more.
            caller.consent = Consent {
                yes: leaf.access >= Access::Ask && !options.withholds_consent,
                power: leaf.access == Access::Power && options.allow_power,
            };
            Ok(run(&caller, options, leaf, arguments, false))
        }
    };
    Some(reply.unwrap_or_else(Reply::from))
}

fn run(
    caller: &Caller<'_>,
    options: &Options,
    leaf: &Leaf,
    params: Option<Object>,
    check: bool,
) -> Reply {
    caller.send(caller.prepare(leaf, params, check).and_then(|mut call| {
        // So that the refusal names the right cause: a power command is allowed, but only as its own tool.
        call.consent.power |= options.allow_power && !call.consent.yes;
        if options.covers(caller.tool, leaf) {
            Ok(call)
        } else {
            Err(caller.tool.refuse(&call, not_offered(leaf)))
        }
    }))
}

fn describe(tool: &Tool, options: &Options, arguments: Option<Object>) -> Result<Value> {
    let leaf = tool.command(&read_params::<Request>(arguments)?.command)?;
    let leaf = options
        .visible(tool)
        .find(|visible| visible.id == leaf.id)
        .ok_or_else(|| not_offered(leaf))?;
    Ok(Description::of(tool, leaf)?.json())
}

fn not_offered(leaf: &Leaf) -> Error {
    Error::new(Code::Refused, format!("this server was started without `{}`", leaf.id))
        .hint("ask the person to run it")
}
