//! Changing one member of a JSON object, and keeping the bytes of the rest.

use gateway_proxy::wire::{Json, ObjectBuilder, Raw};

/// `object` with `value` as its member `key`, or without that member.
pub(crate) fn with_member(object: Raw<'_>, key: &str, value: Option<Raw<'_>>) -> Json {
    let mut edited = ObjectBuilder::with_capacity(object.as_str().len() + 64);
    let mut value = value;
    for member in object.object().unwrap_or_default().members() {
        if !member.is(key) {
            edited.member(member);
        } else if let Some(value) = value.take() {
            edited.raw(key, value);
        }
    }
    if let Some(value) = value {
        edited.raw(key, value);
    }
    edited.build()
}

pub(crate) fn with_text(object: Raw<'_>, key: &str, text: &str) -> Json {
    with_member(object, key, Some(Json::from(serde_json::Value::from(text)).raw()))
}

/// `object` with `text` at the end of `path`, if there is something there now.
pub(crate) fn with_text_at(object: Raw<'_>, path: &[&str], text: &str) -> Option<Json> {
    let (key, rest) = path.split_first()?;
    let inner = object.get(key)?;
    Some(match rest {
        [] => with_text(object, key, text),
        _ => with_member(object, key, Some(with_text_at(inner, rest, text)?.raw())),
    })
}

pub(crate) fn text_of(object: Raw<'_>, key: &str) -> Option<String> {
    object.get(key)?.string().map(Into::into)
}
