//! The way back to the client for one request.

use std::sync::Arc;

use gateway_proxy::wire::{Id, Message, Outbox, Reply};
use parking_lot::Mutex;

/// Answers one request. Dropping it answers nothing, as a cancellation demands.
pub(super) struct Responder {
    id: Option<Id>,
    outbox: Outbox,
    batch: Option<Arc<Batch>>,
}

impl Responder {
    pub(super) fn new(id: Option<Id>, outbox: Outbox, batch: Option<Arc<Batch>>) -> Self {
        Self { id, outbox, batch }
    }

    pub(super) fn send(mut self, reply: Reply) {
        self.deliver(reply);
    }

    fn deliver(&mut self, reply: Reply) {
        let response = Message::Response { id: self.id.take(), reply };
        match &self.batch {
            Some(batch) => batch.responses.lock().push(response),
            None => drop(self.outbox.send(&response)),
        }
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        // An embedder's audit sink runs inside the call, and a client must not wait on its panic.
        if self.id.is_some() && std::thread::panicking() {
            self.deliver(Reply::error(-32603, "The gateway failed on this request. See its log."));
        }
    }
}

/// Gathers the answers to a batch, and sends them when the last of its requests has ended.
pub(super) struct Batch {
    outbox: Outbox,
    responses: Mutex<Vec<Message>>,
}

impl Batch {
    pub(super) fn new(outbox: Outbox) -> Arc<Self> {
        Arc::new(Self { outbox, responses: Mutex::default() })
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let responses = std::mem::take(self.responses.get_mut());
        if !responses.is_empty() {
            self.outbox.send(&Message::Batch(responses.into_iter().map(Ok).collect()));
        }
    }
}
