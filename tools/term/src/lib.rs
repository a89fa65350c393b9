//! Named terminals that scripts and agents can drive, and a person can watch. tmux does the work.

mod commands;
mod events;
mod keyboard;
mod line;
mod prompt;
mod screen;
mod shell;
mod startup;
mod tab;
mod tmux;
mod transcript;
mod wait;

use std::collections::BTreeMap;

use dot_tree::{Error, Settings, System};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

type Cx<'a> = dot_tree::Cx<'a, Config>;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A tmux server of your own, by name (`default`) or by the path of its socket. By default, a private one.
    server: Option<String>,
    /// Also type into, move and close the panes of that server which were not made here.
    write_anywhere: bool,
    /// The shell of new tabs; by default, $SHELL.
    shell: Option<String>,
    /// Commands that agents may run by name.
    presets: BTreeMap<String, String>,
}

impl Settings for Config {}

pub fn system() -> System<Config> {
    let system = System::new("term", "Drive named terminals, and watch them").enabled(|cx: &Cx| {
        cx.find("tmux")
            .map(drop)
            .ok_or_else(|| Error::failed("`tmux` is not on PATH").hint("install tmux 3.2 or later"))
    });
    commands::all().fold(system, System::command)
}
