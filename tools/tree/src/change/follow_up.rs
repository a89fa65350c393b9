//! Planning what a change makes necessary in another system, as linking after a pull.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Map;

use super::plan::{AnyStep, Changer, Part, Planner};
use super::{Scope, Step};
use crate::context::Session;
use crate::door::{Pass, gate};
use crate::{Code, Config, Context, Error, Leaf, Result};

/// What changing one item will do to a folder that [feeds](crate::System::fed_by) another system.
#[derive(Clone, Debug)]
pub struct Forecast {
    /// The item's id.
    pub item: String,
    /// With its links resolved.
    pub folder: PathBuf,
    /// `None` where that cannot be known beforehand.
    pub files: Option<FileChanges>,
}

/// How the files under a folder will differ from now. Paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct FileChanges {
    pub added: Vec<PathBuf>,
    pub removed: Vec<PathBuf>,
    /// Where each new or changed link will lead.
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// The new text of each changed file that [steers a follow-up](Context::steers_follow_up).
    pub texts: BTreeMap<PathBuf, String>,
}

impl Context<'_> {
    /// The folders that systems work from, which others may keep up to date.
    pub fn feeds(&self) -> Vec<PathBuf> {
        self.enabled_systems()
            .filter_map(|context| (context.system.feed.as_ref()?.folder)(context))
            .collect()
    }

    /// Whether a follow-up's plan depends on what `file` says. Its links are resolved.
    pub fn steers_follow_up(&self, file: &Path) -> bool {
        let mut names = self.tool().systems().iter().flat_map(|system| system.steering_files);
        file == self.real_config_file() || names.any(|name| file.ends_with(name))
    }

    fn real_config_file(&self) -> &Path {
        let file = &self.dirs().config_file;
        self.session
            .real_config_file
            .get_or_init(|| file.canonicalize().unwrap_or_else(|_| file.clone()))
    }

    /// Whether the command is being planned to follow another, and was not called itself.
    pub fn is_follow_up(&self) -> bool {
        self.session.leaf.id != self.call().command
    }

    /// While a follow-up is planned, the changes that will have been made by the time that it runs.
    pub fn coming_changes(&self) -> Option<&FileChanges> {
        self.session.coming_changes
    }
}

/// A part for each system whose folder `steps` will change.
pub(super) fn plan<'a>(context: Context<'a>, steps: &[AnyStep]) -> Result<Vec<Part<'a>>> {
    let forecasts: Vec<&Forecast> = steps.iter().flat_map(Step::forecasts_of_tasks).collect();
    let mut parts = Vec::new();
    if forecasts.is_empty() {
        return Ok(parts);
    }
    for fed in context.enabled_systems() {
        let Some(feed) = &fed.system.feed else { continue };
        let Some(folder) = (feed.folder)(fed).and_then(|folder| folder.canonicalize().ok()) else {
            continue;
        };
        // Of nested repos, the innermost has the files.
        let feeding = forecasts
            .iter()
            .filter(|forecast| folder.starts_with(&forecast.folder))
            .max_by_key(|forecast| forecast.folder.as_os_str().len());
        let Some(forecast) = feeding else { continue };
        let command = context.tool().command(feed.follow_up)?;
        parts.push(Part {
            command,
            steps: foresee(fed, command, forecast),
            follows: vec![forecast.item.clone()],
            planner: Box::new(FollowUp { command }),
        });
    }
    Ok(parts)
}

/// What the gate makes of a follow-up, for the caller of the command that it follows.
pub(super) fn admit(context: Context<'_>, command: &Leaf) -> Result<Pass> {
    let is_barred = command.people_only && context.call().origin.is_agent();
    match gate(context, command.access) {
        Ok(pass) if !is_barred => Ok(pass),
        _ => Err(Error::new(Code::NeedsYou, "it needs more consent than this call has")),
    }
}

fn foresee(context: Context<'_>, command: &Leaf, forecast: &Forecast) -> Vec<AnyStep> {
    let name = context.system.name;
    let empty = || Step::new(name, name, Vec::new());
    let planned = admit(context, command).and_then(|_| match &forecast.files {
        Some(files) => {
            let config = files.texts.get(context.real_config_file()).map(|text| {
                Config::of_bytes(context.tool(), context.dirs(), text.as_bytes()).map(Arc::new)
            });
            plan_with(context, command, config, Some(files))
        }
        None => Ok(vec![Step { scope: Scope::Unchecked, ..empty() }]),
    });
    planned.unwrap_or_else(|problem| vec![Step { problem: Some(problem), ..empty() }])
}

struct FollowUp<'a> {
    command: &'a Leaf,
}

impl Planner for FollowUp<'_> {
    fn replan(&self, context: Context<'_>, _: &[&str]) -> Result<Vec<AnyStep>> {
        admit(context, self.command)?;
        // The config may be a link to a file that has just moved, and that this is to link again.
        let config = (context.dirs().config_file.exists())
            .then(|| Config::load(context.tool(), context.dirs()).map(Arc::new));
        plan_with(context, self.command, config, None)
    }
}

/// Plans `command` with no arguments, under `config` if that differs from the one in force.
fn plan_with(
    context: Context<'_>,
    command: &Leaf,
    config: Option<Result<Arc<Config>>>,
    coming_changes: Option<&FileChanges>,
) -> Result<Vec<AnyStep>> {
    let outer = context.session;
    let mut session = Session::new(outer.tool, command, outer.call, outer.frontend)?;
    session.coming_changes = coming_changes;
    if let Some(config) = config.or_else(|| outer.config.get().cloned()) {
        session.config = config.into();
    }
    let matches = command.params().parse(&Map::new())?;
    let mut steps = (Changer::of_command(command)?.plan)(session.context(), &matches)?;
    // What the command itself only offers is not offered after every pull.
    steps.retain(Step::runs_by_default);
    Ok(steps)
}
