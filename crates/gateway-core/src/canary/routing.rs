//! How one tool's callers are divided among its versions, and the changes to that.

use gateway_config::{Canary, ToolVersion};
use gateway_policy::syntax::quoted;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Routing {
    /// The tool itself comes first. The weights come to 100.
    pub(super) versions: Vec<ToolVersion>,
    /// The version that has the callers whom no version on trial has.
    pub(super) stable: String,
    /// The one that was stable before it.
    previous: Option<String>,
}

impl Routing {
    pub(super) fn new(server: &str, tool: &str, others: &[ToolVersion]) -> Self {
        let base = ToolVersion::new(ToolVersion::BASE, server, tool, 100);
        let versions = [base].into_iter().chain(others.iter().cloned()).collect();
        let mut routing = Self { versions, stable: ToolVersion::BASE.into(), previous: None };
        // The settings have been checked.
        let _ = routing.balance();
        routing
    }

    /// The position of the version for a caller at `point`, from 0 to 99. Versions on trial lie at
    /// the low end, so one whose weight rises keeps the callers that it has.
    pub(super) fn choose(&self, point: u32) -> usize {
        let mut end = 0;
        let on_trial = self.versions.iter().position(|version| {
            end += if version.name == self.stable { 0 } else { u32::from(version.weight) };
            point < end
        });
        on_trial.unwrap_or_else(|| self.stable_position())
    }

    pub(super) fn stable_position(&self) -> usize {
        self.versions.iter().position(|version| version.name == self.stable).unwrap_or(0)
    }

    pub(super) fn register(&mut self, new: ToolVersion) -> Result<(), String> {
        if let Some(objection) = new.objection() {
            return Err(objection.into());
        }
        let is_twin = |old: &&ToolVersion| (&old.server, &old.tool) == (&new.server, &new.tool);
        if let Some(twin) = self.versions.iter().find(is_twin).filter(|old| old.name != new.name) {
            return Err(format!("that tool is the version {} already", quoted(&twin.name)));
        }
        if new.name == self.stable {
            return Err(format!("{} is the stable version; choose a new name", quoted(&new.name)));
        }
        match self.versions.iter_mut().find(|old| old.name == new.name) {
            Some(old) => *old = new,
            None => {
                self.make_room()?;
                self.versions.push(new);
            }
        }
        self.balance()
    }

    fn make_room(&mut self) -> Result<(), String> {
        if self.versions.len() > Canary::MAX_VERSIONS {
            let kept = [Some(ToolVersion::BASE), Some(&self.stable), self.previous.as_deref()];
            let is_spent = |old: &ToolVersion| old.weight == 0 && !kept.contains(&Some(&old.name));
            let full = || format!("a tool has at most {} versions in use", Canary::MAX_VERSIONS);
            self.versions.remove(self.versions.iter().position(is_spent).ok_or_else(full)?);
        }
        Ok(())
    }

    /// At 100 the version becomes the stable one.
    pub(super) fn promote(&mut self, name: &str, weight: u8) -> Result<(), String> {
        let names: Vec<_> = self.versions.iter().map(|version| quoted(&version.name)).collect();
        let unknown = || format!("it has no version {}, only {}", quoted(name), names.join(", "));
        let version = self.versions.iter_mut().find(|version| version.name == name);
        let version = version.ok_or_else(unknown)?;
        match (weight, name == self.stable) {
            (100, true) => self.end_trials(),
            (100, false) => {
                self.previous = Some(std::mem::replace(&mut self.stable, name.to_owned()));
                self.end_trials();
            }
            (_, true) => return Err("the stable version has what the others leave".into()),
            (_, false) => version.weight = weight,
        }
        self.balance()
    }

    /// Ends every trial or, if there is none, undoes the last promotion.
    pub(super) fn roll_back(&mut self) -> Result<(), String> {
        if self.weight_on_trial() == 0 {
            let nothing = "no version is on trial, and there is no promotion to undo";
            self.stable = self.previous.take().ok_or(nothing)?;
        }
        self.end_trials();
        self.balance()
    }

    fn end_trials(&mut self) {
        self.versions.iter_mut().for_each(|version| version.weight = 0);
    }

    fn weight_on_trial(&self) -> u32 {
        let on_trial = self.versions.iter().filter(|version| version.name != self.stable);
        on_trial.map(|version| u32::from(version.weight)).sum()
    }

    fn balance(&mut self) -> Result<(), String> {
        let (on_trial, stable) = (self.weight_on_trial(), self.stable_position());
        let too_much = || format!("the weights would come to {on_trial}, which is over 100");
        let rest = 100_u32.checked_sub(on_trial).ok_or_else(too_much)?;
        self.versions.get_mut(stable).into_iter().for_each(|version| version.weight = rest as u8);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn version(number: usize, weight: u8) -> ToolVersion {
        ToolVersion::new(&format!("v{number}"), &format!("s{number}"), "t", weight)
    }

    fn weights(routing: &Routing) -> Vec<u8> {
        routing.versions.iter().map(|version| version.weight).collect()
    }

    #[test]
    fn a_rollback_ends_a_trial_before_it_undoes_a_promotion() {
        let mut routing = Routing::new("s", "t", &[version(1, 10)]);
        routing.promote("v1", 100).unwrap();
        routing.register(version(2, 30)).unwrap();
        assert_eq!(weights(&routing), [0, 70, 30]);
        routing.roll_back().unwrap();
        assert_eq!(weights(&routing), [0, 100, 0]);
        routing.roll_back().unwrap();
        assert_eq!(weights(&routing), [100, 0, 0]);
        assert!(routing.roll_back().is_err());
    }

    #[test]
    fn a_version_whose_weight_rises_keeps_its_callers() {
        let [before, after] = [10, 50].map(|weight| Routing::new("s", "t", &[version(1, weight)]));
        assert!((0..100).all(|point| before.choose(point) == 0 || after.choose(point) == 1));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn after_any_changes_each_version_has_exactly_its_weight(
            changes in prop::collection::vec((0..4, 0..24_usize, prop_oneof![Just(0), Just(100), 0..120_u8]), 0..80),
        ) {
            let mut routing = Routing::new("s", "t", &[]);
            for (kind, number, weight) in changes {
                let mut next = routing.clone();
                let changed = match kind {
                    0 => next.roll_back(),
                    1 => next.promote(&format!("v{number}"), weight),
                    _ => next.register(version(number, weight)),
                };
                if changed.is_ok() {
                    routing = next;
                }
                let mut callers = vec![0; routing.versions.len()];
                (0..100).for_each(|point| callers[routing.choose(point)] += 1);
                prop_assert_eq!(callers, weights(&routing));
                prop_assert!(routing.versions.len() <= Canary::MAX_VERSIONS + 1);
                prop_assert_eq!(&routing.versions[routing.stable_position()].name, &routing.stable);
            }
        }
    }
}
