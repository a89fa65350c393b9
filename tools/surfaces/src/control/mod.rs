//! The control protocol, for scripts: JSON in, and one line of JSON out for each call.

mod exec;
mod lines;
mod run;
mod serve;

use std::io::{Write, stdout};

use dot_tree::{Call, Cancel, Consent, Error, Frontend, Leaf, Origin, Result, Tool};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) use exec::exec;
pub(crate) use run::run;
pub(crate) use serve::{Query, serve};

use crate::catalog::{self, Object};

pub(crate) const MOST_CALLS: usize = 10_000;

/// The consent that a script is started with. Nothing in its input can add to it.
#[derive(clap::Args)]
struct Allowance {
    /// Confirm the commands that would ask
    #[arg(long, short)]
    yes: bool,
    /// With --yes, also allow power commands
    #[arg(long)]
    allow_power: bool,
}

/// One call, as a script or an agent writes it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `command` and `params`")]
pub(crate) struct Request {
    pub(crate) command: String,
    pub(crate) params: Option<Object>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Batch {
    commands: Vec<Request>,
    keep_going: Option<bool>,
}

/// How a call ended. One that failed in part has both.
pub(crate) struct Reply {
    pub(crate) result: Option<Value>,
    pub(crate) error: Option<Error>,
}

/// Who is calling, and with what consent.
pub(crate) struct Caller<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) origin: Origin,
    pub(crate) consent: Consent,
    pub(crate) cancel: Cancel,
    pub(crate) frontend: &'a dyn Frontend,
}

impl Allowance {
    fn caller<'a>(&self, tool: &'a Tool) -> Caller<'a> {
        let consent = Consent { yes: self.yes, power: self.allow_power };
        Caller { tool, origin: Origin::Control, consent, cancel: Cancel::default(), frontend: &() }
    }
}

impl Caller<'_> {
    pub(crate) fn prepare(&self, leaf: &Leaf, params: Option<Object>) -> Result<Call> {
        let call =
            catalog::call(leaf, params.unwrap_or_default(), self.origin.clone(), self.consent)?;
        Ok(Call { cancel: self.cancel.clone(), ..call })
    }

    pub(crate) fn send(&self, call: Result<Call>) -> Reply {
        match call.and_then(|call| {
            call.cancel.checkpoint().and_then(|()| self.tool.call(&call, self.frontend))
        }) {
            Ok(answer) => Reply { result: Some(answer.json()), error: answer.error() },
            Err(error) => Err(error).into(),
        }
    }

    fn execute(&self, Request { command, params }: Request) -> Reply {
        self.send(self.tool.command(&command).and_then(|leaf| self.prepare(leaf, params)))
    }
}

impl Batch {
    /// Runs the calls in order. The result has a reply for each that was run.
    pub(crate) fn run(self, execute: impl Fn(Request) -> Reply) -> Reply {
        if self.commands.len() > MOST_CALLS {
            return Err(too_many()).into();
        }
        let (mut results, mut error) = (Vec::new(), None);
        for (number, request) in (1..).zip(self.commands) {
            let reply = execute(request);
            let failed = reply
                .error
                .clone()
                .map(|error| Error { message: format!("call {number}: {error}"), ..error });
            error = error.or(failed);
            results.push(reply.json());
            if error.is_some() && self.keep_going != Some(true) {
                break;
            }
        }
        Reply { result: Some(json!({"results": results})), error }
    }
}

fn too_many() -> Error {
    Error::usage("more than the limit of 10,000 calls; none was run").hint("split them up")
}

impl Reply {
    pub(crate) fn json(self) -> Value {
        let mut line = self.error.map_or_else(|| json!({"ok": true}), |error| error.json());
        self.result.into_iter().for_each(|result| line["result"] = result);
        line
    }
}

impl From<Result<Value>> for Reply {
    fn from(result: Result<Value>) -> Self {
        match result {
            Ok(result) => Reply { result: Some(result), error: None },
            Err(error) => Reply { result: None, error: Some(error) },
        }
    }
}

/// `params` as the `T` that a method takes.
pub(crate) fn read_params<T: serde::de::DeserializeOwned>(params: Option<Object>) -> Result<T> {
    serde_json::from_value(params.unwrap_or_default().into()).map_err(Error::usage)
}

/// Whether anyone is still reading.
fn print(line: &Value) -> bool {
    stdout().write_all(format!("{line}\n").as_bytes()).is_ok()
}
