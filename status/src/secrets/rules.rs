//! Secrets that are known by where they stand, and not by their shape.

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

/// JSON may escape the slashes.
const URL_MARKS: &[&str] = &["://", r":\/\/"];

pub(super) static IN_URLS: [Rule; 2] = [
    // A login. After `name:`, a slash is part of the password unless digits before it make a port.
    Rule::credential(
        URL_MARKS,
        r#":(?:\\?/){2}([^/\\\s'"@:\[]*:(?:[0-9]*[^0-9/\\\s'"][^/\s'"]*|[0-9]{6,})?/[^\s'"@]*|[^/\s]+)@"#,
        is_login,
    ),
    Rule::credential(
        URL_MARKS,
        r#"(?:[?&#;]|\\u0026)[\w.-]*(?i:token|key|secret|pass|pwd|auth|sig|cred|jwt)[\w.-]*=([^&\s'"]+)"#,
        is_literal,
    ),
];

const SECRET_NAMES: &[&str] = &["token", "secret", "pass", "key", "psk"];

pub(super) static ELSEWHERE: [Rule; 9] = [
    // From the first line of a key, even if its end is cut off; and up to the last, if its start is.
    Rule::key(
        &["private key"],
        r"(-{4,5} ?BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-{4,5}(?:(?:\s|\\n)+[-+]?(?:[A-Za-z-]+: [^\n]*|[A-Za-z0-9+/=]{4,}))+)",
    ),
    Rule::key(
        &["private key"],
        r"(?m)^((?:[-+ \t]*[A-Za-z0-9+/=]{4,}\r?\n)+)[-+ \t]*-{4} ?END [A-Z0-9 ]*PRIVATE KEY",
    ),
    Rule::key(
        &["age-secret-key-", "private-lines:", "-key-data"],
        r"(AGE-SECRET-KEY-1[A-Z0-9]{20,})|Private-Lines: \d+\s+([A-Za-z0-9+/=\s]{20,})\n|-key-data.?: .?([A-Za-z0-9+/=]{40,})",
    ),
    // A variable: `export DB_PASSWORD=…`, `GITHUB_TOKEN: …`, `set -gx API_KEY …`
    Rule::credential(
        SECRET_NAMES,
        r#"(?m)(?:\b(?:[A-Z0-9_]*(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|(?:API|ACCESS|SECRET|PRIVATE)_?KEY)|[A-Z0-9_]+_PASS)"?(?:=| = |: )|^[-+ \t]*(?:set(?: -\w+)+|setenv) [A-Z0-9_]*(?:TOKEN|SECRET|PASSWORD|API_?KEY) )(?:"([^"\n]+)"|'([^'\n]+)'|([^\s'";]+))"#,
        is_value,
    ),
    // A line of a settings file: `password = …`, `set imap_pass = "…"`, `psk="…"`
    Rule::credential(
        &["pass", "psk"],
        r#"(?mi)^[-+ \t]*(?:set )?"?(?:[a-z0-9]+[_.-])*(?:password|passwd|passphrase|pass|psk)"?[ \t]*[=:][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s'"(){}\[\];,]+)),?[ \t\r]*$"#,
        is_value,
    ),
    // The same for a token, which is never a word: `token: …`
    Rule::credential(
        &["token", "secret"],
        r#"(?mi)^[-+ \t]*"?(?:token|secret)"?[ \t]*[=:][ \t]*["']?([\w+/=.~-]{16,})["']?,?[ \t\r]*$"#,
        is_random,
    ),
    // .netrc and .msmtprc
    Rule::credential(
        &["password"],
        r"(?m)(?:^[-+ \t]*|\b(?:machine|login) \S+ (?:port \S+ )?)password[ \t]+(\S+)(?:[ \t\r]*$| (?:login|port|account) )",
        is_value,
    ),
    // .pgpass
    Rule::credential(
        &[":5432:", ":*:"],
        r"(?m)^[-+ ]?[\w.*-]+:(?:5432:[\w*-]+|\d+:\*|\*:[\w*-]+):[\w.*-]+:(\S+)\r?$",
        is_value,
    ),
    // An option: `--password=…`, `--token …`
    Rule::credential(
        &["--"],
        r#"--(?:[a-z]+-)*(?:password|passphrase|token|secret|api-key)[= ]["']?([^\s'"]+)"#,
        is_random,
    ),
];

impl Rule {
    const fn credential(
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

    const fn key(keywords: &'static [&'static str], pattern: &'static str) -> Self {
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

pub(super) fn has_url(text: &str) -> bool {
    URL_MARKS.iter().any(|mark| text.contains(mark))
}

pub(super) fn opens_key(line: &str) -> bool {
    line.contains("BEGIN ") && line.contains("PRIVATE KEY") && !line.contains("END ")
}

/// A key's lines end in base64, whatever a logger has put before them; its headers have a colon.
pub(super) fn may_be_key_body(line: &str) -> bool {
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

/// A name alone is a secret only where it is a token in disguise.
fn is_login(login: &str) -> bool {
    match login.split_once(':') {
        Some((name, "" | "x-oauth-basic")) => is_literal(name),
        Some((_, password)) => is_literal(password),
        None => is_random(login),
    }
}

/// It is no reference to a variable or a command, and no placeholder.
fn is_literal(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|rest| {
        rest.starts_with(['(', '{'])
            || rest.chars().all(|c| c.is_ascii_alphanumeric() || "_@*".contains(c))
    });
    let is_placeholder = value.starts_with(['<', '{', '`'])
        || value.starts_with("%s")
        || value.contains("${")
        || value.contains("$(")
        || value.chars().all(|c| "*.xX…".contains(c));
    !value.is_empty() && !is_variable && !is_placeholder
}

/// It could be a password, as a path, a switch or a kind of login could not.
fn is_value(value: &str) -> bool {
    const SWITCHES: [&str; 14] = [
        "true", "false", "yes", "no", "on", "off", "none", "null", "nil", "required", "optional",
        "string", "ask", "prompt",
    ];
    const SHORTEST: usize = 4;
    let lowercase = value.to_ascii_lowercase();
    is_literal(value)
        && value.len() >= SHORTEST
        && !value.starts_with(['~', '$'])
        && !["/home/", "/run/", "/etc/", "/usr/", "./", "op://", "your"]
            .iter()
            .any(|start| lowercase.starts_with(start))
        && !SWITCHES.contains(&lowercase.as_str())
}

/// It is a value, and no word or name.
fn is_random(value: &str) -> bool {
    const SHORTEST: usize = 6;
    const LONGER_THAN_A_NAME: usize = 20;
    let has = |test: fn(&char) -> bool| value.chars().any(|c| test(&c));
    let is_mixed = has(char::is_ascii_digit)
        || (has(char::is_ascii_uppercase) && has(char::is_ascii_lowercase));
    let is_long_word =
        value.len() >= LONGER_THAN_A_NAME && value.chars().all(|c| c.is_ascii_alphanumeric());
    is_value(value) && value.len() >= SHORTEST && (is_mixed || is_long_word)
}
