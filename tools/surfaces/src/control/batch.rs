use dot_tree::{Error, Result};
use serde::Deserialize;

use super::{Reply, Request};

const MOST_CALLS: usize = 10_000;
/// The replies are held until the last call has ended.
const MOST_REPLY_BYTES: usize = 64 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Batch {
    commands: Vec<Request>,
    keep_going: Option<bool>,
}

impl Batch {
    /// Runs the calls in order. The result has a reply for each that was run.
    pub(crate) fn run(self, execute: impl Fn(Request) -> Reply) -> Result<Reply> {
        within_limit(self.commands.len())?;
        let (mut results, mut error) = (Vec::new(), None);
        let mut size = 0;
        for (number, request) in (1..).zip(self.commands) {
            if size > MOST_REPLY_BYTES {
                let why = format!("call {number}: the replies have passed the limit of 64 MiB");
                error =
                    Some(Error::usage(why).hint("it and the rest were not run; send them again"));
                break;
            }
            let reply = execute(request);
            let line = reply.line(None);
            size += line.len();
            results.push(line);
            error = error.or(reply
                .error
                .map(|error| Error { message: format!("call {number}: {error}"), ..error }));
            if error.is_some() && self.keep_going != Some(true) {
                break;
            }
        }
        Ok(Reply { result: Some(format!("{{\"results\":[{}]}}", results.join(","))), error })
    }
}

pub(super) fn within_limit(calls: usize) -> Result<()> {
    if calls > MOST_CALLS {
        Err(Error::usage("more than the limit of 10,000 calls; none was run").hint("split them up"))
    } else {
        Ok(())
    }
}
