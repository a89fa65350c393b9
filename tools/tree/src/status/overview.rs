//! A status document as a command's answer.

use std::path::PathBuf;

use dot_status::{Cache, Document, Group, Item, Wording};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Context, Error, Output, Page, Result, parallel};

/// A status document, with what it takes to show it to a person.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Overview {
    pub document: Document,
    /// The files whose change can change the document.
    #[serde(skip)]
    pub depends_on: Vec<PathBuf>,
    /// When a check next falls due.
    #[serde(skip)]
    pub next_due: Option<Timestamp>,
    #[serde(skip)]
    voices: Vec<Voice>,
    #[serde(skip)]
    fails_with_groups: bool,
}

/// How to speak of one system's groups.
pub(super) struct Voice {
    pub(super) system: &'static str,
    pub(super) wording: Wording,
    /// The command that acts on its items.
    pub(super) remedy: Option<String>,
}

impl Overview {
    pub(super) fn of(context: Context<'_>, cache: &Cache) -> Result<Self> {
        let (now, max_age) = (Timestamp::now(), context.monitor()?.max_age(context)?);
        let quiet = context
            .whole_config()?
            .quiet_hours()
            .is_some_and(|hours| hours.contain(now, &TimeZone::system()));
        let mut overview = Overview::of_groups(context, cache.groups(), quiet)?;
        overview.document.stale = max_age.is_some_and(|max_age| cache.is_stale(now, max_age));
        overview.depends_on.extend(cache.watched().map(PathBuf::from));
        context.notice(&overview.document);
        // What is checked on every read is often in the store.
        overview.depends_on.extend(max_age.is_none().then(|| context.store().path().to_owned()));
        overview.next_due = max_age.and_then(|max_age| cache.next_due(max_age));
        Ok(overview)
    }

    pub(super) fn of_broken_config(
        context: Context<'_>,
        cache: &Cache,
        broken: &Error,
    ) -> Result<Self> {
        let why = format!("{broken}; {}", broken.hint.as_deref().unwrap_or_default());
        let config = Group::new(Group::CONFIG, "config", Vec::new()).failed(&why);
        let mut overview = Overview::of_groups(
            context,
            [config].into_iter().chain(cache.groups()).collect(),
            false,
        )?;
        overview.document.stale = true;
        Ok(overview)
    }

    fn of_groups(context: Context<'_>, groups: Vec<Group>, quiet: bool) -> Result<Self> {
        let voice = Voice::of(context)?;
        Ok(Overview {
            document: Document::new(voice.system, voice.wording, groups, quiet, Timestamp::now()),
            depends_on: vec![context.status_file("json"), context.dirs().config_file.clone()],
            next_due: None,
            voices: vec![voice],
            fails_with_groups: false,
        })
    }

    /// The same status of one system, with only the items that are `wanted`. It fails only if `strict`.
    pub fn narrowed(self, strict: bool, wanted: impl Fn(&Item) -> bool) -> Self {
        let Document { system, groups, quiet, stale, .. } = self.document;
        let narrow = |mut group: Group| {
            group.items.retain(&wanted);
            let narrow = Group {
                checked_at: group.checked_at,
                fresh: group.fresh,
                ..Group::new(&group.id, &group.title, group.items)
            };
            match Item::failures(&narrow.items)
                .filter(|_| group.fresh)
                .or(group.error.filter(|_| !group.fresh))
            {
                Some(error) => {
                    Group { failing_since: group.failing_since, ..narrow.failed(&error) }
                }
                None => narrow,
            }
        };
        let document = Document::new(
            &system,
            self.voices[0].wording,
            groups.into_iter().map(narrow).collect(),
            quiet,
            Timestamp::now(),
        );
        Overview { document: Document { stale, ..document }, fails_with_groups: strict, ..self }
    }

    pub(super) fn failing_with_its_groups(self) -> Self {
        Overview { fails_with_groups: true, ..self }
    }
}

impl Voice {
    fn of(context: Context<'_>) -> Result<Self> {
        let (tool, system) = (context.tool(), context.system.name);
        let mut own = tool.commands().iter().filter(|leaf| tool.system_of(leaf).name == system);
        let remedy = own.find(|leaf| leaf.remedy).map(|leaf| leaf.short_name(tool));
        Ok(Voice { system, wording: context.monitor()?.wording(), remedy })
    }
}

impl<'a> Context<'a> {
    /// The status of every enabled system, as one document.
    pub fn overview(&self) -> Result<Overview> {
        // Threads would cost more than reading a few caches does.
        self.sum(self.status_systems().iter().map(Context::read_status).collect::<Result<_>>()?)
    }

    /// As [`Context::overview`], after checking every system now; with `background`, only what is due.
    pub fn refresh_all(&self, background: bool) -> Result<Overview> {
        let systems = self.status_systems();
        let parts = parallel(&systems, systems.len(), |system| system.refresh_status(background));
        Ok(self.sum(parts.into_iter().collect::<Result<_>>()?)?.failing_with_its_groups())
    }

    pub(super) fn status_systems(&self) -> Vec<Context<'a>> {
        let relevant = |context: &Context<'_>| {
            context.system.has_status()
                && context
                    .system
                    .relevant
                    .as_ref()
                    .is_none_or(|relevant| relevant(*context).is_ok())
        };
        self.enabled_systems().filter(relevant).collect()
    }

    fn sum(&self, parts: Vec<Overview>) -> Result<Overview> {
        let next_due = parts.iter().filter_map(|part| part.next_due).min();
        let (mut documents, mut depends_on, mut voices) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            documents.push(part.document);
            depends_on.extend(part.depends_on);
            voices.extend(part.voices);
        }
        let document = Document::sum(self.tool().name, &documents, Timestamp::now());
        Ok(Overview { document, depends_on, next_due, voices, fails_with_groups: false })
    }
}

impl Output for Overview {
    fn show(&self, page: &mut Page) {
        super::show::document(page, &self.document, &self.voices);
    }

    fn failure(&self) -> Option<Error> {
        let failed: Vec<String> = self.document.failures().map(Group::failed_part).collect();
        let fails = self.fails_with_groups && !failed.is_empty();
        fails.then(|| Error::failed(format!("could not check {}", failed.join(", "))))
    }
}
