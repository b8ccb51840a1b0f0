//! The revisions of MCP.

use std::fmt;

/// How a revision carries its version and capabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Era {
    /// Once, in an `initialize` handshake: up to 2025-11-25.
    Legacy,
    /// In the `_meta` of every request: from 2026-07-28.
    #[default]
    Modern,
}

/// A revision of MCP that this crate speaks. Later ones compare greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(&'static str);

impl Revision {
    /// The newest revision.
    pub const LATEST: Self = Self("2026-07-28");
    /// The newest revision with a handshake.
    pub const LATEST_LEGACY: Self = Self("2025-11-25");
    /// Every revision, newest first.
    pub const ALL: &[Self] = &[
        Self::LATEST,
        Self::LATEST_LEGACY,
        Self("2025-06-18"),
        Self("2025-03-26"),
        Self("2024-11-05"),
    ];

    /// The revision of this date, such as `2025-06-18`.
    pub fn parse(date: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|revision| revision.0 == date)
    }

    /// Its date.
    pub fn as_str(self) -> &'static str {
        self.0
    }

    /// Its era.
    pub fn era(self) -> Era {
        if self > Self::LATEST_LEGACY { Era::Modern } else { Era::Legacy }
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// The keys of `_meta` that describe one hop, and so are never relayed.
pub mod meta {
    /// The revision of a modern request.
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    /// What the sender of a modern request can do.
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    /// Who sent a modern request.
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    /// Which log messages the sender of a modern request wants.
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    /// Who sent a modern result.
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    /// The `subscriptions/listen` request that a notification belongs to.
    pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
    /// What progress notifications must carry.
    pub const PROGRESS_TOKEN: &str = "progressToken";
}
