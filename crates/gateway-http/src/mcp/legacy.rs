//! What only a client with a session does: `GET`, `DELETE`, notifications and answers.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::StatusCode;
use axum::response::{IntoResponse as _, Response};
use gateway_core::proxy::wire::{Message, Reply};
use tokio::sync::oneshot;

use super::exchange::Exchange;
use super::outlet::Outlet;
use super::sessions::Kept;
use super::{Visit, agreement, not_acceptable, not_allowed};
use crate::answer::{INVALID_REQUEST, Refusal};

const STICKY: &str = "Behind a balancer, send each session to one replica, or use MCP 2026-07-28.";

impl Visit<'_> {
    /// The stream of what belongs to no request. A second one replaces the first, which has
    /// usually died unnoticed.
    pub(super) fn listen(&self) -> Result<Response, Refusal> {
        self.check_version()?;
        let Some(kept) = self.kept()? else {
            return Ok(not_allowed(
                "Send MCP messages by POST. GET is for a session that this replica can read: one \
                 that the same caller began, under the same MRTR_SECRET.",
            ));
        };
        if !self.headers.accept.events() {
            return Err(not_acceptable());
        }
        let (current, replaced) = oneshot::channel();
        *kept.stream.lock() = Some(current);
        kept.at_home.store(true, Relaxed);
        let (outlet, standing) = (Arc::new(Outlet::new(true)), self.standing());
        let channel = outlet.clone();
        let work = Box::pin(async move {
            tokio::select! {
                biased;
                _ = replaced => {}
                () = kept.session.announce(channel) => {}
                () = standing.ended() => {}
            }
            None
        });
        Ok(Exchange::new(self.shared, outlet, work).stream())
    }

    pub(super) fn end_session(&self) -> Result<Response, Refusal> {
        self.check_version()?;
        let Some(id) = self.headers.session else {
            return Ok(not_allowed("DELETE ends a session, and needs its Mcp-Session-Id."));
        };
        self.kept()?
            .ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "No such session is here."))?;
        self.shared.sessions.end(id);
        Ok(StatusCode::OK.into_response())
    }

    /// Passes on a notification, or the client's answer to a request of ours.
    pub(super) fn deliver(&self, kept: Option<&Kept>, message: Message) -> Result<(), Refusal> {
        self.check_version()?;
        match message {
            Message::Notification { method, params } => {
                agreement::compare("Mcp-Method", self.headers.method, Some(&method), false)?;
                if let Some(kept) = kept {
                    kept.session.notify(&method, params);
                }
            }
            Message::Response { id: Some(id), reply } => {
                let was_awaited = kept.is_some_and(|kept| kept.session.respond(&id, reply));
                if !was_awaited {
                    let message = format!(
                        "No request waits for this answer here: it has ended, or another replica \
                         sent it. {STICKY}"
                    );
                    return Err(Refusal::new(StatusCode::BAD_REQUEST, &message));
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn check_version(&self) -> Result<(), Refusal> {
        if let Some(header) = self.headers.garbled {
            return Err(agreement::garbled(header));
        }
        self.headers.version.map(agreement::revision).transpose().map(drop)
    }
}

/// Refuses a subscription whose events this replica could not deliver.
pub(super) fn check_memory(method: &str, kept: Option<&Kept>) -> Result<(), Refusal> {
    let subscribes = matches!(method, "resources/subscribe" | "resources/unsubscribe");
    if !subscribes || kept.is_some_and(|kept| kept.at_home.load(Relaxed)) {
        return Ok(());
    }
    let message = format!(
        "{method} needs a session, on the replica that began it or has its GET stream. {STICKY}"
    );
    Err(Refusal { status: StatusCode::OK, reply: Reply::error(INVALID_REQUEST, &message) })
}
