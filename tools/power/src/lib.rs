//! Whether a reboot is needed; and reboot, shutdown and suspend through logind.

mod logind;
mod reboot_needed;

use std::fmt;

use dot_tree::{
    Access, Action, Command, Context, Output, Page, Probe, Report, Result, Status, System, Wording,
};
use schemars::JsonSchema;
use serde::Serialize;

use logind::{Logind, Transition};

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
        .command(Command::act::<Reboot>("reboot", Access::Power))
        .command(Command::act::<Shutdown>("shutdown", Access::Power))
        .command(Command::act::<Suspend>("suspend", Access::Power))
}

fn mention_reboot(cx: &Context<'_>, report: &mut Report) -> Result<()> {
    let reasons =
        report.changed.then(reboot_needed::check).into_iter().flat_map(|findings| findings.items);
    report.notes.extend(reasons.map(|why| {
        format!("A reboot is needed: {}. `{} power reboot` does it.", why.name, cx.tool().name)
    }));
    Ok(())
}

impl Action<()> for Reboot {
    type Target = Request;
    type Output = Requested;

    fn prepare(&self, cx: &Cx) -> Result<Request> {
        Request::new(cx, Transition::REBOOT)
    }

    fn run(cx: &Cx, request: Request) -> Result<Requested> {
        request.send(cx)
    }
}

impl Action<()> for Shutdown {
    type Target = Request;
    type Output = Requested;

    fn prepare(&self, cx: &Cx) -> Result<Request> {
        Request::new(cx, Transition::SHUTDOWN)
    }

    fn run(cx: &Cx, request: Request) -> Result<Requested> {
        request.send(cx)
    }
}

impl Action<()> for Suspend {
    type Target = Request;
    type Output = Requested;

    fn prepare(&self, cx: &Cx) -> Result<Request> {
        Request::new(cx, Transition::SUSPEND)
    }

    fn run(cx: &Cx, request: Request) -> Result<Requested> {
        request.send(cx)
    }
}

/// A transition that nothing stood in the way of when it was prepared.
struct Request(Transition);

impl Request {
    fn new(cx: &Cx, transition: Transition) -> Result<Self> {
        clearance(cx, &transition)?;
        Ok(Request(transition))
    }

    /// Looks again: the confirmation may have stood for a long time.
    fn send(self, cx: &Cx) -> Result<Requested> {
        clearance(cx, &self.0)?.request(&self.0, cx.attended())?;
        Ok(Requested { requested: self.0.name })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} this machine", self.0.verb)
    }
}

fn clearance(cx: &Cx, transition: &Transition) -> Result<Logind> {
    cx.expect_idle()?;
    let logind = Logind::connect()?;
    logind.expect_allowed(transition)?;
    Ok(logind)
}

impl Output for Requested {
    fn show(&self, page: &mut Page) {
        page.line(format!("Asked logind for a {}.", self.requested));
    }
}
