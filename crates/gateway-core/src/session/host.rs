//! What servers with a handshake are told of their client, when the gateway has just one.

use std::sync::{Arc, Weak};

use gateway_proxy::wire::{Json, Reply};
use gateway_proxy::{Listener, Offer, Question};

use super::State;
use super::request::{Request, legacy_capabilities};
use crate::dialogue::Line;

impl State {
    /// Lets the servers' handshakes go on, at the client's first request.
    pub(super) fn offer(self: &Arc<Self>, request: &Request, is_handshake: bool) {
        if std::mem::replace(&mut self.memory.lock().has_offered, true) && !is_handshake {
            return;
        }
        // A modern client declares them in each request, but a handshake comes only once.
        let declared = if is_handshake {
            request.params.raw().get("capabilities")
        } else {
            request.capabilities.as_ref().map(Json::raw)
        };
        let mut offer = Offer::new(legacy_capabilities(declared));
        offer.host = Some(Arc::new(Host(Arc::downgrade(self))));
        self.gateway.fleet.offer(Some(offer));
    }
}

/// Takes what a server says or asks outside any call.
struct Host(Weak<State>);

impl Host {
    fn line(&self, server: &str) -> Option<Line> {
        let session = self.0.upgrade().filter(|session| session.may_hear(server))?;
        let stream = {
            let memory = session.memory.lock();
            memory.stream.clone().filter(|_| memory.capabilities.is_some())?
        };
        Some(session.line(None, stream))
    }
}

impl Listener for Host {
    fn notice(&self, server: &str, method: &'static str, params: Json) {
        if let Some(line) = self.line(server) {
            line.notice(server, method, params);
        }
    }

    fn ask(&self, server: &str, question: Question) {
        match self.line(server) {
            Some(line) => line.ask(server, question),
            None => {
                question.answer(Reply::error(-32601, "The client can be asked only in a call."))
            }
        }
    }
}
