//! The MCP server, on standard input and output.

mod bound;
mod late;
mod resources;
mod server;
mod shared;
mod tools;
mod transport;

use dot_tree::{Access, Error, Leaf, OrFail, Result, Tool};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use serde_json::{Value, json};

use crate::control::client::{Client, Connect};
use crate::entrance::{Entrance, Left};
pub(crate) use server::Server;
use transport::Paced;

/// Serve the commands to an AI agent, as MCP tools on standard input and output
#[derive(clap::Args)]
struct Options {
    /// Offer the power commands too
    #[arg(long, conflicts_with = "read_only")]
    allow_power: bool,
    /// Offer four tools that find and run commands, in place of one tool for each
    #[arg(long)]
    compact: bool,
    /// Offer only the commands that change nothing
    #[arg(long)]
    read_only: bool,
    /// Offer only this system; repeat it for more
    #[arg(long, value_name = "SYSTEM", value_delimiter = ',')]
    only: Vec<String>,
    #[command(flatten)]
    connect: Connect,
    /// Calling an ask tool is not consent, as on a server that was started without `--yes`.
    #[arg(skip)]
    withholds_consent: bool,
}

pub(crate) fn entrance() -> Entrance {
    Entrance::new("mcp", enter)
}

fn enter(tool: &'static Tool, options: Options) -> Result<Left> {
    let systems = || crate::catalog::offered(tool).filter_map(|leaf| leaf.path().next());
    if let Some(unknown) =
        options.only.iter().find(|name| systems().all(|system| !system.eq_ignore_ascii_case(name)))
    {
        let known: std::collections::BTreeSet<&str> = systems().collect();
        return Err(Error::usage(format!("there is no system `{unknown}`")).suggest(unknown, known));
    }
    let link = options.connect.client(tool)?.map(Link::new).transpose()?;
    let (runtime, server) = (runtime()?, Server::new(tool, options, link));
    let ended = runtime.block_on(async {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        let transport = Paced::new(AsyncRwTransport::new_server(input, output));
        match server.clone().serve(transport).await {
            Ok(session) => session.waiting().await.map(drop).or_fail("serve"),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(cause).or_fail("begin the session"),
        }
    });
    server.wind_down();
    // A read of standard input may still be pending, and would never end.
    runtime.shutdown_background();
    ended.map(|()| None)
}

pub(crate) fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().or_fail("start the server")
}

/// The running tool that calls go through, and whether it is a panel.
struct Link {
    client: Client,
    is_panel: bool,
}

impl Link {
    fn new(client: Client) -> Result<Self> {
        Ok(Link { is_panel: client.ask::<Value>("app.ping", json!({}))?["panel"] == true, client })
    }
}

impl Options {
    /// Whether `leaf` is within what `--read-only` and `--only` leave.
    fn covers(&self, tool: &Tool, leaf: &Leaf) -> bool {
        let named = |leaf: &Leaf| {
            self.only.iter().any(|name| {
                leaf.path().next().is_some_and(|system| system.eq_ignore_ascii_case(name))
            })
        };
        // A job is no use without the commands that follow it.
        let follows_jobs = || {
            tool.system_of(leaf).name == "jobs"
                && !self.read_only
                && tool.commands().iter().any(|other| other.long && named(other))
        };
        (!self.read_only || leaf.access == Access::Read)
            && (self.only.is_empty() || named(leaf) || follows_jobs())
    }

    /// The commands that the server lets an agent see.
    fn visible<'a>(&'a self, tool: &'a Tool) -> impl Iterator<Item = &'a Leaf> {
        crate::catalog::offered(tool).filter(|leaf| {
            self.covers(tool, leaf) && (leaf.access < Access::Power || self.allow_power)
        })
    }

    /// Ask and power commands keep their own tools even when compact, so that their marks reach the client.
    fn has_own_tool(&self, leaf: &Leaf) -> bool {
        !self.compact || leaf.access >= Access::Ask
    }
}
