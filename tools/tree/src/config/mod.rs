//! The config file: a few shared keys, and one section for each system.

mod edit;
mod hosts;
mod lists;
mod paths;

use std::any::Any;
use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::ops::Range;

use dot_status::QuietHours;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

pub use hosts::Host;

use crate::{Code, Dirs, Error, Result, Tool};

const LARGEST: u64 = 1 << 20;
const QUIET_HOURS: &str = "quiet_hours";

/// A system's section of the config. Derive it with `#[serde(default, deny_unknown_fields)]`.
pub trait Settings:
    DeserializeOwned + Serialize + JsonSchema + Default + Send + Sync + 'static
{
    /// Checks what the types cannot.
    fn validate(&self) -> Result<(), Invalid> {
        Ok(())
    }
}

/// For a system with no settings.
impl Settings for () {}

/// A fault in the config, and where it is.
#[derive(Debug)]
pub struct Invalid {
    span: Option<Range<usize>>,
    error: Error,
}

impl Invalid {
    pub fn at<T>(value: &Spanned<T>, error: Error) -> Self {
        Invalid { span: Some(value.span()), error }
    }
}

impl From<toml::de::Error> for Invalid {
    fn from(cause: toml::de::Error) -> Self {
        // serde names the stray key and then the known ones, each between backticks.
        let mut quoted = cause.message().split('`').skip(1).step_by(2);
        let error = match quoted.next() {
            Some(key) if cause.message().starts_with("unknown field") => unknown_key(key, quoted),
            _ => Error::failed(cause.message().trim_end()),
        };
        Invalid { span: cause.span(), error }
    }
}

fn unknown_key<'a>(key: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    Error::failed(format!("unknown key `{key}`")).suggest(key, known)
}

fn broken(tool: &Tool, dirs: &Dirs, line: Option<usize>, error: Error) -> Error {
    let place = line.map(|line| format!(", line {line}")).unwrap_or_default();
    Error {
        code: Code::Config,
        message: format!("{}{place}: {}", dirs.short(&dirs.config_file), error.message),
        hint: error.hint.or_else(|| Some(format!("`{} config edit` opens it", tool.name))),
    }
}

pub(crate) trait Section: Any + Send + Sync {
    fn json(&self) -> Value;
}

