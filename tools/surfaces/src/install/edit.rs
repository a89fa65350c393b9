//! Finding, inserting and removing content in a file's text. The errors complete "left it alone: …".

use serde_json::Value;

use super::{Content, json};

pub(super) const BOM: char = '\u{feff}';

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Found {
    Absent,
    Same,
    Different,
}

pub(super) struct Insertion {
    pub(super) at: usize,
    pub(super) text: String,
    /// How many enclosing objects `text` brings with it.
    pub(super) made_levels: usize,
}

impl Insertion {
    pub(super) fn apply(&self, text: &str) -> String {
        [&text[..self.at], &self.text, &text[self.at..]].concat()
    }
}

impl Content {
    /// Where in its file it goes, if the file is shared.
    pub(super) fn place(&self) -> Option<String> {
        match self {
            Content::Whole(_) | Content::Script(_) | Content::Block(_) | Content::Link(_) => None,
            Content::JsonKey { path, .. }
            | Content::JsonItem { path, .. }
            | Content::TomlTable { path, .. }
            | Content::TomlKey { path, .. } => Some(path.join(".")),
        }
    }

    /// The line that tells a block from others in the same file.
    pub(super) fn marker(&self) -> Option<&str> {
        match self {
            Content::Block(block) => block.lines().next(),
            _ => None,
        }
    }

    pub(super) fn is_whole_file(&self) -> bool {
        matches!(self, Content::Whole(_) | Content::Script(_))
    }

    /// What a file starts as, if there is none.
    pub(super) fn empty_file(&self) -> &'static str {
        if self.is_json() { "{}\n" } else { "" }
    }

    fn is_json(&self) -> bool {
        matches!(self, Content::JsonKey { .. } | Content::JsonItem { .. })
    }

    pub(super) fn may_come_to_hold_secrets(&self) -> bool {
        self.place().is_some()
    }

    pub(super) fn find(&self, text: &str) -> Result<Found, String> {
        let compare = |root: Value, path: &[String], value: &Value| match path
            .iter()
            .try_fold(&root, |inner, key| inner.get(key))
        {
            None => Found::Absent,
            Some(found) if found == value => Found::Same,
            Some(_) => Found::Different,
        };
        let plain = text.replace("\r\n", "\n");
        Ok(match self {
            Content::Whole(_) | Content::Script(_) | Content::Link(_) if text.is_empty() => {
                Found::Absent
            }
            Content::Whole(whole) | Content::Script(whole) | Content::Link(whole)
                if plain == *whole =>
            {
                Found::Same
            }
            Content::Whole(_) | Content::Script(_) | Content::Link(_) => Found::Different,
            Content::Block(block) if plain.contains(block.trim_end()) => Found::Same,
            Content::Block(block)
                if plain.lines().any(|line| Some(line) == block.lines().next()) =>
            {
                Found::Different
            }
            Content::Block(_) => Found::Absent,
            Content::JsonKey { path, value } => compare(json::parse(text)?, path, value),
            Content::JsonItem { path, value } => {
                let root = json::parse(text)?;
                let items = path
                    .iter()
                    .try_fold(&root, |inner, key| inner.get(key))
                    .and_then(Value::as_array);
                let has_same_id =
                    |item: &Value| value.get("id").is_some_and(|id| item["id"] == *id);
                match items {
                    Some(items) if items.contains(value) => Found::Same,
                    Some(items) if items.iter().any(has_same_id) => Found::Different,
                    _ => Found::Absent,
                }
            }
            Content::TomlKey { path, value } => compare(parse_toml(text)?, path, value),
            Content::TomlTable { path, value } => {
                let mut root = parse_toml(text)?;
                // Its program keeps tables of its own under ours, as Codex does for each tool that is approved.
                if let Some(Value::Object(ours)) = path
                    .iter()
                    .try_fold(&mut root, |inner, key| inner.get_mut(key))
                    .filter(|ours| ours.get("command").is_some())
                {
                    ours.retain(|key, _| key != "tools");
                }
                compare(root, path, value)
            }
        })
    }

    pub(super) fn insertion(&self, text: &str) -> Result<Insertion, String> {
        if self.find(text)? != Found::Absent {
            return Err("something else is already there".to_owned());
        }
        let at_end = |lines: &str| {
            let gap = if text.is_empty() {
                ""
            } else if text.ends_with('\n') {
                "\n"
            } else {
                "\n\n"
            };
            Insertion { at: text.len(), text: format!("{gap}{lines}"), made_levels: 0 }
        };
        let mut insertion = match self {
            Content::Whole(lines)
            | Content::Script(lines)
            | Content::Block(lines)
            | Content::Link(lines) => at_end(lines),
            Content::JsonKey { path, value } => json::insertion(text, path, value)?,
            Content::JsonItem { path, value } => json::item_insertion(text, path, value)?,
            Content::TomlTable { path, value } => at_end(&toml_table(path, value)),
            Content::TomlKey { path, value } => {
                let (key, table) = path.split_last().ok_or("it has no key")?;
                let table = table.join(".");
                let first_line = |at, text| Insertion { at, text, made_levels: 0 };
                match after_line(text, &format!("[{table}]")) {
                    Some(at) => first_line(at, format!("{key} = {value}\n")),
                    // Where its keys are dotted, the table cannot also have a heading.
                    None if text.lines().any(|line| line.starts_with(&format!("{table}."))) => {
                        let start = if text.starts_with(BOM) { BOM.len_utf8() } else { 0 };
                        first_line(start, format!("{table}.{key} = {value}\n"))
                    }
                    None => at_end(&format!("[{table}]\n{key} = {value}\n")),
                }
            }
        };
        if text.contains("\r\n") {
            insertion.text = insertion.text.replace('\n', "\r\n");
        }
        match self.find(&insertion.apply(text)) {
            Ok(Found::Same) => Ok(insertion),
            _ => Err("it is written in a way that leaves no place to add to".to_owned()),
        }
    }

    /// `text` with the content gone. That is what was `inserted`, unless the file was rewritten since.
    pub(super) fn without(
        &self,
        text: &str,
        inserted: &str,
        made_levels: usize,
    ) -> Result<String, String> {
        let cut = |inserted: &str| {
            let cuts = text
                .match_indices(inserted)
                .map(|(at, _)| (&text[..at], &text[at + inserted.len()..]));
            // The inserted text may have ended the line before it, which others now follow.
            let joins_lines = |before: &str, after: &str| {
                !self.is_json()
                    && !before.is_empty()
                    && !before.ends_with('\n')
                    && !after.is_empty()
            };
            let mut rests = cuts.map(|(before, after)| {
                [before, after].join(if joins_lines(before, after) { "\n" } else { "" })
            });
            rests.find(|rest| self.find(rest) == Ok(Found::Absent))
        };
        match (cut(inserted), self) {
            (Some(rest), _) => Ok(rest),
            (None, Content::Whole(_) | Content::Script(_) | Content::Link(_)) => Ok(String::new()),
            (None, Content::Block(block)) => {
                let forms = [block.clone(), block.replace('\n', "\r\n")];
                forms
                    .iter()
                    .find_map(|form| cut(form).or_else(|| cut(form.trim_end())))
                    .ok_or_else(|| "it has been edited".to_owned())
            }
            (None, Content::JsonKey { path, .. }) => {
                json::without(text, path, made_levels).map(|rest| with_comments(rest, text, "//"))
            }
            (None, Content::JsonItem { path, value }) => {
                json::without_item(text, path, value).map(|rest| with_comments(rest, text, "//"))
            }
            (None, Content::TomlTable { path, .. } | Content::TomlKey { path, .. }) => {
                toml_without(text, path).map(|rest| with_comments(rest, text, "#"))
            }
        }
    }
}

