//! What processes share.

mod memory;
#[cfg(feature = "redis")]
mod redis;
mod windows;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

pub use self::memory::MemoryStore;
#[cfg(feature = "redis")]
pub use self::redis::{InvalidUrl, RedisOptions, RedisStore};
pub(crate) use self::windows::Windows;

/// Values, counters and logs that several processes see.
///
/// Every method must end soon, with an error if need be: callers wait for it.
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// The value of `key`.
    async fn get(&self, key: &str) -> Result<Option<Entry>, StoreError>;

    /// Sets `key` for this long.
    async fn put(&self, key: &str, value: Bytes, lifetime: Duration) -> Result<(), StoreError>;

    /// Puts `new` in the place of `old`, in one step, and says whether `old` was there. `None`
    /// stands for no value, so this can also create or remove a key once.
    async fn swap(
        &self,
        key: &str,
        old: Option<&[u8]>,
        new: Option<Entry>,
    ) -> Result<bool, StoreError>;

    /// Has `key`, if it exists, expire this long from now.
    async fn prolong(&self, key: &str, lifetime: Duration) -> Result<(), StoreError> {
        if let Some(Entry { value, .. }) = self.get(key).await? {
            self.swap(key, Some(&value), Some(Entry::new(value.clone(), Some(lifetime)))).await?;
        }
        Ok(())
    }

    /// Adds one to all of `counters` in one step, unless any is at its limit. Counters and values
    /// have separate keys.
    async fn charge(&self, _counters: &[Counter]) -> Result<Result<(), Exhausted>, StoreError> {
        Err(StoreError::new("this store keeps no counters"))
    }

    /// Adds `records` to the log at `key`, of which about the last `keep` stay. A store that keeps
    /// no logs drops them.
    async fn append(&self, _key: &str, _records: &[Bytes], _keep: usize) -> Result<(), StoreError> {
        Ok(())
    }

    /// Why it cannot be used now, if that is known without asking it.
    fn outage(&self) -> Option<StoreError> {
        None
    }
}

/// A value in a [`Store`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The value.
    pub value: Bytes,
    /// The time that it has left, by the store's clock. `None` if it never expires.
    pub lifetime: Option<Duration>,
}

impl Entry {
    /// A value with this much time left.
    pub fn new(value: impl Into<Bytes>, lifetime: Option<Duration>) -> Self {
        Self { value: value.into(), lifetime }
    }
}

/// A count of calls. Its window opens at the first call, and it starts again when that has passed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counter {
    /// What is counted.
    pub key: String,
    /// The most calls in one window.
    pub limit: u64,
    /// How long a window lasts.
    pub window: Duration,
}

impl Counter {
    /// At most `limit` calls in each `window`.
    pub fn new(key: impl Into<String>, limit: u64, window: Duration) -> Self {
        Self { key: key.into(), limit, window }
    }
}

/// A [`Counter`] is at its limit. Of several, this is the one that stays so for longest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a quota is used up for another {} ms", retry_after.as_millis())]
#[non_exhaustive]
pub struct Exhausted {
    /// Its position among the counters.
    pub counter: usize,
    /// When its window ends.
    pub retry_after: Duration,
}

impl Exhausted {
    /// The counter at this position is full for this long.
    pub fn new(counter: usize, retry_after: Duration) -> Self {
        Self { counter, retry_after }
    }
}

/// A [`Store`] gave no answer, or refused. What was asked may have been done.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(Arc<str>);

impl StoreError {
    /// `reason` is logged and shown, so it must hold no secret.
    pub fn new(reason: impl ToString) -> Self {
        Self(reason.to_string().into())
    }
}

/// A time so far off that it cannot be told is taken as ten years.
fn after(lifetime: Duration) -> tokio::time::Instant {
    tokio::time::Instant::now() + bounded(lifetime)
}

fn bounded(lifetime: Duration) -> Duration {
    lifetime.min(Duration::from_hours(10 * 365 * 24))
}
