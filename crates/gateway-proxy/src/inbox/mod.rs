//! Routes what a server sends to whoever waits for it.

mod unprompted;

use std::sync::{Arc, OnceLock, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use crate::attribution::{Abandoned, Party};
use crate::connection::Connection;
use crate::error::excerpt;
use crate::hub::Hub;
use crate::wire::{Fault, Id, Json, Malformed, Message, ObjectBuilder, Outbox, Raw, Reply, meta};
use crate::{Call, Failure, Listing, OnProgress};

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
const LOG: &str = "notifications/message";
const ELICITED: &str = "notifications/elicitation/complete";

pub(crate) type Answer = Result<Reply, Failure>;

/// The receiving half of one connection, whatever its transport.
pub(crate) struct Inbox {
    pub(crate) hub: Arc<Hub>,
    /// The way back, for answers that come later.
    pub(crate) connection: OnceLock<Weak<Connection>>,
    /// Marks each new session, which knows nothing of the one before.
    pub(crate) renewals: watch::Sender<()>,
    requests: Mutex<Requests>,
    ended: watch::Sender<Option<Arc<str>>>,
    /// Counts the reasons seen so far to list the tools again.
    pub(crate) tool_changes: watch::Sender<u64>,
}

#[derive(Default)]
struct Requests {
    last_id: u64,
    waiting: HashMap<u64, Waiter>,
    abandoned: Abandoned,
    /// The server's own requests that a client has been asked, and the way to withdraw each.
    asked: HashMap<Id, Weak<watch::Sender<bool>>>,
    closing: bool,
}

struct Waiter {
    answer: oneshot::Sender<Answer>,
    progress: Option<(Json, OnProgress)>,
    paced_by: Option<Outbox>,
    party: Option<Party>,
    /// A subscription is never what a server logs or asks for.
    is_subscription: bool,
    task: Option<String>,
}

/// What a transport must do about the messages it delivered.
#[derive(Default)]
pub(crate) struct Followup {
    /// Answers to the server's own requests.
    pub(crate) answers: Vec<Message>,
    /// A client that is not keeping up. The transport waits for it before reading on.
    pub(crate) congested: Option<Outbox>,
}

impl Inbox {
    pub(crate) fn new(hub: &Arc<Hub>) -> Arc<Self> {
        Arc::new(Self {
            hub: hub.clone(),
            connection: OnceLock::new(),
            renewals: watch::Sender::new(()),
            requests: Mutex::default(),
            ended: watch::Sender::new(None),
            tool_changes: watch::Sender::new(0),
        })
    }

    pub(crate) fn server(&self) -> &str {
        &self.hub.name
    }

    /// Takes an id for a new request. It is also the request's progress token.
    pub(crate) fn expect(
        &self,
        method: &str,
        progress: Option<(Json, OnProgress)>,
        call: Option<&Call>,
    ) -> Result<(u64, oneshot::Receiver<Answer>), Failure> {
        let mut requests = self.requests.lock();
        if requests.closing {
            let reason = self.ended.borrow().clone();
            return Err(Failure::NotSent(reason.unwrap_or_else(|| "it has stopped".into())));
        }
        requests.last_id += 1;
        let id = requests.last_id;
        let (answer, receiver) = oneshot::channel();
        let paced_by = call.and_then(|call| call.paced_by.clone());
        let party = call.map(|call| Party { client: call.client, listener: call.listener.clone() });
        let is_subscription = method == "subscriptions/listen";
        requests
            .waiting
            .insert(id, Waiter { answer, progress, paced_by, party, is_subscription, task: None });
        Ok((id, receiver))
    }

    /// Stops waiting for `id`. Returns whether it was still unanswered.
    pub(crate) fn forget(&self, id: u64) -> bool {
        let mut requests = self.requests.lock();
        let Some(waiter) = requests.waiting.remove(&id) else { return false };
        if let (Some(party), false) = (&waiter.party, waiter.is_subscription) {
            requests.abandoned.note(party.client);
        }
        // Its listener may own things that need the lock to end.
        drop(requests);
        true
    }

    #[cfg(feature = "http")]
    pub(crate) fn is_waiting(&self, id: u64) -> bool {
        self.requests.lock().waiting.contains_key(&id)
    }

    /// Refuses new requests, while the reason is still being found out.
    pub(crate) fn begin_closing(&self) {
        self.requests.lock().closing = true;
    }

    pub(crate) fn is_closing(&self) -> bool {
        self.requests.lock().closing
    }

    /// Fails every request that is out. The first reason given stands.
    pub(crate) fn end(&self, reason: impl Into<Arc<str>>) {
        let mut requests = self.requests.lock();
        requests.closing = true;
        let reason = self.ended.borrow().clone().unwrap_or_else(|| reason.into());
        self.ended.send_replace(Some(reason.clone()));
        let waiting = std::mem::take(&mut requests.waiting);
        drop(requests);
        for waiter in waiting.into_values() {
            let _ = waiter.answer.send(Err(Failure::Interrupted(reason.clone())));
        }
    }

    /// Waits for the connection to end, and says why it did.
    pub(crate) async fn ended(&self) -> Arc<str> {
        let mut ended = self.ended.subscribe();
        let reason = ended.wait_for(Option::is_some).await;
        reason.ok().and_then(|reason| reason.clone()).unwrap_or_default()
    }

    pub(crate) fn note_tool_change(&self) {
        self.tool_changes.send_modify(|count| *count += 1);
    }

    /// Makes up for announcements that could not reach us for a while.
    pub(crate) fn note_gap(&self) {
        self.note_tool_change();
        let Some(connection) = self.connection.get().and_then(Weak::upgrade) else { return };
        let read = Vec::from_iter(self.hub.lists.lock().keys().map(|list| list.capability()));
        for listing in [Listing::Prompts, Listing::Resources] {
            if read.contains(&listing.capability()) && connection.announces(listing.capability()) {
                self.hub.announce(listing, false);
            }
        }
    }

    /// Handles one message; `text` is what it was parsed from.
    pub(crate) fn deliver(&self, message: Result<Message, Malformed>, text: &[u8]) -> Followup {
        self.deliver_within(None, message, text)
    }

    /// The same where the transport may know the request in whose response it came.
    pub(crate) fn deliver_within(
        &self,
        request: Option<u64>,
        message: Result<Message, Malformed>,
        text: &[u8],
    ) -> Followup {
        let mut followup = Followup::default();
        self.route(request, message, text, &mut followup);
        followup
    }

    fn route(
        &self,
        within: Option<u64>,
        message: Result<Message, Malformed>,
        text: &[u8],
        followup: &mut Followup,
    ) {
        match message {
            Ok(Message::Response { id: Some(id), reply }) => self.answer(&id, Ok(reply), followup),
            Ok(Message::Notification { method, params }) => match (&*method, params) {
                ("notifications/progress", Some(params)) => {
                    self.progress(params.raw(), followup);
                }
                ("notifications/tools/list_changed", _) => self.note_tool_change(),
                ("notifications/prompts/list_changed", _) => {
                    self.hub.announce(Listing::Prompts, false)
                }
                ("notifications/resources/list_changed", _) => {
                    self.hub.announce(Listing::Resources, false);
                }
                ("notifications/resources/updated", Some(params)) => {
                    self.hub.watches.deliver(&params);
                }
                ("notifications/cancelled", Some(params)) => {
                    self.withdraw(params.raw());
                    self.torn_down(params.raw(), followup);
                }
                (ACKNOWLEDGED, params) => self.acknowledged(params),
                (LOG, Some(params)) => self.notice(within, LOG, params),
                (ELICITED, Some(params)) => self.notice(within, ELICITED, params),
                _ => tracing::debug!("{}: {}", self.server(), excerpt(text)),
            },
            Ok(Message::Request { id, method, params }) => {
                if let Some(reply) = self.ask(within, &id, &method, params) {
                    followup.answers.push(Message::Response { id: Some(id), reply });
                }
            }
            Ok(Message::Batch(items)) => {
                items.into_iter().for_each(|item| self.route(within, item, text, followup));
            }
            Err(Malformed { id: Some(id), is_response: true, fault }) => {
                self.answer(&id, Err(fault.into()), followup);
            }
            skipped @ (Ok(Message::Response { id: None, .. }) | Err(_)) => {
                if skipped.is_err() {
                    self.hub.stray_output.get_or_init(|| excerpt(text));
                }
                tracing::info!("{}: skipped output: {}", self.server(), excerpt(text));
            }
        }
    }

    fn acknowledged(&self, params: Option<Json>) {
        let listener = params.as_ref().and_then(|params| {
            let id = own_number(params.raw().get("_meta")?.get(meta::SUBSCRIPTION_ID)?)?;
            self.requests.lock().waiting.get(&id)?.party.as_ref()?.listener.clone()
        });
        match listener.zip(params) {
            Some((listener, params)) => listener.notice(self.server(), ACKNOWLEDGED, params),
            // What changed before the subscription to lists took effect was never announced.
            None => self.note_gap(),
        }
    }

    /// A modern server ends a subscription by cancelling it, which is as good as an answer.
    fn torn_down(&self, params: Raw<'_>, followup: &mut Followup) -> Option<()> {
        let id = own_number(params.get("requestId")?)?;
        let is_subscription = self.requests.lock().waiting.get(&id)?.is_subscription;
        let ended = Ok(Reply::Result(Json::empty_object()));
        is_subscription.then(|| self.answer(&Id::Number(id), ended, followup))
    }

    fn answer(&self, id: &Id, answer: Answer, followup: &mut Followup) {
        let waiter = own_id(id).and_then(|id| self.requests.lock().waiting.remove(&id));
        if let Some(waiter) = waiter {
            let _ = waiter.answer.send(answer);
            followup.pace(waiter.paced_by);
        }
    }

    fn progress(&self, params: Raw<'_>, followup: &mut Followup) -> Option<()> {
        let params = params.object()?;
        let id = own_number(params.get(meta::PROGRESS_TOKEN)?)?;
        let ((token, sink), paced_by) = {
            let requests = self.requests.lock();
            let waiter = requests.waiting.get(&id)?;
            (waiter.progress.clone()?, waiter.paced_by.clone())
        };
        let mut restored = ObjectBuilder::default();
        for member in params.members() {
            if member.is(meta::PROGRESS_TOKEN) {
                restored.raw(meta::PROGRESS_TOKEN, token.raw());
            } else {
                restored.member(member);
            }
        }
        sink(restored.build());
        followup.pace(paced_by);
        Some(())
    }
}

impl Followup {
    fn pace(&mut self, client: Option<Outbox>) {
        if let Some(client) = client.filter(|client| !client.has_room()) {
            self.congested = Some(client);
        }
    }
}

/// The number that we gave to the request which `id` answers.
pub(crate) fn own_id(id: &Id) -> Option<u64> {
    match id {
        Id::Number(id) => Some(*id),
        Id::Other(id) => own_number(id.raw()),
    }
}

/// One of our ids, which loosely typed servers send back as `"7"` or `7.0`.
fn own_number(id: Raw<'_>) -> Option<u64> {
    let text = id.as_str().trim_matches('"');
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::TooLarge { limit } => Self::TooLarge { limit },
            other => Self::bad_reply(other.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_cancellation_ends_a_subscription_and_no_other_request() {
        let inbox = Inbox::new(&Hub::new("s", None, Arc::default()));
        for (method, ends) in [("subscriptions/listen", true), ("tools/call", false)] {
            let (id, mut answer) = inbox.expect(method, None, None).unwrap();
            let line =
                format!(r#"{{"method":"notifications/cancelled","params":{{"requestId":{id}}}}}"#);
            inbox.deliver(Message::parse(line.into()), b"");
            assert_eq!(answer.try_recv().is_ok(), ends, "{method}");
        }
    }
}
