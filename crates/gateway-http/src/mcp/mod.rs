//! Streamable HTTP, in both eras.
//!
//! ```text
//! identify → read the body → complete a handwritten request → compare headers and body
//!   → find the session → gateway → JSON, or a stream
//! ```

mod agreement;
mod batch;
pub(crate) mod body;
mod exchange;
mod extend;
mod headers;
mod legacy;
mod outlet;
mod request;
mod sessions;
mod shim;
mod standing;
mod trace;

use std::sync::Arc;
use std::time::Duration;

use axum::http::header::ALLOW;
use axum::http::{HeaderMap, Method, Request, StatusCode};
use axum::response::{IntoResponse as _, Response};
use bytes::Bytes;
use gateway_core::proxy::wire::{Fault, Malformed, Message};
use gateway_core::{ServeOptions, Session};
use http_body::Body;

pub(crate) use self::body::Budget;
pub(crate) use self::exchange::MAX_DETACHED;
use self::headers::Headers;
pub(crate) use self::sessions::Sessions;
use self::sessions::{Kept, Owner};
use crate::answer::{INVALID_REQUEST, PARSE_ERROR, Refusal};
use crate::metrics::MethodLabel;
use crate::service::Shared;

/// An authenticated request to the endpoint, apart from its body.
struct Visit<'a> {
    shared: &'a Arc<Shared>,
    owner: Owner,
    map: &'a HeaderMap,
    headers: Headers<'a>,
    list_ttl: Duration,
}

/// `server` is the `NAME` of `/mcp/NAME`.
pub(crate) async fn handle(
    shared: &Arc<Shared>,
    server: Option<String>,
    request: Request<impl Body<Data = Bytes>>,
) -> Response {
    let (parts, body) = request.into_parts();
    let map = &parts.headers;
    let headers = Headers::read(map);
    let mut label = MethodLabel::of(headers.method.unwrap_or(parts.method.as_str()));
    let response = match shared.identify(map).await {
        Err(challenge) => challenge,
        Ok(caller) => {
            let (limit, list_ttl) = {
                let settings = shared.gateway.settings();
                (settings.max_message_bytes, settings.http.list_ttl)
            };
            let visit = Visit { shared, owner: Owner { caller, server }, map, headers, list_ttl };
            match parts.method {
                Method::POST => visit.post(body, limit, &mut label).await,
                Method::GET => visit.listen().into_response(),
                Method::DELETE => visit.end_session().into_response(),
                _ => not_allowed("Send MCP messages by POST."),
            }
        }
    };
    shared.traffic.count(label, response.status());
    response
}

impl Visit<'_> {
    async fn post(
        &self,
        body: impl Body<Data = Bytes>,
        limit: usize,
        label: &mut MethodLabel,
    ) -> Response {
        let read = body::read(body, limit, &self.shared.bodies).await;
        let (bytes, held) = match read.and_then(|(bytes, held)| Ok((self.accept(bytes)?, held))) {
            Ok(accepted) => accepted,
            Err(refusal) => return refusal.into_response(),
        };
        match Message::parse(bytes) {
            Ok(Message::Request { id, method, params }) => {
                *label = MethodLabel::of(&method);
                self.request(id, method, params, held).await
            }
            Ok(Message::Batch(items)) => match self.batch(items, held) {
                Ok(Some(exchange)) => exchange.respond().await,
                Ok(None) => StatusCode::ACCEPTED.into_response(),
                Err(refusal) => refusal.into_response(),
            },
            Ok(message) => {
                if let Message::Notification { method, .. } = &message {
                    *label = MethodLabel::of(method);
                }
                let delivered = self.kept().and_then(|kept| self.deliver(kept.as_deref(), message));
                delivered.map(|()| StatusCode::ACCEPTED).into_response()
            }
            Err(malformed) => refusal_of(&malformed).of(malformed.id),
        }
    }

    /// The message in `body`, if the media types allow for one.
    fn accept(&self, body: Bytes) -> Result<Bytes, Refusal> {
        if self.headers.is_handwritten() {
            shim::complete(&self.headers, body)
        } else if !self.headers.sends_json {
            let message = "Send Content-Type: application/json, or name the method in Mcp-Method.";
            Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message))
        } else if !self.headers.accept.json() {
            Err(not_acceptable())
        } else {
            Ok(body)
        }
    }

    /// A session that only this request knows of.
    fn fresh_session(&self) -> Session {
        let mut options = ServeOptions::default();
        (options.caller, options.server) = (self.owner.caller.clone(), self.owner.server.clone());
        (options.debug, options.list_ttl) = (self.shared.debug, Some(self.list_ttl));
        self.shared.gateway.session(options)
    }

    /// The session that `Mcp-Session-Id` names, if this replica can read the id.
    fn kept(&self) -> Result<Option<Arc<Kept>>, Refusal> {
        let Shared { sessions, gateway, .. } = &**self.shared;
        let find = |id| sessions.find(gateway, &self.owner, id, || self.fresh_session());
        self.headers.session.map_or(Ok(None), find)
    }
}

fn refusal_of(malformed: &Malformed) -> Refusal {
    let code =
        if matches!(malformed.fault, Fault::Syntax(_)) { PARSE_ERROR } else { INVALID_REQUEST };
    Refusal::bad_request(code, &format!("The body is {}.", malformed.fault))
}

fn not_acceptable() -> Refusal {
    Refusal::new(StatusCode::NOT_ACCEPTABLE, "Send Accept: application/json, text/event-stream.")
}

fn not_allowed(message: &str) -> Response {
    ([(ALLOW, "POST")], Refusal::new(StatusCode::METHOD_NOT_ALLOWED, message)).into_response()
}
