//! Retries with full jitter, inside a deadline and a budget.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

/// A retry costs what this many calls earn.
const CALLS_PER_RETRY: u32 = 5;
const FULL_BUDGET: u32 = 100 * CALLS_PER_RETRY;

/// Repeats failed calls. Use it only for those that are safe to run twice.
///
/// The pause before retry `n`, from 0, is random between zero and `base · 2ⁿ`. A limit on attempts
/// alone would multiply the load on something that is failing from load. So all calls share a
/// budget: it holds up to 100 retries, and every fifth call earns one back.
#[derive(Debug)]
pub struct Retry(Mutex<Terms>);

#[derive(Debug)]
struct Terms {
    attempts: u32,
    base: Duration,
    budget: u32,
}

impl Retry {
    /// `attempts` includes the first.
    pub fn new(attempts: u32, base: Duration) -> Self {
        Self(Mutex::new(Terms { attempts, base, budget: FULL_BUDGET }))
    }

    /// Changes its limits, and keeps its budget.
    pub fn reconfigure(&self, attempts: u32, base: Duration) {
        let mut terms = self.0.lock();
        (terms.attempts, terms.base) = (attempts, base);
    }

    /// Runs `call`, and again after each error that `is_transient`. No attempt begins after the
    /// deadline; ending one that has begun is up to the caller.
    pub async fn call<T, E>(
        &self,
        deadline: Instant,
        mut call: impl AsyncFnMut() -> Result<T, E>,
        is_transient: impl Fn(&E) -> bool,
    ) -> Result<T, E> {
        let mut attempts = self.begin(deadline);
        loop {
            let outcome = call().await;
            match outcome.as_ref().err().filter(|error| is_transient(error)) {
                Some(_) if let Some(pause) = attempts.next_pause() => sleep(pause).await,
                _ => return outcome,
            }
        }
    }

    /// Begins one call, for a loop of one's own.
    pub fn begin(&self, deadline: Instant) -> Attempts<'_> {
        let mut terms = self.0.lock();
        terms.budget = FULL_BUDGET.min(terms.budget + 1);
        Attempts { retry: self, deadline, retries: 0 }
    }
}

/// The attempts of one call.
#[derive(Debug)]
pub struct Attempts<'r> {
    retry: &'r Retry,
    deadline: Instant,
    retries: u32,
}

impl Attempts<'_> {
    /// How long to pause before another attempt, if there may be one.
    pub fn next_pause(&mut self) -> Option<Duration> {
        self.next_pause_beyond(Duration::ZERO)
    }

    /// The same, where the other side has asked for a pause of at least `least`.
    pub fn next_pause_beyond(&mut self, least: Duration) -> Option<Duration> {
        let mut terms = self.retry.0.lock();
        let longest = terms.base.saturating_mul(2_u32.saturating_pow(self.retries));
        let longest = u64::try_from(longest.as_nanos()).unwrap_or(u64::MAX);
        let pause = least.saturating_add(Duration::from_nanos(fastrand::u64(0..=longest)));
        let time_left = self.deadline.saturating_duration_since(Instant::now());
        if self.retries + 1 >= terms.attempts || pause >= time_left {
            return None;
        }
        terms.budget = terms.budget.checked_sub(CALLS_PER_RETRY)?;
        self.retries += 1;
        Some(pause)
    }
}
