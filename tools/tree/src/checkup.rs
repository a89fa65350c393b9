//! The checks that a system brings to `doctor`.

use crate::error::contained;
use crate::{Call, Context, Cx, Progress, Result, Settings};

type Fix = Box<dyn Fn(&Context<'_>, &Progress<'_, ()>) -> Result<()> + Send + Sync>;
type Examine = Box<dyn Fn(Context<'_>) -> Result<Vec<Finding>> + Send + Sync>;

/// One of `doctor`'s checks. It only looks.
pub struct Checkup {
    pub id: &'static str,
    pub title: &'static str,
    examine: Examine,
}

/// Something that a [`Checkup`] found, and what to do about it.
pub struct Finding {
    pub message: String,
    pub hint: String,
    /// Nothing is broken; it could only be better.
    pub advice: bool,
    /// It stays out of doctor's status, as one that another status shows must.
    pub uncounted: bool,
    pub fix: Option<Fix>,
}

impl Checkup {
    pub(crate) fn new<C: Settings>(
        id: &'static str,
        title: &'static str,
        examine: fn(&Cx<C>) -> Result<Vec<Finding>>,
    ) -> Self {
        Checkup { id, title, examine: Box::new(move |context| examine(&context.typed()?)) }
    }

    /// `context` is the one that [`Context::checkups`] gave with it.
    pub fn run(&self, context: Context<'_>) -> Result<Vec<Finding>> {
        contained(|| (self.examine)(context))
    }
}

impl Finding {
    pub fn fault(message: impl ToString, hint: impl ToString) -> Self {
        Finding {
            message: message.to_string(),
            hint: hint.to_string(),
            advice: false,
            uncounted: false,
            fix: None,
        }
    }

    pub fn advice(message: impl ToString, hint: impl ToString) -> Self {
        Finding { advice: true, ..Finding::fault(message, hint) }
    }

    pub fn uncounted(self) -> Self {
        Finding { uncounted: true, ..self }
    }

    /// Has `doctor fix` offer to run `fix`.
    pub fn fixed_with(
        self,
        fix: impl Fn(&Context<'_>, &Progress<'_, ()>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Finding { fix: Some(Box::new(fix)), ..self }
    }

    /// Has `doctor fix` offer to make `call`.
    pub fn fixed_by(self, call: Call) -> Self {
        self.fixed_with(move |_, progress| progress.forward(call.clone()).1)
    }
}

impl<'a> Context<'a> {
    /// The checks of every enabled system, each with the context to run it in.
    pub fn checkups(&self) -> Vec<(&'a Checkup, Context<'a>)> {
        let own = |context: Context<'a>| {
            context.system.checkups.iter().map(move |checkup| (checkup, context))
        };
        self.enabled_systems().flat_map(own).collect()
    }
}
