//! What the workbench works out from patterns, against trying every short name.

use gateway_policy::workbench::{
    Access, Change, Effect, Flaw, Inventory, Kind, Request, Usage, Who, diff, lint, matrix, suggest,
};
use gateway_policy::{Pattern, Policy};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{caller, parse, with_agent};

/// Every name up to `length`. No pattern mentions `é`.
pub(crate) fn names(length: usize) -> Vec<String> {
    let mut all = vec![String::new()];
    for _ in 0..length {
        let longer =
            all.iter().flat_map(|name| ['a', 'b', 'é'].map(|last| format!("{name}{last}")));
        all = longer.chain([String::new()]).collect();
    }
    all.retain(|name| !name.is_empty());
    all
}

fn pattern() -> impl Strategy<Value = String> {
    vec(select(&['a', 'a', 'b', 'b', '*', '*', '*', '?'][..]), 1..4).prop_map(String::from_iter)
}

fn section(servers: std::ops::Range<usize>) -> impl Strategy<Value = Value> {
    let map = || btree_map(pattern(), vec(pattern(), 0..4), 0..3);
    (vec(pattern(), servers), map(), map(), map()).prop_map(|(servers, tools, prompts, resources)| {
        json!({"servers": servers, "tools": tools, "prompts": prompts, "resources": resources})
    })
}

fn agent() -> impl Strategy<Value = Value> {
    (section(1..4), section(0..2)).prop_map(|(allow, deny)| json!({"allow": allow, "deny": deny}))
}

/// Two agents that share some of their parts, as the sides of a real change do.
pub(crate) fn edit() -> impl Strategy<Value = (Value, Value)> {
    (agent(), agent(), vec(0..4, 8)).prop_map(|(old, other, picks)| {
        let mut new = old.clone();
        let parts = ["allow", "deny"]
            .into_iter()
            .flat_map(|side| ["servers", "tools", "prompts", "resources"].map(|part| (side, part)));
        for ((side, part), _) in parts.zip(picks).filter(|(_, pick)| *pick == 0) {
            new[side][part] = other[side][part].clone();
        }
        (old, new)
    })
}

fn requests() -> Vec<Request> {
    let mut all = Vec::new();
    for server in names(2).into_iter().chain(["aba".into(), "béb".into()]) {
        all.push(Request::server(&server));
        for name in names(3) {
            let kinds = [Request::tool, Request::prompt, Request::resource];
            all.extend(kinds.map(|request| request(&server, &name)));
        }
    }
    all
}

fn allows(policy: &Policy, request: &Request) -> bool {
    let (caller, server) = (caller(policy), &request.server);
    let name = request.name.as_deref().unwrap_or_default();
    match (request.kind, &request.arguments) {
        (Kind::Server, _) => caller.server(server).is_allowed(),
        (Kind::Prompt, _) => caller.prompt(server, name).is_allowed(),
        (Kind::Resource, _) => caller.resource(server, name).is_allowed(),
        (_, None) => caller.tool(server, name).is_allowed(),
        (_, Some(arguments)) => caller.arguments(server, name, arguments).is_none(),
    }
}

fn effect(old: &Policy, new: &Policy, request: &Request) -> Option<Effect> {
    let is_allowed = allows(new, request);
    (allows(old, request) != is_allowed).then_some(if is_allowed {
        Effect::Allow
    } else {
        Effect::Deny
    })
}

fn covers(change: &Change, request: &Request) -> bool {
    let names = change.names.as_deref().zip(request.name.as_deref());
    change.example.kind == request.kind
        && Pattern::new(&change.servers).matches(&request.server)
        && names.is_none_or(|(pattern, name)| {
            // A deny also matches a URI with a last slash added.
            let slash = if request.kind == Kind::Resource { "/" } else { "" };
            [name, &format!("{name}{slash}")].iter().any(|name| Pattern::new(pattern).matches(name))
        })
}

