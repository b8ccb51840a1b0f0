//! The routing in force, as calls read it, and how each version is faring.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gateway_config::{AutoRollback, Settings, ToolVersion};
use gateway_resilience::Key;
use parking_lot::Mutex;

use super::ledger::{Ledger, configured};
use super::routing::Routing;
use super::{Rollout, VersionStatus};

/// At twice this many calls, or twice `min_calls`, a version's record is halved. Otherwise a long
/// good past would hide a bad present.
const MEMORY: u32 = 100;

/// By server, then by tool.
#[derive(Default)]
pub(crate) struct Routes(BTreeMap<String, BTreeMap<String, Arc<Route>>>);

pub(crate) struct Route {
    pub(crate) server: String,
    pub(crate) tool: String,
    /// Changes with every shift, and is equal on all replicas.
    pub(crate) fingerprint: Key,
    routing: Routing,
    auto_rollback: Option<AutoRollback>,
    /// For each version. They outlast shifts.
    totals: Vec<Arc<Totals>>,
    /// For each version, since the last shift.
    recent: Mutex<Vec<Record>>,
}

#[derive(Default)]
struct Totals {
    calls: AtomicU64,
    failures: AtomicU64,
}

#[derive(Clone, Copy, Default)]
struct Record {
    calls: u32,
    failures: u32,
    condemned: bool,
}

/// The version that one call goes to.
#[derive(Clone)]
pub(crate) struct Choice {
    pub(crate) route: Arc<Route>,
    pub(crate) version: ToolVersion,
    position: usize,
}

impl Routes {
    /// A route that has not changed is the same one as in `self`.
    pub(super) fn next(&self, settings: &Settings, ledger: &Ledger) -> Self {
        let mut next = Self::default();
        let in_settings = settings.canary.iter().map(|canary| (&*canary.server, &*canary.tool));
        for (server, tool) in in_settings.chain(ledger.tools()) {
            let (routing, revision) = ledger.routing(settings, server, tool);
            if routing.versions.len() > 1 {
                let terms = configured(settings, server, tool).and_then(|it| it.auto_rollback);
                let route =
                    Route::new(self.get(server, tool), (server, tool), routing, revision, terms);
                next.0.entry(server.to_owned()).or_default().insert(tool.to_owned(), route);
            }
        }
        next
    }

    pub(crate) fn get(&self, server: &str, tool: &str) -> Option<&Arc<Route>> {
        self.0.get(server)?.get(tool)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<Route>> {
        self.0.values().flat_map(BTreeMap::values)
    }
}

impl Route {
    fn new(
        old: Option<&Arc<Self>>,
        (server, tool): (&str, &str),
        routing: Routing,
        revision: u64,
        auto_rollback: Option<AutoRollback>,
    ) -> Arc<Self> {
        let fingerprint = Key::of([serde_json::to_vec(&(revision, &routing)).unwrap_or_default()]);
        if let Some(same) =
            old.filter(|old| (old.fingerprint, old.auto_rollback) == (fingerprint, auto_rollback))
        {
            return same.clone();
        }
        let totals = routing.versions.iter().map(|version| {
            let mut known = old.iter().flat_map(|old| old.routing.versions.iter().zip(&old.totals));
            let same = known.find(|(known, _)| known.name == version.name);
            same.map(|(_, totals)| totals.clone()).unwrap_or_default()
        });
        let (totals, recent) = (totals.collect(), vec![Record::default(); routing.versions.len()]);
        let (server, tool) = (server.to_owned(), tool.to_owned());
        Arc::new(Self {
            server,
            tool,
            fingerprint,
            routing,
            auto_rollback,
            totals,
            recent: recent.into(),
        })
    }

    /// The same for one caller on every replica.
    pub(crate) fn choose(self: &Arc<Self>, caller: Key) -> Option<Choice> {
        let hash = Key::of([caller.as_ref(), self.server.as_bytes(), self.tool.as_bytes()]);
        let point =
            hash.as_ref().iter().fold(0, |rest, byte| (rest * 256 + u32::from(*byte)) % 100);
        let position = self.routing.choose(point);
        let version = self.routing.versions.get(position)?.clone();
        Some(Choice { route: self.clone(), version, position })
    }

    pub(super) fn report(&self) -> Rollout {
        let status = |(version, totals): (&ToolVersion, &Arc<Totals>)| VersionStatus {
            version: version.clone(),
            calls: totals.calls.load(Relaxed),
            failures: totals.failures.load(Relaxed),
        };
        Rollout {
            server: self.server.clone(),
            tool: self.tool.clone(),
            stable: self.routing.stable.clone(),
            auto_rollback: self.auto_rollback.is_some(),
            versions: self.routing.versions.iter().zip(&self.totals).map(status).collect(),
        }
    }
}

impl Record {
    fn failure_rate(self) -> f64 {
        100.0 * f64::from(self.failures) / f64::from(self.calls.max(1))
    }
}

impl Choice {
    /// What a cached result of this call depends on.
    pub(crate) fn key(&self) -> Key {
        Key::of([self.route.fingerprint.as_ref(), self.version.name.as_bytes()])
    }

    /// Counts a call that has ended. `failed` is `None` if it showed nothing about the version.
    /// Returns true, once, when the version is to be rolled back.
    pub(crate) fn count(&self, failed: Option<bool>) -> bool {
        let Route { routing, auto_rollback, totals, recent, .. } = &*self.route;
        if let Some(totals) = totals.get(self.position) {
            totals.calls.fetch_add(1, Relaxed);
            totals.failures.fetch_add(u64::from(failed == Some(true)), Relaxed);
        }
        let (Some(failed), Some(terms)) = (failed, auto_rollback) else { return false };
        let (mut records, stable) = (recent.lock(), routing.stable_position());
        let usual = records.get(stable).copied().unwrap_or_default().failure_rate();
        let Some(record) = records.get_mut(self.position) else { return false };
        if record.calls >= 2 * MEMORY.max(terms.min_calls) {
            (record.calls, record.failures) = (record.calls / 2, record.failures / 2);
        }
        (record.calls, record.failures) = (record.calls + 1, record.failures + u32::from(failed));
        self.position != stable
            && record.calls >= terms.min_calls
            && record.failure_rate() > usual + f64::from(terms.margin)
            && !std::mem::replace(&mut record.condemned, true)
    }
}
