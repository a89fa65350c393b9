//! Python's simple index, which uv and pip read.

mod page;
mod wheel;

use std::collections::BTreeMap;

use pep440_rs::{Version, VersionSpecifiers};

use super::Answer;
use crate::Cx;
use crate::http::{Server, Trouble};
use crate::pick::{AgeLimit, Obstacle, Published, Release, pick};
use page::File;
pub(crate) use wheel::Interpreter;

const ACCEPT: &str = "application/vnd.pypi.simple.v1+json, \
    application/vnd.pypi.simple.v1+html; q=0.2, text/html; q=0.01";

/// Where an installer looks for a package, and what it takes from there.
pub(crate) struct Indexes {
    /// In the order in which they are asked.
    pub(crate) servers: Vec<Server>,
    pub(crate) strategy: Strategy,
    /// The installer's own limit.
    pub(crate) age: Option<AgeLimit>,
    pub(crate) prereleases: bool,
    /// Source packages are not built.
    pub(crate) wheels_only: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strategy {
    /// The first index that has the package decides, as for uv.
    FirstIndex,
    /// The releases of all indexes count, as for pip.
    AllIndexes,
}

/// The releases of one package, each with its files.
pub(crate) struct Project<'a> {
    indexes: &'a Indexes,
    releases: BTreeMap<Version, Vec<File>>,
}

/// The name by which indexes know a package.
pub(crate) fn normalized(name: &str) -> String {
    let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

impl Indexes {
    pub(crate) fn project(&self, cx: &Cx, name: &str) -> Result<Project<'_>, Trouble> {
        let name = normalized(name);
        let mut releases: BTreeMap<Version, Vec<File>> = BTreeMap::new();
        let mut if_none_has_it = Trouble::NotFound;
        for server in &self.servers {
            let document = match server.get(cx, &format!("{name}/"), ACCEPT) {
                Ok(document) => document,
                Err(Trouble::NotFound) => continue,
                // Indexes that are kept in a storage bucket say 403 for what they do not have.
                Err(refusal @ Trouble::Refused { status: Some(403), .. })
                    if self.strategy == Strategy::AllIndexes && !server.has_login() =>
                {
                    if_none_has_it = refusal;
                    continue;
                }
                Err(trouble) => return Err(trouble),
            };
            let listed = page::releases(&document, &name)
                .ok_or_else(|| server.malformed(&document, "a list of releases"))?;
            for (version, files) in listed {
                releases.entry(version).or_default().extend(files);
            }
            if self.strategy == Strategy::FirstIndex {
                break;
            }
        }
        if releases.is_empty() {
            return Err(if_none_has_it);
        }
        Ok(Project { indexes: self, releases })
    }
}

/// One installed tool, and what an update of it must meet.
pub(crate) struct Query<'a> {
    pub(crate) installed: &'a Version,
    pub(crate) python: &'a Interpreter,
    /// The tool was asked for with a range that names a prerelease.
    pub(crate) prereleases: bool,
    /// What the way in which it was installed says against a version.
    pub(crate) objection: &'a dyn Fn(&Version) -> Option<Obstacle>,
}

impl Project<'_> {
    pub(crate) fn choose(&self, cx: &Cx, query: &Query) -> Answer {
        let any_is_dated = self.releases.values().flatten().any(|file| file.uploaded.is_some());
        if self.indexes.age.is_some() && !any_is_dated {
            // Installers differ in what their own limit makes of a release with no date.
            return Err(Trouble::AskManager);
        }
        let has_final_release = self.releases.iter().any(|(version, files)| {
            !version.any_prerelease() && self.usable(files, query.python).is_ok()
        });
        let prereleases = self.indexes.prereleases || query.prereleases || !has_final_release;
        let newer =
            self.releases.iter().rev().take_while(|(version, _)| *version > query.installed);
        let offered = newer.filter(|(version, _)| prereleases || !version.any_prerelease());
        let releases = offered.map(|(version, files)| {
            let usable = self.usable(files, query.python);
            let uploaded = usable.iter().flatten().filter_map(|file| file.uploaded()).min();
            Ok(Release {
                version: version.to_string(),
                published: Published::of(uploaded, any_is_dated),
                obstacle: match usable {
                    Err(Obstacle::Yanked) => Some(Obstacle::Yanked),
                    usable => (query.objection)(version).or(usable.err()),
                },
            })
        });
        pick(releases, AgeLimit::in_force(cx, self.indexes.age))
    }

    /// The files of one release that `python` can install, or why there is none.
    fn usable<'f>(
        &self,
        files: &'f [File],
        python: &Interpreter,
    ) -> Result<Vec<&'f File>, Obstacle> {
        let mut usable: Vec<&File> = files.iter().filter(|file| !file.yanked).collect();
        let first = *usable.first().ok_or(Obstacle::Yanked)?;

        usable.retain(|file| {
            let range = file.requires_python.as_deref().unwrap_or_default();
            // Installers ignore a range that they cannot read.
            range.parse::<VersionSpecifiers>().map_or(true, |range| range.contains(&python.version))
        });
        if usable.is_empty() {
            let range = first.requires_python.as_deref().unwrap_or_default();
            return Err(Obstacle::Needs(format!("Python {range}")));
        }

        usable.retain(|file| match file.name.strip_suffix(".whl") {
            Some(wheel) => python.can_install(wheel),
            None => !self.indexes.wheels_only,
        });
        if usable.is_empty() { Err(Obstacle::OtherPlatform) } else { Ok(usable) }
    }
}
