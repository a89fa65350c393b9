//! The methods of the JSON-lines protocol, whatever carries it.

use std::sync::{PoisonError, RwLock};

use dot_tree::{Answer, Cancel, Code, Consent, Error, Origin, Result, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Batch, Caller, Reply, Request, lines, read_params};
use crate::catalog::{Description, Listing, Object, offered};

const METHODS: [&str; 6] = [
    "engine.commands",
    "engine.describe",
    "engine.execute",
    "engine.batch",
    "app.ping",
    "app.version",
];

/// Answers the methods that only a panel has. `None` for one that it does not know.
pub(crate) type Panel = Box<dyn Fn(&str, Object) -> Option<Result<Value>> + Send + Sync>;

pub(crate) struct Service {
    pub(super) tool: &'static Tool,
    origin: Origin,
    pub(super) consent: Consent,
    panel: Option<Panel>,
    cancel: Cancel,
    /// Each call holds this for reading while it runs.
    working: RwLock<()>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message {
    method: String,
    params: Option<Object>,
    /// Narrows the server's own, for this request.
    consent: Option<Consent>,
    /// The MCP client that it is made for.
    client: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Query {
    pub(crate) query: Option<String>,
}

impl Service {
    pub(crate) fn new(
        tool: &'static Tool,
        origin: Origin,
        consent: Consent,
        panel: Option<Panel>,
    ) -> Self {
        Service {
            tool,
            origin,
            consent,
            panel,
            cancel: Cancel::default(),
            working: RwLock::default(),
        }
    }

    /// The line that answers `message`. Even a wrong one gets its id back.
    pub(super) fn answer(&self, mut message: Object) -> String {
        let id = message.shift_remove("id").unwrap_or_default();
        let reply = read_params(Some(message)).and_then(|message| self.dispatch(message));
        reply.unwrap_or_else(Reply::from).line(Some(&id))
    }

    pub(super) fn execute(&self, request: Request) -> Reply {
        self.call_as(self.origin.clone(), self.consent, request)
    }

    /// Starts no further call, and waits for those in hand, so that none is cut off half-way.
    pub(crate) fn wind_down(&self) {
        self.cancel.stop();
        drop(self.working.write());
    }

    fn call_as(&self, origin: Origin, consent: Consent, request: Request) -> Reply {
        let _working = self.working.read().unwrap_or_else(PoisonError::into_inner);
        Caller { cancel: self.cancel.clone(), ..Caller::new(self.tool, origin, consent) }
            .execute(request)
    }

    fn dispatch(&self, Message { method, params, consent, client }: Message) -> Result<Reply> {
        let asked = consent.unwrap_or(self.consent);
        let consent = Consent {
            yes: asked.yes && self.consent.yes,
            power: asked.power && self.consent.power,
        };
        let origin = client.map_or_else(|| self.origin.clone(), Origin::Mcp);
        let execute = |request| self.call_as(origin.clone(), consent, request);
        Ok(match method.as_str() {
            "engine.commands" => Listing::of(
                self.tool,
                offered(self.tool),
                read_params::<Query>(params)?.query.as_deref(),
            )
            .json()
            .into(),
            "engine.describe" => Description::of(
                self.tool,
                self.tool.command(&read_params::<Request>(params)?.command)?,
            )?
            .json()
            .into(),
            "engine.execute" => execute(read_params(params)?),
            "engine.batch" => read_params::<Batch>(params)?.run(execute)?,
            "app.ping" if self.panel.is_some() => json!({"pong": true, "panel": true}).into(),
            "app.ping" => json!({"pong": true}).into(),
            "app.version" => {
                execute(Request { command: "version".to_owned(), params, check: false })
            }
            _ => self
                .panel
                .as_ref()
                .and_then(|panel| panel(&method, params.unwrap_or_default()))
                .ok_or_else(|| self.unknown(&method))??
                .into(),
        })
    }

    fn unknown(&self, method: &str) -> Error {
        let unknown = Error::new(Code::NotFound, format!("there is no method `{method}`"));
        let of_panel = crate::panel::METHODS.into_iter().filter(|_| self.panel.is_some());
        match crate::panel::METHODS.contains(&method) {
            true => unknown
                .hint(format!("only a panel has it: start one with `{} ui open`", self.tool.name)),
            false => unknown.suggest(method, METHODS.into_iter().chain(of_panel)),
        }
    }
}

/// The next message of a stream, passing over blank lines, or `None` at its end. `count` is the lines so far.
pub(super) fn next_message(
    input: &mut impl std::io::BufRead,
    count: &mut usize,
    going_on: bool,
) -> Option<Result<Object>> {
    loop {
        *count += 1;
        match lines::read_line(input, *count, going_on)? {
            Ok(line) if line.trim().is_empty() => {}
            line => return Some(line.and_then(|line| lines::parse(&line, *count))),
        }
    }
}
