use dot_tree::{Answer, Code, Error, Result, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Allowance, Batch, Caller, Reply, Request, lines, print, read_params};
use crate::catalog::{Listing, Object, offered};
use crate::entrance::{Entrance, Left};

const METHODS: [&str; 5] =
    ["engine.commands", "engine.execute", "engine.batch", "app.ping", "app.version"];

/// Answer {"id":…,"method":…,"params":…} lines on standard input, in order, until it ends
///
/// The methods are engine.commands, engine.execute, engine.batch, app.ping and app.version.
#[derive(clap::Args)]
struct Serve {
    #[command(flatten)]
    allowance: Allowance,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    #[serde(default, rename = "id")]
    _id: Value,
    method: String,
    params: Option<Object>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Query {
    pub(crate) query: Option<String>,
}

pub(crate) fn serve() -> Entrance {
    Entrance::new("serve", enter)
}

fn enter(tool: &Tool, Serve { allowance }: Serve) -> Result<Left> {
    let (caller, mut input) = (allowance.caller(tool), std::io::stdin().lock());
    for number in 1.. {
        let (id, reply) = match lines::read_line(&mut input, number) {
            None => break,
            Some(Ok(line)) if line.trim().is_empty() => continue,
            // Even a wrong message gets its id back, if it has one.
            Some(Ok(line)) => (
                lines::parse(&line, number)
                    .ok()
                    .and_then(|mut message: Object| message.shift_remove("id")),
                lines::parse(&line, number).and_then(|message| answer(&caller, message)),
            ),
            Some(Err(error)) => (None, Err(error)),
        };
        let mut line = reply.unwrap_or_else(|error| Err(error).into()).json();
        line.as_object_mut()
            .map(|line| line.shift_insert(0, "id".to_owned(), id.unwrap_or_default()));
        if !print(&line) {
            break;
        }
    }
    Ok(None)
}

fn answer(caller: &Caller<'_>, Message { method, params, .. }: Message) -> Result<Reply> {
    Ok(match method.as_str() {
        "engine.commands" => {
            let Query { query } = read_params(params)?;
            Ok(Listing::of(caller.tool, offered(caller.tool), query.as_deref()).json()).into()
        }
        "engine.execute" => caller.execute(read_params(params)?),
        "engine.batch" => read_params::<Batch>(params)?.run(|request| caller.execute(request)),
        "app.ping" => Ok(json!({"pong": true})).into(),
        "app.version" => caller.execute(Request { command: "version".to_owned(), params }),
        _ => {
            return Err(Error::new(Code::NotFound, format!("there is no method `{method}`"))
                .suggest(&method, METHODS));
        }
    })
}
