//! The HTTP+SSE transport of 2024-11-05: one event stream in, a POST for each message out.

use std::sync::Arc;

use bytes::Bytes;
use reqwest::header::ACCEPT;
use reqwest::{Method, StatusCode, Url};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::client::{COURTESY_TIMEOUT, Client, Rejection, failure, is_event_stream, send_detached};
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
}

impl Sse {
    pub(super) async fn open(
        client: Client,
        inbox: Arc<Inbox>,
        limit: usize,
    ) -> Result<Self, SendError> {
        let request = client.request(Method::GET).header(ACCEPT, "text/event-stream");
        let response = request.send().await.map_err(failure)?;
        if !response.status().is_success() {
            return Err(Rejection::read(response).await.into());
        }
        let not_sse = || SendError::Refused("it is not an MCP server".to_owned());
        if !is_event_stream(&response) {
            return Err(not_sse());
        }
        let mut events = Events::new(response, limit, Position::default());
        // A Streamable HTTP server may open a stream too, and say nothing on it.
        let announced = timeout(PROBE_TIMEOUT, announced_endpoint(&mut events)).await;
        let address = announced.unwrap_or(Ok(None))?.ok_or_else(not_sse)?;
        let endpoint = client.url().join(&String::from_utf8_lossy(&address)).ok();
        let endpoint = endpoint.filter(|endpoint| endpoint.origin() == client.url().origin());
        let endpoint = endpoint
            .ok_or_else(|| Failure::unavailable("it asks for messages to go to another origin"))?;
        let reader = tokio::spawn(read(events, client.clone(), endpoint.clone(), inbox.clone()));
        Ok(Self { client, endpoint, inbox, reader })
    }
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
                    let _ = client.post(&endpoint, answer).timeout(COURTESY_TIMEOUT).send().await;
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
        let response = self.client.post(&self.endpoint, message).send().await.map_err(failure)?;
        match response.status() {
            status if status.is_success() => Ok(()),
            StatusCode::NOT_FOUND => {
                let reason = SendError::SessionExpired.to_string();
                self.inbox.end(reason.as_str());
                Err(Failure::NotSent(reason.into()).into())
            }
            _ => Err(Rejection::read(response).await.into()),
        }
    }

    fn cancel(&self, notification: Message, _: Revision) {
        send_detached(self.client.post(&self.endpoint, &notification));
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
