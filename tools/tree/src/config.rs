//! The config file: a few shared keys, and one section for each system.

use std::any::Any;
use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::time::Duration;

use dot_status::QuietHours;
use jiff::SignedDuration;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::{Code, Dirs, Error, Result, Tool};

const LARGEST: u64 = 1 << 20;
const QUIET_HOURS: &str = "quiet_hours";

/// A system's section of the config. Derive it with `#[serde(default, deny_unknown_fields)]`.
pub trait Settings: DeserializeOwned + Serialize + Default + Send + Sync + 'static {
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

pub(crate) trait Section: Any + Send + Sync {
    fn json(&self) -> Value;
}

impl<C: Settings> Section for C {
    fn json(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

pub(crate) type SectionReader =
    fn(Option<Spanned<DeValue<'_>>>) -> Result<Box<dyn Section>, Invalid>;

pub(crate) fn read_section<C: Settings>(
    table: Option<Spanned<DeValue<'_>>>,
) -> Result<Box<dyn Section>, Invalid> {
    let settings = table
        .map(|table| C::deserialize(ValueDeserializer::from(table)))
        .transpose()?
        .unwrap_or_default();
    settings.validate()?;
    Ok(Box::new(settings))
}

/// The whole config, read and checked.
#[derive(Default)]
pub struct Config {
    quiet_hours: Option<(QuietHours, String)>,
    sections: Vec<(&'static str, Box<dyn Section>)>,
}

impl Config {
    /// An absent file gives the defaults. Any other trouble is an error, never the defaults.
    pub fn load(tool: &Tool, dirs: &Dirs) -> Result<Self> {
        let file = &dirs.config_file;
        let broken = |place: String, error: Error| Error {
            code: Code::Config,
            message: format!("{}{place}: {}", dirs.short(file), error.message),
            hint: error.hint.or_else(|| Some(format!("`{} config edit` opens it", tool.name))),
        };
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
                Err(Error::failed("a link to something that is gone"))
            }
            Err(_) => Ok(()),
        }
        .map_err(|error| broken(String::new(), error))?;

        let (text, _, garbled) = encoding_rs::UTF_8.decode(&bytes);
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
            broken(span.map(|span| format!(", line {}", line(span))).unwrap_or_default(), error)
        })
    }

    fn parse(tool: &Tool, text: &str) -> Result<Self, Invalid> {
        let mut table = DeTable::parse(text)?.into_inner();
        let readers =
            || tool.systems().iter().filter_map(|system| Some((system.name, system.section?)));
        let known = || readers().map(|(name, _)| name).chain([QUIET_HOURS]);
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

    pub(crate) fn section<C: Settings>(&self, system: &str) -> Option<&C> {
        let (_, section) = self.sections.iter().find(|(name, _)| *name == system)?;
        (section.as_ref() as &dyn Any).downcast_ref()
    }

    /// Every setting in force, defaults included.
    pub fn json(&self) -> Map<String, Value> {
        let quiet = (QUIET_HOURS, self.quiet_hours.as_ref().map(|(_, text)| text.as_str()).into());
        let sections = self.sections.iter().map(|(name, section)| (*name, section.json()));
        [quiet].into_iter().chain(sections).map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

/// A length of time in a config, such as `"30m"` or `"1h 30m"`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period(pub Duration);

impl std::str::FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = text.trim().to_lowercase().parse::<jiff::Span>();
        let length =
            span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
        let length = length.ok().and_then(|length| Duration::try_from(length).ok());
        length.map(Period).ok_or_else(|| {
            format!("`{text}` is not a length of time, like \"90s\", \"30m\" or \"2d\"")
        })
    }
}

impl std::fmt::Display for Period {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:#}", SignedDuration::try_from(self.0).unwrap_or(SignedDuration::MAX))
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Value::deserialize(input)? {
            Value::String(text) => text,
            other => other.to_string(),
        }
        .parse()
        .map_err(D::Error::custom)
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}
