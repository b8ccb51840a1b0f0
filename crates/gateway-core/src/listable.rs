//! Mending a definition over which a strict client would reject its whole list.
//!
//! On a list of many servers' tools, that would let one sloppy server hide all the others.

use gateway_proxy::wire::{Json, Object, ObjectBuilder, Raw};

/// What becomes of one member of an object.
enum Fate {
    Keep,
    Drop,
    Replace(Json),
}

impl Fate {
    fn keep_if(valid: bool) -> Self {
        if valid { Self::Keep } else { Self::Drop }
    }

    fn of(change: Option<Json>) -> Self {
        change.map_or(Self::Keep, Self::Replace)
    }
}

/// `definition` without optional fields of the wrong type, and with an object's `inputSchema`.
/// One that is in order keeps its bytes. `Tool::parse` has filled in a missing `inputSchema`.
pub(crate) fn listable(definition: Json) -> Json {
    let fields = definition.raw().object().unwrap_or_default();
    let mended = edited(&fields, None, |key, value| match key {
        "description" | "title" => Fate::keep_if(value.is_string()),
        "icons" => Fate::keep_if(value.is_array()),
        "inputSchema" | "outputSchema" | "annotations" | "execution" | "_meta"
            if !value.is_object() =>
        {
            Fate::Drop
        }
        "inputSchema" => Fate::of(schema(value, true)),
        "outputSchema" => Fate::of(schema(value, false)),
        "annotations" => Fate::of(annotations(value)),
        _ => Fate::Keep,
    });
    mended.unwrap_or(definition)
}

/// This and the functions below return `None` for what stays as it is.
fn schema(schema: Raw<'_>, of_object: bool) -> Option<Json> {
    let fields = schema.object()?;
    let kind = fields.get("type").and_then(Raw::string);
    let retype = of_object && kind.as_deref() != Some("object");
    edited(&fields, retype.then(|| ("type", "object".into())), |key, value| match key {
        "type" => Fate::keep_if(!retype),
        "required" => Fate::keep_if(value.is_array()),
        "properties" if value.is_object() => Fate::of(properties(value)),
        "properties" => Fate::Drop,
        _ => Fate::Keep,
    })
}

/// `true` and `false` are schemas, but not to every client. These objects mean the same.
fn properties(properties: Raw<'_>) -> Option<Json> {
    edited(&properties.object()?, None, |_, schema| match schema.bool() {
        _ if schema.is_object() => Fate::Keep,
        Some(false) => Fate::Replace(serde_json::json!({"not": {}}).into()),
        _ => Fate::Replace(Json::empty_object()),
    })
}

fn annotations(annotations: Raw<'_>) -> Option<Json> {
    edited(&annotations.object()?, None, |key, value| match key {
        "title" => Fate::keep_if(value.is_string()),
        "readOnlyHint" | "destructiveHint" | "idempotentHint" | "openWorldHint" => {
            Fate::keep_if(value.bool().is_some())
        }
        _ => Fate::Keep,
    })
}

fn edited(
    fields: &Object<'_>,
    addition: Option<(&str, serde_json::Value)>,
    fate: impl Fn(&str, Raw<'_>) -> Fate,
) -> Option<Json> {
    let members = fields.members().iter();
    let fates: Vec<_> = members.clone().map(|member| fate(&member.key(), member.value())).collect();
    if addition.is_none() && fates.iter().all(|fate| matches!(fate, Fate::Keep)) {
        return None;
    }
    let mut object = ObjectBuilder::default();
    for (member, fate) in members.zip(fates) {
        match fate {
            Fate::Keep => object.member(member),
            Fate::Replace(value) => object.raw(&member.key(), value.raw()),
            Fate::Drop => continue,
        };
    }
    if let Some((key, value)) = addition {
        object.value(key, value);
    }
    Some(object.build())
}
