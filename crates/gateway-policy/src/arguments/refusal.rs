//! Why a call's arguments were refused, in words.

use std::fmt;

use super::verdict::Verdict;
use super::{Alternative, Condition, Test};
use crate::decision::Decision;
use crate::syntax::quoted;

/// The most conditions that one refusal spells out.
const MAX_SHOWN: usize = 4;

/// A call that a rule on arguments forbids. See [`Principal::arguments`](crate::Principal::arguments).
///
/// It prints as a clause that names the condition and what was wrong, such as
/// ``"`limit` must be at most 100, but it is not a number"``. It never repeats a value of the call.
#[derive(Debug, Clone)]
#[must_use]
pub struct ArgumentRefusal<'p> {
    pub(super) decision: Decision<'p>,
    reason: Reason<'p>,
}

#[derive(Debug, Clone)]
enum Reason<'p> {
    /// What was lacking for each alternative of an allow.
    Unmet(Vec<(&'p Condition, Verdict)>),
    Denied(&'p Alternative, &'p Condition, Verdict),
    NameLength,
    Vetoed,
}

impl<'p> ArgumentRefusal<'p> {
    /// The refusal with its rule, such as `agents.writer.allow.arguments.files.write.path`.
    pub fn decision(&self) -> Decision<'p> {
        self.decision
    }

    pub(super) fn unmet(decision: Decision<'p>, unmet: Vec<(&'p Condition, Verdict)>) -> Self {
        Self { decision, reason: Reason::Unmet(unmet) }
    }

    pub(super) fn denied(
        decision: Decision<'p>,
        alternative: &'p Alternative,
        condition: &'p Condition,
        verdict: Verdict,
    ) -> Self {
        Self { decision, reason: Reason::Denied(alternative, condition, verdict) }
    }

    pub(super) fn vetoed(decision: Decision<'p>) -> Self {
        Self { decision, reason: Reason::Vetoed }
    }

    pub(super) fn of_name(decision: Decision<'p>) -> Self {
        Self { decision, reason: Reason::NameLength }
    }
}

impl fmt::Display for ArgumentRefusal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reason {
            Reason::NameLength => f.write_str("the name of the server or tool is too long"),
            Reason::Vetoed => write!(f, "the check {} refuses them", quoted(self.decision.rule)),
            Reason::Unmet(unmet) => {
                let clauses = unmet.iter().map(|(condition, verdict)| {
                    let (name, wording) = (quoted(&condition.name), &condition.wording);
                    let is_number = matches!(condition.tests.first(), Some(Test::Numbers(_)));
                    match verdict {
                        Verdict::Resembles if !is_number => {
                            format!("{name} must be {wording}, spelt exactly so")
                        }
                        _ => format!("{name} must be {wording}{}", doubt(", but it", *verdict)),
                    }
                });
                f.write_str(&joined(clauses, "; or "))
            }
            Reason::Denied(alternative, named, verdict) => {
                let name = quoted(&named.name);
                let others = alternative.conditions.iter().filter(|one| one.name != named.name);
                let others: Vec<_> = others.map(ToString::to_string).collect();
                write!(f, "{name} must not be {}", named.wording)?;
                if !others.is_empty() {
                    write!(f, " while {}", joined(others.into_iter(), " and "))?;
                }
                f.write_str(&match verdict {
                    Verdict::Resembles => ", and a server could read it so".to_owned(),
                    _ => doubt(", which cannot be ruled out because it", *verdict),
                })
            }
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {}", quoted(&self.name), self.wording)
    }
}

fn doubt(lead: &str, verdict: Verdict) -> String {
    if let Verdict::Unclear(why) = verdict { format!("{lead} {why}") } else { String::new() }
}

/// The first few of `parts`, and how many are left out.
pub(super) fn joined(parts: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more = parts.len().saturating_sub(MAX_SHOWN);
    let more = (more > 0).then(|| format!("{more} more"));
    parts.take(MAX_SHOWN).chain(more).collect::<Vec<_>>().join(separator)
}
