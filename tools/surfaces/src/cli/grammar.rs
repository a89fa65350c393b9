//! The clap tree of a tool: its commands, with the flags that each kind of command gets.

use std::ffi::OsString;

use clap::builder::styling::{AnsiColor, Styles};
use clap::{Arg, ArgAction, ArgMatches, Command};
use dot_tree::{BarFormat, CommandKind, Leaf, Tool};

use crate::entrance::Entrance;

pub(super) const YES: &str = "yes";
pub(super) const CHECK: &str = "check";
pub(super) const FORCE: &str = "force";
pub(super) const DETACH: &str = "detach";
pub(super) const TIMER: &str = "timer";
const BAR: &str = "bar";
pub(crate) const JSON: &str = "json";
/// What the tool does when it is given no command.
const BARE: &str = "status";

const STYLES: Styles = Styles::styled()
    .header(AnsiColor::Green.on_default().bold())
    .usage(AnsiColor::Green.on_default().bold())
    .literal(AnsiColor::Cyan.on_default().bold())
    .placeholder(AnsiColor::Cyan.on_default());

/// The id of the command that `words` name, and its arguments.
pub(crate) fn parse(
    tool: &Tool,
    entrances: &[Entrance],
    words: &[OsString],
) -> Result<(String, ArgMatches), clap::Error> {
    let mut matches = tree(tool, entrances).try_get_matches_from(words)?;
    let mut path = Vec::new();
    while let Some((word, inner)) = matches.remove_subcommand() {
        path.push(word);
        matches = inner;
    }
    if path.is_empty() {
        return parse(tool, entrances, &[tool.name.into(), BARE.into()]);
    }
    let id = path.join(".");
    Ok((
        tool.commands()
            .iter()
            .find(|leaf| leaf.alias == Some(&id))
            .map_or(id, |leaf| leaf.id.clone()),
        matches,
    ))
}

pub(crate) fn is_set(matches: &ArgMatches, flag: &str) -> bool {
    matches.try_get_one(flag).is_ok_and(|value| value == Some(&true))
}

pub(crate) fn tree(tool: &Tool, entrances: &[Entrance]) -> Command {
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
    let entrances_in = |system: &'static str| {
        entrances.iter().filter_map(move |entrance| {
            let (parent, name) = entrance.id.rsplit_once('.').unwrap_or(("", &entrance.id));
            (parent == system)
                .then(|| (entrance.add_args)(Command::new(name.to_owned())).hide(entrance.hidden))
        })
    };
    for system in tool.systems() {
        let own = tool.commands().iter().filter(|leaf| std::ptr::eq(tool.system_of(leaf), system));
        let (itself, own): (Vec<&Leaf>, Vec<&Leaf>) = own.partition(|leaf| leaf.id == system.name);
        let own = own.into_iter().map(|leaf| command(tool, leaf));
        let own = own.chain(entrances_in(system.name).filter(|_| !system.name.is_empty()));
        root = match (system.name, itself.first()) {
            ("", _) => root.subcommands(own),
            (_, Some(leaf)) => root.subcommand(command(tool, leaf).subcommands(own)),
            (name, None) => root.subcommand(
                Command::new(name)
                    .about(system.about)
                    .subcommand_required(true)
                    .arg_required_else_help(true)
                    .subcommands(own),
            ),
        };
    }
    root.subcommands(entrances_in(""))
}

fn command(tool: &Tool, leaf: &Leaf) -> Command {
    let mut command =
        leaf.clap().hide(leaf.hidden).arg(flag(TIMER, "Record the call as a timer's").hide(true));
    if leaf.kind != CommandKind::Read {
        command = command.arg(flag(CHECK, "Show what would change, and change nothing"));
        command = command
            .arg(flag(YES, "Ask nothing: confirm, and take the steps that are ticked").short('y'));
    }
    if leaf.kind == CommandKind::Change {
        command = command.arg(flag(FORCE, "Skip the check and run every step"));
    }
    if leaf.is_status(tool) {
        command = command.arg(bar_flag());
    }
    if leaf.long {
        command = command.arg(flag(DETACH, "Run it as a job in the background, with no picker"));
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

pub(crate) fn bar_flag() -> Arg {
    let names = BarFormat::ALL.map(|(name, _)| name);
    Arg::new(BAR)
        .long(BAR)
        .value_name("BAR")
        .value_parser(names)
        .conflicts_with(JSON)
        .help("Print it for this kind of status bar")
}

pub(crate) fn bar_format(matches: &ArgMatches) -> Option<BarFormat> {
    let wanted: &String = matches.try_get_one(BAR).ok()??;
    BarFormat::ALL.into_iter().find(|(name, _)| name == wanted).map(|(_, format)| format)
}
