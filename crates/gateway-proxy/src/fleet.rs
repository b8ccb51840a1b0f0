//! The owner of many servers.

use std::sync::Arc;

use tokio::sync::{broadcast, watch};

use crate::hub::{Commons, Hub};
use crate::server::Shared;
use crate::{ListChange, Offer, Server, Spec, supervisor};

/// Starts servers and ends them together. Dropping it ends them too, without waiting.
#[derive(Debug)]
pub struct Fleet {
    /// Every supervisor holds a receiver until it has finished.
    stop: watch::Sender<bool>,
    changes: watch::Sender<()>,
    commons: Arc<Commons>,
}

impl Default for Fleet {
    fn default() -> Self {
        Self {
            stop: watch::Sender::new(false),
            changes: watch::Sender::new(()),
            commons: Arc::default(),
        }
    }
}

impl Fleet {
    /// Supervises a server until the returned handle is dropped. This returns at once.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn start(&self, spec: Spec) -> Server {
        let hub = Hub::new(&spec.name, spec.roots.clone(), self.commons.clone());
        let shared = Arc::new(Shared::new(spec, hub, self.changes.clone()));
        let (server, dropped) = Server::new(shared.clone());
        let mut stop = self.stop.subscribe();
        tokio::spawn(async move {
            let stopped = async {
                tokio::select! {
                    _ = stop.wait_for(|stop| *stop) => {}
                    _ = dropped => {}
                }
            };
            supervisor::run(&shared, stopped).await;
        });
        server
    }

    /// Marks a change whenever the state or the tools of a server change.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Names each server whose prompts or resources may have changed.
    pub fn list_changes(&self) -> broadcast::Receiver<ListChange> {
        self.commons.list_changes.subscribe()
    }

    /// Sets what later handshakes offer; at first that is nothing. `None` says that an offer is
    /// about to be made, which a handshake waits half a second for.
    pub fn offer(&self, offer: Option<Offer>) {
        self.commons.offer.send_replace(offer);
    }

    /// Ends every server, and waits until their processes are gone: about three seconds at most.
    pub async fn shutdown(&self) {
        self.stop.send_replace(true);
        self.stop.closed().await;
    }
}
