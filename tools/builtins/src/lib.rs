//! The commands that every tool gets, written as ordinary systems.

mod config;
mod history;
mod jobs;
mod status;
mod version;

use dot_tree::{System, Tool};

type Cx<'a> = dot_tree::Cx<'a, ()>;

pub fn mount(tool: Tool) -> Tool {
    tool.mount(System::root().command(status::command()).command(history::command()))
        .mount(jobs::system())
        .mount(config::system())
        .mount(System::root().command(version::command()))
}
