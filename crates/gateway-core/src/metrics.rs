//! Counts and latencies for each agent and operation, in constant memory.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;

use crate::Outcome;

/// A latency is rounded up to this many binary digits, which bounds a percentile's error at 7%.
const DIGITS: u32 = 5;

/// Only agents that the rules know are counted by name, so callers cannot make this grow.
#[derive(Default)]
pub(crate) struct Metrics(Mutex<BTreeMap<String, BTreeMap<&'static str, Series>>>);

#[derive(Default)]
struct Series {
    count: u64,
    denied: u64,
    errors: u64,
    total: Duration,
    slowest: Duration,
    /// How many took up to so many microseconds.
    buckets: BTreeMap<u64, u64>,
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Summary {
    count: u64,
    denied: u64,
    errors: u64,
    error_rate: f64,
    avg_latency_ms: f64,
    p50_latency_ms: f64,
    p95_latency_ms: f64,
    p99_latency_ms: f64,
}

pub(crate) type Summaries = BTreeMap<String, BTreeMap<&'static str, Summary>>;

impl Metrics {
    pub(crate) fn record(
        &self,
        agent: &str,
        operation: &'static str,
        outcome: Outcome,
        latency: Duration,
    ) {
        let mut agents = self.0.lock();
        let operations = match agents.get_mut(agent) {
            Some(operations) => operations,
            None => agents.entry(agent.to_owned()).or_default(),
        };
        let series = operations.entry(operation).or_default();
        series.count += 1;
        series.denied += u64::from(outcome == Outcome::Deny);
        series.errors += u64::from(outcome == Outcome::Error);
        series.total = series.total.saturating_add(latency);
        series.slowest = series.slowest.max(latency);
        let micros = latency.as_micros() as u64;
        let bucket = micros | u64::MAX.unbounded_shr(micros.leading_zeros() + DIGITS);
        *series.buckets.entry(bucket).or_default() += 1;
    }

    pub(crate) fn summaries(&self) -> Summaries {
        let agents = self.0.lock();
        let summarize = |operations: &BTreeMap<_, Series>| {
            operations.iter().map(|(operation, series)| (*operation, series.summary())).collect()
        };
        agents.iter().map(|(agent, operations)| (agent.clone(), summarize(operations))).collect()
    }
}

impl Series {
    fn summary(&self) -> Summary {
        let count = self.count as f64;
        Summary {
            count: self.count,
            denied: self.denied,
            errors: self.errors,
            error_rate: (self.errors as f64 / count * 1e4).round() / 1e4,
            avg_latency_ms: milliseconds(self.total.div_f64(count)),
            p50_latency_ms: self.percentile(50),
            p95_latency_ms: self.percentile(95),
            p99_latency_ms: self.percentile(99),
        }
    }

    fn percentile(&self, percent: u64) -> f64 {
        let mut seen = 0;
        let reached = self.buckets.iter().find(|(_, count)| {
            seen += **count;
            seen * 100 >= self.count * percent
        });
        let micros = reached.map_or(0, |(bucket, _)| *bucket);
        milliseconds(Duration::from_micros(micros).min(self.slowest))
    }
}

/// To the microsecond.
pub(crate) fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_a_bucket_of_the_truth() {
        let metrics = Metrics::default();
        for ms in 1..=100 {
            let outcome = if ms % 4 == 0 { Outcome::Error } else { Outcome::Allow };
            metrics.record("a", "execute_tool", outcome, Duration::from_millis(ms));
        }
        let summary = &metrics.summaries()["a"]["execute_tool"];
        assert_eq!((summary.count, summary.errors, summary.error_rate), (100, 25, 0.25));
        assert_eq!(summary.avg_latency_ms, 50.5);
        assert!((50.0..53.5).contains(&summary.p50_latency_ms), "{summary:?}");
        assert!((99.0..=100.0).contains(&summary.p99_latency_ms), "{summary:?}");
    }
}
