//! The clap tree of a tool: its commands, with the flags that each kind of command gets.

use std::ffi::OsString;

use clap::builder::styling::{AnsiColor, Styles};
use clap::{Arg, ArgAction, ArgMatches, Command};
use dot_tree::{BarFormat, Call, CommandKind, Consent, Leaf, Origin, Tool};

use crate::entrance::Entrance;

const YES: &str = "yes";
const CHECK: &str = "check";
const FORCE: &str = "force";
const DETACH: &str = "detach";
const TIMER: &str = "timer";
pub(crate) const HOST: &str = "on-host";
const NOHUP: &str = "nohup";
const BAR: &str = "bar";
pub(crate) const JSON: &str = "json";
/// What the tool does when it is given no command.
const BARE: &str = "status";

const STYLES: Styles = Styles::styled()
    .header(AnsiColor::Green.on_default().bold())
    .usage(AnsiColor::Green.on_default().bold())
    .literal(AnsiColor::Cyan.on_default().bold())
    .placeholder(AnsiColor::Cyan.on_default());

/// A command line, understood.
pub(crate) struct Parsed {
    /// The command's id.
    pub(crate) id: String,
    pub(crate) matches: ArgMatches,
    pub(crate) host: Option<String>,
    pub(crate) nohup: bool,
}

pub(crate) fn parse(
    tool: &Tool,
    entrances: &[Entrance],
    words: &[OsString],
) -> Result<Parsed, clap::Error> {
    // Most of a quick command's time would go to describing all the others.
    let first = words.get(1).and_then(|word| word.to_str()).unwrap_or(BARE);
    let mut matches =
        match part_of_tree(tool, entrances, |name| name == first).try_get_matches_from(words) {
            Ok(matches) => matches,
            Err(_) => tree(tool, entrances).try_get_matches_from(words)?,
        };
    let host_of =
        |matches: &ArgMatches| matches.try_get_one::<String>(HOST).ok().flatten().cloned();
    let (mut path, mut host, nohup) = (Vec::new(), host_of(&matches), is_set(&matches, NOHUP));
    while let Some((word, inner)) = matches.remove_subcommand() {
        path.push(word);
        host = host.or_else(|| host_of(&inner));
        matches = inner;
    }
    if path.is_empty() {
        return Ok(Parsed { host, ..parse(tool, entrances, &[tool.name.into(), BARE.into()])? });
    }
    let id = path.join(".");
    let id = tool
        .commands()
        .iter()
        .find(|leaf| leaf.alias == Some(&id))
        .map_or(id, |leaf| leaf.id.clone());
    Ok(Parsed { id, matches, host, nohup })
}

impl Parsed {
    /// The call that it makes, if it names a command and not a server.
    pub(crate) fn call(&self, tool: &Tool) -> dot_tree::Result<Call> {
        let set = |flag| is_set(&self.matches, flag);
        Ok(Call {
            params: tool.command(&self.id)?.params().to_json(&self.matches)?,
            origin: if set(TIMER) { Origin::Timer } else { Origin::Script },
            consent: Consent { yes: set(YES), power: false },
            check: set(CHECK),
            force: set(FORCE),
            detach: set(DETACH),
            ..Call::new(&self.id)
        })
    }
}

pub(crate) fn is_set(matches: &ArgMatches, flag: &str) -> bool {
    matches.try_get_one(flag).is_ok_and(|value| value == Some(&true))
}

pub(crate) fn tree(tool: &Tool, entrances: &[Entrance]) -> Command {
    part_of_tree(tool, entrances, |_| true)
}

/// The tree with only the first words that are `wanted`.
fn part_of_tree(tool: &Tool, entrances: &[Entrance], wanted: impl Fn(&str) -> bool) -> Command {
    let json =
        flag(JSON, "Print one JSON object, and nothing else").global(true).display_order(1000);
    let nohup = flag(NOHUP, "Go on after a hang-up, or if nobody reads the output");
    let root = Command::new(tool.name)
        .version(tool.version)
        .about(tool.about)
        .styles(STYLES)
        .max_term_width(100);
    let mut root = with_host(root.arg(json).arg(nohup));
    for leaf in tool.commands() {
        root = root.subcommands(
            leaf.alias.filter(|alias| wanted(alias)).map(|alias| command(tool, leaf).name(alias)),
        );
    }
    let entrances_in = |system: &'static str| {
        let split = |entrance: &'_ Entrance| {
            entrance
                .id
                .rsplit_once('.')
                .map_or((String::new(), entrance.id.clone()), |(parent, name)| {
                    (parent.to_owned(), name.to_owned())
                })
        };
        let own = entrances
            .iter()
            .map(move |entrance| (split(entrance), entrance))
            .filter(move |((parent, _), _)| parent == system);
        own.filter(|((parent, name), _)| !parent.is_empty() || wanted(name)).map(
            |((_, name), entrance)| {
                with_host((entrance.add_args)(Command::new(name))).hide(entrance.hidden)
            },
        )
    };
    for system in
        tool.systems().iter().filter(|system| system.name.is_empty() || wanted(system.name))
    {
        let own = tool.commands().iter().filter(|leaf| std::ptr::eq(tool.system_of(leaf), system));
        let (itself, own): (Vec<&Leaf>, Vec<&Leaf>) = own.partition(|leaf| leaf.id == system.name);
        if system.name.is_empty() {
            root = root.subcommands(
                own.into_iter().filter(|leaf| wanted(&leaf.id)).map(|leaf| command(tool, leaf)),
            );
            continue;
        }
        let bare = || {
            Command::new(system.name)
                .about(system.about)
                .subcommand_required(true)
                .arg_required_else_help(true)
        };
        let parent = itself.first().map_or_else(bare, |leaf| command(tool, leaf));
        root = root.subcommand(
            parent
                .subcommands(own.into_iter().map(|leaf| command(tool, leaf)))
                .subcommands(entrances_in(system.name)),
        );
    }
    root.subcommands(entrances_in(""))
}

/// A command that has a `--host` of its own keeps it; ours can still come before the command's name.
fn with_host(command: Command) -> Command {
    if command.get_arguments().any(|arg| arg.get_long() == Some("host")) {
        return command;
    }
    let help = "Run it on this machine of `[hosts]`; for a status, `all` shows every one";
    command.arg(Arg::new(HOST).long("host").value_name("NAME").help(help).display_order(999))
}

fn command(tool: &Tool, leaf: &Leaf) -> Command {
    let mut command = with_host(leaf.clap())
        .hide(leaf.hidden)
        .arg(flag(TIMER, "Record the call as a timer's").hide(true));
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
