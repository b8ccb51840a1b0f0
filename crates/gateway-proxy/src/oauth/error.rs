//! Why a login failed.

use std::io;

/// Why a login, a renewal or a logout failed. The text holds no token, code or secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoginError {
    /// The server publishes no OAuth metadata.
    #[error("it offers no OAuth login")]
    NotOffered,
    /// A host gave no answer, or said to come back later.
    #[error("{0}")]
    Unreachable(String),
    /// The options, the metadata or an answer cannot be used, or cannot be trusted.
    #[error("{0}")]
    Unusable(String),
    /// The authorization server, or the person, said no.
    #[error("the authorization server answered {code}{}", if detail.is_empty() { String::new() } else { format!(" ({detail})") })]
    Refused {
        /// OAuth's error code, such as `access_denied`.
        code: String,
        /// The description that came with it, if any.
        detail: String,
    },
    /// The redirect belongs to no login that is under way.
    #[error("this login has expired, was already used, or was begun elsewhere")]
    UnknownAttempt,
    /// The store failed.
    #[error("the stored login cannot be read or written: {0}")]
    Store(#[from] io::Error),
}

impl LoginError {
    pub(super) fn unusable(reason: impl Into<String>) -> Self {
        Self::Unusable(reason.into())
    }

    pub(super) fn refused(code: &str, detail: &str) -> Self {
        Self::Refused { code: printable(code), detail: printable(detail) }
    }
}

/// The start of a peer's text, safe for a terminal.
pub(super) fn printable(text: &str) -> String {
    crate::error::excerpt(text.as_bytes()).replace(char::is_control, " ")
}
