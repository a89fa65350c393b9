//! Whether a reboot is needed; and reboot, shutdown and suspend through logind.

mod logind;
mod reboot_needed;

use dot_tree::{
    Access, Command, Context, Output, Page, Probe, Report, Result, Status, System, Wording,
};
use schemars::JsonSchema;
use serde::Serialize;

use logind::{Action, Logind};

type Cx<'a> = dot_tree::Cx<'a, ()>;

/// Reboot this machine
///
/// Refused while a change is running or a program has blocked it.
#[derive(clap::Args)]
struct Reboot;

/// Power this machine off
///
/// Refused while a change is running or a program has blocked it.
#[derive(clap::Args)]
struct Shutdown;

/// Put this machine to sleep
///
/// Refused while a change is running or a program has blocked it.
#[derive(clap::Args)]
struct Suspend;

#[derive(Serialize, JsonSchema)]
struct Requested {
    /// What logind has agreed to do: `reboot`, `shutdown` or `suspend`.
    requested: &'static str,
}

pub fn system() -> System<()> {
    let status = Status {
        subject: "whether a reboot is needed, and why",
        wording: Wording {
            one: "reboot needed",
            many: "reboots needed",
            none: "No reboot is needed",
        },
        max_age: None,
        probes: |_| vec![Probe::new(reboot_needed::ID, "reboot", |_| Ok(reboot_needed::check()))],
    };
    System::new("power", "Reboot, shut down or suspend, and see whether a reboot is needed")
        .status(status)
        .after_change(mention_reboot)
        .command(Command::action(
            "reboot",
            Access::Power,
            |cx, Reboot| preview(cx, &Action::REBOOT),
            |cx, _| request(cx, &Action::REBOOT),
        ))
        .command(Command::action(
            "shutdown",
            Access::Power,
            |cx, Shutdown| preview(cx, &Action::SHUTDOWN),
            |cx, _| request(cx, &Action::SHUTDOWN),
        ))
        .command(Command::action(
            "suspend",
            Access::Power,
            |cx, Suspend| preview(cx, &Action::SUSPEND),
            |cx, _| request(cx, &Action::SUSPEND),
        ))
}

fn mention_reboot(cx: &Context<'_>, report: &mut Report) -> Result<()> {
    let reasons =
        report.changed.then(reboot_needed::check).into_iter().flat_map(|findings| findings.items);
    report.notes.extend(reasons.map(|why| {
        format!("A reboot is needed: {}. `{} power reboot` does it.", why.name, cx.tool().name)
    }));
    Ok(())
}

fn preview(cx: &Cx, action: &Action) -> Result<String> {
    clearance(cx, action).map(|_| format!("{} this machine", action.verb))
}

/// Looks again: the confirmation may have stood for a long time.
fn request(cx: &Cx, action: &Action) -> Result<Requested> {
    clearance(cx, action)?.request(action, cx.attended())?;
    Ok(Requested { requested: action.name })
}

fn clearance(cx: &Cx, action: &Action) -> Result<Logind> {
    cx.expect_idle()?;
    let logind = Logind::connect()?;
    logind.expect_allowed(action).map(|()| logind)
}

impl Output for Requested {
    fn show(&self, page: &mut Page) {
        page.line(format!("Asked logind for a {}.", self.requested));
    }
}
