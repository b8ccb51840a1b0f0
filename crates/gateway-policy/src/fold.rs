//! Text without the differences that some server or file system ignores.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::decompose_compatible;

use crate::syntax::is_invisible;

/// Without differences of letter case or Unicode form, and without what is not drawn.
pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { folded(text).collect() }
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    let is_kept = |one: &char| one.is_control() || one.is_whitespace() || !is_invisible(*one);
    let normal = text.chars().filter(is_kept).nfkd();
    // By way of both cases, so that `ſ`, `ı` and `ẞ` meet `s`, `i` and `ss`.
    let upper = normal.flat_map(char::to_lowercase).flat_map(char::to_uppercase);
    // The lower case of `İ` is `i` with a combining dot here, and plain `i` in Go and Java.
    let mut previous = ' ';
    let is_no_dot =
        move |one: &char| (std::mem::replace(&mut previous, *one), *one) != ('i', '\u{307}');
    // Composed last, since a letter and its mark may be one character in one case only.
    upper.flat_map(char::to_lowercase).filter(is_no_dot).nfc()
}

/// About how many bytes folding handles, since one character can stand for eighteen.
pub(crate) fn unfolded_bytes(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    let mut bytes = 0;
    text.chars().for_each(|one| decompose_compatible(one, |part| bytes += part.len_utf8()));
    bytes.max(text.len())
}

/// Go's decoder ignores the case of keys, others also `_` and `-`, and C stops at a NUL.
fn as_name(folded: impl Iterator<Item = char>) -> impl Iterator<Item = char> {
    folded.take_while(|one| *one != '\0').filter(|one| !matches!(one, '_' | '-'))
}

/// Equal for the names that are [the same argument](is_same_argument).
pub(crate) fn fold_name(name: &str) -> String {
    as_name(fold(name).chars()).collect()
}

/// Whether some server's parser takes these two names of arguments for one.
///
/// ```
/// assert!(gateway_policy::is_same_argument("task_id", "TaskID"));
/// assert!(!gateway_policy::is_same_argument("task_id", "task_ids"));
/// ```
pub fn is_same_argument(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() {
        let lower = |one: char| one.to_ascii_lowercase();
        return as_name(one.chars().map(lower)).eq(as_name(other.chars().map(lower)));
    }
    as_name(folded(one)).eq(as_name(folded(other)))
}
