//! Arguments as JSON. clap is the only parser: a JSON call becomes a command line first.

use std::any::TypeId;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches};
use heck::ToLowerCamelCase;
use serde_json::{Map, Value};

use crate::{Access, Error, Leaf, Result, Seconds};

/// A command's arguments, reflected from clap.
pub struct Params {
    parser: clap::Command,
    pub all: Vec<Param>,
}

/// One argument.
#[derive(Clone, Debug)]
pub struct Param {
    /// Its name in JSON.
    pub key: String,
    pub value_type: ValueType,
    /// It takes a list.
    pub variadic: bool,
    /// The access that a call needs once it gives this argument.
    pub raises: Option<Access>,
    pub arg: Arg,
    /// Its value is kept out of history.
    pub secret: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueType {
    Boolean,
    Integer,
    Number,
    String,
}

impl Leaf {
    pub fn params(&self) -> Params {
        let mut parser = self.clap().no_binary_name(true).disable_help_flag(true);
        parser.build();
        let reflect = |arg: &Arg| {
            let field = arg.get_id().as_str();
            Param {
                key: arg.get_long().unwrap_or(field).to_lower_camel_case(),
                value_type: ValueType::of(arg),
                variadic: matches!(arg.get_action(), ArgAction::Append),
                raises: self
                    .raises
                    .iter()
                    .find(|(name, _)| *name == field)
                    .map(|(_, access)| *access),
                secret: self.secrets.contains(&field),
                arg: arg.clone(),
            }
        };
        Params { all: parser.get_arguments().map(reflect).collect(), parser }
    }
}

impl Params {
    pub fn about(&self) -> String {
        self.parser.get_about().map(ToString::to_string).unwrap_or_default()
    }

