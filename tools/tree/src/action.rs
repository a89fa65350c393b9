//! Running an action: prepare, confirm, record.

use std::fmt::Display;

use schemars::JsonSchema;
use serde::Serialize;

use crate::door::Pass;
use crate::error::contained;
use crate::store::{Run, RunState};
use crate::{
    Access, Answer, Code, Command, CommandKind, Context, Cx, Leaf, Line, Output, Page, Result,
    Settings, Tone,
};

/// The arguments of a command that has one effect, and no undo.
///
/// [`Action::run`] never sees the arguments, so what was confirmed is what runs.
pub trait Action<C>: clap::Args + 'static {
    /// What the arguments stand for. Its text, such as "Restart backup.service", is the question
    /// that the person is asked, and the answer to `--check`.
    type Target: Display;
    type Output: Output;

    /// Checks the arguments and resolves them, changing nothing.
    fn prepare(&self, cx: &Cx<C>) -> Result<Self::Target>;

    /// The question may have stood for a long time, so the target may be gone.
    fn run(cx: &Cx<C>, target: Self::Target) -> Result<Self::Output>;
}

impl<C: Settings> Command<C> {
    /// A command that carries out an [`Action`].
    pub fn act<A: Action<C>>(name: &str, access: Access) -> Self {
        let handler = |context: Context<'_>, args: A, pass| {
            let cx = context.typed()?;
            let target = args.prepare(&cx);
            let preview = target.as_ref().map(ToString::to_string).map_err(Clone::clone);
            run(context, pass, preview, || A::run(&cx, target?))
        };
        let access = access.max(Access::Write);
        Command::of(Leaf::new::<A, A::Output>(name, CommandKind::Action, access, handler))
    }
}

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
