//! The life of one server: start it, watch it, and start it again.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::backoff::Backoff;
use crate::connection::Connection;
use crate::handshake::Agreement;
use crate::inbox::Inbox;
use crate::retired::Retired;
use crate::server::Shared;
use crate::transport::stream::Stream;
use crate::wire::Revision;
use crate::{Credentials, Endpoint, Failure, Listing, Outdated, Program, State, ToolList};

/// A server that ran this long, or answered a call, is not in a crash loop.
const STABLE_AFTER: Duration = Duration::from_secs(30);
/// Calls wait for a restart that is this near, and for an attempt that is likely to be this quick.
const WORTH_WAITING: Duration = Duration::from_secs(2);
/// The least time between two listings, whatever a server announces.
const RELIST_GAP: Duration = Duration::from_millis(50);

pub(crate) async fn run(shared: &Shared, stopped: impl Future<Output = ()>) {
    let mut supervisor = Supervisor {
        shared,
        open: None,
        retired: Retired::default(),
        credentials: Credentials::default(),
    };
    tokio::select! {
        biased;
        () = stopped => {}
        never = supervisor.keep_running() => match never {},
    }
    supervisor.publish(State::Stopped, false);
    supervisor.close_all().await;
}

struct Supervisor<'a> {
    shared: &'a Shared,
    /// Set from before the handshake, so that a server that hangs in it is closed like any other.
    open: Option<Arc<Connection>>,
    retired: Retired,
    credentials: Credentials,
}

/// Why a connection is given up.
enum Ending {
    Broke(Arc<str>),
    Idle,
    Credentials(Outdated),
}

