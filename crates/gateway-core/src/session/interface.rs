//! What a transport gives a session, and what it gets back.

use std::time::Duration;

use gateway_proxy::wire::{Message, Outbox, Reply};

use crate::{Caller, Error};

/// How one client is served.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ServeOptions {
    /// Who the client is.
    pub caller: Caller,
    /// Show this server alone, under its own names, whatever the `surface` setting says.
    pub server: Option<String>,
    /// Offer `get_gateway_status`.
    pub debug: bool,
    /// How long the client may keep a list. With this, lists carry `_meta.catalogVersion` too.
    pub list_ttl: Option<Duration>,
}

/// The way to a client for what is not an answer: progress, logs, events and servers' requests.
pub trait Channel: Send + Sync + 'static {
    /// Queues a message, without waiting. Returns false if it will never be delivered.
    fn send(&self, message: &Message) -> bool;

    /// Whether the client is keeping up. While it is not, progress and logs are dropped.
    fn has_room(&self) -> bool;
}

impl Channel for Outbox {
    fn send(&self, message: &Message) -> bool {
        Self::send(self, message)
    }

    fn has_room(&self) -> bool {
        Self::has_room(self)
    }
}

/// What a request came to.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Answer {
    /// What to send.
    pub reply: Reply,
    /// The gateway's own refusal or failure, if that is what the reply says.
    pub refusal: Option<Error>,
}

impl Answer {
    /// As a JSON-RPC error. `number` overrides ours where MCP defines its own.
    pub(super) fn refused(error: Error, number: Option<i64>) -> Self {
        Self { reply: error.to_rpc_error(number), refusal: Some(error) }
    }
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        Self { reply, refusal: None }
    }
}
