//! An MCP server over stdio with every feature of the protocol, in both eras. It has the tools,
//! prompts and resources that the conformance suite asks for by name, and shares no code with the
//! gateway.
//!
//!     protocol-server [NAME]
//!
//! With `NAME`, each line that it receives is appended to `NAME.log`, as `fixture-server` does.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a fixture should fail loudly")]

mod content;
mod input;
mod tools;

use std::collections::HashMap;
use std::io::{self, Write as _};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

type Outcome = Result<Value, Value>;

#[derive(Default)]
struct Server {
    /// What a client with a handshake has declared.
    capabilities: Value,
    /// Whether that client has asked for logs at the level `debug`.
    is_verbose: bool,
    subscribed: Vec<Value>,
    /// The id and filter of each `subscriptions/listen`.
    listeners: Vec<(Value, Value)>,
    waiting: HashMap<String, Sender<Value>>,
    asked: u64,
    added_tools: u64,
    task_status: &'static str,
}

struct Request {
    server: Arc<Mutex<Server>>,
    id: Value,
    params: Value,
    is_modern: bool,
}

fn send(mut message: Value) {
    message["jsonrpc"] = json!("2.0");
    let _ = writeln!(io::stdout().lock(), "{message}");
}

fn error(code: i64, message: &str) -> Value {
    json!({"code": code, "message": message})
}

fn main() {
    let open =
        |name| std::fs::File::options().create(true).append(true).open(name + ".log").unwrap();
    let (mut log, server) = (std::env::args().nth(1).map(open), Arc::<Mutex<Server>>::default());
    for line in io::stdin().lines().map_while(Result::ok) {
        if let Some(log) = &mut log {
            log.write_all(format!("{} received {line}\n", std::process::id()).as_bytes()).unwrap();
        }
        let message: Value = serde_json::from_str(&line).unwrap();
        let (id, params) = (message["id"].clone(), message["params"].clone());
        match message["method"].as_str().map(str::to_owned) {
            None => {
                let waiting = server.lock().unwrap().waiting.remove(id.as_str().unwrap());
                let _ = waiting.unwrap().send(message);
            }
            Some(method) if method == "notifications/cancelled" => {
                server.lock().unwrap().listeners.retain(|(id, _)| *id != params["requestId"]);
            }
            Some(_) if id.is_null() => {}
            Some(method) => {
                let is_modern = params["_meta"][CAPABILITIES].is_object();
                let request = Request { server: server.clone(), id, params, is_modern };
                std::thread::spawn(move || request.answer(&method));
            }
        }
    }
}

impl Request {
    fn answer(&self, method: &str) {
        if method == "subscriptions/listen" {
            let filter = self.params["notifications"].clone();
            let params = json!({"_meta": {SUBSCRIPTION: self.id}, "notifications": filter});
            self.state().listeners.push((self.id.clone(), filter));
            return send(
                json!({"method": "notifications/subscriptions/acknowledged", "params": params}),
            );
        }
        send(match self.outcome(method) {
            Ok(mut result) => {
                if self.is_modern && result["resultType"].is_null() {
                    result["resultType"] = json!("complete");
                }
                json!({"id": self.id, "result": result})
            }
            Err(error) => json!({"id": self.id, "error": error}),
        });
    }

    fn outcome(&self, method: &str) -> Outcome {
        let changing = json!({"listChanged": true});
        let capabilities = json!({
            "tools": changing, "prompts": changing, "completions": {}, "logging": {},
            "resources": {"listChanged": true, "subscribe": true},
        });
        match method {
            "initialize" => {
                self.state().capabilities = self.params["capabilities"].clone();
                Ok(json!({
                    "protocolVersion": self.params["protocolVersion"], "capabilities": capabilities,
                    "serverInfo": {"name": "protocol-server", "version": "1"}, "instructions": "Be brief.",
                }))
            }
            "server/discover" => {
                Ok(json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities}))
            }
            "logging/setLevel" => {
                self.state().is_verbose = self.params["level"] == "debug";
                Ok(json!({}))
            }
            "resources/subscribe" | "resources/unsubscribe" => {
                let (subscribed, uri) = (&mut self.state().subscribed, &self.params["uri"]);
                subscribed.retain(|other| other != uri);
                subscribed.extend((method == "resources/subscribe").then(|| uri.clone()));
                Ok(json!({}))
            }
            "tools/list" => Ok(self.list_tools()),
            "tools/call" => self.call_tool(),
            task if task.starts_with("tasks/") => self.follow_task(task),
            other => self.content(other),
        }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, Server> {
        self.server.lock().unwrap()
    }

    fn can(&self, capability: &str) -> bool {
        match self.is_modern {
            true => self.params["_meta"][CAPABILITIES][capability].is_object(),
            false => self.state().capabilities[capability].is_object(),
        }
    }

    /// Sends a request of our own, and waits for the response.
    fn ask(&self, mut request: Value) -> Value {
        let (answer, answered) = mpsc::channel();
        {
            let mut state = self.state();
            state.asked += 1;
            let id = format!("q{}", state.asked);
            request["id"] = json!(id);
            state.waiting.insert(id, answer);
        }
        send(request);
        answered.recv().unwrap()
    }

    /// Sends an event to a client with a handshake, or to each listener whose filter `wants` it.
    fn publish(&self, method: &str, mut params: Value, wants: impl Fn(&Value) -> bool) {
        if !self.is_modern {
            return send(json!({"method": method, "params": params}));
        }
        for (id, _) in self.state().listeners.iter().filter(|(_, filter)| wants(filter)) {
            params["_meta"] = json!({SUBSCRIPTION: id});
            send(json!({"method": method, "params": params}));
        }
    }
}
