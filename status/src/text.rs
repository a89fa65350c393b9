//! Making outside text safe to store and to show.

use std::borrow::Cow;

pub use crate::secrets::redact;

/// `text` as one line that a terminal or a bar can only display.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_control) {
        return Cow::Borrowed(text);
    }
    let spaced = text.replace(['\t', '\n'], " ");
    strip_ansi_escapes::strip_str(spaced).chars().filter(|&c| !is_control(c)).collect()
}

/// Includes the marks that reverse the direction of what follows them.
fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// At most `limit` characters of `text`, ending in an ellipsis if any were cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return Cow::Borrowed(text);
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// `text` as Pango or SVG can only display it.
pub fn markup(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// `1 update`, `2 updates`
pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn escape_sequences_go_and_their_text_stays() {
        assert_eq!(printable("\x1b[31mred\x1b[0m\tand\x1b]0;title\x07 plain\r"), "red and plain");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_control_character_survives(text in "(\\PC|[\\x00-\\x1f\\x7f-\\x9f]|\\x1b\\[){0,40}") {
            prop_assert!(!printable(&text).chars().any(char::is_control));
        }

        #[test]
        fn shortened_text_fits(text in "\\PC{0,30}", limit in 1usize..20) {
            prop_assert_eq!(shorten(&text, limit).chars().count(), text.chars().count().min(limit));
        }
    }
}
