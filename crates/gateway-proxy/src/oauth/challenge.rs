//! What a server says in `WWW-Authenticate`.

use std::collections::BTreeSet;

use reqwest::header::WWW_AUTHENTICATE;
use reqwest::{Response, StatusCode};
use url::Url;

const MAX_SCOPES: usize = 128;
const MAX_SCOPE_BYTES: usize = 256;

pub(super) type Scopes = BTreeSet<String>;

/// The well-formed ones among these names, which are safe to show and to send.
pub(super) fn scopes<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Scopes {
    let is_legal = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let names = names.into_iter().map(|name| name.as_ref().to_owned());
    names
        .filter(|name| (1..=MAX_SCOPE_BYTES).contains(&name.len()) && name.bytes().all(is_legal))
        .take(MAX_SCOPES)
        .collect()
}

pub(super) fn spaced(scopes: &Scopes) -> String {
    scopes.iter().map(String::as_str).collect::<Vec<_>>().join(" ")
}

/// A refusal that another token could overcome.
#[derive(Debug, Clone, Default)]
pub(super) struct Challenge {
    pub(super) metadata: Option<Url>,
    pub(super) scopes: Scopes,
    /// The token was taken, but does not allow this.
    pub(super) lacks_scope: bool,
}

impl Challenge {
    pub(super) fn of(response: &Response) -> Option<Self> {
        let status = response.status();
        if !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return None;
        }
        let mut challenge = Self::default();
        let headers = response.headers().get_all(WWW_AUTHENTICATE).into_iter();
        let headers = headers.map(|header| String::from_utf8_lossy(header.as_bytes()));
        for (name, value) in headers.flat_map(|header| bearer_parameters(&header)) {
            match name.as_str() {
                "resource_metadata" => challenge.metadata = response.url().join(&value).ok(),
                "scope" => challenge.scopes = scopes(value.split(' ')),
                "error" => challenge.lacks_scope = value == "insufficient_scope",
                _ => {}
            }
        }
        challenge.lacks_scope &= !challenge.scopes.is_empty();
        (status == StatusCode::UNAUTHORIZED || challenge.lacks_scope).then_some(challenge)
    }
}

/// The parameters of the `Bearer` challenge, in a header that may hold others too.
fn bearer_parameters(header: &str) -> Vec<(String, String)> {
    let (mut found, mut is_bearer) = (Vec::new(), false);
    let mut rest = header;
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',']);
        if rest.is_empty() {
            return found;
        }
        let (word, after) = rest.split_at(rest.find([' ', '\t', ',', '=']).unwrap_or(rest.len()));
        let Some(after) = after.trim_start().strip_prefix('=') else {
            (is_bearer, rest) = (word.eq_ignore_ascii_case("bearer"), after);
            continue;
        };
        let (value, after) = value(after.trim_start());
        if is_bearer {
            found.push((word.to_ascii_lowercase(), value));
        }
        rest = after;
    }
}

/// A bare or quoted value, and what follows it.
fn value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_at(text.find([' ', ',']).unwrap_or(text.len()));
        return (value.to_owned(), rest);
    };
    let (mut value, mut characters) = (String::new(), quoted.chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => break,
            '\\' => value.extend(characters.next()),
            _ => value.push(character),
        }
    }
    (value, characters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_bearer_challenge_is_read_and_quoted_text_stays_text() {
        let header = r#"Basic scope="no", bearer error_description="a \", scope=\"no\"",
            Scope = "a b" ,error=insufficient_scope, Negotiate abc==, scope=no"#;
        let found = bearer_parameters(&header.replace('\n', ""));
        let found: Vec<_> = found.iter().map(|(name, value)| format!("{name}:{value}")).collect();
        let expected =
            [r#"error_description:a ", scope="no""#, "scope:a b", "error:insufficient_scope"];
        assert_eq!(found, expected);
    }

    proptest::proptest! {
        #[test]
        fn any_header_is_read_to_its_end(header in r#"(Bearer|[ ,="\\aé])*"#) {
            assert!(bearer_parameters(&header).len() <= header.matches('=').count());
        }
    }
}
