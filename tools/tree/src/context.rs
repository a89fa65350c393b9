//! What a handler can reach while its call runs.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::{Duration, Instant};

use crate::environment::Environment;
use crate::process::Program;
use crate::{
    Answer, Branch, Call, Cancel, Code, Config, Consent, Dirs, Error, FileChanges, Frontend, Leaf,
    OrFail, Origin, Page, Result, RunRecord, Settings, Store, Tool, locked,
};

/// How long a look may take where the caller has set no deadline.
const DEFAULT_LIMIT: Duration = Duration::from_secs(60);

/// One call's share of the world. The costly parts are opened on first use.
pub(crate) struct Session<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) leaf: &'a Leaf,
    pub(crate) call: &'a Call,
    pub(crate) frontend: &'a dyn Frontend,
    dirs: Dirs,
    pub(crate) config: OnceLock<Result<Arc<Config>>>,
    pub(crate) real_config_file: OnceLock<PathBuf>,
    store: OnceLock<Store>,
    pub(crate) environment: Mutex<Option<Environment>>,
    shared: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    pub(crate) parent: Option<Parent>,
    /// See [`Context::coming_changes`].
    pub(crate) coming_changes: Option<&'a FileChanges>,
}

/// The step that made a call.
#[derive(Clone, Copy)]
pub(crate) struct Parent {
    pub(crate) run: i64,
    /// Its own plan had what the call is to do, so the person is not asked to pick again.
    pub(crate) has_shown_it: bool,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        tool: &'a Tool,
        leaf: &'a Leaf,
        call: &'a Call,
        frontend: &'a dyn Frontend,
    ) -> Result<Self> {
        Ok(Session {
            tool,
            leaf,
            call,
            frontend,
            dirs: tool.dirs()?,
            config: OnceLock::new(),
            real_config_file: OnceLock::new(),
            store: OnceLock::new(),
            environment: Mutex::default(),
            shared: Mutex::default(),
            parent: None,
            coming_changes: None,
        })
    }

    pub(crate) fn context(&'a self) -> Context<'a> {
        let system = self.tool.system_of(self.leaf);
        Context {
            session: self,
            system,
            deadline: None,
            undoing: None,
            asked: true,
            cancel: &self.call.cancel,
        }
    }
}

/// When a piece of work must have ended.
#[derive(Clone, Copy)]
pub struct Deadline {
    pub at: Instant,
    /// How long it was given, for the error's wording.
    pub limit: Duration,
}

/// The part of a [`Cx`] that is the same for every system.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) system: &'a Branch,
    pub(crate) deadline: Option<Deadline>,
    /// In an undo, the run that is being taken back.
    pub(crate) undoing: Option<&'a RunRecord>,
    pub(crate) asked: bool,
    pub(crate) cancel: &'a Cancel,
}

