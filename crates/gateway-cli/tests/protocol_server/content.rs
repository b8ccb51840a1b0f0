//! Prompts, resources and completions. Lists come in pages of two.

use serde_json::{Value, json};

use crate::input::field;
use crate::{Outcome, Request, error};

/// The signature of a PNG file.
pub(crate) const PNG: &str = "iVBORw0KGgo=";
const PROMPTS: [&str; 5] = [
    "test_simple_prompt",
    "test_prompt_with_arguments",
    "test_prompt_with_embedded_resource",
    "test_prompt_with_image",
    "test_input_required_result_prompt",
];
const RESOURCES: [&str; 3] =
    ["test://static-text", "test://static-binary", "test://watched-resource"];

pub(crate) fn text(text: impl ToString) -> Value {
    json!({"type": "text", "text": text.to_string()})
}

pub(crate) fn image() -> Value {
    json!({"type": "image", "data": PNG, "mimeType": "image/png"})
}

pub(crate) fn embedded(uri: &Value) -> Value {
    json!({"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Embedded."}})
}

impl Request {
    pub(crate) fn content(&self, method: &str) -> Outcome {
        match method {
            "prompts/list" => Ok(self
                .page("prompts", &PROMPTS.map(|name| json!({"name": name, "description": name})))),
            "resources/list" => {
                let entry = |uri| json!({"uri": uri, "name": uri, "description": uri});
                Ok(self.page("resources", &RESOURCES.map(entry)))
            }
            "resources/templates/list" => {
                let template = json!({"uriTemplate": "test://template/{id}/data", "name": "data"});
                Ok(self.page("resourceTemplates", &[template]))
            }
            "prompts/get" => self.prompt(),
            "resources/read" => self.resource(self.params["uri"].as_str().unwrap()),
            "completion/complete" => {
                Ok(json!({"completion": {"values": [self.params["ref"].to_string()]}}))
            }
            _ => Err(error(-32601, "No such method.")),
        }
    }

    fn page(&self, key: &str, items: &[Value]) -> Value {
        let start = self.params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
        let end = items.len().min(start + 2);
        let mut page = json!({key: items[start..end]});
        if end < items.len() {
            page["nextCursor"] = json!(end.to_string());
        }
        page
    }

    fn prompt(&self) -> Outcome {
        let saying = |content| json!({"messages": [{"role": "user", "content": content}]});
        let arguments = &self.params["arguments"];
        match self.params["name"].as_str().unwrap() {
            "test_simple_prompt" | "test_prompt_with_arguments" => {
                Ok(saying(text(format!("Given {arguments}"))))
            }
            "test_prompt_with_embedded_resource" => Ok(saying(embedded(&arguments["resourceUri"]))),
            "test_prompt_with_image" => Ok(saying(image())),
            "test_input_required_result_prompt" => {
                self.after_input(&[json!({"user_context": field("context")})], false, |given| {
                    saying(text(given))
                })
            }
            _ => Err(error(-32602, "No such prompt.")),
        }
    }

    fn resource(&self, uri: &str) -> Outcome {
        let content = match uri {
            "test://static-binary" => json!({"uri": uri, "mimeType": "image/png", "blob": PNG}),
            _ if RESOURCES.contains(&uri) || uri.starts_with("test://template/") => {
                let text = format!("{uri} of {}", std::env::var("OWNER").unwrap_or_default());
                json!({"uri": uri, "mimeType": "text/plain", "text": text})
            }
            _ => {
                let code = if self.is_modern { -32602 } else { -32002 };
                return Err(
                    json!({"code": code, "message": "No such resource.", "data": {"uri": uri}}),
                );
            }
        };
        Ok(match self.is_modern {
            true => json!({"contents": [content], "ttlMs": 1000, "cacheScope": "public"}),
            false => json!({"contents": [content]}),
        })
    }
}
