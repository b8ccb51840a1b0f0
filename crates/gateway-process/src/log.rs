//! Messages for a person, on stderr: redacted, and never in the way of a call.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};

use gateway_core::{Builder, Gateway};
use parking_lot::Mutex;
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

#[derive(Debug, Default)]
enum Redaction {
    #[default]
    NoGateway,
    /// A server may print its secret before the gateway that can mask it is at hand.
    Awaited(Vec<String>),
    By(Gateway),
}

/// The process's log.
#[derive(Debug, Clone)]
pub struct Log {
    queue: SyncSender<Entry>,
    redaction: Arc<Mutex<Redaction>>,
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
        let log = Self { queue, redaction: Arc::default() };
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

    /// Starts the gateway, and keeps its secrets out of the log from its first message on.
    pub fn start(&self, builder: Builder) -> Gateway {
        self.redact_from(|| builder.start())
    }

    fn redact_from(&self, start: impl FnOnce() -> Gateway) -> Gateway {
        *self.redaction.lock() = Redaction::Awaited(Vec::new());
        let gateway = start();
        let mut redaction = self.redaction.lock();
        if let Redaction::Awaited(held) = &*redaction {
            held.iter().for_each(|text| self.send(gateway.redact(text)));
        }
        *redaction = Redaction::By(gateway.clone());
        gateway
    }

    fn send(&self, text: Cow<'_, str>) {
        let _ = self.queue.try_send(Entry::Text(text.into_owned()));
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
        match &mut *self.redaction.lock() {
            Redaction::NoGateway => self.send(text),
            Redaction::Awaited(held) => held.push(text.into_owned()),
            Redaction::By(gateway) => self.send(gateway.redact(&text)),
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use gateway_core::json;

    use super::*;

    #[tokio::test]
    async fn what_is_logged_while_the_gateway_starts_is_redacted() {
        let (queue, entries) = mpsc::sync_channel(MAX_WAITING);
        let log = Log { queue, redaction: Arc::default() };
        let servers = json!({"mcpServers": {"s": {"command": "s", "env": {"KEY": "zq81-xkvw93"}}}});
        log.redact_from(|| {
            log.clone().write_all(b"s: zq81-xkvw93").unwrap();
            Gateway::builder().servers(servers).lazy(true).start()
        });
        assert!(matches!(entries.try_recv(), Ok(Entry::Text(text)) if text == "s: [REDACTED]"));
    }
}
