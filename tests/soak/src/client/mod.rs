//! The clients, as far as carrying messages goes.

mod http;
mod stdio;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use self::http::Session;
use self::stdio::Gateway;
use crate::findings::Findings;
use crate::plan::{Profile, Route};
use crate::processes::Replica;
use crate::secrets;
use crate::site::Site;

/// What has not happened after this long never will.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// How a client gives up a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Leaving {
    Cancel,
    /// It closes its connection, or its pipes.
    HangUp,
    /// It kills its stdio gateway.
    Kill,
}

pub(crate) enum Event {
    Message(Value),
    /// Nothing more belongs to this request.
    End,
    /// The client has vanished, for the sake of another request.
    Vanished,
}

/// Carries one request at a time.
pub(crate) trait Link {
    fn send(&mut self, id: u64, request: &Value) -> Result<()>;
    fn receive(&mut self) -> Result<Event>;
    /// Answers a question of the gateway's.
    fn respond(&mut self, response: &Value) -> Result<()>;
    fn leave(&mut self, how: Leaving) -> Result<()>;
    /// Sends the next request to the other replica, if there is one.
    fn change_replica(&mut self) {}
}

pub(crate) struct Client {
    pub(crate) profile: &'static Profile,
    /// The latest edition of the rules that it has found in force.
    pub(crate) edition: AtomicU64,
    transport: Transport,
}

enum Transport {
    Stdio(Gateway),
    Http(Session),
}

impl Client {
    pub(crate) fn start(
        profile: &'static Profile,
        site: &Arc<Site>,
        replicas: &[Replica; 2],
        findings: &Arc<Findings>,
    ) -> Result<Self> {
        let [first, second] = replicas.each_ref().map(|replica| replica.address);
        let transport = match profile.route {
            Route::Stdio | Route::Fickle => {
                Gateway::start(profile, site, findings).map(Transport::Stdio)
            }
            Route::Replica(0) => {
                Session::open(profile, [first, second], findings).map(Transport::Http)
            }
            Route::Replica(_) => {
                Session::open(profile, [second, first], findings).map(Transport::Http)
            }
        };
        let transport = transport.with_context(|| format!("{} cannot begin", profile.name))?;
        Ok(Self { profile, edition: 0.into(), transport })
    }

    pub(crate) fn link(&self) -> Box<dyn Link + '_> {
        match &self.transport {
            Transport::Stdio(gateway) => Box::new(gateway.link()),
            Transport::Http(session) => Box::new(session.link()),
        }
    }

    pub(crate) fn own_gateway(&self) -> Option<&Gateway> {
        match &self.transport {
            Transport::Stdio(gateway) => Some(gateway),
            Transport::Http(_) => None,
        }
    }
}

pub(crate) fn capabilities(profile: &Profile) -> Value {
    if profile.takes_forms { json!({"elicitation": {"form": {}}}) } else { json!({}) }
}

/// A legacy client's first request, which has the id 0, and what it sends after the answer.
fn handshake(profile: &Profile) -> [Value; 2] {
    let params = json!({
        "protocolVersion": profile.revision,
        "capabilities": capabilities(profile),
        "clientInfo": {"name": profile.name, "version": "1"},
    });
    [
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
    ]
}

fn cancellation(id: u64) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

/// Everything that a gateway sends passes through here.
fn read(findings: &Findings, text: &str) -> Result<Value> {
    secrets::search(findings, "answers", text);
    let message = serde_json::from_str::<Value>(text).ok().filter(|it| it["jsonrpc"] == "2.0");
    message.with_context(|| format!("this is not JSON-RPC: {text:.300}"))
}
