//! The control protocol, for scripts: JSON in, and one line of JSON out for each call.

mod batch;
pub(crate) mod client;
mod exec;
mod http;
mod lines;
pub(crate) mod port;
mod protocol;
mod reply;
mod run;
pub(crate) mod secret;
mod serve;

use std::io::{Write, stdout};

use dot_tree::{Call, Cancel, Consent, Error, Frontend, Leaf, Origin, Result, Tool};
use serde::Deserialize;

pub(crate) use batch::Batch;
pub(crate) use exec::exec;
pub(crate) use protocol::{Panel, Query, Service};
pub(crate) use reply::Reply;
pub(crate) use run::run;
pub(crate) use serve::serve;

use crate::catalog::{self, Object};
use client::Client;

/// The consent that a script or a server is started with. Nothing in its input can add to it.
#[derive(clap::Args)]
pub(crate) struct Allowance {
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
    /// Only say what it would change. A change also takes this among its `params`.
    #[serde(default)]
    pub(crate) check: bool,
}

/// Who is calling, and with what consent.
pub(crate) struct Caller<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) origin: Origin,
    pub(crate) consent: Consent,
    pub(crate) cancel: Cancel,
    pub(crate) frontend: &'a dyn Frontend,
    /// The running tool whose door the calls go through, in place of ours.
    pub(crate) server: Option<&'a Client>,
}

impl Allowance {
    pub(crate) fn consent(&self) -> Consent {
        Consent { yes: self.yes, power: self.allow_power }
    }
}

impl<'a> Caller<'a> {
    pub(crate) fn new(tool: &'a Tool, origin: Origin, consent: Consent) -> Self {
        Caller { tool, origin, consent, cancel: Cancel::default(), frontend: &(), server: None }
    }

    pub(crate) fn prepare(&self, leaf: &Leaf, params: Option<Object>, check: bool) -> Result<Call> {
        let call =
            catalog::call(leaf, params.unwrap_or_default(), self.origin.clone(), self.consent)?;
        Ok(Call { cancel: self.cancel.clone(), check: call.check || check, ..call })
    }

    pub(crate) fn send(&self, call: Result<Call>) -> Reply {
        let reply = call.and_then(|call| {
            call.cancel.checkpoint()?;
            match self.server {
                Some(server) => server.execute(call),
                None => self.tool.call(&call, self.frontend).map(Reply::of),
            }
        });
        reply.unwrap_or_else(Reply::from)
    }

    fn execute(&self, Request { command, params, check }: Request) -> Reply {
        self.send(self.tool.command(&command).and_then(|leaf| self.prepare(leaf, params, check)))
    }
}

/// `params` as the `T` that a method takes.
pub(crate) fn read_params<T: serde::de::DeserializeOwned>(params: Option<Object>) -> Result<T> {
    serde_json::from_value(params.unwrap_or_default().into()).map_err(Error::usage)
}

/// Whether anyone is still reading.
fn print(line: &str) -> bool {
    stdout().write_all(format!("{line}\n").as_bytes()).is_ok()
}
