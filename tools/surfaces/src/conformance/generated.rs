//! The files that are generated from the tree and kept in the repository.

use std::fs;
use std::path::{Path, PathBuf};

use dot_tree::{Config, Leaf, Tool};
use serde_json::Value;

use crate::catalog::{inputs, offered};
use crate::reference::markdown;

const BEGIN: &str = "<!-- The table is generated. -->\n";

/// A line for each generated file under `root` that is not as it should be.
pub(super) fn stale(tool: &Tool, root: &Path) -> Vec<String> {
    let regenerate = std::env::var_os("REGENERATE").is_some();
    let reference = [
        ("commands.md", markdown::page(tool)),
        ("config.schema.json", format!("{:#}\n", Value::from(Config::schema(tool)))),
    ];
    let reference = reference.map(|(name, text)| (root.join("docs/reference").join(name), text));
    let stale = skills(tool, root)
        .into_iter()
        .chain(reference)
        .filter(|(path, text)| fs::read_to_string(path).ok().as_ref() != Some(text));
    let unmended = stale.filter(|(path, text)| !regenerate || fs::write(path, text).is_err());
    unmended
        .map(|(path, _)| format!("{} is stale: run this test with REGENERATE=1", path.display()))
        .collect()
}

/// `skills/TOOL-SYSTEM` ends in a table of that system's commands, and `skills/TOOL` in one of the rest.
fn skills(tool: &Tool, root: &Path) -> Vec<(PathBuf, String)> {
    let file = |name: &str| root.join("skills").join(name).join("SKILL.md");
    let skill_of = |leaf: &Leaf| {
        Some(file(&format!("{}-{}", tool.name, tool.system_of(leaf).name)))
            .filter(|own| own.exists())
            .unwrap_or_else(|| file(tool.name))
    };
    let mut files: Vec<PathBuf> = offered(tool).map(skill_of).collect();
    files.sort();
    files.dedup();
    let with_table = |path: PathBuf| {
        let text = fs::read_to_string(&path).unwrap_or_default();
        let prose = text.split_once(BEGIN).map_or(text.as_str(), |(prose, _)| prose);
        let rows: String = offered(tool)
            .filter(|leaf| skill_of(leaf) == path)
            .map(|leaf| row(tool, leaf))
            .collect();
        (
            path,
            format!(
                "{prose}{BEGIN}\n| Command | MCP tool | Parameters | Access | What it does |\n|---|---|---|---|---|\n{rows}"
            ),
        )
    };
    files.into_iter().map(with_table).collect()
}

fn row(tool: &Tool, leaf: &Leaf) -> String {
    let params = leaf.params();
    let positionals = params
        .all
        .iter()
        .filter(|param| param.arg.is_positional())
        .map(|param| format!(" {}", param.arg));
    let keys: Vec<String> = inputs(leaf).iter().map(|input| format!("`{}`", input.key)).collect();
    let (typed, long) = (
        leaf.short_name(tool) + &positionals.collect::<String>(),
        if leaf.long { ", long" } else { "" },
    );
    format!(
        "| `{typed}` | `{}` | {} | {}{long} | {} |\n",
        leaf.tool_name(),
        keys.join(", "),
        leaf.access.name(),
        params.about()
    )
}
