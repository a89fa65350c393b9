use clap::{ArgMatches, Args};
use dot_tree::{Result, Tool, typed_args};

type Enter = Box<dyn Fn(&'static Tool, &ArgMatches) -> Result<Left>>;

/// A command that is itself a surface, such as a server. It owns standard input and output, and
/// whatever it does to the machine goes through the door as calls.
pub(crate) struct Entrance {
    /// Its path with dots.
    pub(crate) id: String,
    pub(crate) hidden: bool,
    pub(crate) add_args: fn(clap::Command) -> clap::Command,
    pub(crate) enter: Enter,
}

/// How an entrance ended, having said all that there is to say: the error, if any, picks the exit code.
pub(crate) type Left = Option<dot_tree::Error>;

impl Entrance {
    pub(crate) fn new<A: Args + 'static>(
        id: impl Into<String>,
        enter: impl Fn(&'static Tool, A) -> Result<Left> + 'static,
    ) -> Self {
        let enter = move |tool, matches: &ArgMatches| enter(tool, typed_args(matches)?);
        Entrance { id: id.into(), hidden: false, add_args: A::augment_args, enter: Box::new(enter) }
    }
}
