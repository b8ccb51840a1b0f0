//! Messages for a person, on stderr: redacted, and never in the way of a call.

use std::io::{self, Write};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gateway_core::Gateway;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt as _;
use tracing_subscriber::util::SubscriberInitExt as _;

/// Some clients never read our stderr. Past this many waiting messages, new ones are dropped.
const MAX_WAITING: usize = 2048;
const LAST_MESSAGES: Duration = Duration::from_millis(200);

enum Entry {
    Text(String),
    /// Answered once everything before it is written.
    Flush(SyncSender<()>),
}

/// The process's log.
#[derive(Debug, Clone)]
pub struct Log {
    queue: SyncSender<Entry>,
    gateway: Arc<OnceLock<Gateway>>,
}

impl Log {
    /// A command's own output says how it went, so only the server mode logs its progress.
    pub fn install(serving: bool, debug: bool) -> Self {
        let (queue, entries) = mpsc::sync_channel(MAX_WAITING);
        std::thread::spawn(move || {
            for entry in entries {
                match entry {
                    Entry::Text(text) => drop(io::stderr().write_all(text.as_bytes())),
                    Entry::Flush(done) => drop(done.send(())),
                }
            }
        });
        let level = match (debug, serving) {
            (true, _) => Level::DEBUG,
            (false, true) => Level::INFO,
            (false, false) => Level::ERROR,
        };
        let log = Self { queue, gateway: Arc::default() };
        let writer = log.clone();
        let plain =
            tracing_subscriber::fmt::layer().without_time().with_target(false).with_level(false);
        let ours =
            Targets::new().with_target("gateway_", level).with_target("agent_mcp_gateway", level);
        tracing_subscriber::registry()
            .with(plain.with_writer(move || writer.clone()))
            .with(ours)
            .init();
        log
    }

    /// From now on, keeps this gateway's secrets out of the log.
    pub fn redact_with(&self, gateway: &Gateway) {
        let _ = self.gateway.set(gateway.clone());
    }

    /// Gives the waiting messages a moment to be written.
    pub fn finish(&self) {
        let (done, written) = mpsc::sync_channel(1);
        let deadline = Instant::now() + LAST_MESSAGES;
        while self.queue.try_send(Entry::Flush(done.clone())).is_err() && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = written.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    }
}

/// The subscriber writes each event whole, so a secret is never split between two writes.
impl Write for Log {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event);
        let text = self.gateway.get().map_or(text.as_ref().into(), |gateway| gateway.redact(&text));
        let _ = self.queue.try_send(Entry::Text(text.into_owned()));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
