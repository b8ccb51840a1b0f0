//! Rules on a call's arguments.
//!
//! A condition has more than two answers, because a server may read a value otherwise than we do.
//! An allow grants only what surely meets it, and a deny passes only what surely does not.

mod compare;
mod condition;
mod host;
mod number;
mod path;
mod read;
mod refusal;
mod samples;
mod selector;
mod text;
mod verdict;

pub(crate) use condition::{Condition, Test};
pub(crate) use host::HostRule;
pub(crate) use read::read_entry;
pub use refusal::ArgumentRefusal;
pub(crate) use samples::sample_calls;
use selector::Call;
pub(crate) use selector::{Step, only_value, with_fixed};
use verdict::Verdict;

use crate::agent::{Agent, MAX_CALLED_NAME_BYTES, Rule};
use crate::authorizer::{Arguments, Item};
use crate::decision::Principal;
use crate::pattern_map::PatternMap;

/// A section's `arguments`: entries under server patterns, then tool patterns.
pub(crate) type ArgumentMap = PatternMap<PatternMap<Entry>>;

/// What one section says of one tool pattern. It is met if one of its alternatives is.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) whole: Rule,
    pub(crate) alternatives: Vec<Alternative>,
    /// As written, without comments and spaces.
    pub(crate) json: String,
}

/// Conditions that must hold together. Never empty.
#[derive(Debug, Clone)]
pub(crate) struct Alternative {
    pub(crate) conditions: Vec<Condition>,
}

/// The entries that concern a tool, in file order. Allocates only if there are any.
pub(crate) fn entries<'p>(map: &'p ArgumentMap, server: &str, tool: &str) -> Vec<&'p Entry> {
    let mut found = Vec::new();
    map.each(server, |tools| tools.each(tool, |entry| found.push(entry)));
    found.sort_unstable_by_key(|entry| entry.whole.offset);
    found
}

impl<'p> Principal<'p> {
    /// The refusal, if a rule on arguments forbids this call. `arguments` is the JSON text of the
    /// object, as the server will get it; pass `{}` for a call without any.
    ///
    /// This comes on top of [`tool`](Self::tool), which it does not repeat. Where no such rule
    /// concerns the tool, `arguments` is not read and nothing is allocated.
    pub fn arguments(
        &self,
        server: &str,
        tool: &str,
        arguments: &str,
    ) -> Option<ArgumentRefusal<'p>> {
        let call = Call::new(arguments);
        self.first_refusal(|agent| {
            agent
                .argument_denial(server, tool, &call)
                .or_else(|| agent.unmet_allow(server, tool, &call))
        })
        .or_else(|| self.argument_veto(server, tool, arguments))
    }

    /// As [`arguments`](Self::arguments), by the deny rules alone. See [`denial`](Self::denial).
    pub fn argument_denial(
        &self,
        server: &str,
        tool: &str,
        arguments: &str,
    ) -> Option<ArgumentRefusal<'p>> {
        let call = Call::new(arguments);
        self.first_refusal(|agent| agent.argument_denial(server, tool, &call))
            .or_else(|| self.argument_veto(server, tool, arguments))
    }

    fn argument_veto(&self, server: &str, tool: &str, json: &str) -> Option<ArgumentRefusal<'p>> {
        self.veto(server, Item::Call(tool, Arguments(json))).map(ArgumentRefusal::vetoed)
    }

    fn first_refusal(
        &self,
        refuse: impl Fn(&'p Agent) -> Option<ArgumentRefusal<'p>>,
    ) -> Option<ArgumentRefusal<'p>> {
        self.holders().filter(|agent| agent.has_argument_rules()).find_map(|agent| {
            let mut refusal = refuse(agent)?;
            if self.tenant.is_some_and(|tenant| std::ptr::eq(tenant, agent)) {
                refusal.decision.agent = self.agent();
            }
            Some(refusal)
        })
    }
}

impl Agent {
    fn has_argument_rules(&self) -> bool {
        !(self.allow.arguments.is_empty() && self.deny.arguments.is_empty())
    }

    fn argument_denial(
        &self,
        server: &str,
        tool: &str,
        call: &Call<'_>,
    ) -> Option<ArgumentRefusal<'_>> {
        if server.len().max(tool.len()) > MAX_CALLED_NAME_BYTES {
            return Some(ArgumentRefusal::of_name(self.beyond("limits.name_length")));
        }
        let entries = entries(&self.deny.arguments, server, tool);
        entries.into_iter().flat_map(|entry| &entry.alternatives).find_map(|alternative| {
            let (condition, verdict) = alternative.denial(call)?;
            let decision = self.decide(false, &condition.rule);
            Some(ArgumentRefusal::denied(decision, alternative, condition, verdict))
        })
    }

    fn unmet_allow(
        &self,
        server: &str,
        tool: &str,
        call: &Call<'_>,
    ) -> Option<ArgumentRefusal<'_>> {
        entries(&self.allow.arguments, server, tool).into_iter().find_map(|entry| {
            let unmet = entry.alternatives.iter().map(|alternative| alternative.unmet(call));
            let unmet = unmet.collect::<Option<Vec<_>>>()?;
            let rule = match unmet.as_slice() {
                [(only, _)] => &only.rule,
                _ => &entry.whole,
            };
            Some(ArgumentRefusal::unmet(self.decide(false, rule), unmet))
        })
    }
}

impl Alternative {
    /// As an allow: the first condition that does not surely hold.
    fn unmet(&self, call: &Call<'_>) -> Option<(&Condition, Verdict)> {
        self.conditions.iter().find_map(|condition| {
            condition.first_verdict_but(Verdict::Holds, call).map(|verdict| (condition, verdict))
        })
    }

    /// As a deny: unless a condition surely fails, the one to name, which is a doubtful one if any.
    fn denial(&self, call: &Call<'_>) -> Option<(&Condition, Verdict)> {
        let verdicts = self.conditions.iter().map(|condition| {
            condition.first_verdict_but(Verdict::Fails, call).map(|verdict| (condition, verdict))
        });
        let verdicts = verdicts.collect::<Option<Vec<_>>>()?;
        verdicts.into_iter().min_by_key(|(_, verdict)| !matches!(verdict, Verdict::Unclear(_)))
    }
}
