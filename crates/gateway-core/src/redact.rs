//! Keeps the gateway's secrets out of results, errors and logs.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::{Arc, OnceLock, Weak};

use arc_swap::{ArcSwap, Guard};
use gateway_config::Secret;
use gateway_proxy::Secrets;
use parking_lot::Mutex;

use crate::Error;

/// How many credentials stay known after their server has given them up, and how many of the
/// files' earlier secrets.
const MAX_RECENT: usize = 256;

/// The secrets in one credential. They are redacted for as long as somebody holds this.
pub(crate) type Held = Arc<Vec<Secret>>;

/// One for the gateway's whole life, so that a secret that is learnt during a call covers that call.
#[derive(Default)]
pub(crate) struct Redactor {
    results: ArcSwap<Secrets>,
    logs: ArcSwap<Secrets>,
    known: Mutex<Known>,
    /// Spent on the warning that a secret was found in a definition.
    pub(crate) warning: OnceLock<()>,
}

#[derive(Default)]
struct Known {
    of_files: BTreeSet<Secret>,
    /// No longer in the files, the latest first. Their servers may still be running.
    removed: VecDeque<Secret>,
    /// Of the credentials in variables and files, as they were last read.
    stored: Vec<Secret>,
    exempt: HashSet<String>,
    held: Vec<Weak<Vec<Secret>>>,
    recent: VecDeque<Held>,
    /// What the finders were built from.
    compiled: BTreeSet<Secret>,
}

impl Redactor {
    /// For what a model reads.
    pub(crate) fn results(&self) -> Guard<Arc<Secrets>> {
        self.results.load()
    }

    /// For logs, errors and the audit trail: also the secrets that could be ordinary words.
    pub(crate) fn logs(&self) -> Guard<Arc<Secrets>> {
        self.logs.load()
    }

    pub(crate) fn learn_files<'a>(
        &self,
        secrets: impl Iterator<Item = &'a Secret>,
        exempt: &[String],
    ) {
        let mut known = self.known.lock();
        let before = std::mem::replace(&mut known.of_files, secrets.cloned().collect());
        let removed = Vec::from_iter(before.difference(&known.of_files).cloned());
        if !removed.is_empty() {
            known.removed.truncate(MAX_RECENT);
            removed.into_iter().for_each(|secret| known.removed.push_front(secret));
        }
        known.exempt = exempt.iter().cloned().collect();
        self.compile(&mut known);
    }

    pub(crate) fn learn_stored(&self, values: &[String]) {
        let mut known = self.known.lock();
        known.stored = values.iter().flat_map(|value| Secret::in_credential(value)).collect();
        self.compile(&mut known);
    }

    /// Blocks for a moment if there are many secrets.
    pub(crate) fn learn_credential(&self, value: &str) -> Held {
        let (held, mut known) = (Arc::new(Secret::in_credential(value)), self.known.lock());
        known.held.push(Arc::downgrade(&held));
        known.recent.retain(|other| *other != held);
        known.recent.push_front(held.clone());
        known.recent.truncate(MAX_RECENT);
        self.compile(&mut known);
        held
    }

    fn compile(&self, known: &mut Known) {
        known.held.retain(|held| held.strong_count() > 0);
        let held: Vec<_> = known.held.iter().filter_map(Weak::upgrade).collect();
        let all = known
            .of_files
            .iter()
            .chain(&known.removed)
            .chain(&known.stored)
            .chain(held.iter().flat_map(|held| held.iter()));
        let all: BTreeSet<_> =
            all.filter(|it| !known.exempt.contains(it.expose())).cloned().collect();
        if all == known.compiled {
            return;
        }
        let logs = Arc::new(Secrets::new(all.iter().map(Secret::expose)));
        self.results.store(match all.iter().any(Secret::logs_only) {
            true => {
                Arc::new(Secrets::new(all.iter().filter(|it| !it.logs_only()).map(Secret::expose)))
            }
            false => logs.clone(),
        });
        self.logs.store(logs);
        known.compiled = all;
    }

    pub(crate) fn error(&self, mut error: Error) -> Error {
        if let Cow::Owned(clean) = self.logs().text(&error.message) {
            error.message = clean;
        }
        error.details = error.details.take().map(|details| self.results().json(details));
        error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_redacted_while_it_is_held_however_many_come_after_it() {
        let redactor = Redactor::default();
        let _held = redactor.learn_credential("Bearer password");
        drop(redactor.learn_credential("given-up-1"));
        assert_eq!(redactor.results().text("password given-up-1"), "[REDACTED] [REDACTED]");
        redactor.known.lock().recent.clear();
        drop(redactor.learn_credential("another-one"));
        assert_eq!(redactor.results().text("password given-up-1"), "[REDACTED] given-up-1");
    }

    #[test]
    fn the_files_earlier_secrets_are_redacted_up_to_a_limit() {
        let redactor = Redactor::default();
        let many =
            (0..2 * MAX_RECENT).flat_map(|n| Secret::in_credential(&format!("first-{n:03}")));
        let count_known = |secrets: Vec<Secret>| {
            redactor.learn_files(secrets.iter(), &[]);
            redactor.known.lock().compiled.len()
        };
        assert_eq!(count_known(many.collect()), 2 * MAX_RECENT);
        assert_eq!(count_known(Secret::in_credential("second-1")), 2 * MAX_RECENT + 1);
        assert_eq!(count_known(Secret::in_credential("third-01")), MAX_RECENT + 2);
        assert_eq!(redactor.results().text("second-1 third-01"), "[REDACTED] [REDACTED]");
    }
}
