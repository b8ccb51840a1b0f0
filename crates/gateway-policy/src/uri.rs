//! The ways in which a server may read a resource's URI.
//!
//! We cannot know which of them a server uses, so a deny is tried against all.

use url::Url;

use crate::fold::fold;

/// A URI that is percent-encoded more often than this is not judged.
const MAX_ENCODINGS: usize = 3;

/// `uri` without its query and fragment.
pub(crate) fn without_query(uri: &str) -> &str {
    uri.split(['?', '#']).next().unwrap_or(uri)
}

/// The folded readings of `uri`, or `None` if what it names depends too much on the reader.
///
/// Servers differ in whether they resolve `..` before or after decoding, merging slashes and
/// following links, and in whether they drop a control character or stop at it.
pub(crate) fn readings(uri: &str) -> Option<Vec<String>> {
    let mut readings = readings_of_text(uri)?;
    if let Some(url) = rewritten(uri) {
        readings.extend(readings_of_text(&url)?);
    }
    readings.sort_unstable();
    readings.dedup();
    Some(readings)
}

/// What a URL parser makes of `text`, if that differs. It knows many spellings of one host.
fn rewritten(text: &str) -> Option<String> {
    Url::parse(text).ok().map(String::from).filter(|url| url != text)
}

/// `uri` decoded, unless it then has a control character or a `..`.
pub(crate) fn decoded_if_clear(uri: &str) -> Option<String> {
    let decoded = decode(uri)?;
    let folded = fold(&decoded);
    let mut parts = folded.split(['/', '\\', ':', '?', '#', '&', '=', ';']);
    let is_unclear = decoded.contains(char::is_control) || parts.any(|part| part.trim() == "..");
    (!is_unclear).then_some(decoded)
}

fn readings_of_text(uri: &str) -> Option<Vec<String>> {
    let decoded = decoded_if_clear(uri)?;
    let path = decode(without_query(uri))?;
    let mut readings = Vec::new();
    for text in [&decoded, &path, without_query(&decoded)] {
        let texts = [Some(flatten(text)), by_host(text, |_| true)];
        for text in texts.into_iter().flatten() {
            let bare = text.trim_end_matches('/');
            readings.extend([bare.to_owned(), format!("{bare}/")]);
        }
    }
    Some(readings)
}

/// The forms of a deny's pattern to try against [`readings`].
pub(crate) fn folded_patterns(pattern: &str) -> Vec<String> {
    let mut patterns = Vec::new();
    for text in [Some(pattern.to_owned()), rewritten(pattern)].into_iter().flatten() {
        let decoded = decode(&text).unwrap_or(text);
        patterns.push(flatten(&decoded));
        patterns.extend(by_host(&decoded, |host| host == "localhost"));
    }
    patterns.sort_unstable();
    patterns.dedup();
    patterns
}

/// Percent-decodes until nothing changes.
pub(crate) fn decode(text: &str) -> Option<String> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..=MAX_ENCODINGS {
        let decoded = decode_once(&bytes);
        if decoded.len() == bytes.len() {
            return Some(String::from_utf8_lossy(&decoded).into_owned());
        }
        bytes = decoded;
    }
    None
}

fn decode_once(mut bytes: &[u8]) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    let mut decoded = Vec::with_capacity(bytes.len());
    while let [first, rest @ ..] = bytes {
        bytes = rest;
        if let (b'%', [high, low, after @ ..]) = (first, rest)
            && let (Some(high), Some(low)) = (digit(high), digit(low))
        {
            decoded.push((high * 16 + low) as u8);
            bytes = after;
        } else {
            decoded.push(*first);
        }
    }
    decoded
}

/// Folded, with `\` as `/`, and without empty or `.` segments.
fn flatten(text: &str) -> String {
    let text = fold(text);
    let mut segments = text.trim().split(['/', '\\']);
    let mut folded = String::from(segments.next().unwrap_or_default());
    for segment in segments {
        if !folded.ends_with('/') {
            folded.push('/');
        }
        if segment != "." {
            folded.push_str(segment);
        }
    }
    folded
}

/// Folds `text` as a URL parser would see it: without a user, a usual port or the host's last dot.
/// A `file` URI loses its host if that `is_local`.
fn by_host(text: &str, is_local: impl Fn(&str) -> bool) -> Option<String> {
    let (scheme, rest) = text.trim().split_once(':')?;
    let (scheme, rest) = (scheme.to_ascii_lowercase(), rest.replace('\\', "/"));
    let has_host = scheme != "file" || (rest.starts_with("//") && !rest.starts_with("///"));
    let rest = rest.trim_start_matches('/');
    let host_end = if has_host { rest.find(['/', '?', '#']).unwrap_or(rest.len()) } else { 0 };
    let (authority, path) = rest.split_at_checked(host_end)?;
    let authority = authority.rsplit('@').next().unwrap_or(authority).to_ascii_lowercase();
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => (host, port),
        _ => (authority.as_str(), ""),
    };
    let host = host.trim_end_matches('.');
    Some(flatten(&match (scheme.as_str(), port.trim_start_matches('0')) {
        ("file", _) if is_local(host) => format!("file:/{path}"),
        (_, "") | ("http" | "ws", "80") | ("https" | "wss", "443") => {
            format!("{scheme}:/{host}{path}")
        }
        (_, port) => format!("{scheme}:/{host}:{port}{path}"),
    }))
}
