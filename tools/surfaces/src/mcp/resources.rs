//! Resources: status documents, the manual, and the whole of results that were cut short.

use std::collections::{HashSet, VecDeque};
use std::ops::ControlFlow;
use std::sync::Mutex;

use dot_tree::{Call, Document, Leaf, Origin, Result, Tool, locked};
use rmcp::model::{Resource, ResourceContents};
use tokio::sync::broadcast;

use super::Options;
use crate::follow;

const JSON: &str = "application/json";
const MARKDOWN: &str = "text/markdown";
const RESULTS_KEPT: usize = 8;

pub(super) struct Resources {
    tool: &'static Tool,
    /// Each status document's URI, and the command that reads it.
    statuses: Vec<(String, String)>,
    results: Mutex<(usize, VecDeque<(String, String)>)>,
    followed: Mutex<HashSet<String>>,
    changes: broadcast::Sender<String>,
}

impl Resources {
    pub(super) fn new(tool: &'static Tool, options: &Options) -> Self {
        let uri = |leaf: &Leaf| {
            format!("{}://status/{}", tool.name, tool.system_of(leaf).name)
                .trim_end_matches('/')
                .to_owned()
        };
        let statuses = options
            .visible(tool)
            .filter(|leaf| leaf.is_status(tool))
            .map(|leaf| (uri(leaf), leaf.id.clone()))
            .collect();
        Resources {
            tool,
            statuses,
            results: Mutex::default(),
            followed: Mutex::default(),
            changes: broadcast::Sender::new(16),
        }
    }

    pub(super) fn list(&self) -> Vec<Resource> {
        let status = |(uri, id): &(String, String)| {
            Resource::new(uri, id)
                .with_description("What needs the person; subscribe to hear of changes")
                .with_mime_type(JSON)
        };
        let page = |(name, text): (&str, &str)| {
            let title = text.lines().next().unwrap_or_default().trim_start_matches("# ");
            Resource::new(self.page_uri(name), name)
                .with_description(format!("The manual: {title}"))
                .with_mime_type(MARKDOWN)
        };
        self.statuses.iter().map(status).chain(self.tool.pages().map(page)).collect()
    }

    /// `None` if there is no such resource.
    pub(super) fn read(&self, uri: &str, origin: Origin) -> Option<Result<ResourceContents>> {
        let contents =
            |text: String, kind: &str| ResourceContents::text(text, uri).with_mime_type(kind);
        if let Some(call) = self.status_call(uri, origin) {
            return Some(
                self.tool.call(&call, &()).map(|answer| contents(answer.json_text(), JSON)),
            );
        }
        if let Some((_, text)) = self.tool.pages().find(|(name, _)| self.page_uri(name) == uri) {
            return Some(Ok(contents(text.to_owned(), MARKDOWN)));
        }
        locked(&self.results)
            .1
            .iter()
            .find(|(kept, _)| kept == uri)
            .map(|(_, text)| Ok(contents(text.clone(), JSON)))
    }

    /// Keeps a result for a while, and returns its URI.
    pub(super) fn keep(&self, text: String) -> String {
        let (count, results) = &mut *locked(&self.results);
        *count += 1;
        let uri = format!("{}://results/{count}", self.tool.name);
        results.push_front((uri.clone(), text));
        results.truncate(RESULTS_KEPT);
        uri
    }

    /// Gives a result that is still kept another text.
    pub(super) fn replace(&self, uri: &str, text: String) {
        if let Some((_, kept)) = locked(&self.results).1.iter_mut().find(|(kept, _)| kept == uri) {
            *kept = text;
        }
    }

    pub(super) fn is_status(&self, uri: &str) -> bool {
        self.statuses.iter().any(|(known, _)| known == uri)
    }

    /// The URIs of the status documents, among `uris`, as each changes from now on.
    pub(super) fn changes<'a>(
        &self,
        uris: impl IntoIterator<Item = &'a String>,
        origin: &Origin,
    ) -> broadcast::Receiver<String> {
        let receiver = self.changes.subscribe();
        for uri in uris {
            if let Some(call) = self
                .status_call(uri, origin.clone())
                .filter(|_| locked(&self.followed).insert(uri.clone()))
            {
                let (tool, uri, changes) = (self.tool, uri.clone(), self.changes.clone());
                let mut last: Option<Document> = None;
                std::thread::spawn(move || {
                    follow::status(tool, &call, |overview| {
                        if last
                            .replace(overview.document.clone())
                            .is_some_and(|last| !last.says_the_same_as(&overview.document))
                        {
                            let _ = changes.send(uri.clone());
                        }
                        ControlFlow::Continue(())
                    })
                });
            }
        }
        receiver
    }

    fn status_call(&self, uri: &str, origin: Origin) -> Option<Call> {
        self.statuses
            .iter()
            .find(|(known, _)| known == uri)
            .map(|(_, id)| Call { origin, ..Call::new(id) })
    }

    fn page_uri(&self, name: &str) -> String {
        format!("{}://docs/{name}", self.tool.name)
    }
}
