//! The extension's types for commands are generated from their schemas.

use crate::support::repository;
use expect_test::expect_file;
use schemars::generate::SchemaSettings;
use serde_json::Value;

const HEADER: &str =
    "// Generated from the code. To rewrite it: UPDATE_EXPECT=1 cargo test typescript\n";

/// The commands that the extension calls.
const USED: &str = "analyze_loops delete_model explain_variable inspect_model list_models list_templates load_template \
    move_shape query redo render_diagram save_model simulate undo update_aux validate_model";

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn typescript(schema: &Value, indent: &str) -> String {
    let union = |options: Vec<String>| options.join(" | ");
    if let Some(reference) = schema["$ref"].as_str() {
        return reference.trim_start_matches("#/$defs/").into();
    } else if let Some(constant) = schema.get("const") {
        return constant.to_string();
    } else if schema["enum"].is_array() {
        return union(list(&schema["enum"]).iter().map(Value::to_string).collect());
    }
    let kinds = match &schema["type"] {
        Value::String(_) => std::slice::from_ref(&schema["type"]),
        kinds => list(kinds),
    };
    let kinds =
        union(kinds.iter().map(|kind| of_kind(schema, kind.as_str().unwrap(), indent)).collect());
    let variants = list(&schema["oneOf"]).iter().chain(list(&schema["anyOf"]));
    let variants = union(variants.map(|variant| variant_of(variant, indent)).collect());
    match (kinds.is_empty(), variants.is_empty()) {
        (true, true) => "unknown".into(),
        (false, true) => kinds,
        (true, false) => variants,
        (false, false) => format!("{kinds} & ({variants})"),
    }
}

/// A tagged variant has its tag beside a reference to the rest.
fn variant_of(schema: &Value, indent: &str) -> String {
    match schema["$ref"].is_string() && schema["properties"].is_object() {
        true => format!("({} & {})", typescript(schema, indent), object(schema, indent)),
        false => typescript(schema, indent),
    }
}

fn of_kind(schema: &Value, kind: &str, indent: &str) -> String {
    match kind {
        "integer" => "number".into(),
        "array" => format!("Array<{}>", typescript(&schema["items"], indent)),
        "object" if schema["properties"].is_object() => object(schema, indent),
        "object" => {
            format!("Record<string, {}>", typescript(&schema["additionalProperties"], indent))
        }
        _ => kind.into(),
    }
}

fn object(schema: &Value, indent: &str) -> String {
    let inner = format!("{indent}  ");
    let mut text = String::from("{\n");
    for (name, property) in schema["properties"].as_object().unwrap() {
        let is_required = list(&schema["required"]).iter().any(|required| required == name);
        let mark = if is_required { "" } else { "?" };
        text += &format!("{inner}{name}{mark}: {};\n", typescript(property, &inner));
    }
    text + indent + "}"
}

#[test]
fn the_extension_has_the_current_types() {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut arguments = String::new();
    let mut results = String::new();
    for name in USED.split_whitespace() {
        let command = stockflow_commands::find(name).unwrap();
        arguments += &format!("  {name}: {};\n", typescript(&command.input_schema().into(), "  "));
        results += &format!(
            "  {name}: {};\n",
            typescript((command.output)(&mut generator).as_value(), "  ")
        );
    }
    let mut text = format!(
        "{HEADER}\nexport interface Arguments {{\n{arguments}}}\n\nexport interface Results {{\n{results}}}\n"
    );
    for (name, schema) in generator.definitions() {
        text += &format!("\nexport type {name} = {};\n", typescript(schema, ""));
    }
    expect_file![repository().join("ide-ext/src/commands.generated.ts")].assert_eq(&text);
}
