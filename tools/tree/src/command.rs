//! The three kinds of command.

use std::marker::PhantomData;

use clap::{ArgMatches, Args};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;

use crate::change::Changer;
use crate::door::Pass;
use crate::{Answer, Change, Context, Cx, Output, Report, Result, Settings, Tool, typed_args};

/// How much consent a command needs.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Access {
    Read,
    Write,
    Ask,
    Power,
}

impl Access {
    pub fn name(self) -> &'static str {
        match self {
            Access::Read => "read",
            Access::Write => "write",
            Access::Ask => "ask",
            Access::Power => "power",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Read,
    /// One effect with a typed result, and no undo.
    Action,
    /// A plan of steps, then their application.
    Change,
}

type Handler = Box<dyn Fn(Context<'_>, &ArgMatches, Pass) -> Result<Box<dyn Answer>> + Send + Sync>;

type Exemption = Box<dyn Fn(Context<'_>, &ArgMatches) -> Result<bool> + Send + Sync>;
type Suggester = Box<dyn Fn(Context<'_>) -> Result<Vec<String>> + Send + Sync>;

/// A command as the surfaces see it.
pub struct Leaf {
    /// Its path with dots: `updates.status`.
    pub id: String,
    pub kind: Kind,
    /// The least consent that it needs; an argument may raise it.
    pub access: Access,
    /// It may run for minutes.
    pub long: bool,
    /// It may reach other machines.
    pub online: bool,
    /// No agent surface has it.
    pub people_only: bool,
    /// Help does not list it.
    pub hidden: bool,
    /// It is what to run when its system's status has items.
    pub remedy: bool,
    /// Another name for it, directly under the tool.
    pub alias: Option<&'static str>,
    /// Arguments, as they would be typed after its path.
    pub examples: Vec<&'static str>,
    pub output_schema: fn(&mut SchemaGenerator) -> Schema,
    /// A summary and its details, in place of the arguments' doc comment.
    pub(crate) help: Option<(String, &'static str)>,
    pub(crate) system: usize,
    pub(crate) raises: Vec<(&'static str, Access)>,
    pub(crate) raiser: Option<(Exemption, Access)>,
    pub(crate) secrets: Vec<&'static str>,
    pub(crate) despite_broken_config: bool,
    pub(crate) despite_disabled: bool,
    pub(crate) unrecorded: bool,
    pub(crate) changer: Option<Changer>,
    /// Refuses bad arguments before a job is started.
    pub(crate) validate: Option<fn(Context<'_>, &ArgMatches) -> Result<()>>,
    pub(crate) suggesters: Vec<(&'static str, Suggester)>,
    pub(crate) add_args: fn(clap::Command) -> clap::Command,
    pub(crate) handler: Handler,
}

impl Leaf {
    pub(crate) fn new<A: Args, O: Output>(
        name: &str,
        kind: Kind,
        access: Access,
        run: impl Fn(Context<'_>, A, Pass) -> Result<Box<dyn Answer>> + Send + Sync + 'static,
    ) -> Self {
        Leaf {
            id: name.to_owned(),
            kind,
            access,
            long: false,
            online: false,
            people_only: false,
            hidden: false,
            remedy: false,
            unrecorded: false,
            changer: None,
            validate: None,
            suggesters: Vec::new(),
            alias: None,
            examples: Vec::new(),
            output_schema: O::json_schema,
            help: None,
            system: 0,
            raises: Vec::new(),
            raiser: None,
            secrets: Vec::new(),
            despite_broken_config: false,
            despite_disabled: false,
            add_args: A::augment_args,
            handler: Box::new(move |context, matches, pass| {
                run(context, typed_args(matches)?, pass)
            }),
        }
    }

    /// The words that name it on a command line.
    pub fn path(&self) -> impl Iterator<Item = &str> {
        self.id.split('.')
    }

    /// The arguments that [`Tool::suggestions`] has values for.
    pub fn suggested_fields(&self) -> impl Iterator<Item = &'static str> {
        self.suggesters.iter().map(|(field, _)| *field)
    }

    /// Whether it is `status`, of the whole tool or of one system.
    pub fn is_status(&self, tool: &Tool) -> bool {
        self.id == "status" || (tool.system_of(self).has_status() && self.id.ends_with(".status"))
    }

    /// Its name as an agent's tool: `term_wait_for_text`.
    pub fn tool_name(&self) -> String {
        self.id.replace(['.', '-'], "_")
    }

    /// The shortest way to type it, as in `dot up`.
    pub fn short_name(&self, tool: &Tool) -> String {
        format!(
            "{} {}",
            tool.name,
            self.alias.map_or_else(|| self.id.replace('.', " "), str::to_owned)
        )
    }

    /// Its own arguments and help, without the flags that surfaces add.
    pub fn clap(&self) -> clap::Command {
        let command =
            (self.add_args)(clap::Command::new(self.path().last().unwrap_or_default().to_owned()));
        match &self.help {
            Some((summary, "")) => command.about(summary),
            Some((summary, details)) => {
                command.about(summary).long_about(format!("{summary}\n\n{details}"))
            }
            None => command,
        }
    }
}

/// A command of a system whose settings are `C`. Its help is the doc comment on its arguments.
pub struct Command<C> {
    pub(crate) leaf: Leaf,
    settings: PhantomData<C>,
}

impl<C: Settings> Command<C> {
    /// A command that changes nothing but caches.
    pub fn read<A: Args + 'static, O: Output>(name: &str, run: fn(&Cx<C>, A) -> Result<O>) -> Self {
        Command::of(Leaf::new::<A, O>(name, Kind::Read, Access::Read, move |context, args, _| {
            Ok(Box::new(run(&context.typed()?, args)?))
        }))
    }

    /// A command with one effect. `preview` describes it, as in "Restart backup.service", for the
    /// confirmation and for `--check`.
    pub fn action<A: Args + 'static, O: Output>(
        name: &str,
        access: Access,
        preview: fn(&Cx<C>, &A) -> Result<String>,
        run: fn(&Cx<C>, A) -> Result<O>,
    ) -> Self {
        let access = access.max(Access::Write);
        Command::of(Leaf::new::<A, O>(name, Kind::Action, access, move |context, args, pass| {
            let cx = context.typed()?;
            crate::action::run(context, pass, preview(&cx, &args), || run(&cx, args))
        }))
    }

    /// A command that plans steps and applies them.
    pub fn change<A: Args + Change<C> + 'static>(name: &str, access: Access) -> Self {
        let leaf = Leaf::new::<A, Report>(
            name,
            Kind::Change,
            access.max(Access::Write),
            |context, args, pass| Ok(Box::new(crate::change::run(&context.typed()?, &args, pass)?)),
        );
        let changer = Changer::of::<C, A>();
        Command::of(Leaf { changer: Some(changer), validate: Some(changer.validate), ..leaf })
    }

    /// The command `undo`, which takes back a run of any change.
    pub fn undo() -> Self {
        Command::of(crate::change::undo_command())
    }

    pub(crate) fn of(leaf: Leaf) -> Self {
        Command { leaf, settings: PhantomData }
    }

    /// Marks a command that may run for minutes.
    pub fn long(mut self) -> Self {
        self.leaf.long = true;
        self
    }

    /// Marks a command that may reach other machines.
    pub fn online(mut self) -> Self {
        self.leaf.online = true;
        self
    }

    /// Keeps the command off every agent surface.
    pub fn people_only(mut self) -> Self {
        self.leaf.people_only = true;
        self
    }

    /// Keeps a command that only the tool itself runs out of the help, and off every agent surface.
    pub fn hidden(mut self) -> Self {
        self.leaf.hidden = true;
        self.people_only()
    }

    /// Names the command as the thing to run when its system's status has items.
    pub fn remedy(mut self) -> Self {
        self.leaf.remedy = true;
        self
    }

    /// Keeps an action that runs often, and whose effects are recorded as calls of their own, out of history.
    pub fn unrecorded(mut self) -> Self {
        self.leaf.unrecorded = true;
        self
    }

    /// Completes the argument `field` in a shell. `values` must be quick, and start no check.
    pub fn suggest(
        mut self,
        field: &'static str,
        values: fn(&Cx<C>) -> Result<Vec<String>>,
    ) -> Self {
        self.leaf.suggesters.push((field, Box::new(move |context| values(&context.typed()?))));
        self
    }

    /// Also offers the command directly under the tool, as `name`.
    pub fn alias(mut self, name: &'static str) -> Self {
        self.leaf.alias = Some(name);
        self
    }

    /// Adds an example to its help: the arguments, as they would be typed.
    pub fn example(mut self, arguments: &'static str) -> Self {
        self.leaf.examples.push(arguments);
        self
    }

    /// Makes a call that gives the argument `field` need `access`.
    pub fn raise(mut self, field: &'static str, access: Access) -> Self {
        self.leaf.raises.push((field, access));
        self
    }

    /// Makes a call need `access` unless it is `exempt`, by its arguments and the settings.
    pub fn raise_unless<A: Args + 'static>(
        mut self,
        exempt: fn(&Cx<C>, A) -> bool,
        access: Access,
    ) -> Self {
        let exempt = move |context: Context<'_>, matches: &ArgMatches| {
            Ok(exempt(&context.typed()?, typed_args(matches)?))
        };
        self.leaf.raiser = Some((Box::new(exempt), access));
        self
    }

    /// Gives its help, for a command that shares its arguments with others.
    pub fn about(mut self, summary: &str, details: &'static str) -> Self {
        self.leaf.help = Some((summary.to_owned(), details));
        self
    }

    /// Keeps the value of the argument `field` out of history.
    pub fn secret(mut self, field: &'static str) -> Self {
        self.leaf.secrets.push(field);
        self
    }

    /// Lets the command run while its system is disabled, as one that enables it must.
    pub fn despite_disabled(mut self) -> Self {
        self.leaf.despite_disabled = true;
        self
    }

    /// Lets the command run while the config is broken, which stops every other change.
    pub fn despite_broken_config(mut self) -> Self {
        self.leaf.despite_broken_config = true;
        self
    }
}
