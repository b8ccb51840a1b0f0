//! Adding to a request's `_meta` without converting the rest.

use gateway_core::proxy::wire::{Json, ObjectBuilder, Raw};

/// `params` with each member of `defaults` that its `_meta` lacks. Malformed `params` are returned
/// as they are, for the gateway to refuse.
pub(super) fn with_meta(params: Json, defaults: &Json) -> Json {
    let Some(fields) = params.raw().object() else {
        return params;
    };
    let mut given = fields.members().iter().filter(|member| member.is("_meta"));
    let meta = match (given.next().map(|member| member.value()), given.next()) {
        (None, _) => None,
        (Some(meta), None) if meta.is_object() || meta.is_null() => Some(meta),
        _ => return params,
    };
    let present = meta.and_then(Raw::object).unwrap_or_default();
    let mut merged = ObjectBuilder::with_capacity(256);
    if let Some(meta) = meta {
        merged.extend(meta);
    }
    for member in defaults.raw().object().unwrap_or_default().members() {
        if present.get(&member.key()).is_none() {
            merged.member(member);
        }
    }
    let size = params.as_str().len() + defaults.as_str().len() + 16;
    let mut whole = ObjectBuilder::with_capacity(size);
    for member in fields.members().iter().filter(|member| !member.is("_meta")) {
        whole.member(member);
    }
    whole.raw("_meta", merged.build().raw()).build()
}
