//! Pauses between attempts to reach a server.

use std::time::Duration;

use tokio::time::Instant;

const FIRST: Duration = Duration::from_millis(100);
const LONGEST: Duration = Duration::from_secs(30);
/// A stream that stayed open this long was working.
const LASTING: Duration = Duration::from_secs(10);

/// 100 ms, doubling up to 30 s.
#[derive(Default)]
pub(crate) struct Backoff(Duration);

impl Backoff {
    pub(crate) fn next_pause(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(FIRST, LONGEST);
        self.0
    }

    /// The pause before a stream that was `opened` then, and has just ended, is opened again.
    pub(crate) fn pause_after(&mut self, opened: Instant) -> Duration {
        if opened.elapsed() > LASTING {
            *self = Self::default();
        }
        self.next_pause()
    }
}
