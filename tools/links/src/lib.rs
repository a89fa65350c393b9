//! Linking dotfiles into place, from a directory laid out for GNU Stow.
//!
//! A [`Layout`] says what belongs where, a survey compares that with the disk, and every change is a
//! list of swaps, each of which replaces one path atomically and is its own undo when reversed.

mod adopt;
mod apply;
mod clone;
mod config;
mod conflict;
mod files;
mod guess;
mod health;
mod ignore;
mod keep;
mod layout;
mod ledger;
mod own_files;
mod packages;
mod perform;
mod remove;
mod stowrc;
mod survey;
mod swap;
mod wanted;

use dot_tree::{Bootstrap, Call, Probe, Status, System, Wording};

pub use config::Config;
use layout::Layout;

type Cx<'a> = dot_tree::Cx<'a, Config>;

/// The id of the status group, and of the step that makes links.
const ID: &str = "links";

pub fn system() -> System<Config> {
    let status = Status {
        subject: "which dotfiles are not linked",
        wording: Wording { one: "link to fix", many: "links to fix", none: "Everything is linked" },
        max_age: None,
        probes: |_| vec![Probe::new(ID, "links", health::status)],
    };
    System::new(ID, "Link your dotfiles into place")
        .enabled(config::is_set)
        .status(status)
        .fed_by(|cx| config::source(cx).ok(), apply::COMMAND)
        .steered_by(&[stowrc::NAME, ignore::LOCAL])
        .first_config(config::first)
        .checkup(ID, "links", health::checkup)
        .bootstrap(Bootstrap {
            title: "clone the dotfiles",
            stage: 0,
            call: |url| Call::new("links.clone").with("url", url),
        })
        .bootstrap(Bootstrap { title: "link them", stage: 1, call: |_| Call::new(apply::COMMAND) })
        .command(apply::command())
        .command(adopt::command())
        .command(remove::command())
        .command(clone::command())
}
