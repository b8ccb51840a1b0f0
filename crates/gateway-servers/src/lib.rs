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
//! | Feature | Server |
//! |---|---|
//! | `repo` (default) | Searches, reads and lists one folder, and shows its git history |

#[cfg(feature = "repo")]
pub mod repo;
#[cfg(feature = "repo")]
mod toolkit;
