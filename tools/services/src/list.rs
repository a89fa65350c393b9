use dot_tree::{Command, Line, Output, Page, Result, Tone};
use schemars::JsonSchema;
use serde::Serialize;

use crate::manager::{Manager, Unit};
use crate::{Config, Cx, health};

/// List the user units that are running, watched or in trouble
#[derive(clap::Args)]
struct List {
    /// Also those that are stopped, and those of every type
    #[arg(long)]
    all: bool,
}

#[derive(Serialize, JsonSchema)]
struct Units {
    units: Vec<Listed>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Listed {
    name: String,
    description: String,
    /// `active`, `inactive`, `activating`, `deactivating` or `failed`.
    state: String,
    /// The state in its type's own words, such as `running` or `waiting`.
    detail: String,
    watched: bool,
    /// Why it needs the person.
    trouble: Option<String>,
}

pub(crate) fn command() -> Command<Config> {
    Command::read("list", list).remedy()
}

fn list(cx: &Cx, List { all }: List) -> Result<Units> {
    let manager = Manager::connect()?;
    let mut units = manager.units()?;
    let mut troubles = health::troubles(&manager, cx.config.watched(), &mut units)?;
    let list = |unit: Unit| {
        let (usual, trouble) =
            (unit.is_listed() && unit.active != "inactive", troubles.remove(&unit.name));
        Some(Listed::new(cx, unit, trouble))
            .filter(|unit| all || usual || unit.watched || unit.trouble.is_some())
    };
    Ok(Units { units: units.into_iter().filter_map(list).collect() })
}

pub(crate) fn names(cx: &Cx) -> Result<Vec<String>> {
    let units = Manager::connect()?.units()?.into_iter().filter(Unit::is_listed);
    Ok(units.map(|unit| unit.name).chain(cx.config.watched()).collect())
}

impl Listed {
    pub(crate) fn new(cx: &Cx, unit: Unit, trouble: Option<String>) -> Self {
        let watched = cx.config.watches(&unit.name);
        Listed {
            name: unit.name,
            description: unit.description,
            state: unit.active,
            detail: unit.sub,
            watched,
            trouble,
        }
    }

    fn row(&self) -> Vec<Line> {
        let (tone, mark) = match (&self.trouble, self.state.as_str()) {
            (Some(_), _) | (_, "failed") => (Tone::Bad, "✗"),
            (None, "active") => (Tone::Good, "✓"),
            (None, "inactive") => (Tone::Faint, "–"),
            (None, _) => (Tone::Warn, "●"),
        };
        let description =
            Some(&self.description).filter(|text| **text != self.name).map_or("", String::as_str);
        let said = self.trouble.as_ref().map_or_else(
            || Line::new(Tone::Faint, description),
            |why| Line::new(Tone::Bad, why.trim_start_matches("failed: ")),
        );
        vec![
            Line::new(tone, mark).then(Tone::Strong, &self.name),
            Line::new(tone, &self.detail),
            Line::new(Tone::Accent, if self.watched { "watched" } else { "" }),
            said,
        ]
    }
}

impl Output for Units {
    fn show(&self, page: &mut Page) {
        if self.units.is_empty() {
            page.line("No unit is running.");
        }
        page.table(self.units.iter().map(Listed::row));
        if let Some(unit) = self.units.iter().find(|unit| unit.trouble.is_some()) {
            page.gap();
            page.line(Line::default().prose(
                Tone::Plain,
                &format!("`dot services logs {}` shows what it said.", dot_tree::quote(&unit.name)),
            ));
        }
    }
}

impl Output for Listed {
    fn show(&self, page: &mut Page) {
        page.table([self.row()]);
    }
}
