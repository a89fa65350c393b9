//! The sources of updates. A new one is a file here and a line in [`all`].

mod apt;
mod custom;
mod mise;
mod node_globals;
mod npm;
mod pacman;
mod repos;
mod uv;

pub(crate) use repos::{Commit, Incoming, check_pattern as check_repo_pattern, incoming};

use crate::Config;
use crate::source::Source;

/// The variables that tell managers where their packages are.
pub(crate) const VARIABLES: &[&str] = &[
    "MISE_CONFIG_DIR",
    "MISE_DATA_DIR",
    "MISE_GLOBAL_CONFIG_FILE",
    "NPM_CONFIG_PREFIX",
    "NPM_CONFIG_USERCONFIG",
    "npm_config_prefix",
    "UV_TOOL_BIN_DIR",
    "UV_TOOL_DIR",
    "XDG_DATA_HOME",
];

pub(crate) fn all(config: &Config) -> impl Iterator<Item = Box<dyn Source>> {
    let built_in: [Box<dyn Source>; _] = [
        Box::new(apt::Apt),
        Box::new(pacman::Pacman),
        Box::new(mise::Mise),
        Box::new(npm::Npm),
        Box::new(uv::Uv),
        Box::new(repos::Repos),
    ];
    built_in
        .into_iter()
        .chain(config.custom.iter().map(|(id, commands)| custom::source(id.get_ref(), commands)))
}

pub(crate) fn enabled(config: &Config) -> impl Iterator<Item = Box<dyn Source>> {
    all(config).filter(|source| config.enables(&source.about().id))
}
