//! Counts and results that version 1 left in Redis are found under the same keys. Otherwise an
//! upgrade would start every quota again, and replicas of two releases would count apart.

use std::sync::Arc;
use std::time::Duration;

use gateway_core::Caller;
use gateway_core::resilience::{Bytes, Counter, Entry, Exhausted, Store, StoreError, async_trait};
use serde_json::{Value, json};

use crate::rig::{Rig, SECOND, for_all_tools};

/// Has what the fixture has, and notes each count or result that is asked for in vain.
struct Left {
    entries: Value,
    missing: parking_lot::Mutex<Vec<String>>,
}

#[async_trait]
impl Store for Left {
    async fn get(&self, key: &str) -> Result<Option<Entry>, StoreError> {
        Ok(self.entries.get(key).map(|value| Entry::new(value.to_string(), Some(20 * SECOND))))
    }

    async fn put(&self, key: &str, _: Bytes, _: Duration) -> Result<(), StoreError> {
        self.missing.lock().push(key.to_owned());
        Ok(())
    }

    async fn swap(&self, _: &str, _: Option<&[u8]>, _: Option<Entry>) -> Result<bool, StoreError> {
        Ok(true)
    }

    async fn charge(&self, counters: &[Counter]) -> Result<Result<(), Exhausted>, StoreError> {
        for (at, counter) in counters.iter().enumerate() {
            let key = format!("{{quota}}:{}", counter.key);
            match self.entries.get(&key).and_then(Value::as_u64) {
                Some(calls) if calls >= counter.limit => {
                    return Ok(Err(Exhausted::new(at, SECOND)));
                }
                Some(_) => {}
                None => self.missing.lock().push(key),
            }
        }
        Ok(Ok(()))
    }
}

#[tokio::test(start_paused = true)]
async fn counts_and_results_of_version_1_are_found() {
    let entries = include_str!("../../fixtures/counts-and-results-v1.json").parse().unwrap();
    let store = Arc::new(Left { entries, missing: parking_lot::Mutex::default() });
    let mut settings = for_all_tools(json!({"cache": true}));
    settings["quotas"] = json!([
        {"per": "agent", "limit": 2, "window_ms": 60_000},
        {"per": ["subject", "tenant", "tool"], "server": "lab", "limit": 9, "window_ms": 60_000},
    ]);
    let rig = Rig::sharing(&store, settings);
    let caller = |agent| Caller::bound(agent).subject("ann").tenant("acme");
    let answers = [rig.read(&caller("a")).await, rig.read(&caller("b")).await];
    assert_eq!(*store.missing.lock(), [""; 0]);
    assert_eq!(answers, ["as it was kept", "RATE_LIMITED"]);
}
