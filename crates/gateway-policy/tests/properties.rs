//! The compiled policy against a naive reading of the same rules.
#![expect(clippy::unwrap_used, reason = "test helpers")]

use std::collections::BTreeMap;

use gateway_policy::{Identity, Pattern, Policy, Principal};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

#[derive(Debug, Clone)]
struct Section {
    servers: Vec<String>,
    tools: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Clone)]
struct Rules {
    allow: Section,
    deny: Section,
}

/// Names come from a tiny alphabet, so that patterns often match them.
const NAMES: [&str; 10] = ["", "a", "b", "é", "aa", "ab", "ba", "aé", "aba", "béab"];

fn pattern() -> impl Strategy<Value = String> {
    vec(prop::sample::select(&['a', 'a', 'b', 'é', '*', '*', '?'][..]), 1..4)
        .prop_map(String::from_iter)
}

fn rules() -> impl Strategy<Value = Rules> {
    let section = |servers| {
        (vec(pattern(), servers), btree_map(pattern(), vec(pattern(), 0..4), 0..4))
            .prop_map(|(servers, tools)| Section { servers, tools })
    };
    (section(0..6), section(0..2)).prop_map(|(allow, deny)| Rules { allow, deny })
}

fn glob(pattern: &str, name: &str) -> bool {
    let (mut wanted, mut given) = (pattern.chars(), name.chars());
    match (wanted.next(), given.next()) {
        (Some('*'), next) => {
            glob(wanted.as_str(), name) || (next.is_some() && glob(pattern, given.as_str()))
        }
        (Some(w), Some(g)) => (w == '?' || w == g) && glob(wanted.as_str(), given.as_str()),
        (w, g) => w.is_none() && g.is_none(),
    }
}

fn any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| glob(pattern, name))
}

impl Section {
    fn lists(&self, server: &str) -> Vec<&Vec<String>> {
        self.tools.iter().filter(|(key, _)| glob(key, server)).map(|(_, list)| list).collect()
    }

    fn json(&self, reversed: bool) -> String {
        let order = |mut items: Vec<String>| {
            if reversed {
                items.reverse();
            }
            items
        };
        let list = |items: &Vec<String>| json!(order(items.clone()));
        let tools = self.tools.iter().map(|(key, tools)| format!("{}:{}", json!(key), list(tools)));
        let tools = format!(r#""tools":{{{}}}"#, order(tools.collect()).join(","));
        format!(
            "{{{}}}",
            order(vec![format!(r#""servers":{}"#, list(&self.servers)), tools]).join(",")
        )
    }
}

impl Rules {
    fn allows_server(&self, server: &str) -> bool {
        !any(&self.deny.servers, server) && any(&self.allow.servers, server)
    }

    fn allows(&self, server: &str, tool: &str) -> bool {
        let exact = self.allow.tools.get(server);
        let lists = exact.map_or_else(|| self.allow.lists(server), |list| vec![list]);
        self.allows_server(server)
            && !self.deny.lists(server).iter().any(|list| any(list, tool))
            && (lists.is_empty() || lists.iter().any(|list| any(list, tool)))
    }
}

/// A policy whose agents are named `0`, `1` and so on.
fn compile(agents: &[&Rules], reversed: bool) -> Policy {
    let agents = agents.iter().enumerate().map(|(name, rules)| {
        let (allow, deny) = (rules.allow.json(reversed), rules.deny.json(reversed));
        format!(r#""{name}":{{"allow":{allow},"deny":{deny}}}"#)
    });
    Policy::parse(&format!(r#"{{"agents":{{{}}}}}"#, agents.collect::<Vec<_>>().join(","))).unwrap()
}

fn first(policy: &Policy) -> Principal<'_> {
    policy.identify(Identity::default().claimed(Some("0"))).unwrap()
}

fn calls() -> impl Iterator<Item = (&'static str, &'static str)> {
    NAMES.into_iter().flat_map(|server| NAMES.map(|tool| (server, tool)))
}

fn granted(principal: Principal<'_>) -> Vec<(&'static str, &'static str)> {
    calls().filter(|(server, tool)| principal.tool(server, tool).is_allowed()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn patterns_match_as_a_naive_glob_does(pattern in "[abé*?]{0,7}", names in vec("[abé*]{0,6}", 30)) {
        for name in names {
            prop_assert_eq!(Pattern::new(&pattern).matches(&name), glob(&pattern, &name), "{}", name);
        }
    }

    #[test]
    fn decisions_agree_with_the_reference(rules in rules()) {
        let policy = compile(&[&rules], false);
        for (server, tool) in calls() {
            prop_assert_eq!(first(&policy).server(server).is_allowed(), rules.allows_server(server));
            prop_assert_eq!(first(&policy).tool(server, tool).is_allowed(), rules.allows(server, tool));
        }
    }

    #[test]
    fn adding_a_deny_never_grants(rules in rules(), server in pattern(), tool in prop::option::of(pattern())) {
        let mut stricter = rules.clone();
        match tool {
            Some(tool) => stricter.deny.tools.entry(server).or_default().push(tool),
            None => stricter.deny.servers.push(server),
        }
        let before = granted(first(&compile(&[&rules], false)));
        let after = granted(first(&compile(&[&stricter], false)));
        prop_assert!(after.iter().all(|call| before.contains(call)));
    }

    #[test]
    fn order_does_not_matter(rules in rules()) {
        let (forward, backward) = (compile(&[&rules], false), compile(&[&rules], true));
        prop_assert_eq!(granted(first(&forward)), granted(first(&backward)));
    }

    #[test]
    fn what_is_listed_is_exactly_what_can_be_called(rules in rules()) {
        let policy = compile(&[&rules], false);
        let listed_servers = NAMES.into_iter().filter(|name| first(&policy).server(name).is_allowed());
        let listed: Vec<_> = listed_servers
            .flat_map(|server| NAMES.map(|tool| (server, tool)))
            .filter(|(server, tool)| first(&policy).tool(server, tool).is_allowed())
            .collect();
        let callable: Vec<_> = calls().filter(|(server, tool)| rules.allows(server, tool)).collect();
        prop_assert_eq!(listed, callable);
    }

    #[test]
    fn a_claim_under_a_bound_agent_gets_what_both_allow(claim in rules(), bound in rules()) {
        let policy = compile(&[&claim, &bound], false);
        let both = policy.identify(Identity::default().claimed(Some("0")).bound(Some("1"))).unwrap();
        let expected: Vec<_> = calls().filter(|(s, t)| claim.allows(s, t) && bound.allows(s, t)).collect();
        prop_assert_eq!(granted(both), expected);
    }

    #[test]
    fn every_refusal_of_any_text_has_a_place_and_help(text in r#"([{}\[\]:,"\\/*'“é\r\n\t 0eu.-]|"agents"|null){0,24}"#) {
        for error in Policy::parse(&text).err().into_iter().flatten() {
            prop_assert!(error.line > 0 && error.column > 0);
            prop_assert!(error.to_string().contains("\nhelp: "));
        }
    }
}
