//! Watching systemd user units.

mod control;
mod health;
mod list;
mod logs;
mod manager;

use dot_tree::{Probe, Settings, Status, System, Wording};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

type Cx<'a> = dot_tree::Cx<'a, Config>;

const ID: &str = "services";

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Units that should be working. Agents may start and restart them without asking.
    watch: Vec<String>,
}

impl Settings for Config {}

impl Config {
    fn watched(&self) -> impl Iterator<Item = String> {
        self.watch.iter().map(|name| manager::unit_name(name))
    }

    fn watches(&self, unit: &str) -> bool {
        self.watched().any(|name| name == unit)
    }
}

pub fn system() -> System<Config> {
    let status = Status {
        subject: "which user services have failed, keep crashing or are overdue",
        wording: Wording {
            one: "service in trouble",
            many: "services in trouble",
            none: "No service is in trouble",
        },
        max_age: None,
        probes: |_| vec![Probe::new(ID, "user services", health::status)],
    };
    System::new(ID, "Watch your systemd user units")
        .status(status)
        .relevant(|cx| !cx.config.watch.is_empty() || manager::is_expected())
        .command(list::command())
        .command(logs::command())
        .command(control::start())
        .command(control::restart())
        .command(control::stop())
}
