//! A copy of the audit trail in the store that replicas share. No call waits for it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use gateway_resilience::{Bytes, Store, StoreError};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::{AuditRecord, AuditSink};

const KEY: &str = "audit";
/// While the store is away, records wait for it until they hold this much.
const MAX_BACKLOG_BYTES: usize = 32 << 20;
const MAX_BATCH_BYTES: usize = 256 << 10;
/// Records that come this close together leave together.
const GATHER: Duration = Duration::from_millis(50);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

pub(crate) struct AuditStream {
    store: Arc<dyn Store>,
    keep: usize,
    backlog: Mutex<Backlog>,
    arrived: Notify,
    /// The records that are being sent, or whose sending failed.
    batch: tokio::sync::Mutex<Vec<Bytes>>,
}

#[derive(Default)]
struct Backlog {
    records: VecDeque<Bytes>,
    bytes: usize,
    /// With those of the batch.
    unsent: usize,
    dropped: u64,
}

impl AuditStream {
    pub(crate) fn new(store: Arc<dyn Store>, keep: usize) -> Self {
        let (backlog, arrived, batch) = Default::default();
        Self { store, keep, backlog, arrived, batch }
    }

    /// How many records wait, and how many were given up.
    pub(crate) fn arrears(&self) -> (usize, u64) {
        let backlog = self.backlog.lock();
        (backlog.unsent, backlog.dropped)
    }

    pub(crate) async fn keep_sending(self: Arc<Self>) {
        loop {
            self.arrived.notified().await;
            sleep(GATHER).await;
            while self.send_all().await.is_err() {
                sleep(RETRY_PAUSE).await;
            }
        }
    }

    /// Sends what waits now.
    pub(crate) async fn send_all(&self) -> Result<(), StoreError> {
        let mut batch = self.batch.lock().await;
        let mut left = self.backlog.lock().unsent;
        while left > 0 {
            self.backlog.lock().fill(&mut batch);
            if batch.is_empty() {
                break;
            }
            self.store.append(KEY, &batch, self.keep).await?;
            self.backlog.lock().unsent -= batch.len();
            left = left.saturating_sub(batch.len());
            batch.clear();
        }
        Ok(())
    }
}

impl Backlog {
    fn fill(&mut self, batch: &mut Vec<Bytes>) {
        let mut bytes: usize = batch.iter().map(Bytes::len).sum();
        while bytes < MAX_BATCH_BYTES
            && let Some(record) = self.records.pop_front()
        {
            bytes += record.len();
            self.bytes -= record.len();
            batch.push(record);
        }
    }
}

impl AuditSink for AuditStream {
    fn record(&self, record: &AuditRecord<'_>) {
        let record = Bytes::copy_from_slice(record.to_json().as_str().as_bytes());
        let mut backlog = self.backlog.lock();
        if backlog.bytes + record.len() > MAX_BACKLOG_BYTES {
            backlog.dropped += 1;
            return;
        }
        backlog.bytes += record.len();
        backlog.unsent += 1;
        backlog.records.push_back(record);
        self.arrived.notify_one();
    }
}
