//! A system's status: its groups are checked into a cache, and the document is read from that.

mod announce;
mod commands;
mod overview;
mod refresh;
mod show;

use std::path::PathBuf;
use std::time::Duration;

use dot_status::{Cache, Findings, Group, Wording};
use jiff::Timestamp;

pub use announce::ANNOUNCE_COMMAND;
pub(crate) use commands::commands;
pub use overview::Overview;
pub(crate) use refresh::Which;

use crate::lock::Lock;
use crate::{Code, Context, Cx, Error, Result, Settings};

/// How a system finds out what needs the person.
///
/// ```
/// use dot_tree::{Findings, Item, Probe, Status, System, Wording};
///
/// let status = Status {
///     subject: "which files are missing",
///     wording: Wording { one: "missing file", many: "missing files", none: "No file is missing" },
///     max_age: None,
///     probes: |_| {
///         vec![Probe::new("files", "files", |cx| {
///             let missing = [".profile"].into_iter().filter(|name| !cx.dirs().home.join(name).exists());
///             Ok(Findings::from_iter(missing.map(|name| Item::new("files", name))))
///         })]
///     },
/// };
/// let system = System::<()>::new("files", "Look after files").status(status);
/// ```
pub struct Status<C> {
    /// Completes "Show …", as in "what is out of date".
    pub subject: &'static str,
    pub wording: Wording,
    /// How long a check stays good. With `None` nothing is cached: every read checks, so it must be quick.
    pub max_age: Option<fn(&C) -> Duration>,
    /// Its groups, in the order to show them. This must be quick: the checks come later.
    pub probes: fn(&Cx<C>) -> Vec<Probe<C>>,
}

type Check<C> = Box<dyn Fn(&Cx<C>) -> Result<Findings> + Send + Sync>;

/// One group of a status document, and how to check it.
pub struct Probe<C> {
    id: String,
    title: String,
    means: Means<C>,
}

enum Means<C> {
    Check(Check<C>),
    Unchecked(String),
    Absent(String),
}

impl<C> Probe<C> {
    pub fn new(
        id: &str,
        title: &str,
        check: impl Fn(&Cx<C>) -> Result<Findings> + Send + Sync + 'static,
    ) -> Self {
        Probe { id: id.to_owned(), title: title.to_owned(), means: Means::Check(Box::new(check)) }
    }

    /// A group that is there, but has no way to be checked.
    pub fn unchecked(id: &str, title: &str, why: String) -> Self {
        Probe { id: id.to_owned(), title: title.to_owned(), means: Means::Unchecked(why) }
    }

    /// A group that was not found. If it was seen before it shows as unchecked, since a bar or a
    /// timer may only have a poorer `PATH`, until a check on a terminal confirms that it is gone.
    pub fn absent(id: &str, title: &str, why: String) -> Self {
        Probe { id: id.to_owned(), title: title.to_owned(), means: Means::Absent(why) }
    }
}

/// A [`Status`] whatever its settings.
pub(crate) trait Monitor: Send + Sync {
    fn wording(&self) -> Wording;
    fn is_cached(&self) -> bool;
    fn max_age(&self, context: Context<'_>) -> Result<Option<Duration>>;
    fn refresh(&self, context: Context<'_>, which: Which<'_>) -> Result<Cache>;
}

impl<C: Settings> Monitor for Status<C> {
    fn wording(&self) -> Wording {
        self.wording
    }

    fn is_cached(&self) -> bool {
        self.max_age.is_some()
    }

    fn max_age(&self, context: Context<'_>) -> Result<Option<Duration>> {
        context.whole_config()?;
        let config = context.typed()?.config;
        Ok(self.max_age.map(|max_age| max_age(config)))
    }

    fn refresh(&self, context: Context<'_>, which: Which<'_>) -> Result<Cache> {
        refresh::run(self, &context.typed()?, which)
    }
}

impl<'a> Context<'a> {
    /// Checks these groups of the system's status now, in parallel, and returns them.
    pub fn check_now(&self, ids: &[&str]) -> Result<Vec<Group>> {
        let mut groups = self.monitor()?.refresh(*self, Which::These(ids))?.groups();
        groups.retain(|group| ids.contains(&group.id.as_str()));
        Ok(groups)
    }

    /// The system's groups as the cache has them. This starts no check.
    pub fn last_checked(&self) -> Vec<Group> {
        Cache::load(&self.status_file("json")).unwrap_or_default().groups()
    }

    /// Whether the system has a cache, so that a group which is not in it is known to be gone.
    pub fn has_been_checked(&self) -> bool {
        self.status_file("json").exists()
    }

    /// The system's status from its cache. If that is due, a refresh starts in the background.
    pub fn read_status(&self) -> Result<Overview> {
        let monitor = self.monitor()?;
        let cache = Cache::load(&self.status_file("json"));
        let (cache, max_age) = match (cache, monitor.max_age(*self)) {
            (cache, Err(broken)) => {
                return Overview::of_broken_config(*self, &cache.unwrap_or_default(), &broken);
            }
            (Some(cache), Ok(Some(max_age))) => (cache, max_age),
            _ => {
                return Overview::of(
                    *self,
                    &monitor.refresh(Context { asked: self.attended(), ..*self }, Which::Due)?,
                );
            }
        };
        if cache.is_due(Timestamp::now(), max_age) && !self.is_being_refreshed() {
            self.start_self(&[self.system.name, "refresh", "--background"]);
        }
        Overview::of(*self, &cache)
    }

    /// Checks the system now; with `background`, only what is due, and as if nobody had asked.
    pub fn refresh_status(&self, background: bool) -> Result<Overview> {
        let which = if background { Which::Due } else { Which::All };
        let cache = self.monitor()?.refresh(Context { asked: !background, ..*self }, which)?;
        if background && let Some(observer) = &self.system.after_background_check {
            observer(self.unasked());
        }
        Ok(Overview::of(*self, &cache)?.failing_with_its_groups())
    }

    /// A change counts too: it refreshes when it ends.
    fn is_being_refreshed(&self) -> bool {
        Lock::is_held(&self.status_file("lock")) || Lock::is_held(&self.change_lock())
    }

    pub(crate) fn monitor(&self) -> Result<&'a dyn Monitor> {
        let none = || Error::new(Code::Internal, format!("{} has no status", self.system.name));
        self.system.monitor.as_deref().ok_or_else(none)
    }

    fn status_file(&self, extension: &str) -> PathBuf {
        self.dirs().cache(format!("status/{}.{extension}", self.system.name))
    }

    /// A file that every check of the group watches, as it would a package database.
    fn change_marker(&self, group: &str) -> PathBuf {
        self.status_file(&format!("{}.changed", group.replace('/', "_")))
    }

    /// Makes what is known of a group stale, and what is being found out about it void.
    pub(crate) fn mark_changed(&self, group: &str) {
        if self.system.monitor.as_ref().is_some_and(|monitor| monitor.is_cached()) {
            // Without a status folder there is no cache to go stale.
            let marker = std::fs::File::create(self.change_marker(group));
            let _ = marker.and_then(|marker| marker.set_modified(std::time::SystemTime::now()));
        }
    }
}
