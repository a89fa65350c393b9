use dot_tree::text::redact;
use dot_tree::{
    Access, Code, Command, Config, Dirs, Error, Line, Output, Page, Result, System, Tone,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::Cx;

/// Print where the config file is
#[derive(clap::Args)]
struct Path;

/// Show every setting in force, defaults included
#[derive(clap::Args)]
struct Show;

/// Print a JSON Schema for the config file, for editors
#[derive(clap::Args)]
struct Schema;

#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
struct Described(Map<String, Value>);

/// Open the config file in $VISUAL or $EDITOR, then check it
#[derive(clap::Args)]
struct Edit;

#[derive(Serialize, JsonSchema)]
struct Location {
    path: String,
    exists: bool,
}

#[derive(Serialize, JsonSchema)]
struct Settings {
    /// By dotted key, such as `updates.max_age`.
    settings: Map<String, Value>,
}

pub(crate) fn system() -> System<()> {
    let edit = Command::action(
        "edit",
        Access::Write,
        |cx, Edit| Ok(format!("Edit {}", locate(cx).path)),
        edit,
    );
    System::new("config", "Find, show and edit the config")
        .command(Command::read("path", |cx, Path| Ok(locate(cx))))
        .command(Command::read("show", show))
        .command(
            Command::read("schema", |cx, Schema| Ok(Described(Config::schema(cx.tool()))))
                .people_only(),
        )
        .command(edit.people_only().despite_broken_config())
}

fn locate(cx: &Cx) -> Location {
    let file = &cx.dirs().config_file;
    Location { path: file.display().to_string(), exists: file.exists() }
}

fn show(cx: &Cx, _: Show) -> Result<Settings> {
    let mut settings = Map::new();
    flatten(&mut settings, "", cx.whole_config()?.json());
    Ok(Settings { settings })
}

fn flatten(flat: &mut Map<String, Value>, prefix: &str, table: Map<String, Value>) {
    for (key, value) in table {
        match value {
            Value::Null => {}
            Value::Object(inner) => flatten(flat, &format!("{prefix}{key}."), inner),
            Value::String(text) => {
                drop(flat.insert(format!("{prefix}{key}"), redact(&text).into()))
            }
            value => drop(flat.insert(format!("{prefix}{key}"), value)),
        }
    }
}

fn edit(cx: &Cx, _: Edit) -> Result<Location> {
    let file = &cx.dirs().config_file;
    if !cx.attended() {
        return Err(Error::new(Code::NeedsYou, "an editor needs a terminal")
            .hint(format!("the file is {}", file.display())));
    }
    let chosen = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| shlex::split(&std::env::var(name).ok()?));
    let words =
        chosen.into_iter().find(|words| !words.is_empty()).unwrap_or_else(|| vec!["vi".to_owned()]);
    Dirs::create_parent(file)?;
    cx.program(&words[0]).args(&words[1..]).arg(file).attended("").run()?;
    Config::load(cx.tool(), cx.dirs())?;
    Ok(locate(cx))
}

impl Output for Location {
    fn show(&self, page: &mut Page) {
        page.verbatim(format!("{}\n", self.path));
    }
}

impl Output for Settings {
    fn show(&self, page: &mut Page) {
        let row = |(key, value): (&String, &Value)| {
            vec![Line::from(key), Line::new(Tone::Faint, "=").then(Tone::Good, value.to_string())]
        };
        page.table(self.settings.iter().map(row));
    }
}

impl Output for Described {
    fn show(&self, page: &mut Page) {
        page.verbatim(format!("{:#}", Value::from(self.0.clone())));
    }
}
