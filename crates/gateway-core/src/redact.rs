//! Keeps the secrets of the server file out of results, errors and logs.

use std::borrow::Cow;
use std::sync::Once;

use aho_corasick::{AhoCorasick, MatchKind};
use gateway_config::Secret;
use gateway_proxy::wire::{Json, Reply};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Error;

pub(crate) const MASK: &str = "[REDACTED]";
const URL_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// A line of a key file this long is a secret by itself, since logs come line by line.
const MIN_LINE_LENGTH: usize = 16;

pub(crate) struct Redactor {
    /// For what a model reads.
    pub(crate) results: Secrets,
    /// For logs, errors and the audit trail: also the secrets that could be ordinary words.
    pub(crate) logs: Secrets,
    /// Spent on the warning that a secret was found in a definition.
    pub(crate) warning: Once,
}

impl Default for Redactor {
    fn default() -> Self {
        Self::new([].iter())
    }
}

impl Redactor {
    pub(crate) fn new<'a>(secrets: impl Iterator<Item = &'a Secret> + Clone) -> Self {
        Self {
            results: Secrets::new(secrets.clone().filter(|s| !s.logs_only()).map(Secret::expose)),
            logs: Secrets::new(secrets.map(Secret::expose)),
            warning: Once::new(),
        }
    }

    pub(crate) fn error(&self, mut error: Error) -> Error {
        if let Cow::Owned(clean) = self.logs.text(&error.message) {
            error.message = clean;
        }
        error.details = error.details.take().map(|details| self.results.json(details));
        error
    }
}

/// Finds any of some secrets in one pass: plain, URL-encoded, or JSON-escaped once or twice.
#[derive(Default)]
pub(crate) struct Secrets(Option<AhoCorasick>);

impl Secrets {
    fn new<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        let mut forms = Vec::new();
        for secret in secrets {
            let lines = secret.lines().map(str::trim).filter(|line| line.len() >= MIN_LINE_LENGTH);
            for secret in lines.chain([secret]) {
                forms.extend([
                    secret.to_owned(),
                    utf8_percent_encode(secret, URL_ESCAPED).to_string(),
                ]);
                for once in escaped(secret) {
                    forms.extend(escaped(&once));
                    forms.push(once);
                }
            }
        }
        forms.sort_unstable();
        forms.dedup();
        // Building fails only past two billion states, far beyond what a server file can hold.
        let build =
            || AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&forms).ok();
        Self((!forms.is_empty()).then(build).flatten())
    }

    pub(crate) fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let Some(finder) = self.0.as_ref().filter(|finder| finder.is_match(text)) else {
            return Cow::Borrowed(text);
        };
        let mut clean = String::new();
        finder.replace_all_with(text, &mut clean, |_, _, clean| {
            clean.push_str(MASK);
            true
        });
        Cow::Owned(clean)
    }

    /// Replaces inside strings only, so the value stays valid. Without a match it is untouched.
    pub(crate) fn json(&self, json: Json) -> Json {
        let Some(finder) = &self.0 else { return json };
        // Any character can be written as `\uXXXX`, so a string with one is decoded to be searched.
        let suspect = |text: &str| finder.is_match(text) || text.contains(r"\u");
        if !suspect(json.as_str()) {
            return json;
        }
        let (whole, mut clean) = (json.as_str(), String::new());
        let (mut copied, mut rest) = (0, whole);
        while let Some((literal, after)) = next_string(rest) {
            rest = after;
            if let Some(masked) = suspect(literal).then(|| self.literal(literal)).flatten() {
                let end = whole.len() - after.len();
                clean.push_str(whole.get(copied..end - literal.len()).unwrap_or_default());
                clean.push_str(&serde_json::Value::from(masked).to_string());
                copied = end;
            }
        }
        if copied == 0 {
            return json;
        }
        clean.push_str(whole.get(copied..).unwrap_or_default());
        Json::parse(clean).unwrap_or_else(|_| Json::empty_object())
    }

    /// What a JSON string says without its secrets, if it holds any.
    fn literal(&self, literal: &str) -> Option<String> {
        // As bytes, because half a surrogate pair is valid in JSON and must not hide a secret.
        let decoded: serde_bytes::ByteBuf = serde_json::from_str(literal).ok()?;
        match self.text(&String::from_utf8_lossy(&decoded)) {
            Cow::Owned(clean) => Some(clean),
            Cow::Borrowed(_) => None,
        }
    }

    pub(crate) fn reply(&self, reply: Reply) -> Reply {
        match reply {
            Reply::Result(json) => Reply::Result(self.json(json)),
            Reply::Error(json) => Reply::Error(self.json(json)),
        }
    }
}

