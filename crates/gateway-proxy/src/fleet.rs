//! The owner of many servers.

use std::sync::Arc;

use tokio::sync::{Mutex, watch};

use crate::server::Shared;
use crate::{Server, Spec, supervisor};

/// Starts servers and ends them together. Dropping it ends them too, without waiting.
#[derive(Debug)]
pub struct Fleet {
    /// Every supervisor holds a receiver until it has finished.
    stop: watch::Sender<bool>,
    changes: watch::Sender<()>,
    spawning: Arc<Mutex<()>>,
}

impl Default for Fleet {
    fn default() -> Self {
        Self {
            stop: watch::Sender::new(false),
            changes: watch::Sender::new(()),
            spawning: Arc::default(),
        }
    }
}

impl Fleet {
    /// Supervises a server until the returned handle is dropped. This returns at once.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn start(&self, spec: Spec) -> Server {
        let shared = Arc::new(Shared::new(spec, self.changes.clone()));
        let (server, dropped) = Server::new(shared.clone());
        let (mut stop, spawning) = (self.stop.subscribe(), self.spawning.clone());
        tokio::spawn(async move {
            let stopped = async {
                tokio::select! {
                    _ = stop.wait_for(|stop| *stop) => {}
                    _ = dropped => {}
                }
            };
            supervisor::run(&shared, &spawning, stopped).await;
        });
        server
    }

    /// Marks a change whenever the state or the tools of a server change.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Ends every server, and waits until their processes are gone: about three seconds at most.
    pub async fn shutdown(&self) {
        self.stop.send_replace(true);
        self.stop.closed().await;
    }
}
