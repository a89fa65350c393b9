//! What is out of date on this machine, and bringing it up to date.

mod apply;
mod checkups;
mod config;
mod disk;
mod fetch;
mod first_config;
mod hold;
mod http;
mod identity;
mod index;
mod list;
mod manager;
mod memory;
mod parse;
mod pick;
mod policy;
mod registry;
mod review;
mod source;
mod sources;
mod transaction;
mod unfit;
mod version;

use dot_tree::{Bootstrap, Call, Probe, Status, Switch, System, Wording};

pub use config::Config;
use source::Presence;

type Cx<'a> = dot_tree::Cx<'a, Config>;

pub fn system() -> System<Config> {
    let wording = Wording { one: "update", many: "updates", none: "Everything is up to date" };
    System::new("updates", "See what is out of date, and update it")
        .status(Status {
            subject: "what is out of date",
            wording,
            max_age: Some(|config: &Config| config.max_age.0),
            probes,
        })
        .variables(sources::VARIABLES)
        .after_background_check(fetch::after_background_check)
        .switch(Switch { key: "prefetch", title: "downloading updates ahead" })
        .first_config(first_config::section)
        .checkup("sources", "sources of updates", checkups::sources)
        .checkup("packages", "installed packages", checkups::packages)
        .bootstrap(Bootstrap {
            title: "install the wanted packages",
            stage: 2,
            call: |_| Call::new("updates.apply").with("missing", true),
        })
        .command(list::command())
        .command(review::command())
        .command(apply::command())
        .command(fetch::command())
        .command(fetch::background_command())
        .command(hold::hold_command())
        .command(hold::unhold_command())
        .after_change(hold::offer_after_undo)
}

fn probes(cx: &Cx) -> Vec<Probe<Config>> {
    let probe = |source: Box<dyn source::Source>| {
        let source::About { id, title, .. } = source.about();
        match source.presence(cx) {
            Presence::Found => {
                Probe::new(&id, &title, move |cx| source::check(source.as_ref(), cx))
            }
            Presence::Uncheckable => {
                Probe::unchecked(&id, &title, "it has no `check` command".to_owned())
            }
            Presence::Absent(why) => Probe::absent(&id, &title, why),
        }
    };
    sources::enabled(cx.config).filter(|source| source.about().in_status).map(probe).collect()
}
