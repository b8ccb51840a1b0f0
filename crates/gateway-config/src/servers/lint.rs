//! Warnings about an entry that loads, but may not do what its author meant.

use std::collections::HashMap;

use gateway_policy::syntax::{Node, Reader, did_you_mean, quoted};

use super::fields::Fields;

/// Keys that are worth a warning when nearly matched. Other unknown keys are other clients'.
const KEYS: [&str; 18] = [
    "args",
    "command",
    "cwd",
    "description",
    "disabled",
    "disabledTools",
    "disabled_tools",
    "enabled",
    "enabledTools",
    "enabled_tools",
    "env",
    "envFile",
    "excludeTools",
    "headers",
    "includeTools",
    "oauth",
    "options",
    "tools",
];

pub(super) fn entry(reader: &mut Reader<'_>, fields: Fields<'_>) {
    let mut seen = HashMap::new();
    for member in fields.entry.as_object().unwrap_or_default() {
        let key = member.key();
        if let Some(earlier) = seen.insert(key, member).filter(|_| KEYS.contains(&key)) {
            repeated_key(reader, earlier, member);
        }
        if member.is_null() || KEYS.contains(&key) {
            continue;
        }
        if let Some(help) = without_effect(member) {
            reader.warn(member.key_offset(), format!("{} has no effect", quoted(key)), help);
        }
    }
    let arguments = fields.get("args").and_then(Node::as_list).unwrap_or_default();
    let paths = ["command", "cwd", "envFile"].iter().filter_map(|key| fields.get(key));
    for node in paths.chain(arguments).filter(|node| node.as_str().is_some_and(is_mangled_path)) {
        reader.warn(
            node.offset(),
            r"a backslash in this path was read as an escape, such as `\n` or `\t`",
            "double each backslash, or use forward slashes",
        );
    }
}

pub(super) fn repeated_key(reader: &mut Reader<'_>, earlier: &Node, later: &Node) {
    let line = reader.line(earlier.key_offset());
    let message = format!("this {} replaces the one on line {line}", quoted(later.key()));
    reader.warn(later.key_offset(), message, "merge the two, or remove one");
}

/// What to do about a key that looks as if it should matter.
fn without_effect(member: &Node) -> Option<String> {
    let help = match member.key() {
        "timeout" => {
            "it means seconds in some clients and milliseconds in others. Write \
             `tool_timeout_sec` here, or `timeout_ms` under `tools` in the settings file"
        }
        "auth" if member.as_object().is_some() || member.as_str() == Some("oauth") => return None,
        "auth" | "headersHelper" if member.as_bool() != Some(false) => {
            "pass the server's credentials in `headers`"
        }
        "auth" => return None,
        "include_tags" | "exclude_tags" => "name the tools in `includeTools` or `excludeTools`",
        key => return did_you_mean(key, KEYS),
    };
    Some(help.into())
}

/// `"C:\new\tools"` is valid JSON, but holds a line break and a tab.
fn is_mangled_path(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.get(1..2) == Some(":")
        && text.contains(char::is_control)
}
