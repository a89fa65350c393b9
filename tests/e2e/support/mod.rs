mod mcp;
mod mirror;
mod server;
mod terminal;
mod world;

use std::time::{Duration, Instant};

pub(crate) use mcp::Client;
pub(crate) use mirror::{Answer, BAD_ANSWERS, Mirror};
pub(crate) use server::Connection;
pub(crate) use world::{Ran, World};

/// Waits for something that another process does. The limit is only there to end a broken test.
#[track_caller]
pub(crate) fn eventually(what: &str, mut happened: impl FnMut() -> bool) {
    let give_up = Instant::now() + Duration::from_secs(30);
    while !happened() {
        assert!(Instant::now() < give_up, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Asserts that `text` has each of `parts`.
#[track_caller]
pub(crate) fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
