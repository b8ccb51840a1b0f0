//! JSON Schemas in the subset that every model provider accepts.
//!
//! One tool with a `$ref` or a type array makes some providers reject the whole request.

use rmcp::model::JsonObject;
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::Value;

const PORTABLE_KEYWORDS: [&str; 8] =
    ["type", "description", "properties", "required", "items", "enum", "minimum", "maximum"];

pub(super) fn input<T: JsonSchema>() -> JsonObject {
    generate::<T>(SchemaSettings::draft2020_12().for_deserialize())
}

/// Optional fields of `T` must be skipped when absent: the schema does not allow `null`.
pub(super) fn output<T: JsonSchema>() -> JsonObject {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> JsonObject {
    let schema = settings
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(make_portable))
        .into_generator()
        .into_root_schema_for::<T>();
    let mut object = schema.as_object().cloned().unwrap_or_default();
    object.retain(|keyword, _| keyword != "$schema" && keyword != "description");
    object
}

fn make_portable(schema: &mut Schema) {
    let Some(object) = schema.as_object_mut() else { return };
    object.retain(|keyword, _| PORTABLE_KEYWORDS.contains(&keyword.as_str()));
    // `Option<T>` comes as `[T, "null"]`, but absence from `required` already says "optional".
    if let Some(Value::Array(types)) = object.get("type")
        && let Some(plain) = types.iter().find(|name| *name != "null").cloned()
    {
        object.insert("type".to_owned(), plain);
    }
}
