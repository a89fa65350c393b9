//! Git repos, fast-forwarded to their upstream.

mod changes;
mod connections;
mod find;
mod forecast;
mod incoming;
mod pattern;
mod repo;
mod restore;
mod submodules;

use dot_tree::{Error, Findings, Forecast, Item, Kind, Record, Result, Scope, parallel};

use connections::AT_ONCE;
pub(crate) use find::is_repo;
pub(crate) use incoming::{Commit, Incoming, incoming};
pub(crate) use pattern::{check_pattern, has_wildcard, matches};
use repo::{NEEDS_AUTHENTICATION, Repo};

use super::chezmoi;
use crate::identity::Identity;
use crate::source::{self, About, Before, Presence, Progress, Source, Stage, Step, Work};
use crate::{Cx, version};

const ID: &str = "repos";

pub(super) struct Repos;

/// A pull that is to be made.
struct Pull<'a> {
    repo: &'a Repo,
    item: Item,
}

impl Source for Repos {
    fn about(&self) -> About {
        About { volatile: false, installs: false, ..About::new(ID, "git repos", Stage::Rest) }
    }

    fn presence(&self, cx: &Cx) -> Presence {
        match cx.config.repos {
            None if find::usual(cx).is_empty() => {
                Presence::Absent("none found; list yours as `repos` in the config".to_owned())
            }
            _ => Presence::of_programs(cx, &["git"]),
        }
    }

    fn check(&self, cx: &Cx) -> Result<Findings> {
        let found = find::search(cx)?;
        let results = parallel(&found.repos, AT_ONCE, |repo| repo.check(cx));
        let mut findings = Findings::default();
        for (repo, result) in found.repos.iter().zip(results) {
            let Some(mut item) = or_failed(repo, result) else { continue };
            if item.to.is_some() {
                findings.watch.push(repo.head_log());
            }
            if item.counts() && would_stay_unapplied(cx, repo) {
                item = item.hold("`chezmoi` is not on PATH to apply it");
            }
            findings.items.push(item);
        }
        for pattern in &found.unmatched {
            findings.items.push(version::unchecked(ID, pattern, "it matches no git repo"));
        }
        Ok(findings)
    }

    fn forecasts(&self, cx: &Cx, step: &Step) -> Result<Vec<Forecast>> {
        forecast::of_step(cx, step)
    }

    fn keeps_to_plan(&self) -> bool {
        true
    }

    fn recheck(&self, cx: &Cx, planned: Vec<Item>) -> Result<Vec<Item>> {
        let repos = find::search(cx)?.repos;
        let recheck = |item: &Item| match repos.iter().find(|repo| repo.id() == item.id) {
            Some(repo) if item.counts() && item.kind == Kind::Change => {
                or_failed(repo, repo.recheck(cx, item))
            }
            _ => Some(item.clone()),
        };
        Ok(parallel(&planned, AT_ONCE, recheck).into_iter().flatten().collect())
    }

    fn apply(&self, cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
        if step.tasks.iter().any(|task| matches!(task.work, Work::Restore(_))) {
            return restore::apply(cx, step, progress);
        }
        let mut items: Vec<Item> = step.items().cloned().collect();
        if step.scope == Scope::Unchecked {
            items = source::check(self, cx)?.items.into_iter().filter(|item| !item.held).collect();
        }
        let repos = find::search(&cx.within(cx.config.timeout.0))?.repos;
        let mut pulls = Vec::new();
        let mut failed = Vec::new();
        for item in items {
            let Some(repo) = repos.iter().find(|repo| repo.id() == item.id) else { continue };
            let item = match item.kind {
                Kind::Failed if cx.attended() && self.person_can_help(&item) => {
                    repo.check_with_person(cx)
                }
                Kind::Failed => Err(Error::failed(item.reason.unwrap_or_default())),
                _ => Ok(Some(item)),
            };
            match item {
                Ok(Some(item)) if !item.held => pulls.push(Pull { repo, item }),
                Ok(_) => progress.needless([repo.id()]),
                Err(error) => failed.push(repo.item().fail(error.message)),
            }
        }
        failed.extend(pull_all(cx, &pulls, progress)?);

        cx.cancel().checkpoint()?;
        for item in &failed {
            progress.line(&item.explained());
        }
        Item::failures(&failed).map_or(Ok(()), |why| Err(Error::failed(why)))
    }

    fn undo(&self, cx: &Cx, records: Vec<Record<Before>>) -> Result<Vec<(Item, Before)>> {
        records.into_iter().filter_map(|record| restore::plan(cx, record).transpose()).collect()
    }

    fn names(&self, cx: &Cx) -> Result<Vec<String>> {
        Ok(self.identities(cx)?.iter().map(|identity| identity.name().to_owned()).collect())
    }

    fn identities(&self, cx: &Cx) -> Result<Vec<Identity>> {
        Ok(find::search(cx)?.repos.iter().map(find::identity).collect())
    }

    fn normalize_name(&self, cx: &Cx, written: &str) -> String {
        find::normalize_name(cx, written)
    }

    fn person_can_help(&self, item: &Item) -> bool {
        item.reason.as_deref() == Some(NEEDS_AUTHENTICATION)
    }
}

fn or_failed(repo: &Repo, found: Result<Option<Item>>) -> Option<Item> {
    found.unwrap_or_else(|error| Some(repo.item().fail(error.message)))
}

/// chezmoi's repo is pulled unasked only where its files can then be brought home.
fn would_stay_unapplied(cx: &Cx, repo: &Repo) -> bool {
    cx.config.repos.is_none() && chezmoi::is_source(cx, &repo.path) && cx.find("chezmoi").is_none()
}

/// Returns an item for each pull that failed.
fn pull_all(cx: &Cx, pulls: &[Pull], progress: &Progress) -> Result<Vec<Item>> {
    let mut failed = Vec::new();
    let mut moves = Vec::new();
    let prepared = parallel(pulls, AT_ONCE, |pull| pull.repo.prepare(cx, &pull.item));
    for (pull, result) in pulls.iter().zip(prepared) {
        match result {
            Ok(planned) => moves.push((pull.repo, planned)),
            Err(error) => failed.push(pull.repo.item().fail(error.message)),
        }
    }
    progress.record(moves.iter().map(|(repo, planned)| (repo.id(), planned.before(repo))))?;

    let mut changed = Vec::new();
    let outcomes = parallel(&moves, AT_ONCE, |(repo, planned)| repo.advance(cx, planned));
    for ((repo, _), moved) in moves.iter().zip(outcomes) {
        if let Some(item) = moved.item {
            progress.line(&item.label());
            announce_move(cx, repo, progress);
            changed.push(item);
        }
        for note in &moved.notes {
            progress.note(note);
        }
        if let Err(error) = moved.result {
            failed.push(repo.item().fail(error.message));
        }
    }
    progress.changed(changed);
    Ok(failed)
}

/// Says so if the repo's files still have to be brought home.
fn announce_move(cx: &Cx, repo: &Repo, progress: &Progress) {
    if chezmoi::is_source(cx, &repo.path) {
        progress.note(&chezmoi::reminder(cx));
    }
}
