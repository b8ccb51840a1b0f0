//! The HTTP+SSE transport of 2024-11-05: one event stream in, a POST for each message out.

use std::sync::Arc;

use bytes::Bytes;
use reqwest::header::ACCEPT;
use reqwest::{Method, StatusCode, Url};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::client::{COURTESY_TIMEOUT, Client, PARTING_TIMEOUT, Rejection, is_event_stream};
use super::events::{Events, Position};
use crate::Failure;
use crate::handshake::PROBE_TIMEOUT;
use crate::inbox::Inbox;
use crate::transport::{Context, SendError, Transport};
use crate::wire::{Message, Revision};

pub(super) struct Sse {
    client: Client,
    endpoint: Url,
    inbox: Arc<Inbox>,
    reader: JoinHandle<()>,
    /// Each POST holds a receiver until it has its status.
    posting: watch::Sender<()>,
}

impl Sse {
    pub(super) async fn open(
        client: Client,
        inbox: Arc<Inbox>,
        limit: usize,
    ) -> Result<Self, SendError> {
        let request = client.request(Method::GET).header(ACCEPT, "text/event-stream");
        let response = client.send(request).await?;
        if !response.status().is_success() {
            return Err(Rejection::read(response, &inbox.hub).await.into());
        }
        let not_sse = || SendError::Refused("it is not an MCP server".to_owned());
        if !is_event_stream(&response) {
            return Err(not_sse());
        }
        let base = response.url().clone();
        let mut events = Events::new(response, limit, Position::default());
        // A Streamable HTTP server may open a stream too, and say nothing on it.
        let announced = timeout(PROBE_TIMEOUT, announced_endpoint(&mut events)).await;
        let address = announced.unwrap_or(Ok(None))?.ok_or_else(not_sse)?;
        let endpoint = resolve(&address, &base, client.url())
            .ok_or_else(|| Failure::unavailable("it asks for messages to go to another origin"))?;
        let reader = tokio::spawn(read(events, client.clone(), endpoint.clone(), inbox.clone()));
        Ok(Self { client, endpoint, inbox, reader, posting: watch::Sender::new(()) })
    }

    /// Ends the connection once the POSTs that are out have their status, so that each caller
    /// learns that its call did not run.
    fn expire(&self) {
        self.inbox.begin_closing();
        let (inbox, posting) = (self.inbox.clone(), self.posting.clone());
        tokio::spawn(async move {
            let _ = timeout(PARTING_TIMEOUT, posting.closed()).await;
            inbox.end(SendError::SessionExpired.to_string());
        });
    }
}

/// The announced `address`, if it has the origin of the `configured` URL, whose login it gets.
/// It is relative to `base`, where any redirect led.
fn resolve(address: &[u8], base: &Url, configured: &Url) -> Option<Url> {
    let endpoint = base.join(&String::from_utf8_lossy(address)).ok();
    let mut endpoint = endpoint.filter(|endpoint| endpoint.origin() == configured.origin())?;
    endpoint.set_username(configured.username()).ok()?;
    endpoint.set_password(configured.password()).ok()?;
    Some(endpoint)
}

async fn announced_endpoint(events: &mut Events) -> Result<Option<Bytes>, Failure> {
    while let Some(event) = events.next().await? {
        if event.kind == b"endpoint" {
            return Ok(event.data.ok());
        }
    }
    Ok(None)
}

async fn read(mut events: Events, client: Client, endpoint: Url, inbox: Arc<Inbox>) {
    let reason = loop {
        match events.next().await {
            Ok(Some(event)) => {
                let followup = event.deliver(&inbox);
                for answer in &followup.answers {
                    let _ =
                        client.send(client.post(&endpoint, answer).timeout(COURTESY_TIMEOUT)).await;
                }
                if let Some(congested) = followup.congested {
                    congested.room().await;
                }
            }
            Ok(None) => break "it closed its event stream".to_owned(),
            Err(failure) => break failure.to_string(),
        }
    };
    inbox.end(reason);
}

#[async_trait::async_trait]
impl Transport for Sse {
    async fn send(&self, message: &Message, _: Context<'_>) -> Result<(), SendError> {
        let _posting = self.posting.subscribe();
        let response = self.client.send(self.client.post(&self.endpoint, message)).await?;
        match response.status() {
            status if status.is_success() => Ok(()),
            StatusCode::NOT_FOUND => {
                self.expire();
                Err(Failure::NotSent(SendError::SessionExpired.to_string().into()).into())
            }
            _ => Err(Rejection::read(response, &self.inbox.hub).await.into()),
        }
    }

    fn cancel(&self, notification: Message, _: Revision) {
        self.client.send_detached(self.client.post(&self.endpoint, &notification));
    }

    async fn close(&self) {
        self.reader.abort();
    }
}

impl Drop for Sse {
    fn drop(&mut self) {
        self.reader.abort();
    }
}
