//! The `[updates]` section of the config.

use std::collections::BTreeMap;
use std::time::Duration;

use dot_tree::{Error, Group, Invalid, Period, Settings};
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::source::About;
use crate::sources;

#[derive(Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// How long a check stays good.
    pub(crate) max_age: Period,
    /// How long one check may take, and how long to wait for a busy package manager.
    pub(crate) timeout: Period,
    only: Option<Vec<Spanned<String>>>,
    skip: Vec<Spanned<String>>,
    /// `GROUP:NAME`s to leave as they are.
    hold: Vec<Spanned<String>>,
    /// Paths or globs of git repos.
    pub(crate) repos: Option<Vec<Spanned<String>>>,
    pub(crate) custom: BTreeMap<Spanned<String>, Custom>,
}

/// A source made of shell commands.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Custom {
    pub(crate) title: Option<String>,
    /// A program without which the source is absent.
    pub(crate) when: Option<String>,
    /// Prints one pending item a line.
    pub(crate) check: Option<String>,
    pub(crate) apply: String,
    /// `apply` needs the terminal.
    #[serde(default)]
    pub(crate) attended: bool,
    #[serde(default = "an_hour")]
    pub(crate) apply_timeout: Period,
}

fn an_hour() -> Period {
    Period(Duration::from_secs(3600))
}

impl Default for Config {
    fn default() -> Self {
        Config {
            max_age: Period(Duration::from_secs(30 * 60)),
            timeout: Period(Duration::from_secs(60)),
            only: None,
            skip: Vec::new(),
            hold: Vec::new(),
            repos: None,
            custom: BTreeMap::new(),
        }
    }
}

impl Config {
    pub(crate) fn enables(&self, source: &str) -> bool {
        let lists = |ids: &Vec<Spanned<String>>| ids.iter().any(|id| same(id.get_ref(), source));
        self.only.as_ref().is_none_or(lists) && !lists(&self.skip)
    }

    /// The names that are held in `source`.
    pub(crate) fn holds(&self, source: &str) -> impl Iterator<Item = &str> {
        let holds = self.hold.iter().filter_map(|id| id.get_ref().split_once(':'));
        holds.filter(move |(group, _)| same(group, source)).map(|(_, name)| name)
    }
}

/// Whether two ids are the same as people type them.
pub(crate) fn same(a: &str, b: &str) -> bool {
    a.trim().eq_ignore_ascii_case(b.trim())
}

impl Settings for Config {
    fn validate(&self) -> Result<(), Invalid> {
        let sources: Vec<About> = sources::all(self).map(|source| source.about()).collect();
        for name in self.custom.keys() {
            let id = name.get_ref();
            let legal = id.starts_with(|c: char| c.is_ascii_alphanumeric()) && id.len() <= 64;
            let why =
                if !legal || !id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
                    "must be up to 64 letters, digits, `-` and `_`"
                } else if same(id, Group::CONFIG)
                    || sources.iter().filter(|source| same(&source.id, id)).count() > 1
                {
                    "is taken"
                } else {
                    continue;
                };
            return Err(Invalid::at(name, Error::failed(format!("the name `{id}` {why}"))));
        }
        for id in self.only.iter().flatten().chain(&self.skip) {
            find(&sources, id.get_ref()).map_err(|error| Invalid::at(id, error))?;
        }
        for hold in &self.hold {
            check_hold(&sources, hold.get_ref()).map_err(|error| Invalid::at(hold, error))?;
        }
        for pattern in self.repos.iter().flatten() {
            sources::check_repo_pattern(pattern.get_ref())
                .map_err(|error| Invalid::at(pattern, error))?;
        }
        Ok(())
    }
}

fn find<'a>(sources: &'a [About], id: &str) -> Result<&'a About, Error> {
    let unknown = || {
        Error::failed(format!("there is no source `{id}`"))
            .suggest(id, sources.iter().map(|source| source.id.as_ref()))
    };
    sources.iter().find(|source| same(&source.id, id)).ok_or_else(unknown)
}

fn check_hold(sources: &[About], hold: &str) -> Result<(), Error> {
    let Some((group, name)) = hold.split_once(':').filter(|(_, name)| !name.trim().is_empty())
    else {
        return Err(Error::failed(format!(
            "a hold is written GROUP:NAME, like \"npm:typescript\", not `{hold}`"
        )));
    };
    match find(sources, group)?.holds_itself {
        Some(how) => Err(Error::failed(format!("{group} cannot be made to keep this hold"))
            .hint(how.replace("NAME", name))),
        None => Ok(()),
    }
}
