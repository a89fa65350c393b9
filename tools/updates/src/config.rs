//! The `[updates]` section of the config.

use std::collections::BTreeMap;

use dot_tree::{Error, Group, Invalid, Period, Settings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::source::About;
use crate::sources;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// How long a check stays good.
    pub(crate) max_age: Period,
    /// How long one check may take, and how long to wait for a busy package manager.
    pub(crate) timeout: Period,
    /// Use only these sources; by default, every one that is found.
    #[schemars(with = "Option<Vec<String>>")]
    only: Option<Vec<Spanned<String>>>,
    /// Leave these sources out.
    #[schemars(with = "Vec<String>")]
    skip: Vec<Spanned<String>>,
    /// `GROUP:NAME`s to leave as they are.
    #[schemars(with = "Vec<String>")]
    hold: Vec<Spanned<String>>,
    /// Paths or globs of git repos.
    #[schemars(with = "Option<Vec<String>>")]
    pub(crate) repos: Option<Vec<Spanned<String>>>,
    /// Keep back releases younger than this, where the registry gives a date.
    pub(crate) min_age: Option<Period>,
    /// Download what is pending after background checks, and while the picker waits.
    pub(crate) prefetch: bool,
    /// Packages that should be installed, by source.
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    packages: BTreeMap<Spanned<String>, Vec<Spanned<String>>>,
    /// Sources of your own, by name.
    #[schemars(with = "BTreeMap<String, Custom>")]
    pub(crate) custom: BTreeMap<Spanned<String>, Custom>,
}

/// A source made of shell commands.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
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
    Period::minutes(60)
}

impl Default for Config {
    fn default() -> Self {
        Config {
            max_age: Period::minutes(30),
            timeout: Period::minutes(1),
            only: None,
            skip: Vec::new(),
            hold: Vec::new(),
            repos: None,
            min_age: None,
            prefetch: false,
            packages: BTreeMap::new(),
            custom: BTreeMap::new(),
        }
    }
}

impl Config {
    pub(crate) fn enables(&self, source: &str) -> bool {
        let lists = |ids: &Vec<Spanned<String>>| ids.iter().any(|id| same(id.get_ref(), source));
        self.only.as_ref().is_none_or(lists) && !lists(&self.skip)
    }

    /// The packages that `source` should have.
    pub(crate) fn wanted(&self, source: &str) -> impl Iterator<Item = &str> {
        self.packages
            .iter()
            .filter(move |(id, _)| same(id.get_ref(), source))
            .flat_map(|(_, names)| names)
            .map(|name| name.get_ref().trim())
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
        for (id, names) in &self.packages {
            if !find(&sources, id.get_ref()).map_err(|error| Invalid::at(id, error))?.installs {
                return Err(Invalid::at(
                    id,
                    Error::failed(format!("{} cannot install packages", id.get_ref())),
                ));
            }
            if let Some(odd) = names.iter().find(|name| !is_package_name(name.get_ref().trim())) {
                return Err(Invalid::at(
                    odd,
                    Error::failed(format!("`{}` is not a package's name", odd.get_ref()))
                        .hint("give the name alone, with no version"),
                ));
            }
        }
        for pattern in self.repos.iter().flatten() {
            sources::check_repo_pattern(pattern.get_ref())
                .map_err(|error| Invalid::at(pattern, error))?;
        }
        Ok(())
    }
}

/// Managers also take options, paths, URLs and versions in a name's place, and apt takes `name-` for a removal.
fn is_package_name(name: &str) -> bool {
    let rest = name.strip_prefix('@').unwrap_or(name);
    rest.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !rest.ends_with('-')
        && !rest.contains("..")
        && rest.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+/".contains(c))
}

fn find<'a>(sources: &'a [About], id: &str) -> Result<&'a About, Error> {
    let unknown = || {
        Error::failed(format!("there is no source `{id}`"))
            .suggest(id, sources.iter().map(|source| source.id.as_ref()))
    };
    sources.iter().find(|source| same(&source.id, id)).ok_or_else(unknown)
}

pub(crate) fn check_hold(sources: &[About], hold: &str) -> Result<(), Error> {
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
