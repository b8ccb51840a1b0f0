//! The parts of a command or URL, as written, that are safe to show.

use std::ops::Range;

use super::{is_token_like, url};
use crate::variables::references;

/// `url` without its credentials and query, and with `***` for any other part that may be secret.
pub(crate) fn shown_url(written: &str) -> String {
    let parts = url::split(written);
    let scheme = written.get(..parts.credentials.start).unwrap_or_default();
    let rest = written.get(parts.credentials.end..parts.path.end).unwrap_or_default();
    let public = format!("{scheme}{rest}");
    starred(&public, private_in_url(&public))
}

/// A program's name or path. Arguments written into the same string are left out.
pub(crate) fn shown_command(written: &str) -> String {
    let written = starred(written, defaults(written).collect());
    // A later word with a separator in it continues a path, as in `C:\Program Files\node.exe`.
    let is_public = |index: usize, word: &str| {
        let continues_path = word.contains(['/', '\\']) && !word.contains(':');
        !word.contains('=')
            && (index == 0 || (continues_path && !word.starts_with('-') && !is_token_like(word)))
    };
    let words: Vec<_> = written.split(' ').collect();
    let kept = words.iter().enumerate().take_while(|(index, word)| is_public(*index, word)).count();
    let ellipsis = (kept < words.len()).then_some("…");
    words.into_iter().take(kept).chain(ellipsis).collect::<Vec<_>>().join(" ")
}

/// Credentials, defaults, token-like path segments and the query, in no particular order.
pub(super) fn private_in_url(written: &str) -> Vec<Range<usize>> {
    let url::UrlParts { credentials, path } = url::split(written);
    let has_at_sign = written.get(credentials.clone()).is_some_and(|text| text.ends_with('@'));
    let user_and_password = credentials.start..credentials.end - usize::from(has_at_sign);
    let mut private = vec![user_and_password, path.end + 1..written.len()];
    let mut start = path.start;
    for segment in written.get(path.clone()).unwrap_or_default().split('/') {
        if is_token_like(segment) || segment.contains('=') {
            private.push(start..start + segment.len());
        }
        start += segment.len() + 1;
    }
    private.extend(defaults(written));
    private
}

/// The `x` of each `${NAME:-x}`.
fn defaults(text: &str) -> impl Iterator<Item = Range<usize>> {
    references(text).into_iter().filter_map(|reference| {
        let separator = text.get(reference.clone())?.find(":-")?;
        Some(reference.start + separator + 2..reference.end - 1)
    })
}

/// The same bytes as ascending ranges that are not empty and do not overlap.
pub(super) fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}

fn starred(text: &str, private: Vec<Range<usize>>) -> String {
    let (mut shown, mut copied) = (String::new(), 0);
    for range in merged(private) {
        shown += text.get(copied..range.start).unwrap_or_default();
        shown += "***";
        copied = range.end;
    }
    shown + text.get(copied..).unwrap_or_default()
}
