use dot_tree::text::shorten;
use dot_tree::{
    Access, Change, Code, Command, Error, Group, Item, Kind, Record, Result, Scope, Task,
};

use serde_json::json;

use crate::config::same;
use crate::source::{About, Before, Presence, Progress, Source, Step, Work, is_pending};
use crate::unfit::Unfit;
use crate::{Config, Cx, fetch, sources};

/// Update everything that is out of date, or what you name
///
/// Checks first. System packages go first, then runtimes, then the rest in parallel.
#[derive(clap::Args)]
struct Apply {
    /// What to update: a group such as `npm`, or one item such as `npm:typescript`
    #[arg(value_name = "GROUP[:NAME]")]
    targets: Vec<String>,
    /// Only the updates that are marked as security fixes
    #[arg(long)]
    security: bool,
    /// Only install the wanted packages that are missing
    #[arg(long, conflicts_with = "security")]
    missing: bool,
}

pub(crate) fn command() -> Command<Config> {
    Command::change::<Apply>("apply", Access::Write)
        .long()
        .online()
        .alias("up")
        .remedy()
        .suggest("targets", targets)
        .example("--check")
        .example("apt npm:typescript")
}

pub(crate) fn targets(cx: &Cx) -> Result<Vec<String>> {
    let divisible: Vec<_> = sources::enabled(cx.config)
        .map(|source| source.about())
        .filter(|about| about.divisible)
        .map(|about| about.id)
        .collect();
    let groups = cx.last_checked();
    let items = groups
        .iter()
        .filter(|group| divisible.iter().any(|id| *id == group.id))
        .flat_map(|group| &group.items);
    Ok(groups
        .iter()
        .map(|group| group.id.clone())
        .chain(items.filter(|item| item.counts()).map(|item| item.id.clone()))
        .collect())
}

impl Change<Config> for Apply {
    type Work = Work;
    type Undo = Before;

    fn plan(&self, cx: &Cx) -> Result<Vec<Step>> {
        let mut sources = Vec::new();
        for (group, _) in self.targets() {
            sources.push(usable(cx, group)?);
        }
        if sources.is_empty() {
            // One with wanted packages may be installed by an earlier stage.
            let awaited =
                |source: &dyn Source| cx.config.wanted(&source.about().id).next().is_some();
            sources.extend(sources::enabled(cx.config).filter(|source| {
                awaited(source.as_ref())
                    || !(self.missing || matches!(source.presence(cx), Presence::Absent(_)))
            }));
        }
        let ids: Vec<_> = sources.iter().map(|source| source.about().id).collect();
        let (steps, groups) = self.steps(cx, &ids.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        for (group, name) in self.targets() {
            if let (Some(name), Some(group)) =
                (name, groups.iter().find(|found| same(&found.id, group)))
            {
                expect_pending(cx, group, name)?;
            }
        }
        Ok(steps)
    }

    fn replan(&self, cx: &Cx, ids: &[&str]) -> Result<Vec<Step>> {
        Ok(self.steps(cx, ids)?.0)
    }

    fn apply(cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
        usable(cx, &step.id)?.apply(cx, step, progress)
    }

    fn undo(cx: &Cx, id: &str, records: Vec<Record<Before>>) -> Result<Step> {
        let source = usable(cx, id)?;
        let tasks = source
            .undo(cx, records)?
            .into_iter()
            .map(|(item, before)| Task::new(item, Work::Restore(before)));
        Ok(Step { tasks: tasks.collect(), ticked: true, ..empty_step(source.as_ref()) })
    }

    fn while_asking(&self, cx: &Cx, items: &[&Item]) {
        fetch::while_asking(cx, items);
    }

    fn nothing_to_do(&self, cx: &Cx, steps: &[&Step]) -> String {
        let tool = cx.tool().name;
        let unchecked: Vec<&str> =
            steps.iter().flat_map(|step| &step.unchecked).map(String::as_str).collect();
        match steps.iter().map(|step| step.left_alone).sum::<usize>() {
            _ if self.missing => "No wanted package is missing".to_owned(),
            _ if steps.is_empty() => {
                format!("No source of updates is in use; see `{tool} updates sources`")
            }
            _ if self.security => {
                "No update is marked as a security fix; only apt and dnf mark them".to_owned()
            }
            0 if self.targets.is_empty() => "Everything is up to date".to_owned(),
            0 => format!("{}: up to date", self.targets.join(", ")),
            count if !unchecked.is_empty() => format!(
                "Nothing to update. {count} left alone, with {} unchecked; \
                 `{tool} updates status` says why",
                shorten(&unchecked.join(", "), 120)
            ),
            count => {
                format!("Nothing to update. {count} left alone; `{tool} updates status` says why")
            }
        }
    }
}

impl Apply {
    /// Whether it wants only some of what a check finds.
    fn is_choosy(&self) -> bool {
        self.security || self.missing
    }

