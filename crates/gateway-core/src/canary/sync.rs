//! Keeping this process's ledger, the stored one and the snapshot in step.

use std::sync::{Arc, Weak};
use std::time::Duration;

use gateway_config::Settings;
use gateway_resilience::{Entry, Store, StoreError};
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use super::ledger::Ledger;
use super::routes::Routes;
use crate::gateway::Inner;
use crate::snapshot::Snapshot;
use crate::{Error, ErrorCode};

const KEY: &str = "canary";
const MAX_CONFLICTS: usize = 16;

pub(crate) struct Router {
    /// Where other processes see it, and how often that is read.
    shared: Option<(Arc<dyn Store>, Duration)>,
    ledger: Mutex<Ledger>,
    /// The store has been read once, or has failed to be.
    loaded: SetOnce<()>,
}

/// A change to the ledger, or why it cannot be made.
pub(super) type Edit<'e> = &'e (dyn Fn(&mut Ledger) -> Result<(), String> + Sync);

impl Router {
    pub(crate) fn new(shared: Option<(Arc<dyn Store>, Duration)>) -> Self {
        let loaded = SetOnce::new_with(shared.is_none().then_some(()));
        Self { shared, ledger: Mutex::default(), loaded }
    }

    pub(crate) fn routes(&self, before: &Routes, settings: &Settings) -> Arc<Routes> {
        Arc::new(before.next(settings, &self.ledger.lock()))
    }

    /// Waits until every other process has had time to read the store.
    pub(super) async fn spread(&self) {
        if let Some((_, period)) = self.shared {
            tokio::time::sleep(period + Duration::from_millis(100)).await;
        }
    }

    pub(crate) async fn follow(gateway: Weak<Inner>) {
        let mut last_fault = None;
        while let Some(gateway) = gateway.upgrade()
            && let Some((store, period)) = gateway.router.shared.clone()
        {
            let fault = gateway.exchange(&*store, &|_| Ok(())).await.err();
            let _ = gateway.router.loaded.set(());
            // A store that knows of its own outage has said so.
            if let Some(why) =
                fault.as_ref().filter(|_| fault != last_fault && store.outage().is_none())
            {
                tracing::warn!("cannot read the canary routing, so it stays as it is: {why}");
            }
            last_fault = fault;
            drop(gateway);
            tokio::time::sleep(period).await;
        }
    }
}

impl Inner {
    /// The snapshot, once it has the stored routing. Without this wait, the first calls to a new
    /// replica could go to a version that has been rolled back.
    pub(crate) async fn routed_snapshot(&self) -> Arc<Snapshot> {
        if !self.router.loaded.initialized() {
            Box::pin(self.router.loaded.wait()).await;
        }
        self.snapshot.load_full()
    }

    /// Makes a change here and in the store, or in neither.
    pub(super) async fn edit_routing(&self, edit: Edit<'_>) -> Result<(), Error> {
        let edited = match &self.router.shared {
            Some((store, _)) => self.exchange(&**store, edit).await.map_err(|why| {
                Error::store_away(&format!("The change may not have been saved: {why}."))
            })?,
            None => self.edit_routing_here(edit),
        };
        edited.map_err(|why| {
            Error::new(ErrorCode::InvalidArguments, format!("Nothing was changed: {why}."))
        })
    }

    /// Makes a change here, from where it reaches the store when that is next read.
    pub(super) fn edit_routing_here(&self, edit: Edit<'_>) -> Result<(), String> {
        // Snapshots are replaced under this lock only.
        let _loader = self.loader.lock();
        edit(&mut self.router.ledger.lock())?;
        let now = self.snapshot.load_full();
        let routes = self.router.routes(&now.routes, &now.settings);
        if !routes.iter().map(Arc::as_ptr).eq(now.routes.iter().map(Arc::as_ptr)) {
            self.snapshot.store(Arc::new(Snapshot { routes, ..Snapshot::clone(&now) }));
            self.reloads.send_replace(());
        }
        Ok(())
    }

    /// Merges the two ledgers, edits the result, and leaves that in both places.
    async fn exchange(
        &self,
        store: &dyn Store,
        edit: Edit<'_>,
    ) -> Result<Result<(), String>, StoreError> {
        for _ in 0..MAX_CONFLICTS {
            let bytes = store.get(KEY).await?.map(|entry| entry.value);
            let stored = bytes.as_deref().map(Ledger::decode).transpose()?.unwrap_or_default();
            let mut next = stored.clone();
            next.merge(&self.router.ledger.lock());
            if let Err(refusal) = edit(&mut next) {
                return Ok(Err(refusal));
            }
            let entry = || Some(Entry::new(next.encode(), None));
            if next != stored && !store.swap(KEY, bytes.as_deref(), entry()).await? {
                continue;
            }
            if next == *self.router.ledger.lock() {
                return Ok(Ok(()));
            }
            return Ok(self.edit_routing_here(&|ours| {
                let meanwhile = std::mem::replace(ours, next.clone());
                ours.merge(&meanwhile);
                Ok(())
            }));
        }
        Err(StoreError::new("others keep changing it"))
    }
}
