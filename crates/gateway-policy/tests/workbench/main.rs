//! The workbench, by example and against brute force.
#![expect(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used, reason = "test helpers")]

mod brute_force;
mod diff;
mod limits;
mod lint;
mod others;
mod stand_ins;

use gateway_policy::{Identity, Policy, Principal};
use serde_json::{Value, json};

fn parse(rules: &Value) -> Policy {
    Policy::parse(&format!("{rules:#}")).unwrap()
}

/// A policy whose only agent is `a`.
fn with_agent(agent: &Value) -> Policy {
    parse(&json!({"agents": {"a": agent}}))
}

fn caller(policy: &Policy) -> Principal<'_> {
    policy.identify(Identity::default().bound(Some("a"))).unwrap()
}

/// Patterns that no search can get through: each must remember where the last twenty `a` were.
fn tangle() -> Value {
    json!([format!("*a{}", "?".repeat(20))])
}
