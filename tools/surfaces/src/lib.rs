//! The interfaces that are generated from a command tree: the command line, MCP, Code Mode, the
//! control protocol, bars, completions, man pages and `setup`.
//!
//! ```no_run
//! use dot_tree::{Command, Message, System, Tool};
//!
//! /// Say hello
//! #[derive(clap::Args)]
//! struct Greet;
//!
//! fn main() -> std::process::ExitCode {
//!     let greet = Command::read("greet", |_, Greet| Ok(Message::from("Hello")));
//!     dot_surfaces::main(Tool::new("demo", "1.0.0", "A demonstration").mount(System::root().command(greet)))
//! }
//! ```

mod bar;
mod catalog;
mod cli;
mod completions;
pub mod conformance;
mod control;
mod entrance;
mod follow;
mod install;
mod manifest;
mod mcp;
mod panel;
mod reference;
mod setup;

use std::process::ExitCode;

use dot_tree::{System, Tool};

use entrance::Entrance;

type Cx<'a> = dot_tree::Cx<'a, ()>;

/// Runs `tool`, with the built-in commands added, on this process's arguments.
pub fn main(tool: Tool) -> ExitCode {
    // Servers share it between threads for as long as the process lives.
    cli::run(Box::leak(Box::new(with_builtins(tool))))
}

/// Adds the commands that every tool gets, as [`main`] does. A test can then make calls on it.
pub fn with_builtins(tool: Tool) -> Tool {
    let agent = System::new("agent", "Connect AI agents").command(manifest::command());
    dot_builtins::mount(tool)
        .mount(agent.command(install::agents::install()).command(install::agents::uninstall()))
        .mount(panel::ui::system())
        .mount(
            System::root()
                .checkup("timer", "timers", setup::checkups::timer)
                .checkup("bar", "bars and footers", setup::checkups::bars)
                .checkup("agents", "agents", setup::checkups::agents)
                .command(setup::command())
                .command(completions::command())
                .command(reference::man::command())
                .command(catalog::commands())
                .command(catalog::describe()),
        )
}

fn entrances(tool: &Tool) -> Vec<Entrance> {
    let watches = tool.commands().iter().filter(|leaf| leaf.is_status(tool)).map(bar::watch);
    watches
        .chain([
            panel::entrance(),
            control::exec(),
            control::run(),
            control::serve(),
            mcp::entrance(),
            cli::job(),
        ])
        .collect()
}
