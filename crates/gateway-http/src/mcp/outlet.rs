//! The events that wait to be written to one response.

use std::task::Waker;

use bytes::Bytes;
use gateway_core::Channel;
use gateway_core::proxy::wire::Message;
use parking_lot::Mutex;

/// Past this, the gateway holds back what can wait or be skipped, such as progress.
const COMFORTABLE_BYTES: usize = 64 * 1024;
/// Past this, only the answer is taken.
const MAX_BYTES: usize = 4 << 20;

pub(super) struct Outlet(Mutex<Queue>);

struct Queue {
    events: String,
    open: bool,
    reader: Option<Waker>,
}

impl Outlet {
    /// One that is not `open` takes nothing: its client cannot read a stream.
    pub(super) fn new(open: bool) -> Self {
        Self(Mutex::new(Queue { events: String::new(), open, reader: None }))
    }

    /// Whether events wait. If none does, the next wakes `reader`.
    pub(super) fn has_events(&self, reader: Option<&Waker>) -> bool {
        let mut queue = self.0.lock();
        if queue.events.is_empty() {
            queue.reader = reader.cloned();
        }
        !queue.events.is_empty()
    }

    pub(super) fn take(&self) -> Bytes {
        std::mem::take(&mut self.0.lock().events).into()
    }

    /// Adds the last event, and takes no more.
    pub(super) fn finish(&self, last: Option<&Message>) {
        let last = last.map(Message::to_json);
        let mut queue = self.0.lock();
        queue.open = false;
        if let Some(last) = last {
            queue.push(last.as_str());
        }
    }
}

impl Queue {
    /// A message is always one line.
    fn push(&mut self, message: &str) {
        self.events.reserve(message.len() + 32);
        self.events.extend(["event: message\ndata: ", message, "\n\n"]);
    }
}

impl Channel for Outlet {
    fn send(&self, message: &Message) -> bool {
        let message = message.to_json();
        let mut queue = self.0.lock();
        if !queue.open || queue.events.len() > MAX_BYTES {
            return false;
        }
        queue.push(message.as_str());
        let reader = queue.reader.take();
        drop(queue);
        if let Some(reader) = reader {
            reader.wake();
        }
        true
    }

    fn has_room(&self) -> bool {
        self.0.lock().events.len() < COMFORTABLE_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_that_does_not_read_holds_a_bounded_amount_and_still_gets_its_answer() {
        let event = |method: String| Message::Notification { method: method.into(), params: None };
        let (outlet, large) = (Outlet::new(true), event("x".repeat(1 << 20)));
        assert_eq!((0..100).filter(|_| outlet.send(&large)).count(), 4);
        assert!(!outlet.has_room());
        outlet.finish(Some(&event("last".into())));
        assert!(outlet.take().ends_with(b"\"last\"}\n\n"));
        assert!(!outlet.send(&large));
    }
}
