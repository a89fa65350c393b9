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

use crate::http::Trouble;
use crate::registry::python::Indexes;

/// Tells the tools that share their indexes from the rest.
fn registry_key(indexes: &Result<Indexes, Trouble>) -> String {
    let servers = indexes.iter().flat_map(|indexes| &indexes.servers);
    servers.map(|server| server.address()).collect()
}
