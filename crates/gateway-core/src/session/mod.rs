//! Serving one MCP client on a byte stream.

mod calls;
mod lifecycle;
mod notify;
mod request;
mod responder;
mod surface;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use gateway_proxy::wire::{Fault, Id, Malformed, Message, MessageReader, Outbox, Reply};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{sleep, timeout};

use self::calls::Calls;
use self::notify::Interest;
use self::request::Request;
use self::responder::{Batch, Responder};
use crate::Caller;
use crate::gateway::Inner;

/// After the input ends: the time for calls to finish, then for their answers to be taken.
const LAST_CALLS: Duration = Duration::from_secs(1);
const LAST_WRITES: Duration = Duration::from_millis(700);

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
    /// Set this if no other client shares the gateway. When the client stops reading, its servers
    /// are then no longer read either, so that their results do not gather in memory.
    pub sole_client: bool,
}

struct Session {
    gateway: Arc<Inner>,
    options: ServeOptions,
    outbox: Outbox,
    interest: Mutex<Interest>,
}

pub(crate) async fn serve(
    gateway: Arc<Inner>,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
    options: ServeOptions,
) -> io::Result<()> {
    let session =
        Session { gateway, options, outbox: Outbox::default(), interest: Mutex::default() };
    let session = Arc::new(session);
    // Dropping the set ends the notifier, also when this future is dropped.
    let mut background = tokio::task::JoinSet::new();
    background.spawn(session.clone().announce_changes());
    let mut writing =
        std::pin::pin!(session.outbox.write_to(output, || session.gateway.flush_audit()));
    let outcome = tokio::select! {
        biased;
        written = &mut writing => written,
        read = session.read(input) => {
            session.end_subscriptions();
            session.outbox.close();
            read.and(timeout(LAST_WRITES, writing).await.unwrap_or(Ok(())))
        }
    };
    session.gateway.flush_audit();
    // A client that has left is the usual end, however it was noticed.
    let left = |error: &io::Error| {
        matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
    };
    outcome.or_else(|error| if left(&error) { Ok(()) } else { Err(error) })
}

impl Session {
    async fn read(self: &Arc<Self>, input: impl AsyncRead + Unpin) -> io::Result<()> {
        let mut messages = MessageReader::new(input, 0);
        let mut calls = Calls::default();
        loop {
            if !self.outbox.has_room() {
                let left_without_reading = async {
                    messages.ending().await;
                    sleep(LAST_CALLS).await;
                };
                tokio::select! {
                    () = self.outbox.room() => {}
                    () = left_without_reading => {
                        calls.finish(Duration::ZERO).await;
                        return Ok(());
                    }
                }
            }
            messages.set_limit(self.gateway.snapshot.load().settings.max_message_bytes);
            match messages.next().await? {
                Some(Ok(Message::Batch(items))) => {
                    let batch = Batch::new(self.outbox.clone());
                    for item in items {
                        self.handle(item, Some(&batch), &mut calls).await;
                    }
                }
                Some(message) => self.handle(message, None, &mut calls).await,
                None => break,
            }
        }
        calls.finish(LAST_CALLS).await;
        Ok(())
    }

    async fn handle(
        self: &Arc<Self>,
        message: Result<Message, Malformed>,
        batch: Option<&Arc<Batch>>,
        calls: &mut Calls,
    ) {
        let responder = |id| Responder::new(id, self.outbox.clone(), batch.cloned());
        match message {
            Ok(Message::Request { id, method, params }) => {
                let responder = responder(Some(id.clone()));
                match Request::read(params) {
                    Err(refusal) => responder.send(refusal),
                    Ok(request) => self.route(&method, id, request, responder, calls).await,
                }
            }
            Ok(Message::Notification { method, params }) if method == "notifications/cancelled" => {
                let id =
                    params.as_ref().and_then(|params| Id::from_raw(params.raw().get("requestId")?));
                if let Some(id) = id {
                    calls.cancel(&id);
                    self.unsubscribe(&id);
                }
            }
            Ok(_) | Err(Malformed { is_response: true, .. }) => {}
            Err(Malformed { id, fault, .. }) => responder(id).send(match fault {
                Fault::Syntax(_) => Reply::error(-32700, &format!("The message is {fault}.")),
                Fault::TooLarge { .. } => Reply::error(
                    -32600,
                    &format!("Refused: {fault} (max_message_bytes in the settings)."),
                ),
                _ => Reply::error(-32600, &format!("This is {fault}.")),
            }),
        }
    }

    async fn route(
        self: &Arc<Self>,
        method: &str,
        id: Id,
        request: Request,
        responder: Responder,
        calls: &mut Calls,
    ) {
        let listing = match method {
            "tools/call" => false,
            "tools/list" => true,
            "subscriptions/listen" => return self.subscribe(id, &request, responder),
            _ => return responder.send(self.answer_at_once(method, &request)),
        };
        let Some(admission) = calls.admit(request.size()).await else {
            return responder.send(self.refuse_excess(listing, &request));
        };
        let session = self.clone();
        calls.spawn(id, admission, async move {
            responder.send(if listing {
                Box::pin(session.list_tools(&request)).await
            } else {
                session.call_tool(request).await
            });
        });
    }
}
