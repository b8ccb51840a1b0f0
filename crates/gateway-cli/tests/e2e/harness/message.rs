//! One line of JSON-RPC, kept as text so that tests can compare bytes.

use std::collections::HashMap;
use std::fmt;

use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Clone)]
pub(crate) struct Message {
    pub(crate) line: String,
}

impl Message {
    pub(crate) fn new(line: String) -> Self {
        Self { line }
    }

    /// The member at this path of keys, exactly as it was written.
    pub(crate) fn raw(&self, path: &[&str]) -> Option<&str> {
        path.iter().try_fold(self.line.as_str(), |text, key| {
            let members: HashMap<String, &RawValue> = serde_json::from_str(text).ok()?;
            members.get(*key).map(|value| value.get())
        })
    }

    pub(crate) fn is(&self, method: &str) -> bool {
        self.raw(&["method"]).is_some_and(|found| found.trim_matches('"') == method)
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.line).unwrap()
    }

    #[track_caller]
    fn member(&self, key: &str) -> Value {
        let member = self.json()[key].take();
        assert!(member.is_object(), "no `{key}` in {self:?}");
        member
    }

    #[track_caller]
    pub(crate) fn params(&self) -> Value {
        self.member("params")
    }

    #[track_caller]
    pub(crate) fn result(&self) -> Value {
        self.member("result")
    }

    /// The code of a JSON-RPC error.
    #[track_caller]
    pub(crate) fn rpc_code(&self) -> i64 {
        self.member("error")["code"].as_i64().unwrap()
    }

    pub(crate) fn succeeded(&self) -> bool {
        self.raw(&["result"]).is_some() && self.raw(&["result", "isError"]) != Some("true")
    }

    /// The result of a tool call that must have succeeded.
    #[track_caller]
    pub(crate) fn ok(&self) -> Value {
        let result = self.result();
        assert_ne!(result["isError"], true, "the call failed: {self:?}");
        result
    }

    #[track_caller]
    pub(crate) fn text(&self) -> String {
        self.ok()["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// The JSON in the text block of one of the gateway's own tools.
    #[track_caller]
    pub(crate) fn payload(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// The request that the fixture says it received.
    #[track_caller]
    pub(crate) fn echoed(&self) -> Self {
        Self::new(self.text())
    }

    /// What the fixture says of the process that answered: `pid`, `tool`, `script`, `cwd`, `env`.
    #[track_caller]
    pub(crate) fn process(&self) -> Value {
        let process = self.ok()["structuredContent"].take();
        assert!(process["pid"].is_u64(), "not the fixture's answer: {self:?}");
        process
    }

    /// Checks that the gateway raised `code`, in the documented shape, and returns the error.
    #[track_caller]
    pub(crate) fn fails(&self, code: &str) -> Value {
        let result = self.result();
        assert_eq!(result["isError"], true, "expected {code}: {self:?}");
        assert_eq!(result["content"].as_array().unwrap().len(), 1, "{self:?}");
        let text = result["content"][0]["text"].as_str().unwrap();
        let error = serde_json::from_str::<Value>(text).expect(text)["error"].take();
        assert_eq!(error["code"], code, "{self:?}");
        assert!(error["number"].is_u64() && error["message"].is_string(), "{self:?}");
        error
    }

    /// The same, returning the error's message.
    #[track_caller]
    pub(crate) fn complaint(&self, code: &str) -> String {
        self.fails(code)["message"].as_str().unwrap().to_owned()
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2000}", self.line)
    }
}

/// The `name` of each item of a list.
#[track_caller]
pub(crate) fn names(list: &Value) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    items.iter().map(|item| item["name"].as_str().unwrap().to_owned()).collect()
}
