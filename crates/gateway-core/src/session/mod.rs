//! Serving one MCP client, whatever carries its messages.

mod calls;
mod features;
mod host;
mod interface;
mod lifecycle;
mod method;
mod notify;
mod request;
mod responder;
mod running;
pub(crate) mod stream;
mod subscriptions;
mod surface;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gateway_policy::syntax::quoted;
use gateway_proxy::Call;
use gateway_proxy::wire::{Era, Id, Json, Message, ObjectBuilder, Outbox, Reply, Revision};
use parking_lot::Mutex;
use tokio::sync::Notify;

pub use self::interface::{Answer, Channel, ServeOptions};
use self::method::{Local, Method, Work};
use self::request::Request;
use self::running::Running;
use crate::dialogue::{Input, Line, Questions};
use crate::features::updates::Subscription;
use crate::gateway::Inner;
use crate::operation::Operation;

const METHOD_NOT_FOUND: i64 = -32601;

/// One client, for a transport of your own. Clones share it. A 2026-07-28 request needs nothing
/// from an earlier one, so each can have a session to itself. The types of its messages are in
/// [`proxy::wire`](gateway_proxy::wire).
#[derive(Clone)]
pub struct Session(Arc<State>);

struct State {
    gateway: Arc<Inner>,
    options: ServeOptions,
    /// Tells this client from the others on a server.
    number: u64,
    /// Set for a sole client, whose servers are read no faster than it reads.
    paced_by: Option<Outbox>,
    questions: Arc<Questions>,
    memory: Mutex<Memory>,
    closing: Notify,
}

#[derive(Default)]
struct Memory {
    /// From a legacy client's handshake on.
    capabilities: Option<Json>,
    revision: Option<Revision>,
    log_level: Option<usize>,
    /// Where what belongs to no request goes.
    stream: Option<Arc<dyn Channel>>,
    running: Running,
    /// A legacy client's, by URI.
    subscriptions: HashMap<String, Subscription>,
    /// How often the client has listed its tools, and a hash of the last list.
    shown: Option<(u64, u64)>,
    has_listed_features: bool,
    has_offered: bool,
    closed: bool,
}

/// A request that cannot be answered at once.
struct Job {
    work: Work,
    request: Request,
}

impl Session {
    pub(crate) fn new(
        gateway: Arc<Inner>,
        options: ServeOptions,
        paced_by: Option<Outbox>,
    ) -> Self {
        static SESSIONS: AtomicU64 = AtomicU64::new(1);
        let number = SESSIONS.fetch_add(1, Ordering::Relaxed);
        let (questions, memory, closing) = Default::default();
        Self(Arc::new(State { gateway, options, number, paced_by, questions, memory, closing }))
    }

    /// Answers a request. What precedes the answer goes to `channel`. Dropping the future cancels
    /// the request, and it gives `None` if a [notification](Self::notify) did.
    ///
    /// Call [`Gateway::flush_audit`](crate::Gateway::flush_audit) before the answer is sent.
    pub async fn request(
        &self,
        id: Id,
        method: &str,
        params: Option<Json>,
        channel: Arc<dyn Channel>,
    ) -> Option<Answer> {
        match self.0.begin(method, params) {
            Ok(job) => self.0.register(id, job, channel).run().await,
            Err(reply) => Some(reply.into()),
        }
    }

    /// Takes a notification.
    pub fn notify(&self, method: &str, params: Option<Json>) {
        match method {
            "notifications/cancelled" => {
                let id = params.as_ref().and_then(|params| params.raw().get("requestId"));
                id.and_then(Id::from_raw).inspect(|id| self.0.memory.lock().running.cancel(id));
            }
            "notifications/roots/list_changed" if self.0.gateway.sole_client => {
                let snapshot = self.0.gateway.snapshot.load();
                snapshot
                    .servers
                    .values()
                    .flat_map(|slot| &slot.pool)
                    .for_each(|pool| pool.roots_changed());
            }
            _ => {}
        }
    }

    /// Takes the client's answer to a server's request. Returns false if none waits for it.
    pub fn respond(&self, id: &Id, reply: Reply) -> bool {
        self.0.questions.answer(id, reply)
    }

    /// Sends a legacy client what belongs to no request, until the session is closed.
    pub async fn announce(&self, channel: Arc<dyn Channel>) {
        self.0.announce(channel, true).await;
    }

    /// What a legacy client's `initialize` has settled, once it has been answered: an object with
    /// `protocolVersion` and `capabilities`.
    pub fn handshake(&self) -> Option<Json> {
        let (memory, mut settled) = (self.0.memory.lock(), ObjectBuilder::default());
        settled.string("protocolVersion", memory.revision?.as_str());
        Some(settled.raw("capabilities", memory.capabilities.as_ref()?.raw()).build())
    }

