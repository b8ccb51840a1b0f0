//! The handle through which a supervised server is used.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, timeout};

use crate::connection::Connection;
use crate::hub::Hub;
use crate::usage::{InUse, Usage};
use crate::wire::{Json, Reply, Revision};
use crate::{Call, Failure, Listing, OnProgress, Spec, Tool, ToolList, Watch};

/// A list older than this is read again when it is asked for, or lacks a tool that is called.
const LIST_LIFETIME: Duration = Duration::from_secs(2);
/// How long that is waited for. A busy server must not hold up a listing.
const RELIST_PATIENCE: Duration = Duration::from_secs(1);

/// What a server is doing.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Not running, and started when it is needed.
    Idle,
    /// Starting, or about to restart. Calls wait.
    Starting,
    /// Answering, in this revision.
    Ready(Revision),
    /// Down for this reason, and being tried again. Calls do not wait for that.
    Failed(Arc<str>),
    /// Ended for good.
    Stopped,
}

/// What the supervisor publishes.
pub(crate) struct Status {
    pub(crate) state: State,
    pub(crate) since: Instant,
    pub(crate) connection: Option<Arc<Connection>>,
    /// Why a server at a URL does not answer. Its connection stays, and calls still try it.
    pub(crate) outage: Option<Arc<str>>,
    /// Kept while the server is down.
    pub(crate) tools: Option<Arc<ToolList>>,
    /// When the tools were last asked for, and the count of changes that the last answer covers.
    pub(crate) list_asked: Instant,
    pub(crate) list_covers: u64,
    /// Whether that request is still out.
    pub(crate) listing: bool,
    /// Whether a caller may start the server now, without waiting for the supervisor's pause.
    pub(crate) on_demand: bool,
    /// Whether the last start got no further than its credentials.
    pub(crate) lacks_credentials: bool,
}

impl Status {
    fn failure(&self) -> Option<Failure> {
        let State::Failed(reason) = &self.state else { return None };
        let kind =
            if self.lacks_credentials { Failure::NoCredentials } else { Failure::Unavailable };
        Some(kind(reason.clone()))
    }
}

pub(crate) struct Shared {
    pub(crate) spec: Spec,
    pub(crate) hub: Arc<Hub>,
    pub(crate) status: watch::Sender<Status>,
    pub(crate) changes: watch::Sender<()>,
    pub(crate) usage: Usage,
}

impl Shared {
    pub(crate) fn new(spec: Spec, hub: Arc<Hub>, changes: watch::Sender<()>) -> Self {
        let status = Status {
            state: if spec.lazy { State::Idle } else { State::Starting },
            since: Instant::now(),
            connection: None,
            outage: None,
            tools: None,
            list_asked: Instant::now(),
            list_covers: 0,
            listing: false,
            on_demand: spec.lazy,
            lacks_credentials: false,
        };
        Self { spec, hub, status: watch::Sender::new(status), changes, usage: Usage::default() }
    }

    pub(crate) fn enter(&self) -> Option<InUse<'_>> {
        self.spec.idle_timeout.map(|_| self.usage.enter())
    }

    pub(crate) async fn connection(&self) -> Result<(Arc<Connection>, Revision), Failure> {
        loop {
            self.demand();
            let mut updates = self.status.subscribe();
            {
                let status = updates.borrow_and_update();
                match (&status.state, &status.connection) {
                    (State::Ready(revision), Some(open)) if !open.inbox.is_closing() => {
                        return Ok((open.clone(), *revision));
                    }
                    _ if let Some(failure) = status.failure() => return Err(failure),
                    (State::Stopped, _) => return Err(Failure::unavailable("it was stopped")),
                    (State::Idle, _) => continue,
                    _ => {}
                }
            }
            let _ = updates.changed().await;
            // The attempt that was waited for has failed: that is the answer, not a cue for another.
            if let Some(failure) = updates.borrow().failure() {
                return Err(failure);
            }
        }
    }

    fn demand(&self) {
        if !self.status.borrow().on_demand {
            return;
        }
        self.status.send_if_modified(|status| {
            let wanted = std::mem::take(&mut status.on_demand);
            if wanted {
                (status.state, status.since) = (State::Starting, Instant::now());
            }
            wanted
        });
    }
}

