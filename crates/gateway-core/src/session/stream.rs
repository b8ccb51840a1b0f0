//! Serving one MCP client on a byte stream.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use gateway_proxy::wire::{Fault, Malformed, Message, MessageReader, Outbox, Reply};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{sleep, timeout};

use super::calls::Calls;
use super::responder::{Batch, Responder};
use super::{Channel, ServeOptions, Session};
use crate::gateway::Inner;

/// After the input ends: the time for calls to finish, then for their answers to be taken.
const LAST_CALLS: Duration = Duration::from_secs(1);
const LAST_WRITES: Duration = Duration::from_millis(700);

struct Stream {
    session: Session,
    outbox: Outbox,
    channel: Arc<dyn Channel>,
}

pub(crate) async fn serve(
    gateway: Arc<Inner>,
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
    options: ServeOptions,
) -> io::Result<()> {
    let outbox = Outbox::default();
    let session =
        Session::new(gateway.clone(), options, gateway.sole_client.then(|| outbox.clone()));
    let stream = Stream { session: session.clone(), channel: Arc::new(outbox.clone()), outbox };
    session.0.memory.lock().stream = Some(stream.channel.clone());
    // Dropping the set ends the notifier, also when this future is dropped.
    let (mut background, channel) = (tokio::task::JoinSet::new(), stream.channel.clone());
    background.spawn(async move { session.0.announce(channel, false).await });
    let mut writing = std::pin::pin!(stream.outbox.write_to(output, || gateway.flush_audit()));
    let outcome = tokio::select! {
        biased;
        written = &mut writing => written,
        read = stream.read(input) => {
            stream.outbox.close();
            read.and(timeout(LAST_WRITES, writing).await.unwrap_or(Ok(())))
        }
    };
    gateway.flush_audit();
    // A client that has left is the usual end, however it was noticed.
    let left = |error: &io::Error| {
        matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
    };
    outcome.or_else(|error| if left(&error) { Ok(()) } else { Err(error) })
}

impl Stream {
    async fn read(&self, input: impl AsyncRead + Unpin) -> io::Result<()> {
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
            messages.set_limit(self.session.0.gateway.snapshot.load().settings.max_message_bytes);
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
        self.session.close();
        calls.finish(LAST_CALLS).await;
        Ok(())
    }

    async fn handle(
        &self,
        message: Result<Message, Malformed>,
        batch: Option<&Arc<Batch>>,
        calls: &mut Calls,
    ) {
        let responder = |id| Responder::new(id, self.outbox.clone(), batch.cloned());
        match message {
            Ok(Message::Request { id, method, params }) => {
                let (session, responder) = (&self.session.0, responder(Some(id.clone())));
                let job = match session.begin(&method, params) {
                    Ok(job) => job,
                    Err(reply) => return responder.send(reply),
                };
                let Some(place) = calls.admit(job.request.size()).await else {
                    return responder.send(session.refuse_excess(&job));
                };
                let request = session.register(id, job, self.channel.clone());
                calls.spawn(place, async move {
                    if let Some(answer) = request.run().await {
                        responder.send(answer.reply);
                    }
                });
            }
            Ok(Message::Notification { method, params }) => {
                self.session.notify(&method, params);
                if method == "notifications/cancelled" {
                    calls.expect_a_place();
                }
            }
            Ok(Message::Response { id: Some(id), reply }) => _ = self.session.respond(&id, reply),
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
}
