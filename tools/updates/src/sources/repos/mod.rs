//! Git repos, fast-forwarded to their upstream.

mod find;
mod incoming;
mod repo;
mod restore;

use std::collections::HashSet;

use dot_tree::{Error, Findings, Item, Kind, Record, Result, Scope, parallel};

pub(crate) use find::check_pattern;
pub(crate) use incoming::{Commit, Incoming, incoming};
use repo::{NEEDS_AUTHENTICATION, Repo};

use crate::Cx;
use crate::source::{self, About, Before, Presence, Progress, Source, Stage, Step, Work};

const ID: &str = "repos";
/// Few enough for a server's limit on connections that are starting up.
const REPOS_AT_ONCE: usize = 8;

pub(super) struct Repos;

impl Source for Repos {
    fn about(&self) -> About {
        About { volatile: false, installs: false, ..About::new(ID, "git repos", Stage::Rest) }
    }

    fn presence(&self, cx: &Cx) -> Presence {
        match cx.config.repos {
            None if find::repos(cx).is_empty() => {
                Presence::Absent("none found; list yours as `repos` in the config".to_owned())
            }
            _ => Presence::of_programs(cx, &["git"]),
        }
    }

    fn check(&self, cx: &Cx) -> Result<Findings> {
        let repos = find::repos(cx);
        let mut findings = Findings::default();
        for (repo, found) in
            repos.iter().zip(parallel(&repos, REPOS_AT_ONCE, |repo| repo.check(cx)))
        {
            let item = found.unwrap_or_else(|error| Some(repo.item().fail(error.message)));
            findings
                .watch
                .extend(item.iter().filter(|item| item.to.is_some()).map(|_| repo.head_log()));
            findings.items.extend(item);
        }
        Ok(findings)
    }

    fn apply(&self, cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
        if step.tasks.iter().any(|task| matches!(task.work, Work::Restore(_))) {
            return restore::apply(cx, step, progress);
        }
        let mut items: Vec<Item> = step.items().cloned().collect();
        if step.scope == Scope::Unchecked {
            items = source::check(self, cx)?.items.into_iter().filter(|item| !item.held).collect();
        }
        let repos = find::repos(cx);
        let mut wanted = Vec::new();
        let (mut errors, mut current) = (Vec::new(), HashSet::new());
        for item in items {
            let Some(repo) = repos.iter().find(|repo| repo.name == item.name) else { continue };
            let item = match item.kind {
                Kind::Failed if cx.attended() && self.person_can_help(&item) => {
                    repo.check_with_person(cx)
                }
                Kind::Failed => Err(Error::failed(item.reason.unwrap_or_default())),
                _ => Ok(Some(item)),
            };
            match item {
                Ok(Some(item)) if !item.held => wanted.push((repo, item)),
                Ok(_) => drop(current.insert(repo.item().id)),
                Err(error) => errors.push((repo, error)),
            }
        }
        progress.needless(current);

        let mut moves = Vec::new();
        for ((repo, _), found) in
            wanted
                .iter()
                .zip(parallel(&wanted, REPOS_AT_ONCE, |(repo, item)| repo.prepare(cx, item)))
        {
            found.map_or_else(
                |error| errors.push((repo, error)),
                |found| moves.push((*repo, found)),
            );
        }
        progress.record(moves.iter().map(|(repo, found)| (repo.item().id, found.before(repo))))?;
        let mut changed = Vec::new();
        for ((repo, _), (item, result)) in
            moves
                .iter()
                .zip(parallel(&moves, REPOS_AT_ONCE, |(repo, found)| repo.advance(cx, found)))
        {
            if let Some(item) = &item {
                progress.line(&item.label());
                progress.touched(&repo.path);
            }
            changed.extend(item);
            errors.extend(result.err().map(|error| (*repo, error)));
        }
        progress.changed(changed);

        cx.cancel().checkpoint()?;
        let failed: Vec<Item> =
            errors.into_iter().map(|(repo, error)| repo.item().fail(error.message)).collect();
        failed.iter().for_each(|item| progress.line(&item.explained()));
        Item::failures(&failed).map_or(Ok(()), |why| Err(Error::failed(why)))
    }

    fn undo(&self, cx: &Cx, records: Vec<Record<Before>>) -> Result<Vec<(Item, Before)>> {
        records.into_iter().filter_map(|record| restore::plan(cx, record).transpose()).collect()
    }

    fn names(&self, cx: &Cx) -> Result<Vec<String>> {
        Ok(find::repos(cx).into_iter().map(|repo| repo.name).collect())
    }

    fn person_can_help(&self, item: &Item) -> bool {
        item.reason.as_deref() == Some(NEEDS_AUTHENTICATION)
    }
}

impl Repo {
    fn item(&self) -> Item {
        Item::new(ID, &self.name)
    }
}
