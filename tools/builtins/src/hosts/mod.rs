//! Other machines: running a command on one, and the status of all.

mod ssh;

use std::time::Duration;

use dot_tree::{
    Call, Code, Command, Error, Findings, Host, Item, Kind, Output, Overview, Page, Probe, Result,
    Status, System, Wording,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Cx;
use ssh::Ssh;

/// A remote check may have many package managers to ask.
const PATIENCE: Duration = Duration::from_mins(3);

/// Run a command line on another machine, with this one's input and output
#[derive(clap::Args)]
struct Run {
    /// The machine's name in `[hosts]`
    host: String,
    /// The command line
    words: Vec<String>,
    /// Give it this terminal
    #[arg(long)]
    terminal: bool,
}

/// How the remote command ended, having said all that there is to say.
#[derive(Serialize, JsonSchema)]
pub struct RemoteExit {
    pub code: i32,
}

/// Show every machine's status
#[derive(clap::Args)]
struct Survey {
    /// Only this system's items
    #[arg(long)]
    system: Option<String>,
    /// Answer from the last survey, as a bar should
    #[arg(long)]
    cached: bool,
    /// Have each machine check now
    #[arg(long)]
    deep: bool,
}

#[derive(Deserialize)]
struct RemoteStatus {
    groups: Vec<RemoteGroup>,
}

#[derive(Deserialize)]
struct RemoteGroup {
    id: String,
    system: String,
    state: String,
    error: Option<String>,
    items: Vec<Item>,
}

pub(crate) fn system() -> System<()> {
    let status = Status {
        subject: "what needs you on every machine",
        wording: Wording { one: "item", many: "items", none: "No machine needs you" },
        max_age: Some(|()| Duration::from_mins(10)),
        probes,
    };
    System::new("hosts", "See all your machines at once")
        .status(status)
        .relevant(|_| false)
        .command(Command::read("run", run).hidden().example("nas history"))
        .command(Command::read("survey", survey).hidden())
}

fn run(cx: &Cx, Run { host, words, terminal }: Run) -> Result<RemoteExit> {
    let ssh = Ssh::to(**cx, &host)?;
    let exit = ssh.program(&words, terminal)?.in_our_place()?;
    ssh.expect_reached(&exit).map(|()| RemoteExit { code: exit.code().unwrap_or_default() })
}

fn survey(cx: &Cx, Survey { system, cached, deep }: Survey) -> Result<Overview> {
    let overview = if cached { cx.read_status() } else { cx.refresh_status(false) }?;
    Ok(overview.narrowed(deep, |item| {
        system.as_ref().is_none_or(|system| item.id.split(':').nth(1) == Some(system))
    }))
}

/// This machine, then each that the config says how to reach.
fn probes(cx: &Cx) -> Vec<Probe<()>> {
    let others = cx
        .whole_config()
        .into_iter()
        .flat_map(|config| config.hosts())
        .filter(|(_, host)| host.ssh.is_some() && !host.is_here);
    let probe = |name: String, here: bool| {
        Probe::new(&name.clone(), &name.clone(), move |cx| check(cx, &name, here))
    };
    [probe(Host::own_name(), true)]
        .into_iter()
        .chain(others.map(|(name, _)| probe(name.clone(), false)))
        .collect()
}

fn check(cx: &Cx, name: &str, here: bool) -> Result<Findings> {
    let command = if cx.call().params.get("deep").is_some_and(|deep| *deep == true) {
        "refresh"
    } else {
        "status"
    };
    let status: RemoteStatus = if here {
        serde_json::from_value(cx.forward(Call::new(command))?.json())
            .map_err(|cause| Error::new(Code::Internal, cause))?
    } else {
        let ssh = Ssh::to(*cx.within(PATIENCE), name)?;
        let mut exit = ssh
            .program(&[command.to_owned(), "--json".to_owned()], false)?
            .called(format!("{name}'s {}", cx.tool().name))
            .read()?;
        ssh.expect_reached(&exit)?;
        // A login script may have printed something first.
        exit.stdout = exit.stdout.lines().next_back().unwrap_or_default().to_owned();
        exit.json()?
    };
    Ok(status.groups.into_iter().flat_map(|group| group.items_of(name)).collect())
}

impl RemoteGroup {
    fn items_of(self, host: &str) -> impl Iterator<Item = Item> {
        let RemoteGroup { id, system, state, error, items } = self;
        let explained = items.iter().any(|item| item.kind == Kind::Failed);
        let whole = Item {
            id: format!("{host}:{system}:{id}"),
            name: id.clone(),
            reason: error,
            ..Item::default()
        };
        let trouble = match state.as_str() {
            "failed" if !explained => Some(Item { kind: Kind::Failed, ..whole }),
            "unchecked" if items.is_empty() => Some(Item { kind: Kind::Unchecked, ..whole }),
            _ => None,
        };
        let own = move |item: Item| Item {
            id: format!("{host}:{system}:{}", item.id),
            name: format!("{id}: {}", item.name),
            ..item
        };
        trouble.into_iter().chain(items.into_iter().map(own))
    }
}

impl Output for RemoteExit {
    fn show(&self, _: &mut Page) {}
}
