//! The results that callers may read on in: bounded, and for a limited time.

use std::fmt;
use std::hash::{BuildHasher as _, RandomState};
use std::sync::{Arc, Weak};
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::pages::Paged;
use crate::caller::Owner;

/// Counted from the last read.
pub(super) const LIFETIME: Duration = Duration::from_mins(15);
const MAX_RESULTS: usize = 1024;
/// The newest result is kept even if it is larger than this by itself.
const MAX_BYTES: usize = 256 << 20;

/// Whose call gave a result, and to what.
pub(crate) struct Origin {
    pub(crate) owner: Owner,
    pub(crate) server: String,
    pub(crate) tool: String,
}

/// Names a kept result, and cannot be guessed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ResultId(u64);

impl ResultId {
    /// The token for the page at `position`.
    pub(super) fn at(self, position: usize) -> String {
        format!("{self}-{position}")
    }

    /// The result and the position that `token` stands for.
    pub(super) fn of_token(token: &str) -> Option<(Self, usize)> {
        let (id, position) = token.split_once('-')?;
        Some((Self(u64::from_str_radix(id, 16).ok()?), position.parse().ok()?))
    }
}

impl fmt::Display for ResultId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

pub(super) struct Kept {
    pub(super) id: ResultId,
    pub(super) origin: Origin,
    pub(super) paged: Paged,
    bytes: usize,
}

#[derive(Default)]
pub(crate) struct Pages(Arc<Mutex<Store>>);

#[derive(Default)]
struct Store {
    /// With the time at which each expires, soonest first.
    results: IndexMap<ResultId, (Arc<Kept>, Instant)>,
    /// Hashing a count under this secret key gives the ids.
    key: RandomState,
    count: u64,
    sweeping: bool,
}

impl Pages {
    /// `id` is given for a result that another replica has named.
    pub(super) fn keep(
        &self,
        id: Option<ResultId>,
        origin: Origin,
        paged: Paged,
        bytes: usize,
    ) -> Arc<Kept> {
        let mut store = self.0.lock();
        store.count += 1;
        let id = id.unwrap_or_else(|| ResultId(store.key.hash_one(store.count)));
        store.results.shift_remove(&id);
        while !store.results.is_empty()
            && (store.results.len() >= MAX_RESULTS || store.bytes(|_| true) + bytes > MAX_BYTES)
        {
            // A caller that floods the store loses its own results first.
            let is_own = |kept: &Kept| kept.origin.owner == origin.owner;
            let floods = 2 * (store.bytes(is_own) + bytes) > MAX_BYTES
                || 2 * store.results.values().filter(|(kept, _)| is_own(kept)).count()
                    > MAX_RESULTS;
            let own = store.results.values().position(|(kept, _)| floods && is_own(kept));
            store.results.shift_remove_index(own.unwrap_or(0));
        }
        let kept = Arc::new(Kept { id, origin, paged, bytes });
        store.results.insert(id, (kept.clone(), Instant::now() + LIFETIME));
        if !std::mem::replace(&mut store.sweeping, true) {
            tokio::spawn(sweep(Arc::downgrade(&self.0)));
        }
        kept
    }

    /// The result, if it is `owner`'s.
    pub(super) fn find(&self, id: ResultId, owner: &Owner) -> Option<Arc<Kept>> {
        let mut store = self.0.lock();
        let (kept, _) = store.results.get(&id).filter(|(kept, _)| kept.origin.owner == *owner)?;
        let kept = kept.clone();
        store.results.shift_remove(&id);
        store.results.insert(id, (kept.clone(), Instant::now() + LIFETIME));
        Some(kept)
    }
}

impl Store {
    fn bytes(&self, counts: impl Fn(&Kept) -> bool) -> usize {
        self.results.values().filter(|(kept, _)| counts(kept)).map(|(kept, _)| kept.bytes).sum()
    }
}

/// Drops each result as it expires, until there is none.
async fn sweep(store: Weak<Mutex<Store>>) {
    let next_expiry = || {
        let store = store.upgrade()?;
        let mut store = store.lock();
        let now = Instant::now();
        store.results.retain(|_, (_, expires)| *expires > now);
        store.sweeping = !store.results.is_empty();
        store.results.first().map(|(_, (_, expires))| *expires)
    };
    while let Some(expiry) = next_expiry() {
        tokio::time::sleep_until(expiry).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owner(agent: &str) -> Owner {
        crate::Caller::default().acting_as(agent.to_owned())
    }

    fn keep(pages: &Pages, agent: &str, bytes: usize) -> ResultId {
        let origin = Origin { owner: owner(agent), server: "s".into(), tool: "t".into() };
        pages.keep(None, origin, Paged::new(Vec::new(), 0), bytes).id
    }

    #[tokio::test(start_paused = true)]
    async fn a_result_is_dropped_when_it_has_gone_unread_for_its_lifetime() {
        let pages = Pages::default();
        let (read, unread) = (keep(&pages, "a", 1), keep(&pages, "a", 1));
        tokio::time::sleep(LIFETIME / 2).await;
        assert!(pages.find(read, &owner("a")).is_some());
        tokio::time::sleep(LIFETIME * 3 / 4).await;
        assert!(pages.find(unread, &owner("a")).is_none());
        assert_eq!(pages.0.lock().results.len(), 1);
        tokio::time::sleep(LIFETIME).await;
        assert!(pages.0.lock().results.is_empty());
    }

    #[tokio::test]
    async fn a_flood_is_bounded_and_costs_only_its_own_caller() {
        for bytes in [1, 10 << 20] {
            let pages = Pages::default();
            let quiet = keep(&pages, "quiet", 1);
            let flood: Vec<_> =
                (0..MAX_RESULTS + 10).map(|_| keep(&pages, "loud", bytes)).collect();
            assert!(pages.0.lock().results.len() <= MAX_RESULTS);
            assert!(pages.0.lock().bytes(|_| true) <= MAX_BYTES);
            assert!(pages.find(quiet, &owner("quiet")).is_some());
            assert!(pages.find(flood[0], &owner("loud")).is_none());
            assert!(pages.find(*flood.last().unwrap(), &owner("loud")).is_some());
        }
    }
}
