//! The run's secrets. All begin alike, so that one search finds any of them.

use std::fs;
use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use crate::findings::{Check, Findings};

const MARK: &str = "Zq7soak9X";
/// The mark without the letter that [`with_escapes`] changes, and the mark in base64.
const NEEDLES: [&str; 2] = ["q7soak9X", "WnE3c29hazlY"];
const MASK: &str = "[REDACTED]";

/// One with characters that URLs escape.
pub(crate) fn of_server(name: &str, edition: u64) -> String {
    format!("{MARK}/{name}+key-{edition}")
}

/// A password, a signing key or a client's token.
pub(crate) fn word(name: &str) -> String {
    format!("{MARK}{name:0<24}")
}

pub(crate) fn token(agent: &str) -> String {
    word(&format!("token{agent}"))
}

pub(crate) fn has_token(text: &str) -> bool {
    text.contains(&format!("{MARK}token"))
}

/// As a careless server may print it: plain, in base64, in a URL and inside JSON.
pub(crate) fn spellings(secret: &str) -> String {
    let in_url = secret.replace('/', "%2F").replace('+', "%2B");
    let in_json = secret.replace('/', "\\/");
    format!(
        r#"{secret} {} https://x.test/?k={in_url} {{"k":"{in_json}"}}"#,
        STANDARD.encode(secret)
    )
}

/// The same JSON, with an escape in its first secret that a reader would undo.
pub(crate) fn with_escapes(json: &str) -> String {
    json.replacen(MARK, &MARK.replacen('Z', "\\u005a", 1), 1)
}

/// `place` says where the text came from, such as `answers`.
pub(crate) fn search(findings: &Findings, place: &str, text: &str) {
    if text.contains(MASK) {
        findings.saw(&masked_in(place));
    }
    // `contains` is much the faster of the two.
    for at in NEEDLES.iter().filter(|it| text.contains(**it)).filter_map(|it| text.find(*it)) {
        let around =
            text.floor_char_boundary(at.saturating_sub(200))..text.ceil_char_boundary(at + 60);
        findings.fail(
            Check::Secrets,
            format_args!("in {place}: {:?}", text.get(around).unwrap_or(text)),
        );
    }
}

/// Searches the files under `path`. Those that go away meanwhile are passed over.
pub(crate) fn search_files(findings: &Findings, place: &str, path: &Path) {
    if let Ok(entries) = fs::read_dir(path) {
        entries.flatten().for_each(|entry| search_files(findings, place, &entry.path()));
    } else if let Ok(bytes) = fs::read(path) {
        search(findings, place, &String::from_utf8_lossy(&bytes));
    }
}

/// The evidence that a secret was on its way there.
pub(crate) fn masked_in(place: &str) -> String {
    format!("texts with a masked secret, in {place}")
}
