//! The ready-made widgets, pointed at this tool and put into the configs of the bars that are here.

use std::path::PathBuf;

use dot_tree::{Code, Error, Result, quote, widgets};
use serde_json::{Value, json};

use super::whole;
use crate::Cx;
use crate::install::agents::Agent;
use crate::install::{Content, Piece, json, program};

/// The system that widgets show: the first with a status.
fn system(cx: &Cx) -> &'static str {
    cx.tool().systems().iter().find(|system| system.has_status()).map_or("", |system| system.name)
}

/// A widget's shell command or name, for this tool and by its stable path.
fn retarget(cx: &Cx, text: &str) -> Result<String> {
    let (program, name) = (quote(program(cx)?), cx.tool().name);
    let named =
        text.replace("[dot]", &format!("[{name}]")).replace("# dot:", &format!("# {name}:"));
    Ok(named
        .split("dot updates")
        .map(|part| part.replace("dot open", &format!("{program} open")))
        .collect::<Vec<_>>()
        .join(&format!("{program} {}", system(cx))))
}

fn module(cx: &Cx, mut module: Value) -> Result<Value> {
    for (key, value) in module.as_object_mut().into_iter().flatten() {
        if let Value::String(text) = value {
            *text = if key == "id" { cx.tool().name.to_owned() } else { retarget(cx, text)? };
        }
    }
    Ok(module)
}

fn existing<const N: usize>(
    cx: &Cx,
    in_config: [&str; N],
    in_home: Option<&str>,
) -> Option<PathBuf> {
    let files = in_home
        .map(|name| cx.dirs().home.join(name))
        .into_iter()
        .chain(in_config.map(|name| cx.dirs().config_home.join(name)));
    files.into_iter().find(|file| file.exists())
}

fn keys<const N: usize>(keys: [&str; N]) -> Vec<String> {
    keys.map(str::to_owned).into()
}

pub(super) fn waybar(cx: &Cx) -> Result<Vec<Piece>> {
    let Some(file) = existing(cx, ["waybar/config", "waybar/config.jsonc"], None) else {
        return Ok(Vec::new());
    };
    let (name, value) = (
        format!("custom/{}", cx.tool().name),
        module(cx, json::parse(widgets::WAYBAR).map_err(Error::failed)?["custom/dot"].take())?,
    );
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
    Ok(vec![
        Piece { file: file.clone(), content: Content::JsonKey { path: vec![name], value } },
        Piece { file, content: listed },
    ])
}

/// Only into a file that the person has: a new one would replace Omarchy's whole default bar.
pub(super) fn omarchy(cx: &Cx) -> Result<Vec<Piece>> {
    let Some(file) = existing(cx, ["omarchy/shell.json"], None) else { return Ok(Vec::new()) };
    let value = module(cx, json::parse(widgets::OMARCHY).map_err(Error::failed)?)?;
    Ok(vec![Piece {
        file,
        content: Content::JsonItem { path: keys(["bar", "layout", "right"]), value },
    }])
}

pub(super) fn i3blocks(cx: &Cx) -> Result<Vec<Piece>> {
    let Some(file) = existing(cx, ["i3blocks/config"], Some(".i3blocks.conf")) else {
        return Ok(Vec::new());
    };
    Ok(vec![Piece { file, content: Content::Block(retarget(cx, widgets::I3BLOCKS)?) }])
}

pub(super) fn tmux(cx: &Cx) -> Result<Vec<Piece>> {
    let Some(file) = existing(cx, ["tmux/tmux.conf"], Some(".tmux.conf")) else {
        return Ok(Vec::new());
    };
    // The path passes through tmux's parser, its formats, strftime and a shell.
    if program(cx)?.contains(|c| "\"'\\$#%(){}*?[],".contains(c)) {
        return Err(Error::new(Code::NeedsYou, "tmux cannot be given this program's path")
            .hint("install it to a plainer one"));
    }
    Ok(vec![Piece { file, content: Content::Block(retarget(cx, widgets::TMUX)?) }])
}

pub(super) fn opencode(cx: &Cx) -> Result<Vec<Piece>> {
    if !Agent::Opencode.is_found(cx) {
        return Ok(Vec::new());
    }
    let (folder, name) = (Agent::Opencode.folder(cx), cx.tool().name);
    let settings = [
        ("id: \"dot\"", "id: ", json!(name)),
        ("SYSTEM = \"updates\"", "SYSTEM = ", json!(system(cx))),
        ("PROGRAM = \"dot\"", "PROGRAM = ", json!(program(cx)?)),
    ];
    let plugin = settings.iter().fold(widgets::OPENCODE.to_owned(), |text, (old, start, new)| {
        text.replacen(old, &format!("{start}{new}"), 1)
    });
    // Version 2 finds the plugin by its place; version 1 needs it listed.
    let listed = Content::JsonItem {
        path: keys(["plugin"]),
        value: json!(format!("./plugins/{name}/tui.tsx")),
    };
    let settings = Some(folder.join("tui.jsonc"))
        .filter(|file| file.exists())
        .unwrap_or(folder.join("tui.json"));
    Ok(vec![
        whole(folder.join("plugins").join(name).join("tui.tsx"), plugin),
        Piece { file: settings, content: listed },
    ])
}
