//! The first level: values in this process, of which the least recently used go first.

use std::time::Duration;

use hashlink::LinkedHashMap;
use tokio::time::Instant;

use super::{Cached, Key};

/// No one value may take more than this part of the room.
const LARGEST_SHARE: usize = 8;

pub(super) struct Near<V> {
    values: LinkedHashMap<Key, Aged<V>>,
    pub(super) bytes: usize,
    max_entries: usize,
    max_bytes: usize,
}

/// A value that may have been made before this process's clock began.
#[derive(Clone)]
pub(super) struct Aged<V> {
    pub(super) value: V,
    seen: Instant,
    age_then: Duration,
}

impl<V> Aged<V> {
    pub(super) fn new(value: V, age: Duration) -> Self {
        Self { value, seen: Instant::now(), age_then: age }
    }

    pub(super) fn age(&self) -> Duration {
        self.age_then.saturating_add(self.seen.elapsed())
    }
}

impl<V: Cached> Near<V> {
    pub(super) fn new(max_entries: usize, max_bytes: usize) -> Self {
        Self { values: LinkedHashMap::new(), bytes: 0, max_entries, max_bytes }
    }

    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    pub(super) fn takes(&self, value: &V) -> bool {
        value.bytes().len() <= self.max_bytes / LARGEST_SHARE
    }

    pub(super) fn get(&mut self, key: &Key) -> Option<&Aged<V>> {
        self.values.to_back(key).map(|aged| &*aged)
    }

    pub(super) fn remove(&mut self, key: &Key) {
        self.bytes -= self.values.remove(key).map_or(0, |old| old.value.bytes().len());
    }

    pub(super) fn insert(&mut self, key: Key, aged: Aged<V>) {
        self.remove(&key);
        if self.takes(&aged.value) {
            self.bytes += aged.value.bytes().len();
            self.values.insert(key, aged);
            self.resize(self.max_entries, self.max_bytes);
        }
    }

    pub(super) fn resize(&mut self, max_entries: usize, max_bytes: usize) {
        (self.max_entries, self.max_bytes) = (max_entries, max_bytes);
        while (self.values.len() > max_entries || self.bytes > max_bytes)
            && let Some((_, oldest)) = self.values.pop_front()
        {
            self.bytes -= oldest.value.bytes().len();
        }
    }
}
