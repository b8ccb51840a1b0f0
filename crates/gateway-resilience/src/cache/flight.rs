//! The one load of a key that is under way, and its way to the second level.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::watch;

use super::near::Aged;
use super::{Cached, Freshness, Key, Shared, Source};

/// How a load ended. If it was abandoned, the channel closes without one.
#[derive(Clone)]
pub(super) enum Landing<V> {
    Value(V, Source),
    Declined,
}

/// The duty to load a value that others may be waiting for.
///
/// If it is dropped, as when its call is cancelled, one of those takes over.
#[must_use]
pub struct Fill<V: Cached> {
    pub(super) cache: Arc<Shared<V>>,
    pub(super) key: Key,
    pub(super) freshness: Freshness,
    /// `None` for a load that nobody waits for.
    pub(super) waiters: Option<watch::Sender<Option<Landing<V>>>>,
}

impl<V: Cached> Fill<V> {
    /// What is being loaded.
    pub fn key(&self) -> Key {
        self.key
    }

    /// Keeps `value`, first in the store and then here, and gives it to those who wait.
    pub async fn store(self, value: V) {
        let aged = Aged::new(value.clone(), Duration::ZERO);
        let fits = self.cache.state.lock().near.takes(&value);
        if let Some(store) = self.cache.store.as_ref().filter(|_| fits) {
            let bytes = Bytes::copy_from_slice(value.bytes());
            let _ = store.put(&self.far_key(), bytes, self.freshness.lifetime()).await;
        }
        self.cache.state.lock().near.insert(self.key, aged);
        self.land(Landing::Value(value, Source::Joined));
    }

    /// Says that the load gave nothing fit to share. Those who wait each load for themselves.
    pub fn decline(self) {
        self.land(Landing::Declined);
    }

    pub(super) fn land(&self, landing: Landing<V>) {
        self.waiters.iter().for_each(|waiters| _ = waiters.send_replace(Some(landing.clone())));
    }

    /// Makes those who come from now on wait for the next landing. The last one only gets older.
    pub(super) fn anew(mut self) -> Self {
        let (waiters, flight) = watch::channel(None);
        self.cache.state.lock().flights.insert(self.key, flight);
        self.waiters = Some(waiters);
        self
    }

    /// The store tells a value's age by the time that it has left, so no two clocks are compared.
    /// That needs the whole lifetime, which is therefore part of the key.
    fn far_key(&self) -> String {
        format!("cache:{}:{}", self.key, self.freshness.lifetime().as_millis())
    }

    /// The value in the store, which is then kept here too.
    pub(super) async fn fetch(&self) -> Option<Aged<V>> {
        let entry = self.cache.store.as_ref()?.get(&self.far_key()).await.ok()??;
        let age = self.freshness.lifetime().saturating_sub(entry.lifetime?);
        let aged = Aged::new(V::from_bytes(entry.value)?, age);
        self.cache.state.lock().near.insert(self.key, aged.clone());
        Some(aged)
    }
}

impl<V: Cached> Drop for Fill<V> {
    fn drop(&mut self) {
        if self.waiters.is_some() {
            self.cache.state.lock().flights.remove(&self.key);
        }
    }
}

/// The duty to renew a value that was served stale. If it is dropped, the next caller gets it.
#[must_use]
pub struct Refresh<V: Cached>(pub(super) Fill<V>);

impl<V: Cached> Refresh<V> {
    /// `None` if another process has renewed the value already.
    pub async fn begin(self) -> Option<Fill<V>> {
        let fill = self.0;
        match fill.fetch().await.filter(|aged| aged.age() < fill.freshness.fresh) {
            Some(aged) => {
                fill.land(Landing::Value(aged.value, Source::Store));
                None
            }
            None => Some(fill),
        }
    }
}

impl<V: Cached> fmt::Debug for Fill<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fill").field(&self.key).finish()
    }
}

impl<V: Cached> fmt::Debug for Refresh<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Refresh").field(&self.0.key).finish()
    }
}
