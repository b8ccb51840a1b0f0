//! What all connections to one server share, and what all servers of a fleet do.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};
use tokio::time::{Instant, timeout};

use crate::watching::Watches;
use crate::wire::{Json, ObjectBuilder};
use crate::{ListChange, Listing, Offer};

/// How long a handshake waits for an offer that is expected.
const OFFER_PATIENCE: Duration = Duration::from_millis(500);
/// Starting a process blocks the thread for a millisecond or two. So the first ones wait this long,
/// in which the client that has just started us can be greeted.
const HEAD_START: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub(crate) struct Commons {
    /// Holds `None` while an offer is expected.
    pub(crate) offer: watch::Sender<Option<Offer>>,
    pub(crate) list_changes: broadcast::Sender<ListChange>,
    /// Held by the one server that is starting its process.
    pub(crate) spawning: tokio::sync::Mutex<()>,
    pub(crate) first_spawn: Instant,
}

impl Default for Commons {
    fn default() -> Self {
        Self {
            offer: watch::Sender::new(Some(Offer::new(Json::empty_object()))),
            list_changes: broadcast::Sender::new(64),
            spawning: tokio::sync::Mutex::default(),
            first_spawn: Instant::now() + HEAD_START,
        }
    }
}

pub(crate) struct Hub {
    pub(crate) name: Arc<str>,
    /// The answer to `roots/list`, if the owner has fixed one.
    pub(crate) roots: Option<Json>,
    pub(crate) commons: Arc<Commons>,
    pub(crate) watches: Watches,
    /// Each list as it was last read.
    pub(crate) lists: Mutex<HashMap<Listing, Arc<[Json]>>>,
    /// The first output that was not JSON-RPC.
    pub(crate) stray_output: OnceLock<String>,
    /// The end of the pause that the server last asked for.
    pub(crate) paused_until: Mutex<Option<Instant>>,
}

impl Hub {
    pub(crate) fn new(name: &str, roots: Option<Json>, commons: Arc<Commons>) -> Arc<Self> {
        let (watches, lists, stray_output, paused_until) = Default::default();
        let name = name.into();
        Arc::new(Self { name, roots, commons, watches, lists, stray_output, paused_until })
    }

    /// The `capabilities` for a handshake.
    pub(crate) async fn capabilities(&self) -> Json {
        let mut offers = self.commons.offer.subscribe();
        let _ = timeout(OFFER_PATIENCE, offers.wait_for(Option::is_some)).await;
        let offered = offers.borrow().as_ref().map(|offer| offer.capabilities.clone());
        self.with_roots(offered.unwrap_or(Json::empty_object()))
    }

    pub(crate) fn with_roots(&self, capabilities: Json) -> Json {
        if self.roots.is_none() || capabilities.raw().get("roots").is_some() {
            return capabilities;
        }
        let none = Json::empty_object();
        ObjectBuilder::default().extend(capabilities.raw()).raw("roots", none.raw()).build()
    }

    pub(crate) fn announce(&self, listing: Listing, by_start: bool) {
        let _ = self.commons.list_changes.send(ListChange {
            server: self.name.clone(),
            listing,
            by_start,
        });
    }
}
