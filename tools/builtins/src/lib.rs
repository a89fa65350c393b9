//! The commands that every tool gets, written as ordinary systems.

mod config;
mod docs;
mod doctor;
mod history;
mod hosts;
mod inbox;
mod jobs;
mod open;
mod status;
mod version;

use dot_tree::{Command, System, Tool};

pub use hosts::RemoteExit;

type Cx<'a> = dot_tree::Cx<'a, ()>;

pub fn mount(tool: Tool) -> Tool {
    tool.mount(
        status::system()
            .command(history::command())
            .command(Command::undo())
            .command(open::command()),
    )
    .mount(inbox::system())
    .mount(doctor::system())
    .mount(jobs::system())
    .mount(hosts::system())
    .mount(config::system())
    .mount(System::root().command(docs::command()).command(version::command()))
}
