//! Small parts that keep one bad dependency from hurting the rest. Each wraps any async call, and
//! none knows of MCP.
//!
//! | Part | Guards against |
//! |---|---|
//! | [`Breaker`] | Calling what keeps failing |
//! | [`Bulkhead`] | One slow thing taking every slot |
//! | [`Retry`] | A passing fault |
//! | [`Limiter`] | A caller that takes more than its share |
//! | [`Cache`] | Asking the same thing twice |
//!
//! The last two are shared between processes through a [`Store`]. All time is Tokio's, so a test
//! can pause it.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread", start_paused = true)]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use std::time::Duration;
//!
//! use gateway_resilience::{Breaker, Bulkhead, Retry};
//! use tokio::time::Instant;
//!
//! let breaker = Breaker::new(1, Duration::from_secs(30));
//! let bulkhead = Bulkhead::new(8);
//! let retry = Retry::new(3, Duration::from_millis(100));
//!
//! let mut sent = 0;
//! let fetch = async || {
//!     sent += 1;
//!     Err::<String, _>("connection refused")
//! };
//! let deadline = Instant::now() + Duration::from_secs(5);
//! let _slot = bulkhead.enter()?;
//! let outcome = breaker.call(retry.call(deadline, fetch, |_| true), |_| true).await?;
//!
//! assert_eq!((outcome, sent), (Err("connection refused"), 3));
//! assert_eq!(breaker.admit().unwrap_err().retry_after(), Duration::from_secs(30));
//! # Ok(())
//! # }
//! ```
//!
//! # Features
//!
//! - `redis`: `RedisStore`.

mod breaker;
mod bulkhead;
mod cache;
mod quota;
mod retry;
mod store;

pub use async_trait::async_trait;
pub use breaker::{Breaker, BreakerState, CircuitOpen, Pass};
pub use bulkhead::{Bulkhead, BulkheadFull, Slot};
pub use bytes::Bytes;
pub use cache::{Cache, CacheStats, Cached, Fill, Freshness, Key, Lookup, Refresh, Source};
pub use quota::{Limiter, QuotaError, WhenAway};
pub use retry::{Attempts, Retry};
pub use store::{Counter, Entry, Exhausted, MemoryStore, Store, StoreError};
#[cfg(feature = "redis")]
pub use store::{InvalidUrl, RedisOptions, RedisStore};
