//! Asking the client for input, in whichever way its era has.

use serde_json::{Map, Value, json};

use crate::{Outcome, Request, error};

pub(crate) fn form(message: &str, properties: Value) -> Value {
    let schema = json!({"type": "object", "properties": properties});
    json!({"method": "elicitation/create", "params": {"message": message, "requestedSchema": schema}})
}

pub(crate) fn field(name: &str) -> Value {
    form(&format!("Your {name}?"), json!({name: {"type": "string"}}))
}

pub(crate) fn sampling() -> Value {
    let messages = json!([{"role": "user", "content": {"type": "text", "text": "Say something."}}]);
    json!({"method": "sampling/createMessage", "params": {"messages": messages, "maxTokens": 100}})
}

pub(crate) fn roots() -> Value {
    json!({"method": "roots/list", "params": {}})
}

impl Request {
    /// Asks each round of requests, by key, and gives `finish` the last round's responses.
    /// With `stateful`, a modern client must bring back a `requestState`.
    pub(crate) fn after_input(
        &self,
        rounds: &[Value],
        stateful: bool,
        finish: impl Fn(Value) -> Value,
    ) -> Outcome {
        if !self.is_modern {
            let mut responses = Map::new();
            for (key, request) in rounds.iter().flat_map(|round| round.as_object().unwrap()) {
                let response = self.ask(request.clone());
                if response["error"].is_object() {
                    return Err(response["error"].clone());
                }
                responses.insert(key.clone(), response["result"].clone());
            }
            return Ok(finish(responses.into()));
        }
        let asked = match self.params["requestState"].as_str() {
            None if stateful => None,
            None => Some(0),
            Some(state) => {
                let round = state.strip_prefix("round ").and_then(|round| round.parse().ok());
                Some(round.ok_or_else(|| error(-32602, "Not our state."))?)
            }
        };
        let responses = &self.params["inputResponses"];
        let is_answered =
            |round: &Value| round.as_object().unwrap().keys().all(|key| responses[key].is_object());
        let next = asked.map_or(0, |round: usize| round + usize::from(is_answered(&rounds[round])));
        let Some(requests) = rounds.get(next) else { return Ok(finish(responses.clone())) };
        let mut result = json!({"resultType": "input_required", "inputRequests": requests});
        if stateful {
            result["requestState"] = json!(format!("round {next}"));
        }
        Ok(result)
    }
}
