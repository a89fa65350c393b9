//! The interfaces that are generated from a command tree.

mod cli;

use std::process::ExitCode;

use dot_tree::Tool;

/// Runs `tool`, with the built-in commands added, on this process's arguments.
pub fn main(tool: Tool) -> ExitCode {
    cli::run(&dot_builtins::mount(tool))
}
