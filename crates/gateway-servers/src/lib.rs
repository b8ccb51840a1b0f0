//! The gateway's built-in servers. Each is a plain rmcp [`ServerHandler`](rmcp::ServerHandler)
//! behind a feature of its own name, so it runs over any transport, with or without the gateway.
//!
//! ```
//! # #[cfg(feature = "repo")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use gateway_servers::repo::Repo;
//! use rmcp::{ServiceExt, model::CallToolRequestParams, object};
//!
//! let (ours, theirs) = tokio::io::duplex(64 * 1024);
//! let (server, client) = tokio::join!(Repo::open(".")?.serve(theirs), ().serve(ours));
//! let (_server, client) = (server?, client?);
//!
//! let call = CallToolRequestParams::new("search_code")
//!     .with_arguments(object!({"query": "[package]", "glob": "Cargo.toml"}));
//! let found = client.call_tool(call).await?.structured_content.unwrap_or_default();
//! assert_eq!(found["matches"][0]["path"], "Cargo.toml");
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "repo"))]
//! # fn main() {}
//! ```
//!
//! | Feature | Server | Its backend |
//! |---|---|---|
//! | `browser` | Reads web pages, from allowed sites | `Fetcher` |
//! | `db` | Queries SQLite or PostgreSQL, read-only | `Database` |
//! | `kb` | Searches and reads a folder of Markdown and text | `Backend` |
//! | `repo` | Searches, reads and lists a folder or a git URL, and shows its history | `Provider` |
//! | `terminal` | Runs allowed commands, and reads and writes files, in one folder | `Runner` |
//! | `ticket` | Keeps tickets in SQLite | `Store` |
//!
//! All are on by default. A backend's trait is implemented with
//! [`async_trait`](https://docs.rs/async-trait), and its work is cancelled by dropping the future.
//! [`Builtin`] starts any of the servers by name, from the options of a configuration file. They
//! need a Tokio runtime with time and I/O enabled, and do slow work on its blocking threads.

#![cfg_attr(
    not(all(
        feature = "browser",
        feature = "db",
        feature = "kb",
        feature = "repo",
        feature = "terminal",
        feature = "ticket"
    )),
    allow(
        dead_code,
        unused_imports,
        unused_variables,
        reason = "no server uses all that they share"
    )
)]

#[cfg(feature = "browser")]
pub mod browser;
mod builtin;
mod context;
#[cfg(feature = "db")]
pub mod db;
mod error;
#[cfg(any(feature = "kb", feature = "repo", feature = "terminal"))]
mod files;
#[cfg(feature = "kb")]
pub mod kb;
#[cfg(any(feature = "repo", feature = "terminal"))]
mod process;
#[cfg(feature = "repo")]
pub mod repo;
#[cfg(any(feature = "repo", feature = "terminal"))]
mod secrets;
#[cfg(feature = "terminal")]
pub mod terminal;
#[cfg(feature = "ticket")]
pub mod ticket;
mod toolkit;

pub use self::{
    builtin::{Builtin, Danger},
    context::Context,
    error::{BackendError, OpenError, ServeError},
};
