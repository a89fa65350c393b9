//! Secrets that are known by where they stand, and not by their shape.

use super::rule::Rule;
use super::value::{is_literal, is_login, is_long_random, is_quoted_value, is_random, is_value};

/// JSON may escape the slashes.
pub(super) const URL_MARKS: &[&str] = &["://", r":\/\/"];

pub(super) static IN_URLS: [Rule; 2] = [
    // A login. Its password may have slashes, so it can reach to the last `@` before the query.
    Rule::credential(
        URL_MARKS,
        r#":(?:\\?/){2}([^/\\\s'":\[]*:[^\s'"?]*[^/\s'"?]|[^/\s]+|[^/\\\s'":\[]*:[^\s'"@]*)@"#,
        is_login,
    ),
    Rule::credential(
        URL_MARKS,
        r#"(?:[?&#;]|\\u0026)[\w.-]*(?i:(?:token|secret|pass|pwd|auth|sig|cred|jwt)[\w.-]*|key(?:[_.-]?id)?)=([^&\s'"]+)"#,
        is_literal,
    ),
];

const NAMES: &[&str] = &["token", "secret", "pass", "key", "pwd"];

/// The name of a variable that holds a secret whatever its value looks like.
macro_rules! variable {
    () => {
        r"\b(?:[A-Z0-9_]*(?:TOKEN|SECRET|PASSWORD|PASSPHRASE|(?:API|ACCESS|SECRET|PRIVATE)_?KEY)|[A-Z0-9_]+_(?:PASS|PASSWD|PWD))"
    };
}

/// A value in quotes or without, which is the secret.
macro_rules! value {
    () => {
        r#"(?:"([^"\n]+)"|'([^'\n]+)'|([^\s'";]+))"#
    };
}

pub(super) static ELSEWHERE: [Rule; 20] = [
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
    // `export DB_PASSWORD=…`, `GITHUB_TOKEN: …`, `set -gx API_KEY …`
    Rule::credential(NAMES, concat!(variable!(), r#""?(?:=|: )"#, value!()), is_value),
    // With spaces it may be code, where only a value in quotes is more than another name.
    Rule::credential(
        NAMES,
        concat!(
            r"(?m)^[-+ \t]*",
            variable!(),
            " = ",
            value!(),
            "|",
            variable!(),
            r#""? = ["']([^"'\n]+)"#
        ),
        is_value,
    ),
    Rule::credential(
        NAMES,
        concat!(r"(?:set(?: -\w+)+|setenv) ", variable!(), " ", value!()),
        is_value,
    ),
    // In single quotes, a dollar sign starts no variable.
    Rule::credential(NAMES, concat!(variable!(), r"='([^'\n]+)'"), is_quoted_value),
    // As `env` prints it, a value has no quotes and takes the rest of the line.
    Rule::credential(
        NAMES,
        concat!(r"(?m)^[-+ ]?", variable!(), r#"=([^\s'"]\S*(?: [^\s#]\S*)*)"#),
        is_value,
    ),
    // A name that is a secret's only if its value is long and random: `RAILS_MASTER_KEY`, `(setq api-key "…")`
    Rule::credential(
        &["key", "secret", "session", "auth", "bundle_"],
        r#"(?:\b(?:[A-Z0-9_]+_(?:KEY|KEY_BASE|SESSION|AUTH)|BUNDLE_\w+__\w+|npmAuthIdent)"?(?:=| = |: )["']?|-(?:api-key|token|secret) ")([\w+/=:.~-]+)"#,
        is_long_random,
    ),
    // A variable as JSON or YAML lists it: its name, and then its value.
    Rule::credential(
        NAMES,
        concat!(r#"(?i:name)"?: *"?"#, variable!(), r#""?,?\s+"?(?i:value)"?: *"#, value!()),
        is_value,
    ),
    // A line of a settings file: `password = …`, `set imap_pass = "…"`, `psk="…"`
    Rule::credential(
        &["pass", "psk"],
        r#"(?mi)^[-+ \t]*(?:set )?"?(?:[a-z0-9]+[_.-])*(?:password|passwd|passphrase|pass|psk)"?[ \t]*[=:][ \t]*(?:[|>]-?\r?\n[ \t]+([^\r\n]+)|"([^"\n]+)"|'([^'\n]+)'|([^\s'"(){}\[\];,]+)),?[ \t\r]*(?:#.*)?$"#,
        is_value,
    ),
    // The same for a token, which is never a word: `token: …`
    Rule::credential(
        &["token", "secret"],
        r#"(?mi)^[-+ \t]*"?(?:token|secret)"?[ \t]*[=:][ \t]*["']?([\w+/=.~-]+)["']?,?[ \t\r]*$"#,
        is_long_random,
    ),
    // .msmtprc and .mbsyncrc
    Rule::credential(
        &["pass"],
        concat!(r"(?m)^[-+ \t]*(?:password|Pass)[ \t]+", value!(), r"[ \t\r]*(?:#.*)?$"),
        is_value,
    ),
    // .netrc, .authinfo and .fetchmailrc
    Rule::credential(
        &["password"],
        concat!(
            r#"(?:\b(?:machine|login) \S+ (?:port \S+ )?|\buser "[^"]+" (?:[a-z]+ ){0,2})password "#,
            value!()
        ),
        is_value,
    ),
    // .pgpass
    Rule::credential(
        &[":543", ":643", ":*:"],
        r"(?m)^[-+ ]?[\w.*-]+:(?:[56]43\d:[\w*-]+|\d+:\*|\*:[\w*-]+):[\w.*-]+:(\S+)\r?$",
        is_value,
    ),
    // XML, and .curlrc
    Rule::credential(
        &["<pass", "user =", "user=", "user \"", "-user "],
        r#"(?m)<(?:password|passphrase)>([^<\n]+)</|^[-+ ]?-*user[ =]+"?[^\s:"]+:([^\s"]+)"#,
        is_value,
    ),
    // An option: `--password=…`, `--token …`
    Rule::credential(
        &["-password", "-passphrase", "-token", "-secret", "-api-key"],
        r#"--(?:[a-z]+-)*(?:password|passphrase|token|secret|api-key)[= ]["']?([^\s'"]+)"#,
        is_random,
    ),
    // The programs whose `-p` is a password.
    Rule::credential(
        &["mysql", "mariadb", "sshpass", " login "],
        concat!(
            r"\b(?:(?:mysql|mariadb)\w*(?: \S+)*? -p|(?:sshpass|(?:docker|podman) login)(?: \S+)*? -p ?)",
            value!()
        ),
        is_value,
    ),
    // A cookie, and a webhook whose address is all that it takes to post.
    Rule::credential(&["cookie:"], r"(?i)\bcookie: +[\w.-]+=([^\r\n'\x22]+)", is_value),
    Rule::credential(
        &["/services/t", "/api/webhooks/"],
        r"(?:/services/T\w+/B\w+|/api/webhooks/\d+)/([\w-]+)",
        is_long_random,
    ),
];
