//! One configured server: its entry, its processes and its exposed names.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use gateway_config::{Isolation, Launch, ServerEntry, ServerSettings, Settings, Start};
use gateway_policy::syntax::quoted;
use gateway_policy::{Identity, Policy, Principal};
use gateway_proxy::wire::Revision;
use gateway_proxy::{Endpoint, Fleet, Server, Spec, State, ToolList};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::names::Names;
use crate::saved_catalog::SavedTools;
use crate::{Error, ErrorCode};

/// The most processes of one server under `"isolation": "call"`. Further calls wait their turn.
const MAX_PROCESSES_PER_CALL: usize = 32;

/// A server that starts within this time is listed from its own word, not from the saved catalog.
const QUICK_START: Duration = Duration::from_millis(200);

/// A server as one snapshot sees it.
pub(crate) struct Slot {
    pub(crate) name: String,
    /// `None` for a server that the embedding program mounted.
    pub(crate) entry: Option<ServerEntry>,
    /// Its processes, or why it has none.
    pub(crate) pool: Result<Arc<Pool>, String>,
    pub(crate) names: Names,
}

impl Slot {
    pub(crate) fn pool(&self) -> Result<&Arc<Pool>, Error> {
        self.pool.as_ref().map_err(|reason| {
            let name = quoted(&self.name);
            let message =
                format!("The server {name} is off: {reason}\nOnly the user can change that.");
            Error::new(ErrorCode::ServerUnavailable, message)
        })
    }

    /// Whether the entry asks not to be a server at all, as opposed to failing to be one.
    pub(crate) fn is_turned_off(&self) -> bool {
        matches!(self.launch(), Some(Launch::Disabled | Launch::Itself))
    }

    pub(crate) fn launch(&self) -> Option<&Launch> {
        self.entry.as_ref().map(|entry| &entry.launch)
    }

    /// Whether the entry's own tool filter lets this tool through.
    pub(crate) fn offers(&self, tool: &str) -> bool {
        self.entry.as_ref().is_none_or(|entry| entry.filter.allows(tool))
    }

    /// Whether a call to this tool would be permitted. Every listing filters through this.
    pub(crate) fn permits(&self, principal: Principal<'_>, tool: &str) -> bool {
        self.offers(tool) && principal.tool(&self.name, tool).is_allowed()
    }

    pub(crate) fn state(&self) -> State {
        match &self.pool {
            Ok(pool) => pool.main.state(),
            Err(reason) => State::Failed(reason.as_str().into()),
        }
    }

    pub(crate) fn known_tools(&self) -> Option<Arc<ToolList>> {
        self.pool.as_ref().ok()?.main.known_tools()
    }

    /// Its known tools, once any change that it has announced is in them.
    pub(crate) async fn announced_tools(&self) -> Option<Arc<ToolList>> {
        self.pool.as_ref().ok()?.main.announced_tools().await
    }

    /// Its tools. If they are known, an idle server is not started, nor a slow start waited for.
    pub(crate) async fn tools(&self, patience: Duration) -> Result<Arc<ToolList>, Error> {
        match (self.known_tools(), self.state()) {
            (Some(known), State::Idle) => Ok(known),
            (Some(known), State::Starting) => match self.live_tools(QUICK_START).await {
                Err(_) if self.state() == State::Starting => Ok(known),
                listed => listed,
            },
            _ => self.live_tools(patience).await,
        }
    }

    /// Its tools by its own word, starting it if need be.
    pub(crate) async fn live_tools(&self, patience: Duration) -> Result<Arc<ToolList>, Error> {
        let listed = self.pool()?.main.tools(patience).await;
        listed.map_err(|failure| Error::of_server(&self.name, &failure))
    }
}

/// Everything that decides how a server runs. A reload that leaves it equal keeps the process.
#[derive(PartialEq)]
pub(crate) struct Recipe {
    launch: Option<Launch>,
    settings: ServerSettings,
    max_message_bytes: usize,
}

impl Recipe {
    pub(crate) fn new(name: &str, entry: Option<&ServerEntry>, all: &Settings, lazy: bool) -> Self {
        let mut settings = all.server(name);
        settings.start.get_or_insert(if lazy { Start::Lazy } else { Start::Eager });
        settings.start_timeout = settings.start_timeout.or(entry.and_then(|e| e.start_timeout));
        let launch = entry.map(|entry| entry.launch.clone());
        Self { launch, settings, max_message_bytes: all.max_message_bytes }
    }
}

/// The processes of one server. They end when the last call that uses them has finished.
pub(crate) struct Pool {
    pub(crate) recipe: Recipe,
    /// Gives the list of tools and, unless the server is isolated, takes every call.
    main: Arc<Server>,
    per_agent: Mutex<HashMap<Owner, Arc<Server>>>,
    per_call: Arc<Semaphore>,
    pub(crate) saved: Option<SavedTools>,
}

/// The bound agent, and the agent that acts under it.
pub(crate) type Owner = (Option<String>, String);

/// The use of a process for one call.
pub(crate) struct Lease {
    pub(crate) server: Arc<Server>,
    _turn: Option<OwnedSemaphorePermit>,
}

impl Pool {
    pub(crate) fn start(
        name: &str,
        endpoint: Endpoint,
        recipe: Recipe,
        saved: Option<SavedTools>,
        fleet: &Fleet,
    ) -> Self {
        let mut spec = Spec::new(name, endpoint);
        spec.lazy = recipe.settings.start == Some(Start::Lazy);
        spec.start_timeout = recipe.settings.start_timeout.unwrap_or(spec.start_timeout);
        spec.idle_timeout = recipe.settings.idle_timeout;
        spec.revision = recipe.settings.protocol.as_deref().and_then(Revision::parse);
        spec.max_message_bytes = recipe.max_message_bytes;
        let per_call = Arc::new(Semaphore::new(MAX_PROCESSES_PER_CALL));
        let main = Arc::new(fleet.start(spec));
        if let Some(tools) = saved.as_ref().and_then(SavedTools::load) {
            main.assume_tools(tools);
        }
        Self { recipe, main, per_agent: Mutex::default(), per_call, saved }
    }

    /// Under isolation the main process may never run, and its known tools would grow stale.
    pub(crate) fn learn_from(&self, lease: &Lease) {
        if !Arc::ptr_eq(&lease.server, &self.main)
            && let Some(tools) = lease.server.known_tools()
        {
            self.main.assume_tools(tools);
        }
    }

    /// The process that `owner` has to itself, if it has one.
    pub(crate) fn own_process(&self, owner: &Owner) -> Option<Arc<Server>> {
        self.per_agent.lock().get(owner).cloned()
    }

    /// Ends the processes of agents that `policy` does not have.
    pub(crate) fn keep_agents(&self, policy: &Policy) {
        self.per_agent.lock().retain(|(bound, agent), _| {
            policy
                .identify(Identity::default().bound(bound.as_deref()).claimed(Some(agent)))
                .is_ok()
        });
    }

    pub(crate) async fn lease(&self, fleet: &Fleet, owner: impl FnOnce() -> Owner) -> Lease {
        let another = || Arc::new(fleet.start(self.main.spec().clone()));
        match self.recipe.settings.isolation {
            Isolation::Agent => {
                let server = self.per_agent.lock().entry(owner()).or_insert_with(another).clone();
                Lease { server, _turn: None }
            }
            Isolation::Call => {
                let turn = self.per_call.clone().acquire_owned().await.ok();
                Lease { server: another(), _turn: turn }
            }
            _ => Lease { server: self.main.clone(), _turn: None },
        }
    }
}
