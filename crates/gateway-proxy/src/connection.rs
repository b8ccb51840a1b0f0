//! Requests on one open connection.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::{Mutex, OnceCell};

use crate::call::with_meta;
use crate::inbox::Inbox;
use crate::transport::{Context, SendError, Transport};
use crate::wire::{Era, Id, Json, Message, ObjectBuilder, Reply, Revision};
use crate::{Call, Failure, Tool};

pub(crate) struct Connection {
    pub(crate) inbox: Arc<Inbox>,
    pub(crate) transport: Box<dyn Transport>,
    /// For a modern server over HTTP: the revision in which it also takes a handshake, if any.
    second_era: OnceCell<Option<Revision>>,
    /// Counts sessions, so that many calls that find one expired renew it once.
    session: Mutex<u64>,
    served: AtomicBool,
}

impl Connection {
    pub(crate) fn new(inbox: Arc<Inbox>, transport: impl Transport + 'static) -> Arc<Self> {
        Arc::new(Self {
            inbox,
            transport: Box::new(transport),
            second_era: OnceCell::new(),
            session: Mutex::new(0),
            served: AtomicBool::new(false),
        })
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
        let mut revision = agreed;
        if call.era == Era::Legacy && agreed.era() == Era::Modern && self.transport.is_stateless() {
            let second = self.second_era.get_or_try_init(|| Box::pin(self.try_second_era()));
            revision = second.await?.unwrap_or(agreed);
        }
        let context = Context { revision, call: Some((tool, call)) };
        let params = |token| call.params(tool, revision, token);
        let outcome = self.in_session("tools/call", context, params).await;
        if let Err(SendError::Refused(_)) = outcome {
            // A listing shows whether the fault lies with this call or with the connection.
            self.inbox.note_tool_change();
        }
        let reply = outcome?;
        self.served.store(true, Ordering::Relaxed);
        Ok(reply)
    }

    /// Sends a request of our own. `members` is its `params` without `_meta`.
    pub(crate) async fn request(
        &self,
        revision: Revision,
        method: &'static str,
        members: &Json,
    ) -> Result<Reply, SendError> {
        let params = |_| {
            let mut params = ObjectBuilder::default();
            params.extend(members.raw());
            with_meta(params, None, revision, None)
        };
        self.in_session(method, Context::of(revision), params).await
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
                self.inbox.note_tool_change();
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
        let call = context.call.map(|(_, call)| call);
        let progress = call.and_then(Call::progress);
        let wants_progress = progress.is_some();
        let (id, mut answer) =
            self.inbox.expect(progress, call.and_then(|call| call.paced_by.clone()))?;
        // A handshake may not be cancelled, and an old server may not survive the notification.
        let cancellable = !matches!(method, "initialize" | "server/discover");
        let mut pending = Pending { connection: self, id, revision: context.revision, cancellable };
        let params = Some(params(wants_progress.then_some(id)));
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
