//! The cost of one decision, identification included, as the rules grow.
#![expect(clippy::expect_used, reason = "a benchmark with broken inputs should stop")]

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use gateway_policy::{Identity, Policy};
use serde_json::{Map, json};

/// `agents` agents, each with `rules` further tool rules: exact, prefix and suffix in turn.
fn policy(agents: usize, rules: usize) -> Policy {
    let extra = (0..rules).map(|n| match n % 3 {
        0 => format!("tool_{n}"),
        1 => format!("verb{n}_*"),
        _ => format!("*_noun{n}"),
    });
    let denied: Vec<_> = extra.chain(["drop_*".into(), "truncate".into()]).collect();
    let agent = json!({
        "allow": {"servers": ["postgres", "git-*"], "tools": {"postgres": ["query", "list_*"]}},
        "deny": {"servers": ["git-prod"], "tools": {"postgres": denied}},
    });
    let agents: Map<_, _> = (0..agents).map(|n| (format!("agent-{n}"), agent.clone())).collect();
    Policy::parse(&json!({ "agents": agents }).to_string()).expect("valid rules")
}

fn allows(policy: &Policy, identity: Identity<'_>, server: &str, tool: &str) -> bool {
    let principal = policy.identify(black_box(identity)).expect("a known agent");
    principal.tool(black_box(server), black_box(tool)).is_allowed()
}

fn decisions(criterion: &mut Criterion) {
    let claimed = Identity::default().claimed(Some("agent-0"));
    let small = policy(5, 0);
    for (name, identity, server, tool, expected) in [
        ("exact_allow", claimed, "postgres", "query", true),
        ("wildcard_allow", claimed, "postgres", "list_tables", true),
        ("implicit_grant", claimed, "git-docs", "log", true),
        ("wildcard_deny", claimed, "postgres", "drop_table", false),
        ("bound_and_claimed", claimed.bound(Some("agent-1")), "postgres", "query", true),
    ] {
        assert_eq!(allows(&small, identity, server, tool), expected);
        criterion.bench_function(name, |b| b.iter(|| allows(&small, identity, server, tool)));
    }

    let mut growth = criterion.benchmark_group("growth");
    for size in [1, 1000] {
        for (name, policy) in [("agents", policy(size, 0)), ("rules", policy(1, size))] {
            growth.bench_function(BenchmarkId::new(name, size), |b| {
                b.iter(|| allows(&policy, claimed, "postgres", "list_tables"));
            });
        }
    }
    growth.finish();
}

criterion_group!(benches, decisions);
criterion_main!(benches);
