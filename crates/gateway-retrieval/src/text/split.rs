//! Splits text into words, identifiers into their parts, and Chinese into characters.

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

/// Longer runs of letters are hashes or encoded data, which nobody searches for by word.
const MAX_WORD_BYTES: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece<'a> {
    /// Letters and digits, in their original case.
    Word(&'a str),
    /// One character of a script written without spaces.
    Ideograph(&'a str),
    /// Punctuation, which no phrase spans.
    Break,
}

pub(crate) fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfkc_quick(text.chars()) == IsNormalized::Yes {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfkc().collect())
    }
}

/// Han characters, and kana and hangul, which unigrams and bigrams serve as well.
pub(crate) fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{3041}'..='\u{30FA}' | '\u{30FC}' | '\u{3400}'..='\u{9FFF}'
        | '\u{AC00}'..='\u{D7A3}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}

fn is_word_character(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_alphanumeric()
    } else {
        !is_ideograph(c) && (c.is_alphanumeric() || is_combining_mark(c))
    }
}

/// The pieces of normalized `text`, in order.
pub(crate) fn split(mut text: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches([' ', '\t', '_', '-', '\'', '’']);
        let first = text.chars().next()?;
        let is_word = is_word_character(first);
        let end = if is_word {
            text.find(|c| !is_word_character(c)).unwrap_or(text.len())
        } else {
            first.len_utf8()
        };
        let (piece, rest) = text.split_at_checked(end)?;
        text = rest;
        Some(if is_word && end <= MAX_WORD_BYTES {
            Piece::Word(piece)
        } else if is_ideograph(first) {
            Piece::Ideograph(piece)
        } else {
            Piece::Break
        })
    })
}

/// The parts of a camelCase word. `getHTTPStatus` has three, and `URLs` one.
pub(crate) fn humps(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut previous = word.chars().next()?;
        let boundary = word.char_indices().skip(1).find(|&(at, c)| {
            let before = std::mem::replace(&mut previous, c);
            c.is_uppercase() && (before.is_lowercase() || starts_word(word, at))
        });
        let (hump, rest) = word.split_at_checked(boundary.map_or(word.len(), |(at, _)| at))?;
        word = rest;
        Some(hump)
    })
}

/// Whether lower case follows the capital at `at`, other than an acronym's plural `s`.
fn starts_word(word: &str, at: usize) -> bool {
    let mut after = word.get(at..).unwrap_or("").chars().skip(1);
    match after.next() {
        Some('s') => after.next().is_some_and(char::is_lowercase),
        next => next.is_some_and(char::is_lowercase),
    }
}

#[cfg(test)]
mod tests {
    use super::Piece::{Break, Ideograph, Word};
    use super::*;

    #[test]
    fn camel_case_splits_around_acronyms() {
        let parts = |word| humps(word).collect::<Vec<_>>();
        assert_eq!(parts("getHTTPStatus"), ["get", "HTTP", "Status"]);
        assert_eq!(parts("listPRsByUser"), ["list", "PRs", "By", "User"]);
        assert_eq!(parts("S3Bucket"), ["S3", "Bucket"]);
        assert_eq!(parts("K8S"), ["K8S"]);
    }

    #[test]
    fn mixed_scripts_split_without_spaces() {
        let text = normalize("查ｇｉｔ_log，好");
        let pieces: Vec<_> = split(&text).collect();
        assert_eq!(pieces, [Ideograph("查"), Word("git"), Word("log"), Break, Ideograph("好")]);
    }
}
