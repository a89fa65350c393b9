//! The clap tree of a tool: its commands, with the flags that each kind of command gets.

use std::ffi::OsString;

use clap::builder::styling::{AnsiColor, Styles};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};
use dot_tree::{CommandKind, Leaf, Tool};

pub(super) const YES: &str = "yes";
pub(super) const CHECK: &str = "check";
pub(super) const FORCE: &str = "force";
const JSON: &str = "json";
/// What the tool does when it is given no command.
const BARE: &str = "status";

const STYLES: Styles = Styles::styled()
    .header(AnsiColor::Green.on_default().bold())
    .usage(AnsiColor::Green.on_default().bold())
    .literal(AnsiColor::Cyan.on_default().bold())
    .placeholder(AnsiColor::Cyan.on_default());

/// The command that `words` name, and its arguments.
pub(super) fn parse<'a>(
    tool: &'a Tool,
    words: &[OsString],
) -> Result<(&'a Leaf, ArgMatches), clap::Error> {
    let mut matches = tree(tool).try_get_matches_from(words)?;
    let mut path = Vec::new();
    while let Some((word, inner)) = matches.remove_subcommand() {
        path.push(word);
        matches = inner;
    }
    if path.is_empty() {
        return parse(tool, &[tool.name.into(), BARE.into()]);
    }
    let id = path.join(".");
    let leaf = tool.commands().iter().find(|leaf| leaf.id == id || leaf.alias == Some(&id));
    Ok((leaf.ok_or_else(|| clap::Error::new(ErrorKind::InvalidSubcommand))?, matches))
}

pub(super) fn is_set(matches: &ArgMatches, flag: &str) -> bool {
    matches.try_get_one(flag).is_ok_and(|value| value == Some(&true))
}

pub(crate) fn tree(tool: &Tool) -> Command {
    let json =
        flag(JSON, "Print one JSON object, and nothing else").global(true).display_order(1000);
    let mut root = Command::new(tool.name)
        .version(tool.version)
        .about(tool.about)
        .styles(STYLES)
        .max_term_width(100)
        .arg(json);
    for leaf in tool.commands() {
        root = root.subcommands(leaf.alias.map(|alias| command(tool, leaf).name(alias)));
    }
    for system in tool.systems() {
        let own = tool.commands().iter();
        let own = own
            .filter(|leaf| std::ptr::eq(tool.system_of(leaf), system))
            .map(|leaf| command(tool, leaf));
        root = match system.name {
            "" => root.subcommands(own),
            name => root.subcommand(
                Command::new(name)
                    .about(system.about)
                    .subcommand_required(true)
                    .arg_required_else_help(true)
                    .subcommands(own),
            ),
        };
    }
    root
}

fn command(tool: &Tool, leaf: &Leaf) -> Command {
    let mut command = leaf.clap();
    if leaf.kind != CommandKind::Read {
        command = command.arg(flag(CHECK, "Show what would change, and change nothing"));
        command = command
            .arg(flag(YES, "Ask nothing: confirm, and take the steps that are ticked").short('y'));
    }
    if leaf.kind == CommandKind::Change {
        command = command.arg(flag(FORCE, "Skip the check and run every step"));
    }
    if !leaf.examples.is_empty() {
        let (header, name) = (STYLES.get_header(), leaf.short_name(tool));
        let examples: String = leaf
            .examples
            .iter()
            .map(|arguments| format!("\n  {name} {arguments}").trim_end().to_owned())
            .collect();
        command = command.after_help(format!("{header}Examples:{header:#}{examples}"));
    }
    command
}

fn flag(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
}
