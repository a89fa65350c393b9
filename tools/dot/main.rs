mod graphviz;

use std::process::ExitCode;

use dot_tree::Tool;
use include_dir::{Dir, include_dir};

static DOCS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/docs");
static SKILLS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/skills");

fn tool() -> Tool {
    Tool::new(
        "dot",
        env!("CARGO_PKG_VERSION"),
        "Looks after your machines, for you and for your AI agents",
    )
    .embed(&DOCS, &SKILLS)
    .mount(dot_updates::system())
    .mount(dot_power::system())
}

fn main() -> ExitCode {
    graphviz::hand_over().unwrap_or_else(|| dot_surfaces::main(tool()))
}

#[test]
fn conforms() {
    dot_surfaces::conformance::check(tool(), env!("CARGO_MANIFEST_DIR"));
}
