//! The headers in which a modern request repeats parts of its body.

use base64::Engine as _;
use reqwest::header::HeaderName;
use serde_json::Value;

use crate::Tool;
use crate::wire::Raw;

const ANNOTATION: &str = "x-mcp-header";
/// More than servers take in one request, and far fewer than would overflow a header map.
const MAX_MIRRORED: usize = 256;

/// An argument that a tool wants to see in a header too.
#[derive(Debug, PartialEq)]
pub(super) struct Mirrored {
    path: Vec<String>,
    pub(super) header: HeaderName,
}

impl Mirrored {
    /// The arguments that `tool` annotates, or how its annotations break the specification.
    pub(super) fn of(tool: &Tool) -> Result<Vec<Self>, String> {
        let mut found = Vec::new();
        let definition = tool.definition();
        if definition.as_str().contains(ANNOTATION) {
            let schema = definition.raw().get("inputSchema").map_or("{}", Raw::as_str);
            let schema = serde_json::from_str(schema).map_err(|error| error.to_string())?;
            collect(&schema, Some(&[]), &mut found)?;
        }
        Ok(found)
    }

    /// The header's value for these arguments, if they have one.
    pub(super) fn value(&self, arguments: Raw<'_>) -> Option<String> {
        self.text(arguments).map(|text| encode(&text))
    }

    fn text(&self, arguments: Raw<'_>) -> Option<String> {
        let value = self.path.iter().try_fold(arguments, |object, key| object.get(key))?;
        match value.string() {
            Some(text) => Some(text.into_owned()),
            None if value.is_null() || value.as_str().starts_with(['{', '[', '"']) => None,
            None => Some(in_decimal(value.as_str())),
        }
    }
}

/// A whole number in digits alone, however it was written. Anything else stays as it is.
fn in_decimal(literal: &str) -> String {
    const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
    let is_whole = |number: &f64| number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER;
    let whole = literal.parse().ok().filter(is_whole);
    whole.map_or_else(|| literal.to_owned(), |number| (number as i64).to_string())
}

impl Tool {
    /// The `Mcp-Param-*` headers that this tool declares, each with the text that it must stand
    /// for in a call with these arguments. One without a text must be absent.
    pub fn param_headers(&self, arguments: Raw<'_>) -> Vec<(String, Option<String>)> {
        let mirrored = Mirrored::of(self).unwrap_or_default();
        mirrored.iter().map(|one| (one.header.to_string(), one.text(arguments))).collect()
    }
}

/// `path` leads here through `properties` alone; once it has left them it is `None`.
/// The parser has already limited the depth.
fn collect(
    schema: &Value,
    path: Option<&[String]>,
    found: &mut Vec<Mirrored>,
) -> Result<(), String> {
    if let Value::Array(items) = schema {
        return items.iter().try_for_each(|item| collect(item, None, found));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (keyword.as_str(), value) {
            (ANNOTATION, name) => {
                let mirrored = annotated(schema, name, path)?;
                if found.iter().any(|other| other.header == mirrored.header) {
                    return Err(format!("two arguments have the {ANNOTATION} {name}"));
                }
                if found.len() == MAX_MIRRORED {
                    return Err(format!("more than {MAX_MIRRORED} arguments have an {ANNOTATION}"));
                }
                found.push(mirrored);
            }
            ("properties", Value::Object(properties)) => {
                for (name, property) in properties {
                    let path = path.map(|path| [path, std::slice::from_ref(name)].concat());
                    collect(property, path.as_deref(), found)?;
                }
            }
            ("default" | "const" | "enum" | "examples", _) => {}
            _ => collect(value, None, found)?,
        }
    }
    Ok(())
}