    fn targets(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.targets.iter().map(|target| {
            target
                .split_once(':')
                .map_or((target.as_str(), None), |(group, name)| (group, Some(name)))
        })
    }

    /// The items named in a group, or `None` if all of it is wanted.
    fn names_in(&self, id: &str) -> Option<Vec<&str>> {
        let names: Option<Vec<&str>> =
            self.targets().filter(|(group, _)| same(group, id)).map(|(_, name)| name).collect();
        names.filter(|names| !names.is_empty())
    }

    /// A step for each of the sources `ids`, and the checks that they rest on.
    fn steps(&self, cx: &Cx, ids: &[&str]) -> Result<(Vec<Step>, Vec<Group>)> {
        let sources: Vec<_> = sources::enabled(cx.config)
            .filter(|source| ids.contains(&source.about().id.as_ref()))
            .collect();
        if let Some(whole) = sources
            .iter()
            .map(|source| source.about())
            .find(|about| !about.divisible && self.names_in(&about.id).is_some())
        {
            let refusal = Error::usage(format!("{} is updated whole or not at all", whole.id));
            return Err(refusal.hint(format!("run `{} up {}`", cx.tool().name, whole.id)));
        }
        // Even by force, a single item can only be found by a check.
        let checked: Vec<&str> = ids
            .iter()
            .copied()
            .filter(|id| !cx.call().force || self.is_choosy() || self.names_in(id).is_some())
            .collect();
        let groups = if (cx.call().force || self.missing) && checked.is_empty() {
            Vec::new()
        } else {
            cx.check_now(&checked)?
        };
        let step = |source: &dyn Source| {
            self.step(cx, source, groups.iter().find(|group| group.id == source.about().id))
        };
        Ok((sources.iter().map(AsRef::as_ref).map(step).collect(), groups))
    }

