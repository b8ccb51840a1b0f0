//! What a balancer and a monitor ask.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse as _, Response};
use serde_json::{Value, json};

use crate::service::Shared;
use crate::{answer, metrics};

/// These are asked for by address or by any internal name, and while the service is full.
pub(crate) fn is_probe(path: &str) -> bool {
    matches!(path, "/healthz" | "/health" | "/readyz" | "/metrics")
}

pub(crate) async fn health() -> Response {
    report(StatusCode::OK, json!({"status": "ok"}))
}

/// A failed server has probably failed on every replica, so it takes none out of service.
pub(crate) async fn readiness(State(shared): State<Arc<Shared>>) -> Response {
    let status = shared.gateway.status();
    let count = |word| status.servers().iter().filter(|server| server.word() == word).count();
    let (code, word) = match () {
        () if *shared.draining.borrow() => (StatusCode::SERVICE_UNAVAILABLE, "draining"),
        () if status.problem().is_some() => (StatusCode::SERVICE_UNAVAILABLE, "misconfigured"),
        () if count("failed") > 0 => (StatusCode::OK, "degraded"),
        () => (StatusCode::OK, "ready"),
    };
    let servers = ["ready", "starting", "idle", "failed"].map(|word| (word, count(word)));
    report(code, json!({"status": word, "servers": Value::from_iter(servers)}))
}

pub(crate) async fn metrics(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    if shared.gateway.settings().http.protect_metrics
        && let Err(challenge) = shared.identify(&headers).await
    {
        return challenge;
    }
    let format = [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")];
    (format, metrics::page(&shared)).into_response()
}

fn report(status: StatusCode, body: Value) -> Response {
    answer::json(status, body.to_string().into())
}
