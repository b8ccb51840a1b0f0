//! A store for one process.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Counter, Entry, Exhausted, Store, StoreError, Windows, after};

const MAX_BYTES: usize = 256 << 20;
/// About what the table itself spends on a value.
const OVERHEAD: usize = 128;
const FIRST_SWEEP_BYTES: usize = 1 << 20;

/// A [`Store`] in this process's memory. It keeps no logs, and refuses values past 256 MiB in all.
#[derive(Debug, Default)]
pub struct MemoryStore {
    values: Mutex<Values>,
    windows: Windows,
}

#[derive(Debug, Default)]
struct Values {
    by_key: HashMap<String, (Bytes, Option<Instant>)>,
    bytes: usize,
    bytes_after_sweep: usize,
}

fn size(key: &str, value: &Bytes) -> usize {
    key.len() + value.len() + OVERHEAD
}

impl Values {
    fn get(&self, key: &str) -> Option<Entry> {
        let (value, expires) = self.by_key.get(key)?;
        let lifetime = expires.map(|at| at.saturating_duration_since(Instant::now()));
        (lifetime != Some(Duration::ZERO)).then(|| Entry::new(value.clone(), lifetime))
    }

    fn set(&mut self, key: &str, entry: Option<Entry>) -> Result<(), StoreError> {
        let added = entry.as_ref().map_or(0, |entry| size(key, &entry.value));
        if self.bytes + added > (2 * self.bytes_after_sweep).clamp(FIRST_SWEEP_BYTES, MAX_BYTES) {
            let now = Instant::now();
            self.by_key.retain(|_, (_, expires)| expires.is_none_or(|at| at > now));
            self.bytes = self.by_key.iter().map(|(key, (value, _))| size(key, value)).sum();
            self.bytes_after_sweep = self.bytes;
        }
        let freed = self.by_key.get(key).map_or(0, |(value, _)| size(key, value));
        if self.bytes - freed + added > MAX_BYTES {
            return Err(StoreError::new("the store in memory is full"));
        }
        self.bytes = self.bytes - freed + added;
        match entry {
            Some(new) => self.by_key.insert(key.to_owned(), (new.value, new.lifetime.map(after))),
            None => self.by_key.remove(key),
        };
        Ok(())
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn get(&self, key: &str) -> Result<Option<Entry>, StoreError> {
        Ok(self.values.lock().get(key))
    }

    async fn put(&self, key: &str, value: Bytes, lifetime: Duration) -> Result<(), StoreError> {
        self.values.lock().set(key, Some(Entry::new(value, Some(lifetime))))
    }

    async fn swap(
        &self,
        key: &str,
        old: Option<&[u8]>,
        new: Option<Entry>,
    ) -> Result<bool, StoreError> {
        let mut values = self.values.lock();
        if values.get(key).as_ref().map(|entry| &*entry.value) != old {
            return Ok(false);
        }
        values.set(key, new).map(|()| true)
    }

    async fn charge(&self, counters: &[Counter]) -> Result<Result<(), Exhausted>, StoreError> {
        Ok(self.windows.charge(counters))
    }
}