impl<'a> Context<'a> {
    pub fn tool(&self) -> &'a Tool {
        self.session.tool
    }

    pub fn call(&self) -> &'a Call {
        self.session.call
    }

    pub fn cancel(&self) -> &'a Cancel {
        self.cancel
    }

    pub fn dirs(&self) -> &'a Dirs {
        &self.session.dirs
    }

    /// Every system's settings. A handler finds its own in [`Cx::config`].
    pub fn whole_config(&self) -> Result<&'a Config> {
        self.session
            .config
            .get_or_init(|| Config::load(self.tool(), self.dirs()).map(Arc::new))
            .as_deref()
            .map_err(Clone::clone)
    }

    pub fn store(&self) -> &'a Store {
        self.session.store.get_or_init(|| Store::new(self.dirs(), self.tool().name))
    }

    /// The one `T` that all threads of this call share, such as its open connections.
    pub fn shared<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut values = locked(&self.session.shared);
        let value = values.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        Arc::clone(value).downcast().expect("each value is stored under its own type")
    }

    /// The deadline of [`Cx::within`], or else a minute from now.
    pub fn deadline(&self) -> Deadline {
        self.deadline.unwrap_or_else(|| Deadline {
            at: Instant::now() + DEFAULT_LIMIT,
            limit: DEFAULT_LIMIT,
        })
    }

    /// Whether a person is at a terminal, to answer a program that asks.
    pub fn attended(&self) -> bool {
        self.session.frontend.person().is_some()
    }

    /// False in a check that nobody asked for, which must not wake a key or open a dialog.
    pub fn asked(&self) -> bool {
        self.asked
    }

    /// The same context, for a check that nobody asked for.
    pub fn unasked(&self) -> Self {
        Context { asked: false, ..*self }
    }

    /// Tells whoever is watching what the call is waiting on.
    pub fn waiting(&self, line: &str) {
        self.session.frontend.event(crate::Event::Waiting { line });
    }

    /// The one way to start a child process.
    pub fn program(&self, name: impl AsRef<OsStr>) -> Program<'a> {
        Program::new(*self, name.as_ref())
    }

    /// Starts this tool again in the background, for work that may be left undone.
    pub fn start_self(&self, arguments: &[&str]) {
        let _ = self
            .tool()
            .executable()
            .and_then(|this| self.program(this).args(arguments).in_own_locale().detach());
    }

    /// Makes another call through the door, with this one's origin and consent.
    pub fn forward(&self, call: Call) -> Result<Box<dyn Answer>> {
        self.tool().call(&self.on_behalf(call)?, self.session.frontend)
    }

    /// Makes a call that the person has approved, with every consent. `origin` is how they did.
    pub fn forward_approved(&self, call: Call, origin: Origin) -> Result<Box<dyn Answer>> {
        let consent = Consent { yes: true, power: true };
        let call = Call { origin, consent, cancel: self.cancel.clone(), ..call };
        self.tool().call(&call, self.session.frontend)
    }

    /// `call`, as this call's own caller would have made it.
    pub(crate) fn on_behalf(&self, call: Call) -> Result<Call> {
        let outer = self.call();
        let access = self.tool().command(&call.command)?.access;
        // An agent's yes is to the class of the tool that it called, and to no higher one.
        let exceeds_consent = outer.origin.is_agent() && access > self.session.leaf.access;
        Ok(Call {
            origin: outer.origin.clone(),
            consent: Consent { yes: outer.consent.yes && !exceeds_consent, ..outer.consent },
            cancel: self.cancel.clone(),
            ..call
        })
    }

    /// Whether the step in hand takes back an earlier one.
    pub fn is_undoing(&self) -> bool {
        self.undoing.is_some()
    }

    /// The id of the command whose change this is: the call's own, or in an undo, the undone run's.
    pub(crate) fn changed_by(&self) -> &'a str {
        self.undoing.map_or(&self.call().command, |run| &run.changed_by)
    }

    /// The same context, in another system.
    pub fn of_command(&self, leaf: &Leaf) -> Self {
        Context { system: self.tool().system_of(leaf), ..*self }
    }

    /// This context in each system that is enabled. With a broken config, that is all of them.
    pub(crate) fn enabled_systems(&self) -> impl Iterator<Item = Self> {
        let enabled =
            |context: &Self| {
                context.system.condition.as_ref().is_none_or(|enabled| {
                    context.whole_config().is_err() || enabled(*context).is_ok()
                })
            };
        self.tool().systems().iter().map(|system| Context { system, ..*self }).filter(enabled)
    }

    /// Shows `page` in the person's pager. False if there is nobody to show it to, or no pager.
    pub fn page(&self, page: &Page) -> Result<bool> {
        let Some(person) = self.session.frontend.person().filter(|person| person.picks()) else {
            return Ok(false);
        };
        let words = std::env::var("PAGER")
            .ok()
            .and_then(|pager| shlex::split(&pager))
            .unwrap_or_else(|| vec!["less".to_owned()]);
        let Some((pager, arguments)) =
            words.split_first().filter(|(pager, _)| self.find(pager).is_some())
        else {
            return Ok(false);
        };
        let file = tempfile::NamedTempFile::new()
            .and_then(|file| std::fs::write(&file, person.paint(page)).map(|()| file));
        let (file, less) = (
            file.or_fail("write the page")?,
            std::env::var("LESS").unwrap_or_else(|_| "FX".to_owned()),
        );
        self.program(pager)
            .args(arguments)
            .arg(file.path())
            .env("LESS", format!("-R {less}"))
            .accept(&[])
            .attended("")
            .run()
            .map(|_| true)
    }

    /// Shows the person, if there is one, what the next confirmation is about.
    pub fn show_person(&self, page: &Page) {
        if let Some(person) = self.session.frontend.person() {
            person.show(page);
        }
    }

    /// Asks the person a question that the call can do without. With `--yes` or nobody there, it is a no.
    pub fn offer(&self, question: &str) -> bool {
        let person = self
            .session
            .frontend
            .person()
            .filter(|_| self.interactive() && !self.call().consent.yes);
        person.is_some_and(|person| person.confirm(question) == Ok(true))
    }

    /// Whether a person is at a terminal and wants pages, not JSON.
    pub fn interactive(&self) -> bool {
        self.session.frontend.person().is_some_and(|person| person.picks())
    }

    pub(crate) fn typed<C: Settings>(self) -> Result<Cx<'a, C>> {
        let config = match (&() as &dyn Any).downcast_ref() {
            Some(nothing) => Some(nothing),
            None => self.whole_config()?.section(self.system.name),
        };
        let config =
            config.ok_or_else(|| Error::new(Code::Internal, "two systems have one name"))?;
        Ok(Cx { context: self, config })
    }
}

/// What a handler is given: its system's settings, and through `Deref` the [`Context`].
pub struct Cx<'a, C> {
    context: Context<'a>,
    pub config: &'a C,
}

impl<'a, C> Cx<'a, C> {
    /// The same context, in which all programs that are read must together end within `limit`.
    pub fn within(&self, limit: Duration) -> Self {
        let deadline = Instant::now().checked_add(limit).map(|at| Deadline { at, limit });
        Cx { context: Context { deadline, ..self.context }, config: self.config }
    }

    /// The same context, for work that a cancel must not cut short, such as reading back what changed.
    pub fn despite_cancel(&self) -> Self {
        static NEVER: LazyLock<Cancel> = LazyLock::new(Cancel::default);
        Cx { context: Context { cancel: &NEVER, ..self.context }, config: self.config }
    }
}

impl<'a, C> Deref for Cx<'a, C> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        &self.context
    }
}
