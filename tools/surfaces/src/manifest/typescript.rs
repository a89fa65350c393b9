//! The manifest as a TypeScript declaration file.

use heck::ToUpperCamelCase;
use serde_json::Value;

use super::Entry;

pub(super) fn declarations(program: &str, tools: &[Entry]) -> String {
    let mut text = format!("// The tools of `{program} agent tools`.\n");
    for tool in tools {
        let (name, stem) = (&tool.name, tool.name.to_upper_camel_case());
        let optional = if tool.input.contains_key("required") { "" } else { "?" };
        let [input, output] =
            [&tool.input, &tool.output].map(|schema| type_of(&schema.clone().into(), ""));
        text += &format!(
            "\nexport type {stem}Input = {input};\n\nexport type {stem}Output = {output};\n\n"
        );
        text += &comment(&format!("{} Access: {}.", tool.description, tool.class.name()), "");
        text += &format!(
            "export declare function {name}(input{optional}: {stem}Input): Promise<{stem}Output>;\n"
        );
    }
    text
}

fn type_of(schema: &Value, indent: &str) -> String {
    let union = |options: Vec<String>| options.join(" | ");
    if let Some(options) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return union(options.iter().map(|option| type_of(option, indent)).collect());
    }
    if let Some(choices) = schema["enum"].as_array() {
        return union(choices.iter().map(Value::to_string).collect());
    }
    match schema["type"].as_str() {
        _ if !schema["const"].is_null() => schema["const"].to_string(),
        Some("object") => object(schema, indent),
        Some("array") => format!("Array<{}>", type_of(&schema["items"], indent)),
        Some("integer") => "number".to_owned(),
        Some(simple) => simple.to_owned(),
        None => "unknown".to_owned(),
    }
}

fn object(schema: &Value, indent: &str) -> String {
    let Some(properties) =
        schema["properties"].as_object().filter(|properties| !properties.is_empty())
    else {
        let rest = &schema["additionalProperties"];
        return format!(
            "Record<string, {}>",
            if *rest == false { "never".to_owned() } else { type_of(rest, indent) }
        );
    };
    let (inner, mut text) = (format!("{indent}  "), "{\n".to_owned());
    for (key, property) in properties {
        let required = schema["required"]
            .as_array()
            .is_some_and(|required| required.iter().any(|name| name == key));
        let plain = key.starts_with(char::is_alphabetic) && key.chars().all(char::is_alphanumeric);
        let key = if plain { key.clone() } else { Value::from(key.as_str()).to_string() };
        text.extend(
            property["description"].as_str().map(|description| comment(description, &inner)),
        );
        text += &format!(
            "{inner}{key}{}: {};\n",
            if required { "" } else { "?" },
            type_of(property, &inner)
        );
    }
    text + indent + "}"
}

fn comment(text: &str, indent: &str) -> String {
    format!("{indent}/** {} */\n", text.replace("*/", "*\\/").replace('\n', " "))
}

#[test]
fn help_cannot_end_its_comment() {
    assert_eq!(comment("like ~/src/*/x\nor y", ""), "/** like ~/src/*\\/x or y */\n");
}
