//! The ready-made widgets, pointed at this tool and put into the configs of the bars that are here.

use std::path::PathBuf;

use dot_tree::{Code, Error, Result, widgets};
use serde_json::{Value, json};

use super::whole;
use crate::Cx;
use crate::install::agents::Agent;
use crate::install::{Content, Launch, Piece, json};

/// A widget's text for this tool, with `program` as the shell word that starts it.
fn retarget(cx: &Cx, text: &str, program: &str) -> String {
    // No widget has it, and no path can, so a path is never itself rewritten.
    const PLACEHOLDER: &str = "\0";
    let name = cx.tool().name;
    let mut text = text
        .replace("[dot]", &format!("[{name}]"))
        .replace("# dot:", &format!("# {name}:"))
        .replace("*dot*", &format!("*{name}*"));
    for command in ["status", "watch", "open"] {
        text = text.replace(&format!("dot {command}"), &format!("{PLACEHOLDER} {command}"));
    }
    text.replace(PLACEHOLDER, program)
}

fn module(cx: &Cx, mut module: Value, launch: &Launch<'_>) -> Value {
    for (key, value) in module.as_object_mut().into_iter().flatten() {
        if key == "id" {
            *value = json!(cx.tool().name);
        } else if let Value::String(text) = value {
            *text = retarget(cx, text, &launch.shell_word());
        }
    }
    module
}

/// The first of `files` that is there. They are in the order in which the bar looks.
fn existing<const N: usize>(files: [PathBuf; N]) -> Option<PathBuf> {
    files.into_iter().find(|file| file.exists())
}

fn keys<const N: usize>(keys: [&str; N]) -> Vec<String> {
    keys.map(str::to_owned).into()
}

pub(super) fn waybar(cx: &Cx) -> Result<Vec<Piece>> {
    let folder = cx.dirs().config_home.join("waybar");
    let Some(file) = existing([folder.join("config"), folder.join("config.jsonc")]) else {
        return Ok(Vec::new());
    };
    let launch = Launch::for_file(cx, &file)?;
    let name = format!("custom/{}", cx.tool().name);
    let mut widget = json::parse(widgets::WAYBAR).map_err(Error::failed)?;
    let value = module(cx, widget["custom/dot"].take(), &launch);
    let config = std::fs::read_to_string(&file)
        .ok()
        .and_then(|text| json::parse(&text).ok())
        .unwrap_or_default();
    let lists_it =
        |side: &&str| config[side].as_array().is_some_and(|list| list.contains(&json!(name)));
    let side =
        ["modules-left", "modules-center"].into_iter().find(lists_it).unwrap_or("modules-right");
    // A list here would hide the one in an included file.
    if config.is_array() || (config.get("include").is_some() && config.get(side).is_none()) {
        let why = format!(
            "left {} alone: it has several bars, or includes its modules",
            cx.dirs().short(&file)
        );
        return Err(Error::new(Code::NeedsYou, why).hint(format!(
            "by hand, list \"{name}\" among a bar's modules, and define it as {value}"
        )));
    }
    let listed = Content::JsonItem { path: keys([side]), value: json!(name) };
    let defined = Content::JsonKey { path: vec![name], value };
    let pieces =
        vec![Piece { file: file.clone(), content: defined }, Piece { file, content: listed }];
    launch.with_launcher(cx, pieces)
}

/// Only into a file that the person has: a new one would replace Omarchy's whole default bar.
pub(super) fn omarchy(cx: &Cx) -> Result<Vec<Piece>> {
    let Some(file) = existing([cx.dirs().config_home.join("omarchy/shell.json")]) else {
        return Ok(Vec::new());
    };
    let launch = Launch::for_file(cx, &file)?;
    let value = module(cx, json::parse(widgets::OMARCHY).map_err(Error::failed)?, &launch);
    let content = Content::JsonItem { path: keys(["bar", "layout", "right"]), value };
    launch.with_launcher(cx, vec![Piece { file, content }])
}

pub(super) fn i3blocks(cx: &Cx) -> Result<Vec<Piece>> {
    let dirs = cx.dirs();
    let files = [dirs.config_home.join("i3blocks/config"), dirs.home.join(".i3blocks.conf")];
    let Some(file) = existing(files) else { return Ok(Vec::new()) };
    let launch = Launch::for_file(cx, &file)?;
    let content = Content::Block(retarget(cx, widgets::I3BLOCKS, &launch.shell_word()));
    launch.with_launcher(cx, vec![Piece { file, content }])
}

pub(super) fn tmux(cx: &Cx) -> Result<Vec<Piece>> {
    let dirs = cx.dirs();
    let files = [dirs.home.join(".tmux.conf"), dirs.config_home.join("tmux/tmux.conf")];
    let Some(file) = existing(files) else { return Ok(Vec::new()) };
    let launch = Launch::for_file(cx, &file)?;
    // The path passes through tmux's parser, its formats, strftime and a shell.
    if let Launch::Path(path) = launch
        && path.contains(|c| "\"'\\$#%(){}*?[],".contains(c))
    {
        return Err(Error::new(Code::NeedsYou, "tmux cannot be given this program's path")
            .hint("install it to a plainer one"));
    }
    let program = launch.shell_word().replace('"', "\\\"").replace('$', "\\$");
    let content = Content::Block(retarget(cx, widgets::TMUX, &program));
    launch.with_launcher(cx, vec![Piece { file, content }])
}

pub(super) fn opencode(cx: &Cx) -> Result<Vec<Piece>> {
    if !Agent::Opencode.is_found(cx) {
        return Ok(Vec::new());
    }
    let folder = Agent::Opencode.folder(cx);
    let name = cx.tool().name;
    let file = folder.join("plugins").join(name).join("tui.tsx");
    let launch = Launch::for_file(cx, &file)?;
    let command = json!(launch.command("status --json")).to_string();
    let plugin = widgets::OPENCODE
        .replacen(r#"id: "dot""#, &format!("id: {}", json!(name)), 1)
        .replacen(r#"["dot", "status", "--json"]"#, &command, 1);
    // Version 2 finds the plugin by its place; version 1 needs it listed.
    let listed = Content::JsonItem {
        path: keys(["plugin"]),
        value: json!(format!("./plugins/{name}/tui.tsx")),
    };
    let settings = existing([folder.join("tui.jsonc")]).unwrap_or(folder.join("tui.json"));
    launch.with_launcher(cx, vec![whole(file, plugin), Piece { file: settings, content: listed }])
}
