//! Putting a gateway together.

mod files;
mod start;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use gateway_config::{Environment, FileKind};
use gateway_policy::Authorizer;
use gateway_proxy::Endpoint;
use gateway_resilience::Store;
use gateway_retrieval::{Document, Retriever};

pub use self::start::BuildError;
use crate::search::Indexer;
use crate::{Approver, AuditSink, BoxError, Configuration, CredentialSource, launch};

/// What a [`Gateway`](crate::Gateway) starts from: its files or values, and the program's own parts.
#[must_use]
pub struct Builder {
    configuration: Configuration,
    mounted: Vec<(String, Endpoint)>,
    #[cfg(feature = "rmcp")]
    tools: Vec<(String, crate::FnTool)>,
    authorizer: Option<Arc<dyn Authorizer>>,
    indexer: Option<Indexer>,
    default_agent: Option<String>,
    audit: Vec<Box<dyn AuditSink>>,
    sealing_key: Option<Vec<u8>>,
    accepted_keys: Vec<Vec<u8>>,
    approver: Option<Box<dyn Approver>>,
    credential_sources: HashMap<String, Arc<dyn CredentialSource>>,
    #[cfg(feature = "http")]
    logins: crate::login::Choices,
    store: Option<Arc<dyn Store>>,
    sole_client: bool,
    state_dir: Option<PathBuf>,
    lazy: bool,
    watch: bool,
    whole_results: bool,
}

impl Builder {
    pub(crate) fn new() -> Self {
        Self {
            configuration: Configuration::new(Environment::from_process()),
            mounted: Vec::new(),
            #[cfg(feature = "rmcp")]
            tools: Vec::new(),
            authorizer: None,
            indexer: None,
            default_agent: None,
            audit: Vec::new(),
            sealing_key: None,
            accepted_keys: Vec::new(),
            approver: None,
            credential_sources: HashMap::new(),
            #[cfg(feature = "http")]
            logins: Default::default(),
            store: None,
            sole_client: false,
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

    /// Adds an async closure as a tool. Those with the same `server` make up one server.
    #[cfg(feature = "rmcp")]
    pub fn tool(mut self, server: impl Into<String>, tool: crate::FnTool) -> Self {
        self.tools.push((server.into(), tool));
        self
    }

    /// Narrows the rules by the program's own checks, in lists, searches and calls alike.
    pub fn authorizer(mut self, authorizer: impl Authorizer) -> Self {
        self.authorizer = Some(Arc::new(authorizer));
        self
    }

    /// Replaces the ranking of searches. `index` gets every tool of every server, on a thread that
    /// may block, at the first search after they have changed. Whatever its retriever then returns,
    /// a caller gets only the tools that it may use.
    pub fn retriever<R: Retriever + 'static>(
        mut self,
        index: impl Fn(Vec<Document>) -> Result<R, BoxError> + Send + Sync + 'static,
    ) -> Self {
        self.indexer = Some(Arc::new(move |documents| Ok(Box::new(index(documents)?))));
        self
    }

    /// The agent for callers that name none, unless the rules forbid a fallback.
    pub fn default_agent(mut self, agent: impl Into<String>) -> Self {
        self.default_agent = Some(agent.into());
        self
    }

    /// Adds a place for audit records to go. Without one there are none.
    pub fn audit(mut self, sink: impl AuditSink) -> Self {
        self.audit.push(Box::new(sink));
        self
    }

    /// The folder in which the catalog, logins, the sealing key, approvals, canary routing and a sentence
    /// model's vectors are kept between runs. Without this nothing is.
    pub fn state_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.state_dir = Some(folder.into());
        self
    }

    /// Makes this gateway one of several replicas. Those with the same store share approvals, quotas,
    /// cached results, canary routing and the pages of long results, and add their audit records to it.
    pub fn store(mut self, store: Arc<dyn Store>) -> Self {
        self.store = Some(store);
        self
    }

    /// The secret that signs what clients carry between requests: request states, task ids and
    /// session ids. Give 16 random bytes or more, and the same on every replica. Without this, one
    /// is made in the state folder.
    pub fn sealing_key(mut self, secret: impl Into<Vec<u8>>) -> Self {
        self.sealing_key = Some(secret.into());
        self
    }

    /// Adds a secret whose signatures are accepted, but that signs nothing: the last one, or the next.
    pub fn accepted_key(mut self, secret: impl Into<Vec<u8>>) -> Self {
        self.accepted_keys.push(secret.into());
        self
    }

    /// Who is asked first about a call whose danger is high.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.approver = Some(Box::new(approver));
        self
    }

    /// Adds a place from which the settings can take a credential, as `{"source": NAME}`.
    pub fn credential_source(
        mut self,
        name: impl Into<String>,
        source: impl CredentialSource,
    ) -> Self {
        self.credential_sources.insert(name.into(), Arc::new(source));
        self
    }

    /// Says that the gateway will [serve](crate::Gateway::serve) one client and no other. Servers are then
    /// told what that client can do, its roots included, and may speak to it outside calls. When it
    /// stops reading, they are no longer read either, so that their results do not gather in memory.
    pub fn sole_client(mut self, sole: bool) -> Self {
        self.sole_client = sole;
        self
    }

    /// Where logins at servers are kept, in place of the state folder.
    #[cfg(feature = "http")]
    pub fn token_store(mut self, store: Arc<dyn gateway_proxy::oauth::TokenStore>) -> Self {
        self.logins.store = Some(store);
        self
    }

    /// How to show the user a URL, without blocking. A call to a server that needs a login then
    /// begins one, and waits 45 seconds for it. Without this, the call says which command to run.
    #[cfg(feature = "http")]
    pub fn browser(
        mut self,
        open: impl Fn(&str) -> std::io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.logins.browser = Some(crate::login::Browser::new(Arc::new(open)));
        self
    }

    /// The page to which people are sent to log in for themselves. Its URL is given a `ticket` for
    /// [`Gateway::login_by_ticket`](crate::Gateway::login_by_ticket).
    #[cfg(feature = "http")]
    pub fn login_page(mut self, url: impl Into<String>) -> Self {
        self.logins.page = Some(url.into());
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
    #[doc(hidden)]
    pub fn is_own_descendant(&self) -> bool {
        let path = self.configuration.path(FileKind::Servers);
        path.is_some() && gateway_proxy::is_descendant(launch::lineage(path.as_deref()))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("configuration", &self.configuration)
            .finish_non_exhaustive()
    }
}
