//! The command line of a Code Mode call.
//!
//! A harness writes no `--`, so a value of `--yes` must never be read as a flag. Under `--agent`
//! every parameter is a flag with exactly one value, and nothing else is taken.

use std::ffi::OsString;

use dot_tree::{Access, Call, Consent, Error, Leaf, Origin, Result, Tool, ValueType};
use serde_json::Value;

use crate::catalog::{self, Object, inputs};

pub(super) const AGENT: &str = "--agent";
pub(super) const YES: &str = "--yes";

/// The call that `words` make, if they are a command's path and then `--agent`.
pub(crate) fn parse(tool: &Tool, words: &[OsString]) -> Option<Result<Call>> {
    let start = words
        .iter()
        .position(|word| word.as_encoded_bytes().starts_with(b"-"))
        .filter(|&at| words[at] == AGENT)?;
    let words: Option<Vec<&str>> = words.iter().map(|word| word.to_str()).collect();
    Some(words.ok_or_else(|| Error::usage("an argument is not UTF-8 text")).and_then(|words| {
        let leaf = tool
            .command(&words[..start].join("."))
            .map_err(|unknown| Error { code: dot_tree::Code::Usage, ..unknown })?;
        call(leaf, &words[start + 1..])
    }))
}

fn call(leaf: &Leaf, words: &[&str]) -> Result<Call> {
    let (inputs, mut words) = (inputs(leaf), words.iter().copied().peekable());
    let yes = words.next_if(|word| *word == YES && leaf.access >= Access::Ask).is_some();
    let mut params = Object::new();
    while let Some(word) = words.next() {
        if word == "--json" {
            continue;
        }
        let (flag, attached) =
            word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        let Some(input) = inputs.iter().find(|input| flag.strip_prefix("--") == Some(&input.flag))
        else {
            let flags: Vec<String> =
                inputs.iter().map(|input| format!("--{}", input.flag)).collect();
            let unknown =
                Error::usage(format!("`{flag}` is not a parameter of {}", leaf.tool_name()))
                    .hint("it takes none");
            return Err(unknown.suggest(flag, flags.iter().map(String::as_str)));
        };
        let text = match input.value_type {
            ValueType::Boolean => attached
                .or_else(|| words.next_if(|word| ["true", "false"].contains(word)))
                .unwrap_or("true"),
            _ => attached
                .or_else(|| words.next())
                .ok_or_else(|| Error::usage(format!("`{flag}` needs a value")))?,
        };
        let value = input.value_type.read(text);
        match params.get_mut(&input.key) {
            Some(Value::Array(values)) => values.push(value),
            Some(_) => return Err(Error::usage(format!("`{flag}` is given twice"))),
            None => drop(params.insert(
                input.key.clone(),
                if input.variadic { vec![value].into() } else { value },
            )),
        }
    }
    catalog::call(leaf, params, Origin::CodeMode, Consent { yes, power: false })
}
