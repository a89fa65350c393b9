mod graphviz;

use std::process::ExitCode;

use dot_tree::Tool;

fn main() -> ExitCode {
    if let Some(failure) = graphviz::hand_over() {
        return failure;
    }
    let about = "Looks after your machines, for you and for your AI agents";
    dot_surfaces::main(
        Tool::new("dot", env!("CARGO_PKG_VERSION"), about).mount(dot_updates::system()),
    )
}
