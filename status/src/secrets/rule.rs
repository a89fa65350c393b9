//! One pattern, compiled when it is first needed.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{Secret, SecretKind};

pub(super) struct Rule {
    /// In lower case. The pattern is compiled only for a text that has one of them.
    keywords: &'static [&'static str],
    /// Each group that matches is a secret.
    pattern: &'static str,
    kind: SecretKind,
    /// Tells a secret from what merely stands where one could.
    is_secret: fn(&str) -> bool,
    compiled: OnceLock<Regex>,
}

impl Rule {
    pub(super) const fn credential(
        keywords: &'static [&'static str],
        pattern: &'static str,
        is_secret: fn(&str) -> bool,
    ) -> Self {
        Rule {
            keywords,
            pattern,
            kind: SecretKind::Credential,
            is_secret,
            compiled: OnceLock::new(),
        }
    }

    pub(super) const fn key(keywords: &'static [&'static str], pattern: &'static str) -> Self {
        let kind = SecretKind::PrivateKey;
        Rule { keywords, pattern, kind, is_secret: |_| true, compiled: OnceLock::new() }
    }

    pub(super) fn find(&self, text: &str, lowercase: &str) -> Vec<Secret> {
        if !self.keywords.iter().any(|keyword| lowercase.contains(keyword)) {
            return Vec::new();
        }
        let regex = self.compiled.get_or_init(|| {
            RegexBuilder::new(self.pattern).unicode(false).build().expect("the pattern is valid")
        });
        let mut found = Vec::new();
        for captures in regex.captures_iter(text.as_bytes()) {
            for range in captures.iter().skip(1).flatten().map(|group| group.range()) {
                if text.get(range.clone()).is_some_and(self.is_secret) {
                    found.push(Secret { range, kind: self.kind });
                }
            }
        }
        found
    }
}
