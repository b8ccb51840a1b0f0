//! `gateway-http`.

mod bridge;
mod catalog;
mod limits;
mod observing;
mod replicas;
mod sessions;
mod starting;
mod tokens;
mod transport;

use serde_json::{Value, json};

use crate::harness::{LEGACY, MODERN, Web};

fn request(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

fn modern(method: &str, mut params: Value) -> String {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(MODERN);
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    request(method, params)
}

/// The `params` of a call to `echo` on `fx`.
fn echo(args: Value) -> Value {
    json!({"name": "execute_tool", "arguments": {"server": "fx", "tool": "echo", "args": args}})
}

/// Shakes hands, and returns the session's id.
fn begin_session(web: &Web) -> String {
    let hello = request("initialize", json!({"protocolVersion": LEGACY, "capabilities": {}}));
    web.post("/mcp", &hello, &[]).unwrap().is(200).header("mcp-session-id").to_owned()
}
