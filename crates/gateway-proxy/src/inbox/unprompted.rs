//! A server's own requests and logs, each brought to the one client that it belongs to.

use std::sync::Arc;

use super::{Inbox, Waiter};
use crate::attribution::{Attribution, Party};
use crate::error::excerpt;
use crate::wire::{Id, Json, Raw, Reply};
use crate::{Listener, Question};

const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
const AMBIGUOUS: &str = "several clients have calls on this server, so the gateway cannot tell whose \
                         this is. Give the server an `isolation` in the gateway's settings.";

impl Inbox {
    /// Notes that the request `id` is about one of the server's tasks.
    pub(crate) fn note_task(&self, id: u64, task: Option<String>) {
        self.requests.lock().waiting.entry(id).and_modify(|waiter| waiter.task = task);
    }

    fn attribute(&self, within: Option<u64>, params: Option<&Json>) -> Attribution {
        let related = params.and_then(|params| params.raw().get("_meta")?.get(RELATED_TASK));
        let requests = self.requests.lock();
        // A task outlives its call, so the calls in flight say nothing of whose it is.
        if let (Some(related), None) = (related, within) {
            let task = related.get("taskId").and_then(Raw::string);
            let follows =
                |waiter: &&Waiter| task.is_some() && waiter.task.as_deref() == task.as_deref();
            let party =
                requests.waiting.values().find(follows).and_then(|waiter| waiter.party.clone());
            return party.map_or(Attribution::NoCall, Attribution::To);
        }
        fn caller(waiter: &Waiter) -> Option<&Party> {
            waiter.party.as_ref().filter(|_| !waiter.is_subscription)
        }
        let Some(within) = within else {
            let calls = requests.waiting.iter().filter_map(|(id, it)| Some((*id, caller(it)?)));
            return requests.abandoned.attribute(calls);
        };
        let party = requests.waiting.get(&within).and_then(caller).cloned();
        party.map_or(Attribution::NoCall, Attribution::To)
    }

    fn host(&self) -> Option<Arc<dyn Listener>> {
        self.hub.commons.offer.borrow().as_ref()?.host.clone()
    }

    pub(super) fn notice(&self, within: Option<u64>, method: &'static str, params: Json) {
        let listener = match self.attribute(within, Some(&params)) {
            Attribution::To(party) => party.listener,
            Attribution::NoCall => self.host(),
            Attribution::Ambiguous => None,
        };
        match listener {
            Some(listener) => listener.notice(self.server(), method, params),
            None => tracing::debug!("{}: {}", self.server(), excerpt(params.as_str().as_bytes())),
        }
    }

    /// Passes on one of the server's own requests, unless it can be answered at once.
    pub(super) fn ask(
        &self,
        within: Option<u64>,
        id: &Id,
        method: &str,
        params: Option<Json>,
    ) -> Option<Reply> {
        let attribution = self.attribute(within, params.as_ref());
        let listener = match (method, &self.hub.roots, attribution) {
            ("ping", ..) => return Some(Reply::Result(Json::empty_object())),
            ("roots/list", Some(roots), _) => return Some(Reply::Result(roots.clone())),
            (_, _, Attribution::To(party)) => party.listener,
            (_, _, Attribution::NoCall) => self.host(),
            (_, _, Attribution::Ambiguous) => {
                tracing::warn!(
                    "{}: refused its {}: {AMBIGUOUS}",
                    self.server(),
                    excerpt(method.as_bytes())
                );
                return Some(Reply::error(-32603, &format!("Refused: {AMBIGUOUS}")));
            }
        };
        let (Some(listener), Some(connection)) = (listener, self.connection.get()) else {
            return Some(Reply::error(-32601, "There is no client that could answer this."));
        };
        let question = Question::new(id.clone(), method, params, connection.clone());
        let mut requests = self.requests.lock();
        requests.asked.retain(|_, open| open.strong_count() > 0);
        requests.asked.insert(id.clone(), Arc::downgrade(&question.withdrawn));
        drop(requests);
        listener.ask(self.server(), question);
        None
    }

    /// A server with a handshake cancels one of its own requests.
    pub(super) fn withdraw(&self, params: Raw<'_>) -> Option<()> {
        let id = Id::from_raw(params.get("requestId")?)?;
        self.requests.lock().asked.remove(&id)?.upgrade()?.send_replace(true);
        Some(())
    }
}
