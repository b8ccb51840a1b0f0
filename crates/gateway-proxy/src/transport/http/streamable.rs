//! Streamable HTTP: each message is a POST, answered with JSON or with an event stream.

use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::header::{ACCEPT, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::client::{
    COURTESY_TIMEOUT, Client, PARTING_TIMEOUT, Rejection, is_event_stream, read_body,
};
use super::events::{Events, Position};
use super::headers::{Mirrored, encode};
use super::quote::summary;
use crate::backoff::Backoff;
use crate::inbox::{Followup, Inbox, own_id};
use crate::transport::{Context, SendError, Transport};
use crate::wire::{Era, Id, Message, Outbox, Raw, Reply, Revision};
use crate::{Call, Failure, Tool};

const SESSION: &str = "mcp-session-id";
const UNSUPPORTED_REVISION: i64 = -32022;
/// How often in a row the rest of a response is asked for, while the server says to come back later.
const RESUME_ATTEMPTS: usize = 4;

pub(super) struct Streamable {
    link: Arc<Link>,
    /// Follows the stream on which a legacy server sends what belongs to no request.
    listener: Mutex<Option<(JoinHandle<()>, Session)>>,
    /// The session of a handshake that is under way. Its caller may give up halfway, and a server
    /// refuses calls in such a session for good, so it is used only once the handshake is complete.
    unconfirmed: Mutex<Option<HeaderValue>>,
}

struct Link {
    client: Client,
    inbox: Arc<Inbox>,
    limit: usize,
    session: Mutex<Option<HeaderValue>>,
}

/// What a message is sent under. All that follows from a request keeps to its session, even while
/// another is being opened.
#[derive(Clone)]
struct Session {
    revision: Revision,
    id: Option<HeaderValue>,
}

impl Session {
    fn mark(&self, request: RequestBuilder) -> RequestBuilder {
        let request = request.header("mcp-protocol-version", self.revision.as_str());
        self.id.iter().fold(request, |request, id| request.header(SESSION, id))
    }
}

impl Streamable {
    pub(super) fn new(client: Client, inbox: Arc<Inbox>, limit: usize) -> Self {
        let link = Arc::new(Link { client, inbox, limit, session: Mutex::default() });
        Self { link, listener: Mutex::default(), unconfirmed: Mutex::default() }
    }

    fn replace_listener(&self, new: Option<(JoinHandle<()>, Session)>) -> Option<Session> {
        let (old, session) = std::mem::replace(&mut *self.listener.lock(), new)?;
        old.abort();
        Some(session)
    }
}

#[async_trait::async_trait]
impl Transport for Streamable {
    async fn send(&self, message: &Message, context: Context<'_>) -> Result<(), SendError> {
        let (link, revision) = (&self.link, context.revision);
        let (id, method) = match message {
            Message::Request { id: Id::Number(id), method, .. } => (Some(*id), &**method),
            Message::Notification { method, .. } => (None, &**method),
            _ => (None, ""),
        };
        let (opening, confirming) = (method == "initialize", method == "notifications/initialized");
        let mut session = match method {
            _ if opening => Session { revision, id: None },
            _ if confirming => Session { revision, id: self.unconfirmed.lock().take() },
            _ => link.session(revision),
        };
        let mut request = link.post(message);
        if !opening {
            request = session.mark(request);
        }
        if revision.era() == Era::Modern {
            request = mirror(request.header("mcp-method", method), message, context);
        }
        request = trace(request, context);
        let response = link.client.send(request).await?;
        if !response.status().is_success() {
            let rejection = Rejection::read(response, &link.inbox.hub).await;
            return link.rejected(rejection, id, session.id.is_some(), method);
        }
        if opening {
            session.id = response.headers().get(SESSION).cloned();
            self.unconfirmed.lock().clone_from(&session.id);
        }
        if confirming {
            link.session.lock().clone_from(&session.id);
            let listening = tokio::spawn(link.clone().listen(session.clone()));
            self.replace_listener(Some((listening, session.clone())));
        }
        let Some(id) = id else { return Ok(()) };
        let paced_by = context.call.and_then(|call| call.paced_by.as_ref());
        Ok(link.receive(response, id, &session, paced_by).await?)
    }

    fn cancel(&self, notification: Message, revision: Revision) {
        // In the modern era the closed response was the signal.
        if revision.era() == Era::Legacy {
            let request = self.link.session(revision).mark(self.link.post(&notification));
            self.link.client.send_detached(request);
        }
    }

    async fn close(&self) {
        if let Some(session) = self.replace_listener(None).filter(|session| session.id.is_some()) {
            let request = session.mark(self.link.client.request(Method::DELETE));
            let _ = timeout(PARTING_TIMEOUT, self.link.client.send(request)).await;
        }
    }

    fn is_stateless(&self) -> bool {
        true
    }

    fn check_tool(&self, tool: &Tool, revision: Revision) -> Result<(), String> {
        if revision.era() == Era::Modern { Mirrored::of(tool).map(drop) } else { Ok(()) }
    }
}

impl Drop for Streamable {
    fn drop(&mut self) {
        self.replace_listener(None);
    }
}

fn mirror(mut request: RequestBuilder, message: &Message, context: Context<'_>) -> RequestBuilder {
    if let (Some(tool), Some(call)) = (context.tool, context.call) {
        for mirrored in Mirrored::of(tool).unwrap_or_default() {
            if let Some(value) = mirrored.value(call.arguments.raw()) {
                request = request.header(mirrored.header, value);
            }
        }
        return request.header("mcp-name", encode(tool.name()));
    }
    let Message::Request { params: Some(params), .. } = message else { return request };
    let name = ["name", "uri", "taskId"].iter().find_map(|key| params.raw().get(key)?.string());
    name.into_iter().fold(request, |request, name| request.header("mcp-name", encode(&name)))
}

/// Repeats the caller's trace context where HTTP middleware looks for it.
fn trace(request: RequestBuilder, context: Context<'_>) -> RequestBuilder {
    let Some(meta) = context.call.and_then(Call::meta) else { return request };
    ["traceparent", "tracestate"].into_iter().fold(request, |request, name| {
        let value = meta.get(name).and_then(Raw::string).filter(|value| value.len() <= 512);
        let value = value.and_then(|value| HeaderValue::from_str(&value).ok());
        value.into_iter().fold(request, |request, value| request.header(name, value))
    })
}

impl Link {
    fn post(&self, message: &Message) -> RequestBuilder {
        let request = self.client.post(self.client.url(), message);
        request.header(ACCEPT, "application/json, text/event-stream")
    }

    fn session(&self, revision: Revision) -> Session {
        let id = self.session.lock().clone().filter(|_| revision.era() == Era::Legacy);
        Session { revision, id }
    }

    /// Tells apart an expired session, an error that answers the request `id`, and a refusal.
    fn rejected(
        &self,
        rejection: Rejection,
        id: Option<u64>,
        in_session: bool,
        method: &str,
    ) -> Result<(), SendError> {
        let is_call = method == "tools/call";
        let message = Message::parse(rejection.body.clone());
        let own_error = match &message {
            Ok(Message::Response { id: Some(answered), reply: Reply::Error(error) }) => {
                Some(error).filter(|_| id.is_some() && own_id(answered) == id)
            }
            _ => None,
        };
        let code = own_error.and_then(|error| error.raw().get("code")).and_then(Raw::integer);
        let about_session = matches!(code, None | Some(-32000 | -32001 | -32600))
            && String::from_utf8_lossy(&rejection.body).to_lowercase().contains("session");
        // The specification says 404, but many servers answer a stale session with a 400 that
        // names it. Under a call's own id that may be the tool speaking, and the call has run.
        let expired = match rejection.status {
            StatusCode::NOT_FOUND => own_error.is_none() || about_session,
            StatusCode::BAD_REQUEST => about_session && !(is_call && own_error.is_some()),
            _ => false,
        };
        if in_session && expired {
            return Err(SendError::SessionExpired);
        }
        let about_handshake =
            expired || code == Some(UNSUPPORTED_REVISION) && method != "server/discover";
        if own_error.is_none() || about_handshake || rejection.is_about_credentials() {
            return Err(rejection.into());
        }
        if is_call && rejection.status == StatusCode::BAD_REQUEST {
            // Listing renews a stale session, and finds the headers that the tool now wants.
            self.inbox.note_tool_change();
        }
        self.inbox.deliver(message, &rejection.body);
        Ok(())
    }

    /// Delivers what a response holds, until the request `id` has its answer.
    async fn receive(
        &self,
        response: Response,
        id: u64,
        session: &Session,
        paced_by: Option<&Outbox>,
    ) -> Result<(), Failure> {
        if is_event_stream(&response) {
            return self.receive_events(response, id, session, paced_by).await;
        }
        let body = read_body(response, self.limit, paced_by).await?;
        let problem = match Message::parse(body.clone()) {
            Ok(message) => {
                self.follow_up(self.inbox.deliver(Ok(message), &body), session).await;
                if !self.inbox.is_waiting(id) {
                    return Ok(());
                }
                "the response does not answer the request"
            }
            Err(malformed) if malformed.is_response => return Err(malformed.fault.into()),
            Err(_) if body.trim_ascii().is_empty() => {
                return Err(Failure::bad_reply("the response is empty"));
            }
            Err(_) => "the response is not an MCP message",
        };
        Err(Failure::bad_reply(format!("{problem}: {}", summary(&body))))
    }

    async fn receive_events(
        &self,
        response: Response,
        id: u64,
        session: &Session,
        paced_by: Option<&Outbox>,
    ) -> Result<(), Failure> {
        let mut events = Events::new(response, self.limit, Position::default());
        loop {
            if let Some(client) = paced_by {
                client.room().await;
            }
            let ended = match events.next().await {
                // Some HTTP+SSE servers open their stream whatever the method, and would never answer.
                Ok(Some(event)) if event.kind == b"endpoint" => {
                    return Err(Failure::bad_reply("it opened an HTTP+SSE stream"));
                }
                Ok(Some(event)) => {
                    self.follow_up(event.deliver_within(Some(id), &self.inbox), session).await;
                    if self.inbox.is_waiting(id) {
                        continue;
                    }
                    // Only a response that is read to its end leaves its connection for reuse.
                    tokio::spawn(timeout(PARTING_TIMEOUT, async move { events.next().await }));
                    return Ok(());
                }
                Ok(None) => Failure::Interrupted("its response ended without an answer".into()),
                Err(broken) => broken,
            };
            // A legacy server may hang up and expect to be asked for the rest.
            let position = events.position();
            if position.last_id.is_none() || session.revision.era() == Era::Modern {
                return Err(ended);
            }
            events = Box::pin(self.resume(session, position)).await.ok_or(ended)?;
        }
    }

    /// The rest of a response, if the server gives it.
    async fn resume(&self, session: &Session, position: Position) -> Option<Events> {
        let mut backoff = Backoff::default();
        for _ in 0..RESUME_ATTEMPTS {
            sleep(backoff.next_pause().max(position.retry.unwrap_or_default())).await;
            if let Ok(rest) = self.open_events(session, position.clone()).await {
                return rest;
            }
        }
        None
    }

    /// Opens the server's own stream, or the rest of one. `None` if the server will not give it.
    async fn open_events(
        &self,
        session: &Session,
        position: Position,
    ) -> Result<Option<Events>, Failure> {
        let mut request = self.client.request(Method::GET).header(ACCEPT, "text/event-stream");
        if let Some(id) = &position.last_id {
            request = request.header("last-event-id", id.as_slice());
        }
        let response = self.client.send(session.mark(request)).await?;
        let status = response.status();
        // A conflict means that the server has not yet noticed that our last stream broke.
        if status.is_server_error() || matches!(status.as_u16(), 408 | 409 | 429) {
            return Err(Failure::unavailable(format!("it answered HTTP {status}")));
        }
        let open = status.is_success() && is_event_stream(&response);
        Ok(open.then(|| Events::new(response, self.limit, position)))
    }

    async fn listen(self: Arc<Self>, session: Session) {
        let (mut backoff, mut position) = (Backoff::default(), Position::default());
        let mut was_open = false;
        loop {
            let began = Instant::now();
            let opened = self.open_events(&session, position.clone()).await;
            // Changes may have been missed. Listing also renews a session that has expired.
            if opened.as_ref().is_ok_and(|events| was_open || events.is_some()) {
                self.inbox.note_gap();
            }
            match opened {
                Ok(Some(mut events)) => {
                    while let Ok(Some(event)) = events.next().await {
                        self.follow_up(event.deliver(&self.inbox), &session).await;
                    }
                    (position, was_open) = (events.position(), true);
                }
                // A server that cannot replay what was missed may still give a new stream.
                Ok(None) if position.last_id.is_some() => position.last_id = None,
                Ok(None) => return,
                Err(_) => {}
            }
            sleep(backoff.pause_after(began).max(position.retry.unwrap_or_default())).await;
        }
    }

    async fn follow_up(&self, followup: Followup, session: &Session) {
        for answer in &followup.answers {
            let request = session.mark(self.post(answer));
            let _ = self.client.send(request.timeout(COURTESY_TIMEOUT)).await;
        }
    }
}
