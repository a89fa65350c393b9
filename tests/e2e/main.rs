//! The real binary against real programs, each test in a sealed world of its own.
#![expect(
    clippy::disallowed_methods,
    clippy::unwrap_used,
    reason = "tests start programs, and fail by panicking"
)]

mod support;

mod access;
mod agents;
mod apt;
mod bad_mirrors;
mod bars;
mod chezmoi;
mod choosing;
mod cli;
mod clients;
mod code_mode;
mod config;
mod consent;
mod control;
mod docs;
mod doctor;
mod faults;
mod fetch;
mod formats;
mod fuzz;
mod gh;
mod hardship;
mod history;
mod hosts;
mod http;
mod identity;
mod inbox;
mod installs;
mod jobs;
mod kills;
mod link_packages;
mod links;
mod lost_work;
mod managers;
mod mcp;
mod mise;
mod model;
mod new_machine;
mod npm;
mod own_builds;
mod packaging;
mod pacman;
mod panel;
mod picker;
mod plannotator;
mod port;
mod power;
mod private_registries;
mod pulls;
mod registries;
mod releases;
mod repos;
mod review;
mod root;
mod secrets;
mod services;
mod setup;
mod shells;
mod signals;
mod status;
mod stow;
mod system_managers;
mod term;
mod term_shells;
mod toasts;
mod topgrade;
mod undo;
mod uv;
mod whole_plans;

/// Tests are marked ignored when they are compiled, so a new `PATH` must compile them again.
const _: Option<&str> = option_env!("PATH");
