//! Shell completions. The script only calls back into the tool, so it never goes stale.

use std::ffi::OsString;

use clap::ValueEnum;
use clap_complete::env::{Bash, EnvCompleter, Fish, Zsh};
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};
use dot_tree::{Command, Leaf, OrFail, Output, Page, Result, Tool, quote};
use schemars::JsonSchema;
use serde::Serialize;

use crate::cli::grammar;

/// Set by the script to the name of its shell.
const ASKING: &str = "CLAP_COMPLETE";

const BASH_COLONS: &str = r#"INNER_colons() {
    local typed=${COMP_LINE:0:COMP_POINT}
    local word=${typed##*[[:space:]]}
    [[ $word == *:* ]] || { INNER "$@"; return; }
    local -a COMP_WORDS
    read -ra COMP_WORDS <<<"$typed"
    local COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    INNER "$1" "$word" "$3"
    [[ $COMP_WORDBREAKS != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${word%:*}:"}")
}"#;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// Print the script that completes commands in a shell
#[derive(clap::Args)]
struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

#[derive(Serialize, JsonSchema)]
struct Script {
    script: String,
}

pub(crate) fn command() -> Command<()> {
    Command::read("completions", |cx, Completions { shell }| {
        Ok(Script { script: script(cx.tool(), shell, cx.tool().name)? })
    })
    .people_only()
    .example("zsh")
}

/// The script for `shell`, which calls the tool as `program`.
pub(crate) fn script(tool: &Tool, shell: Shell, program: &str) -> Result<String> {
    let completer: &dyn EnvCompleter = match shell {
        Shell::Bash => &Bash,
        Shell::Zsh => &Zsh,
        Shell::Fish => &Fish,
    };
    let mut script = Vec::new();
    completer
        .write_registration(ASKING, tool.name, tool.name, program, &mut script)
        .or_fail("write the script")?;
    let mut script = String::from_utf8_lossy(&script).into_owned();
    if matches!(shell, Shell::Bash) {
        // bash breaks words at a colon, and replaces only what follows the last one.
        let (name, inner) = (tool.name, format!("_clap_complete_{}", tool.name.replace('-', "_")));
        script += &format!(
            "{}\ncomplete -o nospace -o bashdefault -F {inner}_colons {name}\n",
            BASH_COLONS.replace("INNER", &inner)
        );
    }
    let function = format!("_clap_dynamic_completer_{}", tool.name.replace('-', "_"));
    if matches!(shell, Shell::Zsh) {
        // Loaded from `fpath`, the script is itself the first completion, and has to answer it.
        script += &format!("[[ $funcstack[1] != _{}* ]] || {function}\n", tool.name);
    }
    Ok(script)
}

/// Answers a shell that is asking how to complete a line. False if none is.
pub(crate) fn answer_shell(tool: &'static Tool, words: &[OsString]) -> bool {
    let tree = || {
        tool.commands().iter().fold(grammar::tree(tool, &crate::entrances(tool)), |tree, leaf| {
            with_live_values(tool, tree, leaf)
        })
    };
    let asked = || {
        CompleteEnv::with_factory(tree)
            .var(ASKING)
            .try_complete(words, std::env::current_dir().ok().as_deref())
    };
    std::env::var_os(ASKING).is_some() && asked().unwrap_or(true)
}

fn with_live_values(
    tool: &'static Tool,
    mut tree: clap::Command,
    leaf: &'static Leaf,
) -> clap::Command {
    for field in leaf.suggested_fields() {
        // bash would insert anything else into the line as shell text.
        let values = move || {
            tool.suggestions(leaf, field)
                .into_iter()
                .filter(|value| quote(value) == *value)
                .map(CompletionCandidate::new)
                .collect()
        };
        let add = |command: clap::Command| {
            command.mut_args(|arg| {
                if arg.get_id() == field { arg.add(ArgValueCandidates::new(values)) } else { arg }
            })
        };
        tree = match leaf.id.split_once('.') {
            Some((system, name)) => {
                tree.mut_subcommand(system, |system| system.mut_subcommand(name, add))
            }
            None => tree.mut_subcommand(&leaf.id, add),
        };
        tree = leaf.alias.into_iter().fold(tree, |tree, alias| tree.mut_subcommand(alias, add));
    }
    tree
}

impl Output for Script {
    fn show(&self, page: &mut Page) {
        page.verbatim(&self.script);
    }
}
