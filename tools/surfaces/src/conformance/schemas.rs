//! The rules of the strictest MCP clients. One bad schema can hide a whole server from them.

use serde_json::Value;

const KEYWORDS: [&str; 11] = [
    "type",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "const",
    "default",
    "anyOf",
    "oneOf",
];

/// Adds to `faults` whatever is wrong with the root schema called `name`.
pub(super) fn lint(name: &str, root: &Value, faults: &mut Vec<String>) {
    if root["type"] != "object" || root.get("anyOf").or(root.get("oneOf")).is_some() {
        faults.push(format!("{name} must be one object; wrap a list or an enum in a struct"));
    }
    walk(name, root, faults);
}

fn walk(place: &str, schema: &Value, faults: &mut Vec<String>) {
    let options = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
    if options.is_none() && !schema["type"].is_string() {
        faults.push(format!("{place} must have exactly one type"));
    }
    let keys = schema.as_object().into_iter().flat_map(|keys| keys.keys());
    faults.extend(
        keys.filter(|key| !KEYWORDS.contains(&key.as_str()))
            .map(|key| format!("{place} must not use `{key}`")),
    );

    options.into_iter().flatten().for_each(|option| walk(place, option, faults));
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        walk(&format!("{place}.{key}"), property, faults);
    }
    if schema["type"] == "array" {
        walk(&format!("{place}[]"), &schema["items"], faults);
    }
}

#[test]
fn each_rule_can_be_broken() {
    use serde_json::json;

    let with = |property| json!({"type": "object", "properties": {"a": property}});
    for schema in [
        json!({"type": "array", "items": {"type": "string"}}),
        json!({"type": "object", "anyOf": []}),
        with(json!(true)),
        with(json!({"type": ["string", "null"]})),
        with(json!({"type": "array"})),
        with(json!({"type": "object", "$ref": "#"})),
    ] {
        let mut faults = Vec::new();
        lint("output", &schema, &mut faults);
        assert_eq!(faults.len(), 1, "{schema}");
    }
}
