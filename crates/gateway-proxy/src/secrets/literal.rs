//! A JSON string as it is written, and the text that it stands for.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserializer as _, Visitor};

use crate::wire::string_end;

/// Gives `read` the text of `literal`, which has its quotes. The text comes as bytes, because half
/// a surrogate pair is valid in JSON and must not hide a secret.
pub(super) fn with_text<T>(literal: &str, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
    serde_json::Deserializer::from_str(literal).deserialize_bytes(Text(read)).ok()
}

struct Text<F>(F);

impl<T, F: FnOnce(&[u8]) -> T> Visitor<'_> for Text<F> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, text: &[u8]) -> Result<T, E> {
        Ok(self.0(text))
    }
}

/// Finds where parts of the text are written. They must be asked for in order.
pub(super) struct Places<'a> {
    literal: &'a str,
    written: usize,
    decoded: usize,
}

impl<'a> Places<'a> {
    pub(super) fn new(literal: &'a str) -> Self {
        Self { literal, written: 1, decoded: 0 }
    }

    pub(super) fn of(&mut self, part: &Range<usize>) -> Range<usize> {
        self.advance_to(part.start)..self.advance_to(part.end)
    }

    fn advance_to(&mut self, target: usize) -> usize {
        while self.decoded < target {
            let (rest, left) = (self.literal.get(self.written..), target - self.decoded);
            let rest = rest.unwrap_or_default();
            let near = rest.as_bytes().get(..left).unwrap_or(rest.as_bytes());
            let (written, decoded) = match memchr::memchr(b'\\', near).unwrap_or(left) {
                0 => lengths_of_escape(rest),
                plain => (plain, plain),
            };
            self.written += written;
            self.decoded += decoded;
        }
        self.written
    }
}

/// The UTF-16 unit, if `text` begins with a `\uXXXX`.
pub(super) fn unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok()
}

/// The bytes of the escape that `text` begins with, as written and as decoded.
fn lengths_of_escape(text: &str) -> (usize, usize) {
    match (unit(text), text.get(6..).and_then(unit)) {
        (None, _) => (2, 1),
        (Some(..0x80), _) => (6, 1),
        (Some(0x80..0x800), _) => (6, 2),
        (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, 4),
        _ => (6, 3),
    }
}

/// Where the first string at or after `from` lies in valid JSON, quotes included.
pub(super) fn next(json: &str, from: usize) -> Option<Range<usize>> {
    let json = json.as_bytes();
    let start = from + memchr::memchr(b'"', json.get(from..)?)?;
    Some(start..string_end(json, start)?)
}