fn annotated(schema: &Value, name: &Value, path: Option<&[String]>) -> Result<Mirrored, String> {
    let problem = |what: &str| format!("its {ANNOTATION} {name} {what}");
    let path = path.filter(|path| !path.is_empty());
    let path = path.ok_or_else(|| problem("is not on a plain property"))?.to_vec();
    let primitive = |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    let allowed = match schema.get("type") {
        Some(Value::Array(kinds)) => kinds.iter().all(|kind| primitive(kind) || kind == "null"),
        kind => kind.is_some_and(primitive),
    };
    if !allowed {
        return Err(problem("is not on a string, an integer or a boolean"));
    }
    let suffix = name.as_str().filter(|suffix| !suffix.is_empty());
    let header = suffix.and_then(|suffix| HeaderName::try_from(format!("mcp-param-{suffix}")).ok());
    Ok(Mirrored { path, header: header.ok_or_else(|| problem("is not a header name"))? })
}

/// `text` as a header value: itself if that is safe, else in the specification's Base64 form.
pub(super) fn encode(text: &str) -> String {
    let visible = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    let looks_encoded = text.starts_with("=?base64?") && text.ends_with("?=");
    if visible && text.trim() == text && !looks_encoded {
        text.to_owned()
    } else {
        format!("=?base64?{}?=", base64::engine::general_purpose::STANDARD.encode(text))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::wire::Json;

    fn mirrored(properties: Value) -> Result<Vec<Mirrored>, String> {
        let tool =
            json!({"name": "t", "inputSchema": {"type": "object", "properties": properties}});
        Mirrored::of(&Tool::parse(Json::from(tool).raw()).unwrap())
    }

    #[test]
    fn unsafe_text_is_encoded() {
        assert_eq!(encode("us-west1"), "us-west1");
        assert_eq!(encode("Hello, 世界"), "=?base64?SGVsbG8sIOS4lueVjA==?=");
        assert_eq!(encode(" padded "), "=?base64?IHBhZGRlZCA=?=");
        assert_eq!(encode("line1\nline2"), "=?base64?bGluZTEKbGluZTI=?=");
        assert_eq!(encode("=?base64?literal?="), "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?=");
    }

    #[test]
    fn nested_arguments_are_mirrored_and_null_is_not() {
        let zone = json!({"type": "integer", "x-mcp-header": "Zone"});
        let found = mirrored(json!({"at": {"properties": {"zone": zone}}})).unwrap();
        assert_eq!(found[0].header, "mcp-param-zone");
        let value = |arguments| found[0].value(Json::from(arguments).raw());
        assert_eq!(value(json!({"at": {"zone": -70}})).as_deref(), Some("-70"));
        assert_eq!(value(json!({"at": {"zone": null}})), None);
        assert_eq!(value(json!({})), None);
    }

    #[test]
    fn a_whole_number_is_sent_in_decimal() {
        let written = ["100.00", "1e3", "-2.5E1", "-0", "1.5", "9007199254740993", "1e400", "true"];
        let sent = ["100", "1000", "-25", "0", "1.5", "9007199254740993", "1e400", "true"];
        assert_eq!(written.map(in_decimal), sent);
    }

    #[test]
    fn a_tool_may_mark_256_arguments() {
        let marked =
            |n| (format!("a{n}"), json!({"type": "string", "x-mcp-header": format!("A{n}")}));
        assert_eq!(mirrored((0..256).map(marked).collect()).unwrap().len(), 256);
        let refusal = mirrored((0..2560).map(marked).collect()).unwrap_err();
        assert_eq!(refusal, "more than 256 arguments have an x-mcp-header");
    }

    #[test]
    fn each_broken_annotation_is_refused() {
        let text = |name: &str| json!({"type": "string", "x-mcp-header": name});
        for properties in [
            json!({"a": text("")}),
            json!({"a": text("two words")}),
            json!({"a": text("Same"), "b": text("same")}),
            json!({"a": {"type": "number", "x-mcp-header": "A"}}),
            json!({"a": {"type": "array", "items": text("A")}}),
            json!({"a": {"anyOf": [text("A")]}}),
        ] {
            assert!(mirrored(properties.clone()).is_err(), "{properties}");
        }
        assert_eq!(mirrored(json!({"x-mcp-header": {"type": "string"}})), Ok(vec![]));
    }
}