/// Every change is real, and every real change is reported, or else said to be undecided.
fn check_diff(old: &Policy, new: &Policy, requests: &[Request]) {
    let found = diff(old, new);
    for change in &found.changes {
        assert_eq!(effect(old, new, &change.example), Some(change.effect), "{change:?}");
        assert!(covers(change, &change.example), "{change:?}");
    }
    for request in requests {
        let actual = effect(old, new, request);
        let is_exact = !matches!(request.kind, Kind::Resource | Kind::Arguments);
        let mut changes = found.changes.iter().filter(|change| covers(change, request));
        for change in changes.clone().filter(|change| change.whole && is_exact) {
            assert!(change.example.server != request.server || actual == Some(change.effect));
        }
        let is_open = !is_exact && found.undecided.iter().any(|open| Some(open.effect) == actual);
        let is_reported = changes.any(|change| Some(change.effect) == actual);
        assert!(
            actual.is_none() || is_reported || is_open,
            "{request:?} is missing from {found:#?}"
        );
    }
    let is_inexact = |about: &str| about.starts_with("resources") || about.starts_with("arguments");
    assert!(found.undecided.iter().all(|open| is_inexact(&open.about)));
}

fn argument_rules() -> impl Strategy<Value = Value> {
    let tests = [
        json!({"max": 1}),
        json!({"max": 2.5}),
        json!({"min": 1, "max": 2}),
        json!({"min": 1}),
        json!({"equals": 1e30}),
        json!({"equals": 1}),
        json!({"one_of": [1, 2]}),
        json!({"equals": "/a"}),
        json!({"matches": "/a*"}),
        json!({"under": "/a"}),
        json!({"under": "/a/b"}),
        json!({"under": "/a", "matches": "*b"}),
    ];
    let condition = (select(tests.to_vec()), any::<bool>()).prop_map(|(mut test, optional)| {
        test["optional"] = optional.into();
        test
    });
    let entry = vec(btree_map(select(&["x", "x", "y"][..]), condition, 1..3), 1..3);
    btree_map(select(&["t", "*"][..]), entry, 0..2).prop_map(|tools| json!({"s": tools}))
}

