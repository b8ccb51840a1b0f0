//! Newline-delimited output that many tasks share.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::{AsyncWrite, AsyncWriteExt as _};
use tokio::sync::Notify;

use super::Message;

/// Payloads of this size are written from where they are; smaller ones are gathered.
const LARGE_PAYLOAD: usize = 32 * 1024;
/// The backlog, in bytes, above which there is no room.
const HIGH_WATER: usize = 4 * 1024 * 1024;

/// A queue of messages for one peer. Whatever has gathered goes out in one write.
///
/// Sending never waits. Producers wait for [`room`](Self::room) before they take on more work,
/// which is what turns a peer that does not read into backpressure.
#[derive(Debug, Clone, Default)]
pub struct Outbox(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    queue: Mutex<Queue>,
    filled: Notify,
    drained: Notify,
}

#[derive(Debug, Default)]
struct Queue {
    /// Written first, in order; then `gathered`.
    chunks: Vec<Bytes>,
    gathered: String,
    /// Bytes queued or being written.
    backlog: usize,
    closed: bool,
}

impl Outbox {
    /// Queues a message. Returns false, and queues nothing, once the outbox is closed.
    pub fn send(&self, message: &Message) -> bool {
        let mut queue = self.0.queue.lock();
        let Queue { chunks, gathered, backlog, closed } = &mut *queue;
        if *closed {
            return false;
        }
        let was_empty = gathered.is_empty();
        let before = gathered.len();
        message.encode(gathered, &mut |text, payload| {
            if payload.as_str().len() < LARGE_PAYLOAD {
                return text.push_str(payload.as_str());
            }
            *backlog += text.len() + payload.as_str().len();
            chunks.extend([std::mem::take(text).into(), payload.bytes().clone()]);
        });
        gathered.push('\n');
        *backlog = *backlog + gathered.len() - before;
        drop(queue);
        if was_empty {
            self.0.filled.notify_one();
        }
        true
    }

    /// Whether the peer is keeping up: at most 4 MiB wait for it. A closed outbox always has room.
    pub fn has_room(&self) -> bool {
        let queue = self.0.queue.lock();
        queue.closed || queue.backlog <= HIGH_WATER
    }

    /// Waits until the peer is keeping up.
    pub async fn room(&self) {
        while !self.has_room() {
            let drained = self.0.drained.notified();
            if !self.has_room() {
                drained.await;
            }
        }
    }

    /// Refuses further messages. Those already queued are still written.
    pub fn close(&self) {
        self.0.queue.lock().closed = true;
        self.0.filled.notify_one();
        self.0.drained.notify_waiters();
    }

    /// Writes until the outbox is closed and empty, or the peer is gone, which closes it.
    ///
    /// `before_write` runs after each group of messages is taken and before any of it is written.
    pub async fn write_to(
        &self,
        mut sink: impl AsyncWrite + Unpin,
        mut before_write: impl FnMut(),
    ) -> io::Result<()> {
        let mut spare = String::new();
        let outcome = loop {
            let (chunks, closed) = {
                let mut queue = self.0.queue.lock();
                std::mem::swap(&mut queue.gathered, &mut spare);
                (std::mem::take(&mut queue.chunks), queue.closed)
            };
            // Every message ends in gathered text, so none of that means no chunks either.
            if spare.is_empty() {
                if closed {
                    break Ok(());
                }
                self.0.filled.notified().await;
                continue;
            }
            before_write();
            if let Err(error) = self.write_group(&mut sink, chunks, &spare).await {
                break Err(error);
            }
            spare.clear();
            spare.shrink_to(2 * LARGE_PAYLOAD);
        };
        self.close();
        outcome
    }

    async fn write_group(
        &self,
        sink: &mut (impl AsyncWrite + Unpin),
        chunks: Vec<Bytes>,
        gathered: &str,
    ) -> io::Result<()> {
        for chunk in chunks {
            sink.write_all(&chunk).await?;
            self.written(chunk.len());
        }
        sink.write_all(gathered.as_bytes()).await?;
        sink.flush().await?;
        self.written(gathered.len());
        Ok(())
    }

    fn written(&self, bytes: usize) {
        let mut queue = self.0.queue.lock();
        let was_full = queue.backlog > HIGH_WATER;
        queue.backlog -= bytes;
        if was_full {
            self.0.drained.notify_waiters();
        }
    }
}
