//! From text to terms: splitting, stop words, stems, phrases and synonyms.

mod split;
mod stem;
mod stop;
mod synonyms;
mod traditional;
mod vocabulary;

pub(crate) use split::{Piece, humps, is_ideograph, normalize, split};
pub(crate) use stop::is_vague;
pub(crate) use synonyms::{Entry, Synonyms};
pub(crate) use vocabulary::{Term, Token, TokenKind, Vocabulary};

/// The longest start of `text` within `bytes` that splits no character.
pub(crate) fn prefix(text: &str, bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(bytes)).unwrap_or(text)
}
