//! The routes under `/admin`.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse as _, Response};
use axum::routing::{get, post};
use axum::{Router, body::Body};
use bytes::Bytes;
use gateway_core::{Caller, Error, ErrorCode, Gateway, ToolVersion};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::answer::{self, Refusal};
use crate::auth::ADMIN_SCOPE;
use crate::mcp::body;
use crate::service::Shared;

const MAX_BODY_BYTES: usize = 16 * 1024;

/// Either way, what is sent.
type Answer = Result<Response, Response>;

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/admin/tools", get(tools))
        .route("/admin/resilience", get(resilience))
        .route("/admin/canary", get(rollouts))
        .route("/admin/canary/register", post(register))
        .route("/admin/canary/promote", post(promote))
        .route("/admin/canary/rollback", post(rollback))
        .route("/admin/canary/reset", post(reset))
}

impl Shared {
    /// `None` where there is no authentication.
    async fn administrator(&self, headers: &HeaderMap) -> Result<Option<Caller>, Response> {
        let caller = self.identify(headers).await?;
        if !self.auth.is_enabled(&self.gateway.settings()) {
            return Ok(None);
        }
        if caller.has_scope(ADMIN_SCOPE) {
            return Ok(Some(caller));
        }
        let metadata = self.metadata_url(headers);
        let challenge = self.insufficient_scope(metadata.as_deref(), &[ADMIN_SCOPE.into()]);
        let refusal = Refusal::new(StatusCode::FORBIDDEN, "This needs the scope `admin`.");
        Err(([(WWW_AUTHENTICATE, challenge)], refusal).into_response())
    }

    /// Who asks for a change, and what.
    async fn order<T: DeserializeOwned>(&self, request: Request) -> Result<(Caller, T), Response> {
        let refusal = |status, message: &str| Refusal::new(status, message).into_response();
        let (head, content) = request.into_parts();
        let caller = self.administrator(&head.headers).await?.ok_or_else(|| {
            let message = "Without authentication /admin is read-only. Use the command line, or \
                           a token with the scope `admin`.";
            refusal(StatusCode::FORBIDDEN, message)
        })?;
        let content = body::read(content, MAX_BODY_BYTES, &self.bodies).await;
        let (content, _) = content.map_err(Refusal::into_response)?;
        let order = serde_json::from_slice(&content).map_err(|why| {
            refusal(StatusCode::BAD_REQUEST, &format!("The body cannot be used: {why}."))
        })?;
        Ok((caller, order))
    }
}

fn fresh(body: impl Into<Body>) -> Response {
    ([(CACHE_CONTROL, "no-store")], answer::json(StatusCode::OK, body.into())).into_response()
}

async fn tools(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Answer {
    shared.administrator(&headers).await?;
    Ok(fresh(answer::enclosed([r#"{"tools":"#, "", ""], shared.gateway.all_tools().into())))
}

async fn resilience(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Answer {
    shared.administrator(&headers).await?;
    Ok(fresh(Bytes::from(shared.gateway.health().to_json())))
}

async fn rollouts(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Answer {
    shared.administrator(&headers).await?;
    after(&shared.gateway, Ok(())).await
}

/// The routing once a change has been made, or why it was not.
async fn after(gateway: &Gateway, change: Result<(), Error>) -> Answer {
    change.map_err(|error| {
        let status = match error.code() {
            ErrorCode::StoreUnavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_REQUEST,
        };
        answer::json(status, Bytes::from(error.to_json()).into())
    })?;
    Ok(fresh(json!({"canary": gateway.rollouts().await}).to_string()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Registration {
    server: String,
    tool: String,
    version: String,
    to_server: Option<String>,
    to_tool: Option<String>,
    #[serde(default)]
    weight: u8,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Promotion {
    server: String,
    tool: String,
    version: String,
    weight: Option<u8>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    server: String,
    tool: String,
}

async fn register(State(shared): State<Arc<Shared>>, request: Request) -> Answer {
    let (by, Registration { server, tool, version, to_server, to_tool, weight }) =
        shared.order(request).await?;
    let (to_server, to_tool) =
        (to_server.as_ref().unwrap_or(&server), to_tool.as_ref().unwrap_or(&tool));
    let version = ToolVersion::new(&version, to_server, to_tool, weight);
    after(&shared.gateway, shared.gateway.register_version(&by, &server, &tool, version).await)
        .await
}

async fn promote(State(shared): State<Arc<Shared>>, request: Request) -> Answer {
    let (by, Promotion { server, tool, version, weight }) = shared.order(request).await?;
    let change = shared.gateway.promote(&by, &server, &tool, &version, weight.unwrap_or(100));
    after(&shared.gateway, change.await).await
}

async fn rollback(State(shared): State<Arc<Shared>>, request: Request) -> Answer {
    let (by, Named { server, tool }) = shared.order(request).await?;
    after(&shared.gateway, shared.gateway.rollback(&by, &server, &tool).await).await
}

async fn reset(State(shared): State<Arc<Shared>>, request: Request) -> Answer {
    let (by, Named { server, tool }) = shared.order(request).await?;
    after(&shared.gateway, shared.gateway.reset_versions(&by, &server, &tool).await).await
}
