//! JSON Schemas that the strictest clients accept: object roots, one type a field, no references.

use dot_tree::{JobAnswer, Leaf};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::{Input, Object, inputs};

pub(crate) fn input(leaf: &Leaf) -> Object {
    let inputs = inputs(leaf);
    let required: Vec<&str> =
        inputs.iter().filter(|input| input.required).map(|input| input.key.as_str()).collect();
    object(inputs.iter().map(|input| (input.key.clone(), property(input))).collect(), &required)
}

/// The schema of an object with these properties and no others.
pub(crate) fn object(properties: Object, required: &[&str]) -> Object {
    let required = (!required.is_empty()).then(|| ("required", json!(required)));
    let keys =
        [("type", json!("object")), ("properties", properties.into())].into_iter().chain(required);
    keys.chain([("additionalProperties", json!(false))])
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

fn property(input: &Input) -> Value {
    let mut schema = json!({"type": input.value_type.name()});
    if !input.choices.is_empty() {
        schema["enum"] = json!(input.choices);
    }
    if input.variadic {
        schema = json!({"type": "array", "items": schema});
    } else if let Some(default) = &input.default {
        schema["default"] = input.value_type.read(default);
    }
    schema["description"] = json!(input.help);
    schema
}

pub(crate) fn output(leaf: &Leaf) -> Object {
    portable(leaf.output_schema)
}

/// What a command answers where long ones start jobs: a `job`, or with `check` its own answer.
pub(crate) fn output_or_job(leaf: &Leaf) -> Object {
    let mut schema = output(leaf);
    if leaf.long {
        schema.shift_remove("required");
        let job = Value::from(portable(JobAnswer::json_schema))["properties"]["job"].take();
        schema.entry("properties").or_insert(json!({}))["job"] = job;
    }
    schema
}

fn portable(generate: fn(&mut SchemaGenerator) -> Schema) -> Object {
    let settings = SchemaSettings::draft07()
        .for_serialize()
        .with(|settings| settings.inline_subschemas = true);
    let mut schema = generate(&mut settings.into_generator()).to_value();
    simplify(&mut schema);
    if let Value::Object(root) = schema { root } else { Object::new() }
}

fn simplify(schema: &mut Value) {
    let Value::Object(keys) = schema else { return *schema = json!({}) };
    keys.retain(|key, value| match key.as_str() {
        "format" | "minimum" | "maximum" | "default" => false,
        "additionalProperties" => value.is_object(),
        _ => true,
    });
    for (key, value) in keys.iter_mut() {
        match (key.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(simplify),
            ("anyOf" | "oneOf", Value::Array(options)) => options.iter_mut().for_each(simplify),
            ("items" | "additionalProperties", inner) => simplify(inner),
            _ => {}
        }
    }
    // schemars writes an `Option` as a list of two types.
    if let Some(Value::Array(types)) = keys.get("type").cloned() {
        let description = keys.shift_remove("description");
        keys.insert(
            "type".to_owned(),
            types.into_iter().find(|name| name != "null").unwrap_or_default(),
        );
        if let Some(Value::Array(choices)) = keys.get_mut("enum") {
            choices.retain(|choice| !choice.is_null());
        }
        *schema = json!({"anyOf": [schema.take(), {"type": "null"}]});
        description.into_iter().for_each(|description| schema["description"] = description);
    }
}
