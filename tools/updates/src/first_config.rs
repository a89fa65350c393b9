//! The `[updates]` section of a first config, taken over from topgrade's if there is one.

use std::collections::BTreeSet;
use std::path::Path;

use dot_tree::{Code, Context, Error, Group, Result};
use serde::Deserialize;
use toml::{Table, Value};

use crate::{Config, sources};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Topgrade {
    /// Older configs have these at the top.
    #[serde(flatten)]
    top: Choice,
    misc: Choice,
    git: Git,
    pre_commands: Table,
    commands: Table,
    post_commands: Table,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    disable: Vec<String>,
    only: Vec<String>,
    git_repos: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Git {
    repos: Vec<String>,
}

pub(crate) fn section(cx: &Context<'_>) -> Result<String> {
    let files =
        ["topgrade.toml", "topgrade/topgrade.toml"].map(|name| cx.dirs().config_home.join(name));
    Ok(match files.iter().find(|file| file.exists()) {
        Some(file) => format!("# Taken over from {}.\n{}", cx.dirs().short(file), read(file)?.into_section()),
        None => "[updates]\n# repos = [\"~/.dotfiles\", \"~/src/*\"]\n# hold = [\"npm:typescript\"]\n# skip = [\"uv\"]\n".to_owned(),
    })
}

fn read(file: &Path) -> Result<Topgrade> {
    let unread = |why: String| {
        Error::new(Code::NeedsYou, format!("cannot take over {}: {why}", file.display()))
    };
    toml::from_str(&std::fs::read_to_string(file).map_err(|cause| unread(cause.to_string()))?)
        .map_err(|cause| unread(cause.message().to_owned()))
}

impl Topgrade {
    fn into_section(self) -> String {
        let Topgrade { top, misc, git, pre_commands, commands, post_commands } = self;
        let built_in: Vec<String> =
            sources::all(&Config::default()).map(|source| source.about().id.into()).collect();
        let mut taken: BTreeSet<String> =
            built_in.iter().cloned().chain([Group::CONFIG.to_owned()]).collect();
        let customs: Vec<(String, &String, &str)> = commands
            .iter()
            .filter_map(|(title, command)| {
                Some((free_id(title, &mut taken), title, command.as_str()?))
            })
            .collect();
        let ids = |steps: [Vec<String>; 2]| -> BTreeSet<&str> {
            let names = |step: &String, id: &str| {
                sources::TOPGRADE_STEPS
                    .iter()
                    .any(|(theirs, ours)| theirs == step && ours.contains(&id))
            };
            let own =
                built_in.iter().filter(|id| steps.iter().flatten().any(|step| names(step, id)));
            let custom = customs
                .iter()
                .map(|(id, ..)| id)
                .filter(|_| steps.iter().flatten().any(|step| step == "custom_commands"));
            own.chain(custom).map(String::as_str).collect()
        };
        let list = |values: Vec<&str>| Value::from(values);

        let mut text = "[updates]\n".to_owned();
        if !(top.only.is_empty() && misc.only.is_empty()) {
            text += &format!("only = {}\n", list(ids([top.only, misc.only]).into_iter().collect()));
        }
        text +=
            &format!("skip = {}\n", list(ids([top.disable, misc.disable]).into_iter().collect()));
        let repos =
            git.repos.iter().chain(&top.git_repos).chain(&misc.git_repos).map(String::as_str);
        let (repos, odd): (Vec<&str>, Vec<&str>) =
            repos.partition(|pattern| sources::check_repo_pattern(pattern).is_ok());
        if !repos.is_empty() {
            text += &format!("repos = {}\n", list(repos));
        }
        text.extend(
            odd.iter().map(|pattern| {
                format!("# Not taken over, as it is no path or glob: {pattern:?}\n")
            }),
        );
        // They rely on running before or after everything else, which a source cannot promise.
        text.extend(pre_commands.iter().chain(&post_commands).map(|(title, command)| {
            format!("# Not taken over: {title:?} = {:?}\n", command.as_str().unwrap_or_default())
        }));
        for (id, title, command) in &customs {
            text += &custom(id, title, command);
        }
        text
    }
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
