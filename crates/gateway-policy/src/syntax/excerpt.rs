//! The part of a line that a diagnostic quotes.

use std::ops::Range;

use super::wording::printable;

/// The most bytes quoted on each side of the caret.
const REACH: usize = 80;

/// Quotes `line` of `text` around `offset`, with each of the ascending `hidden` ranges as `***`.
///
/// Also returns how many of the quote's characters precede `offset`.
pub(super) fn excerpt(
    text: &str,
    line: Range<usize>,
    offset: usize,
    hidden: &[Range<usize>],
) -> (String, usize) {
    let start = text.floor_char_boundary(offset.saturating_sub(REACH)).max(line.start);
    let end = text.ceil_char_boundary(offset + REACH).min(line.end);
    let mut quote = String::from(if start > line.start { "…" } else { "" });
    let mut caret = None;
    let mut was_hidden = false;
    for (index, character) in text.get(start..end).unwrap_or_default().char_indices() {
        let position = start + index;
        if position == offset {
            caret = Some(quote.chars().count());
        }
        let nearest = hidden.get(hidden.partition_point(|range| range.end <= position));
        let is_hidden = nearest.is_some_and(|range| range.contains(&position));
        match (is_hidden, was_hidden) {
            (false, _) => quote.push(printable(character)),
            (true, false) => quote.push_str("***"),
            (true, true) => {}
        }
        was_hidden = is_hidden;
    }
    let caret = caret.unwrap_or_else(|| quote.chars().count());
    if end < line.end {
        quote.push('…');
    }
    (quote, caret)
}
