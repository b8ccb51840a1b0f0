//! Quotas, counted in a store that may be away.

use std::fmt;
use std::sync::Arc;

use crate::store::Windows;
use crate::{Counter, Exhausted, Store, StoreError};

/// Admits calls while their [`Counter`]s have room.
///
/// With a store, every process that uses it shares the counts. Each also counts what it has
/// admitted itself, so that it does not start from nothing when the store goes away.
#[derive(Default)]
pub struct Limiter {
    store: Option<Arc<dyn Store>>,
    own: Windows,
}

/// What a [`Limiter`] does while its store cannot be reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WhenAway {
    /// It goes by its own counts.
    CountAlone,
    /// It refuses every call.
    Refuse,
}

/// Why a [`Limiter`] refused a call.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QuotaError {
    /// A counter is at its limit.
    #[error(transparent)]
    Exhausted(#[from] Exhausted),
    /// The store is away, under [`WhenAway::Refuse`].
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Limiter {
    /// One that counts in `store`, or else in this process.
    pub fn new(store: Option<Arc<dyn Store>>) -> Self {
        Self { store, own: Windows::default() }
    }

    /// Counts one call on all of `counters`, or on none. That takes one request to the store.
    pub async fn admit(&self, counters: &[Counter], when_away: WhenAway) -> Result<(), QuotaError> {
        let Some(store) = self.store.as_ref().filter(|_| !counters.is_empty()) else {
            return Ok(self.own.charge(counters)?);
        };
        match (store.charge(counters).await, when_away) {
            (Ok(verdict), _) => Ok(verdict.map(|()| self.own.add(counters))?),
            (Err(_), WhenAway::CountAlone) => Ok(self.own.charge(counters)?),
            (Err(away), WhenAway::Refuse) => Err(away.into()),
        }
    }
}

impl fmt::Debug for Limiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limiter").field("shared", &self.store.is_some()).finish_non_exhaustive()
    }
}
