use std::collections::HashMap;
use std::sync::Mutex;

use dot_tree::text::shorten;
use dot_tree::{
    Access, Change, Code, Command, Error, Group, Item, Kind, Record, Result, Scope, Task, locked,
};

use serde_json::json;

use crate::config::same;
use crate::identity::Names;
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

/// What this call's plan was made from, by source, for those that keep to their plan.
#[derive(Default)]
struct Planned(Mutex<HashMap<String, Group>>);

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

    fn validate(&self, cx: &Cx) -> Result<()> {
        for (group, _) in self.targets() {
            let id = usable(cx, group)?.about().id;
            self.expect_divisible(cx, &[&id])?;
            self.named_ids(cx, &id)?;
        }
        Ok(())
    }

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
        let ids: Vec<&str> = ids.iter().map(AsRef::as_ref).collect();
        self.expect_divisible(cx, &ids)?;
        let groups = self.check(cx, &ids)?;
        for group in &groups {
            for id in self.named_ids(cx, &group.id)?.unwrap_or_default() {
                expect_pending(cx, group, &id)?;
            }
        }
        let planned = cx.shared::<Planned>();
        for source in sources.iter().filter(|source| source.keeps_to_plan()) {
            if let Some(group) = groups.iter().find(|group| group.id == source.about().id) {
                locked(&planned.0).insert(group.id.clone(), group.clone());
            }
        }
        let mut steps = self.steps(cx, &ids, &groups)?;
        for source in &sources {
            let Some(at) = steps.iter().position(|step| step.id == source.about().id) else {
                continue;
            };
            steps[at].forecasts = source.forecasts(cx, &steps[at])?;
            if matches!(source.presence(cx), Presence::Absent(_)) && !self.security {
                steps[at].tasks = awaited_tasks(cx, &steps[at], &steps);
            }
        }
        Ok(steps)
    }

    fn replan(&self, cx: &Cx, ids: &[&str]) -> Result<Vec<Step>> {
        let planned = locked(&cx.shared::<Planned>().0).clone();
        let unplanned: Vec<&str> =
            ids.iter().copied().filter(|id| !planned.contains_key(*id)).collect();
        let mut groups =
            if unplanned.is_empty() { Vec::new() } else { self.check(cx, &unplanned)? };
        for group in planned.values().filter(|group| ids.contains(&group.id.as_str())).cloned() {
            let source = usable(cx, &group.id)?;
            let items = source.recheck(&cx.within(cx.config.timeout.0), group.items)?;
            groups.push(Group { items, ..group });
        }
        let mut steps = self.steps(cx, ids, &groups)?;
        for step in &mut steps {
            step.notes.extend(usable(cx, &step.id).err().map(|gone| gone.message));
            if let Some(before) = planned.get(&step.id)
                && let Some(now) = groups.iter().find(|group| group.id == step.id)
            {
                name_newly_held(step, before, now);
            }
        }
        Ok(steps)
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

    /// As [`Apply::names_in`], as the ids that those names mean.
    fn named_ids(&self, cx: &Cx, group: &str) -> Result<Option<Vec<String>>> {
        let Some(written) = self.names_in(group) else { return Ok(None) };
        let source = usable(cx, group)?;
        let names = Names::of(source.as_ref(), &cx.within(cx.config.timeout.0))?;
        let ids: Result<Vec<String>> = written.iter().map(|name| names.id(cx, name)).collect();
        ids.map(Some)
    }

    fn expect_divisible(&self, cx: &Cx, ids: &[&str]) -> Result<()> {
        for about in sources::enabled(cx.config).map(|source| source.about()) {
            let id = about.id.as_ref();
            if ids.contains(&id) && !about.divisible && self.names_in(id).is_some() {
                let refusal = Error::usage(format!("{id} is updated whole or not at all"));
                return Err(refusal.hint(format!("run `{} up {id}`", cx.tool().name)));
            }
        }
        Ok(())
    }

    /// Checks those of the sources `ids` that this call needs checked.
    fn check(&self, cx: &Cx, ids: &[&str]) -> Result<Vec<Group>> {
        // Even by force, a single item can only be found by a check.
        let checked: Vec<&str> = ids
            .iter()
            .copied()
            .filter(|id| !cx.call().force || self.is_choosy() || self.names_in(id).is_some())
            .collect();
        if (cx.call().force || self.missing) && checked.is_empty() {
            return Ok(Vec::new());
        }
        cx.check_now(&checked)
    }

    /// A step for each of the sources `ids`.
    fn steps(&self, cx: &Cx, ids: &[&str], groups: &[Group]) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for source in sources::enabled(cx.config) {
            let id = source.about().id;
            if ids.contains(&id.as_ref()) {
                let group = groups.iter().find(|group| group.id == id);
                steps.push(self.step(cx, source.as_ref(), group)?);
            }
        }
        Ok(steps)
    }

    fn step(&self, cx: &Cx, source: &dyn Source, group: Option<&Group>) -> Result<Step> {
        let about = source.about();
        let retry = Some(
            json!({"targets": [about.id], "security": self.security, "missing": self.missing}),
        );
        let mut step = Step { named: !self.targets.is_empty(), retry, ..empty_step(source) };
        let group = match (source.presence(cx), group) {
            (Presence::Found, Some(group)) => group,
            (Presence::Found | Presence::Uncheckable, _) if !self.is_choosy() => {
                if cx.call().check {
                    step.notes.extend(source.unchecked_work());
                }
                return Ok(Step { scope: Scope::Unchecked, ..step });
            }
            // An earlier stage may install it.
            _ => return Ok(Step { volatile: true, ..step }),
        };
        if !group.fresh {
            return Ok(Step { problem: group.error.as_ref().map(Error::failed), ..step });
        }

        let ids = self.named_ids(cx, &step.id)?;
        let named =
            |item: &Item| ids.as_ref().is_none_or(|ids| ids.iter().any(|id| same(id, &item.id)));
        let wanted = |item: &Item| {
            named(item)
                && (item.security || !self.security)
                && (item.kind == Kind::Missing || !self.missing)
        };
        let retried =
            |item: &Item| cx.attended() && !cx.call().check && source.person_can_help(item);
        let unfit = Unfit::of(cx, &step.id);
        let tried_again = |item: &Item| ids.is_some() && named(item) && unfit.keeps_back(item);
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
        // pacman upgrades everything whenever it installs, so its plan has all of that.
        if about.divisible || !step.items().any(wanted) {
            step.narrow(wanted);
        }
        step.problem = Item::failures(failed.into_iter().filter(|item| wanted(item))).map(|why| {
            Error::failed(why).hint(format!("`{} updates status` has each one", cx.tool().name))
        });
        if let Some(ids) = ids {
            step.retry = Some(json!({"targets": ids}));
        }
        Ok(step)
    }
}

