//! A cache in two levels, with single flight and stale-while-revalidate.

mod flight;
mod key;
mod near;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::watch;

use self::flight::Landing;
pub use self::flight::{Fill, Refresh};
pub use self::key::Key;
use self::near::Near;
use crate::Store;

/// What a [`Cache`] can hold. Cloning it should be cheap.
pub trait Cached: Clone + Send + Sync + 'static {
    /// Its form in a [`Store`]. Their length is also its size.
    fn bytes(&self) -> &[u8];

    /// The value again. `None`, for bytes that are not one, counts as a miss.
    fn from_bytes(bytes: Bytes) -> Option<Self>;
}

impl Cached for Bytes {
    fn bytes(&self) -> &[u8] {
        self
    }

    fn from_bytes(bytes: Bytes) -> Option<Self> {
        Some(bytes)
    }
}

/// How long a value is good for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Freshness {
    fresh: Duration,
    stale: Duration,
}

impl Freshness {
    /// It is served as it is while `fresh`, and then for `stale` more while it is being renewed.
    pub fn new(fresh: Duration, stale: Duration) -> Self {
        Self { fresh, stale }
    }

    fn lifetime(self) -> Duration {
        self.fresh.saturating_add(self.stale)
    }
}

/// Where a value came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// This process.
    Memory,
    /// The store.
    Store,
    /// Another caller's load, which this one waited for.
    Joined,
    /// Either level, past its fresh time.
    Stale,
}

/// What a [`Cache`] has for a key.
#[derive(Debug)]
pub enum Lookup<V: Cached> {
    /// A value. If it is stale, one caller also gets the duty to renew it.
    Hit(V, Source, Option<Refresh<V>>),
    /// Nothing, so the caller is to load it.
    Miss(Fill<V>),
}

/// How a [`Cache`] has fared since it was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// Lookups that got a fresh value.
    pub hits: u64,
    /// Those that got a stale one.
    pub stale: u64,
    /// Those that had to load.
    pub misses: u64,
    /// The values in this process now.
    pub entries: usize,
    /// Their size.
    pub bytes: usize,
}

/// Values in this process and, with a [`Store`], in that too. Clones share them.
///
/// A store that fails is passed over. A value larger than an eighth of the room is not kept.
#[derive(Clone)]
pub struct Cache<V = Bytes>(Arc<Shared<V>>);

struct Shared<V> {
    state: Mutex<State<V>>,
    store: Option<Arc<dyn Store>>,
}

struct State<V> {
    near: Near<V>,
    flights: HashMap<Key, watch::Receiver<Option<Landing<V>>>>,
    stats: CacheStats,
}

/// What this process alone can say of a key.
enum Local<V: Cached> {
    Hit(Lookup<V>),
    Lead(Fill<V>),
    Follow(watch::Receiver<Option<Landing<V>>>),
}

impl<V: Cached> Cache<V> {
    /// One with this much room in the process, in front of `store` if there is one.
    pub fn new(max_entries: usize, max_bytes: usize, store: Option<Arc<dyn Store>>) -> Self {
        let near = Near::new(max_entries, max_bytes);
        let state = State { near, flights: HashMap::new(), stats: CacheStats::default() };
        Self(Arc::new(Shared { state: Mutex::new(state), store }))
    }

    /// Changes the room, and keeps what fits.
    pub fn reconfigure(&self, max_entries: usize, max_bytes: usize) {
        self.0.state.lock().near.resize(max_entries, max_bytes);
    }

    /// The value of `key`, from `load` if need be. An error is not kept. A stale value is renewed
    /// on a task of its own.
    pub async fn call<E: Send>(
        &self,
        key: Key,
        freshness: Freshness,
        load: impl Future<Output = Result<V, E>> + Send + 'static,
    ) -> Result<V, E> {
        let fill_with_load = async |fill: Fill<V>| {
            let outcome = load.await;
            match outcome.as_ref().ok().cloned() {
                Some(value) => fill.store(value).await,
                None => fill.decline(),
            }
            outcome
        };
        match self.lookup(key, freshness).await {
            Lookup::Miss(fill) => fill_with_load(fill).await,
            Lookup::Hit(value, _, refresh) => {
                if let Some(refresh) = refresh {
                    tokio::spawn(async { fill_with_load(refresh.begin().await?).await.ok() });
                }
                Ok(value)
            }
        }
    }

    /// Looks in both levels. If another caller is loading `key`, this waits for that.
    pub async fn lookup(&self, key: Key, freshness: Freshness) -> Lookup<V> {
        let found = loop {
            match self.look_here(key, freshness) {
                Local::Hit(hit) => break hit,
                Local::Lead(fill) => break Self::look_in_store(fill).await,
                Local::Follow(mut flight) => {
                    match flight.wait_for(Option::is_some).await.as_deref() {
                        Ok(Some(Landing::Value(value, source))) => {
                            break Lookup::Hit(value.clone(), *source, None);
                        }
                        Ok(_) => {
                            break Lookup::Miss(Fill {
                                cache: self.0.clone(),
                                key,
                                freshness,
                                waiters: None,
                            });
                        }
                        Err(_) => {}
                    }
                }
            }
        };
        let stats = &mut self.0.state.lock().stats;
        match found {
            Lookup::Hit(_, Source::Stale, _) => stats.stale += 1,
            Lookup::Hit(..) => stats.hits += 1,
            Lookup::Miss(_) => stats.misses += 1,
        }
        found
    }

    fn look_here(&self, key: Key, freshness: Freshness) -> Local<V> {
        let mut state = self.0.state.lock();
        let stale = match state.near.get(&key).map(|aged| (aged.age(), aged.value.clone())) {
            Some((age, value)) if age < freshness.fresh => {
                return Local::Hit(Lookup::Hit(value, Source::Memory, None));
            }
            Some((age, value)) if age < freshness.lifetime() => Some(value),
            _ => {
                state.near.remove(&key);
                None
            }
        };
        if let Some(flight) = state.flights.get(&key) {
            let hit = |value| Local::Hit(Lookup::Hit(value, Source::Stale, None));
            return stale.map_or_else(|| Local::Follow(flight.clone()), hit);
        }
        let (waiters, flight) = watch::channel(None);
        state.flights.insert(key, flight);
        let fill = Fill { cache: self.0.clone(), key, freshness, waiters: Some(waiters) };
        match stale {
            Some(value) => Local::Hit(Lookup::Hit(value, Source::Stale, Some(Refresh(fill)))),
            None => Local::Lead(fill),
        }
    }

    async fn look_in_store(fill: Fill<V>) -> Lookup<V> {
        let Some(aged) = fill.fetch().await else { return Lookup::Miss(fill) };
        let is_fresh = aged.age() < fill.freshness.fresh;
        let source = if is_fresh { Source::Store } else { Source::Stale };
        fill.land(Landing::Value(aged.value.clone(), source));
        Lookup::Hit(aged.value, source, (!is_fresh).then(|| Refresh(fill.anew())))
    }

    /// The counts so far.
    pub fn stats(&self) -> CacheStats {
        let state = self.0.state.lock();
        CacheStats { entries: state.near.len(), bytes: state.near.bytes, ..state.stats }
    }
}

impl<V: Cached> fmt::Debug for Cache<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cache").field(&self.stats()).finish()
    }
}
