//! Finds, imports and edits the server lists of MCP clients.
//!
//! A [`Client`] knows the [`Place`]s in which it keeps servers. A [`Plan`] imports them into the
//! gateway's files, installs the gateway in their stead, or undoes that. It writes nothing until it
//! is applied, and keeps the files' comments and other keys.
//!
//! ```
//! use gateway_clients::{Client, GatewayFiles, OnClash, Place, Plan};
//! use gateway_config::Environment;
//!
//! let folder = tempfile::tempdir()?;
//! let (environment, file) = (Environment::new(folder.path()), folder.path().join("cline.json"));
//! let text = r#"{ "mcpServers": { "db": { "command": "db", "timeout": 90, "autoApprove": ["q"] } } }"#;
//! std::fs::write(&file, text)?;
//!
//! let files = GatewayFiles::in_folder(folder.path());
//! let mut plan = Plan::new(&environment, files.clone(), &folder.path().join("state"));
//! let place = Place::of_file(&file, Some(Client::Cline), &environment)?;
//! let servers = plan.import(&place, OnClash::KeepBoth)?;
//! plan.allow("default", &[&servers[0].name])?;
//! plan.apply()?;
//!
//! assert!(servers[0].notes[0].starts_with("`autoApprove` is not carried over"));
//! assert!(std::fs::read_to_string(files.servers)?.contains(r#""tool_timeout_sec": 90"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod client;
mod convert;
mod document;
mod error;
mod grant;
mod import;
mod install;
mod json;
mod needs;
mod origins;
mod place;
mod plan;
mod probe;

pub use client::{Client, in_tool_names};
pub use error::Error;
pub use import::{Imported, OnClash, Outcome};
pub use install::{Install, Installed, Uninstalled};
pub use place::{Place, Scope};
pub use plan::{Change, GatewayFiles, Plan};

/// The most servers in one list of a client's.
const MAX_SERVERS: usize = 1024;
