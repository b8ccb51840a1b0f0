//! Keeps the credentials that a child process is given out of what a server answers.
//!
//! A gateway redacts them too, but a server also runs without one.

use std::ops::Range;

use serde_json::Value;

const MASK: &str = "[REDACTED]";
/// A shorter value is a flag or a digit, and masking it would garble every result.
const MIN_BYTES: usize = 4;

pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn new<'a>(values: impl IntoIterator<Item = &'a String>) -> Self {
        // A value from a file ends in a newline, which programs drop.
        let values = values.into_iter().map(|value| value.trim());
        Self(values.filter(|value| value.len() >= MIN_BYTES).map(str::to_owned).collect())
    }

    /// Masks every string in `value`.
    pub(crate) fn conceal(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.conceal(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.conceal(field)),
            _ => {}
        }
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        let (mut masked, mut done) = (String::new(), 0);
        for place in self.places(text) {
            masked.extend([text.get(done..place.start).unwrap_or_default(), MASK]);
            done = place.end;
        }
        masked + text.split_at(done).1
    }

    /// Where they are in `text`, in order. Two that overlap have one place.
    pub(crate) fn places(&self, text: &str) -> Vec<Range<usize>> {
        let found = self.0.iter().flat_map(|secret| text.match_indices(secret.as_str()));
        let mut places: Vec<_> = found.map(|(at, secret)| at..at + secret.len()).collect();
        places.sort_unstable_by_key(|place| place.start);
        places.dedup_by(|next, last| {
            let overlaps = next.start < last.end;
            if overlaps {
                last.end = last.end.max(next.end);
            }
            overlaps
        });
        places
    }

    /// Each secret in two parts, in every way that it can be cut.
    pub(crate) fn halves(&self) -> impl Iterator<Item = (&str, &str)> {
        let secrets = self.0.iter();
        secrets.flat_map(|secret| secret.char_indices().skip(1).map(|(at, _)| secret.split_at(at)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_that_overlap_or_occur_in_the_mask_are_masked_once() {
        let secrets =
            Secrets::new(&["abcdef\n", "defghi", "bcde", "DACT", "abc"].map(String::from));
        for (text, expected) in [
            ("<abcdefghi>", "<[REDACTED]>"),
            ("bcdebcde", "[REDACTED][REDACTED]"),
            ("é abcdef DACT abc", "é [REDACTED] [REDACTED] abc"),
        ] {
            assert_eq!(secrets.mask(text), expected);
        }
    }
}
