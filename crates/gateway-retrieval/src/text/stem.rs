//! Snowball's English stems, corrected for the words that tools use.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};

use super::stop::is_stop_word;

/// Words that lose only a plural `s`. Snowball leaves that on the abbreviations, and would merge
/// the others with an unrelated word: `container` with `contain`, `terminal` with `terminate`.
const APART: &str = "db dm mr pdf pr vm accessibility availability container conversation customer \
    direction driving important location marketing organization performance production publication \
    related setting terminal training transition";

/// The stem of a word in lower case.
pub(super) fn stem(word: &str) -> Cow<'_, str> {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| APART.split(' ').collect());
    let singular = word.strip_suffix('s').unwrap_or(word);
    Cow::Borrowed(match word {
        "added" | "adding" => "add",
        "authorization" | "authorize" | "authorized" => "authorize",
        "creation" => "creat",
        "indices" => "index",
        _ if !word.is_ascii() || is_stop_word(word) => word,
        _ if SET.contains(singular) => singular,
        _ => return Stemmer::create(Algorithm::English).stem(word),
    })
}

#[cfg(test)]
mod tests {
    use super::stem;

    #[test]
    fn forms_of_a_word_meet_and_unrelated_words_do_not() {
        for (a, b) in [("prs", "pr"), ("creation", "create"), ("added", "add"), ("logs", "log")] {
            assert_eq!(stem(a), stem(b));
        }
        for (a, b) in [("containers", "contains"), ("settings", "set"), ("authorize", "author")] {
            assert_ne!(stem(a), stem(b));
        }
    }
}
