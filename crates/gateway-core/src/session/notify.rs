//! Telling a client that its tools have changed.

use std::sync::Arc;
use std::time::Duration;

use gateway_proxy::State;
use gateway_proxy::wire::{Era, Id, Json, Message, ObjectBuilder, Raw, Reply, meta};
use serde_json::json;

use super::Session;
use super::request::{INVALID_PARAMS, Request};
use super::responder::Responder;
use crate::snapshot::Snapshot;

const MAX_SUBSCRIPTIONS: usize = 64;
/// Changes that come this close together are announced once.
const GATHER: Duration = Duration::from_millis(25);

/// Who wants to hear of changes, and what they have last been shown.
#[derive(Default)]
pub(super) struct Interest {
    /// A legacy client hears of changes from its handshake on.
    pub(super) initialized: bool,
    subscriptions: Vec<Subscription>,
    fingerprint: Option<u64>,
}

struct Subscription {
    id: Id,
    wants_tools: bool,
    responder: Responder,
}

impl Subscription {
    fn tagged(&self) -> ObjectBuilder {
        let tag =
            ObjectBuilder::default().raw(meta::SUBSCRIPTION_ID, self.id.to_json().raw()).build();
        let mut params = ObjectBuilder::default();
        params.raw("_meta", tag.raw());
        params
    }
}

impl Session {
    pub(super) fn subscribe(&self, id: Id, request: &Request, responder: Responder) {
        let mut interest = self.interest.lock();
        let filter = request.params.raw().get("notifications").filter(|filter| filter.is_object());
        let Some(filter) = filter.filter(|_| interest.subscriptions.len() < MAX_SUBSCRIPTIONS)
        else {
            let message = format!(
                "A subscription needs a `notifications` object, and at most {MAX_SUBSCRIPTIONS} can be open."
            );
            return responder.send(Reply::error(INVALID_PARAMS, &message));
        };
        let wants_tools = filter.get("toolsListChanged").and_then(Raw::bool) == Some(true);
        let subscription = Subscription { id, wants_tools, responder };
        let honoured = if wants_tools { json!({"toolsListChanged": true}) } else { json!({}) };
        let params = subscription.tagged().value("notifications", honoured).build();
        self.notify("notifications/subscriptions/acknowledged", Some(params));
        interest.subscriptions.push(subscription);
    }

    pub(super) fn unsubscribe(&self, id: &Id) {
        self.interest.lock().subscriptions.retain(|subscription| subscription.id != *id);
    }

    pub(super) fn end_subscriptions(&self) {
        for subscription in self.interest.lock().subscriptions.drain(..) {
            let result = subscription.tagged().string("resultType", "complete").build();
            subscription.responder.send(Reply::Result(result));
        }
    }

    /// Notes the list as the client knows it. Returns whether it knew another.
    pub(super) fn remember_listing(&self, snapshot: &Snapshot) -> bool {
        let now =
            xxhash_rust::xxh3::xxh3_64(self.listing(snapshot, Era::Modern).as_str().as_bytes());
        self.interest.lock().fingerprint.replace(now).is_some_and(|before| before != now)
    }

    /// Announces each reload, and each change in a server that alters this client's list.
    pub(super) async fn announce_changes(self: Arc<Self>) {
        let mut reloads = self.gateway.reloads.subscribe();
        let mut changes = self.gateway.fleet.changes();
        changes.mark_changed();
        loop {
            let reloaded = tokio::select! {
                _ = reloads.changed() => true,
                _ = changes.changed() => false,
            };
            tokio::time::sleep(GATHER).await;
            self.outbox.room().await;
            changes.mark_unchanged();
            let snapshot = self.gateway.snapshot.load();
            // Servers that come up before the client has asked for a list are no news to it.
            let starting = snapshot.servers.values().any(|slot| slot.state() == State::Starting);
            let too_early = starting && self.interest.lock().fingerprint.is_none();
            if !too_early && self.remember_listing(&snapshot) || reloaded {
                self.announce();
            }
        }
    }

    fn announce(&self) {
        const CHANGED: &str = "notifications/tools/list_changed";
        let interest = self.interest.lock();
        if interest.initialized {
            self.notify(CHANGED, None);
        }
        for subscription in
            interest.subscriptions.iter().filter(|subscription| subscription.wants_tools)
        {
            self.notify(CHANGED, Some(subscription.tagged().build()));
        }
    }

    fn notify(&self, method: &'static str, params: Option<Json>) {
        self.outbox.send(&Message::Notification { method: method.into(), params });
    }
}
