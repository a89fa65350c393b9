//! Reading topgrade's config, from all the files that topgrade itself reads.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use dot_tree::{Code, Context, Error, Result};
use serde::Deserialize;
use toml::{Table, Value};

/// The settings that dot takes over or reports on itself. Others are only listed.
const UNDERSTOOD: [&str; 10] = [
    "commands",
    "pre_commands",
    "post_commands",
    "include",
    "misc.disable",
    "misc.only",
    "misc.git_repos",
    "git.repos",
    "git.pull_predefined",
    "git.fetch_only",
];

#[derive(Default)]
pub(super) struct Topgrade {
    pub(super) files: Vec<PathBuf>,
    pub(super) disable: BTreeSet<String>,
    pub(super) only: BTreeSet<String>,
    pub(super) repos: Vec<String>,
    pub(super) pull_predefined: Option<bool>,
    pub(super) fetch_only: Option<bool>,
    pub(super) commands: Table,
    /// `pre_commands` and `post_commands`.
    pub(super) around: Vec<(String, Value)>,
    /// The names of all other settings.
    pub(super) others: BTreeSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    /// Older configs have these at the top.
    #[serde(flatten)]
    top: Misc,
    misc: Misc,
    git: Git,
    include: Include,
    pre_commands: Table,
    commands: Table,
    post_commands: Table,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Misc {
    disable: Vec<String>,
    only: Vec<String>,
    git_repos: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Git {
    repos: Vec<String>,
    pull_predefined: Option<bool>,
    fetch_only: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Include {
    paths: Vec<String>,
}

impl Topgrade {
    /// `None` if topgrade has no config here.
    pub(super) fn read(cx: &Context<'_>) -> Result<Option<Self>> {
        let folder = &cx.dirs().config_home;
        let extras = folder.join("topgrade.d").read_dir().into_iter().flatten().flatten();
        let mut files: Vec<PathBuf> = extras.map(|entry| entry.path()).collect();
        files.sort();

        let mains = ["topgrade.toml", "topgrade/topgrade.toml"].map(|name| folder.join(name));
        if let Some(main) = mains.into_iter().find(|file| file.exists()) {
            let includes = parse::<File>(&main)?.include.paths;
            files.extend(includes.iter().rev().map(|path| cx.dirs().expand(path)));
            files.push(main);
        }
        files.retain(|file| file.is_file());

        let mut config = Topgrade::default();
        for file in &files {
            config.add(parse(file)?);
            config.others.extend(other_settings(&parse(file)?));
        }
        Ok((!files.is_empty()).then_some(Topgrade { files, ..config }))
    }

    /// Lists add up. For a switch, the first file that sets it wins.
    fn add(&mut self, file: File) {
        self.repos.extend(file.git.repos);
        for misc in [file.top, file.misc] {
            self.disable.extend(misc.disable);
            self.only.extend(misc.only);
            self.repos.extend(misc.git_repos);
        }
        self.pull_predefined = self.pull_predefined.or(file.git.pull_predefined);
        self.fetch_only = self.fetch_only.or(file.git.fetch_only);
        self.commands.extend(file.commands);
        self.around.extend(file.pre_commands);
        self.around.extend(file.post_commands);
    }

    pub(super) fn runs(&self, step: &str) -> bool {
        (self.only.is_empty() || self.only.contains(step)) && !self.disable.contains(step)
    }
}

fn other_settings(file: &Table) -> Vec<String> {
    let mut names = Vec::new();
    for (key, value) in file.iter().filter(|(key, _)| !UNDERSTOOD.contains(&key.as_str())) {
        match value.as_table() {
            Some(section) => names.extend(section.keys().map(|inner| format!("{key}.{inner}"))),
            None => names.push(format!("misc.{key}")),
        }
    }
    names.retain(|name| !UNDERSTOOD.contains(&name.as_str()));
    names
}

fn parse<T: serde::de::DeserializeOwned>(file: &Path) -> Result<T> {
    let unread = |why: String| {
        Error::new(Code::NeedsYou, format!("cannot take over {}: {why}", file.display()))
    };
    let text = fs::read_to_string(file).map_err(|cause| unread(cause.to_string()))?;
    toml::from_str(&text).map_err(|cause| unread(cause.message().to_owned()))
}
