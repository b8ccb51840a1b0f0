//! The gateway as a library.

use std::borrow::Cow;
use std::sync::Arc;
use std::{fmt, io};

use arc_swap::ArcSwap;
use gateway_proxy::wire::Json;
use gateway_proxy::{Call, Fleet, State, Tool};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;

use crate::call::{Target, call_tool};
use crate::metrics::Metrics;
use crate::operation::Operation;
use crate::reload::Loader;
use crate::snapshot::Snapshot;
use crate::{
    AuditSink, Builder, Caller, Configuration, Error, ErrorCode, ServeOptions, ServerInfo, Status,
    ToolReply, catalog, session,
};

/// Many servers behind one set of rules. Clones share everything; when the last is dropped, the
/// servers are ended.
#[derive(Clone)]
pub struct Gateway(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) snapshot: ArcSwap<Snapshot>,
    pub(crate) loader: Mutex<Loader>,
    /// Marks each reload that changed something.
    pub(crate) reloads: watch::Sender<()>,
    pub(crate) fleet: Fleet,
    pub(crate) default_agent: Option<String>,
    pub(crate) audit: Option<Box<dyn AuditSink>>,
    pub(crate) metrics: Metrics,
}

impl Inner {
    pub(crate) fn flush_audit(&self) {
        if let Some(sink) = &self.audit {
            sink.flush();
        }
    }
}

impl Gateway {
    /// Begins a gateway on these files.
    pub fn builder(configuration: Configuration) -> Builder {
        Builder::new(configuration)
    }

    /// The servers that `caller` may use.
    pub fn servers(&self, caller: &Caller) -> Result<Vec<ServerInfo>, Error> {
        let mut operation = Operation::new(&self.0, "list_servers", caller);
        let servers = catalog::servers(&mut operation);
        self.finish(operation, servers)
    }

    /// The tools of `server` that `caller` may use. A server that is starting is waited for.
    pub async fn tools(&self, caller: &Caller, server: &str) -> Result<Vec<Arc<Tool>>, Error> {
        let mut operation = Operation::new(&self.0, "get_server_tools", caller);
        let offer = catalog::server_tools(&mut operation, server).await;
        self.finish(operation, offer.map(|offer| offer.tools))
    }

    /// Calls a tool as `caller`. `arguments` is a JSON object. Dropping the future cancels the call.
    pub async fn call(
        &self,
        caller: &Caller,
        server: &str,
        tool: &str,
        arguments: impl Into<Json>,
    ) -> Result<ToolReply, Error> {
        let mut operation = Operation::new(&self.0, "execute_tool", caller);
        let call = Call::new(arguments.into());
        let reply = if call.arguments.raw().is_object() {
            call_tool(&mut operation, Target::Tool { server, tool }, call, None).await
        } else {
            Err(Error::new(ErrorCode::InvalidArguments, "The arguments must be a JSON object."))
        };
        self.finish(operation, reply)
    }

    fn finish<T>(&self, operation: Operation<'_>, outcome: Result<T, Error>) -> Result<T, Error> {
        let outcome = operation.finish(outcome);
        self.0.flush_audit();
        outcome
    }

    /// Serves one MCP client, of any revision, over newline-delimited JSON.
    ///
    /// When `input` ends, calls in flight get one second more, and are then cancelled. The servers
    /// keep running.
    pub async fn serve(
        &self,
        input: impl AsyncRead + Unpin,
        output: impl AsyncWrite + Unpin,
        options: ServeOptions,
    ) -> io::Result<()> {
        session::serve(self.0.clone(), input, output, options).await
    }

    /// Reads every file again. One that fails to load leaves its last good version in force.
    /// Servers whose entries are unchanged keep running, and calls in flight finish.
    pub async fn reload(&self) {
        self.0.clone().reload(true).await;
    }

    /// Waits until no server is starting.
    pub async fn settled(&self) {
        let mut changes = self.0.fleet.changes();
        while self.0.snapshot.load().servers.values().any(|slot| slot.state() == State::Starting) {
            let _ = changes.changed().await;
        }
    }

    /// The state of every file and server, and the counts so far. No rules apply to it.
    pub fn status(&self) -> Status {
        Status::of(&self.0)
    }

    /// `text` without the secrets of the server file.
    ///
    /// What servers write to stderr is logged through `tracing` as it is, so a program that shows
    /// those events passes them through this.
    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.0.snapshot.load().redactor.logs.text(text)
    }

    /// Ends every server, and waits until its processes are gone: about three seconds at most.
    pub async fn shutdown(&self) {
        self.0.fleet.shutdown().await;
        self.0.flush_audit();
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let snapshot = self.0.snapshot.load();
        f.debug_struct("Gateway").field("servers", &snapshot.servers.keys()).finish_non_exhaustive()
    }
}
