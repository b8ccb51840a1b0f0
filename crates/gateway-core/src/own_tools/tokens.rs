//! What a definition costs in a model's context.

use gateway_proxy::Tool;
use gateway_proxy::wire::Raw;

/// An estimate: a quarter of the characters in the values of the definition.
///
/// For a name, a description and an input schema this is the Python gateway's figure, so budgets
/// keep their meaning. The fields that it dropped, and that we return, are counted the same way.
pub(super) fn estimate(tool: &Tool) -> usize {
    let fields = tool.definition().raw().object().unwrap_or_default();
    let characters = fields.members().iter().map(|member| match member.value().string() {
        Some(text) => text.chars().count(),
        None => spaced_length(member.value()),
    });
    (characters.sum::<usize>() / 4).max(1)
}

/// The length with a space after each `,` and `:`, and all else but ASCII written as `\uXXXX`.
fn spaced_length(value: Raw<'_>) -> usize {
    if value.is_null() || value.as_str() == "{}" {
        return 0;
    }
    let (mut in_string, mut escaped) = (false, false);
    let length = |character: char| {
        let was_in_string = in_string;
        in_string ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        match character {
            ',' | ':' if !was_in_string => 2,
            ' ' | '\t' if !was_in_string => 0,
            _ if character.is_ascii() => 1,
            _ => 6 * character.len_utf16(),
        }
    };
    value.as_str().chars().map(length).sum()
}

#[cfg(test)]
mod tests {
    use gateway_proxy::wire::Json;

    use super::*;

    #[test]
    fn a_schema_counts_as_python_would_write_it() {
        let schema = Json::parse(r#"{ "a":[1,2],  "b, \"c\":":"é😀"}"#).unwrap();
        assert_eq!(
            spaced_length(schema.raw()),
            r#"{"a": [1, 2], "b, \"c\":": "\u00e9\ud83d\ude00"}"#.len()
        );
    }

    #[test]
    fn the_estimate_is_a_quarter_of_the_values() {
        let tool = r#"{"name":"echo","description":"Répète.","inputSchema":{"type":"object"}}"#;
        let tool = Tool::parse(Json::parse(tool).unwrap().raw()).unwrap();
        assert_eq!(estimate(&tool), (4 + 7 + 18) / 4);
    }
}