impl<C: Settings> Section for C {
    fn json(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

pub(crate) type SectionSchema = fn(&mut SchemaGenerator) -> Schema;
pub(crate) type SectionReader =
    fn(Option<Spanned<DeValue<'_>>>) -> Result<Box<dyn Section>, Invalid>;

pub(crate) fn read_section<C: Settings>(
    table: Option<Spanned<DeValue<'_>>>,
) -> Result<Box<dyn Section>, Invalid> {
    let settings: C = table.map(lists::deserialize).transpose()?.unwrap_or_default();
    settings.validate()?;
    Ok(Box::new(settings))
}

/// The whole config, read and checked.
#[derive(Default)]
pub struct Config {
    quiet_hours: Option<(QuietHours, String)>,
    sections: Vec<(&'static str, Box<dyn Section>)>,
    hosts: BTreeMap<String, Host>,
}

impl Config {
    /// An absent file gives the defaults. Any other trouble is an error, never the defaults.
    pub fn load(tool: &Tool, dirs: &Dirs) -> Result<Self> {
        let file = &dirs.config_file;
        let mut bytes = Vec::new();
        match std::fs::File::open(file)
            .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        {
            Ok(size) if size as u64 > LARGEST => {
                Err(Error::failed("larger than the limit of 1 MiB"))
            }
            Ok(_) => Ok(()),
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::failed(cause)),
            Err(_) if file.ancestors().any(|path| path.is_symlink() && !path.exists()) => {
                Err(Error::failed("a link to something that is gone")
                    .hint("point it at the file's new place with `ln -sf`, or remove it"))
            }
            Err(_) => Ok(()),
        }
        .map_err(|error| broken(tool, dirs, None, error))?;
        Config::of_bytes(tool, dirs, &bytes)
    }

    /// The config that a file with these contents gives.
    pub(crate) fn of_bytes(tool: &Tool, dirs: &Dirs, bytes: &[u8]) -> Result<Self> {
        let (text, _, garbled) = encoding_rs::UTF_8.decode(bytes);
        // A carriage return inside a multi-line string would reach the shell.
        let text = text.replace("\r\n", "\n");
        let parsed = match text.find(char::REPLACEMENT_CHARACTER).filter(|_| garbled) {
            Some(at) => Err(Invalid { span: Some(at..at), error: Error::failed("not UTF-8 text") }),
            None => Config::parse(tool, &text),
        };
        parsed.map_err(|Invalid { span, error }| {
            let line = |span: Range<usize>| {
                text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1
            };
            broken(tool, dirs, span.map(line), error)
        })
    }

    fn parse(tool: &Tool, text: &str) -> Result<Self, Invalid> {
        let mut table = DeTable::parse(text)?.into_inner();
        let (mut own, mut hosts) = (None, BTreeMap::new());
        // Every host's settings are checked here, so that a typo shows where it is made.
        let entries = hosts::take(&mut table)?;
        let shared = Config::of_table(tool, table.clone(), &[hosts::KEY])?;
        for (name, (host, settings)) in entries {
            let mut merged = table.clone();
            hosts::overlay(&mut merged, settings);
            let config = Config::of_table(tool, merged, &Host::KEYS)?;
            own = own.or(host.is_here.then_some(config));
            hosts.insert(name, host);
        }
        Ok(Config { hosts, ..own.unwrap_or(shared) })
    }

    /// `taken` are the keys that may also stand there, and have been read already.
    fn of_table(
        tool: &Tool,
        mut table: DeTable<'_>,
        taken: &[&'static str],
    ) -> Result<Self, Invalid> {
        let readers =
            || tool.systems().iter().filter_map(|system| Some((system.name, system.section?)));
        let known =
            || readers().map(|(name, _)| name).chain([QUIET_HOURS]).chain(taken.iter().copied());
        if let Some(stray) = table.keys().find(|key| known().all(|name| name != key.get_ref())) {
            return Err(Invalid::at(stray, unknown_key(stray.get_ref(), known())));
        }
        let mut config = Config::default();
        if let Some(value) = table.remove(QUIET_HOURS) {
            let text = Spanned::<String>::deserialize(ValueDeserializer::from(value))?;
            let hours =
                text.get_ref().parse().map_err(|why| Invalid::at(&text, Error::failed(why)))?;
            config.quiet_hours = Some((hours, text.into_inner()));
        }
        for (name, read) in readers() {
            config.sections.push((name, read(table.remove(name))?));
        }
        Ok(config)
    }

    pub(crate) fn quiet_hours(&self) -> Option<QuietHours> {
        self.quiet_hours.as_ref().map(|(hours, _)| *hours)
    }

    /// The machines of `[hosts]`, by name.
    pub fn hosts(&self) -> &BTreeMap<String, Host> {
        &self.hosts
    }

    /// The settings of one system.
    pub fn section<C: Settings>(&self, system: &str) -> Option<&C> {
        let (_, section) = self.sections.iter().find(|(name, _)| *name == system)?;
        (section.as_ref() as &dyn Any).downcast_ref()
    }

    /// A JSON Schema for the file, for editors.
    pub fn schema(tool: &Tool) -> Map<String, Value> {
        let mut generator = SchemaSettings::draft07()
            .with(|settings| settings.inline_subschemas = true)
            .into_generator();
        let quiet = json!({"type": "string", "description": "A daily span of local time in which nothing asks for attention, such as \"22:00-07:00\"."});
        let sections = tool.systems().iter().filter_map(|system| {
            Some((system.name, system.section_schema?(&mut generator).to_value()))
        });
        let mut properties: Value = [(QUIET_HOURS, quiet)].into_iter().chain(sections).collect();
        let mut host = Host::json_schema(&mut generator).to_value();
        for key in properties.as_object().into_iter().flat_map(Map::keys) {
            host["properties"][key] = json!({"$ref": format!("#/properties/{key}")});
        }
        host["additionalProperties"] = false.into();
        properties[hosts::KEY] = json!({"type": "object", "additionalProperties": host});
        let schema = [
            ("$schema", json!("http://json-schema.org/draft-07/schema#")),
            ("type", json!("object")),
            ("properties", properties),
            ("additionalProperties", json!(false)),
        ];
        schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    /// Every setting in force, defaults included.
    pub fn json(&self) -> Map<String, Value> {
        let quiet = (QUIET_HOURS, self.quiet_hours.as_ref().map(|(_, text)| text.as_str()).into());
        let sections = self.sections.iter().map(|(name, section)| (*name, section.json()));
        [quiet]
            .into_iter()
            .chain(sections)
            .chain([(hosts::KEY, json!(self.hosts))])
            .map(|(key, value)| (key.to_owned(), value))
            .collect()
    }
}
