//! Finds, reads and watches the gateway's files: servers, rules, settings, variants and the lock.
//!
//! A [`ConfigFile`] finds one and reads it into a [`Source`]. [`ServerFile::parse`], [`load_rules`]
//! and [`Settings::parse`] turn that into a ready value or into [`Diagnostics`]. A [`Watcher`] says
//! when to read again. All that depends on the process comes in through an [`Environment`].
//!
//! ```
//! use gateway_config::{Environment, Launch, ServerFile, Source};
//!
//! let environment = Environment::new("/project").with_var("DOCS_TOKEN", "d0cs-t0ken-value");
//! let source = Source::new(
//!     "/project/.mcp.json",
//!     r#"{ "mcpServers": {
//!         "docs": { "url": "https://docs.example/mcp?token=${DOCS_TOKEN}" },
//!         "mail": { "command": "mail-server", "args": ["${MAILBOX}"] }, // MAILBOX is not set
//!     } }"#,
//! );
//! let file = ServerFile::parse(&source, &environment)?;
//!
//! assert_eq!(file.servers()[0].shown, "https://docs.example/mcp");
//! assert_eq!(file.secrets()[0].expose(), "d0cs-t0ken-value");
//! assert!(matches!(file.servers()[1].launch, Launch::Unusable(_)));
//! assert_eq!(file.warnings()[0].line, 3);
//! # Ok::<(), gateway_config::Diagnostics>(())
//! ```

mod env_file;
mod environment;
mod json_text;
mod locate;
#[cfg(feature = "schema")]
pub mod schema;
mod secrets;
mod servers;
mod settings;
mod source;
mod variables;
mod variants;
mod watch;

pub use environment::Environment;
pub use gateway_policy::{Diagnostic, Diagnostics, Severity};
pub use locate::{ConfigFile, FileKind};
pub use secrets::{Secret, is_secret_name};
pub use servers::{Launch, OAuth, ServerEntry, ServerFile, ToolFilter, Unusable};
pub use settings::{
    Action, ApprovedBy, AuditSettings, AuthSettings, AutoRollback, BreakerSettings, CacheRoom,
    CacheScope, CacheSettings, Canary, Credential, CredentialOrigin, CredentialScope, Danger,
    Fusion, HttpSettings, Isolation, Layout, Model, NamedFlow, Per, Quota, RetrySettings, Rich,
    SearchSettings, ServerSettings, Settings, Start, StaticToken, StoreSettings, Surface, Template,
    ToolSettings, ToolVersion,
};
pub use source::{Source, load_rules};
pub use variables::variables_in;
pub use variants::{Variant, VariantFile};
pub use watch::Watcher;

/// The name of the gateway's binary, its package and its folder under `~/.config`.
const PROGRAM: &str = "agent-mcp-gateway";
