//! W3C trace context, carried from headers into `_meta`, where servers and the audit log find it.

use axum::http::HeaderMap;
use gateway_core::TraceParent;
use gateway_core::proxy::wire::{Json, ObjectBuilder};

use super::agreement::Params;
use super::extend::with_meta;
use super::headers::Headers;

/// The sizes that the two W3C recommendations ask every hop to pass on. Longer values are dropped.
const MAX_TRACESTATE: usize = 512;
const MAX_BAGGAGE: usize = 8192;

pub(super) fn carry(headers: &Headers<'_>, map: &HeaderMap, params: Option<Json>) -> Option<Json> {
    let parent = headers.traceparent.filter(|parent| TraceParent::parse(parent).is_some());
    if parent.is_none() && !headers.has_baggage {
        return params;
    }
    let list = |name, limit| {
        let parts: Vec<_> = map.get_all(name).iter().filter_map(|v| v.to_str().ok()).collect();
        Some(parts.join(",")).filter(|list| (1..=limit).contains(&list.len()))
    };
    let mut context = ObjectBuilder::default();
    // A state belongs to its parent, so the header's must not join a parent in the body.
    if let Some(parent) = parent
        && Params::read(params.as_ref()).meta.get("traceparent").is_none()
    {
        context.string("traceparent", parent);
        if let Some(state) = list("tracestate", MAX_TRACESTATE) {
            context.string("tracestate", &state);
        }
    }
    if let Some(baggage) = list("baggage", MAX_BAGGAGE) {
        context.string("baggage", &baggage);
    }
    if context.is_empty() {
        return params;
    }
    Some(with_meta(params.unwrap_or(Json::empty_object()), &context.build()))
}