/// `text` inside a JSON string, as the encoders of JavaScript, Python, PHP and Go each write it.
fn escaped(text: &str) -> [String; 4] {
    let quoted = serde_json::Value::from(text).to_string();
    let minimal = quoted.get(1..quoted.len() - 1).unwrap_or_default();
    let with_units = |escape: fn(char) -> bool| {
        let mut out = String::new();
        for character in minimal.chars() {
            if escape(character) {
                out.extend(
                    character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
                );
            } else {
                out.push(character);
            }
        }
        out
    };
    let ascii = with_units(|character| !character.is_ascii());
    [minimal.to_owned(), ascii.replace('/', "\\/"), ascii, with_units(|c| "<>&".contains(c))]
}

/// The first string in valid JSON, quotes included, and what follows it.
fn next_string(json: &str) -> Option<(&str, &str)> {
    let rest = json.get(json.find('"')?..)?;
    let mut end = 1;
    loop {
        end += memchr::memchr2(b'"', b'\\', rest.as_bytes().get(end..)?)?;
        if rest.as_bytes().get(end) == Some(&b'"') {
            return rest.split_at_checked(end + 1);
        }
        end += 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(secret: &str, json: &'static str) -> String {
        Secrets::new([secret].into_iter()).json(Json::parse(json).unwrap()).to_string()
    }

    #[test]
    fn every_usual_spelling_is_replaced() {
        for json in [
            r#"["a s3/é\"&x b"]"#,
            r#"["a s3/\u00e9\"&x b"]"#,
            r#"["a s3\/\u00e9\"&x b"]"#,
            r#"["a s3/é\"\u0026x b"]"#,
            r#"["a s3/é\\\"&x b"]"#,
            r#"["a \u0073\u0033/\u00E9\u0022&x b"]"#,
            r#"["a s3%2F%C3%A9%22%26x b"]"#,
        ] {
            assert_eq!(redacted("s3/é\"&x", json), r#"["a [REDACTED] b"]"#, "{json}");
        }
    }

    #[test]
    fn only_strings_change_and_the_rest_keeps_its_bytes() {
        let json = r#"{"n": 12345678, "e":"\u00e9", "s": "pin 12345678"}"#;
        let expected = r#"{"n": 12345678, "e":"\u00e9", "s": "pin [REDACTED]"}"#;
        assert_eq!(redacted("12345678", json), expected);
    }

    #[test]
    fn a_match_that_starts_inside_an_escape_is_not_the_secret() {
        assert_eq!(redacted("n0tsecret", r#"["\n0tsecret"]"#), r#"["\n0tsecret"]"#);
    }

    #[test]
    fn half_a_surrogate_pair_hides_no_secret_and_is_kept_where_there_is_none() {
        let json = r#"["\ud83d", "\u0073ecret99 \ud83d"]"#;
        assert!(redacted("secret99", json).starts_with(r#"["\ud83d", "[REDACTED] "#));
    }

    #[test]
    fn one_line_of_a_key_file_is_replaced() {
        let secrets = Secrets::new(["BEGIN\nMIIEvQIBADANBgkqhkiG\nEND"].into_iter());
        assert_eq!(secrets.text("bad line MIIEvQIBADANBgkqhkiG"), "bad line [REDACTED]");
    }
}