    /// The summary and its details, as sentences.
    pub fn description(&self) -> String {
        let text = self.parser.get_long_about().map_or_else(|| self.about(), ToString::to_string);
        text.split("\n\n")
            .map(|part| format!("{}.", part.trim_end_matches('.')))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The arguments that were given on a command line, as JSON.
    pub fn to_json(&self, matches: &ArgMatches) -> Result<Map<String, Value>> {
        let mut json = Map::new();
        for param in self.given(matches) {
            let words = matches.get_raw(param.arg.get_id().as_str()).into_iter().flatten();
            let mut values = Vec::new();
            for word in words {
                let text = word
                    .to_str()
                    .ok_or_else(|| Error::usage(format!("{word:?} is not UTF-8 text")))?;
                values.push(param.value_type.read(text));
            }
            let value =
                if param.variadic { values.into() } else { values.pop().unwrap_or_default() };
            json.insert(param.key.clone(), value);
        }
        Ok(json)
    }

    pub(crate) fn given<'a>(&'a self, matches: &'a ArgMatches) -> impl Iterator<Item = &'a Param> {
        let typed = |param: &&Param| {
            matches.value_source(param.arg.get_id().as_str()) == Some(ValueSource::CommandLine)
        };
        self.all.iter().filter(typed)
    }

    /// Parses against the command alone, so that no value can become a flag such as `--yes`.
    pub fn parse(&mut self, json: &Map<String, Value>) -> Result<ArgMatches> {
        let (flags, positionals) = self.words(json, false)?;
        let words = flags.into_iter().chain(["--".to_owned()]).chain(positionals);
        self.parser.try_get_matches_from_mut(words).map_err(|cause| usage_error(&cause))
    }

    /// The arguments as a person would type them, with secrets hidden.
    pub(crate) fn display(&self, json: &Map<String, Value>) -> Vec<String> {
        let (mut words, positionals) = self.words(json, true).unwrap_or_default();
        words.extend(positionals.iter().any(|word| word.starts_with('-')).then(|| "--".to_owned()));
        words.extend(positionals);
        words
    }

    fn words(
        &self,
        json: &Map<String, Value>,
        hide_secrets: bool,
    ) -> Result<(Vec<String>, Vec<String>)> {
        let keys = || self.all.iter().map(|param| param.key.as_str());
        if let Some(stray) = json.keys().find(|key| keys().all(|known| known != *key)) {
            let error = Error::usage(format!("unknown parameter `{stray}`"))
                .hint("this command takes none");
            return Err(error.suggest(stray, keys()));
        }
        let (mut flags, mut positionals, mut gap) = (Vec::new(), Vec::new(), None);
        for param in &self.all {
            let mut texts = param.texts(json.get(&param.key).unwrap_or(&Value::Null))?;
            if hide_secrets && param.secret {
                texts.fill("***".to_owned());
            }
            match (param.arg.get_long(), gap) {
                (Some(long), _) if param.value_type == ValueType::Boolean => {
                    flags.extend(
                        texts.iter().filter(|text| *text == "true").map(|_| format!("--{long}")),
                    );
                }
                (Some(long), _) => {
                    flags.extend(texts.iter().map(|text| format!("--{long}={text}")))
                }
                (None, _) if texts.is_empty() => {
                    if param.arg.is_required_set() {
                        return Err(Error::usage(format!("`{}` is required", param.key)));
                    }
                    gap = gap.or(Some(&param.key));
                }
                (None, Some(absent)) => {
                    return Err(Error::usage(format!("`{}` needs `{absent}` too", param.key)));
                }
                (None, None) => positionals.extend(texts),
            }
        }
        Ok((flags, positionals))
    }
}

impl Param {
    fn texts(&self, value: &Value) -> Result<Vec<String>> {
        let text = |value: &Value| match (self.value_type, value) {
            (ValueType::String, Value::String(text)) => Some(text.clone()),
            (ValueType::Number, Value::String(text)) if is_seconds(&self.arg) => Some(text.clone()),
            // Where the text is JSON, an agent will often send what it stands for.
            (ValueType::String, Value::Object(_))
                if self.arg.get_value_names() == Some(&["JSON".into()]) =>
            {
                Some(value.to_string())
            }
            (ValueType::Boolean, Value::Bool(_)) | (ValueType::Number, Value::Number(_)) => {
                Some(value.to_string())
            }
            (ValueType::Integer, Value::Number(number)) => {
                let whole = || {
                    number
                        .as_f64()
                        .filter(|float| float.fract() == 0.0)
                        .map(|float| format!("{float:.0}"))
                };
                if number.is_f64() { whole() } else { Some(number.to_string()) }
            }
            _ => None,
        };
        let texts = match value {
            Value::Null => Some(Vec::new()),
            Value::Array(values) if self.variadic => values.iter().map(text).collect(),
            single if !self.variadic => text(single).map(|text| vec![text]),
            _ => None,
        };
        texts.ok_or_else(|| {
            let (key, name) = (&self.key, self.value_type.name());
            Error::usage(match self.variadic {
                true => format!("`{key}` must be an array of {name}s"),
                false => format!("`{key}` must be of type {name}"),
            })
        })
    }
}

/// Such an argument is a number in a schema, and also takes a text with a unit.
fn is_seconds(arg: &Arg) -> bool {
    arg.get_value_parser().type_id() == TypeId::of::<Seconds>()
}

impl ValueType {
    fn of(arg: &Arg) -> Self {
        let parsed = arg.get_value_parser().type_id();
        let unsigned =
            [TypeId::of::<u8>(), TypeId::of::<u16>(), TypeId::of::<u32>(), TypeId::of::<u64>()];
        let others = [TypeId::of::<usize>(), TypeId::of::<i32>(), TypeId::of::<i64>()];
        if !arg.get_action().takes_values() {
            ValueType::Boolean
        } else if unsigned.iter().chain(&others).any(|integer| parsed == *integer) {
            ValueType::Integer
        } else if parsed == TypeId::of::<f64>() || is_seconds(arg) {
            ValueType::Number
        } else {
            ValueType::String
        }
    }

    /// Its name in JSON Schema.
    pub fn name(self) -> &'static str {
        match self {
            ValueType::Boolean => "boolean",
            ValueType::Integer => "integer",
            ValueType::Number => "number",
            ValueType::String => "string",
        }
    }

    /// A word of a command line as a JSON value. One that is not of this type stays a string.
    pub fn read(self, word: &str) -> Value {
        let typed = match self {
            ValueType::Boolean => word.parse::<bool>().ok().map(Value::from),
            ValueType::Integer => {
                word.parse().ok().and_then(serde_json::Number::from_i128).map(Value::from)
            }
            ValueType::Number => {
                let whole = word.parse::<i64>().ok().map(Value::from);
                // JSON would turn `inf` into null, which means "not given".
                let finite = word.parse::<f64>().ok().filter(|number| number.is_finite());
                whole.or(finite.map(Value::from))
            }
            ValueType::String => None,
        };
        typed.unwrap_or_else(|| word.into())
    }
}

/// What clap matched, as the type that declared the arguments.
pub fn typed_args<A: clap::FromArgMatches>(matches: &ArgMatches) -> Result<A> {
    A::from_arg_matches(matches).map_err(|cause| usage_error(&cause))
}

/// clap's complaint as an [`Error`]: its first paragraph, with its tip as the hint.
pub fn usage_error(cause: &clap::Error) -> Error {
    let text = cause.to_string();
    let first = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let error = Error::usage(first.split_whitespace().collect::<Vec<_>>().join(" "));
    match text.lines().find_map(|line| line.trim().strip_prefix("tip: ")) {
        Some(tip) => error.hint(tip),
        None => error,
    }
}
