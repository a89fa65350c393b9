//! Telling a secret from what merely stands where one could.

/// A name alone is a secret only where it is a token in disguise.
pub(super) fn is_login(login: &str) -> bool {
    const LONGEST_NAME: usize = 30;
    match login.split_once(':') {
        Some((name, "" | ":" | "x-oauth-basic")) => is_random(name),
        Some((_, password)) => is_literal(password) && !is_port_and_path(password),
        None => {
            is_random(login)
                && (login.contains(|c: char| c.is_ascii_digit()) || login.len() >= LONGEST_NAME)
        }
    }
}

/// It is no reference to a variable or a command, and no placeholder.
pub(super) fn is_literal(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|rest| {
        rest.starts_with(['(', '{'])
            || rest.chars().all(|c| c.is_ascii_alphanumeric() || "_@*".contains(c))
    });
    let is_placeholder = value.starts_with(['<', '{', '[', '(', '`'])
        || value.ends_with('(')
        || value.starts_with("%s")
        || value.contains("${")
        || value.contains("$(")
        || value.chars().all(|c| "*.xX…".contains(c));
    !value.is_empty() && !is_variable && !is_placeholder
}

/// It could be a password, as a path, a switch or a kind of login could not.
pub(super) fn is_value(value: &str) -> bool {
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
pub(super) fn is_random(value: &str) -> bool {
    const SHORTEST: usize = 6;
    const LONGER_THAN_A_NAME: usize = 20;
    let has = |test: fn(&char) -> bool| value.chars().any(|c| test(&c));
    let is_mixed = has(char::is_ascii_digit)
        || (has(char::is_ascii_uppercase) && has(char::is_ascii_lowercase));
    let is_long_word =
        value.len() >= LONGER_THAN_A_NAME && value.chars().all(|c| c.is_ascii_alphanumeric());
    is_value(value) && value.len() >= SHORTEST && (is_mixed || is_long_word)
}

/// It is too long and too mixed for a name, or for the id of a public key.
pub(super) fn is_long_random(value: &str) -> bool {
    const SHORTEST: usize = 17;
    let is_fingerprint =
        value.chars().all(|c| c.is_ascii_digit() || ('A'..='F').contains(&c) || c == 'x');
    value.len() >= SHORTEST
        && is_random(value)
        && value.contains(|c: char| c.is_ascii_digit())
        && !is_fingerprint
}

/// As [`is_value`], in quotes that make a dollar sign plain text. A name in capitals is still a variable's.
pub(super) fn is_quoted_value(value: &str) -> bool {
    let is_variable =
        |name: &str| name.starts_with(['(', '{']) || !name.contains(char::is_lowercase);
    value.strip_prefix('$').is_some_and(|rest| !is_variable(rest) && is_value(rest))
}

/// As in `host:8080/me/repo@v1`. Digits before a slash start a password only if the rest is no plain path.
fn is_port_and_path(text: &str) -> bool {
    let Some((port, path)) = text.split_once(['/', '\\']) else { return false };
    let is_port = port.is_empty() || port.parse::<u16>().is_ok();
    let is_plain_path = path.contains(['.', '-', '@']) || !is_random(path);
    is_port && is_plain_path
}
