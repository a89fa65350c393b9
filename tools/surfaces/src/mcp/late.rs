//! Calls that outlast a client's patience. Each goes on, and its answer becomes a resource.

use std::sync::Arc;
use std::time::Duration;

use dot_tree::{Cancel, Code, Error, locked};
use rmcp::model::CallToolResult;
use tokio::task::JoinHandle;

use super::shared::Shared;

/// Clients give up on a request after a minute. The commands that wait end sooner than this.
pub(super) const ANSWER_WITHIN: Duration = Duration::from_secs(49);

pub(super) fn still_working() -> Error {
    Error::new(Code::Timeout, "it is still working after 49 seconds, and goes on")
}

/// Lets `work` go on, and returns what to tell the client meanwhile.
pub(super) fn leave_running(
    shared: &Arc<Shared>,
    work: JoinHandle<Option<CallToolResult>>,
    cancel: Cancel,
) -> CallToolResult {
    let uri = shared.resources.keep(still_working().hint("read this again").json().to_string());
    let error = still_working().hint(format!(
        "its answer will be the resource {uri}. A read can also be called again; \
         do not repeat anything else, whose outcome `history` will have"
    ));
    locked(&shared.late).insert(uri.clone(), cancel);

    let keeper = Arc::clone(shared);
    tokio::spawn(async move {
        let result = work.await.ok().flatten();
        let answer = result.as_ref().and_then(|result| result.content.first()?.as_text());
        if let Some(answer) = answer {
            keeper.resources.replace(&uri, answer.text.clone());
        }
        locked(&keeper.late).remove(&uri);
    });
    shared.result(error.into(), false)
}
