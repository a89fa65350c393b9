//! Declare a system as a tree of commands, and run calls on it.
//!
//! A [`System`] holds [`Command`]s of three kinds: reads, actions and [`Change`]s. A [`Tool`]
//! mounts systems. Every surface turns a request into a [`Call`] and hands it to [`Tool::call`],
//! and every child process starts from [`Context::program`].
//!
//! ```
//! use dot_tree::{Call, Command, Cx, Output, Page, Result, System, Tool};
//!
//! /// Say hello
//! #[derive(clap::Args)]
//! struct Greet {
//!     /// Who to greet
//!     name: String,
//! }
//!
//! #[derive(serde::Serialize, schemars::JsonSchema)]
//! struct Greeting {
//!     text: String,
//! }
//!
//! impl Output for Greeting {
//!     fn show(&self, page: &mut Page) {
//!         page.line(&self.text);
//!     }
//! }
//!
//! fn greet(_: &Cx<()>, args: Greet) -> Result<Greeting> {
//!     Ok(Greeting { text: format!("Hello, {}", args.name) })
//! }
//!
//! let manners = System::new("manners", "Be polite").command(Command::read("greet", greet));
//! let tool = Tool::new("demo", "1.0.0", "A demonstration").mount(manners);
//!
//! let call = Call::new("manners.greet").with("name", "world");
//! assert_eq!(tool.call(&call, &())?.json()["text"], "Hello, world");
//! # Ok::<(), dot_tree::Error>(())
//! ```

mod action;
mod call;
mod change;
mod checkup;
mod command;
mod conceal;
mod config;
mod context;
mod dirs;
mod door;
mod environment;
mod error;
pub mod files;
mod frontend;
mod job;
mod lock;
mod output;
mod page;
mod parallel;
mod params;
mod period;
mod process;
mod status;
mod store;
mod system;

pub use action::Action;
pub use call::{Call, Cancel, Consent, Origin};
pub use change::{
    Change, FileChanges, Forecast, Progress, Record, Report, ReportItem, Scope, Step, StepReport,
    StepState, Task, plan_line, unchecked_line,
};
pub use checkup::{Checkup, Finding};
pub use command::{Access, Command, Kind as CommandKind, Leaf};
pub use config::{Config, Host, Invalid, Settings};
pub use context::{Context, Cx, Deadline};
pub use dirs::Dirs;
pub use door::quote;
pub use dot_status::{
    BarFormat, Document, Findings, Group, Item, Kind, MOST_ITEMS, State, Wording, secrets, text,
    widgets,
};
pub use error::{Code, Error, OrFail, Result, nearest};
pub use frontend::{Event, Frontend, Offer, Person, Pick};
pub use job::{JOB_COMMAND, Job, JobAnswer, JobState};
pub use lock::Lock;
pub use output::{Answer, Message, Output};
pub use page::{Block, Line, Page, Tone};
pub use parallel::{locked, parallel};
pub use params::{Param, Params, ValueType, typed_args, usage_error};
pub use period::{Period, Seconds};
pub use process::{Exit, Listener, Program};
pub use status::{ANNOUNCE_COMMAND, Overview, Probe, Status};
pub use store::{Filter, Json, RunRecord, RunState, Store, Tables};
pub use system::{Bootstrap, Branch, Switch, System, Tool};
pub use {include_dir, rusqlite, toml_edit};
