//! Reading JSON from people and programs, within a limit.

use std::io::{BufRead, Read};

use dot_tree::{Error, OrFail, Result};
use serde::de::DeserializeOwned;

pub(super) const LONGEST_LINE: usize = 4 << 20;

/// All of `input` as text. A byte-order mark picks the encoding.
pub(super) fn read_all(input: impl Read, limit_in_mib: usize) -> Result<String> {
    let mut bytes = Vec::new();
    if input
        .take((limit_in_mib as u64) << 20 | 1)
        .read_to_end(&mut bytes)
        .or_fail("read the input")?
        > limit_in_mib << 20
    {
        return Err(Error::usage(format!(
            "the input is longer than the limit of {limit_in_mib} MiB"
        )));
    }
    decode(&bytes, 1)
}

/// The next line of a stream, or `None` at its end. Of one past the limit, the rest is skipped if the reader
/// is to go on, and never stored.
pub(super) fn read_line(
    input: &mut impl BufRead,
    number: usize,
    going_on: bool,
) -> Option<Result<String>> {
    let mut bytes = Vec::new();
    input
        .take(LONGEST_LINE as u64 + 2)
        .read_until(b'\n', &mut bytes)
        .ok()
        .filter(|size| *size > 0)?;
    if going_on && !bytes.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
    }
    let length = bytes.strip_suffix(b"\n").map_or(bytes.len(), |text| text.trim_ascii_end().len());
    Some(within_limit(length, number).and_then(|()| decode(&bytes, number)))
}

pub(super) fn within_limit(length: usize, number: usize) -> Result<()> {
    if length > LONGEST_LINE {
        Err(Error::usage(format!("line {number} is longer than the limit of 4 MiB")))
    } else {
        Ok(())
    }
}

/// A call's parameters. No text is none.
pub(super) fn params(text: &str) -> Result<Option<crate::catalog::Object>> {
    let text = Some(text).filter(|text| !text.trim().is_empty()).unwrap_or("null");
    serde_json::from_str(text)
        .map_err(|cause| Error::usage(format!("the parameters are not a JSON object: {cause}")))
}

pub(super) fn decode(bytes: &[u8], first_line: usize) -> Result<String> {
    let (text, _, garbled) = encoding_rs::UTF_8.decode(bytes);
    match text.split_once(char::REPLACEMENT_CHARACTER).filter(|_| garbled) {
        Some((before, _)) => Err(Error::usage(format!(
            "line {}: not UTF-8 text",
            first_line + before.matches('\n').count()
        ))),
        None => Ok(text.into_owned()),
    }
}

/// One line as a `T`, which is written as an object.
pub(super) fn parse<T: DeserializeOwned>(line: &str, number: usize) -> Result<T> {
    if !line.trim_start().starts_with('{') {
        return Err(Error::usage(format!("line {number}: not a JSON object"))
            .hint("write one object on each line"));
    }
    serde_json::from_str(line).map_err(|cause| {
        let why = cause.to_string();
        let why = why.rsplit_once(" at line ").map_or(why.as_str(), |(why, _)| why);
        Error::usage(format!("line {number}, column {}: {why}", cause.column()))
            .hint("write one object on each line")
    })
}
