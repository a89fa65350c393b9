//! The real binary against real programs, each test in a sealed world of its own.
#![expect(
    clippy::disallowed_methods,
    clippy::unwrap_used,
    reason = "tests start programs, and fail by panicking"
)]

mod support;

mod apt;
mod cli;
mod config;
mod faults;
mod history;
mod managers;
mod mise;
mod npm;
mod pacman;
mod picker;
mod repos;
mod root;
mod signals;
mod status;
mod uv;

/// Tests are marked ignored when they are compiled, so a new `PATH` must compile them again.
const _: Option<&str> = option_env!("PATH");
