//! What a server says or asks on its own, and who hears it.

use std::fmt;
use std::sync::{Arc, Weak};

use tokio::sync::watch;

use crate::connection::Connection;
use crate::wire::{Id, Json, Reply};

/// The severities of log messages, from the least.
pub const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// Stands for a client. Its methods run in the server's read loop, so they must not block.
pub trait Listener: Send + Sync {
    /// Takes a notification, such as a log message.
    fn notice(&self, server: &str, method: &'static str, params: Json);

    /// Takes a request of a server that has a handshake.
    fn ask(&self, server: &str, question: Question);
}

/// A server's own request, such as `elicitation/create`. Dropping it answers with an error.
pub struct Question {
    method: String,
    params: Option<Json>,
    id: Option<Id>,
    connection: Weak<Connection>,
    pub(crate) withdrawn: Arc<watch::Sender<bool>>,
}

impl Question {
    pub(crate) fn new(
        id: Id,
        method: &str,
        params: Option<Json>,
        connection: Weak<Connection>,
    ) -> Self {
        let withdrawn = Arc::new(watch::Sender::new(false));
        Self { method: method.to_owned(), params, id: Some(id), connection, withdrawn }
    }

    /// Its method.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// Its `params`, as the server wrote them.
    pub fn params(&self) -> Option<&Json> {
        self.params.as_ref()
    }

    /// Gives true once the server has cancelled it, or false once it has been answered or dropped.
    pub fn withdrawal(&self) -> impl Future<Output = bool> + Send + use<> {
        let mut withdrawn = self.withdrawn.subscribe();
        async move { withdrawn.wait_for(|is_withdrawn| *is_withdrawn).await.is_ok() }
    }

    /// Sends the answer, without waiting, unless the server no longer wants it.
    pub fn answer(mut self, reply: Reply) {
        self.send(reply);
    }

    fn send(&mut self, reply: Reply) {
        let id = self.id.take().filter(|_| !*self.withdrawn.borrow());
        if let (Some(id), Some(connection)) = (id, self.connection.upgrade()) {
            connection.answer(id, reply);
        }
    }
}

impl Drop for Question {
    fn drop(&mut self) {
        if self.id.is_some() {
            self.send(Reply::error(-32603, "The client gave no answer."));
        }
    }
}

impl fmt::Debug for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Question").field("method", &self.method).finish_non_exhaustive()
    }
}

/// What servers with a handshake are told that their client can do.
#[derive(Clone)]
#[non_exhaustive]
pub struct Offer {
    /// The `capabilities` of `initialize`.
    pub capabilities: Json,
    /// Hears what belongs to no call. Set it only where all calls are one client's.
    pub host: Option<Arc<dyn Listener>>,
}

impl Offer {
    /// These capabilities, and no host.
    pub fn new(capabilities: Json) -> Self {
        Self { capabilities, host: None }
    }
}

impl fmt::Debug for Offer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Offer").field("capabilities", &self.capabilities).finish_non_exhaustive()
    }
}

/// A list other than that of tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Listing {
    /// `prompts/list`.
    Prompts,
    /// `resources/list`.
    Resources,
    /// `resources/templates/list`.
    Templates,
}

impl Listing {
    /// The method that reads it.
    pub fn method(self) -> &'static str {
        match self {
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
        }
    }

    /// The member of that method's result that holds it.
    pub fn key(self) -> &'static str {
        match self {
            Self::Prompts => "prompts",
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
        }
    }

    /// The capability of a server that has it.
    pub fn capability(self) -> &'static str {
        if self == Self::Prompts { "prompts" } else { "resources" }
    }
}

/// The news that a server's prompts or resources may be others now.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ListChange {
    /// The server's name.
    pub server: Arc<str>,
    /// [`Listing::Prompts`], or [`Listing::Resources`] for templates too.
    pub listing: Listing,
    /// Whether the server has just started, and has not announced anything itself.
    pub by_start: bool,
}
