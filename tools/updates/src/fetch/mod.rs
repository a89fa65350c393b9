//! Downloading ahead, so that an update only has to install.

mod download;
mod ledger;

use dot_tree::text::counted;
use dot_tree::{Access, Command, Error, Item, Kind, Line, Message, Output, Page, Result, Tone};
use schemars::JsonSchema;
use serde::Serialize;

use crate::source::{Presence, Source};
use crate::{Config, Cx, apply, sources};
use download::{Errand, Outcome};
pub(crate) use ledger::Ledger;

/// Download what is pending, and install nothing
///
/// Checks first. It fills the managers' own caches, and runs no package's code.
#[derive(clap::Args)]
struct Fetch {
    /// Only these sources, such as `npm`
    #[arg(value_name = "GROUP")]
    groups: Vec<String>,
}

/// Download what the last check found, as `prefetch` asks
#[derive(clap::Args)]
struct Prefetch;

#[derive(Default, Serialize, JsonSchema)]
struct Fetched {
    /// In the manager's cache now.
    downloaded: Vec<Item>,
    /// Left for the update to download; each one's `reason` says why.
    left: Vec<Item>,
    /// The checks that failed, and why.
    errors: Vec<String>,
    /// Some download failed for a reason that was not the package's.
    #[serde(skip)]
    broke_off: Option<Error>,
}

pub(crate) fn command() -> Command<Config> {
    let preview = |cx: &Cx, Fetch { groups }: &Fetch| {
        let ids: Vec<_> = chosen(cx, groups)?.iter().map(|source| source.about().id).collect();
        Ok(if ids.is_empty() {
            "Download nothing, as no source here downloads ahead".to_owned()
        } else {
            format!("Download what is pending in {}", ids.join(", "))
        })
    };
    Command::action("fetch", Access::Write, preview, fetch).long().online().example("npm")
}

pub(crate) fn background_command() -> Command<Config> {
    let preview = |_: &Cx, _: &Prefetch| Ok("Download what is pending".to_owned());
    let prefetch = |cx: &Cx, Prefetch| {
        let outcomes = download::run(cx, &new_errands(cx))?;
        Ok(Message::from(format!("Tried {}.", counted(outcomes.len(), "download", "downloads"))))
    };
    Command::action("prefetch", Access::Write, preview, prefetch).hidden().unrecorded().online()
}

/// Starts the downloads in a process of their own, so that nothing waits for them.
pub(crate) fn after_background_check(cx: &Cx) {
    if cx.config.prefetch && !new_errands(cx).is_empty() {
        cx.start_self(&["updates", "prefetch"]);
    }
}

/// Downloads what the picker shows, until the person has answered.
pub(crate) fn while_asking(cx: &Cx, items: &[&Item]) {
    if !cx.config.prefetch {
        return;
    }
    let errand = |source: Box<dyn Source>| {
        let prefix = format!("{}:", source.about().id);
        let own = items.iter().copied().filter(|item| item.id.starts_with(&prefix));
        Errand::of_new(cx, source, own)
    };
    // What is not downloaded by then, the update downloads.
    let _ = download::run(cx, &sources::enabled(cx.config).filter_map(errand).collect::<Vec<_>>());
}

fn new_errands(cx: &Cx) -> Vec<Errand> {
    let groups = cx.last_checked();
    let errand = |source: Box<dyn Source>| {
        let group = groups.iter().find(|group| group.fresh && group.id == source.about().id)?;
        Errand::of_new(cx, source, &group.items)
    };
    sources::enabled(cx.config).filter_map(errand).collect()
}

/// The sources called `names`, or with no names all that download ahead.
fn chosen(cx: &Cx, names: &[String]) -> Result<Vec<Box<dyn Source>>> {
    let mut sources: Vec<Box<dyn Source>> = Vec::new();
    for name in names {
        let source = apply::usable(cx, name)?;
        let id = source.about().id;
        if !source.about().fetches {
            return Err(Error::usage(format!("{id} cannot download ahead"))
                .hint(format!("`{} up {id}` downloads and updates", cx.tool().name)));
        }
        if sources.iter().all(|known| known.about().id != id) {
            sources.push(source);
        }
    }
    if names.is_empty() {
        sources.extend(sources::enabled(cx.config).filter(|source| {
            source.about().fetches && matches!(source.presence(cx), Presence::Found)
        }));
    }
    Ok(sources)
}

fn fetch(cx: &Cx, Fetch { groups }: Fetch) -> Result<Fetched> {
    let sources = chosen(cx, &groups)?;
    let ids: Vec<_> = sources.iter().map(|source| source.about().id).collect();
    let checked = cx.check_now(&ids.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;

    let mut fetched = Fetched::default();
    let mut errands = Vec::new();
    for source in sources {
        let Some(group) = checked.iter().find(|group| group.id == source.about().id) else {
            continue;
        };
        if let Some(why) = &group.error {
            fetched.errors.push(format!("{}: {why}", group.id));
        }
        let is_known = |item: &&Item| group.fresh && item.counts() && item.kind != Kind::Failed;
        let items = group.items.iter().filter(is_known);
        errands.push(Errand { source, items: items.cloned().collect() });
    }
    let count = errands.iter().map(|errand| errand.items.len()).sum();
    if count > 0 {
        cx.waiting(&format!("Downloading {}", counted(count, "package", "packages")));
    }
    for Outcome { item, failure } in download::run(cx, &errands)? {
        let Some(failure) = failure else {
            fetched.downloaded.push(Item { reason: None, ..item });
            continue;
        };
        if failure.is_of_the_machine() {
            fetched.broke_off = Some(failure.clone().into_error());
        }
        fetched.left.push(Item { reason: Some(failure.into_error().message), ..item });
    }
    Ok(fetched)
}

impl Output for Fetched {
    fn show(&self, page: &mut Page) {
        if !self.downloaded.is_empty() {
            let count = counted(self.downloaded.len(), "package", "packages");
            page.line(Line::new(Tone::Good, "✓").then(Tone::Strong, format!("Downloaded {count}")));
            page.indented(|page| page.items(&self.downloaded, false));
        }
        if !self.left.is_empty() {
            page.line(Line::new(Tone::Warn, "!").then(Tone::Strong, "Left for the update"));
            page.indented(|page| page.items(&self.left, false));
        }
        for error in &self.errors {
            page.line(Line::new(Tone::Bad, "✗").prose(Tone::Plain, error));
        }
        if self.downloaded.is_empty() && self.left.is_empty() && self.errors.is_empty() {
            page.line("Nothing to download.");
        }
    }

    fn failure(&self) -> Option<Error> {
        self.errors.first().map(Error::failed).or_else(|| self.broke_off.clone())
    }
}
