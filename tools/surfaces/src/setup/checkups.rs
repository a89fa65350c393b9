//! Whether what `setup` added still works.

use clap::ValueEnum;
use dot_tree::{Call, Finding, Result};

use super::{BARS, PARTS, Part, timers};
use crate::Cx;
use crate::install::agents::Agent;
use crate::install::{self, Piece};

pub(crate) fn timer(cx: &Cx) -> Result<Vec<Finding>> {
    let mut findings = of_parts(
        cx,
        PARTS.iter().filter(|part| [timers::CHECKS, timers::UNATTENDED].contains(&part.id)),
    )?;
    for id in [timers::CHECKS, timers::UNATTENDED] {
        if findings.is_empty() && cx.asked() && install::is_placed(cx, id)? {
            findings.extend(timers::stopped(cx, id));
        }
    }
    Ok(findings)
}

pub(crate) fn bars(cx: &Cx) -> Result<Vec<Finding>> {
    of_parts(cx, BARS.iter())
}

pub(crate) fn agents(cx: &Cx) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for agent in Agent::value_variants().iter().filter(|agent| agent.is_found(cx)) {
        let (id, title, _) = agent.names();
        let nowhere = |program: &String| format!("{title} starts {program}, which is not there");
        findings.extend(match (agent.server(cx), install::is_placed(cx, id)?) {
            (Some(program), true) if cx.find(&program).is_none() => {
                Some(repair(cx, id, Finding::fault, nowhere(&program)))
            }
            (Some(program), false) => cx.find(&program).is_none().then(|| {
                Finding::fault(
                    nowhere(&program),
                    format!(
                        "take that entry out of its settings, then run `{} setup {id}`",
                        cx.tool().name
                    ),
                )
            }),
            _ => of_part(cx, id, title, agent.pieces(cx))?,
        });
    }
    Ok(findings)
}

fn of_parts<'a>(cx: &Cx, parts: impl Iterator<Item = &'a Part>) -> Result<Vec<Finding>> {
    parts
        .filter_map(|part| of_part(cx, part.id, part.title, (part.pieces)(cx)).transpose())
        .collect()
}

fn of_part(cx: &Cx, id: &str, title: &str, wanted: Result<Vec<Piece>>) -> Result<Option<Finding>> {
    if let Some(program) = install::lost_program(cx, id)? {
        return Ok(Some(repair(
            cx,
            id,
            Finding::fault,
            format!("{title} runs {}, which is not there", program.display()),
        )));
    }
    // Where it does not apply, or is left to the person, `setup` says so itself.
    let Some(wanted) = wanted.ok().filter(|wanted| !wanted.is_empty()) else { return Ok(None) };
    let step = install::step(cx, id, title, wanted)?;
    let message = match (step.tasks.first(), install::is_placed(cx, id)?) {
        (Some(task), true) => format!("{title}: {} is missing or out of date", task.item.name),
        (Some(_), false) if id != timers::UNATTENDED && step.problem.is_none() => {
            format!("{title} is not set up")
        }
        _ => return Ok(None),
    };
    Ok(Some(repair(cx, id, Finding::advice, message)))
}

fn repair(cx: &Cx, id: &str, kind: fn(String, String) -> Finding, message: String) -> Finding {
    kind(message, format!("run `{} setup {id}`", cx.tool().name))
        .fixed_by(Call::new("setup").with("parts", [id]))
}