    fn step(&self, cx: &Cx, source: &dyn Source, group: Option<&Group>) -> Step {
        let about = source.about();
        let retry = Some(
            json!({"targets": [about.id], "security": self.security, "missing": self.missing}),
        );
        let mut step = Step { named: !self.targets.is_empty(), retry, ..empty_step(source) };
        let group = match (source.presence(cx), group) {
            (Presence::Found, Some(group)) => group,
            (Presence::Found | Presence::Uncheckable, _) if !self.is_choosy() => {
                return Step { scope: Scope::Unchecked, ..step };
            }
            // An earlier stage may install it.
            _ => return Step { volatile: true, ..step },
        };
        if !group.fresh {
            return Step { problem: group.error.as_ref().map(Error::failed), ..step };
        }

        let names = self.names_in(&step.id);
        let named = |item: &Item| {
            names.as_ref().is_none_or(|names| names.iter().any(|name| same(name, &item.name)))
        };
        let wanted = |item: &Item| {
            named(item)
                && (item.security || !self.security)
                && (item.kind == Kind::Missing || !self.missing)
        };
        let retried =
            |item: &Item| cx.attended() && !cx.call().check && source.person_can_help(item);
        let unfit = Unfit::of(cx, &step.id);
        let tried_again = |item: &Item| names.is_some() && named(item) && unfit.keeps_back(item);
        let (failed, pending): (Vec<&Item>, Vec<&Item>) = group
            .items
            .iter()
            .filter(|item| {
                is_pending(item) || tried_again(item) || (!item.held && item.kind == Kind::Failed)
            })
            .partition(|item| item.kind == Kind::Failed && !retried(item));
        step.left_alone = group.items.len() - failed.len() - pending.len();
        let unchecked = group.items.iter().filter(|item| item.kind == Kind::Unchecked);
        step.unchecked = unchecked.map(|item| item.id.clone()).collect();
        step.attended |= pending.iter().any(|item| item.kind == Kind::Failed);
        step.tasks = pending
            .into_iter()
            .map(|item| Task {
                item: Item { held: false, ..item.clone() },
                undoable: about.undoable && item.from.is_some(),
                work: Work::Update,
            })
            .collect();
        step.narrow(wanted);
        step.problem = Item::failures(failed.into_iter().filter(|item| wanted(item))).map(|why| {
            Error::failed(why).hint(format!("`{} updates status` has each one", cx.tool().name))
        });
        if let Some(names) = names {
            step.retry = Some(
                json!({"targets": names.iter().map(|name| format!("{}:{name}", step.id)).collect::<Vec<_>>()}),
            );
        }
        step
    }
}

fn empty_step(source: &dyn Source) -> Step {
    let About { id, title, stage, attended, divisible, volatile, ticked, .. } = source.about();
    Step {
        stage: stage as u8,
        attended,
        divisible,
        volatile,
        ticked,
        ..Step::new(id, title, Vec::new())
    }
}

/// The source called `id`, if it can be used here.
pub(crate) fn usable(cx: &Cx, id: &str) -> Result<Box<dyn Source>> {
    let Some(source) = sources::all(cx.config).find(|source| same(&source.about().id, id)) else {
        let ids: Vec<_> = sources::all(cx.config).map(|source| source.about().id).collect();
        let unknown = Error::usage(format!("there is no group `{id}`"));
        return Err(
            match cx
                .last_checked()
                .iter()
                .flat_map(|group| &group.items)
                .find(|item| same(&item.name, id))
            {
                Some(item) => unknown.hint(format!("did you mean `{}`?", item.id)),
                None => unknown.suggest(id, ids.iter().map(AsRef::as_ref)),
            },
        );
    };
    let why = match source.presence(cx) {
        Presence::Absent(why) => why,
        _ if !cx.config.enables(id) => "the config leaves it out".to_owned(),
        _ => return Ok(source),
    };
    Err(Error::new(Code::Disabled, format!("cannot update {id}: {why}"))
        .hint(format!("see `{} updates sources`", cx.tool().name)))
}

fn expect_pending(cx: &Cx, group: &Group, name: &str) -> Result<()> {
    let unfit = Unfit::of(cx, &group.id);
    let id = format!("{}:{name}", group.id);
    match group.items.iter().find(|item| same(&item.name, name)) {
        _ if !group.fresh => Ok(()),
        Some(item) if unfit.keeps_back(item) => Ok(()),
        Some(Item { kind: Kind::Unchecked, reason, .. }) => Err(Error::failed(format!(
            "{id} could not be checked: {}",
            reason.as_deref().unwrap_or_default()
        ))),
        Some(item @ Item { held: true, reason, .. }) if !is_pending(item) => Err(Error::failed(
            format!("{id} is left alone: {}", reason.as_deref().unwrap_or("held")),
        )),
        Some(_) => Ok(()),
        None => {
            let pending =
                group.items.iter().filter(|item| item.counts()).map(|item| item.id.as_str());
            let error = Error::new(Code::NotFound, format!("{id} has no update"));
            Err(error.hint(format!("nothing in {} has one", group.id)).suggest(&id, pending))
        }
    }
}