fn roles() -> impl Strategy<Value = Policy> {
    vec((pattern(), select(&["a", "b", "gone"][..])), 0..4).prop_map(|roles| {
        let roles: Vec<_> =
            roles.iter().map(|(role, agent)| json!({"role": role, "agent": agent})).collect();
        parse(&json!({"agents": {"a": {}, "b": {}}, "identity": {"roles": roles}}))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_diff_of_lists_is_sound_and_complete((old, new) in edit()) {
        check_diff(&with_agent(&old), &with_agent(&new), &requests());
    }

    #[test]
    fn a_diff_of_arguments_hides_no_change(rules in vec(argument_rules(), 3), is_allow in any::<bool>()) {
        let [old, new] = [&rules[0], &rules[1]].map(|changed| {
            let (allow, deny) = if is_allow { (changed, &rules[2]) } else { (&rules[2], changed) };
            with_agent(&json!({"allow": {"servers": ["s"], "arguments": allow}, "deny": {"arguments": deny}}))
        });
        let values = json!([null, 0, 1, 1.5, 2, 2.7, 3, 1e30, "/a/b/", "/a", "/A", "/ab", "/a/b", "/a/c", "/a/b/../c", "/z", "c"]);
        let values = values.as_array().unwrap();
        let calls = values.iter().flat_map(|x| values.iter().map(move |y| {
            let given = [("x", x), ("y", y)].into_iter().filter(|(_, value)| !value.is_null());
            Value::from_iter(given.map(|(key, value)| (key, value.clone()))).to_string()
        }));
        let calls = calls.flat_map(|call| ["t", "u"].map(|tool| Request::call("s", tool, &call)));
        check_diff(&old, &new, &calls.collect::<Vec<_>>());
    }

    #[test]
    fn a_diff_of_roles_finds_every_move_between_agents(old in roles(), new in roles()) {
        let agents = |roles: &[String]| [&old, &new].map(|policy| {
            policy.admit(&json!({"roles": roles})).ok().map(|admission| admission.agent)
        });
        let mut reported = Vec::new();
        for change in diff(&old, &new).changes {
            let Who::Token(roles) = &change.who else { panic!("{change:?}") };
            let [before, after] = agents(roles);
            prop_assert_ne!(before, after);
            prop_assert_eq!(change.example.name.as_deref(), if change.effect == Effect::Allow { after } else { before });
            reported.push([before, after]);
        }
        for (one, two) in names(3).iter().flat_map(|one| names(2).into_iter().map(move |two| (one, two))) {
            let moved = agents(&[one.clone(), two]);
            prop_assert!(moved[0] == moved[1] || reported.contains(&moved));
        }
    }

    #[test]
    fn what_lint_calls_idle_can_go_and_a_clean_file_needs_every_pattern(mut agent in agent()) {
        for side in ["allow", "deny"] {
            agent[side].as_object_mut().unwrap().retain(|key, _| key != "resources" && key != "prompts");
        }
        // Each pattern has a line to itself, so it can be replaced by one that matches no name.
        let text = format!("{:#}", json!({"agents": {"a": agent}}));
        let policy = Policy::parse(&text).unwrap();
        let without = |gone: &[usize]| {
            let lines = text.lines().zip(1..).map(|(line, number)| if gone.contains(&number) { r#""","# } else { line });
            Policy::parse(&lines.collect::<Vec<_>>().join("\n")).unwrap()
        };
        let is_item = |number: &usize| !text.lines().nth(number - 1).unwrap().contains([':', '{', '}', ']']);
        let findings = lint(&policy, &Inventory::default());
        let idle = findings.iter().filter(|one| matches!(one.flaw, Flaw::Shadowed | Flaw::MatchesNothing));
        let idle: Vec<_> = idle.map(|one| one.diagnostic.line).filter(is_item).collect();
        let lean = without(&idle);
        prop_assert!(requests().iter().all(|request| effect(&policy, &lean, request).is_none()));
        for line in (1..=text.lines().count()).filter(is_item) {
            let is_needed = !diff(&policy, &without(&[line])).changes.is_empty();
            prop_assert!(is_needed || findings.iter().any(|one| one.flaw != Flaw::Wide), "line {} of {}", line, text);
        }
    }

    #[test]
    fn a_cell_of_the_matrix_holds_for_every_name(agent in agent()) {
        let policy = with_agent(&agent);
        let tools: Vec<_> = requests().into_iter().filter(|one| one.kind == Kind::Tool).collect();
        for row in matrix(&policy, &["a"], None, &Inventory::default()).unwrap().rows {
            let (server, tool) = (Pattern::new(&row.server), Pattern::new(&row.tool));
            for one in tools.iter().filter(|one| server.matches(&one.server) && tool.matches(one.name.as_ref().unwrap())) {
                let wrong = if allows(&policy, one) { Access::No } else { Access::Yes };
                prop_assert_ne!(row.access[0], wrong, "{:?}", one);
            }
        }
    }

    #[test]
    fn a_suggestion_keeps_what_was_used_and_widens_nothing(agent in agent(), used in vec(select(requests()), 0..12)) {
        let policy = with_agent(&agent);
        let mut usage = Usage::new(&policy);
        used.iter().for_each(|request| usage.record("a", request));
        let suggested = Policy::parse(&suggest(&usage).rules).unwrap();
        for request in requests() {
            let is_used = used.contains(&request) && request.kind != Kind::Server;
            let (before, after) = (allows(&policy, &request), allows(&suggested, &request));
            prop_assert!(if is_used { after == before } else { !after || (before && request.kind != Kind::Tool) }, "{:?}", request);
        }
    }
}
