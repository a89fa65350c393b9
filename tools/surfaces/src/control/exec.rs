use dot_tree::{Error, Origin, Result, Tool};

use super::client::Connect;
use super::{Allowance, Caller, Reply, Request, lines, print};
use crate::cli::cancel_on_signals;
use crate::entrance::{Entrance, Left};

/// Call one command by its id, with JSON parameters
///
/// Prints one line: {"ok":true,"result":…} or {"ok":false,"error":…,"code":…}.
#[derive(clap::Args)]
struct Exec {
    /// The command's id, such as `jobs.list`
    id: String,
    /// Its parameters as a JSON object, or `-` to read them from standard input
    #[arg(value_name = "JSON")]
    params: Option<String>,
    /// Only say what it would change
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    allowance: Allowance,
    #[command(flatten)]
    connect: Connect,
}

pub(crate) fn exec() -> Entrance {
    Entrance::new("exec", enter)
}

fn enter(tool: &Tool, Exec { id, params, check, allowance, connect }: Exec) -> Result<Left> {
    let execute = || {
        let server = connect.client(tool)?;
        let caller = Caller {
            server: server.as_ref(),
            ..Caller::new(tool, Origin::Control, allowance.consent())
        };
        let text = if params.as_deref() == Some("-") {
            lines::read_all(std::io::stdin(), 4)?
        } else {
            params.unwrap_or_default()
        };
        // A server's call goes on whatever happens here, so Ctrl-C has nothing to wind down.
        if server.is_none() {
            cancel_on_signals(&caller.cancel, false)?;
        }
        Result::Ok(caller.execute(Request { command: id, params: lines::params(&text)?, check }))
    };
    let reply = execute().unwrap_or_else(|error: Error| Reply::from(error));
    print(&reply.line(None));
    Ok(reply.error)
}
