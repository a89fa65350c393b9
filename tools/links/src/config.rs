//! The `[links]` section of the config.

use std::path::PathBuf;

use dot_tree::{Code, Context, Error, Result, Settings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Cx;

/// Where a repo is cloned to, unless a config says otherwise.
pub(crate) const USUAL_SOURCE: &str = "~/.dotfiles";

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A GNU Stow directory: one folder for each package.
    pub(crate) source: Option<String>,
    /// Link only these packages; by default, those that are linked already, or else all that hold dotfiles.
    /// `"."` is the source itself, as in `stow .`.
    pub(crate) packages: Option<Vec<String>>,
    /// Where links go; by default, the `--target` of a `.stowrc`, or else home.
    pub(crate) target: Option<String>,
    /// Whether `dot-NAME` is linked as `.NAME`; by default, if `.stowrc` says so or the package starts with such a name.
    pub(crate) dotfiles: Option<bool>,
}

impl Settings for Config {}

/// A link to the repo that `links clone` made, for when no config names one.
pub(crate) fn cloned(cx: &Context<'_>) -> PathBuf {
    cx.dirs().state("links-source")
}

/// Whether links are in use. A source that cannot be expanded is a fault, and no reason to switch them off.
pub(crate) fn is_set(cx: &Cx) -> Result<()> {
    match source(cx) {
        Err(error) if error.code != Code::Config => Err(error),
        _ => Ok(()),
    }
}

pub(crate) fn source(cx: &Cx) -> Result<PathBuf> {
    if let Some(source) = cx.config.source.as_ref().filter(|source| !source.trim().is_empty()) {
        return cx.path(source);
    }
    cloned(cx).read_link().map_err(|_| {
        Error::failed("no folder of dotfiles is set").hint(format!(
            "add `links.source = \"{USUAL_SOURCE}\"` with `{0} config edit`, or run `{0} setup --from URL`",
            cx.tool().name
        ))
    })
}

/// A folder of dotfiles may not be laid out for Stow, so one is only switched on if it was cloned for this.
pub(crate) fn first(cx: &Context<'_>) -> Result<String> {
    Ok(match cloned(cx).read_link() {
        Ok(source) => {
            format!("[links]\nsource = {}\n", dot_tree::toml_edit::value(cx.dirs().short(&source)))
        }
        Err(_) => format!("[links]\n# source = \"{USUAL_SOURCE}\"\n"),
    })
}
