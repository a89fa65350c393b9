//! JSON with comments, as editors and agents keep their settings.

use jsonc_parser::ast::{self, Object};
use jsonc_parser::common::Ranged;
use jsonc_parser::cst::CstRootNode;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use serde_json::{Value, json};

use super::edit::{BOM, Insertion};

/// Comments and trailing commas; what is looser than that, its own program would refuse too.
const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

fn tree(body: &str) -> Result<Option<ast::Value<'_>>, String> {
    Ok(parse_to_ast(body, &CollectOptions::default(), &OPTIONS).map_err(unparsed)?.value)
}

fn unparsed(cause: ParseError) -> String {
    format!("it does not parse ({cause})")
}

pub(crate) fn parse(text: &str) -> Result<Value, String> {
    Ok(tree(text.trim_start_matches(BOM))?.map_or(Value::Null, Value::from))
}

/// Goes in first in its object, where the comma that it needs is its own.
pub(super) fn insertion(text: &str, path: &[String], value: &Value) -> Result<Insertion, String> {
    let body = text.trim_start_matches(BOM);
    let nested =
        |keys: &[String]| keys.iter().rev().fold(value.clone(), |inner, key| json!({key: inner}));
    let Some(root) = tree(body)? else {
        let gap = if body.is_empty() || body.ends_with('\n') { "" } else { "\n" };
        return Ok(Insertion {
            at: text.len(),
            text: format!("{gap}{:#}\n", nested(path)),
            made_levels: path.len() - 1,
        });
    };
    let not_object = |what: &str| format!("{what} is not an object");
    let (mut object, mut rest): (&Object<'_>, _) =
        (root.as_object().ok_or_else(|| not_object("the file"))?, path);
    while let Some((property, inner)) =
        rest.split_first().and_then(|(key, inner)| Some((object.get(key)?, inner)))
    {
        (object, rest) =
            (property.value.as_object().ok_or_else(|| not_object(property.name.as_str()))?, inner);
    }
    let (key, inner) = rest.split_first().ok_or("something else is already there")?;

    let indent_at = |at: usize| {
        let line = &body[body[..at].rfind('\n').map_or(0, |end| end + 1)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    };
    let (open, outer) = (object.range.start + 1, indent_at(object.range.start));
    let first = object.properties.first().map(|property| property.start());
    let indent = first.map_or_else(|| format!("{outer}  "), |first| indent_at(first).to_owned());
    let member =
        format!("{}: {:#}", json!(key), nested(inner)).replace('\n', &format!("\n{indent}"));
    let comma = if first.is_some() { "," } else { "" };

    let (at, snippet) = match body[open..].split_once('\n') {
        Some((line, _)) if line.trim().is_empty() || line.trim_start().starts_with("//") => {
            (open + line.len() + 1, format!("{indent}{member}{comma}\n"))
        }
        _ if first.is_some() => (open, format!("{}: {}, ", json!(key), nested(inner))),
        _ => (open, format!("\n{indent}{member}\n{outer}")),
    };
    Ok(Insertion { at: at + text.len() - body.len(), text: snippet, made_levels: inner.len() })
}

/// Removes a key from a file that has been rewritten, and the objects made for it if they are empty.
pub(super) fn without(text: &str, path: &[String], made_levels: usize) -> Result<String, String> {
    let body = text.trim_start_matches(BOM);
    let root = CstRootNode::parse(body, &OPTIONS).map_err(unparsed)?;
    for length in (path.len() - made_levels..=path.len()).rev() {
        let Some((key, parents)) = path[..length].split_last() else { break };
        let parent = root
            .object_value()
            .and_then(|root| parents.iter().try_fold(root, |object, key| object.object_value(key)));
        let is_empty = |property: &jsonc_parser::cst::CstObjectProp| {
            property.object_value().is_some_and(|object| object.properties().is_empty())
        };
        if let Some(property) = parent
            .and_then(|parent| parent.get(key))
            .filter(|property| length == path.len() || is_empty(property))
        {
            property.remove();
        }
    }
    Ok(format!("{}{root}", &text[..text.len() - body.len()]))
}

/// Goes in first in the array at `path`, which is made if need be.
pub(super) fn item_insertion(
    text: &str,
    path: &[String],
    value: &Value,
) -> Result<Insertion, String> {
    let body = text.trim_start_matches(BOM);
    let root = tree(body)?;
    let Some(found) = root.as_ref().and_then(|root| {
        path.iter().try_fold(root, |inner, key| Some(&inner.as_object()?.get(key)?.value))
    }) else {
        return insertion(text, path, &json!([value]));
    };
    let array = found.as_array().ok_or_else(|| format!("{} is not an array", path.join(".")))?;
    let comma = if array.elements.is_empty() { "" } else { ", " };
    Ok(Insertion {
        at: array.range.start + 1 + text.len() - body.len(),
        text: format!("{value}{comma}"),
        made_levels: 0,
    })
}

pub(super) fn without_item(text: &str, path: &[String], value: &Value) -> Result<String, String> {
    let body = text.trim_start_matches(BOM);
    let root = CstRootNode::parse(body, &OPTIONS).map_err(unparsed)?;
    let array = path.split_last().and_then(|(key, parents)| {
        parents
            .iter()
            .try_fold(root.object_value()?, |object, key| object.object_value(key))?
            .array_value(key)
    });
    if let Some(item) = array.and_then(|array| {
        array.elements().into_iter().find(|item| parse(&item.to_string()).as_ref() == Ok(value))
    }) {
        item.remove();
    }
    Ok(format!("{}{root}", &text[..text.len() - body.len()]))
}
