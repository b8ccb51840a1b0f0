//! Requests on one open connection.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use tokio::runtime::Handle;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::timeout;

use crate::call::with_meta;
use crate::handshake::PROBE_TIMEOUT;
use crate::inbox::Inbox;
use crate::transport::{Context, SendError, Transport};
use crate::wire::{Era, Id, Json, Message, ObjectBuilder, Raw, Reply, Revision};
use crate::{Call, Failure, LOG_LEVELS, Tool};

pub(crate) struct Connection {
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) transport: Box<dyn Transport>,
    /// For a modern server over HTTP: the revision in which it also takes a handshake, if any.
    second_era: OnceCell<Option<Revision>>,
    /// Counts sessions, so that many calls that find one expired renew it once.
    session: Mutex<u64>,
    served: AtomicBool,
    /// What the server has said that it can do.
    pub(crate) capabilities: parking_lot::Mutex<Json>,
    pub(crate) instructions: OnceLock<String>,
    /// The revision of its handshake, if it had one.
    pub(crate) greeted: parking_lot::Mutex<Option<Revision>>,
    /// The least level of log messages that a server with a handshake has been asked for.
    log_level: AtomicUsize,
}

impl Connection {
    pub(crate) fn new(inbox: Arc<Inbox>, transport: impl Transport + 'static) -> Arc<Self> {
        let connection = Arc::new(Self {
            inbox,
            transport: Box::new(transport),
            second_era: OnceCell::new(),
            session: Mutex::new(0),
            served: AtomicBool::new(false),
            capabilities: Json::empty_object().into(),
            instructions: OnceLock::new(),
            greeted: None.into(),
            log_level: AtomicUsize::new(usize::MAX),
        });
        let _ = connection.inbox.connection.set(Arc::downgrade(&connection));
        connection
    }

    pub(crate) fn has(&self, capability: &str) -> bool {
        self.capabilities.lock().raw().get(capability).is_some_and(|value| !value.is_null())
    }

    /// Whether it has declared that it tells of changes to this list.
    pub(crate) fn announces(&self, capability: &str) -> bool {
        let declared = self.capabilities.lock();
        let flag = declared.raw().get(capability).and_then(|list| list.get("listChanged"));
        flag.and_then(Raw::bool) == Some(true)
    }

    pub(crate) fn speaks_both_eras(&self) -> bool {
        self.second_era.get().is_some_and(Option::is_some)
    }

    /// Whether a tool call was ever answered, which shows that the server can work.
    pub(crate) fn has_served(&self) -> bool {
        self.served.load(Ordering::Relaxed)
    }

    /// Keeps to the agreed revision even for callers of the other era.
    pub(crate) fn stay_in_one_era(&self) {
        let _ = self.second_era.set(None);
    }

    pub(crate) async fn call(
        &self,
        agreed: Revision,
        tool: &Tool,
        call: &Call,
    ) -> Result<Reply, Failure> {
        let revision = self.prepare_for(agreed, call).await?;
        let context = Context { revision, call: Some(call), tool: Some(tool) };
        let task = call.task.as_ref().filter(|_| revision.era() == Era::Legacy);
        let params = |token| {
            let mut members = call.members(tool);
            if let Some(task) = task {
                members.raw("task", task.raw());
            }
            with_meta(members, Some(call), &self.inbox.hub, revision, token)
        };
        let outcome = self.in_session("tools/call", context, params).await;
        if let Err(SendError::Refused(_)) = outcome {
            // A listing shows whether the fault lies with this call or with the connection.
            self.inbox.note_tool_change();
        }
        let reply = outcome?;
        self.served.store(true, Ordering::Relaxed);
        Ok(reply)
    }

    /// Sends a caller's request other than a tool call.
    pub(crate) async fn relay(
        &self,
        agreed: Revision,
        method: &'static str,
        members: &Json,
        call: &Call,
    ) -> Result<Reply, Failure> {
        let revision = self.prepare_for(agreed, call).await?;
        let context = Context { revision, call: Some(call), tool: None };
        Ok(self.send_members(method, members, context).await?)
    }

    /// The revision in which `call` is sent, once the server logs as much as it wants.
    async fn prepare_for(&self, agreed: Revision, call: &Call) -> Result<Revision, Failure> {
        let mut revision = agreed;
        if call.era == Era::Legacy && agreed.era() == Era::Modern && self.transport.is_stateless() {
            let second = self.second_era.get_or_try_init(|| Box::pin(self.try_second_era()));
            revision = second.await?.unwrap_or(agreed);
        }
        if let Some(level) = call.log_level
            && revision.era() == Era::Legacy
            && self.log_level.fetch_min(level, Ordering::Relaxed) > level
            && self.has("logging")
        {
            let level = Json::from(serde_json::json!({"level": LOG_LEVELS.get(level)}));
            let asked = self.request(revision, "logging/setLevel", &level);
            let _ = Box::pin(timeout(PROBE_TIMEOUT, asked)).await;
        }
        Ok(revision)
    }

