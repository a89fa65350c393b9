use std::time::Duration;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// A length of time in a config, such as `"30m"` or `"1h 30m"`.
#[derive(Clone, Copy, Debug, PartialEq, JsonSchema)]
#[schemars(with = "String")]
pub struct Period(pub Duration);

impl Period {
    pub const fn minutes(minutes: u64) -> Self {
        Period(Duration::from_secs(minutes * 60))
    }
}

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

/// A length of time as an argument: a number of seconds, or a [`Period`] such as `5s` or `2m`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seconds(pub Duration);

impl std::str::FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let length = match text.trim().parse::<f64>() {
            Ok(number) => Duration::try_from_secs_f64(number).ok(),
            Err(_) => text.parse::<Period>().ok().map(|period| period.0),
        };
        length.map(Seconds).ok_or_else(|| {
            "give a number of seconds, or a length of time like `5s` or `2m`".to_owned()
        })
    }
}
