//! The sources of updates. A new one is a file here and a line in [`all`].

mod apk;
mod apt;
mod aur;
mod brew;
mod cargo;
mod checkout;
mod chezmoi;
mod custom;
mod dnf;
mod flatpak;
mod fwupd;
mod gem;
mod gh;
mod go;
mod mise;
mod node;
mod pacman;
mod python;
pub(crate) mod repos;
mod rpm;
mod rustup;
mod snap;
mod topgrade;
mod zypper;

pub(crate) use repos::{Commit, Incoming, check_pattern as check_repo_pattern, incoming};
pub(crate) use topgrade::STEPS as TOPGRADE_STEPS;

use crate::Config;
use crate::config::same;
use crate::source::Source;

/// The variables that tell managers where their packages are, and where those come from. Without the
/// latter, a timer's check would take a private package's name to the public registry.
pub(crate) const VARIABLES: &[&str] = &[
    "BUN_INSTALL",
    "BUN_INSTALL_GLOBAL_DIR",
    "CARGO_HOME",
    "CARGO_INSTALL_ROOT",
    "GEM_HOME",
    "GEM_PATH",
    "GOBIN",
    "GOPATH",
    "PIPX_BIN_DIR",
    "PIPX_HOME",
    "PNPM_HOME",
    "RUSTUP_HOME",
    "MISE_CONFIG_DIR",
    "MISE_DATA_DIR",
    "MISE_GLOBAL_CONFIG_FILE",
    "NPM_CONFIG_PREFIX",
    "NPM_CONFIG_USERCONFIG",
    "npm_config_prefix",
    "UV_TOOL_BIN_DIR",
    "UV_TOOL_DIR",
    "XDG_DATA_HOME",
    "BUN_CONFIG_REGISTRY",
    "GEMRC",
    "GOENV",
    "GONOPROXY",
    "GOPRIVATE",
    "GOPROXY",
    "NETRC",
    "NODE_EXTRA_CA_CERTS",
    "NPM_CONFIG_REGISTRY",
    "npm_config_globalconfig",
    "npm_config_registry",
    "npm_config_userconfig",
    "PIP_CONFIG_FILE",
    "PIP_EXTRA_INDEX_URL",
    "PIP_INDEX_URL",
    "PNPM_CONFIG_REGISTRY",
    "pnpm_config_registry",
    "UV_CONFIG_FILE",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_INDEX",
    "UV_INDEX_URL",
];

pub(crate) fn all(config: &Config) -> impl Iterator<Item = Box<dyn Source>> {
    let built_in: [Box<dyn Source>; _] = [
        Box::new(apt::Apt),
        Box::new(pacman::Pacman),
        Box::new(aur::Aur),
        Box::new(dnf::Dnf),
        Box::new(zypper::Zypper),
        Box::new(apk::Apk),
        Box::new(snap::Snap),
        Box::new(brew::Brew),
        Box::new(mise::Mise),
        Box::new(rustup::Rustup),
        Box::new(flatpak::Flatpak),
        Box::new(node::Npm),
        Box::new(node::Pnpm),
        Box::new(node::Bun),
        Box::new(python::Uv),
        Box::new(python::Pipx),
        Box::new(cargo::Cargo),
        Box::new(go::Go),
        Box::new(gem::Gem),
        Box::new(gh::Gh),
        Box::new(fwupd::Fwupd),
        Box::new(repos::Repos),
        Box::new(chezmoi::Chezmoi),
        Box::new(topgrade::Topgrade),
    ];
    // Configs from before dot had this source may have their own of that name.
    let has_own_chezmoi = config.custom.keys().any(|id| same(id.get_ref(), chezmoi::ID));
    built_in
        .into_iter()
        .filter(move |source| !(has_own_chezmoi && source.about().id == chezmoi::ID))
        .chain(config.custom.iter().map(|(id, commands)| custom::source(id.get_ref(), commands)))
}

pub(crate) fn enabled(config: &Config) -> impl Iterator<Item = Box<dyn Source>> {
    all(config).filter(|source| config.enables(&source.about().id))
}
