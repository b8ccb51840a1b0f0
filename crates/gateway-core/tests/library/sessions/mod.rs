//! A `Session` between a client and a server that are both scripted, on paused time.

mod limits;
mod requirements;
mod sealed;
mod server;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use gateway_core::proxy::wire::{Id, Message, Reply};
use gateway_core::{Builder, Caller, Channel, Endpoint, Gateway, ServeOptions, Session};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use self::server::Scripted;

const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";
const TASKS: &str = "io.modelcontextprotocol/tasks";

/// A gateway whose server `s` is a [`Scripted`] one of this revision.
fn builder(revision: &str) -> Builder {
    let tools = json!({"*": {"*": {"max_concurrent": 10_000}}});
    Gateway::builder()
        .server("s", Endpoint::backend(Scripted))
        .rules(json!({"agents": {"a": {"allow": {"servers": ["*"]}}}}))
        .settings(json!({"servers": {"s": {"protocol": revision}}, "tools": tools}))
}

/// The agent `a`.
#[derive(Clone)]
struct Client {
    session: Session,
    /// What a modern client adds to each request.
    meta: Option<Value>,
    heard: Arc<Heard>,
    requests: Arc<AtomicU64>,
}

#[derive(Default)]
struct Heard(Mutex<Vec<Value>>);

impl Channel for Heard {
    fn send(&self, message: &Message) -> bool {
        self.0.lock().push(message.to_json().as_str().parse().unwrap());
        true
    }

    fn has_room(&self) -> bool {
        true
    }
}

impl Client {
    async fn between(client: &str, server: &str, capabilities: Value) -> Self {
        Self::of(&builder(server).build().unwrap(), client, capabilities).await
    }

    async fn of(gateway: &Gateway, revision: &str, capabilities: Value) -> Self {
        Self::for_caller(Caller::bound("a"), gateway, revision, capabilities).await
    }

    async fn for_caller(
        caller: Caller,
        gateway: &Gateway,
        revision: &str,
        capabilities: Value,
    ) -> Self {
        let mut options = ServeOptions::default();
        options.caller = caller;
        let meta = (revision == MODERN).then(|| {
            json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientCapabilities": capabilities,
            })
        });
        let (heard, requests) = Default::default();
        let client = Self { session: gateway.session(options), meta, heard, requests };
        if revision != MODERN {
            let hello = json!({"protocolVersion": revision, "capabilities": capabilities});
            client.request("initialize", hello).await;
        }
        client
    }

    /// An object with the `result` or the `error`.
    async fn request(&self, method: &str, mut params: Value) -> Value {
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        let id = Id::Number(self.requests.fetch_add(1, Relaxed));
        let answer = self.session.request(id, method, Some(params.into()), self.heard.clone());
        let response = Message::Response { id: None, reply: answer.await.unwrap().reply };
        response.to_json().as_str().parse().unwrap()
    }

    /// Returns once the request has come as far as it can.
    async fn begin(&self, method: &'static str, params: Value) -> JoinHandle<Value> {
        let client = self.clone();
        let request = tokio::spawn(async move { client.request(method, params).await });
        settle().await;
        request
    }

    /// Takes the messages of this method that have come so far.
    fn heard(&self, method: &str) -> Vec<Value> {
        self.heard.0.lock().extract_if(.., |message| message["method"] == method).collect()
    }

    fn respond(&self, question: &Value, result: Value) {
        let id = Id::Other(question["id"].clone().into());
        self.session.respond(&id, Reply::Result(result.into()));
    }

    /// Calls the tool, and accepts each form that a legacy client is sent meanwhile.
    async fn call_accepting(&self, orders: Value) -> Value {
        let call = self.begin("tools/call", asking(orders)).await;
        while !call.is_finished() {
            for question in self.heard("elicitation/create") {
                self.respond(&question, json!({"action": "accept"}));
            }
            settle().await;
        }
        call.await.unwrap()
    }
}

/// Paused time moves on only when every task waits.
async fn settle() {
    tokio::time::sleep(Duration::from_millis(10)).await;
}

/// The `params` of a call to the server's one tool.
fn asking(orders: Value) -> Value {
    json!({"name": "s__ask", "arguments": orders})
}

fn forms() -> Value {
    json!({"elicitation": {}})
}

fn text(response: &Value) -> &str {
    response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"))
}
