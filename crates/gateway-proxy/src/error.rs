//! Why a server gave no answer.

use std::sync::Arc;

/// Why a request got no reply. A server's own errors are replies, not failures.
///
/// The text may quote what the server wrote to stderr, so redact it before showing it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The server is down or refused the connection. The request did not run.
    #[error("{0}")]
    Unavailable(Arc<str>),
    /// The server wants a person to log in first. The request did not run.
    #[error("it needs a login: {0}")]
    LoginRequired(Arc<str>),
    /// The server's credentials cannot be had. The request did not run.
    #[error("{0}")]
    NoCredentials(Arc<str>),
    /// The connection was found closed. The request did not run, and may be sent again.
    #[error("{0}")]
    NotSent(Arc<str>),
    /// The server takes no request of this size. It did not run, and others may still work.
    #[error("{0}")]
    RequestTooLarge(Arc<str>),
    /// The connection broke while the request was out. It may have run.
    #[error("{0}")]
    Interrupted(Arc<str>),
    /// The request ran, and its reply is longer than allowed.
    #[error("its reply is larger than the limit of {limit} bytes")]
    TooLarge {
        /// The limit, in bytes.
        limit: usize,
    },
    /// The request ran, and its reply cannot be used.
    #[error("its reply cannot be used: {0}")]
    BadReply(Arc<str>),
}

impl Failure {
    pub(crate) fn unavailable(reason: impl Into<Arc<str>>) -> Self {
        Self::Unavailable(reason.into())
    }

    pub(crate) fn bad_reply(reason: impl Into<Arc<str>>) -> Self {
        Self::BadReply(reason.into())
    }

    pub(crate) fn map_text(self, change: impl FnOnce(Arc<str>) -> Arc<str>) -> Self {
        match self {
            Self::Unavailable(text) => Self::Unavailable(change(text)),
            Self::LoginRequired(text) => Self::LoginRequired(change(text)),
            Self::NoCredentials(text) => Self::NoCredentials(change(text)),
            Self::NotSent(text) => Self::NotSent(change(text)),
            Self::RequestTooLarge(text) => Self::RequestTooLarge(change(text)),
            Self::Interrupted(text) => Self::Interrupted(change(text)),
            Self::BadReply(text) => Self::BadReply(change(text)),
            Self::TooLarge { .. } => self,
        }
    }
}

/// The start of a peer's text, for a log or an error. It is cut between words, so that no part of
/// a secret is left that redaction would not recognise.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const LIMIT: usize = 500;
    let Some(head) = bytes.get(..LIMIT).filter(|_| bytes.len() > LIMIT) else {
        return String::from_utf8_lossy(bytes).into_owned();
    };
    let end = head.iter().rposition(|byte| b" \t\",".contains(byte)).unwrap_or(0);
    let kept = String::from_utf8_lossy(head.get(..end).unwrap_or_default());
    format!("{kept}… ({} bytes)", bytes.len())
}
