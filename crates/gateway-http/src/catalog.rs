//! The caller's tools by plain `GET`, at `/catalog`.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, ETAG, IF_NONE_MATCH, VARY};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse as _, Response};
use bytes::Bytes;
use gateway_core::ErrorCode;

use crate::answer;
use crate::service::Shared;

pub(crate) async fn callers_tools(
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
) -> Response {
    let caller = match shared.identify(&headers).await {
        Ok(caller) => caller,
        Err(challenge) => return challenge,
    };
    let catalog = match shared.gateway.list(&caller).await {
        Ok(catalog) => catalog,
        Err(error) => {
            let status = match error.code() {
                ErrorCode::ConfigInvalid | ErrorCode::AuditUnavailable => {
                    StatusCode::SERVICE_UNAVAILABLE
                }
                _ => StatusCode::FORBIDDEN,
            };
            return answer::json(status, Bytes::from(error.to_json()).into());
        }
    };
    // The version is plain ASCII, so this is a JSON string too.
    let tag = format!("\"{}\"", catalog.version());
    let response = if is_held(&headers, &tag) {
        StatusCode::NOT_MODIFIED.into_response()
    } else {
        let head = [r#"{"catalogVersion":"#, &tag, r#","tools":"#];
        answer::json(StatusCode::OK, answer::enclosed(head, catalog.tools().clone().into()))
    };
    let caching = [(ETAG, &*tag), (CACHE_CONTROL, "private, no-cache"), (VARY, "Authorization")];
    // In a header, so that a 304 renews it too.
    let ttl = shared.gateway.settings().http.list_ttl.as_millis().to_string();
    (caching, [("catalog-ttl-ms", ttl)], response).into_response()
}

/// A proxy that compresses the body makes the tag a weak one.
fn is_held(headers: &HeaderMap, tag: &str) -> bool {
    let lists = headers.get_all(IF_NONE_MATCH).iter().filter_map(|list| list.to_str().ok());
    let mut held = lists.flat_map(|list| list.split(',')).map(str::trim);
    held.any(|held| held == "*" || held.trim_start_matches("W/") == tag)
}