    /// Goes on from the [`handshake`](Self::handshake) of another session, as on another replica.
    pub fn resume(&self, handshake: Json) {
        if let Ok(request) = Request::read(Some(handshake)) {
            self.0.shake_hands(&request);
        }
    }

    /// The `Mcp-Param-*` headers of a call to the tool that is listed as `name`: see
    /// [`Tool::param_headers`](crate::Tool::param_headers).
    #[cfg(feature = "http")]
    pub fn param_headers(
        &self,
        name: &str,
        arguments: gateway_proxy::wire::Raw<'_>,
    ) -> Vec<(String, Option<String>)> {
        self.0.listed_tool(name).map(|tool| tool.param_headers(arguments)).unwrap_or_default()
    }

    /// Ends the subscriptions, and the wait for the client's answers. Other requests go on.
    pub fn close(&self) {
        let mut memory = self.0.memory.lock();
        memory.closed = true;
        let ended = (std::mem::take(&mut memory.subscriptions), memory.stream.take());
        drop((memory, ended));
        self.0.closing.notify_waiters();
        self.0.questions.withdraw();
    }
}

impl State {
    /// The error is the answer to a request that needs no server, or cannot be served.
    fn begin(self: &Arc<Self>, method: &str, params: Option<Json>) -> Result<Job, Reply> {
        let request = Request::read(params)?;
        let known = Method::of(method, request.era);
        if self.gateway.sole_client && !matches!(known, Some(Method::Local(Local::Ping)) | None) {
            self.offer(&request, matches!(known, Some(Method::Local(Local::Initialize))));
        }
        match known {
            Some(Method::Work(work)) => Ok(Job { work, request }),
            Some(Method::Local(method)) => Err(self.answer_at_once(method, &request)),
            None => Err(Reply::error(
                METHOD_NOT_FOUND,
                &format!("Method not found: {}.", quoted(method)),
            )),
        }
    }

    async fn perform(self: &Arc<Self>, id: &Id, job: &Job, channel: Arc<dyn Channel>) -> Answer {
        let Job { work, request } = job;
        let line = Arc::new(self.line(Some(request), channel));
        match *work {
            Work::CallTool => self.call_tool(request, &line).await,
            Work::ListTools => Box::pin(self.list_tools(request, &line)).await,
            Work::Listen => Box::pin(self.listen(id, request, &line)).await,
            Work::Feature(feature) => Box::pin(self.feature(feature, request, &line)).await,
        }
    }

    fn line(&self, request: Option<&Request>, channel: Arc<dyn Channel>) -> Line {
        let modern = request.filter(|request| request.era == Era::Modern);
        let (capabilities, log_level) = match modern {
            Some(request) => (request.capabilities.clone(), request.log_level),
            None => {
                let memory = self.memory.lock();
                (memory.capabilities.clone(), memory.log_level)
            }
        };
        Line {
            asked: false.into(),
            gateway: Arc::downgrade(&self.gateway),
            questions: self.questions.clone(),
            channel,
            era: if modern.is_some() { Era::Modern } else { Era::Legacy },
            capabilities,
            log_level,
            input: Input {
                state: modern.and_then(|request| request.state.clone()),
                responses: modern.and_then(|request| request.responses.clone()),
            },
        }
    }

    fn operation<'a>(
        &'a self,
        name: &'static str,
        request: &Request,
        line: Option<&'a Arc<Line>>,
    ) -> Operation<'a> {
        let mut operation = Operation::new(&self.gateway, name, &self.options.caller);
        (operation.line, operation.trace) = (line, request.trace);
        operation
    }

    /// What a server is sent for `request`, and where its other messages go.
    fn call_of(&self, request: &Request, line: &Arc<Line>) -> Call {
        let mut call = Call::new(request.arguments.clone().unwrap_or(Json::empty_object()));
        (call.era, call.client) = (request.era, self.number);
        call.listener = Some(line.clone());
        (call.capabilities, call.log_level) = (line.capabilities.clone(), line.log_level);
        call.relayed = request.has_extras.then(|| request.params.clone());
        call.task = request.task.clone().filter(|_| request.era == Era::Legacy);
        call.paced_by.clone_from(&self.paced_by);
        if request.wants_progress {
            let (channel, paced) = (line.channel.clone(), self.paced_by.is_some());
            call.on_progress = Some(Arc::new(move |params| {
                // Without pacing, dropping progress is what keeps it from gathering.
                if paced || channel.has_room() {
                    channel.send(&notification("notifications/progress", Some(params)));
                }
            }));
        }
        call
    }

    async fn closed(&self) {
        let closing = self.closing.notified();
        if !self.memory.lock().closed {
            closing.await;
        }
    }
}

fn notification(method: &'static str, params: Option<Json>) -> Message {
    Message::Notification { method: method.into(), params }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("options", &self.0.options).finish_non_exhaustive()
    }
}
