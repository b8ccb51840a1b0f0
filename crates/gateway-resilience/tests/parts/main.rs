//! Each part alone, on paused time.

#![cfg(test)]

mod breaker;
mod bulkhead;
mod cache;
mod quota;
#[cfg(all(feature = "redis", unix))]
mod redis;
mod retry;
mod store;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use gateway_resilience::{
    Bytes, Counter, Entry, Exhausted, MemoryStore, Store, StoreError, async_trait,
};
use proptest::test_runner::{Config, RngSeed};

const SECOND: Duration = Duration::from_secs(1);

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn on_paused_time<T>(test: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(test)
}

/// A store that can be taken away, and counts what it is asked.
#[derive(Default)]
struct Flaky {
    store: MemoryStore,
    away: AtomicBool,
    requests: AtomicUsize,
}

impl Flaky {
    fn reach(&self) -> Result<&MemoryStore, StoreError> {
        self.requests.fetch_add(1, Relaxed);
        if self.away.load(Relaxed) { Err(StoreError::new("away")) } else { Ok(&self.store) }
    }
}

#[async_trait]
impl Store for Flaky {
    async fn get(&self, key: &str) -> Result<Option<Entry>, StoreError> {
        self.reach()?.get(key).await
    }

    async fn put(&self, key: &str, value: Bytes, lifetime: Duration) -> Result<(), StoreError> {
        self.reach()?.put(key, value, lifetime).await
    }

    async fn swap(
        &self,
        key: &str,
        old: Option<&[u8]>,
        new: Option<Entry>,
    ) -> Result<bool, StoreError> {
        self.reach()?.swap(key, old, new).await
    }

    async fn charge(&self, counters: &[Counter]) -> Result<Result<(), Exhausted>, StoreError> {
        self.reach()?.charge(counters).await
    }
}
