//! Taking known secrets out of text and JSON.

mod finder;
mod literal;
mod spellings;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use memchr::memmem;

use self::finder::Finder;
use self::literal::Places;
use crate::wire::{Json, Reply};

/// Anything shorter turns up in ordinary text.
const MIN_BYTES: usize = 8;

/// Finds any of some secrets: plain, in base64, URL-encoded, or JSON-escaped once or twice.
///
/// ```
/// use gateway_proxy::Secrets;
///
/// let secrets = Secrets::new(["t0ken/value"]);
/// assert_eq!(secrets.text("GET /?key=t0ken%2Fvalue"), "GET /?key=[REDACTED]");
/// ```
#[derive(Default)]
pub struct Secrets {
    finder: Option<Finder>,
    /// The UTF-16 units that the spellings have, in order.
    units: Vec<u16>,
}

impl Secrets {
    /// What takes a secret's place.
    pub const MASK: &str = "[REDACTED]";

    /// A secret of under eight bytes is left out.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        let secrets = secrets.into_iter().filter(|secret| secret.len() >= MIN_BYTES);
        let spellings = spellings::distinct(secrets.flat_map(spellings::of).collect());
        let units = spellings.iter().flat_map(|text| text.encode_utf16());
        let units = std::collections::BTreeSet::from_iter(units).into_iter().collect();
        Self { finder: Finder::new(&spellings), units }
    }

    /// `text` without them.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let clean = self.bytes(text.as_bytes()).map(String::from_utf8);
        clean.map_or(Cow::Borrowed(text), |clean| Cow::Owned(clean.unwrap_or_default()))
    }

    /// `json` without them. No other byte changes, and it stays valid.
    pub fn json(&self, json: Json) -> Json {
        if !self.may_be_in(json.as_str()) {
            return json;
        }
        let (whole, mut clean) = (json.as_str(), String::new());
        let (mut copied, mut read, mut previous) = (0, 0, "");
        while let Some(Range { start, end }) = literal::next(whole, read) {
            let literal = whole.get(start..end).unwrap_or_default();
            let is_binary = matches!(previous, r#""data""# | r#""blob""#);
            (read, previous) = (end, literal);
            let Some((found, is_base64)) = self.in_literal(literal, is_binary) else { continue };
            let mut places = Places::new(literal);
            for secret in found {
                let place = places.of(&secret);
                clean.push_str(whole.get(copied..start + place.start).unwrap_or_default());
                // A client rejects a whole result over an image or a blob that is not base64.
                match is_base64 {
                    true => clean.extend("REDACTED".chars().cycle().take(secret.len())),
                    false => clean.push_str(Self::MASK),
                }
                copied = start + place.end;
            }
        }
        if copied == 0 {
            return json;
        }
        clean.push_str(whole.get(copied..).unwrap_or_default());
        Json::parse(clean).unwrap_or_else(|_| Json::empty_object())
    }

    /// The same for a result or an error.
    pub fn reply(&self, reply: Reply) -> Reply {
        match reply {
            Reply::Result(json) => Reply::Result(self.json(json)),
            Reply::Error(json) => Reply::Error(self.json(json)),
        }
    }

    /// `bytes` without them, if it holds any.
    pub(crate) fn bytes(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let (mut clean, mut copied) = (Vec::new(), 0);
        for found in self.each_in(bytes) {
            clean.extend_from_slice(bytes.get(copied..found.start)?);
            clean.extend_from_slice(Self::MASK.as_bytes());
            copied = found.end;
        }
        clean.extend_from_slice(bytes.get(copied..).filter(|_| copied > 0)?);
        Some(clean)
    }

    fn each_in(&self, bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let find = move |from| self.finder.as_ref()?.find(bytes, from);
        std::iter::successors(find(0), move |last| find(last.end))
    }

    /// Any character can be written as `\uXXXX`, and a slash as `\/`, so text with such a one must
    /// be decoded to know.
    fn may_be_in(&self, json: &str) -> bool {
        let Some(finder) = &self.finder else { return false };
        let has = |unit: u16| self.units.binary_search(&unit).is_ok();
        let is_ours = |at: usize| json.get(at..).and_then(literal::unit).is_some_and(has);
        // Text in another script is all escapes, and few secrets are in one.
        let escape = if self.units.last() < Some(&0x100) { r"\u00" } else { r"\u" };
        finder.find(json.as_bytes(), 0).is_some()
            || memmem::find_iter(json.as_bytes(), escape).any(is_ours)
            || (has(b'/'.into()) && memmem::find(json.as_bytes(), br"\/").is_some())
    }

    /// Where they lie in the text of a JSON string, and whether that is binary content in base64.
    fn in_literal(&self, literal: &str, is_binary: bool) -> Option<(Vec<Range<usize>>, bool)> {
        if !self.may_be_in(literal) {
            return None;
        }
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        literal::with_text(literal, |text| {
            let is_base64 = is_binary && text.len().is_multiple_of(4) && text.iter().all(is_base64);
            (self.each_in(text).collect(), is_base64)
        })
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(secret: &str, json: &'static str) -> String {
        Secrets::new([secret]).json(Json::parse(json).unwrap()).to_string()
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
            r#"["a s3%2f%c3%a9%22%26x b"]"#,
            r#"["a s3/%C3%A9%22%26x b"]"#,
            r#"["a s3\/%C3%A9%22%26x b"]"#,
            r#"["a s3/\\u00E9\\u0022\\u0026x b"]"#,
            r#"["a czMvw6kiJng= b"]"#,
            r#"["a czMvw6kiJng%3D b"]"#,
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
    fn no_escape_hides_a_secret_or_is_changed_beside_one() {
        let escapes = [
            r"\n",
            r"\\",
            r"\/",
            r"\\u0041",
            r"\u0041",
            r"\u00e9",
            r"\u4E2D",
            r"\ud83d\ude00",
            r"\ud83d",
            r"\ude00",
            "é",
            "😀",
            "",
        ];
        let secrets = Secrets::new(["secret99"]);
        for (one, other) in escapes.iter().flat_map(|one| escapes.map(|other| (one, other))) {
            let around =
                |it: &str| format!(r#"["{one}{other}{it}{other}{one}{it}{one}", "{one}"]"#);
            let json = Json::parse(around(r"\u0073ecret9\u0039")).unwrap();
            assert_eq!(secrets.json(json).as_str(), around(Secrets::MASK));
        }
    }

    #[test]
    fn one_line_of_a_key_file_is_replaced() {
        let secrets = Secrets::new(["BEGIN\nMIIEvQIBADANBgkqhkiG\nEND"]);
        assert_eq!(secrets.text("bad line MIIEvQIBADANBgkqhkiG"), "bad line [REDACTED]");
    }

    #[test]
    fn base64_is_replaced_wherever_in_a_longer_value_the_secret_lies() {
        use base64::Engine as _;
        use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
        let (secret, secrets) = ("k3y???>>>~~~v4lue", Secrets::new(["k3y???>>>~~~v4lue"]));
        for (before, after) in [("", "\n"), ("u", ""), ("u:", "xy"), ("me:", "x"), ("user:", "")] {
            for engine in [STANDARD, URL_SAFE_NO_PAD] {
                let clean =
                    secrets.text(&engine.encode([before, secret, after].concat())).into_owned();
                let left = clean.replace(Secrets::MASK, "").trim_end_matches('=').len();
                assert!(left <= (before.len() + after.len()) * 8 / 6 + 3, "{before}: {clean}");
            }
        }
    }

    #[test]
    fn binary_content_stays_base64() {
        let json = r#"{"blob": "dXNlcjpzZWNyZXQ5OSE=", "text":"dXNlcjpzZWNyZXQ5OSE="}"#;
        let expected = r#"{"blob": "dXNlcjpREDACTEDRESE=", "text":"dXNlcjp[REDACTED]SE="}"#;
        assert_eq!(redacted("secret99", json), expected);
    }

    #[test]
    fn a_value_without_a_secret_is_the_same_allocation() {
        let json = Json::parse(r#"["secret9 \u0073 \u4e2d"]"#.to_owned()).unwrap();
        let clean = Secrets::new(["secret99", "short"]).json(json.clone());
        assert_eq!(clean.as_str().as_ptr(), json.as_str().as_ptr());
    }
}
