//! Running the checks that every system brings, and saying what to do about each finding.

mod fix;
mod own;

use std::time::Duration;

use dot_tree::text::{counted, redact};
use dot_tree::{
    Checkup, Code, Command, Context, Error, Finding, Findings, Item, Line, Output, Page, Probe,
    Report, Result, Status, System, Tone, Wording, parallel,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Cx;

const ID: &str = "doctor";

/// Check this machine's setup, and say what to do about each finding
///
/// Fails if something is broken; advice alone does not.
#[derive(clap::Args)]
struct Doctor;

#[derive(Serialize, JsonSchema)]
struct Diagnosis {
    /// How many findings are faults.
    faults: usize,
    checks: Vec<Checked>,
    #[serde(skip)]
    tool: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct Checked {
    id: &'static str,
    title: &'static str,
    findings: Vec<Found>,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    message: String,
    /// What to do about it.
    hint: String,
    /// Nothing is broken; it could only be better.
    advice: bool,
    /// `doctor fix` can do it.
    fixable: bool,
}

pub(crate) fn system() -> System<()> {
    let status = Status {
        subject: "the faults that no other status shows",
        wording: Wording { one: "fault", many: "faults", none: "No fault was found" },
        max_age: Some(|()| Duration::from_mins(30)),
        probes: |_| vec![Probe::new(ID, ID, check)],
    };
    System::new(ID, "Find what is wrong with this setup, and fix it")
        .command(Command::read("", doctor).remedy())
        .command(fix::command())
        .status(status)
        .after_change(look_again)
        .checkup("config", "config", own::config)
        .checkup("store", "history and undo records", own::store)
}

/// Runs the checks that are `wanted`, all at once.
fn examine<'a>(
    cx: &Context<'a>,
    wanted: impl Fn(&str) -> bool,
) -> Vec<(&'a Checkup, Vec<Finding>)> {
    let mut checkups = cx.checkups();
    checkups.retain(|(checkup, _)| wanted(checkup.id));
    let run = |&(checkup, context): &(&'a Checkup, Context<'_>)| match checkup.run(context) {
        Ok(findings) => (checkup, findings),
        // These have checks of their own, which say it once.
        Err(error) if [Code::Config, Code::Store].contains(&error.code) => {
            (checkup, vec![Finding::advice("not checked", "put the other faults right first")])
        }
        Err(Error { message, hint, .. }) => (
            checkup,
            vec![Finding::fault(
                format!("the check failed: {message}"),
                hint.unwrap_or("try again".to_owned()),
            )],
        ),
    };
    parallel(&checkups, checkups.len(), run)
}

fn item(checkup: &Checkup, finding: &Finding) -> Item {
    Item::new(checkup.id, redact(&finding.message))
}

/// The faults that belong in the status.
fn status_items(examined: &[(&Checkup, Vec<Finding>)]) -> Vec<Item> {
    let all = examined
        .iter()
        .flat_map(|(checkup, findings)| findings.iter().map(move |finding| (checkup, finding)));
    all.filter(|(_, finding)| !finding.advice && !finding.uncounted)
        .map(|(checkup, finding)| item(checkup, finding))
        .collect()
}

fn check(cx: &Cx) -> Result<Findings> {
    Ok(Findings { items: status_items(&examine(&cx.unasked(), |_| true)), watch: Vec::new() })
}

fn cached(cx: &Context<'_>) -> Vec<Item> {
    cx.last_checked().into_iter().flat_map(|group| group.items).collect()
}

/// Any change may have put a known fault right.
fn look_again(cx: &Context<'_>, _: &mut Report) -> Result<()> {
    let own = cx.of_command(cx.tool().command(ID)?);
    if cached(&own).is_empty() { Ok(()) } else { own.check_now(&[ID]).map(drop) }
}

fn doctor(cx: &Cx, _: Doctor) -> Result<Diagnosis> {
    let examined = examine(cx, |_| true);
    cx.cancel().checkpoint()?;
    if status_items(&examined) != cached(cx) {
        // The status has its own way of saying that it cannot be stored.
        let _ = cx.check_now(&[ID]);
    }
    let found = |finding: Finding| Found {
        message: redact(&finding.message).into_owned(),
        hint: redact(&finding.hint).into_owned(),
        advice: finding.advice,
        fixable: finding.fix.is_some(),
    };
    let checked = |(checkup, findings): (&Checkup, Vec<Finding>)| Checked {
        id: checkup.id,
        title: checkup.title,
        findings: findings.into_iter().map(found).collect(),
    };
    let checks: Vec<Checked> = examined.into_iter().map(checked).collect();
    let faults =
        checks.iter().flat_map(|check| &check.findings).filter(|found| !found.advice).count();
    Ok(Diagnosis { faults, checks, tool: cx.tool().name })
}

impl Output for Diagnosis {
    fn show(&self, page: &mut Page) {
        let mut checks: Vec<&Checked> = self.checks.iter().collect();
        // What needs attention goes last, where it stays on the screen.
        checks.sort_by_key(|check| check.findings.iter().map(|found| !found.advice).max());
        for check in checks {
            page.line(match check.findings.iter().map(|found| found.advice).min() {
                None => Line::new(Tone::Good, "✓").then(Tone::Plain, check.title),
                Some(true) => Line::new(Tone::Warn, "!").then(Tone::Strong, check.title),
                Some(false) => Line::new(Tone::Bad, "✗").then(Tone::Strong, check.title),
            });
            page.indented(|page| {
                for found in &check.findings {
                    page.line(Line::default().prose(Tone::Plain, &found.message));
                    page.line(Line::new(Tone::Faint, "→").prose(Tone::Faint, &found.hint));
                }
            });
        }
        page.gap();
        let verdict = match self.faults {
            0 => Line::new(Tone::Strong, "No fault was found."),
            faults => Line::new(Tone::Bad, counted(faults, "fault.", "faults.")),
        };
        page.line(
            match self
                .checks
                .iter()
                .flat_map(|check| &check.findings)
                .filter(|found| found.fixable)
                .count()
            {
                0 => verdict,
                fixable => verdict.prose(
                    Tone::Plain,
                    &format!(
                        "`{} doctor fix` offers {}.",
                        self.tool,
                        counted(fixable, "fix", "fixes")
                    ),
                ),
            },
        );
    }

    fn failure(&self) -> Option<Error> {
        (self.faults > 0)
            .then(|| Error::failed(format!("found {}", counted(self.faults, "fault", "faults"))))
    }
}
