//! The first config, for a file that so far has only what the tool's own commands wrote.

use dot_tree::Result;
use serde_json::Value;

use crate::Cx;
use crate::install::{Content, Piece};

/// The settings, apart from switches, for which a command makes a config if there is none.
const WRITTEN_BY_COMMANDS: [&str; 1] = ["hold"];

/// Adds the settings of `first`, a whole first config, to the file that is there. Nothing is
/// added to a file that the person has written in.
pub(super) fn pieces(cx: &Cx, first: impl FnOnce() -> Result<String>) -> Result<Vec<Piece>> {
    if !is_untouched(cx) {
        return Ok(Vec::new());
    }
    let first = first()?;
    let mut contents = Vec::new();
    for (system, section) in entries(&toml::from_str(&first).unwrap_or_default()) {
        for (key, value) in entries(section) {
            let path = vec![system.clone(), key.clone()];
            if !value.is_object() {
                contents.push(Content::TomlKey { path, value: value.clone() });
                continue;
            }
            for (name, table) in entries(value) {
                let path = vec![system.clone(), key.clone(), name.clone()];
                contents.push(Content::TomlTable { path, value: table.clone() });
            }
        }
    }
    if contents.is_empty() {
        return Ok(Vec::new());
    }
    // These say where the settings came from, and what was left out. The rest are examples.
    let is_remark = |line: &&str| line.starts_with("# Taken ") || line.starts_with("# Not taken ");
    let remarks: String = first.split_inclusive('\n').filter(is_remark).collect();
    if !remarks.is_empty() {
        contents.push(Content::Block(remarks));
    }
    let piece = |content| Piece { file: cx.dirs().config_file.clone(), content };
    Ok(contents.into_iter().map(piece).collect())
}

fn is_untouched(cx: &Cx) -> bool {
    let Ok(text) = std::fs::read_to_string(&cx.dirs().config_file) else { return false };
    let Ok(config) = toml::from_str::<Value>(&text) else { return false };
    let is_written_by_command = |key: &str| {
        let mut switches = cx.tool().systems().iter().flat_map(|system| &system.switches);
        WRITTEN_BY_COMMANDS.contains(&key) || switches.any(|switch| switch.key == key)
    };
    let is_untouched = |section: &Value| {
        section.is_object() && entries(section).all(|(key, _)| is_written_by_command(key))
    };
    let has_settings = entries(&config).next().is_some();
    has_settings && !text.contains('#') && entries(&config).all(|(_, it)| is_untouched(it))
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}
