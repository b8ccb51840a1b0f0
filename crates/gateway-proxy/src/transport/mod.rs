//! The ways of carrying messages to a server. What comes back goes to the connection's inbox.

#[cfg(feature = "http")]
pub(crate) mod http;
pub(crate) mod stream;

use crate::wire::{Message, Revision};
use crate::{Call, Failure, Tool};

/// What a transport may need to know about a message besides its bytes.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) revision: Revision,
    /// Set for what is sent for a caller.
    pub(crate) call: Option<&'a Call>,
    #[cfg_attr(
        not(feature = "http"),
        expect(dead_code, reason = "only HTTP repeats it in headers")
    )]
    pub(crate) tool: Option<&'a Tool>,
}

impl Context<'_> {
    pub(crate) fn of(revision: Revision) -> Self {
        Self { revision, call: None, tool: None }
    }
}

#[derive(Debug, thiserror::Error)]
#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP refuses a message"))]
pub(crate) enum SendError {
    /// The server has forgotten our session, and did not run the request.
    #[error("it has ended our session")]
    SessionExpired,
    /// The server does not take this kind of message, which a handshake can learn from.
    #[error("{0}")]
    Refused(String),
    /// The server does not let us send this, which says nothing about the revision.
    #[error("{0}")]
    Denied(String),
    #[error(transparent)]
    Failed(#[from] Failure),
}

impl SendError {
    /// Servers answer a handshake of the wrong kind in every wrong way; each counts as a refusal.
    pub(crate) fn in_probe(self) -> Self {
        match self {
            Self::Failed(odd @ (Failure::Interrupted(_) | Failure::BadReply(_))) => {
                Self::Refused(odd.to_string())
            }
            other => other,
        }
    }
}

impl From<SendError> for Failure {
    fn from(error: SendError) -> Self {
        match error {
            SendError::Failed(failure) => failure,
            refusal => Self::unavailable(refusal.to_string()),
        }
    }
}

#[async_trait::async_trait]
pub(crate) trait Transport: Send + Sync {
    /// Sends one message. Where the reply comes back on the same exchange, also delivers that.
    async fn send(&self, message: &Message, context: Context<'_>) -> Result<(), SendError>;

    /// Tells the server, without waiting, that nobody wants a request any more.
    fn cancel(&self, notification: Message, revision: Revision);

    /// Ends the connection and frees all that belongs to it, within three seconds.
    async fn close(&self);

    /// Whether each request stands alone, so that eras can mix and a probe does no harm.
    fn is_stateless(&self) -> bool {
        false
    }

    /// Whether calls of this tool can be carried at all.
    fn check_tool(&self, _tool: &Tool, _revision: Revision) -> Result<(), String> {
        Ok(())
    }

    /// The server's last words, as a clause to add to a failure. Empty if there are none.
    fn last_words(&self) -> String {
        String::new()
    }
}
