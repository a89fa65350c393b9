//! A status document as a command's answer.

use dot_status::{Document, Wording};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{CommandKind, Context, Error, Output, Page, Result, parallel};

/// A status document, with what it takes to show it to a person.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Overview {
    pub document: Document,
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
    pub(super) fn of(context: Context<'_>, document: Document) -> Result<Self> {
        Ok(Overview { document, voices: vec![Voice::of(context)?], fails_with_groups: false })
    }

    pub(super) fn failing_with_its_groups(self) -> Self {
        Overview { fails_with_groups: true, ..self }
    }
}

impl Voice {
    fn of(context: Context<'_>) -> Result<Self> {
        let (tool, system) = (context.tool(), context.system.name);
        let mut own = tool.commands().iter().filter(|leaf| tool.system_of(leaf).name == system);
        let remedy =
            own.find(|leaf| leaf.kind == CommandKind::Change).map(|leaf| leaf.short_name(tool));
        Ok(Voice { system, wording: context.monitor()?.wording(), remedy })
    }
}

impl Context<'_> {
    /// The status of every enabled system, as one document.
    pub fn overview(&self) -> Result<Overview> {
        let systems = self.tool().systems().iter().filter(|system| system.monitor.is_some());
        let mut systems: Vec<Context<'_>> =
            systems.map(|system| Context { system, ..*self }).collect();
        if self.whole_config().is_ok() {
            systems.retain(|context| {
                context.system.condition.as_ref().is_none_or(|enabled| enabled(*context).is_ok())
            });
        }
        let documents = parallel(&systems, systems.len(), Context::read_status)
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        Ok(Overview {
            document: Document::sum(self.tool().name, &documents, Timestamp::now()),
            voices: systems.into_iter().map(Voice::of).collect::<Result<_>>()?,
            fails_with_groups: false,
        })
    }
}

impl Output for Overview {
    fn show(&self, page: &mut Page) {
        super::show::document(page, &self.document, &self.voices);
    }

    fn failure(&self) -> Option<Error> {
        let failed: Vec<&str> = self.document.failures().map(|group| group.id.as_str()).collect();
        let fails = self.fails_with_groups && !failed.is_empty();
        fails.then(|| Error::failed(format!("could not check {}", failed.join(", "))))
    }
}
