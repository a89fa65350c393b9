//! The one detector of secrets: for hiding them in text, and for keeping them out of a repo.
//!
//! The `redact-secret` crate knows the shapes of tokens. [`rules`] adds what it misses in URLs, in
//! shells and in the files that people keep at home.

mod rule;
mod rules;
mod value;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use redact_secret::{BuiltInRegistry, Confidence, DefaultPolicy};

use rule::Rule;

/// What stands in a secret's place.
pub const MASK: &str = "***";
/// The library refuses very large input, so it is given a few lines at a time.
const CHUNK: usize = 256 << 10;

/// A secret in a text.
#[derive(Debug, PartialEq)]
pub struct Secret {
    pub range: Range<usize>,
    pub kind: SecretKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SecretKind {
    PrivateKey,
    /// A password or a token.
    Credential,
}

/// The secrets in `text`, in order. They may overlap.
pub fn find(text: &str) -> Vec<Secret> {
    let mut found = by_rules(text, rules::IN_URLS.iter().chain(&rules::ELSEWHERE));
    let mut start = 0;
    while start < text.len() {
        let end = chunk_end(text, start);
        found.extend(by_library(&text[start..end]).into_iter().map(|secret| Secret {
            range: start + secret.range.start..start + secret.range.end,
            ..secret
        }));
        start = end;
    }
    found.retain(|secret| text[secret.range.clone()] != *MASK);
    found.sort_by_key(|secret| secret.range.start);
    found
}

/// `text` with every secret masked. It keeps its number of lines.
pub fn redact(text: &str) -> Cow<'_, str> {
    mask(text, &find(text))
}

/// `text` without the credentials in its URLs. This is for names and versions, which are many, and
/// which a false alarm must not change.
pub fn redact_urls(text: &str) -> Cow<'_, str> {
    if !rules::URL_MARKS.iter().any(|mark| text.contains(mark)) {
        return Cow::Borrowed(text);
    }
    let mut found = by_rules(text, rules::IN_URLS.iter());
    found.sort_by_key(|secret| secret.range.start);
    mask(text, &found)
}

/// Redacts output that arrives a line at a time, in which a private key spans many.
#[derive(Default)]
pub struct LineRedactor {
    is_inside_key: bool,
}

impl LineRedactor {
    pub fn line<'a>(&mut self, line: &'a str) -> Cow<'a, str> {
        let was_inside_key = self.is_inside_key;
        self.is_inside_key = opens_key(line) || (was_inside_key && may_be_key_body(line));
        if was_inside_key && self.is_inside_key && !line.trim().is_empty() {
            return Cow::Borrowed(MASK);
        }
        redact(line)
    }
}

fn opens_key(line: &str) -> bool {
    line.contains("BEGIN ") && line.contains("PRIVATE KEY") && !line.contains("END ")
}

/// A key's lines end in base64, whatever a logger has put before them; its headers have a colon.
fn may_be_key_body(line: &str) -> bool {
    const SHORTEST_FULL_LINE: usize = 40;
    let is_base64 =
        |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c));
    let is_header = ["Proc-Type: ", "DEK-Info: ", "Comment: ", "Version: "]
        .iter()
        .any(|name| line.contains(name));
    let words: Vec<&str> = line.split_whitespace().collect();
    match words.as_slice() {
        [] => true,
        [only] => is_base64(only),
        [.., last] => {
            is_header
                || (is_base64(last) && (last.len() >= SHORTEST_FULL_LINE || last.ends_with('=')))
        }
    }
}

fn by_rules<'a>(text: &str, rules: impl Iterator<Item = &'a Rule>) -> Vec<Secret> {
    let lowercase = text.to_ascii_lowercase();
    rules.flat_map(|rule| rule.find(text, &lowercase)).collect()
}

fn by_library(text: &str) -> Vec<Secret> {
    static DETECTORS: LazyLock<BuiltInRegistry> = LazyLock::new(|| {
        BuiltInRegistry::with_built_in().expect("the built-in detectors are valid")
    });
    let Ok(findings) = DETECTORS.scan(text, &DefaultPolicy) else {
        // It has found more than it will list.
        return vec![Secret { range: 0..text.len(), kind: SecretKind::Credential }];
    };
    let secret = |finding: &redact_secret::Finding| {
        let range = finding.range().start()..finding.range().end();
        // A word after `secret:` is far more often prose than a password.
        let is_word = text[range.clone()].chars().all(char::is_alphabetic);
        if is_word && finding.confidence() != Confidence::High {
            return None;
        }
        let value = &text[range.clone()];
        if value.starts_with("~/") || !value.contains(char::is_alphanumeric) {
            return None;
        }
        let is_key = finding.type_name() == "private_key";
        Some(Secret {
            range,
            kind: if is_key { SecretKind::PrivateKey } else { SecretKind::Credential },
        })
    };
    findings.iter().filter_map(secret).collect()
}

/// Where the chunk that begins at `start` ends: after a line, if it has one.
fn chunk_end(text: &str, start: usize) -> usize {
    let most = text.floor_char_boundary(start + CHUNK);
    match text[start..most].rfind('\n') {
        Some(newline) if most < text.len() => start + newline + 1,
        _ => most,
    }
}

/// `secrets` are in order.
fn mask<'a>(text: &'a str, secrets: &[Secret]) -> Cow<'a, str> {
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut hidden: Vec<Range<usize>> = Vec::new();
    for Secret { range, .. } in secrets {
        match hidden.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => hidden.push(range.clone()),
        }
    }
    let mut masked = String::new();
    let mut copied = 0;
    for range in hidden {
        masked += &text[copied..range.start];
        let masks: Vec<&str> = text[range.clone()].split('\n').map(|_| MASK).collect();
        masked += &masks.join("\n");
        copied = range.end;
    }
    Cow::Owned(masked + &text[copied..])
}

#[cfg(test)]
mod tests;
