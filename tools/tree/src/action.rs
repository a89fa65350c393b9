//! Running an action: preview, confirm, record.

use schemars::JsonSchema;
use serde::Serialize;

use crate::door::Pass;
use crate::error::contained;
use crate::store::{Run, RunState};
use crate::{Answer, Code, Context, Line, Output, Page, Result, Tone};

/// What an action answers to `--check`.
#[derive(Serialize, JsonSchema)]
struct Preview {
    check: bool,
    changed: bool,
    preview: String,
}

impl Output for Preview {
    fn show(&self, page: &mut Page) {
        page.line(Line::new(Tone::Faint, "Would:").then(Tone::Plain, &self.preview));
    }
}

pub(crate) fn run<O: Output>(
    context: Context<'_>,
    pass: Pass,
    preview: Result<String>,
    act: impl FnOnce() -> Result<O>,
) -> Result<Box<dyn Answer>> {
    let preview = preview.map_err(|error| match error.code {
        Code::Busy | Code::Refused if !context.call().check => context.refuse(error),
        _ => error,
    })?;
    if context.call().check {
        return Ok(Box::new(Preview { check: true, changed: false, preview }));
    }
    context.call().expect_approved(&preview)?;
    context.confirm(pass, &format!("{preview}?"))?;
    context.cancel().checkpoint()?;
    if context.session.leaf.unrecorded {
        return Ok(Box::new(act()?));
    }
    let run = Run::begin(context)?;
    let result = contained(act);
    let error = result.as_ref().map_or_else(|error| Some(error.clone()), Output::failure);
    run.end(RunState::after(error.as_ref()), error.as_ref())?;
    Ok(Box::new(result?))
}
