//! Finds an entry's keys wherever a client puts them, and takes plain values from them.

use gateway_policy::syntax::{Node, Value};

/// What stops one entry from being used.
pub(crate) struct Problem {
    pub(crate) offset: usize,
    pub(crate) message: String,
    pub(crate) help: String,
    /// No client would take the entry, so the whole file is refused. Otherwise only this server is.
    pub(crate) is_malformed: bool,
    pub(super) unset_variable: Option<String>,
}

impl Problem {
    pub(super) fn unusable(at: &Node, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            offset: at.offset(),
            message: message.into(),
            help: help.into(),
            is_malformed: false,
            unset_variable: None,
        }
    }

    pub(super) fn malformed(self) -> Self {
        Self { is_malformed: true, ..self }
    }
}

/// One entry of the server file.
#[derive(Clone, Copy)]
pub(super) struct Fields<'n> {
    pub(super) entry: &'n Node,
    /// A `transport` or `command` object, in which some clients nest the other keys.
    nested: Option<&'n Node>,
}

impl<'n> Fields<'n> {
    pub(super) fn new(entry: &'n Node) -> Self {
        let object = |key| entry.get(key).filter(|node| node.as_object().is_some());
        let is_flat = ["command", "url"].iter().any(|key| entry.get(key).is_some_and(is_text));
        Self { entry, nested: object("command").or(object("transport")).filter(|_| !is_flat) }
    }

    pub(super) fn get(&self, key: &str) -> Option<&'n Node> {
        self.entry.get(key).or_else(|| self.nested?.get(key))
    }

    /// The first of `keys` that is present and not an empty string, which forms leave behind.
    pub(super) fn first(&self, keys: &[&str]) -> Option<&'n Node> {
        keys.iter().filter_map(|key| self.get(key)).find(|node| node.as_str() != Some(""))
    }

    /// The program: a string, or a list that goes on with arguments.
    pub(super) fn command(&self) -> Option<&'n Node> {
        let command = self.first(&["command"])?;
        if command.as_object().is_some() { command.get("path") } else { Some(command) }
    }

    pub(super) fn url(&self) -> Option<&'n Node> {
        let alias = |key| self.first(&[key]).filter(|node| is_text(node));
        alias("httpUrl").or(self.first(&["url"])).or(alias("serverUrl"))
    }

    /// The declared transport, in lower case and without separators.
    pub(super) fn transport(&self) -> Option<(&'n Node, String)> {
        let direct = ["type", "transport", "transportType"].map(|key| self.entry.get(key));
        let nested = self.entry.get("transport").and_then(|transport| transport.get("type"));
        let node = direct.into_iter().chain([nested]).flatten().find(|node| is_text(node))?;
        Some((node, node.as_str()?.to_ascii_lowercase().replace(['-', '_', ' '], "")))
    }
}

fn is_text(node: &Node) -> bool {
    node.as_str().is_some_and(|text| !text.is_empty())
}

/// Some serialisers cannot tell an empty object from an empty list.
pub(super) fn is_empty_collection(node: &Node) -> bool {
    node.as_list().or(node.as_object()).is_some_and(<[Node]>::is_empty)
}

pub(super) fn string(node: &Node) -> Result<&str, Problem> {
    let help = "write text in double quotes";
    node.as_str().ok_or_else(|| Problem::unusable(node, node.mismatch("a string"), help))
}

/// A string, or a number or boolean as it is written.
pub(super) fn scalar(node: &Node) -> Result<&str, Problem> {
    match node.value() {
        Value::Number(digits) => Ok(digits),
        Value::Bool(value) => Ok(if *value { "true" } else { "false" }),
        _ => string(node),
    }
}

/// The items of a list that may be absent.
pub(super) fn items(node: Option<&Node>) -> Result<&[Node], Problem> {
    let Some(node) = node.filter(|node| !is_empty_collection(node)) else { return Ok(&[]) };
    let help = r#"write each item as a string of its own, as in ["one", "two"]"#;
    node.as_list().ok_or_else(|| Problem::unusable(node, node.mismatch("a list"), help))
}

/// The members of an object that may be absent, less those that are null.
pub(super) fn members(node: Option<&Node>) -> Result<Vec<&Node>, Problem> {
    let Some(node) = node.filter(|node| !is_empty_collection(node)) else { return Ok(Vec::new()) };
    let help = r#"write it as { "NAME": "value" }"#;
    let members = node
        .as_object()
        .ok_or_else(|| Problem::unusable(node, node.mismatch("an object"), help))?;
    Ok(members.iter().filter(|member| !member.is_null()).collect())
}

/// A switch that may be absent. One that cannot be read must not be taken to mean "on".
pub(super) fn switch(node: Option<&Node>) -> Result<Option<bool>, Problem> {
    let read = |node: &Node| match scalar(node).map(str::to_ascii_lowercase).as_deref() {
        Ok("true" | "1") => Ok(true),
        Ok("false" | "0") => Ok(false),
        _ => Err(Problem::unusable(node, node.mismatch("a boolean"), "write `true` or `false`")),
    };
    node.map(read).transpose()
}