impl Supervisor<'_> {
    async fn keep_running(&mut self) -> Infallible {
        let spec = &self.shared.spec;
        let mut backoff = Backoff::default();
        if spec.lazy {
            self.demanded().await;
        }
        loop {
            let began = Instant::now();
            let (reason, may_wait, on_demand) = match self.start().await {
                Ok((connection, agreement)) => {
                    let reason = match self.watch(&connection, agreement).await {
                        Ending::Broke(reason) => reason,
                        Ending::Idle => {
                            self.close().await;
                            self.demanded().await;
                            backoff = Backoff::default();
                            continue;
                        }
                        Ending::Credentials(outdated) => {
                            self.retire(outdated).await;
                            continue;
                        }
                    };
                    if connection.has_served() || began.elapsed() > STABLE_AFTER {
                        backoff = Backoff::default();
                    }
                    (reason, true, false)
                }
                // Trying a URL again costs nothing, and the server may be back by the next call.
                Err(reason) => {
                    let is_cheap =
                        spec.endpoint.is_remote() || self.shared.status.borrow().lacks_credentials;
                    let is_quick = is_cheap && began.elapsed() < WORTH_WAITING;
                    (reason, false, is_quick || spec.endpoint.needs_login())
                }
            };
            let reason = spec.endpoint.conceal(reason);
            let pause = backoff.next_pause();
            let failed = State::Failed(reason.clone());
            if self.shared.status.borrow().state != failed {
                tracing::warn!("{} is down: {reason}", spec.name);
            }
            let restarting = may_wait && pause < WORTH_WAITING;
            self.publish(if restarting { State::Starting } else { failed }, on_demand);
            self.close().await;
            tokio::select! {
                () = sleep(pause) => {}
                () = self.demanded(), if on_demand => continue,
            }
            if spec.lazy && !restarting {
                self.shared
                    .status
                    .send_modify(|status| status.on_demand |= status.state != State::Starting);
                self.demanded().await;
            }
        }
    }

    /// Waits for a caller to ask for the server.
    async fn demanded(&self) {
        let mut updates = self.shared.status.subscribe();
        let _ = updates.wait_for(|status| status.state == State::Starting).await;
    }

    async fn start(&mut self) -> Result<(Arc<Connection>, Agreement), Arc<str>> {
        if let Some(supply) = &self.shared.spec.credentials {
            let fetched = supply.fetch().await;
            self.shared.status.send_if_modified(|status| {
                status.lacks_credentials = fetched.is_err();
                false
            });
            if fetched.is_err() {
                self.retired.close().await;
            }
            self.credentials = fetched?;
        }
        let limit = self.shared.spec.start_timeout;
        let started = timeout(limit, async {
            let (connection, agreement) = self.connect().await?;
            let covers = *connection.inbox.tool_changes.borrow();
            let tools = connection.list_tools(agreement.revision).await?;
            Ok::<_, Failure>((connection, agreement, tools, covers))
        });
        match (started.await, &self.open) {
            (Ok(Ok((connection, agreement, tools, covers))), _) => {
                self.publish_tools(Some(tools), covers);
                self.publish(State::Ready(agreement.revision), false);
                for listing in [Listing::Prompts, Listing::Resources] {
                    if connection.has(listing.capability()) {
                        self.shared.hub.announce(listing, true);
                    }
                }
                Ok((connection, agreement))
            }
            // The exit status says more than the write that found the pipe closed.
            (Ok(Err(_)), Some(open)) if open.inbox.is_closing() => Err(open.inbox.ended().await),
            (Ok(Err(failure)), _) => Err(failure.to_string().into()),
            (Err(_), open) => {
                let last_words = open.as_ref().map(|open| open.transport.last_words());
                let (limit, last_words) = (limit.as_millis(), last_words.unwrap_or_default());
                let cause = format!("it did not start within {limit} ms (start_timeout_ms)");
                Err(format!("{cause}{last_words}").into())
            }
        }
    }

    async fn connect(&mut self) -> Result<(Arc<Connection>, Agreement), Failure> {
        let spec = &self.shared.spec;
        let (inbox, limit) = (Inbox::new(&self.shared.hub), spec.max_message_bytes);
        let stream = match &spec.endpoint {
            Endpoint::Program(program) => {
                let commons = &self.shared.hub.commons;
                if !spec.lazy {
                    sleep_until(commons.first_spawn).await;
                }
                // A spawn blocks the thread for a moment. Calls are served between one and the next.
                let _turn = commons.spawning.lock().await;
                tokio::task::yield_now().await;
                let env = self.credentials.after(&program.env);
                Stream::spawn(&Program { env, ..program.clone() }, inbox.clone(), limit)?
            }
            Endpoint::Backend(backend) => {
                Stream::serve(backend.clone(), self.credentials.clone(), inbox.clone(), limit)
            }
            #[cfg(feature = "http")]
            Endpoint::Remote(remote) => {
                let headers = self.credentials.after(&remote.headers);
                return crate::transport::http::connect(
                    spec,
                    &self.shared.hub,
                    &crate::Remote { headers, ..remote.clone() },
                    &mut self.open,
                )
                .await;
            }
        };
        let connection = self.open.insert(Connection::new(inbox, stream)).clone();
        let agreement = connection.handshake(spec.revision).await?;
        Ok((connection, agreement))
    }

    /// Keeps the tools current for as long as the connection is of use.
    async fn watch(&self, connection: &Connection, agreement: Agreement) -> Ending {
        let idle_timeout = self.shared.spec.idle_timeout;
        let idle = self.shared.usage.when_idle(idle_timeout.unwrap_or_default(), || {
            tracing::debug!("{} is idle, and is stopped until it is needed", self.shared.spec.name);
            self.publish(State::Idle, true);
        });
        tokio::select! {
            reason = connection.inbox.ended() => Ending::Broke(reason),
            () = idle, if idle_timeout.is_some() => Ending::Idle,
            outdated = self.credentials_outdated() => Ending::Credentials(outdated),
            never = connection.listen(agreement) => match never {},
            never = self.follow_changes(connection, agreement.revision) => match never {},
        }
    }

    async fn credentials_outdated(&self) -> Outdated {
        match &self.shared.spec.credentials {
            Some(supply) => supply.outdated(&self.credentials).await,
            None => std::future::pending().await,
        }
    }

    async fn retire(&mut self, outdated: Outdated) {
        tracing::info!(
            "{} is started again, since its credentials have changed",
            self.shared.spec.name
        );
        self.publish(State::Starting, false);
        if outdated == Outdated::Withdrawn {
            self.close_all().await;
        } else if let Some(old) = self.open.take() {
            self.retired.add(old);
        }
    }

    async fn follow_changes(&self, connection: &Connection, revision: Revision) -> Infallible {
        let mut changes = connection.inbox.tool_changes.subscribe();
        let (mut backoff, mut retry) = (Backoff::default(), None);
        loop {
            let covered = self.shared.status.borrow().list_covers;
            tokio::select! {
                _ = changes.wait_for(|count| *count > covered) => {}
                () = sleep(retry.unwrap_or_default()), if retry.is_some() => {}
            }
            let covers = *changes.borrow();
            self.shared.status.send_modify(|status| {
                (status.list_asked, status.listing) = (Instant::now(), true);
            });
            let listed = timeout(self.shared.spec.start_timeout, connection.list_tools(revision));
            let tools = listed.await.unwrap_or_else(|_| Err(Failure::unavailable("no answer")));
            let spec = &self.shared.spec;
            let fault =
                tools.as_ref().err().map(|why| spec.endpoint.conceal(why.to_string().into()));
            if let Some(why) = &fault {
                tracing::debug!("{}: keeping its old tools: {why}", spec.name);
            }
            // Nothing else shows that a server at a URL has gone, or is back.
            let outage = fault.filter(|_| connection.transport.is_stateless());
            retry = outage.as_ref().map(|_| backoff.next_pause());
            if outage.is_none() {
                backoff = Backoff::default();
            }
            self.publish_outage(outage);
            self.publish_tools(tools.ok(), covers);
            sleep(RELIST_GAP).await;
        }
    }

    fn publish_outage(&self, outage: Option<Arc<str>>) {
        if self.shared.status.borrow().outage == outage {
            return;
        }
        if let Some(reason) = &outage {
            tracing::warn!("{} is down: {reason}", self.shared.spec.name);
        }
        self.shared
            .status
            .send_modify(|status| (status.outage, status.since) = (outage, Instant::now()));
        self.shared.changes.send_replace(());
    }

    fn publish_tools(&self, tools: Option<ToolList>, covers: u64) {
        let old = self.shared.status.borrow().tools.clone();
        let new = tools.filter(|tools| old.as_deref() != Some(tools)).map(Arc::new);
        self.shared.status.send_modify(|status| {
            (status.list_asked, status.list_covers, status.listing) =
                (Instant::now(), covers, false);
            status.tools = new.clone().or(old);
        });
        if new.is_some() {
            self.shared.changes.send_replace(());
        }
    }

    fn publish(&self, state: State, on_demand: bool) {
        let connection = self.open.clone().filter(|_| matches!(state, State::Ready(_)));
        self.shared.status.send_modify(|status| {
            (status.state, status.since, status.outage) = (state, Instant::now(), None);
            (status.connection, status.on_demand) = (connection, on_demand);
        });
        self.shared.changes.send_replace(());
    }

    async fn close(&mut self) {
        close(&mut self.open).await;
    }

    async fn close_all(&mut self) {
        tokio::join!(close(&mut self.open), self.retired.close());
    }
}

/// It stays in its place until it is closed, so that a shutdown that comes meanwhile waits for it.
async fn close(open: &mut Option<Arc<Connection>>) {
    if let Some(connection) = open {
        connection.close().await;
    }
    *open = None;
}
