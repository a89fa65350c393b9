//! `uv-receipt.toml`: what a uv tool was asked for as.

use std::fmt::{self, Display};

use dot_tree::quote;
use serde::Deserialize;
use toml::Table;

#[derive(Deserialize)]
pub(super) struct File {
    pub(super) tool: Receipt,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Receipt {
    /// The tool itself, and then what was given to `--with`.
    pub(super) requirements: Vec<Requirement>,
    pub(super) constraints: Vec<Requirement>,
    pub(super) overrides: Vec<Requirement>,
    /// The settings that it was installed with, as `uv.toml` would have them.
    pub(super) options: Table,
}

#[derive(Clone, Default, Deserialize)]
#[serde(from = "Written")]
pub(super) struct Requirement {
    pub(super) name: String,
    extras: Vec<String>,
    pub(super) specifier: String,
    marker: Option<String>,
    /// It comes from a URL, a repo or a folder.
    pub(super) is_direct: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Written {
    /// As early releases of uv wrote it: `ruff>=0.5`.
    Line(String),
    Fields {
        name: String,
        #[serde(default)]
        extras: Vec<String>,
        #[serde(default)]
        specifier: String,
        marker: Option<String>,
        #[serde(flatten)]
        rest: Table,
    },
}

impl From<Written> for Requirement {
    fn from(written: Written) -> Self {
        match written {
            Written::Line(line) => {
                let (name, specifier) =
                    line.split_at(line.find(['<', '>', '=', '!', '~']).unwrap_or(line.len()));
                Requirement {
                    name: name.trim().to_owned(),
                    specifier: specifier.to_owned(),
                    is_direct: line.contains('@'),
                    ..Requirement::default()
                }
            }
            Written::Fields { name, extras, specifier, marker, rest } => {
                let places = ["url", "git", "path", "directory", "editable", "virtual"];
                let is_direct = places.iter().any(|key| rest.contains_key(*key));
                Requirement { name, extras, specifier, marker, is_direct }
            }
        }
    }
}

impl Requirement {
    pub(super) fn named(name: &str) -> Self {
        Requirement { name: name.to_owned(), ..Requirement::default() }
    }

    /// The same, further narrowed by `specifier`.
    pub(super) fn and(&self, specifier: &str) -> Self {
        let parts =
            [self.specifier.as_str(), specifier].into_iter().filter(|part| !part.is_empty());
        Requirement { specifier: parts.collect::<Vec<_>>().join(","), ..self.clone() }
    }

    fn name_and_extras(&self) -> String {
        if self.extras.is_empty() {
            return self.name.clone();
        }
        format!("{}[{}]", self.name, self.extras.join(","))
    }
}

/// As a line of a requirements file.
impl Display for Requirement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.name_and_extras(), self.specifier)?;
        self.marker.iter().try_for_each(|marker| write!(out, " ; {marker}"))
    }
}

impl Receipt {
    /// What was given to `--with`.
    pub(super) fn companions(&self) -> impl Iterator<Item = &Requirement> {
        self.requirements.iter().skip(1)
    }

    /// The command that installs the tool again with no range, and with its companions.
    pub(super) fn command_to_unpin(&self) -> String {
        let tool = self.requirements.first().map(Requirement::name_and_extras).unwrap_or_default();
        let mut command = format!("uv tool install {}", quote(&format!("{tool}@latest")));
        for companion in self.companions() {
            command += &format!(" --with {}", quote(&companion.to_string()));
        }
        command
    }
}
