//! JSON for a person who must see all of it.

use std::fmt::Write as _;
use std::ops::Range;

use gateway_policy::syntax::is_invisible;
use gateway_proxy::wire::{Object, Raw};

use crate::canonical;

/// Each level is read again for each level above it, so deeper values stay on one line.
const MAX_DEPTH: usize = 24;
/// Indentation can make a value 25 times as long.
const MAX_INDENTED_BYTES: usize = 32 * 1024;

/// `value` indented, with its keys sorted, and with an escape for each character that cannot be
/// seen. No member is lost and no number changes, so equal texts mean equal values.
pub(crate) fn json(value: Raw<'_>) -> String {
    indented(value, MAX_DEPTH)
}

/// The same, at most a few times as long as `value`: in a large one, only the top level is indented.
pub(crate) fn bounded_json(value: Raw<'_>) -> String {
    indented(value, if value.as_str().len() <= MAX_INDENTED_BYTES { MAX_DEPTH } else { 1 })
}

fn indented(value: Raw<'_>, levels: usize) -> String {
    let mut text = String::new();
    write(value, 0..levels, &mut text);
    text
}

/// `text` with JSON's escape for each character that cannot be seen.
pub(crate) fn text(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match is_invisible(character) || character.is_whitespace() && character != ' ' {
            true => character
                .encode_utf16(&mut [0; 2])
                .iter()
                .for_each(|unit| _ = write!(shown, "\\u{unit:04x}")),
            false => shown.push(character),
        }
    }
    shown
}

/// `levels` runs from the depth of `value` to that at which values stay on one line.
fn write(value: Raw<'_>, levels: Range<usize>, out: &mut String) {
    let may_open = !levels.is_empty();
    if may_open
        && value.is_object()
        && let Some(object) = value.object()
    {
        let members = canonical::sorted(&object).into_iter();
        block(
            ['{', '}'],
            members.map(|member| (Some(member.raw_key()), member.value())),
            levels,
            out,
        );
    } else if may_open
        && value.is_array()
        && let Some(items) = value.items(Object::MAX_MEMBERS)
    {
        block(['[', ']'], items.into_iter().map(|item| (None, item)), levels, out);
    } else if let Some(string) = value.string() {
        *out += &text(&serde_json::Value::from(string).to_string());
    } else {
        *out += &text(&value.as_str().replace('\t', " "));
    }
}

fn block<'a>(
    [open, close]: [char; 2],
    entries: impl Iterator<Item = (Option<Raw<'a>>, Raw<'a>)>,
    Range { start: depth, end }: Range<usize>,
    out: &mut String,
) {
    out.push(open);
    let mut separator = "";
    for (key, value) in entries {
        let _ = write!(out, "{separator}\n{:1$}", "", 2 * depth + 2);
        if let Some(key) = key {
            write(key, depth..end, out);
            *out += ": ";
        }
        write(value, depth + 1..end, out);
        separator = ",";
    }
    if !separator.is_empty() {
        let _ = write!(out, "\n{:1$}", "", 2 * depth);
    }
    out.push(close);
}

#[cfg(test)]
mod tests {
    use gateway_proxy::wire::Json;

    fn shown(json: &str) -> String {
        super::json(Json::parse(json.to_owned()).unwrap().raw())
    }

    #[test]
    fn nothing_is_hidden_or_lost() {
        let json = "{\"n\":12345678901234567890123,\"a\":[{},\"\\u00e9\u{202e}\u{e0041}\u{a0}\"],\"n\":\"\\ud83d\"}";
        let expected = "{\n  \"a\": [\n    {},\n    \"é\\u202e\\udb40\\udc41\\u00a0\"\n  ],\n  \"n\": 12345678901234567890123,\n  \"n\": \"\\ud83d\"\n}";
        assert_eq!(shown(json), expected);
    }

    #[test]
    fn a_large_value_is_shown_whole_and_hardly_grows() {
        let items = "1,".repeat(60_000) + "\"\u{202e}\"";
        let json = format!(r#"{{"a":{}{items}{}}}"#, "[".repeat(20), "]".repeat(20));
        let bounded = super::bounded_json(Json::parse(json.clone()).unwrap().raw());
        assert!(bounded.len() < json.len() + 16 && bounded.contains("\\u202e"));
        assert_eq!(shown(&bounded), shown(&json));
    }

    #[test]
    fn what_is_shown_reads_back_the_same_at_any_depth() {
        let once = shown(&format!("{}\t\"\u{200b}\"{}", "[".repeat(5000), "]".repeat(5000)));
        assert_eq!(shown(&once), once);
    }
}
