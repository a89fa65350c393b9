//! The `[updates]` section of a first config, taken over from topgrade's if there is one.

mod repos;
mod topgrade;

use std::collections::BTreeSet;

use dot_tree::text::redact;
use dot_tree::{Context, Group, Result};
use toml::Value;

use crate::{Config, sources};
use topgrade::Topgrade;

const EXAMPLE: &str = r#"[updates]
# repos = ["~/.dotfiles", "~/src/*"]
# hold = ["npm:typescript"]
# skip = ["uv"]
"#;

/// One of topgrade's `[commands]`, as a custom source.
struct Command<'a> {
    id: String,
    title: &'a str,
    line: &'a str,
}

pub(crate) fn section(cx: &Context<'_>) -> Result<String> {
    let Some(topgrade) = Topgrade::read(cx)? else { return Ok(EXAMPLE.to_owned()) };
    let files: Vec<String> = topgrade.files.iter().map(|file| cx.dirs().short(file)).collect();
    let commands = commands(&topgrade);
    let repos = repos::take_over(cx, &topgrade)?;

    let mut text = format!("# Taken over from {}.\n[updates]\n", files.join(", "));
    if !topgrade.only.is_empty() {
        text += &format!("only = {}\n", sources_for(&topgrade.only, &commands));
    }
    text += &format!("skip = {}\n", sources_for(&topgrade.disable, &commands));
    text += &format!("repos = {}\n", Value::from(repos.entries));
    for left_out in repos.left_out.into_iter().chain(left_out(&topgrade)) {
        text += &format!("# Not taken over: {left_out}\n");
    }
    for command in &commands {
        text += &custom(&command.id, command.title, command.line);
    }
    Ok(text)
}

fn commands(topgrade: &Topgrade) -> Vec<Command<'_>> {
    let mut taken: BTreeSet<String> =
        sources::all(&Config::default()).map(|source| source.about().id.into()).collect();
    taken.insert(Group::CONFIG.to_owned());
    let mut commands = Vec::new();
    for (title, line) in &topgrade.commands {
        if let Some(line) = line.as_str() {
            commands.push(Command { id: free_id(title, &mut taken), title, line });
        }
    }
    commands
}

/// The ids of the sources that do what topgrade's `steps` do.
fn sources_for(steps: &BTreeSet<String>, commands: &[Command]) -> Value {
    let mut ids: BTreeSet<&str> = BTreeSet::new();
    for (step, sources) in sources::TOPGRADE_STEPS {
        if steps.contains(step) {
            ids.extend(sources);
        }
    }
    if steps.contains("custom_commands") {
        ids.extend(commands.iter().map(|command| command.id.as_str()));
    }
    Value::from(Vec::from_iter(ids))
}

fn left_out(topgrade: &Topgrade) -> Vec<String> {
    let mut lines = Vec::new();
    // They rely on running before or after everything else, which a source cannot promise.
    for (title, command) in &topgrade.around {
        lines.push(format!("{title:?} = {:?}", redact(command.as_str().unwrap_or_default())));
    }
    for step in topgrade.only.iter().filter(|step| *step != "custom_commands") {
        if sources::TOPGRADE_STEPS.iter().all(|(covered, _)| covered != step) {
            lines.push(format!("the step {step:?}"));
        }
    }
    lines.extend(topgrade.others.iter().map(|name| format!("the setting {name:?}")));
    lines
}

fn custom(id: &str, title: &str, command: &str) -> String {
    // topgrade runs a command in $SHELL, and in an interactive one if it starts with -i.
    let (flags, script) =
        command.strip_prefix("-i ").map_or(("-c", command), |script| ("-ic", script));
    let needs_shell = flags == "-ic"
        || script.contains(|c: char| "[]{}()<>|&;$*".contains(c))
        || script.starts_with("source ");
    let apply = if needs_shell {
        format!("\"${{SHELL:-sh}}\" {flags} {}", dot_tree::quote(script))
    } else {
        script.to_owned()
    };
    let attended =
        flags == "-ic" || script.split_whitespace().any(|word| ["sudo", "doas"].contains(&word));
    format!(
        "\n[updates.custom.{id}]\ntitle = {}\napply = {}\n{}",
        Value::from(title),
        Value::from(apply),
        if attended { "attended = true\n" } else { "" }
    )
}

fn free_id(title: &str, taken: &mut BTreeSet<String>) -> String {
    let words: Vec<&str> =
        title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem: String = if words.is_empty() {
        "command".to_owned()
    } else {
        words.join("-").to_lowercase().chars().take(40).collect()
    };
    let mut ids = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
    ids.find(|id| taken.insert(id.clone())).unwrap_or_default()
}
