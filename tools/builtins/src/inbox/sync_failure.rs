//! A sync runs in the background, where nobody sees it fail. This remembers that for `doctor`.

use std::path::PathBuf;

use dot_tree::{Context, Error, Finding, Result, files};
use serde::{Deserialize, Serialize};

use super::decision::{self, State};
use super::plannotator::PROGRAM;
use crate::Cx;

/// Fewer may be a restart of Plannotator.
const FAILURES_REPORTED: u32 = 3;

#[derive(Serialize, Deserialize)]
struct Failures {
    in_a_row: u32,
    last_error: String,
}

fn file(cx: &Context<'_>) -> PathBuf {
    cx.dirs().state("inbox.failures")
}

fn load(cx: &Context<'_>) -> Option<Failures> {
    serde_json::from_slice(&std::fs::read(file(cx)).ok()?).ok()
}

/// Notes how a sync ended.
pub(super) fn record(cx: &Context<'_>, error: Option<&Error>) -> Result<()> {
    let Some(error) = error else {
        let _ = std::fs::remove_file(file(cx));
        return Ok(());
    };
    let earlier = load(cx).map_or(0, |failures| failures.in_a_row);
    let failures =
        Failures { in_a_row: earlier.saturating_add(1), last_error: error.message.clone() };
    files::replace(&file(cx), &serde_json::json!(failures).to_string(), true)
}

pub(super) fn checkup(cx: &Cx) -> Result<Vec<Finding>> {
    let Some(failures) = load(cx).filter(|failures| failures.in_a_row >= FAILURES_REPORTED) else {
        return Ok(Vec::new());
    };
    let is_waiting = decision::recent(cx)?.iter().any(|decision| decision.state == State::Open);
    if !is_waiting || cx.find(PROGRAM).is_none() {
        return Ok(Vec::new());
    }
    let tool = cx.tool().name;
    let message = format!("the sync with Plannotator keeps failing: {}", failures.last_error);
    let hint =
        format!("`{tool} inbox sync` tries again; `{tool} inbox list` has the decisions meanwhile");
    // The status counts the decisions themselves.
    Ok(vec![Finding::fault(message, hint).uncounted()])
}
