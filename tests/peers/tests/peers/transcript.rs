//! What a client saw on one connection, and when two clients saw the same.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Transcript {
    /// The revision agreed on, from clients that tell.
    pub(crate) protocol: Option<String>,
    pub(crate) tools: Vec<Value>,
    /// `{"result": …}` or `{"error": …}` for each call. FastMCP adds `data`.
    pub(crate) answers: Vec<Value>,
    /// `progress` and `total` of each notification.
    pub(crate) progress: Vec<(f64, Option<f64>)>,
}

impl Transcript {
    pub(crate) fn tool_names(&self) -> Vec<&str> {
        names(&self.tools)
    }
}

pub(crate) fn names<'a>(items: impl IntoIterator<Item = &'a Value>) -> Vec<&'a str> {
    items.into_iter().map(|item| item["name"].as_str().unwrap()).collect()
}

/// The JSON in the text block of an answer that the gateway wrote itself.
pub(crate) fn payload(answer: &Value) -> Value {
    let text = answer["result"]["content"][0]["text"].as_str();
    text.and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_else(|| panic!("no JSON text in {answer}"))
}

/// `answer` as `execute_tool` gives it. That tool has no `outputSchema` to convert by, so FastMCP's
/// `data` is the plain `structuredContent`.
pub(crate) fn as_executed(answer: &Value) -> Value {
    let mut executed = answer.clone();
    if let Some(data) = executed.get_mut("data") {
        *data = answer["result"]["structuredContent"].clone();
    }
    executed
}

#[track_caller]
pub(crate) fn assert_same_answers(through: &[Value], direct: &[Value]) {
    let [through, direct] = [through, direct].map(|all| all.iter().map(without_hop).collect());
    assert_same("answers", &through, &direct);
}

#[track_caller]
pub(crate) fn assert_same_tools(through: &[Value], direct: &[Value]) {
    assert_eq!(names(through), names(direct));
    assert_same("tools", &through.into(), &direct.into());
}

/// Leaves out the two fields of revision 2026-07-28 that describe a connection, not an answer. The
/// gateway speaks that revision to a client that asks for it, whichever the server speaks.
fn without_hop(answer: &Value) -> Value {
    let mut answer = answer.clone();
    if let Some(result) = answer.get_mut("result").and_then(Value::as_object_mut) {
        if let Some(meta) = result.get_mut("_meta").and_then(Value::as_object_mut) {
            meta.remove("io.modelcontextprotocol/serverInfo");
        }
        result.retain(|key, value| match key.as_str() {
            "resultType" => value != "complete",
            "_meta" => *value != json!({}),
            _ => true,
        });
    }
    answer
}

/// As `assert_eq`, but shows only the place that differs, since an answer can be very long.
#[track_caller]
fn assert_same(path: &str, through: &Value, direct: &Value) {
    match (through, direct) {
        (Value::Array(through), Value::Array(direct)) if through.len() == direct.len() => {
            for (index, (through, direct)) in through.iter().zip(direct).enumerate() {
                assert_same(&format!("{path}[{index}]"), through, direct);
            }
        }
        (Value::Object(through), Value::Object(direct)) => {
            let keys = BTreeSet::from_iter(direct.keys());
            assert_eq!(BTreeSet::from_iter(through.keys()), keys, "the keys of {path}");
            for key in keys {
                assert_same(&format!("{path}.{key}"), &through[key], &direct[key]);
            }
        }
        _ => assert!(
            through == direct,
            "{path} differs\nthrough: {:.500}\n direct: {:.500}",
            through.to_string(),
            direct.to_string()
        ),
    }
}