    /// Answers one of the server's own requests.
    pub(crate) fn answer(self: Arc<Self>, id: Id, reply: Reply) {
        self.send_later(Message::Response { id: Some(id), reply });
    }

    pub(crate) fn tell(self: Arc<Self>, method: &'static str) {
        self.send_later(Message::Notification { method: method.into(), params: None });
    }

    /// Does nothing for a server without a handshake, which takes neither kind of message.
    fn send_later(self: Arc<Self>, message: Message) {
        let greeted = *self.greeted.lock();
        if let (Some(revision), Ok(runtime)) = (greeted, Handle::try_current()) {
            runtime.spawn(async move {
                timeout(PROBE_TIMEOUT, self.transport.send(&message, Context::of(revision))).await
            });
        }
    }

    /// Sends a request of our own. `members` is its `params` without `_meta`.
    pub(crate) async fn request(
        &self,
        revision: Revision,
        method: &'static str,
        members: &Json,
    ) -> Result<Reply, SendError> {
        self.send_members(method, members, Context::of(revision)).await
    }

    async fn send_members(
        &self,
        method: &'static str,
        members: &Json,
        context: Context<'_>,
    ) -> Result<Reply, SendError> {
        let params = |token| {
            let mut params = ObjectBuilder::default();
            params.extend(members.raw());
            with_meta(params, context.call, &self.inbox.hub, context.revision, token)
        };
        self.in_session(method, context, params).await
    }

    /// One exchange, repeated once in a new session if the server has forgotten the old one.
    async fn in_session(
        &self,
        method: &'static str,
        context: Context<'_>,
        params: impl Fn(Option<u64>) -> Json,
    ) -> Result<Reply, SendError> {
        let may_expire = self.transport.is_stateless() && context.revision.era() == Era::Legacy;
        let mut renewed = false;
        loop {
            let seen = if may_expire { *self.session.lock().await } else { 0 };
            match self.exchange(method, context, &params).await {
                Err(SendError::SessionExpired) if !renewed => renewed = true,
                outcome => return outcome,
            }
            let mut session = self.session.lock().await;
            if *session == seen {
                // However the handshake broke, the request itself has not run.
                Box::pin(self.initialize(context.revision)).await.map_err(|error| match error {
                    SendError::Failed(failure) => Failure::unavailable(failure.to_string()).into(),
                    refusal => refusal,
                })?;
                *session += 1;
                self.log_level.store(usize::MAX, Ordering::Relaxed);
                self.inbox.renewals.send_replace(());
                self.inbox.note_gap();
            }
        }
    }

    /// Sends one request and waits for its reply. Dropping the future cancels the request.
    /// `params` is given the progress token to use, if progress is wanted.
    pub(crate) async fn exchange(
        &self,
        method: &'static str,
        context: Context<'_>,
        params: impl Fn(Option<u64>) -> Json,
    ) -> Result<Reply, SendError> {
        let progress = context.call.and_then(Call::progress);
        let wants_progress = progress.is_some();
        let (id, mut answer) = self.inbox.expect(method, progress, context.call)?;
        // A handshake may not be cancelled, and an old server may not survive the notification.
        let cancellable = !matches!(method, "initialize" | "server/discover");
        let mut pending = Pending { connection: self, id, revision: context.revision, cancellable };
        let params = params(wants_progress.then_some(id));
        if method.starts_with("tasks/") {
            self.inbox
                .note_task(id, params.raw().get("taskId").and_then(Raw::string).map(Into::into));
        }
        let params = Some(params);
        let request = Message::Request { id: Id::Number(id), method: method.into(), params };
        let answer = tokio::select! {
            biased;
            sent = self.transport.send(&request, context) => {
                pending.cancellable &= matches!(sent, Ok(()) | Err(SendError::Failed(Failure::Interrupted(_))));
                sent?;
                answer.await
            }
            answer = &mut answer => answer,
        };
        let dropped = |_| Failure::Interrupted("the connection was closed".into());
        Ok(answer.map_err(dropped)??)
    }

    pub(crate) async fn close(&self) {
        self.transport.close().await;
        self.inbox.end("it was stopped");
    }
}

/// Tells the server when a request is abandoned, whether by a timeout or by its caller.
struct Pending<'a> {
    connection: &'a Connection,
    id: u64,
    revision: Revision,
    cancellable: bool,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if self.connection.inbox.forget(self.id) && self.cancellable {
            let params = Some(ObjectBuilder::default().value("requestId", self.id).build());
            let method = "notifications/cancelled".into();
            self.connection
                .transport
                .cancel(Message::Notification { method, params }, self.revision);
        }
    }
}
