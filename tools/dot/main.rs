mod graphviz;

use std::process::ExitCode;

use dot_tree::{System, Tool};

fn tool() -> Tool {
    dot_tree::tool!("dot")
        .mount(dot_updates::system())
        .mount(dot_links::system())
        .mount(dot_services::system())
        .mount(dot_term::system())
        .mount(dot_power::system())
        .mount(System::root().checkup("path", "dot on PATH", graphviz::checkup))
}

fn main() -> ExitCode {
    graphviz::hand_over().unwrap_or_else(|| dot_surfaces::main(tool()))
}

#[cfg(test)]
mod tests;