/// A parser removes the comments around an entry with it, and none of those is ours. They go to the end.
fn with_comments(mut rest: String, original: &str, opener: &str) -> String {
    let line_end = if original.contains("\r\n") { "\r\n" } else { "\n" };
    for comment in original.lines().map(str::trim).filter(|line| line.starts_with(opener)) {
        if !rest.contains(comment) {
            if !rest.is_empty() && !rest.ends_with('\n') {
                rest += line_end;
            }
            rest += comment;
            rest += line_end;
        }
    }
    rest
}

/// Where the line after the first one that starts with `start` begins.
fn after_line(text: &str, start: &str) -> Option<usize> {
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        if line.trim_start_matches([BOM, ' ', '\t']).starts_with(start) {
            return Some(end);
        }
    }
    None
}

fn parse_toml(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|cause| {
        let line = text
            .bytes()
            .take(cause.span().map_or(0, |span| span.start))
            .filter(|&byte| byte == b'\n')
            .count()
            + 1;
        format!("it does not parse (line {line}: {})", cause.message())
    })
}

/// JSON's strings, and its arrays of them, are TOML too.
fn toml_table(path: &[String], value: &Value) -> String {
    let keys: String = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| format!("{key} = {value}\n"))
        .collect();
    format!("[{}]\n{keys}", path.join("."))
}

fn toml_without(text: &str, path: &[String]) -> Result<String, String> {
    let mut document: toml_edit::DocumentMut =
        text.parse().map_err(|cause: toml_edit::TomlError| cause.message().to_owned())?;
    if let Some((key, parents)) = path.split_last() {
        let parent = parents.iter().try_fold(document.as_item_mut(), |item, key| item.get_mut(key));
        parent.and_then(toml_edit::Item::as_table_like_mut).map(|table| table.remove(key));
    }
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn there_and_back(content: &Content, text: &str) -> String {
        let insertion = content.insertion(text).unwrap();
        content.without(&insertion.apply(text), &insertion.text, insertion.made_levels).unwrap()
    }

    fn path() -> Vec<String> {
        vec!["servers".to_owned(), "dot".to_owned()]
    }

    #[test]
    fn a_block_that_others_now_follow_leaves_their_lines_apart() {
        let block = Content::Block("# ours\nline\n".to_owned());
        let insertion = block.insertion("first").unwrap();
        assert_eq!(
            block.without(&(insertion.apply("first") + "later\n"), &insertion.text, 0).unwrap(),
            "first\nlater\n"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_json_comes_back_the_same(
            gaps in prop::array::uniform6(r#"( |\t|\n|\r\n|// \{é\n|/\* "dot": \} \*/){0,3}"#),
            servers in r#"|"servers":\{\}|"servers": \{"a": \{"url": "http://x"\},?\}|"other":\[\],?"#,
            bom in "\u{feff}?",
            command in "\\PC{0,8}",
        ) {
            let [a, b, c, d, e, f] = gaps;
            let text = format!("{bom}{a}{{{b}{}{e}}}{f}", servers.replace(":{", &format!(":{c}{{{d}")));
            let content = Content::JsonKey { path: path(), value: json!({"command": command, "args": ["mcp"]}) };
            prop_assert_eq!(there_and_back(&content, &text), text);
        }

        #[test]
        fn any_toml_comes_back_the_same(
            text in "\u{feff}?(# note\r?\n)?(a = 1\r?\n)?(\\[servers\\.b\\]\nc = 'x' # y)?\n{0,2}",
            command in "\\PC{0,8}",
        ) {
            let content = Content::TomlTable { path: path(), value: json!({"command": command, "args": ["mcp"]}) };
            prop_assert_eq!(there_and_back(&content, &text), text);
        }
    }
}
