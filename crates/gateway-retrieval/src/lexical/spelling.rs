//! Finds the catalog's words that are one typing mistake away from an unknown word.

use crate::text::Term;

/// Shorter words have too many innocent neighbours.
const MIN_LETTERS: usize = 5;

#[derive(Debug)]
pub(super) struct Spelling {
    /// Sorted by [`bucket`], then alphabetically.
    words: Vec<(Box<str>, Term)>,
}

/// The first letter is taken to be right, which leaves few words to compare.
fn bucket(word: &str) -> (Option<u8>, usize) {
    (word.bytes().next(), word.len())
}

pub(super) fn is_correctable(word: &str) -> bool {
    word.len() >= MIN_LETTERS && word.bytes().all(|byte| byte.is_ascii_lowercase())
}

impl Spelling {
    pub(super) fn new<'a>(words: impl Iterator<Item = (&'a str, Term)>) -> Self {
        let words = words.filter(|(word, _)| is_correctable(word));
        let mut words: Vec<(Box<str>, _)> = words.map(|(word, term)| (word.into(), term)).collect();
        words.sort_unstable_by(|(a, _), (b, _)| (bucket(a), a).cmp(&(bucket(b), b)));
        Self { words }
    }

    pub(super) fn near<'a>(&'a self, word: &'a str) -> impl Iterator<Item = Term> {
        let (first, length) = bucket(word);
        let start = self
            .words
            .partition_point(|(known, _)| bucket(known) < (first, length.saturating_sub(1)));
        let from_start = self.words.get(start..).unwrap_or(&[]).iter();
        from_start
            .take_while(move |(known, _)| bucket(known) <= (first, length + 1))
            .filter(|(known, _)| one_edit_apart(known.as_bytes(), word.as_bytes()))
            .map(|&(_, term)| term)
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.words.iter().map(|entry| size_of_val(entry) + entry.0.len()).sum()
    }
}

/// One letter added, dropped or changed, or two neighbours swapped.
fn one_edit_apart(a: &[u8], b: &[u8]) -> bool {
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let (a, b) = (a.get(start..).unwrap_or(&[]), b.get(start..).unwrap_or(&[]));
    let end = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    match (a.len() - end, b.len() - end) {
        (0, 1) | (1, 0) | (1, 1) => true,
        (2, 2) => a.first() == b.get(1) && a.get(1) == b.first(),
        _ => false,
    }
}
