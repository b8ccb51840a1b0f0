//! The MCP gateway over Streamable HTTP: stateless, authenticated, and for clients of every
//! revision.
//!
//! A [`Service`] puts a [`Gateway`](gateway_core::Gateway) behind `/mcp`. It serves a listener
//! itself, or gives an axum [`Router`](axum::Router) to nest in a program's own.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use axum::{Router, body::Body, http::Request};
//! use gateway_core::{Configuration, Environment, FileKind, Gateway};
//! use gateway_http::Service;
//! use tower_service::Service as _;
//!
//! let configuration = Configuration::new(Environment::from_process())
//!     .with_text(FileKind::Servers, r#"{"mcpServers": {"repo": {"builtin": "repo"}}}"#)
//!     .with_text(FileKind::Rules, r#"{"agents": {"ci": {"allow": {"servers": ["repo"]}}}}"#)
//!     .with_text(FileKind::Settings, r#"{"auth": {"tokens": [
//!         {"token": "a-long-random-token", "agent": "ci"}
//!     ]}}"#);
//! let service = Service::builder(Gateway::builder().configuration(configuration).start())
//!     .public_url("https://example.com/tools".parse()?)
//!     .build();
//! let mut app = Router::new().nest("/tools", service.router());
//!
//! let list = || Request::post("https://example.com/tools/mcp").header("Mcp-Method", "tools/list");
//! assert_eq!(app.call(list().body(Body::empty())?).await?.status(), 401);
//! let request = list().header("Authorization", "Bearer a-long-random-token");
//! assert_eq!(app.call(request.body(Body::empty())?).await?.status(), 200);
//! # Ok(())
//! # }
//! ```
//!
//! # Features
//!
//! - `process` (default): the binary. A program that nests the router does not need it.
//! - `otlp`: `Otlp`, which sends a span for each operation to an OpenTelemetry collector.
//! - `semantic`: in the binary, search by meaning too.

mod admin;
mod answer;
mod auth;
mod catalog;
mod guard;
mod login;
mod mcp;
mod metrics;
#[cfg(feature = "otlp")]
mod otlp;
mod probes;
#[cfg(feature = "process")]
#[doc(hidden)]
pub mod process;
mod public_url;
mod server;
mod service;

pub use auth::{Authenticator, Issuer, Rejection};
pub use metrics::Metrics;
#[cfg(feature = "otlp")]
pub use otlp::Otlp;
pub use public_url::{InvalidUrl, PublicUrl};
pub use service::{Builder, ServeError, Service};
/// The crates whose types appear in this one's signatures.
pub use {axum, gateway_core};