/// Says why an item that was pending is now left alone, as a repo is that was edited meanwhile.
fn name_newly_held(step: &mut Step, before: &Group, now: &Group) {
    let was_pending =
        |item: &Item| before.items.iter().any(|old| old.id == item.id && is_pending(old));
    let held = now.items.iter().filter(|item| item.held && !is_pending(item) && was_pending(item));
    step.notes.extend(held.map(Item::explained));
}

/// The wanted packages of a source that is absent, if an earlier one of `steps` may install it.
fn awaited_tasks(cx: &Cx, step: &Step, steps: &[Step]) -> Vec<Task<Work>> {
    let earlier = steps.iter().filter(|earlier| earlier.stage < step.stage);
    if earlier.flat_map(Step::items).all(|item| item.kind != Kind::Missing) {
        return Vec::new();
    }
    let task = |name| Task {
        item: Item { kind: Kind::Missing, ..Item::new(&step.id, name) },
        undoable: false,
        work: Work::Update,
    };
    cx.config.wanted(&step.id).map(task).collect()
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

fn expect_pending(cx: &Cx, group: &Group, id: &str) -> Result<()> {
    let unfit = Unfit::of(cx, &group.id);
    match group.items.iter().find(|item| same(&item.id, id)) {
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
            Err(error.hint(format!("nothing in {} has one", group.id)).suggest(id, pending))
        }
    }
}
