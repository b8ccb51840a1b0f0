//! From a builder to a running gateway.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use gateway_config::Secret;
use gateway_proxy::{Fleet, Offer};
use gateway_resilience::{Cache, Limiter, MemoryStore, Store};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;

use super::Builder;
use crate::approval::Book;
use crate::audit::stream::AuditStream;
use crate::canary::Router;
use crate::credentials::{Keyring, follow_stored};
use crate::dialogue::open_offer;
use crate::folder_store::FolderStore;
use crate::gateway::Inner;
use crate::reload::Loader;
use crate::roster::Roster;
use crate::seal::Sealer;
use crate::search::Search;
use crate::shorten::Pages;
use crate::{Gateway, InvalidConfiguration};

/// How often routing is read from a store, and from the state folder, for which a laptop pays.
const STORE_PERIOD: Duration = Duration::from_millis(250);
const FOLDER_PERIOD: Duration = Duration::from_secs(1);

const MIN_KEY_BYTES: usize = 16;

/// Why a gateway was not built.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A file or a value does not load.
    #[error(transparent)]
    Configuration(#[from] InvalidConfiguration),
    /// Two servers were added under this name, or two tools under this `server.tool`.
    #[error("`{0}` was added twice")]
    NameTaken(String),
    /// A sealing key or an accepted key has fewer than 16 bytes.
    #[error("a sealing key needs at least {MIN_KEY_BYTES} bytes")]
    ShortKey,
    /// It was built outside a Tokio runtime.
    #[error("a gateway must be built inside a Tokio runtime")]
    NoRuntime,
}

impl Builder {
    /// Starts the servers in the background, and returns at once. The runtime needs its I/O driver
    /// and its timer, as `#[tokio::main]` gives them.
    ///
    /// # Errors
    /// If a file or value does not load, a name is taken twice, a key is too short, or there is no
    /// Tokio runtime.
    pub fn build(self) -> Result<Gateway, BuildError> {
        self.configuration.check()?;
        if let Some(name) = self.repeated_name() {
            return Err(BuildError::NameTaken(name));
        }
        if self.keys().any(|key| key.len() < MIN_KEY_BYTES) {
            return Err(BuildError::ShortKey);
        }
        Handle::try_current().map_err(|_| BuildError::NoRuntime)?;
        Ok(self.start())
    }

    fn keys(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.sealing_key.iter().chain(&self.accepted_keys)
    }

    fn repeated_name(&self) -> Option<String> {
        let mut servers = HashSet::new();
        let repeated =
            self.mounted.iter().map(|(name, _)| name).find(|name| !servers.insert(*name));
        #[cfg(feature = "rmcp")]
        if repeated.is_none() {
            let mut tools = HashSet::new();
            return self.tools.iter().find_map(|(server, tool)| {
                if servers.contains(server) {
                    return Some(server.clone());
                }
                let tool = tool.name();
                (!tools.insert((server, tool))).then(|| format!("{server}.{tool}"))
            });
        }
        repeated.cloned()
    }

    /// As [`build`](Self::build), for a service that must come up on broken files too. It then
    /// grants nothing, and tells each caller why, until a reload mends them. Names and the length of
    /// keys are not checked.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn start(mut self) -> Gateway {
        let keys = self.keys().filter_map(|key| Secret::new(str::from_utf8(key).ok()?));
        let keys: Vec<_> = keys.collect();
        let search = Search::new(self.state_dir.as_deref(), self.indexer);
        #[cfg(feature = "rmcp")]
        self.mounted.extend(crate::fn_tool::servers(self.tools));
        let saves = self.state_dir.is_some();
        let keyring = Keyring {
            environment: self.configuration.environment.clone(),
            added: self.credential_sources,
            redactor: Arc::default(),
        };
        keyring.redactor.learn_files(keys.iter(), &[]);
        let sealer =
            Sealer::new(self.sealing_key, self.state_dir.clone()).accepting(&self.accepted_keys);
        #[cfg(feature = "http")]
        let logins = self
            .logins
            .finish(self.state_dir.as_deref(), self.configuration.path(crate::FileKind::Servers));
        let fleet = Fleet::default();
        fleet.offer((!self.sole_client).then(|| Offer::new(open_offer())));
        let state_dir = self.state_dir.as_deref().filter(|_| self.store.is_none());
        let folder = state_dir.map(|state_dir| Arc::new(FolderStore::new(state_dir)));
        let on_disk = folder.clone().map(|folder| (folder as Arc<dyn Store>, FOLDER_PERIOD));
        let shared = self.store.clone().map(|store| (store, STORE_PERIOD)).or(on_disk);
        let records: Arc<dyn Store> =
            shared.clone().map_or_else(|| Arc::new(MemoryStore::default()) as _, |(it, _)| it);
        let checkpoints = Roster::new(Arc::clone(&records), "checkpoint");
        let (approvals, router) = (Book::new(records, self.approver), Router::new(shared));
        let records = self.configuration.settings().store.audit_records;
        let audit_stream = self.store.clone().filter(|_| records > 0);
        let audit_stream = audit_stream.map(|store| Arc::new(AuditStream::new(store, records)));
        self.audit.extend(audit_stream.clone().map(|stream| Box::new(stream) as _));
        let loader = Loader::new(self.configuration, self.mounted, self.lazy, self.state_dir);
        let inner = Arc::new_cyclic(|itself| Inner {
            itself: itself.clone(),
            snapshot: Default::default(),
            loader: Mutex::new(loader),
            reloads: watch::Sender::new(()),
            fleet,
            sealer,
            keyring,
            approvals,
            checkpoints,
            #[cfg(feature = "http")]
            logins,
            sole_client: self.sole_client,
            parking: Default::default(),
            catalogs: Default::default(),
            default_agent: self.default_agent,
            authorizer: self.authorizer,
            audit: self.audit,
            metrics: Default::default(),
            search,
            pages: (!self.whole_results).then(Pages::default),
            limiter: Limiter::new(self.store.clone()),
            // The settings give it its room.
            cache: Cache::new(0, 0, self.store.clone()),
            store: self.store,
            folder,
            audit_stream,
            router,
            chores: Default::default(),
        });
        inner.loader.lock().publish(&inner);
        inner.chores.lock().spawn(Router::follow(Arc::downgrade(&inner)));
        inner.chores.lock().spawn(follow_stored(Arc::downgrade(&inner)));
        if let Some(stream) = inner.audit_stream.clone() {
            inner.chores.lock().spawn(stream.keep_sending());
        }
        if saves {
            inner.after_changes(|gateway| async move { gateway.save_catalog().await });
        }
        if self.watch {
            inner.watch_files();
        }
        Gateway(inner)
    }
}
