//! dot and its peers, side by side in sealed worlds: `cargo bench [-- PART]`.
#![expect(
    clippy::disallowed_methods,
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "a benchmark runs and reports"
)]

mod control;
mod every_command;
mod links;
mod mcp;
mod race;
mod real;
#[path = "../e2e/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;
mod term;
mod updates;

fn main() {
    if std::env::args().any(|word| word == mcp::BARE) {
        return mcp::bare_server();
    }
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let parts: [(&str, fn()); _] = [
        ("status", updates::cached_status),
        ("check", updates::check),
        ("repos", updates::repos),
        ("every-source", updates::every_source),
        ("watch", updates::watch),
        ("links", links::run),
        ("adopt", links::adopt),
        ("term", term::run),
        ("mcp-start", mcp::start),
        ("mcp-call", mcp::call),
        ("crowd", control::crowd),
        ("panel", control::panel),
        ("every-command", every_command::run),
    ];
    for (_, run) in parts.iter().filter(|(name, _)| name.contains(&wanted)) {
        run();
    }
    real::run(&wanted);
}
