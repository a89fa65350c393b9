//! systemd user timers.

use dot_tree::{Access, CommandKind, Finding, Progress, Result};

use super::whole;
use crate::Cx;
use crate::install::{Before, Content, Launch, Piece};

pub(super) const CHECKS: &str = "timer";
pub(super) const UNATTENDED: &str = "unattended";

pub(super) fn checks(cx: &Cx) -> Result<Vec<Piece>> {
    // A failed check shows in the status, not as a failed unit. A toast may outlast the command.
    let service = "SuccessExitStatus=1\nKillMode=process\nNice=10";
    units(
        cx,
        CHECKS,
        "check what is due",
        "refresh --background --timer",
        service,
        "OnStartupSec=2min\nOnCalendar=*:0/15\nRandomizedDelaySec=1min",
    )
}

pub(super) fn unattended(cx: &Cx) -> Result<Vec<Piece>> {
    let Some(remedy) = cx.tool().commands().iter().find(|leaf| {
        leaf.remedy && leaf.kind == CommandKind::Change && leaf.access == Access::Write
    }) else {
        return Ok(Vec::new());
    };
    // Stopping the unit must reach only the tool, which lets a package manager finish.
    let (path, service) =
        (remedy.id.replace('.', " "), "KillMode=process\nTimeoutStopSec=infinity");
    units(
        cx,
        UNATTENDED,
        &path,
        &format!("{path} --timer"),
        service,
        "OnCalendar=04:00\nRandomizedDelaySec=30min\nPersistent=true",
    )
}

fn unit_name(cx: &Cx, id: &str) -> String {
    format!("{}-{}", cx.tool().name, if id == CHECKS { "check" } else { id })
}

fn units(
    cx: &Cx,
    id: &str,
    what: &str,
    arguments: &str,
    service: &str,
    schedule: &str,
) -> Result<Vec<Piece>> {
    if cx.find("systemctl").is_none() {
        return Ok(Vec::new());
    }
    let (name, folder) = (unit_name(cx, id), cx.dirs().config_home.join("systemd/user"));
    let unit = format!("[Unit]\nDescription={}: {what}\n", cx.tool().name);
    let service_file = folder.join(format!("{name}.service"));
    let launch = Launch::for_file(cx, &service_file)?;
    let environment: String = launch
        .variables()
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    let start = match launch {
        Launch::Path(path) => format!("{} {arguments}", quoted(path)),
        Launch::Launcher { .. } => {
            let word = |word: &String| quoted(word).replace('$', "$$");
            launch.command(arguments).iter().map(word).collect::<Vec<_>>().join(" ")
        }
    };
    let pieces = vec![
        whole(
            service_file,
            format!(
                "{unit}\n[Service]\nType=oneshot\n{environment}ExecStart={start}\nStandardOutput=null\n{service}\n"
            ),
        ),
        whole(
            folder.join(format!("{name}.timer")),
            format!("{unit}\n[Timer]\n{schedule}\n\n[Install]\nWantedBy=timers.target\n"),
        ),
        // What `systemctl enable` would make, made here so that it is in the ledger.
        Piece {
            file: folder.join(format!("timers.target.wants/{name}.timer")),
            content: Content::Link(format!("../{name}.timer")),
        },
    ];
    launch.with_launcher(cx, pieces)
}

fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('\n', "\\n")
    )
}

/// Runs `edit` on a timer's files, and starts or stops the timer around that.
pub(super) fn switch(
    cx: &Cx,
    id: &str,
    on: bool,
    progress: &Progress<Before>,
    edit: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let timer = format!("{}.timer", unit_name(cx, id));
    let systemctl =
        |words: &[&str]| cx.program("systemctl").arg("--user").args(words).run().map(drop);
    let stopped = if on { Ok(()) } else { systemctl(&["stop", &timer]) };
    edit()?;
    let switched = stopped
        .and_then(|()| systemctl(&["daemon-reload"]))
        .and_then(|()| if on { systemctl(&["restart", &timer]) } else { Ok(()) });
    if let Err(why) = switched {
        progress.note(&format!("this takes effect at your next login: {why}"));
    }
    Ok(())
}

/// A finding, if a timer that is in place is not running.
pub(super) fn stopped(cx: &Cx, id: &str) -> Option<Finding> {
    let timer = format!("{}.timer", unit_name(cx, id));
    let state =
        cx.program("systemctl").args(["--user", "is-active", &timer]).accept(&[]).read().ok()?;
    let stopped = Finding::fault(
        format!("{timer} is not running"),
        format!("run `systemctl --user start {timer}`"),
    )
    .uncounted();
    match state.stdout.trim() {
        _ if state.success().is_ok() => None,
        "" => Some(Finding::advice(
            format!("cannot tell whether {timer} is running: {}", state.error()),
            "log in, so that your systemd runs",
        )),
        _ => Some(stopped.fixed_with(move |cx, progress| {
            cx.program("systemctl").args(["--user", "start", &timer]).stream(progress).map(drop)
        })),
    }
}
