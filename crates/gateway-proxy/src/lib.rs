//! The MCP wire as raw bytes, and supervised connections to MCP servers.
//!
//! A [`Fleet`] starts each [`Server`] from a [`Spec`]: a child process, a URL or something inside
//! this process. It finds a revision that the server speaks, keeps its tools current, restarts it
//! with backoff, and leaves no process behind. Payloads are never converted; see [`wire`].
//!
//! ```
//! # #[cfg(not(feature = "rmcp"))] fn main() {}
//! # #[cfg(feature = "rmcp")]
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use gateway_proxy::wire::{Json, Reply};
//! use gateway_proxy::{Call, Endpoint, Fleet, Spec};
//!
//! #[derive(Clone)]
//! struct Greeter;
//!
//! #[rmcp::tool_router(server_handler)]
//! impl Greeter {
//!     #[rmcp::tool(description = "Says hello")]
//!     fn hello(&self) -> String {
//!         "hello".to_owned()
//!     }
//! }
//!
//! let fleet = Fleet::default();
//! let server = fleet.start(Spec::new("greeter", Endpoint::handler(Greeter)));
//! let tool = server.find("hello").await?.ok_or("no such tool")?;
//! let reply = server.call(&tool, &Call::new(Json::empty_object())).await?;
//! assert!(matches!(reply, Reply::Result(result) if result.as_str().contains("hello")));
//! fleet.shutdown().await;
//! # Ok(())
//! # }
//! ```
//!
//! # Features
//!
//! - `http` (default): servers over Streamable HTTP and HTTP+SSE, with TLS and OAuth.
//! - `rmcp` (default): any rmcp `ServerHandler` as a server inside this process.

mod attribution;
mod backoff;
mod call;
mod connection;
mod credentials;
mod error;
mod fleet;
#[cfg(feature = "rmcp")]
mod handler;
mod handshake;
mod hub;
mod inbox;
mod listener;
mod listing;
#[cfg(feature = "http")]
pub mod oauth;
mod process;
mod relay;
mod retired;
mod secrets;
mod server;
mod spec;
mod supervisor;
mod tool;
mod transport;
mod usage;
mod watching;
pub mod wire;

pub use call::{Call, OnProgress};
pub use credentials::{CredentialSupply, Credentials, Outdated};
pub use error::Failure;
pub use fleet::Fleet;
pub use listener::{LOG_LEVELS, ListChange, Listener, Listing, Offer, Question};
pub use process::is_descendant;
pub use relay::Relayed;
pub use secrets::Secrets;
pub use server::{Server, State};
#[cfg(feature = "http")]
pub use spec::Remote;
pub use spec::{Backend, Endpoint, Program, Spec};
pub use tokio::io::DuplexStream;
pub use tool::{Tool, ToolList};
#[cfg(feature = "http")]
pub use transport::http::plain::{HttpClient, HttpResponse};
pub use watching::Watch;
