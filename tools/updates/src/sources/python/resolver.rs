//! Having uv say which release it would take.

use dot_tree::Program;
use pep440_rs::Version;

use crate::Cx;
use crate::http::Trouble;
use crate::manager::Failure;
use crate::pick::{AgeLimit, Choice, Obstacle};
use crate::registry::Answer;
use crate::registry::python::normalized;

pub(super) const FLAGS: [&str; 3] = ["--no-header", "--no-annotate", "--refresh"];

/// The version of `name` that `compile`, a `uv pip compile`, arrives at.
pub(super) fn resolve(compile: Program<'_>, name: &str) -> Result<Version, Trouble> {
    let exit = compile.env("UV_HTTP_RETRIES", "1").accept(&[]).read()?;
    if exit.code() != Some(0) {
        // uv says the same of an index that has refused, and adds a hint about that.
        if exit.stderr.contains("was not found in the") && !exit.stderr.contains("hint:") {
            return Err(Trouble::NotFound);
        }
        return Err(Failure::of_exit(&exit).into_error().into());
    }
    let mut pins = exit.stdout.lines().filter_map(|line| line.split_once("=="));
    let pin = pins.find(|(found, _)| normalized(found) == normalized(name));
    let version = pin.and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
    Ok(version.ok_or_else(|| exit.nonsense(&exit.stdout))?)
}

/// Checks a package wholly through `compile`, with `min_age` where the index has dates.
pub(super) fn choose(cx: &Cx, compile: Program<'_>, name: &str, installed: &Version) -> Answer {
    // Without its dependencies to find, uv has no reason to build a source package.
    let compile = compile.arg("--no-deps");
    let newest = resolve(compile.clone(), name)?;
    if newest <= *installed {
        return Ok(Choice::default());
    }
    let Some(limit) = AgeLimit::in_force(cx, None) else { return Ok(taking(&newest)) };

    let aged = compile.arg(format!("--exclude-newer-package={name}={}", limit.cutoff));
    let old_enough = match resolve(aged.clone(), name) {
        Ok(version) if version >= newest => return Ok(taking(&newest)),
        Ok(version) => Some(version).filter(|version| version > installed),
        Err(_) if aged.accept(&[]).read()?.stderr.contains("missing an upload date") => {
            return Ok(taking(&newest));
        }
        Err(_) => None,
    };
    Ok(Choice {
        take: old_enough.map(|version| version.to_string()),
        passed_over: Some((newest.to_string(), Obstacle::TooYoung(limit.setting))),
        left_alone: None,
    })
}

fn taking(version: &Version) -> Choice {
    Choice { take: Some(version.to_string()), ..Choice::default() }
}
