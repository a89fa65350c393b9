//! What every tool built on the tree must hold to, checked from one test.

mod dry_run;
mod generated;
mod schemas;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use dot_tree::{Leaf, Tool};

use crate::catalog::{self, schema};
use crate::cli::grammar;

/// Checks that every command of `tool` has help, a legal name, portable schemas, examples that mean
/// the same as JSON, and a `--check` that changes nothing; and that the generated files under `root` are up to date.
/// With `REGENERATE=1` in the environment it rewrites those files.
///
/// `furnish` is given the tool and a scratch home. It must leave each change something to plan, in one of its examples.
///
/// # Panics
///
/// With a list of all that is wrong.
pub fn check(tool: Tool, root: impl AsRef<Path>, furnish: impl FnOnce(&Tool, &Path)) {
    let tool = crate::with_builtins(tool);
    if dry_run::is_sealed() {
        return dry_run::check(&tool, furnish);
    }
    grammar::tree(&tool, &crate::entrances(&tool)).debug_assert();

    let mut faults = generated::stale(&tool, root.as_ref());
    let mut names = HashSet::new();
    for leaf in tool.commands() {
        let own =
            [name(&tool, leaf, &mut names), help(leaf), examples(&tool, leaf), portable(leaf)];
        faults.extend(own.into_iter().flatten().map(|fault| format!("{}: {fault}", leaf.id)));
    }
    faults.extend(dry_run::in_sealed_process());
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

fn name(tool: &Tool, leaf: &Leaf, taken: &mut HashSet<String>) -> Vec<String> {
    let name = leaf.tool_name();
    let legal = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    // Cursor drops a tool whose name, with its server's, reaches 60.
    let short = name.len() <= 40 && name.len() + tool.name.len() < 55;
    let faults = [
        (!legal || !short, "its name must be up to 40 of a-z, 0-9 and dashes"),
        (!taken.insert(name), "its name is taken"),
    ];
    faults.into_iter().filter(|(found, _)| *found).map(|(_, fault)| fault.to_owned()).collect()
}

fn help(leaf: &Leaf) -> Vec<String> {
    let params = leaf.params();
    let mut faults = Vec::from_iter(
        params.about().is_empty().then(|| "its arguments' struct needs a doc comment".to_owned()),
    );
    for param in &params.all {
        let arg = &param.arg;
        let problems = [
            (arg.get_help().is_none(), "needs a doc comment"),
            (arg.get_long().is_none() && !arg.is_positional(), "needs a long name"),
            (
                arg.get_value_delimiter().is_some(),
                "must not split its values, which JSON gives whole",
            ),
        ];
        faults.extend(
            problems
                .into_iter()
                .filter(|(found, _)| *found)
                .map(|(_, fault)| format!("`{}` {fault}", param.key)),
        );
    }
    faults
}

/// A command that can run bare is its own example.
fn examples_of(leaf: &Leaf) -> &[&str] {
    if leaf.examples.is_empty() { &[""] } else { &leaf.examples }
}

fn parse_example(tool: &Tool, leaf: &Leaf, example: &str) -> Result<clap::ArgMatches, String> {
    let line = format!("{} {} {example}", tool.name, leaf.id.replace('.', " "));
    let words: Vec<OsString> =
        shlex::split(&line).ok_or("its quotes do not match")?.into_iter().map(Into::into).collect();
    grammar::parse(tool, &[], &words)
        .map(|parsed| parsed.matches)
        .map_err(|cause| dot_tree::usage_error(&cause).message)
}

fn examples(tool: &Tool, leaf: &Leaf) -> Vec<String> {
    let same_both_ways = |example: &str| -> Result<(), String> {
        let typed = parse_example(tool, leaf, example)?;
        let mut params = leaf.params();
        let json = params.to_json(&typed).map_err(|error| error.message)?;
        let sent = params.parse(&json).map_err(|error| error.message)?;
        let raw = |matches: &clap::ArgMatches, id: &str| {
            matches.get_raw(id).map(|values| values.map(OsString::from).collect::<Vec<_>>())
        };
        let differs = params.all.iter().find(|param| {
            raw(&typed, param.arg.get_id().as_str()) != raw(&sent, param.arg.get_id().as_str())
        });
        differs.map_or(Ok(()), |param| Err(format!("`{}` is not the same as JSON", param.key)))
    };
    examples_of(leaf)
        .iter()
        .filter_map(|example| {
            same_both_ways(example).err().map(|why| format!("the example `{example}`: {why}"))
        })
        .collect()
}

fn portable(leaf: &Leaf) -> Vec<String> {
    let mut faults = Vec::new();
    if !leaf.people_only {
        schemas::lint("input", &schema::input(leaf).into(), &mut faults);
        schemas::lint("output", &schema::output_or_job(leaf).into(), &mut faults);
    }
    let mut keys = HashSet::new();
    faults.extend(
        catalog::inputs(leaf)
            .into_iter()
            .filter(|input| !keys.insert(input.key.clone()))
            .map(|input| format!("`{}` is taken", input.key)),
    );
    faults
}
