//! A client of a replica. Each of its requests in flight has a connection.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::{Event, Leaving, Link, PATIENCE, cancellation, handshake, read};
use crate::findings::Findings;
use crate::http::{Connection, Head, message};
use crate::plan::Profile;
use crate::secrets;

pub(super) struct Session {
    profile: &'static Profile,
    /// Its own replica, and the other.
    replicas: [SocketAddr; 2],
    findings: Arc<Findings>,
    headers: String,
}

impl Session {
    pub(super) fn open(
        profile: &'static Profile,
        replicas: [SocketAddr; 2],
        findings: &Arc<Findings>,
    ) -> Result<Self> {
        let headers = format!(
            "host: localhost\r\nauthorization: Bearer {}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\nmcp-protocol-version: {}\r\n",
            secrets::token(profile.agent),
            profile.revision
        );
        let mut session = Self { profile, replicas, findings: findings.clone(), headers };
        if !profile.is_modern() {
            let [initialize, initialized] = handshake(profile);
            let head = session.post_aside(&initialize)?;
            let id = head
                .header("mcp-session-id")
                .with_context(|| format!("no session in {}", head.0))?;
            session.headers += &format!("mcp-session-id: {id}\r\n");
            session.post_aside(&initialized)?;
        }
        Ok(session)
    }

    pub(super) fn link(&self) -> impl Link {
        Lane {
            session: self,
            idle: None,
            elsewhere: false,
            id: 0,
            response: None,
            received: VecDeque::new(),
        }
    }

    fn post(&self, body: &Value) -> String {
        let mut headers = self.headers.clone();
        if let Some(name) = body["params"]["name"].as_str().filter(|_| self.profile.is_modern()) {
            headers += &format!("mcp-method: tools/call\r\nmcp-name: {name}\r\n");
        }
        message("POST /mcp HTTP/1.1", &headers, &body.to_string())
    }

    /// On a connection of its own.
    fn post_aside(&self, body: &Value) -> Result<Head> {
        let [own, _] = self.replicas;
        let mut connection = Connection::open(own, PATIENCE)?;
        connection.write(&self.post(body))?;
        let head = connection.head()?;
        secrets::search(&self.findings, "answers", &connection.body(&head)?);
        Ok(head)
    }
}

struct Lane<'a> {
    session: &'a Session,
    idle: Option<Connection>,
    /// The next request goes to the other replica.
    elsewhere: bool,
    id: u64,
    response: Option<Response>,
    received: VecDeque<Value>,
}

/// One that has not been read to its end.
struct Response {
    connection: Connection,
    is_reusable: bool,
    /// What is left of an event stream's chunks, once its head has been read.
    events: Option<Vec<u8>>,
}

impl Lane<'_> {
    /// Returns whether there is more.
    fn read_some(&mut self, Response { connection, events, .. }: &mut Response) -> Result<bool> {
        let findings = &self.session.findings;
        let Some(events) = events else {
            let head = connection.head()?;
            secrets::search(findings, "answers", &head.0);
            if head.header("content-type") == Some("text/event-stream") {
                *events = Some(Vec::new());
                return Ok(true);
            }
            self.received.push_back(read(findings, &connection.body(&head)?)?);
            return Ok(false);
        };
        let more = connection.chunk(events)?;
        while let Some(end) = events.iter().position(|byte| *byte == b'\n') {
            let rest = events.split_off(end + 1);
            let line = String::from_utf8(std::mem::replace(events, rest))?;
            if let Some(data) = line.strip_prefix("data:") {
                self.received.push_back(read(findings, data)?);
            }
        }
        ensure!(more || events.is_empty(), "the stream ends within an event");
        Ok(more)
    }
}

impl Link for Lane<'_> {
    fn send(&mut self, id: u64, request: &Value) -> Result<()> {
        let ([own, other], is_reusable) =
            (self.session.replicas, !std::mem::take(&mut self.elsewhere));
        let mut connection = match self.idle.take_if(|_| is_reusable) {
            Some(idle) => idle,
            None => Connection::open(if is_reusable { own } else { other }, PATIENCE)?,
        };
        connection.write(&self.session.post(request))?;
        self.received.clear();
        (self.id, self.response) = (id, Some(Response { connection, is_reusable, events: None }));
        Ok(())
    }

    fn receive(&mut self) -> Result<Event> {
        while self.received.is_empty()
            && let Some(mut response) = self.response.take()
        {
            if self.read_some(&mut response)? {
                self.response = Some(response);
            } else if response.is_reusable {
                self.idle = Some(response.connection);
            }
        }
        Ok(self.received.pop_front().map_or(Event::End, Event::Message))
    }

    fn respond(&mut self, response: &Value) -> Result<()> {
        self.session.post_aside(response).map(drop)
    }

    fn leave(&mut self, how: Leaving) -> Result<()> {
        if how == Leaving::Cancel && !self.session.profile.is_modern() {
            let head = self.session.post_aside(&cancellation(self.id))?;
            ensure!(head.status() == "202", "the cancellation got {}", head.0);
        } else {
            self.response = None;
        }
        Ok(())
    }

    fn change_replica(&mut self) {
        self.elsewhere = true;
    }
}
