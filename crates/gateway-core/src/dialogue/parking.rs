//! A legacy server's call, kept open while a modern client goes to fetch its input.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use gateway_proxy::wire::{Json, ObjectBuilder, Reply};
use gateway_proxy::{Call, Failure, Listener, Question};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::{Errand, Line, MAX_INPUTS};
use crate::caller::Owner;
use crate::seal::random_name;
use crate::{Error, ErrorCode};

const MAX_PARKED: usize = 4096;
const MAX_PARKED_BY_ONE: usize = 256;
/// After this long without its input, a call is cancelled.
const PATIENCE: Duration = Duration::from_mins(10);

/// A call under way, with the questions that its server has asked.
pub(super) struct Running {
    call: BoxFuture<'static, Result<Reply, Failure>>,
    collector: Arc<Collector>,
    arriving: mpsc::Receiver<Question>,
    open: Vec<(String, Question)>,
    asked: u64,
}

pub(super) enum Step {
    Done(Result<Reply, Failure>),
    Asking(Running),
}

struct Collector {
    line: Arc<Line>,
    questions: mpsc::Sender<Question>,
    /// The request that began the call has had its answer, so nothing more may be sent for it.
    parked: AtomicBool,
}

impl Listener for Collector {
    fn notice(&self, server: &str, method: &'static str, params: Json) {
        if !self.parked.load(Ordering::Relaxed) {
            self.line.notice(server, method, params);
        }
    }

    fn ask(&self, _: &str, question: Question) {
        match self.line.objection(question.method(), question.params().map(Json::raw)) {
            Some(objection) => question.answer(Reply::error(-32601, &objection)),
            None => drop(self.questions.try_send(question)),
        }
    }
}

impl Running {
    pub(super) fn start(errand: Arc<Errand>, mut call: Call, line: Arc<Line>) -> Self {
        let (questions, arriving) = mpsc::channel(MAX_INPUTS);
        let collector = Arc::new(Collector { line, questions, parked: false.into() });
        call.listener = Some(collector.clone());
        if let Some(forward) = call.on_progress.take() {
            let collector = collector.clone();
            call.on_progress = Some(Arc::new(move |params| {
                if !collector.parked.load(Ordering::Relaxed) {
                    forward(params);
                }
            }));
        }
        let call = Box::pin(async move { errand.send(&call).await });
        Self { call, collector, arriving, open: Vec::new(), asked: 0 }
    }

    pub(super) fn was_parked(&self) -> bool {
        self.collector.parked.load(Ordering::Relaxed)
    }

    /// Gives the server the responses that there are. The other questions stay open.
    pub(super) fn answer(&mut self, responses: Option<&Json>) {
        for (key, question) in std::mem::take(&mut self.open) {
            match responses.and_then(|all| all.raw().get(&key)).filter(|one| one.is_object()) {
                Some(response) => question.answer(Reply::Result(response.to_json())),
                None => self.open.push((key, question)),
            }
        }
    }

    /// Runs until the call ends, or needs input.
    pub(super) async fn advance(mut self) -> Step {
        let is_waiting = !self.open.is_empty();
        let mut next = tokio::select! {
            biased;
            outcome = &mut self.call => return Step::Done(outcome),
            question = self.arriving.recv() => question,
            () = async {}, if is_waiting => None,
        };
        while let Some(question) = next.filter(|_| self.open.len() < MAX_INPUTS) {
            self.asked += 1;
            self.open.push((format!("input_{}", self.asked), question));
            next = self.arriving.try_recv().ok();
        }
        self.collector.parked.store(true, Ordering::Relaxed);
        Step::Asking(self)
    }

    /// The open questions, as `inputRequests`.
    pub(super) fn requests(&self) -> Json {
        let mut requests = ObjectBuilder::default();
        for (key, question) in &self.open {
            let params = question.params().cloned().unwrap_or(Json::empty_object());
            let mut request = ObjectBuilder::default();
            request.string("method", question.method()).raw("params", params.raw());
            requests.raw(key, request.build().raw());
        }
        requests.build()
    }
}

#[derive(Default)]
pub(crate) struct Parking(Arc<Mutex<HashMap<String, Parked>>>);

struct Parked {
    running: Running,
    owner: Owner,
    expiry: AbortHandle,
}

impl Parking {
    /// Returns the ticket with which the call can be taken, once.
    pub(super) fn park(&self, running: Running, owner: Owner) -> Result<String, Error> {
        let mut lot = self.0.lock();
        let own = lot.values().filter(|parked| parked.owner == owner).count();
        if lot.len() >= MAX_PARKED || own >= MAX_PARKED_BY_ONE {
            let message = "Too many calls are waiting for input, so this one was cancelled. It may \
                           have run in part.";
            return Err(Error::new(ErrorCode::RateLimited, message));
        }
        let (ticket, shared) = (random_name(), Arc::downgrade(&self.0));
        let expired = ticket.clone();
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(PATIENCE).await;
            let parked = shared.upgrade().and_then(|lot| lot.lock().remove(&expired));
            drop(parked);
        });
        lot.insert(ticket.clone(), Parked { running, owner, expiry: expiry.abort_handle() });
        Ok(ticket)
    }

    pub(super) fn take(&self, ticket: &str) -> Option<Running> {
        let parked = self.0.lock().remove(ticket)?;
        parked.expiry.abort();
        Some(parked.running)
    }

    /// Cancels every call.
    pub(crate) fn clear(&self) {
        let parked = std::mem::take(&mut *self.0.lock());
        parked.values().for_each(|parked| parked.expiry.abort());
    }
}
