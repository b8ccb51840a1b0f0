//! The tools. Those that do not begin with `test_` are for our own tests:
//!
//! | Tool | Does |
//! |---|---|
//! | `echo` | Returns its `params`. `region` is repeated in a header |
//! | `hang` | Never answers |
//! | `touch` | Reports that the resource at `uri` was updated |
//! | `job` | Begins a task, if the client takes one |

use serde_json::{Value, json};

use crate::content::{embedded, image, text};
use crate::input::{field, form, roots, sampling};
use crate::{CAPABILITIES, Outcome, Request, error, send};

const OURS: [&str; 4] = ["echo", "hang", "touch", "job"];
const THE_SUITES: &str = "simple_text image_content audio_content embedded_resource \
    multiple_content_types error_handling tool_with_logging logging_tool tool_with_progress sampling \
    elicitation streaming_elicitation elicitation_sep1034_defaults elicitation_sep1330_enums \
    missing_capability trigger_tool_change trigger_prompt_change";
const WITH_INPUT: &str = "elicitation sampling list_roots request_state multiple_inputs multi_round \
    tampered_state capabilities";
const TASK: &str = "task-of-the-server";

fn result(content: Value) -> Value {
    json!({"content": [content]})
}

impl Request {
    pub(crate) fn list_tools(&self) -> Value {
        let names = (OURS.map(String::from).into_iter())
            .chain(THE_SUITES.split(' ').map(|name| format!("test_{name}")))
            .chain(WITH_INPUT.split(' ').map(|name| format!("test_input_required_result_{name}")))
            .chain((0..self.state().added_tools).map(|number| format!("added_{number}")));
        let tool =
            |name| json!({"name": name, "description": name, "inputSchema": {"type": "object"}});
        let mut tools: Vec<_> = names.map(tool).collect();
        tools[0]["inputSchema"]["properties"] =
            json!({"region": {"type": "string", "x-mcp-header": "Region"}});
        json!({"tools": tools})
    }

    pub(crate) fn call_tool(&self) -> Outcome {
        let name = self.params["name"].as_str().unwrap();
        let (name, done) = (name.trim_start_matches("test_"), text("Done."));
        if let Some((rounds, stateful)) =
            self.input_for(name.trim_start_matches("input_required_result_"))
        {
            return self
                .after_input(&rounds, stateful, |given| result(text(format!("state-ok {given}"))));
        }
        match name {
            "echo" => return Ok(result(text(&self.params))),
            "image_content" => return Ok(result(image())),
            "audio_content" => {
                return Ok(result(
                    json!({"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"}),
                ));
            }
            "embedded_resource" => return Ok(result(embedded(&json!("test://embedded")))),
            "multiple_content_types" => {
                return Ok(json!({"content": [done, image(), embedded(&json!("test://mixed"))]}));
            }
            "error_handling" => return Ok(json!({"content": [text("Failed.")], "isError": true})),
            "missing_capability" if !self.can("sampling") => {
                let data = json!({"requiredCapabilities": {"sampling": {}}});
                return Err(
                    json!({"code": -32021, "message": "This needs sampling.", "data": data}),
                );
            }
            "job" => return Ok(self.begin_task().unwrap_or(result(done))),
            "hang" => loop {
                std::thread::park();
            },
            _ => self.announce(name),
        }
        Ok(result(done))
    }

    /// Sends the notifications of the tool `name`.
    fn announce(&self, name: &str) {
        let (meta, uri) = (&self.params["_meta"], &self.params["arguments"]["uri"]);
        match name {
            "tool_with_logging" | "logging_tool" => {
                let is_verbose = self.is_modern || self.state().is_verbose;
                for level in
                    ["debug", "info", "info", "error"].into_iter().skip(usize::from(!is_verbose))
                {
                    send(
                        json!({"method": "notifications/message", "params": {"level": level, "data": "A log."}}),
                    );
                }
            }
            "tool_with_progress" if !meta["progressToken"].is_null() => {
                for progress in [0, 50, 100] {
                    let params = json!({"progressToken": meta["progressToken"], "progress": progress, "total": 100});
                    send(json!({"method": "notifications/progress", "params": params}));
                }
            }
            "trigger_tool_change" => {
                self.state().added_tools += 1;
                self.publish("notifications/tools/list_changed", json!({}), |filter| {
                    filter["toolsListChanged"] == true
                });
            }
            "trigger_prompt_change" => {
                self.publish("notifications/prompts/list_changed", json!({}), |filter| {
                    filter["promptsListChanged"] == true
                });
            }
            "touch" if self.is_modern || self.state().subscribed.contains(uri) => {
                let wants = |filter: &Value| filter["resourceSubscriptions"][0] == *uri;
                self.publish("notifications/resources/updated", json!({"uri": uri}), wants);
            }
            _ => {}
        }
    }

    /// The rounds of input that the tool `name` needs, and whether it keeps a state between them.
    fn input_for(&self, name: &str) -> Option<(Vec<Value>, bool)> {
        let one = |key: &str, request: Value| vec![json!({key: request})];
        Some(match name {
            "elicitation" | "streaming_elicitation" => (one("user_name", field("name")), false),
            "sampling" => (one("capital_question", sampling()), false),
            "list_roots" => (one("client_roots", roots()), false),
            "request_state" | "tampered_state" => {
                (one("confirm", form("Sure?", json!({"ok": {"type": "boolean"}}))), true)
            }
            "multiple_inputs" => (
                vec![
                    json!({"user_name": field("name"), "greeting": sampling(), "client_roots": roots()}),
                ],
                true,
            ),
            "multi_round" => {
                (vec![json!({"step1": field("name")}), json!({"step2": field("color")})], true)
            }
            "capabilities" => (
                one("any", if self.can("elicitation") { field("name") } else { sampling() }),
                false,
            ),
            "elicitation_sep1034_defaults" => (one("form", form("Defaults", defaults())), false),
            "elicitation_sep1330_enums" => (one("form", form("Choices", choices())), false),
            _ => return None,
        })
    }

    fn task(&self) -> Value {
        let (status, at) = (self.state().task_status, "2026-01-01T00:00:00Z");
        json!({"taskId": TASK, "status": status, "createdAt": at, "lastUpdatedAt": at})
    }

    fn begin_task(&self) -> Option<Value> {
        self.state().task_status = "working";
        if !self.is_modern {
            return self.params["task"].is_object().then(|| json!({"task": self.task()}));
        }
        self.params["_meta"][CAPABILITIES]["extensions"].get("io.modelcontextprotocol/tasks")?;
        let mut task = self.task();
        task["resultType"] = json!("task");
        Some(task)
    }

    pub(crate) fn follow_task(&self, method: &str) -> Outcome {
        if self.params["taskId"] != TASK {
            return Err(error(-32602, "No such task."));
        }
        match method {
            "tasks/update" => self.state().task_status = "completed",
            "tasks/cancel" => self.state().task_status = "cancelled",
            "tasks/result" => {
                let related = json!({"io.modelcontextprotocol/related-task": {"taskId": TASK}});
                return Ok(json!({"content": [text("Done.")], "_meta": related}));
            }
            _ => {}
        }
        Ok(self.task())
    }
}

fn defaults() -> Value {
    json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    })
}

fn choices() -> Value {
    let plain = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled =
        ["value1", "value2", "value3"].map(|value| json!({"const": value, "title": value}));
    json!({
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["1", "2", "3"]},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    })
}
