//! What the panel shows, read through the door whenever it may have changed.

use std::ops::ControlFlow;

use dot_tree::{Call, Document, ReportItem, Result, Tool};
use jiff::Timestamp;
use serde::Deserialize;

use super::mailbox::{Mailbox, Message};
use crate::follow;

const RUNS_SHOWN: u32 = 30;

pub(super) enum Feed {
    Status(Box<Document>),
    /// Each is newest first, or says why it cannot be read.
    Lists {
        decisions: Result<Vec<Entry>>,
        jobs: Result<Vec<Entry>>,
        runs: Result<Vec<Entry>>,
    },
}

/// A decision, a job or a run.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Entry {
    pub(super) id: i64,
    pub(super) line: String,
    pub(super) state: String,
    pub(super) origin: String,
    #[serde(alias = "createdAt")]
    pub(super) started_at: Timestamp,
    pub(super) reason: Option<String>,
    #[serde(default)]
    pub(super) plan: Vec<String>,
    #[serde(default)]
    pub(super) undoable: bool,
    #[serde(default)]
    pub(super) steps: Vec<Changed>,
}

#[derive(Deserialize)]
pub(super) struct Changed {
    pub(super) items: Vec<ReportItem>,
}

pub(super) fn follow(tool: &'static Tool, mailbox: Mailbox) {
    let list = move |call: Call, key: &str| {
        let entries = tool.call(&call, &())?.json()[key].take();
        serde_json::from_value(entries).map_err(dot_tree::Error::failed)
    };
    std::thread::spawn(move || {
        // The status depends on the store, so a new run, job or decision wakes this too.
        let ended = follow::status(tool, &Call::new("status"), |overview| {
            mailbox.send(Message::Fed(Ok(Feed::Status(Box::new(overview.document.clone())))));
            let lists = Feed::Lists {
                decisions: list(Call::new("inbox.list"), "decisions"),
                jobs: list(Call::new("jobs.list"), "jobs"),
                runs: list(Call::new("history").with("limit", RUNS_SHOWN), "runs"),
            };
            if mailbox.send(Message::Fed(Ok(lists))) {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        ended.map_err(|error| mailbox.send(Message::Fed(Err(error))))
    });
}
