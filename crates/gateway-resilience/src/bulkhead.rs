//! A limit on calls in flight, without a queue.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

/// Lets a number of calls run at once, and refuses the rest. A queue would only turn one slow
/// dependency into everybody's latency.
#[derive(Debug)]
pub struct Bulkhead {
    limit: AtomicUsize,
    used: AtomicUsize,
}

/// A [`Bulkhead`] refused a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("all {limit} slots are in use")]
pub struct BulkheadFull {
    limit: usize,
}

impl BulkheadFull {
    /// How many slots there are.
    pub fn limit(&self) -> usize {
        self.limit
    }
}

impl Bulkhead {
    /// One with this many slots.
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.into(), used: 0.into() }
    }

    /// Changes the number of slots. Calls in flight keep theirs.
    pub fn reconfigure(&self, limit: usize) {
        self.limit.store(limit, Relaxed);
    }

    /// Runs `call` if a slot is free.
    pub async fn call<T>(&self, call: impl Future<Output = T>) -> Result<T, BulkheadFull> {
        let _slot = self.enter()?;
        Ok(call.await)
    }

    /// Takes a slot.
    pub fn enter(&self) -> Result<Slot<'_>, BulkheadFull> {
        let limit = self.limit();
        match self.used.fetch_update(AcqRel, Acquire, |used| (used < limit).then(|| used + 1)) {
            Ok(_) => Ok(Slot(self)),
            Err(_) => Err(BulkheadFull { limit }),
        }
    }

    /// How many slots there are.
    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    /// How many are taken.
    pub fn in_use(&self) -> usize {
        self.used.load(Relaxed)
    }
}

/// A place in a [`Bulkhead`], until it is dropped.
#[derive(Debug)]
#[must_use]
pub struct Slot<'b>(&'b Bulkhead);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.used.fetch_sub(1, Release);
    }
}
