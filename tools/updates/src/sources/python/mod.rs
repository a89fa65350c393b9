//! Python tools, each in an environment of its own: what uv and pipx have in common.

mod pip_settings;
mod pipx;
mod receipt;
mod resolver;
mod uv;
mod uv_settings;
mod venv;

pub(super) use pipx::Pipx;
pub(super) use uv::Uv;

use std::path::Path;

use dot_tree::{Error, Item, Program, Result};

use crate::http::Trouble;
use crate::manager::{Failure, download_each};
use crate::registry::python::Indexes;
use crate::registry::{self, Package};
use crate::{Cx, disk, version};

const NEEDS_BUILD: &str = "it or a dependency has to be built, which would run its code";

/// What a folder of environments has under one name.
enum Found<P> {
    /// What an install that broke off has left.
    Nothing,
    /// A tool from a URL or a folder, with this version.
    Foreign(String),
    /// A tool from an index, or why it cannot be checked.
    Published(Result<P>),
}

/// Checks each environment in `folder`. One that cannot be read fails alone.
fn check<P: Package>(
    cx: &Cx,
    group: &str,
    folder: &Path,
    read: impl Fn(&str) -> Result<Found<P>>,
) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    let mut published = Vec::new();
    for name in disk::names(folder)? {
        match read(&name) {
            Ok(Found::Nothing) => {}
            Ok(Found::Foreign(version)) => {
                let why = "not installed from an index";
                items.push(registry::left_alone(group, &name, &version, why));
            }
            Ok(Found::Published(Ok(tool))) => published.push(tool),
            Ok(Found::Published(Err(why))) => {
                items.push(version::unchecked(group, &name, &why.message))
            }
            Err(unreadable) => items.push(Item::new(group, name).fail(unreadable.message)),
        }
    }
    items.extend(registry::survey(cx, group, &published)?);
    Ok(items)
}

/// Runs a download that takes only wheels for each of `items`.
fn download_wheels<'a>(
    items: &[Item],
    program: impl Fn(&Item) -> Result<Program<'a>> + Sync,
) -> Result<(), Failure> {
    download_each(items, program).map_err(|failure| {
        // pip finds no wheel of a release that the check has just seen.
        let lacks_wheel = ["no usable wheels", "No matching distribution"];
        if lacks_wheel.iter().any(|sign| failure.says(sign)) {
            return Error::failed(NEEDS_BUILD).into();
        }
        failure
    })
}

/// Tells the tools that share their indexes from the rest.
fn registry_key(indexes: &Result<Indexes, Trouble>) -> String {
    let servers = indexes.iter().flat_map(|indexes| &indexes.servers);
    servers.map(|server| server.address()).collect()
}
