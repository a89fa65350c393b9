//! What a handler can reach while its call runs.

use std::any::Any;
use std::ffi::OsStr;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::process::Program;
use crate::{
    Branch, Call, Cancel, Code, Config, Dirs, Error, Frontend, Leaf, Result, Settings, Store, Tool,
};

/// One call's share of the world. The costly parts are opened on first use.
pub(crate) struct Session<'a> {
    pub(crate) tool: &'a Tool,
    pub(crate) leaf: &'a Leaf,
    pub(crate) call: &'a Call,
    pub(crate) frontend: &'a dyn Frontend,
    dirs: Dirs,
    config: OnceLock<Result<Config>>,
    store: OnceLock<Store>,
    search_path: Mutex<Option<Vec<PathBuf>>>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        tool: &'a Tool,
        leaf: &'a Leaf,
        call: &'a Call,
        frontend: &'a dyn Frontend,
    ) -> Result<Self> {
        let (dirs, config, store) = (tool.dirs()?, OnceLock::new(), OnceLock::new());
        Ok(Session {
            tool,
            leaf,
            call,
            frontend,
            dirs,
            config,
            store,
            search_path: Mutex::default(),
        })
    }

    pub(crate) fn context(&'a self) -> Context<'a> {
        let system = self.tool.system_of(self.leaf);
        Context { session: self, system, deadline: None, asked: true, cancel: &self.call.cancel }
    }
}

/// The part of a [`Cx`] that is the same for every system.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(crate) session: &'a Session<'a>,
    pub(crate) system: &'a Branch,
    pub(crate) deadline: Option<(Instant, Duration)>,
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
            .get_or_init(|| Config::load(self.tool(), self.dirs()))
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn store(&self) -> &'a Store {
        self.session.store.get_or_init(|| Store::new(self.dirs(), self.tool().name))
    }

    /// Whether a person is at a terminal, to answer a program that asks.
    pub fn attended(&self) -> bool {
        self.session.frontend.person().is_some()
    }

    /// False in a check that nobody asked for, which must not wake a key or open a dialog.
    pub fn asked(&self) -> bool {
        self.asked
    }

    /// Tells whoever is watching what the call is waiting on.
    pub fn waiting(&self, line: &str) {
        self.session.frontend.event(crate::Event::Waiting { line });
    }

    /// The one way to start a child process.
    pub fn program(&self, name: impl AsRef<OsStr>) -> Program<'a> {
        Program::new(*self, name.as_ref())
    }

    /// Where `program` is on the search path.
    pub fn find(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        which::which_in(program, self.search_path(), &self.dirs().home).ok()
    }

    /// Makes this call's later children find under `new` what `PATH` had under `old`.
    pub fn follow_move(&self, old: &Path, new: &Path) {
        self.with_search_path(|folders| {
            for folder in folders {
                if let Ok(inside) = folder.strip_prefix(old) {
                    *folder = new.join(inside);
                }
            }
        });
    }

    pub(crate) fn search_path(&self) -> Option<std::ffi::OsString> {
        self.with_search_path(|folders| std::env::join_paths(folders).ok())
    }

    fn with_search_path<T>(&self, work: impl FnOnce(&mut Vec<PathBuf>) -> T) -> T {
        let mut folders = self.session.search_path.lock().unwrap_or_else(PoisonError::into_inner);
        work(folders.get_or_insert_with(|| {
            // A relative entry would mean another folder to a child, which starts at home.
            let path = std::env::var_os("PATH").unwrap_or_default();
            std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
        }))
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
        let deadline = Instant::now().checked_add(limit).map(|end| (end, limit));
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
