//! Edits of JSON with comments. Each gives `None` if the text has another shape than its keys say.

use std::collections::HashMap;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};

use crate::json::Json;

pub(super) fn set(text: &str, keys: &[&str], members: &[(&str, &Json)]) -> Option<String> {
    edit(text, keys, |object| {
        let present = by_name(object);
        for (name, value) in members {
            match present.get(*name).and_then(|all| all.last()) {
                Some(member) => member.set_value(input(value)),
                None => drop(object.append(name, input(value))),
            }
        }
        Some(())
    })
}

pub(super) fn cut(
    text: &str,
    keys: &[&str],
    names: &[&str],
    cuts: &mut Vec<(String, String)>,
) -> Option<String> {
    edit(&with_comments_apart(text, keys, names)?, keys, |object| {
        let mut present = by_name(object);
        for name in names {
            let members = present.remove(*name)?;
            cuts.push(((*name).to_owned(), members.last()?.value()?.to_string()));
            members.into_iter().for_each(CstObjectProp::remove);
        }
        Some(())
    })
}

/// A comment on a member's last line would be removed with it, so it gets a line of its own.
fn with_comments_apart(text: &str, keys: &[&str], names: &[&str]) -> Option<String> {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut breaks = Vec::new();
    let mut text = edit(text, keys, |object| {
        let (present, ends) = (by_name(object), ends_of_children(object));
        for member in names.iter().filter_map(|name| present.get(*name)).flatten() {
            let last = member.trailing_comma().map_or_else(|| member.clone().into(), CstNode::from);
            if last.trailing_comments_same_line().next().is_some() {
                breaks.push((
                    *ends.get(last.child_index())?,
                    member.indent_text().unwrap_or_default(),
                ));
            }
        }
        Some(())
    })?;
    breaks.sort();
    for (at, indent) in breaks.into_iter().rev() {
        let (before, after) = text.split_at_checked(at)?;
        text = format!("{before}{newline}{indent}{}", after.trim_start());
    }
    Some(text)
}

/// The offset in the text just after each child of `object`.
fn ends_of_children(object: &CstObject) -> Vec<usize> {
    let node = CstNode::from(object.clone());
    let line = node.ancestors().map(CstNode::from).chain([node.clone()]);
    let before = line.flat_map(|it| it.previous_siblings().collect::<Vec<_>>());
    let mut end: usize = before.map(|it| it.to_string().len()).sum();
    let advance = |child: CstNode| {
        end += child.to_string().len();
        end
    };
    node.children().into_iter().map(advance).collect()
}

pub(super) fn put_back(text: &str, keys: &[&str], cuts: &[(&str, &str)]) -> Option<String> {
    edit(text, keys, |object| {
        object.ensure_multiline();
        // A number is the one input that is written as it is given, comments and all.
        for (name, text) in cuts {
            object.append(name, CstInputValue::Number((*text).to_owned()));
        }
        Some(())
    })
}

pub(super) fn push(text: &str, keys: &[&str], items: &[Json]) -> Option<String> {
    edit_list(text, keys, |list| items.iter().for_each(|item| drop(list.append(input(item)))))
}

pub(super) fn pull(text: &str, keys: &[&str], indices: &[usize]) -> Option<String> {
    edit_list(text, keys, |list| {
        let items = list.elements().into_iter().enumerate();
        items.filter(|(index, _)| indices.contains(index)).for_each(|(_, item)| item.remove());
    })
}

fn edit(
    text: &str,
    keys: &[&str],
    change: impl FnOnce(&CstObject) -> Option<()>,
) -> Option<String> {
    let root = CstRootNode::parse(text, &ParseOptions::default()).ok()?;
    let mut object = root.object_value_or_create()?;
    for key in keys {
        object = child(&object, key, CstInputValue::Object(Vec::new()))?.as_object()?;
    }
    change(&object)?;
    Some(root.to_string())
}

fn edit_list(text: &str, keys: &[&str], change: impl FnOnce(&CstArray)) -> Option<String> {
    let (key, above) = keys.split_last()?;
    edit(text, above, |object| {
        change(&child(object, key, CstInputValue::Array(Vec::new()))?.as_array()?);
        Some(())
    })
}

/// The value under `key`, which becomes `empty` if it is missing, null or `[]`.
fn child(object: &CstObject, key: &str, empty: CstInputValue) -> Option<CstNode> {
    let Some(member) = by_name(object).remove(key).and_then(|mut all| all.pop()) else {
        return object.append(key, empty).value();
    };
    if matches!(member.value()?.to_string().as_str(), "null" | "[]") {
        member.set_value(empty);
    }
    member.value()
}

/// A key may be repeated, and then the last counts.
fn by_name(object: &CstObject) -> HashMap<String, Vec<CstObjectProp>> {
    let mut members = HashMap::<_, Vec<_>>::new();
    for member in object.properties() {
        if let Some(name) = member.decoded_name() {
            members.entry(name).or_default().push(member);
        }
    }
    members
}

fn input(value: &Json) -> CstInputValue {
    match value {
        Json::Null => CstInputValue::Null,
        Json::Bool(value) => CstInputValue::Bool(*value),
        Json::Number(digits) => CstInputValue::Number(digits.clone()),
        Json::String(text) => CstInputValue::String(text.clone()),
        Json::List(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Json::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
