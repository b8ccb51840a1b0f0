//! What a client saw on one connection, and when two clients saw the same.

use serde::Deserialize;
use serde_json::Value;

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

#[track_caller]
pub(crate) fn assert_same_answers(through: &[Value], direct: &[Value]) {
    assert_eq!(through.len(), direct.len());
    for (through, direct) in through.iter().zip(direct) {
        assert_eq!(through, direct);
    }
}

#[track_caller]
pub(crate) fn assert_same_tools(through: &[Value], direct: &[Value]) {
    assert_eq!(names(through), names(direct));
    for (through, direct) in through.iter().zip(direct) {
        assert_eq!(through, direct);
    }
}