/// A server that is kept running. Dropping the handle ends it.
pub struct Server {
    shared: Arc<Shared>,
    _alive: oneshot::Sender<()>,
}

impl Server {
    pub(crate) fn new(shared: Arc<Shared>) -> (Self, oneshot::Receiver<()>) {
        let (alive, dropped) = oneshot::channel();
        (Self { shared, _alive: alive }, dropped)
    }

    /// What it was started with.
    pub fn spec(&self) -> &Spec {
        &self.shared.spec
    }

    /// What it is doing now.
    pub fn state(&self) -> State {
        let status = self.shared.status.borrow();
        status.outage.clone().map_or_else(|| status.state.clone(), State::Failed)
    }

    /// The start of the first thing that it sent which was not JSON-RPC. Redact it before showing it.
    pub fn stray_output(&self) -> Option<&str> {
        self.shared.hub.stray_output.get().map(String::as_str)
    }

    /// What is left of the pause that it last asked for with `Retry-After`. Calls are not held back.
    pub fn asked_pause(&self) -> Duration {
        let until = *self.shared.hub.paused_until.lock();
        until.map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now()))
    }

    /// When it last began to answer, if it does now.
    pub fn ready_since(&self) -> Option<Instant> {
        let status = self.shared.status.borrow();
        (matches!(status.state, State::Ready(_)) && status.outage.is_none()).then_some(status.since)
    }

    /// The tools that it last listed, without waiting or starting it.
    /// The same list is returned for as long as it has not changed.
    pub fn known_tools(&self) -> Option<Arc<ToolList>> {
        self.shared.status.borrow().tools.clone()
    }

    /// The same, after a moment's wait for any change that the server has announced.
    pub async fn announced_tools(&self) -> Option<Arc<ToolList>> {
        let connection = self.shared.status.borrow().connection.clone();
        if let Some(connection) = connection {
            self.relist(&connection, Duration::MAX).await;
        }
        self.known_tools()
    }

    /// Takes `tools`, such as those of an earlier run, as its known tools until it lists its own.
    /// This does nothing while it is running.
    pub fn assume_tools(&self, tools: Arc<ToolList>) {
        let changed = self.shared.status.send_if_modified(|status| {
            let news = status.connection.is_none() && status.tools.as_ref() != Some(&tools);
            if news {
                status.tools = Some(tools);
            }
            news
        });
        if changed {
            self.shared.changes.send_replace(());
        }
    }

    /// Its current tools, starting it if need be.
    ///
    /// A start is waited for until it is `patience` old, so a slow server delays one listing, not
    /// each of them.
    pub async fn tools(&self, patience: Duration) -> Result<Arc<ToolList>, Failure> {
        let _in_use = self.shared.enter();
        self.shared.demand();
        let left = patience.saturating_sub(self.shared.status.borrow().since.elapsed());
        let ready = timeout(left, self.shared.connection()).await;
        let (connection, _) = ready.map_err(|_| Failure::unavailable("it is still starting"))??;
        self.relist(&connection, LIST_LIFETIME).await;
        Ok(self.known_tools().unwrap_or_default())
    }

    /// The tool of this name, starting the server if need be and waiting for that.
    pub async fn find(&self, name: &str) -> Result<Option<Arc<Tool>>, Failure> {
        let _in_use = self.shared.enter();
        let known = || self.shared.status.borrow().tools.as_ref()?.get(name).cloned();
        let (connection, _) = self.shared.connection().await?;
        if let Some(tool) = known() {
            return Ok(Some(tool));
        }
        Box::pin(self.relist(&connection, LIST_LIFETIME)).await;
        Ok(known())
    }

    /// Calls a tool, once. There is no timeout here: dropping the future cancels the call, and
    /// the server is told.
    pub async fn call(&self, tool: &Tool, call: &Call) -> Result<Reply, Failure> {
        let _in_use = self.shared.enter();
        let (connection, revision) = self.shared.connection().await?;
        let outcome = connection.call(revision, tool, call).await;
        let unreachable =
            matches!(outcome, Err(Failure::Unavailable(_) | Failure::LoginRequired(_)));
        if unreachable != self.shared.status.borrow().outage.is_some() {
            // A listing confirms that the server has gone, or is back.
            connection.inbox.note_tool_change();
        }
        outcome.map_err(|failure| self.conceal(failure))
    }

    /// Sends any other request for a caller, once. `members` is its `params`, to which `call` adds
    /// `_meta` and input; the call's own arguments are not used.
    pub async fn relay(
        &self,
        method: &'static str,
        members: &Json,
        call: &Call,
    ) -> Result<Reply, Failure> {
        let _in_use = self.shared.enter();
        let (connection, revision) = self.shared.connection().await?;
        connection.relay(revision, method, members, call).await.map_err(|why| self.conceal(why))
    }

    /// Every page of a list, starting the server if need be. It is empty if the server has none.
    pub async fn list(&self, listing: Listing) -> Result<Arc<[Json]>, Failure> {
        let _in_use = self.shared.enter();
        let (connection, revision) = self.shared.connection().await?;
        let items = connection.list(revision, listing).await.map_err(|why| self.conceal(why))?;
        self.shared.hub.lists.lock().insert(listing, items.clone());
        Ok(items)
    }

    /// That list as it was last read, without waiting or starting the server.
    pub fn known_list(&self, listing: Listing) -> Option<Arc<[Json]>> {
        self.shared.hub.lists.lock().get(&listing).cloned()
    }

    /// Whether it is running, and has declared this capability.
    pub fn has(&self, capability: &str) -> bool {
        self.shared.status.borrow().connection.as_ref().is_some_and(|open| open.has(capability))
    }

    /// How it says that it should be used, if it is running and has said.
    pub fn instructions(&self) -> Option<String> {
        self.shared.status.borrow().connection.as_ref()?.instructions.get().cloned()
    }

    /// Tells it that its client's roots have changed, if it is running and had a handshake.
    pub fn roots_changed(&self) {
        let connection = self.shared.status.borrow().connection.clone();
        if let Some(connection) = connection.filter(|_| self.spec().roots.is_none()) {
            connection.tell("notifications/roots/list_changed");
        }
    }

    /// Subscribes to a resource. `sink` takes the `params` of each update, and must not block.
    /// The inner error is the server's own refusal.
    pub async fn watch(&self, uri: &str, sink: OnProgress) -> Result<Result<Watch, Json>, Failure> {
        Watch::begin(&self.shared, uri, sink).await.map_err(|why| self.conceal(why))
    }

    fn conceal(&self, failure: Failure) -> Failure {
        failure.map_text(|text| self.spec().endpoint.conceal(text))
    }

    /// Gives the list a moment to catch up, if it is old or the server has said that it changed.
    async fn relist(&self, connection: &Connection, lifetime: Duration) {
        let changes = &connection.inbox.tool_changes;
        let mut updates = self.shared.status.subscribe();
        let (asked, covers) = {
            let status = updates.borrow();
            (status.list_asked, status.list_covers)
        };
        if *changes.borrow() == covers && asked.elapsed() >= lifetime {
            connection.inbox.note_tool_change();
        }
        let wanted = *changes.borrow();
        let caught_up = updates.wait_for(|status| {
            let overdue = status.list_asked.elapsed() >= RELIST_PATIENCE && status.listing;
            status.list_covers >= wanted || status.connection.is_none() || overdue
        });
        let _ = timeout(RELIST_PATIENCE, caught_up).await;
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("spec", self.spec()).finish_non_exhaustive()
    }
}
