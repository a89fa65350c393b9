//! What `cargo install` has recorded.

use std::collections::BTreeMap;
use std::path::Path;

use dot_tree::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::disk;

/// cargo's own list of installs. Installers of prebuilt crates write only this.
pub(super) const LIST: &str = ".crates.toml";
/// How cargo built each. It may be behind the list.
pub(super) const DETAILS: &str = ".crates2.json";

pub(super) struct Install {
    pub(super) name: String,
    pub(super) version: String,
    /// `registry+URL`, `sparse+URL`, `git+URL` or `path+URL`
    pub(super) source: String,
    pub(super) build: Build,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Build {
    features: Vec<String>,
    all_features: bool,
    no_default_features: bool,
    profile: Option<String>,
    target: Option<String>,
    /// What `rustc -vV` printed.
    rustc: Option<String>,
}

pub(super) fn read(root: &Path) -> Result<Vec<Install>> {
    #[derive(Default, Deserialize)]
    struct List {
        #[serde(default)]
        v1: BTreeMap<String, IgnoredAny>,
    }
    #[derive(Default, Deserialize)]
    struct Details {
        installs: BTreeMap<String, Build>,
    }
    let list: List = disk::toml(&root.join(LIST))?.unwrap_or_default();
    // An install that failed leaves the file empty.
    let is_empty = root.join(DETAILS).metadata().is_ok_and(|file| file.len() == 0);
    let details = if is_empty { None } else { disk::json::<Details>(&root.join(DETAILS))? };
    let mut builds = details.unwrap_or_default().installs;

    let install = |key: &String| match key.splitn(3, ' ').collect::<Vec<_>>()[..] {
        [name, version, source] => Ok(Install {
            name: name.to_owned(),
            version: version.to_owned(),
            source: source.trim_matches(['(', ')']).to_owned(),
            build: builds.remove(key).unwrap_or_default(),
        }),
        _ => Err(Error::failed(format!("cannot understand cargo's record of {key:?}"))),
    };
    let mut installs = list.v1.keys().map(install).collect::<Result<Vec<_>>>()?;
    // An old version stays listed while one of its programs does, and the newest is the one in use.
    installs.sort_by_cached_key(|install| {
        (install.name.clone(), std::cmp::Reverse(semver::Version::parse(&install.version).ok()))
    });
    installs.dedup_by(|a, b| a.name == b.name);
    Ok(installs)
}

impl Build {
    /// The arguments of `cargo install` that build it the same way.
    pub(super) fn arguments(&self) -> Vec<String> {
        let mut arguments: Vec<String> =
            self.features.iter().map(|feature| format!("--features={feature}")).collect();
        if self.all_features {
            arguments.push("--all-features".to_owned());
        }
        if self.no_default_features {
            arguments.push("--no-default-features".to_owned());
        }
        if let Some(profile) = self.profile.as_ref().filter(|profile| *profile != "release") {
            arguments.push(format!("--profile={profile}"));
        }
        if let (Some(target), Some(rustc)) = (&self.target, &self.rustc)
            && !rustc.contains(&format!("host: {target}\n"))
        {
            arguments.push(format!("--target={target}"));
        }
        arguments
    }
}
