//! Where a URL keeps credentials.
//!
//! A URL parser will not do: these URLs may be malformed or hold `${…}`, and need byte ranges.

use std::ops::Range;

use crate::variables::references;

/// The parts of a URL, as byte ranges.
pub(super) struct UrlParts {
    /// `user:password@`; empty, at the start of the host, if there is none.
    pub(super) credentials: Range<usize>,
    pub(super) path: Range<usize>,
}

pub(super) fn split(url: &str) -> UrlParts {
    // Punctuation inside a reference separates nothing.
    let mut bytes = url.as_bytes().to_vec();
    for reference in references(url) {
        bytes.get_mut(reference).unwrap_or_default().fill(b'0');
    }
    let blanked = String::from_utf8_lossy(&bytes);
    let find = |from: usize, any_of: &[char]| {
        blanked.get(from..).and_then(|rest| rest.find(any_of)).map_or(url.len(), |at| from + at)
    };
    let start = blanked.find("://").map_or(0, |at| at + 3).min(find(0, &['?', '#']));
    let host = start + credentials_length(blanked.get(start..).unwrap_or_default());
    UrlParts {
        credentials: start..host,
        path: find(host, &['/', '?', '#'])..find(host, &['?', '#']),
    }
}

/// The length of `user:password@` at the start of `rest`.
fn credentials_length(rest: &str) -> usize {
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    if let Some(at) = authority.rfind('@') {
        return at + 1;
    }
    // People paste passwords with `/`, `?` or `#` unescaped, which moves the `@` further on.
    match authority.split_once(':').filter(|_| !authority.starts_with('[')) {
        None => 0,
        Some((_, port)) if !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()) => {
            let before_query = rest.split('?').next().unwrap_or_default();
            let user = before_query.rsplit_once('@').filter(|(user, _)| !user.ends_with('/'));
            user.map_or(0, |(user, _)| user.len() + 1)
        }
        Some(_) => rest.rfind('@').map_or(rest.len(), |at| at + 1),
    }
}

/// The password of the URL in `word`, if it holds one.
pub(super) fn password(word: &str) -> Option<&str> {
    word.find("://")?;
    let credentials = word.get(split(word).credentials)?.strip_suffix('@')?;
    match credentials.split_once(':') {
        Some((_, password)) if !password.is_empty() => Some(password),
        // Some services take a token in the user's place.
        _ => Some(credentials.trim_end_matches(':')).filter(|user| super::is_token_like(user)),
    }
}
