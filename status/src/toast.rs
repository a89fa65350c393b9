//! Desktop notifications: only for what is new, and only once.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use notify_rust::Notification;
use serde::{Deserialize, Serialize};

use crate::text::{markup, printable, shorten};
use crate::{Document, Group, Item};

const PATIENCE: Duration = Duration::from_secs(3);
const RETRY_AFTER: SignedDuration = SignedDuration::from_mins(5);
const ITEMS_NAMED: usize = 5;

/// What the person has been told of.
#[derive(Default, Serialize, Deserialize)]
pub struct Announced {
    /// By system.
    items: BTreeMap<String, BTreeSet<String>>,
    /// The toast that the next one replaces.
    toast: Option<u32>,
    /// When the service last failed to show one.
    failed_at: Option<Timestamp>,
}

impl Announced {
    pub fn load(path: &Path) -> Self {
        crate::file::load(path).unwrap_or_default()
    }

    pub fn save(&self, path: &Path) -> std::io::Result<()> {
        crate::file::save(path, self)
    }

    /// False where there is plainly no session bus, as on a server.
    pub fn has_audience() -> bool {
        match std::env::var("DBUS_SESSION_BUS_ADDRESS") {
            Ok(address) => address.strip_prefix("unix:path=").is_none_or(|socket| {
                socket.contains([',', '%', ';']) || Path::new(socket).exists()
            }),
            Err(_) => std::env::var_os("XDG_RUNTIME_DIR")
                .is_some_and(|folder| PathBuf::from(folder).join("bus").exists()),
        }
    }

    /// Whether [`Announced::catch_up`] would show or forget anything of this system's.
    pub fn is_behind(&self, document: &Document, now: Timestamp) -> bool {
        let current: BTreeSet<String> = needing(document).map(key).collect();
        let known = self.items.get(&document.system);
        let gone = known.is_some_and(|known| !known.is_subset(&current));
        gone || (self.may_toast(document, now) && self.news(document).next().is_some())
    }

    /// Shows one toast for all that is new in `documents`, and forgets what is no longer there, so
    /// that it is news if it comes back. A failed check keeps its items, and so forgets nothing.
    pub fn catch_up(&mut self, tool: &str, documents: &[Document], now: Timestamp) {
        let audible = || documents.iter().filter(|document| self.may_toast(document, now));
        let news: Vec<(&Group, &Item)> =
            audible().flat_map(|document| self.news(document)).collect();
        let mut told = false;
        if !news.is_empty() {
            let summary = Document::sum(tool, documents, now).footer.text;
            let shown = show(tool.to_owned(), summary, body(&news), self.toast);
            (told, self.toast, self.failed_at) =
                (shown.is_some(), shown.or(self.toast), shown.is_none().then_some(now));
        }
        for document in documents {
            let known = self.items.entry(document.system.clone()).or_default();
            *known =
                needing(document).map(key).filter(|item| told || known.contains(item)).collect();
        }
    }

    fn may_toast(&self, document: &Document, now: Timestamp) -> bool {
        !document.quiet
            && self.failed_at.is_none_or(|failed| now.duration_since(failed).abs() > RETRY_AFTER)
    }

    fn news<'a>(&self, document: &'a Document) -> impl Iterator<Item = (&'a Group, &'a Item)> {
        let known = self.items.get(&document.system);
        needing(document)
            .filter(move |found| known.is_none_or(|known| !known.contains(&key(*found))))
    }
}

fn needing(document: &Document) -> impl Iterator<Item = (&Group, &Item)> {
    document.groups.iter().flat_map(|group| {
        group.items.iter().filter(|item| item.counts()).map(move |item| (group, item))
    })
}

fn key((_, item): (&Group, &Item)) -> String {
    format!("{} {}", item.id, item.to.as_deref().unwrap_or_default())
}

fn body(news: &[(&Group, &Item)]) -> String {
    let line = |(group, item): &(&Group, &Item)| {
        shorten(&printable(&format!("{}: {}", group.id, item.label())), 80).into_owned()
    };
    let more = (news.len() > ITEMS_NAMED).then(|| format!("and {} more", news.len() - ITEMS_NAMED));
    news.iter().take(ITEMS_NAMED).map(line).chain(more).collect::<Vec<_>>().join("\n")
}

/// The toast's id, if it was shown in time. The library has no timeout of its own.
fn show(app: String, summary: String, body: String, replaces: Option<u32>) -> Option<u32> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let marks_up = notify_rust::get_capabilities()
            .ok()?
            .iter()
            .any(|capability| capability == "body-markup");
        let mut toast = Notification::new();
        toast
            .appname(&app)
            .summary(&summary)
            .body(&if marks_up { markup(&body) } else { body })
            .id(replaces.unwrap_or(0));
        sender.send(toast.show().ok()?.id()).ok()
    });
    receiver.recv_timeout(PATIENCE).ok()
}
