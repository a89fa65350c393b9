use dot_tree::{Call, Error, Result, Tool};

use super::{Allowance, lines, print};
use crate::catalog::Object;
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
}

pub(crate) fn exec() -> Entrance {
    Entrance::new("exec", enter)
}

fn enter(tool: &Tool, args: Exec) -> Result<Left> {
    let caller = args.allowance.caller(tool);
    let prepare = || {
        let call = caller.prepare(tool.command(&args.id)?, params(args.params.as_deref())?)?;
        cancel_on_signals(&call.cancel)?;
        Ok(Call { check: call.check || args.check, ..call })
    };
    let reply = caller.send(prepare());
    let error = reply.error.clone();
    print(&reply.json());
    Ok(error)
}

fn params(word: Option<&str>) -> Result<Option<Object>> {
    let text = match word {
        Some("-") => lines::read_all(std::io::stdin(), 4)?,
        word => word.unwrap_or("null").to_owned(),
    };
    serde_json::from_str(&text)
        .map_err(|cause| Error::usage(format!("the parameters are not a JSON object: {cause}")))
}
