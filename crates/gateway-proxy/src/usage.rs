//! Whether a server is in use, so that an idle one can be stopped.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

/// Keeps a tiny limit from turning a long call into a busy loop.
const SHORTEST_RECHECK: Duration = Duration::from_millis(50);

pub(crate) struct Usage(Mutex<Record>);

struct Record {
    users: usize,
    last_used: Instant,
}

/// Keeps the server from being stopped.
pub(crate) struct InUse<'a>(&'a Usage);

impl Default for Usage {
    fn default() -> Self {
        Self(Mutex::new(Record { users: 0, last_used: Instant::now() }))
    }
}

impl Usage {
    pub(crate) fn enter(&self) -> InUse<'_> {
        self.0.lock().users += 1;
        InUse(self)
    }

    /// Runs `retire` once nobody has used the server for `limit`. Nobody can enter meanwhile, so
    /// a caller either keeps the server running or finds it retired.
    pub(crate) async fn when_idle(&self, limit: Duration, retire: impl FnOnce()) {
        let mut left = limit;
        loop {
            sleep(left).await;
            let record = self.0.lock();
            let unused =
                if record.users == 0 { record.last_used.elapsed() } else { Duration::ZERO };
            left = limit.saturating_sub(unused);
            if left.is_zero() && record.users == 0 {
                return retire();
            }
            left = left.max(SHORTEST_RECHECK);
        }
    }
}

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        let mut record = self.0.0.lock();
        record.users -= 1;
        record.last_used = Instant::now();
    }
}
