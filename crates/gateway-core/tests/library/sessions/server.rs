//! A server of either era that asks for whatever it is told to, whether its client can give it or not.

use std::io;

use gateway_core::{Backend, Credentials, DuplexStream, async_trait};
use serde_json::{Map, Value, json};
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader};

pub(super) const RELATED: &str = "io.modelcontextprotocol/related-task";
pub(super) const TASK: &str = "the-servers-own";

/// Its tool `ask` takes `rounds`, `inputs` for each round, and the `request` for each input. It ends
/// with the last message that it got, as text. With `task`, it begins a task instead, and with
/// `withdraw` it cancels the question of that id.
pub(super) struct Scripted;

#[async_trait]
impl Backend for Scripted {
    async fn serve(&self, stream: DuplexStream, _: Credentials) -> io::Result<()> {
        let (input, mut output) = tokio::io::split(stream);
        let mut lines = BufReader::new(input).lines();
        while let Some(line) = lines.next_line().await? {
            if let Some(mut message) = next(&line) {
                message["jsonrpc"] = json!("2.0");
                output.write_all(format!("{message}\n").as_bytes()).await?;
            }
        }
        Ok(())
    }
}

fn next(line: &str) -> Option<Value> {
    let message: Value = line.parse().unwrap();
    let (id, params) = (message.get("id")?, &message["params"]);
    if let Some(question) = params["arguments"].get("withdraw") {
        return Some(
            json!({"method": "notifications/cancelled", "params": {"requestId": question}}),
        );
    }
    let echo = json!({"content": [{"type": "text", "text": line}]});
    let Some(method) = message["method"].as_str() else {
        // A question's id is that of the request which it holds up, as text.
        return Some(json!({"id": id.as_str()?.parse::<u64>().ok()?, "result": echo}));
    };
    let is_modern = params["_meta"]["io.modelcontextprotocol/protocolVersion"].is_string();
    let (orders, info) = (&params["arguments"], json!({"name": "scripted", "version": "1"}));
    let capabilities = json!({"tools": {}, "resources": {"subscribe": true}, "completions": {}});
    let form = json!({"method": "elicitation/create", "params": {"message": "Sure?"}});
    let ask = |mut request: Value, rounds: u64| {
        let round = params["requestState"].as_str().map_or(0, |round| round.parse().unwrap());
        if round >= rounds {
            return json!({"id": id, "result": echo});
        }
        if !is_modern {
            request["id"] = request.get("id").cloned().unwrap_or(json!(id.to_string()));
            return request;
        }
        let inputs = (0..orders["inputs"].as_u64().unwrap_or(1)).map(|number| number.to_string());
        let inputs: Map<_, _> = inputs.map(|key| (key, request.clone())).collect();
        let state = (round + 1).to_string();
        let result =
            json!({"resultType": "input_required", "inputRequests": inputs, "requestState": state});
        json!({"id": id, "result": result})
    };
    let result = match method {
        "initialize" => {
            json!({"protocolVersion": params["protocolVersion"], "capabilities": capabilities, "serverInfo": info})
        }
        "server/discover" => {
            json!({"supportedVersions": [super::MODERN], "capabilities": capabilities})
        }
        "subscriptions/listen" => return None,
        "tools/list" => json!({"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]}),
        "resources/list" => json!({"resources": []}),
        "resources/templates/list" => json!({"resourceTemplates": []}),
        "resources/read" => json!({"contents": [], "ttlMs": -1}),
        "tools/call" if orders["task"] == true && is_modern => {
            json!({"resultType": "task", "taskId": TASK})
        }
        "tools/call" if orders["task"] == true => json!({"task": {"taskId": TASK}}),
        "tools/call" => {
            let request = orders.get("request").unwrap_or(&form).clone();
            return Some(ask(request, orders["rounds"].as_u64().unwrap_or(1)));
        }
        "completion/complete" => return Some(ask(form, 1)),
        "tasks/result" => {
            let mut form = form;
            form["params"]["_meta"] = json!({RELATED: {"taskId": TASK}});
            return Some(ask(form, 1));
        }
        _ => echo.clone(),
    };
    Some(json!({"id": id, "result": result}))
}
