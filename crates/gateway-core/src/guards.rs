//! The breaker, bulkhead and retry budget of each tool of one server.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use gateway_config::ToolSettings;
use gateway_proxy::Server;
use gateway_resilience::{Breaker, Bulkhead, Retry};
use parking_lot::Mutex;

const DEFAULT_FAILURES: u32 = 5;
const DEFAULT_RECOVERY: Duration = Duration::from_secs(30);
pub(crate) const DEFAULT_SLOTS: usize = 256;
const DEFAULT_ATTEMPTS: u32 = 3;
const DEFAULT_BASE: Duration = Duration::from_millis(100);
/// Callers can make names up. Past this many, those that the server does not list are forgotten.
const MAX_UNLISTED: usize = 256;

pub(crate) struct Guard {
    pub(crate) breaker: Breaker,
    pub(crate) bulkhead: Bulkhead,
    pub(crate) retry: Retry,
}

#[derive(Default)]
pub(crate) struct Guards(Mutex<HashMap<String, Arc<Guard>>>);

impl Guards {
    /// The guard of `tool`, which keeps its state when its `settings` change.
    pub(crate) fn of(&self, tool: &str, settings: &ToolSettings, server: &Server) -> Arc<Guard> {
        let ToolSettings { breaker, retry, max_concurrent, .. } = settings;
        let failures = breaker.failures.unwrap_or(DEFAULT_FAILURES);
        let recovery = breaker.recovery.unwrap_or(DEFAULT_RECOVERY);
        let slots = max_concurrent.unwrap_or(DEFAULT_SLOTS);
        let attempts = retry.attempts.unwrap_or(DEFAULT_ATTEMPTS);
        let attempts = if retry.enabled == Some(false) { 1 } else { attempts };
        let base = retry.base.unwrap_or(DEFAULT_BASE);

        let mut guards = self.0.lock();
        if let Some(guard) = guards.get(tool).cloned() {
            drop(guards);
            guard.breaker.reconfigure(failures, recovery);
            guard.bulkhead.reconfigure(slots);
            guard.retry.reconfigure(attempts, base);
            return guard;
        }
        let listed = server.known_tools().unwrap_or_default();
        if guards.len() >= listed.as_slice().len() + MAX_UNLISTED {
            guards.retain(|name, guard| listed.get(name).is_some() || Arc::strong_count(guard) > 1);
        }
        let guard = Arc::new(Guard {
            breaker: Breaker::new(failures, recovery),
            bulkhead: Bulkhead::new(slots),
            retry: Retry::new(attempts, base),
        });
        guards.insert(tool.to_owned(), guard.clone());
        guard
    }

    /// Each tool that has been called, by name.
    pub(crate) fn all(&self) -> Vec<(String, Arc<Guard>)> {
        let mut all: Vec<_> = self.0.lock().clone().into_iter().collect();
        all.sort_by(|(one, _), (other, _)| one.cmp(other));
        all
    }
}
