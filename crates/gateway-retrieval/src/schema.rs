//! Reads parameters out of a JSON Schema, breadth first, so that a cut drops the innermost ones.

use std::collections::VecDeque;

use serde_json::Value;

use crate::Parameter;
use crate::limits::{MAX_PARAMETERS, MAX_SCHEMA_DEPTH, MAX_SCHEMA_NODES};

/// Keywords whose subschemas describe the same parameter as their parent.
const WRAPPERS: [&str; 6] =
    ["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"];

#[derive(Default)]
pub(crate) struct Found {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) cut: bool,
}

struct Node<'a> {
    schema: &'a Value,
    depth: usize,
    /// The position of the parameter that this subschema describes.
    owner: Option<usize>,
}

pub(crate) fn parameters(root: &Value) -> Found {
    let mut drafts: Vec<(&str, &str, Vec<&[Value]>)> = Vec::new();
    let mut followed: Vec<&str> = Vec::new();
    let mut queue = VecDeque::from([Node { schema: root, depth: 0, owner: None }]);
    let (mut nodes, mut cut) = (1, false);

    while let Some(Node { schema, depth, owner }) = queue.pop_front() {
        if let Some((_, description, values)) = owner.and_then(|owner| drafts.get_mut(owner)) {
            if description.is_empty() {
                *description = schema.get("description").and_then(Value::as_str).unwrap_or("");
            }
            values.extend(["enum", "const"].map(|keyword| one_or_many(schema.get(keyword))));
        }

        // Sorted here because serde_json keeps file order if any crate of the program asks it to.
        let properties = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let mut properties: Vec<_> = properties.take(MAX_SCHEMA_NODES).collect();
        properties.sort_unstable_by_key(|(name, _)| *name);
        let named = properties.into_iter().map(|(name, child)| (Some(name.as_str()), child));

        // Each reference is followed once, which also ends cycles.
        let reference = schema.get("$ref").and_then(Value::as_str);
        let reference = reference.filter(|reference| !followed.contains(reference));
        followed.extend(reference);
        let target = reference.and_then(|reference| root.pointer(reference.strip_prefix('#')?));
        let wrapped = WRAPPERS.iter().flat_map(|keyword| one_or_many(schema.get(keyword)));
        let unnamed = wrapped.chain(target).filter(|child| child.is_object());

        for (name, child) in named.chain(unnamed.map(|child| (None, child))) {
            let full = name.is_some() && drafts.len() == MAX_PARAMETERS;
            if full || depth == MAX_SCHEMA_DEPTH || nodes == MAX_SCHEMA_NODES {
                cut = true;
                break;
            }
            let owner = name.map(|_| drafts.len()).or(owner);
            drafts.extend(name.map(|name| (name, "", Vec::new())));
            nodes += 1;
            queue.push_back(Node { schema: child, depth: depth + 1, owner });
        }
    }

    let parameters = drafts.into_iter().map(|(name, description, values)| {
        let values = values.into_iter().flatten().filter_map(Value::as_str);
        Parameter::new(name, description).with_values(values)
    });
    Found { parameters: parameters.collect(), cut }
}

fn one_or_many(value: Option<&Value>) -> &[Value] {
    match value {
        Some(Value::Array(values)) => values,
        Some(value) => std::slice::from_ref(value),
        None => &[],
    }
}
