use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use dot_status::text::{printable, shorten};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Code, Error, Result};

/// One request to run a command, whichever surface it came through.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    /// The command's id, such as `updates.status`.
    pub command: String,
    pub params: Map<String, Value>,
    pub origin: Origin,
    pub consent: Consent,
    /// Only say what would change.
    pub check: bool,
    /// Run every step without checking first.
    pub force: bool,
    /// If the command is long, only start a job for it.
    pub detach: bool,
    /// Wait for a running change to end, where others would fail as busy.
    #[serde(default)]
    pub queue: bool,
    /// The [lines](crate::plan_line) of a plan that was approved. No other item is changed.
    #[serde(default)]
    pub approved: Option<Vec<String>>,
    #[serde(skip)]
    pub cancel: Cancel,
}

impl Call {
    pub fn new(command: impl Into<String>) -> Self {
        Call { command: command.into(), ..Call::default() }
    }

    /// Adds a parameter.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.params.insert(key.to_owned(), value.into());
        self
    }

    /// Fails if an action was approved, and its `preview` is not the one that was.
    pub(crate) fn expect_approved(&self, preview: &str) -> Result<()> {
        match &self.approved {
            Some(lines) if !lines.iter().any(|line| line == preview) => Err(Error::new(
                Code::NeedsConfirmation,
                format!("this is not what was approved: {preview}"),
            )),
            _ => Ok(()),
        }
    }

    /// Answers any confirmation with yes.
    pub fn confirmed(self) -> Self {
        Call { consent: Consent { yes: true, ..self.consent }, ..self }
    }
}

/// Who made a call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// The command line, on a terminal.
    Person,
    /// The command line, with no terminal.
    #[default]
    Script,
    Timer,
    /// The person, answering a decision away from the terminal.
    Inbox,
    /// An agent's harness, running a tool of the manifest.
    CodeMode,
    /// An MCP client, by the name that it gave.
    Mcp(String),
    /// `exec`, `run` or `serve`.
    Control,
    /// A client of the control port, or of HTTP.
    Port,
    /// Input that was sent to the panel, and not typed at it.
    Ui,
}

impl Origin {
    /// Whether the call came through a surface that is made for agents.
    pub fn is_agent(&self) -> bool {
        matches!(
            self,
            Origin::CodeMode | Origin::Mcp(_) | Origin::Control | Origin::Port | Origin::Ui
        )
    }

    /// Whether an origin, as history writes it, is an agent's.
    pub fn names_agent(written: &str) -> bool {
        written.starts_with("mcp:")
            || [Origin::CodeMode, Origin::Port, Origin::Ui]
                .iter()
                .any(|origin| origin.to_string() == written)
    }
}

impl Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Person => out.write_str("person"),
            Origin::Script | Origin::Control => out.write_str("script"),
            Origin::Port => out.write_str("control"),
            Origin::Ui => out.write_str("ui"),
            Origin::Timer => out.write_str("timer"),
            Origin::Inbox => out.write_str("inbox"),
            Origin::CodeMode => out.write_str("code-mode"),
            Origin::Mcp(client) => write!(out, "mcp:{}", shorten(&printable(client), 60)),
        }
    }
}

/// What the caller has agreed to in advance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Consent {
    /// Answers a confirmation.
    pub yes: bool,
    /// Lets a server or a script reach power commands at all.
    pub power: bool,
}

/// A request to start nothing further.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicUsize>);

impl Cancel {
    /// Stored in [`Cancel::flag`], lets what is running finish.
    pub const STOP: usize = 1;
    /// Stored in [`Cancel::flag`], also passes Ctrl-C on to programs that can take it.
    pub const INTERRUPT: usize = 2;

    /// For a signal handler to set.
    pub fn flag(&self) -> Arc<AtomicUsize> {
        Arc::clone(&self.0)
    }

    pub fn stop(&self) {
        self.0.fetch_max(Cancel::STOP, Ordering::SeqCst);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::SeqCst) != 0
    }

    pub(crate) fn is_interrupt(&self) -> bool {
        self.0.load(Ordering::SeqCst) == Cancel::INTERRUPT
    }

    /// Sleeps, and fails as soon as it is cancelled.
    pub fn sleep(&self, time: Duration) -> Result<()> {
        const TICK: Duration = Duration::from_millis(25);
        let started = Instant::now();
        while let Some(left) = time.checked_sub(started.elapsed()) {
            self.checkpoint()?;
            std::thread::sleep(left.min(TICK));
        }
        self.checkpoint()
    }

    /// Fails once cancelled, for use with `?` between pieces of work.
    pub fn checkpoint(&self) -> Result<()> {
        if self.is_set() { Err(Error::interrupted()) } else { Ok(()) }
    }
}
