//! Routes what a server sends to whoever waits for it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use crate::error::excerpt;
use crate::wire::{Fault, Id, Json, Malformed, Message, ObjectBuilder, Outbox, Raw, Reply, meta};
use crate::{Failure, OnProgress};

pub(crate) type Answer = Result<Reply, Failure>;

/// The receiving half of one connection, whatever its transport.
pub(crate) struct Inbox {
    server: String,
    requests: Mutex<Requests>,
    ended: watch::Sender<Option<Arc<str>>>,
    /// Counts the reasons seen so far to list the tools again.
    pub(crate) tool_changes: watch::Sender<u64>,
}

#[derive(Default)]
struct Requests {
    last_id: u64,
    waiting: HashMap<u64, Waiter>,
    closing: bool,
}

struct Waiter {
    answer: oneshot::Sender<Answer>,
    progress: Option<(Json, OnProgress)>,
    paced_by: Option<Outbox>,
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
    pub(crate) fn new(server: &str) -> Arc<Self> {
        Arc::new(Self {
            server: server.to_owned(),
            requests: Mutex::default(),
            ended: watch::Sender::new(None),
            tool_changes: watch::Sender::new(0),
        })
    }

    pub(crate) fn server(&self) -> &str {
        &self.server
    }

    /// Takes an id for a new request. It is also the request's progress token.
    pub(crate) fn expect(
        &self,
        progress: Option<(Json, OnProgress)>,
        paced_by: Option<Outbox>,
    ) -> Result<(u64, oneshot::Receiver<Answer>), Failure> {
        let mut requests = self.requests.lock();
        if requests.closing {
            let reason = self.ended.borrow().clone();
            return Err(Failure::NotSent(reason.unwrap_or_else(|| "it has stopped".into())));
        }
        requests.last_id += 1;
        let id = requests.last_id;
        let (answer, receiver) = oneshot::channel();
        requests.waiting.insert(id, Waiter { answer, progress, paced_by });
        Ok((id, receiver))
    }

    /// Stops waiting for `id`. Returns whether it was still unanswered.
    pub(crate) fn forget(&self, id: u64) -> bool {
        self.requests.lock().waiting.remove(&id).is_some()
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
        for (_, waiter) in requests.waiting.drain() {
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

    /// Handles one message; `text` is what it was parsed from.
    pub(crate) fn deliver(&self, message: Result<Message, Malformed>, text: &[u8]) -> Followup {
        let mut followup = Followup::default();
        self.route(message, text, &mut followup);
        followup
    }

    fn route(&self, message: Result<Message, Malformed>, text: &[u8], followup: &mut Followup) {
        match message {
            Ok(Message::Response { id: Some(id), reply }) => self.answer(&id, Ok(reply), followup),
            Ok(Message::Notification { method, params }) => match (&*method, params) {
                ("notifications/progress", Some(params)) => {
                    self.progress(params.raw(), followup);
                }
                // What changed before a subscription took effect was never announced.
                (
                    "notifications/tools/list_changed" | "notifications/subscriptions/acknowledged",
                    _,
                ) => self.note_tool_change(),
                _ => tracing::debug!("{}: {}", self.server, excerpt(text)),
            },
            Ok(Message::Request { id, method, .. }) => {
                let reply = match &*method {
                    "ping" => Reply::Result(Json::empty_object()),
                    _ => Reply::error(-32601, "The gateway does not offer this to servers."),
                };
                followup.answers.push(Message::Response { id: Some(id), reply });
            }
            Ok(Message::Batch(items)) => {
                items.into_iter().for_each(|item| self.route(item, text, followup));
            }
            Err(Malformed { id: Some(id), is_response: true, fault }) => {
                self.answer(&id, Err(fault.into()), followup);
            }
            Ok(Message::Response { id: None, .. }) | Err(_) => {
                tracing::info!("{}: skipped output: {}", self.server, excerpt(text));
            }
        }
    }

    fn answer(&self, id: &Id, answer: Answer, followup: &mut Followup) {
        if let Some(waiter) = own_id(id).and_then(|id| self.requests.lock().waiting.remove(&id)) {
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
