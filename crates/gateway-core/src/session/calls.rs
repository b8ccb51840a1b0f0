//! The tasks that run the requests of a byte stream, and the limit on them.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use tokio::time::timeout;

/// The most requests in flight. A large one counts as several, which bounds their memory too.
pub(super) const MAX_IN_FLIGHT: usize = 1024;
const BYTES_PER_PLACE: usize = 256 * 1024;
/// How long reading pauses for a place, before further requests are refused instead. The pause
/// slows a fast sender down; the refusal keeps hung calls from blocking their own cancellation.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Calls {
    places: Arc<Semaphore>,
    stuck: bool,
    tasks: JoinSet<()>,
}

impl Default for Calls {
    fn default() -> Self {
        let places = Arc::new(Semaphore::new(MAX_IN_FLIGHT));
        Self { places, stuck: false, tasks: JoinSet::new() }
    }
}

impl Calls {
    /// A place for a request of this size, if one is free soon.
    pub(super) async fn admit(&mut self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let needed = (1 + bytes / BYTES_PER_PLACE).min(MAX_IN_FLIGHT) as u32;
        let mut place = self.places.clone().try_acquire_many_owned(needed).ok();
        if place.is_none() && !self.stuck {
            let freed = timeout(PATIENCE, self.places.clone().acquire_many_owned(needed)).await;
            place = freed.ok().and_then(Result::ok);
        }
        self.stuck = place.is_none();
        place
    }

    pub(super) fn spawn(
        &mut self,
        place: OwnedSemaphorePermit,
        work: impl Future<Output = ()> + Send + 'static,
    ) {
        while self.tasks.try_join_next().is_some() {}
        // Boxed, or the task would hold the large future twice and copy it each time it moves.
        let work = Box::pin(work);
        self.tasks.spawn(async move {
            work.await;
            drop(place);
        });
    }

    /// A request was cancelled, and its task has yet to notice.
    pub(super) fn expect_a_place(&mut self) {
        self.stuck = false;
    }

    /// Gives what is running this long, then cancels it.
    pub(super) async fn finish(mut self, grace: Duration) {
        let _ = timeout(grace, async { while self.tasks.join_next().await.is_some() {} }).await;
        self.tasks.shutdown().await;
    }
}
