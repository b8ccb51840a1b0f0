//! Logging in to servers that need OAuth.
//!
//! An [`Account`] is one person's login at one server. Given to a [`Remote`](crate::Remote), it
//! adds the access token to each request, renews it, and masks it in whatever comes back. It never
//! opens a browser: requests fail with [`LoginRequired`](crate::Failure::LoginRequired) until
//! a login is in its [`TokenStore`], whichever process puts it there.
//!
//! ```no_run
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! use std::sync::Arc;
//! use gateway_proxy::oauth::{Account, FileStore, Options};
//! use gateway_proxy::{Endpoint, Fleet, Remote, Spec};
//!
//! let mut remote = Remote::new("https://mcp.example.com/mcp");
//! let account = Account::new(&remote, Options::default(), Arc::new(FileStore::new("logins")))?;
//! let login = account.login().await?;
//! println!("Open {}", login.url());
//! login.wait().await?;
//!
//! remote.account = Some(account);
//! let fleet = Fleet::default();
//! let server = fleet.start(Spec::new("example", Endpoint::Remote(remote)));
//! # Ok(())
//! # }
//! ```

mod account;
mod challenge;
mod discovery;
mod error;
mod guard;
mod keys;
mod login;
mod loopback;
mod mask;
mod record;
mod registration;
mod renewal;
mod store;
mod tokens;
mod web;

pub use account::{Account, Options};
pub use error::LoginError;
pub use guard::is_secure;
pub use keys::{PublishedKeys, published_keys};
pub use loopback::Login;
pub(crate) use mask::Mask;
pub use store::{FileStore, MemoryStore, StoreLock, TokenStore};
