//! The requests of one client that are still running, so that it can cancel them.

use std::sync::Arc;

use foldhash::HashMap;
use futures_util::future::{AbortHandle, AbortRegistration, Abortable};
use gateway_proxy::wire::Id;

use super::method::Work;
use super::{Answer, Channel, Job, State};

#[derive(Default)]
pub(super) struct Running {
    /// A client may use an id again while its request runs, so each also has a serial number.
    by_id: HashMap<Id, (u64, AbortHandle)>,
    serial: u64,
    /// How many there are, apart from subscriptions.
    working: usize,
    pub(super) listening: usize,
}

impl Running {
    pub(super) fn cancel(&mut self, id: &Id) {
        if let Some((_, request)) = self.by_id.remove(id) {
            request.abort();
        }
    }

    fn count_of(&mut self, work: Work) -> &mut usize {
        if work == Work::Listen { &mut self.listening } else { &mut self.working }
    }
}

/// A request that can be cancelled from now on, even before it first runs.
pub(super) struct Registered {
    entry: Entry,
    channel: Arc<dyn Channel>,
    cancellation: AbortRegistration,
}

struct Entry {
    session: Arc<State>,
    id: Id,
    job: Job,
    serial: u64,
    answered: bool,
}

impl State {
    pub(super) fn register(
        self: &Arc<Self>,
        id: Id,
        job: Job,
        channel: Arc<dyn Channel>,
    ) -> Registered {
        let (handle, cancellation) = AbortHandle::new_pair();
        let running = &mut self.memory.lock().running;
        running.serial += 1;
        *running.count_of(job.work) += 1;
        running.by_id.insert(id.clone(), (running.serial, handle));
        let entry =
            Entry { session: self.clone(), id, job, serial: running.serial, answered: false };
        Registered { entry, channel, cancellation }
    }
}

impl Registered {
    pub(super) async fn run(self) -> Option<Answer> {
        let Self { mut entry, channel, cancellation } = self;
        let answer = {
            // Pinned here, or the large future would be held twice and copied.
            let work = std::pin::pin!(entry.session.perform(&entry.id, &entry.job, channel));
            Abortable::new(work, cancellation).await.ok()
        };
        entry.answered = answer.as_ref().is_some_and(|answer| answer.refusal.is_none());
        answer
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut memory = self.session.memory.lock();
        let running = &mut memory.running;
        if running.by_id.get(&self.id).is_some_and(|(serial, _)| *serial == self.serial) {
            running.by_id.remove(&self.id);
        }
        *running.count_of(self.job.work) -= 1;
        // Over a pipe, a server's request cannot be told from those of the client's other calls.
        let nobody_waits = !self.answered && running.working == 0 && self.job.work != Work::Listen;
        drop(memory);
        if nobody_waits {
            self.session.questions.withdraw();
        }
    }
}
