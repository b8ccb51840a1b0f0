//! The page at `/admin`, and the routes under it.

mod access;
mod approvals;
mod canary;
mod flows;
mod page;
mod reload;
mod state;

use std::sync::Arc;

use axum::extract::Request;
use axum::http::header::{CACHE_CONTROL, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse as _, Response};
use axum::{Router, body::Body};
use bytes::Bytes;
use gateway_core::{Caller, Error, ErrorCode};
use serde::de::DeserializeOwned;

use crate::answer::{self, Refusal};
use crate::auth::ADMIN_SCOPE;
use crate::mcp::body;
use crate::service::Shared;

const MAX_BODY_BYTES: usize = 16 * 1024;

/// Either way, what is sent.
type Answer = Result<Response, Response>;

pub(crate) fn routes() -> Router<Arc<Shared>> {
    page::routes()
        .merge(state::routes())
        .merge(access::routes())
        .merge(approvals::routes())
        .merge(canary::routes())
        .merge(flows::routes())
        .merge(reload::routes())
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

    /// Who asks for a change.
    async fn changer(&self, headers: &HeaderMap) -> Result<Caller, Response> {
        self.administrator(headers).await?.ok_or_else(|| {
            let message = "Without authentication /admin is read-only. Use the command line, or \
                           a token with the scope `admin`.";
            Refusal::new(StatusCode::FORBIDDEN, message).into_response()
        })
    }

    /// The same, with what the change is.
    async fn order<T: DeserializeOwned>(&self, request: Request) -> Result<(Caller, T), Response> {
        let (head, content) = request.into_parts();
        let caller = self.changer(&head.headers).await?;
        let content = body::read(content, MAX_BODY_BYTES, &self.bodies).await;
        let (content, _) = content.map_err(Refusal::into_response)?;
        Ok((caller, serde_json::from_slice(&content).map_err(|why| unusable(&why))?))
    }
}

fn fresh(body: impl Into<Body>) -> Response {
    ([(CACHE_CONTROL, "no-store")], answer::json(StatusCode::OK, body.into())).into_response()
}

fn unusable(why: &dyn std::fmt::Display) -> Response {
    Refusal::new(StatusCode::BAD_REQUEST, &format!("The body cannot be used: {why}."))
        .into_response()
}

fn failure(error: Error) -> Response {
    let status = match error.code() {
        ErrorCode::StoreUnavailable | ErrorCode::AuditUnavailable | ErrorCode::ConfigInvalid => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        ErrorCode::ApprovalRequired => StatusCode::ACCEPTED,
        ErrorCode::DeniedByPolicy | ErrorCode::InsufficientScope | ErrorCode::ApprovalDenied => {
            StatusCode::FORBIDDEN
        }
        ErrorCode::NotFound | ErrorCode::ToolNotFound | ErrorCode::ServerUnavailable => {
            StatusCode::NOT_FOUND
        }
        ErrorCode::RateLimited | ErrorCode::BulkheadFull => StatusCode::TOO_MANY_REQUESTS,
        ErrorCode::FlowFailed => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorCode::Timeout => StatusCode::GATEWAY_TIMEOUT,
        _ => StatusCode::BAD_REQUEST,
    };
    answer::json(status, Bytes::from(error.to_json()).into())
}
