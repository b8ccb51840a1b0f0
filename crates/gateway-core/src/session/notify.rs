//! Telling a client that its lists have changed.

use std::sync::Arc;
use std::time::Duration;

use gateway_proxy::wire::Era;
use gateway_proxy::{ListChange, Listing};
use tokio::sync::{broadcast, watch};

use super::{Channel, State, notification};
use crate::snapshot::Snapshot;

/// Changes that come this close together are announced once.
const GATHER: Duration = Duration::from_millis(25);
const CONGESTION_POLL: Duration = Duration::from_secs(1);

/// Each list's key in a subscription's filter, and its notification.
pub(super) const LISTS: [(&str, &str); 3] = [
    ("toolsListChanged", "notifications/tools/list_changed"),
    ("promptsListChanged", "notifications/prompts/list_changed"),
    ("resourcesListChanged", "notifications/resources/list_changed"),
];

/// Watches the lists of one client, from the moment it is made.
pub(super) struct Follower<'a> {
    session: &'a State,
    reloads: watch::Receiver<()>,
    changes: watch::Receiver<()>,
    features: broadcast::Receiver<ListChange>,
    /// A hash of the tools as the client knows them, and the listing that this goes back to.
    known: Option<u64>,
    shown: Option<(u64, u64)>,
    /// Whether the client may have listed without this session seeing it.
    may_have_listed: bool,
}

impl State {
    fn fingerprint(&self, snapshot: &Snapshot) -> u64 {
        xxhash_rust::xxh3::xxh3_64(self.listing(snapshot, Era::Modern).as_str().as_bytes())
    }

    /// Notes the tools as the client is about to see them, if anything follows them for it.
    pub(super) fn remember_listing(&self, snapshot: &Snapshot) {
        let is_followed = {
            let memory = self.memory.lock();
            memory.stream.is_some() || memory.running.listening > 0
        };
        if is_followed {
            let (hash, mut memory) = (self.fingerprint(snapshot), self.memory.lock());
            memory.shown = Some((memory.shown.map_or(0, |(count, _)| count + 1), hash));
        }
    }

    /// Whether the client may hear from this server. One that is known only by the `agent_id` in
    /// its calls may hear from any.
    pub(super) fn may_hear(&self, server: &str) -> bool {
        let snapshot = self.gateway.snapshot.load();
        self.options.server.as_deref().is_none_or(|only| only == server)
            && match self.principal(&snapshot) {
                Ok(principal) => principal.server(server).is_allowed(),
                Err(_) => self.options.caller == Default::default(),
            }
    }

    pub(super) fn follower(&self, may_have_listed: bool) -> Follower<'_> {
        let mut follower = Follower {
            session: self,
            reloads: self.gateway.reloads.subscribe(),
            changes: self.gateway.fleet.changes(),
            features: self.gateway.fleet.list_changes(),
            known: None,
            shown: None,
            may_have_listed,
        };
        follower.tools_changed();
        follower
    }

    pub(super) async fn announce(&self, channel: Arc<dyn Channel>, may_have_listed: bool) {
        self.memory.lock().stream = Some(channel.clone());
        let mut follower = self.follower(may_have_listed);
        while let Some(changed) = follower.next(&*channel).await {
            let has_shaken_hands = self.memory.lock().capabilities.is_some();
            for ((_, method), changed) in LISTS.into_iter().zip(changed) {
                if changed && has_shaken_hands {
                    channel.send(&notification(method, None));
                }
            }
        }
    }
}

impl Follower<'_> {
    /// Which of [`LISTS`] may have changed, once the client can take the news. `None` when the
    /// session has been closed.
    pub(super) async fn next(&mut self, channel: &dyn Channel) -> Option<[bool; 3]> {
        let (mut reloaded, mut first) = (false, None);
        tokio::select! {
            () = self.session.closed() => return None,
            _ = self.reloads.changed() => reloaded = true,
            _ = self.changes.changed() => {}
            change = self.features.recv() => first = Some(change.ok()),
        }
        tokio::time::sleep(GATHER).await;
        while !channel.has_room() {
            tokio::time::sleep(CONGESTION_POLL).await;
        }
        self.changes.mark_unchanged();
        let has_lists = self.may_have_listed || self.session.memory.lock().has_listed_features;
        let [mut prompts, mut resources] = [reloaded && has_lists; 2];
        let rest = (0..self.features.len()).map(|_| self.features.try_recv());
        let rest =
            rest.filter(|change| !matches!(change, Err(broadcast::error::TryRecvError::Empty)));
        for change in first.into_iter().chain(rest.map(Result::ok)) {
            match change {
                Some(change) if change.by_start && !has_lists => {}
                Some(change) if !self.session.may_hear(&change.server) => {}
                Some(change) if change.listing == Listing::Prompts => prompts = true,
                Some(_) => resources = true,
                // Some were missed.
                None => (prompts, resources) = (true, true),
            }
        }
        Some([self.tools_changed() || reloaded, prompts, resources])
    }

    fn tools_changed(&mut self) -> bool {
        let shown = self.session.memory.lock().shown;
        if shown != self.shown {
            (self.shown, self.known) = (shown, shown.map(|(_, hash)| hash));
        }
        let snapshot = self.session.gateway.snapshot.load();
        // Servers that come up before the client has asked for a list are no news to it.
        let starting =
            || snapshot.servers.values().any(|slot| slot.state() == gateway_proxy::State::Starting);
        if self.known.is_none() && !self.may_have_listed && starting() {
            return false;
        }
        let now = self.session.fingerprint(&snapshot);
        self.known.replace(now).is_some_and(|before| before != now)
    }
}
