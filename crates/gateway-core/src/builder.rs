//! Putting a gateway together.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use gateway_config::FileKind;
use gateway_proxy::{Endpoint, Fleet};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::gateway::Inner;
use crate::reload::Loader;
use crate::search::Search;
use crate::shorten::Pages;
use crate::{AuditSink, Configuration, Gateway, launch};

/// The choices that are fixed for the life of a [`Gateway`].
#[must_use]
pub struct Builder {
    configuration: Configuration,
    mounted: Vec<(String, Endpoint)>,
    default_agent: Option<String>,
    audit: Option<Box<dyn AuditSink>>,
    state_dir: Option<PathBuf>,
    lazy: bool,
    watch: bool,
    whole_results: bool,
}

impl Builder {
    pub(crate) fn new(configuration: Configuration) -> Self {
        Self {
            configuration,
            mounted: Vec::new(),
            default_agent: None,
            audit: None,
            state_dir: None,
            lazy: false,
            watch: false,
            whole_results: false,
        }
    }

    /// Adds a server that is not in the server file, or replaces the one of this name.
    pub fn server(mut self, name: impl Into<String>, endpoint: Endpoint) -> Self {
        self.mounted.push((name.into(), endpoint));
        self
    }

    /// The agent for callers that name none, unless the rules forbid a fallback.
    pub fn default_agent(mut self, agent: impl Into<String>) -> Self {
        self.default_agent = Some(agent.into());
        self
    }

    /// Where audit records go. Without this there are none.
    pub fn audit(mut self, sink: impl AuditSink) -> Self {
        self.audit = Some(Box::new(sink));
        self
    }

    /// The folder in which the catalog, and a sentence model's vectors, are kept between runs.
    /// Without this nothing is.
    pub fn state_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.state_dir = Some(folder.into());
        self
    }

    /// Ignores `max_result_tokens`, for a program that will not be there to read on.
    pub fn whole_results(mut self, whole: bool) -> Self {
        self.whole_results = whole;
        self
    }

    /// Starts each server at its first use, unless its own settings say otherwise.
    pub fn lazy(mut self, lazy: bool) -> Self {
        self.lazy = lazy;
        self
    }

    /// Reloads each file when it changes.
    pub fn watch(mut self, watch: bool) -> Self {
        self.watch = watch;
        self
    }

    /// Whether this process was started, through any wrapper, by a gateway on the same server
    /// file. Starting this one too would repeat without end.
    pub fn is_own_descendant(&self) -> bool {
        let path = self.configuration.path(FileKind::Servers);
        path.is_some() && gateway_proxy::is_descendant(launch::lineage(path.as_deref()))
    }

    /// Starts the servers in the background, and returns at once.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn start(self) -> Gateway {
        let search = Search::new(self.state_dir.as_deref());
        let saves = self.state_dir.is_some();
        let loader = Loader::new(self.configuration, self.mounted, self.lazy, self.state_dir);
        let inner = Arc::new(Inner {
            snapshot: Default::default(),
            loader: Mutex::new(loader),
            reloads: watch::Sender::new(()),
            fleet: Fleet::default(),
            default_agent: self.default_agent,
            audit: self.audit,
            metrics: Default::default(),
            search,
            pages: (!self.whole_results).then(Pages::default),
        });
        inner.loader.lock().publish(&inner);
        if saves {
            inner.after_changes(|gateway| async move { gateway.save_catalog().await });
        }
        if self.watch {
            inner.watch_files();
        }
        Gateway(inner)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("configuration", &self.configuration)
            .finish_non_exhaustive()
    }
}
