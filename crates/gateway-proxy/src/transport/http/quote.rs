//! Quoting a remote server in an error, without its markup or our credentials.

use base64::Engine as _;
use memchr::memmem;
use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::error::excerpt;
use crate::{Remote, Secrets};

/// Some hosts put the key in the path, where words such as `messages` are common too.
const SHORTEST_SEGMENT: usize = 16;
const PUBLIC_HEADERS: [&str; 4] = ["accept", "content-type", "mcp-protocol-version", "user-agent"];

/// What a body that is not a message says. Of a web page, only the title means anything.
pub(super) fn summary(body: &[u8]) -> String {
    let body = body.trim_ascii();
    let head = body.get(..16 * 1024).unwrap_or(body).to_ascii_lowercase();
    if !head.starts_with(b"<") || memmem::find(&head, b"html").is_none() {
        return excerpt(body);
    }
    let title = memmem::find(&head, b"<title>").zip(memmem::find(&head, b"</title>"));
    match title.and_then(|(start, end)| body.get(start + "<title>".len()..end)) {
        Some(title) => format!("an HTML page titled \"{}\"", excerpt(title.trim_ascii())),
        None => "an HTML page".to_owned(),
    }
}

/// `text` without anything of `remote` that could be a credential. Servers repeat the token that
/// they refuse and the path that they lack, and a key in a path has no name to be known by.
pub(crate) fn conceal(remote: &Remote, text: &str) -> String {
    let mut secrets = Url::parse(&remote.url).map(|url| of_url(&url)).unwrap_or_default();
    for (name, value) in &remote.headers {
        if !PUBLIC_HEADERS.iter().any(|public| name.eq_ignore_ascii_case(public)) {
            secrets.extend(value.split([' ', '\t', ';', ',', '=', '"']).map(Into::into));
        }
    }
    Secrets::new(secrets.iter().map(String::as_str)).text(text).into_owned()
}

fn of_url(url: &Url) -> Vec<String> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (user, password) = (url.username(), url.password().unwrap_or_default());
    // The header is made of the decoded login.
    let basic =
        base64::engine::general_purpose::STANDARD.encode(decoded(&format!("{user}:{password}")));
    let segments = url.path().split('/').filter(|segment| segment.len() >= SHORTEST_SEGMENT);
    let pairs = url.query().unwrap_or_default().split('&');
    let as_written = pairs.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
    let parts = [user, password, &basic].into_iter().chain(segments).chain(as_written);
    let parts = parts.flat_map(|part| [part.to_owned(), decoded(part)]);
    parts.chain(url.query_pairs().map(|(_, value)| value.into())).collect()
}
