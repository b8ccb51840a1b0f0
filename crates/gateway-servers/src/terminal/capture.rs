//! What is kept of a command's output.

use std::{collections::VecDeque, fmt};

use crate::{
    secrets::Secrets,
    toolkit::{gap_after, gap_before, is_of_word},
};

/// What is kept of a stream's start, and again of its end, where errors usually are.
const HALF_BYTES: usize = 16 * 1024;

/// The first and the last 16 KiB of a stream.
#[derive(Clone, Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    /// The bytes between the two.
    omitted: u64,
}

impl Capture {
    /// Adds the next bytes of the stream.
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HALF_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(HALF_BYTES);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }

    pub(super) fn is_cut(&self) -> bool {
        self.omitted > 0
    }

    /// Drops the last word of a stream that was closed in the middle of it.
    pub(super) fn break_off(&mut self) {
        while self.tail.pop_back_if(|byte| is_of_word(char::from(*byte))).is_some() {}
    }

    /// The stream as text, in which each of `secrets` is whole, so that it can be masked, or absent.
    pub(super) fn into_text(self, secrets: &Secrets) -> String {
        let (head, tail) = (self.head, Vec::from(self.tail));
        if self.omitted == 0 {
            return String::from_utf8_lossy(&[head, tail].concat()).into_owned();
        }
        let (head, tail) = (String::from_utf8_lossy(&head), String::from_utf8_lossy(&tail));
        let kept = head.len() + tail.len();
        let head = before_cut(head.trim_end_matches('\u{fffd}'), secrets);
        let tail = after_cut(tail.trim_start_matches('\u{fffd}'), secrets);
        let omitted = self.omitted + (kept - head.len() - tail.len()) as u64;
        format!("{head}\n[… {omitted} bytes left out …]\n{tail}")
    }
}

/// `head` without what may be the start of a secret, or of a word: a gateway knows more secrets.
fn before_cut<'a>(head: &'a str, secrets: &Secrets) -> &'a str {
    let cuts = secrets.halves().filter_map(|(start, _)| head.strip_suffix(start));
    let mut end =
        cuts.min_by_key(|rest| rest.len()).unwrap_or(head).trim_end_matches(is_of_word).len();
    for place in secrets.places(head).into_iter().rev() {
        if place.contains(&end) {
            end = gap_before(head, place.start);
        }
    }
    head.split_at(end).0
}

/// `tail` without what may be the end of a secret, or of a word.
fn after_cut<'a>(tail: &'a str, secrets: &Secrets) -> &'a str {
    let cuts = secrets.halves().filter_map(|(_, end)| tail.strip_prefix(end));
    let rest = cuts.min_by_key(|rest| rest.len()).unwrap_or(tail).trim_start_matches(is_of_word);
    let mut start = tail.len() - rest.len();
    for place in secrets.places(tail) {
        if place.start < start && start < place.end {
            start = gap_after(tail, place.end);
        }
    }
    tail.split_at(start).1
}

/// Without the bytes, which may hold a credential.
impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Capture").field("omitted", &self.omitted).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cut_shows_part_of_a_secret() {
        for secret in ["QZéXWJ", "QZ XW,J", "QZ QZ", "QZéQZ"].map(String::from) {
            let secrets = Secrets::new([&secret]);
            for shift in 0..=2 * secret.len() {
                let filler = " ".repeat(HALF_BYTES - shift);
                let mut capture = Capture::default();
                for part in [&filler, &secret, &filler, &secret, &filler] {
                    capture.push(part.as_bytes());
                }
                let shown = secrets.mask(&capture.into_text(&secrets));
                assert!(shown.contains("left out"));
                assert!(!shown.contains(['Q', 'Z', 'é', 'X', 'W', 'J']), "{secret} {shift}");
                // Nearer to the cut, the end of one may be the start of another.
                assert!(shift < 2 * secret.len() || shown.matches("[REDACTED]").count() == 2);
            }
        }
    }
}
