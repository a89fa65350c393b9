//! Systems, and the tool that mounts them.

use std::any::TypeId;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use include_dir::Dir;

use crate::config::{SectionReader, SectionSchema, read_section};
use crate::context::Session;
use crate::status::Monitor;
use crate::{
    Call, Checkup, Code, Command, Context, Cx, Dirs, Error, Finding, Leaf, OrFail, Report, Result,
    Settings, Status,
};

static NO_FILES: Dir<'static> = Dir::new("", &[]);

type Condition = Box<dyn Fn(Context<'_>) -> Result<()> + Send + Sync>;

type Observer = Box<dyn Fn(Context<'_>) + Send + Sync>;

type Locate = Box<dyn Fn(Context<'_>) -> Option<PathBuf> + Send + Sync>;

/// The folder that a system works from.
pub(crate) struct Feed {
    pub(crate) folder: Locate,
    /// The id of the command that follows a change there.
    pub(crate) follow_up: &'static str,
}

/// One step of setting a new machine up from a repo's URL.
pub struct Bootstrap {
    pub title: &'static str,
    /// Lower stages run first.
    pub stage: u8,
    pub call: fn(url: &str) -> Call,
}

/// A setting that is off by default, and that `setup` offers to switch on.
pub struct Switch {
    /// Its key in the system's section, which also names its part of `setup`.
    pub key: &'static str,
    pub title: &'static str,
}

/// A group of commands that share a name and a config section `C`.
pub struct System<C> {
    branch: Branch,
    leaves: Vec<Leaf>,
    settings: PhantomData<C>,
}

/// A mounted [`System`].
pub struct Branch {
    /// Empty for commands that stand directly under the tool.
    pub name: &'static str,
    pub about: &'static str,
    pub(crate) section: Option<SectionReader>,
    pub(crate) section_schema: Option<SectionSchema>,
    pub(crate) monitor: Option<Box<dyn Monitor>>,
    pub(crate) condition: Option<Condition>,
    pub(crate) relevant: Option<Condition>,
    pub(crate) checkups: Vec<Checkup>,
    pub(crate) feed: Option<Feed>,
    pub(crate) steering_files: &'static [&'static str],
    pub bootstraps: Vec<Bootstrap>,
    pub switches: Vec<Switch>,
    pub(crate) after_background_check: Option<Observer>,
    pub(crate) variables: &'static [&'static str],
    pub(crate) after_change: Option<fn(&Context<'_>, &mut Report) -> Result<()>>,
    /// Writes its part of a first config.
    pub first_config: Option<fn(&Context<'_>) -> Result<String>>,
}

impl Branch {
    pub fn has_status(&self) -> bool {
        self.monitor.is_some()
    }
}

impl<C: Settings> System<C> {
    pub fn new(name: &'static str, about: &'static str) -> Self {
        let has_section = TypeId::of::<C>() != TypeId::of::<()>();
        let section = has_section.then_some(read_section::<C> as SectionReader);
        let branch = Branch {
            name,
            about,
            section,
            section_schema: has_section.then_some(C::json_schema),
            monitor: None,
            condition: None,
            relevant: None,
            checkups: Vec::new(),
            feed: None,
            steering_files: &[],
            bootstraps: Vec::new(),
            switches: Vec::new(),
            after_background_check: None,
            variables: &[],
            after_change: None,
            first_config: None,
        };
        System { branch, leaves: Vec::new(), settings: PhantomData }
    }

    /// A command whose name is empty is the system's own: `dot doctor`, beside `dot doctor fix`.
    pub fn command(mut self, command: Command<C>) -> Self {
        self.leaves.push(command.leaf);
        self
    }

    /// Gives the system a status document and the command `status`; if it is cached, `refresh` too.
    pub fn status(mut self, status: Status<C>) -> Self {
        self.leaves.extend(crate::status::commands(&status));
        self.branch.monitor = Some(Box::new(status));
        self
    }

    /// Names the environment variables that `setup` records for unattended runs. A login in an
    /// address is left out, and none may hold any other secret.
    pub fn variables(mut self, names: &'static [&'static str]) -> Self {
        self.branch.variables = names;
        self
    }

    /// Has `setup` start a config with the TOML that `section` returns.
    pub fn first_config(mut self, section: fn(&Context<'_>) -> Result<String>) -> Self {
        self.branch.first_config = Some(section);
        self
    }

    /// Tells `observer` how each change of any system ended.
    pub fn after_change(mut self, observer: fn(&Context<'_>, &mut Report) -> Result<()>) -> Self {
        self.branch.after_change = Some(observer);
        self
    }

    /// Runs `observer` after each background refresh of the system's status.
    pub fn after_background_check(mut self, observer: fn(&Cx<C>)) -> Self {
        self.branch.after_background_check = Some(Box::new(move |context| {
            if let Ok(cx) = context.typed() {
                observer(&cx);
            }
        }));
        self
    }

    /// Has `setup` offer a setting, unticked.
    pub fn switch(mut self, switch: Switch) -> Self {
        self.branch.switches.push(switch);
        self
    }

    /// Adds a check to `doctor`. `title` names what it looks at.
    pub fn checkup(
        mut self,
        id: &'static str,
        title: &'static str,
        examine: fn(&Cx<C>) -> Result<Vec<Finding>>,
    ) -> Self {
        self.branch.checkups.push(Checkup::new(id, title, examine));
        self
    }

    /// Names the folder that the system works from. When another system's plan [forecasts](crate::Forecast)
    /// a change there, as a pull does, the change with the id `follow_up` joins that plan.
    pub fn fed_by(
        mut self,
        folder: fn(&Cx<C>) -> Option<PathBuf>,
        follow_up: &'static str,
    ) -> Self {
        let folder: Locate = Box::new(move |context| folder(&context.typed().ok()?));
        self.branch.feed = Some(Feed { folder, follow_up });
        self
    }

    /// Names the files, in the folder that [feeds](System::fed_by) it, whose text decides what the follow-up does.
    pub fn steered_by(mut self, names: &'static [&'static str]) -> Self {
        self.branch.steering_files = names;
        self
    }

    /// Adds a step to `setup --from URL`.
    pub fn bootstrap(mut self, step: Bootstrap) -> Self {
        self.branch.bootstraps.push(step);
        self
    }

    /// Leaves the system out of the whole tool's status while `condition` is false. Its commands still run.
    pub fn relevant(mut self, condition: fn(&Cx<C>) -> bool) -> Self {
        let irrelevant = || Error::new(Code::Disabled, "it does not apply here");
        self.branch.relevant = Some(Box::new(move |context| {
            condition(&context.typed()?).then_some(()).ok_or_else(irrelevant)
        }));
        self
    }

    /// Refuses every command, with the reason, while `condition` fails.
    pub fn enabled(mut self, condition: fn(&Cx<C>) -> Result<()>) -> Self {
        self.branch.condition = Some(Box::new(move |context| {
            let name = context.system.name;
            condition(&context.typed()?).map_err(|why| Error {
                code: Code::Disabled,
                message: format!("{name} is disabled: {why}"),
                ..why
            })
        }));
        self
    }
}

impl System<()> {
    /// Commands that stand directly under the tool, such as `history`.
    pub fn root() -> Self {
        System::new("", "")
    }
}

/// A program made of systems.
pub struct Tool {
    /// Also names its config, state and cache folders.
    pub name: &'static str,
    pub version: &'static str,
    pub about: &'static str,
    docs: &'static Dir<'static>,
    skills: &'static Dir<'static>,
    systems: Vec<Branch>,
    leaves: Vec<Leaf>,
    dirs: Option<Dirs>,
    executable: OnceLock<Result<PathBuf>>,
}

impl Tool {
    pub fn new(name: &'static str, version: &'static str, about: &'static str) -> Self {
        Tool {
            name,
            version,
            about,
            docs: &NO_FILES,
            skills: &NO_FILES,
            systems: Vec::new(),
            leaves: Vec::new(),
            dirs: None,
            executable: OnceLock::new(),
        }
    }

    /// Embeds a manual (`NAME.md`) and skills (`NAME/SKILL.md`), each from `include_dir!`.
    pub fn embed(self, docs: &'static Dir<'static>, skills: &'static Dir<'static>) -> Self {
        Tool { docs, skills, ..self }
    }

    /// Keeps all its files under `home`, as a test must.
    pub fn at_home(self, home: &Path) -> Self {
        Tool { dirs: Some(Dirs::under(home, self.name)), ..self }
    }

    pub fn mount<C>(mut self, system: System<C>) -> Self {
        for mut leaf in system.leaves {
            leaf.system = self.systems.len();
            if !system.branch.name.is_empty() {
                leaf.id =
                    format!("{}.{}", system.branch.name, leaf.id).trim_end_matches('.').to_owned();
            }
            self.leaves.push(leaf);
        }
        self.systems.push(system.branch);
        self
    }

    /// The pages of its manual: each one's name, and its text.
    pub fn pages(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let page = |file: &'static include_dir::File<'static>| {
            Some((file.path().to_str()?.strip_suffix(".md")?, file.contents_utf8()?))
        };
        self.docs.files().chain(self.docs.dirs().flat_map(Dir::files)).filter_map(page)
    }

    /// The files of its skills: each one's path, and its text.
    pub fn skills(&self) -> impl Iterator<Item = (&'static Path, &'static str)> {
        self.skills
            .dirs()
            .flat_map(Dir::files)
            .filter_map(|file| Some((file.path(), file.contents_utf8()?)))
    }

    pub fn systems(&self) -> &[Branch] {
        &self.systems
    }

    pub fn system_of(&self, leaf: &Leaf) -> &Branch {
        &self.systems[leaf.system]
    }

    pub fn commands(&self) -> &[Leaf] {
        &self.leaves
    }

    pub fn command(&self, id: &str) -> Result<&Leaf> {
        self.leaves.iter().find(|leaf| leaf.id == id).ok_or_else(|| {
            let ids = self.leaves.iter().map(|leaf| leaf.id.as_str());
            Error::new(Code::NotFound, format!("there is no command `{id}`")).suggest(id, ids)
        })
    }

    /// Why a command cannot be used on this machine, if it cannot.
    pub fn disabled(&self, leaf: &Leaf) -> Option<Error> {
        self.look(leaf, self.system_of(leaf).condition.as_ref().filter(|_| !leaf.despite_disabled)?)
            .err()
            .filter(|why| why.code == Code::Disabled)
    }

    /// What the argument `field` of a command could be. There is nowhere to show an error.
    pub fn suggestions(&self, leaf: &Leaf, field: &str) -> Vec<String> {
        let suggester = leaf.suggesters.iter().find(|(name, _)| *name == field);
        suggester.and_then(|(_, values)| self.look(leaf, values).ok()).unwrap_or_default()
    }

    /// Runs one of a command's helpers, outside any call.
    fn look<T>(&self, leaf: &Leaf, helper: impl Fn(Context<'_>) -> Result<T>) -> Result<T> {
        helper(Session::new(self, leaf, &Call::new(&leaf.id), &())?.context())
    }

    pub fn dirs(&self) -> Result<Dirs> {
        self.dirs.clone().map_or_else(|| Dirs::of(self.name), Ok)
    }

    /// This program by the absolute path it was started as. Links are left unresolved, since a
    /// link outlives the version that it points to.
    pub fn executable(&self) -> Result<&Path> {
        let find = || {
            let real = std::env::current_exe()
                .and_then(|path| path.canonicalize())
                .or_fail("find this program")?;
            let typed = std::env::args_os().next().and_then(|word| which::which(word).ok());
            let typed = typed.and_then(|path| std::path::absolute(path).ok());
            Ok(typed
                .filter(|path| path.canonicalize().is_ok_and(|path| path == real))
                .unwrap_or(real))
        };
        self.executable.get_or_init(find).as_deref().map_err(Clone::clone)
    }
}

/// A [`Tool`] with the version and description of the calling package, and its `docs` and `skills`
/// folders embedded.
#[macro_export]
macro_rules! tool {
    ($name:expr) => {{
        use $crate::include_dir;
        static DOCS: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/docs");
        static SKILLS: include_dir::Dir<'_> =
            include_dir::include_dir!("$CARGO_MANIFEST_DIR/skills");
        $crate::Tool::new($name, env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
            .embed(&DOCS, &SKILLS)
    }};
}
