//! What the checks have found, and the evidence that they had something to check.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use parking_lot::Mutex;

const SHOWN: usize = 5;
const SHOWN_CHARACTERS: usize = 700;
/// A gateway that is plainly broken is not called to the end.
const ENOUGH: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Check {
    Answers,
    Denied,
    Once,
    Audit,
    Secrets,
    Memory,
    Descriptors,
    Processes,
    Coverage,
}

const CHECKS: [(Check, &str); 9] = [
    (Check::Answers, "answers: every request gets exactly one answer, and its own"),
    (Check::Denied, "denied: nothing denied reaches a server"),
    (Check::Once, "once: nothing unsafe runs twice"),
    (Check::Audit, "audit: every answered request has exactly one record"),
    (Check::Secrets, "secrets: none appears in an answer, a log, a file or Redis"),
    (Check::Memory, "memory: it ends where it began"),
    (Check::Descriptors, "descriptors: they end where they began"),
    (Check::Processes, "processes: they end where they began"),
    (Check::Coverage, "coverage: every fault happened, and most calls succeeded"),
];

#[derive(Default)]
pub(crate) struct Findings {
    /// How many there were, and the first of them.
    violations: Mutex<BTreeMap<Check, (usize, Vec<String>)>>,
    seen: Mutex<BTreeMap<String, u64>>,
}

impl Findings {
    pub(crate) fn fail(&self, check: Check, what: impl Display) {
        let mut violations = self.violations.lock();
        let (count, first) = violations.entry(check).or_default();
        *count += 1;
        if first.len() < SHOWN {
            first.push(what.to_string().chars().take(SHOWN_CHARACTERS).collect());
        }
    }

    pub(crate) fn are_enough(&self) -> bool {
        self.violations.lock().values().any(|(count, _)| *count >= ENOUGH)
    }

    pub(crate) fn saw(&self, what: &str) {
        *self.seen.lock().entry(what.to_owned()).or_default() += 1;
    }

    pub(crate) fn count(&self, what: &str) -> u64 {
        self.seen.lock().get(what).copied().unwrap_or_default()
    }

    /// Fails the coverage unless this was seen.
    pub(crate) fn require(&self, what: &str) {
        if self.count(what) == 0 {
            self.fail(Check::Coverage, format_args!("never seen: {what}"));
        }
    }

    /// Returns whether every check passed. In a run that was not whole, none is said to.
    pub(crate) fn report(&self, is_whole: bool, out: &mut impl Write) -> io::Result<bool> {
        for (what, count) in &*self.seen.lock() {
            writeln!(out, "{count:9}  {what}")?;
        }
        let violations = self.violations.lock();
        for (check, claim) in CHECKS {
            let Some((count, first)) = violations.get(&check) else {
                writeln!(out, "{:8}{claim}", if is_whole { "ok" } else { "unsure" })?;
                continue;
            };
            writeln!(out, "FAILED  {claim} ({count} times)")?;
            first.iter().try_for_each(|what| writeln!(out, "          {what}"))?;
        }
        Ok(violations.is_empty())
    }
}
