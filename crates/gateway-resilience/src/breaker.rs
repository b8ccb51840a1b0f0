//! The circuit breaker.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// How long a caller is told to wait while the probe is out, at most.
const PROBE_WAIT: Duration = Duration::from_secs(1);

/// Refuses calls after a run of failures. Once the recovery time has passed it lets one probe
/// through, whose outcome closes it or opens it again.
#[derive(Debug)]
pub struct Breaker(Mutex<Circuit>);

/// What a [`Breaker`] does with the next call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BreakerState {
    /// It lets it through.
    Closed,
    /// It refuses it.
    Open,
    /// It lets it through as the probe, unless one is out.
    HalfOpen,
}

/// A [`Breaker`] refused a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the circuit is open for another {} ms", retry_after.as_millis())]
pub struct CircuitOpen {
    retry_after: Duration,
}

impl CircuitOpen {
    /// When a call is next worth trying.
    pub fn retry_after(&self) -> Duration {
        self.retry_after
    }
}

#[derive(Debug)]
struct Circuit {
    threshold: u32,
    recovery: Duration,
    phase: Phase,
    /// Rises at each opening and closing. A call that began before one has no say after it.
    period: u64,
    outages: u64,
}

#[derive(Debug, Clone, Copy)]
enum Phase {
    Closed { failures: u32 },
    Open { since: Instant },
    HalfOpen { probing: bool },
}

impl Breaker {
    /// One that opens after this many `failures` in a row, for `recovery`.
    pub fn new(failures: u32, recovery: Duration) -> Self {
        let phase = Phase::Closed { failures: 0 };
        Self(Mutex::new(Circuit { threshold: failures, recovery, phase, period: 0, outages: 0 }))
    }

    /// Changes its limits, and keeps its state.
    pub fn reconfigure(&self, failures: u32, recovery: Duration) {
        let mut circuit = self.0.lock();
        (circuit.threshold, circuit.recovery) = (failures, recovery);
    }

    /// Runs `call` unless the circuit is open. An error for which `is_fault` is false, like a call
    /// that is dropped, counts for nothing.
    pub async fn call<T, E>(
        &self,
        call: impl Future<Output = Result<T, E>>,
        is_fault: impl FnOnce(&E) -> bool,
    ) -> Result<Result<T, E>, CircuitOpen> {
        let pass = self.admit()?;
        let outcome = call.await;
        match &outcome {
            Ok(_) => pass.succeeded(),
            Err(error) if is_fault(error) => pass.failed(),
            Err(_) => {}
        }
        Ok(outcome)
    }

    /// Leave for one call, whose outcome is to be reported on it.
    pub fn admit(&self) -> Result<Pass<'_>, CircuitOpen> {
        let mut circuit = self.0.lock();
        let is_probe = match circuit.phase {
            Phase::Closed { .. } => false,
            Phase::HalfOpen { probing: true } => {
                return Err(CircuitOpen { retry_after: circuit.recovery.min(PROBE_WAIT) });
            }
            Phase::Open { since } => match circuit.recovery.saturating_sub(since.elapsed()) {
                Duration::ZERO => true,
                retry_after => return Err(CircuitOpen { retry_after }),
            },
            Phase::HalfOpen { probing: false } => true,
        };
        if is_probe {
            circuit.phase = Phase::HalfOpen { probing: true };
        }
        Ok(Pass { breaker: self, period: circuit.period, outages: circuit.outages, is_probe })
    }

    /// Says that what it guards was mended at this moment, as by a restart. If it has been open
    /// since before that, it lets the probe through now.
    pub fn mended(&self, at: Instant) {
        let mut circuit = self.0.lock();
        if matches!(circuit.phase, Phase::Open { since } if since < at) {
            circuit.phase = Phase::HalfOpen { probing: false };
        }
    }

    /// What it would do with a call now.
    pub fn state(&self) -> BreakerState {
        let circuit = self.0.lock();
        match circuit.phase {
            Phase::Closed { .. } => BreakerState::Closed,
            Phase::Open { since } if since.elapsed() < circuit.recovery => BreakerState::Open,
            Phase::Open { .. } | Phase::HalfOpen { .. } => BreakerState::HalfOpen,
        }
    }
}

/// One call's leave from a [`Breaker`]. Dropping it says that the call showed nothing either way.
#[derive(Debug)]
#[must_use]
pub struct Pass<'b> {
    breaker: &'b Breaker,
    period: u64,
    outages: u64,
    is_probe: bool,
}

impl Pass<'_> {
    /// The call was answered.
    pub fn succeeded(self) {
        self.report(|circuit| {
            circuit.period += u64::from(!matches!(circuit.phase, Phase::Closed { .. }));
            circuit.phase = Phase::Closed { failures: 0 };
        });
    }

    /// The call failed.
    pub fn failed(self) {
        self.report(Circuit::count_failure);
    }

    /// The call failed from something that fails all calls in flight, such as a crash. Of the
    /// calls that were in flight together, only the first to say so counts.
    pub fn failed_together(self) {
        let known = self.outages;
        self.report(|circuit| {
            if circuit.outages == known {
                circuit.outages += 1;
                circuit.count_failure();
            }
        });
    }

    fn report(mut self, outcome: impl FnOnce(&mut Circuit)) {
        self.is_probe = false;
        let mut circuit = self.breaker.0.lock();
        if circuit.period == self.period {
            outcome(&mut circuit);
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        if self.is_probe {
            self.breaker.0.lock().phase = Phase::HalfOpen { probing: false };
        }
    }
}

impl Circuit {
    fn count_failure(&mut self) {
        self.phase = match self.phase {
            Phase::Closed { failures } if failures + 1 < self.threshold => {
                Phase::Closed { failures: failures + 1 }
            }
            _ => {
                self.period += 1;
                Phase::Open { since: Instant::now() }
            }
        };
    }
}
