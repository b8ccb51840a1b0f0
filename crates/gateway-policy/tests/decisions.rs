//! What is allowed, for whom, and which rule is named.
#![expect(clippy::unwrap_used, reason = "test helpers")]

use gateway_policy::{Identity, IdentityError, Pattern, Policy};

const RULES: &str = r#"{ "agents": {
  "team.backend": {
    "allow": {
      "servers": ["*", "db"],
      "tools": { "db": ["q*", "query", "drop_temp"], "d*": ["ping"], "*s": ["list"] } },
    "deny": {
      "servers": ["prod-*"],
      "tools": { "*": ["*_all", "purge_?"], "db": ["drop_*", "drop_all"] } } },
  "reader": { "allow": { "servers": ["docs", "db"], "tools": { "db": [] } } },
  "idle": {}
} }"#;

fn claim(agent: &str) -> Identity<'_> {
    Identity::default().claimed(Some(agent))
}

#[track_caller]
fn assert_decides(
    agent: &str,
    (server, tool): (&str, &str),
    allowed: bool,
    rule: &str,
    line: usize,
) {
    let policy = Policy::parse(RULES).unwrap();
    let decision = policy.identify(claim(agent)).unwrap().tool(server, tool);
    assert_eq!(
        (decision.is_allowed(), decision.agent(), decision.rule(), decision.line()),
        (allowed, agent, &*format!("agents.{agent}.{rule}"), line)
    );
}

#[test]
fn a_deny_beats_any_allow() {
    assert_decides("team.backend", ("db", "drop_temp"), false, "deny.tools.db[0]", 8);
    assert_decides("team.backend", ("prod-db", "query"), false, "deny.servers[0]", 7);
}

#[test]
fn an_exact_rule_is_named_before_a_wildcard() {
    assert_decides("team.backend", ("db", "query"), true, "allow.tools.db[1]", 5);
    assert_decides("team.backend", ("db", "drop_all"), false, "deny.tools.db[1]", 8);
}

#[test]
fn every_matching_deny_key_applies() {
    assert_decides("team.backend", ("db", "query_all"), false, "deny.tools.*[0]", 8);
    assert_decides("team.backend", ("git", "purge_é"), false, "deny.tools.*[1]", 8);
}

#[test]
fn an_exact_allow_key_applies_alone_and_wildcard_keys_together() {
    assert_decides("team.backend", ("db", "ping"), false, "allow.tools.db", 5);
    assert_decides("team.backend", ("docs", "ping"), true, "allow.tools.d*[0]", 5);
    assert_decides("team.backend", ("docs", "list"), true, "allow.tools.*s[0]", 5);
    assert_decides("team.backend", ("docs", "edit"), false, "allow.tools.d*", 5);
}

#[test]
fn a_server_without_a_tool_list_is_granted_whole() {
    assert_decides("reader", ("docs", "anything"), true, "allow.servers[0]", 9);
}

#[test]
fn the_list_that_failed_to_match_is_named() {
    assert_decides("reader", ("db", "query"), false, "allow.tools.db", 9);
    assert_decides("reader", ("Docs", "read"), false, "allow.servers", 9);
    assert_decides("idle", ("docs", "read"), false, "allow.servers", 10);
}

#[test]
fn an_overlong_name_is_denied() {
    let policy = Policy::parse(RULES).unwrap();
    let agent = policy.identify(claim("team.backend")).unwrap();
    assert!(agent.tool("git", &"x".repeat(1024)).is_allowed());
    for decision in [agent.tool("git", &"x".repeat(1025)), agent.server(&"x".repeat(1025))] {
        assert_eq!((decision.is_allowed(), decision.rule()), (false, "limits.name_length"));
    }
}

#[test]
fn a_claim_only_narrows_a_bound_agent() {
    let policy = Policy::parse(RULES).unwrap();
    let caller = policy.identify(claim("team.backend").bound(Some("reader"))).unwrap();
    assert_eq!((caller.agent(), caller.bound()), ("team.backend", Some("reader")));
    assert!(caller.tool("docs", "list").is_allowed());
    let (by_bound, by_claim) = (caller.server("git"), caller.tool("docs", "edit"));
    assert_eq!((by_bound.is_allowed(), by_bound.agent()), (false, "reader"));
    assert_eq!((by_claim.is_allowed(), by_claim.agent()), (false, "team.backend"));
}

fn identify(defaults: &str, agents: &str, identity: Identity<'_>) -> Result<String, IdentityError> {
    let text = format!(r#"{{"defaults": {{ {defaults} }}, "agents": {{ {agents} }} }}"#);
    Policy::parse(&text).unwrap().identify(identity).map(|principal| principal.agent().to_owned())
}

const STRICT: &str = r#""deny_on_missing_agent": true"#;
const LENIENT: &str = r#""deny_on_missing_agent": false"#;
const AGENTS: &str = r#""default": {}, "dev": {}"#;

#[test]
fn a_missing_agent_follows_the_fallback_chain() {
    let nobody = Identity::default().claimed(Some("")).bound(Some("")).fallback(Some(""));
    let (dev, ghost) = (nobody.fallback(Some("dev")), nobody.fallback(Some("ghost")));
    let not_in_rules = Err(IdentityError::FallbackNotInRules { name: "ghost".into() });
    assert_eq!(identify(STRICT, AGENTS, dev), Err(IdentityError::MissingAgent));
    assert_eq!(identify("", AGENTS, nobody), Err(IdentityError::MissingAgent));
    assert_eq!(identify("", AGENTS, dev).unwrap(), "dev");
    assert_eq!(identify("", AGENTS, ghost), not_in_rules);
    assert_eq!(identify(LENIENT, AGENTS, dev).unwrap(), "dev");
    assert_eq!(identify(LENIENT, AGENTS, ghost), not_in_rules);
    assert_eq!(identify(LENIENT, AGENTS, nobody).unwrap(), "default");
    assert_eq!(identify(LENIENT, "", nobody), Err(IdentityError::NoFallback));
}

#[test]
fn a_bound_agent_needs_no_claim_and_no_fallback() {
    let bound = Identity::default().bound(Some("dev")).fallback(Some("ghost"));
    assert_eq!(identify(STRICT, AGENTS, bound).unwrap(), "dev");
}

#[test]
fn an_unknown_agent_never_falls_back() {
    for name in ["Dev", " ", "dev.x"] {
        let unknown = Err(IdentityError::UnknownAgent { name: name.into() });
        assert_eq!(identify(LENIENT, AGENTS, claim(name).fallback(Some("dev"))), unknown);
        assert_eq!(identify(LENIENT, AGENTS, claim(name).bound(Some("dev"))), unknown);
        assert_eq!(identify(LENIENT, AGENTS, claim("dev").bound(Some(name))), unknown);
    }
}

#[test]
fn a_refusal_cuts_a_long_name() {
    let refusal = identify("", AGENTS, claim(&"é".repeat(100_000))).unwrap_err().to_string();
    assert!(refusal.contains("é…`") && refusal.len() < 400, "{refusal}");
}

#[test]
fn the_default_policy_knows_nobody() {
    assert!(Policy::default().identify(claim("default")).is_err());
    assert!(Policy::default().identify(Identity::default()).is_err());
}

#[test]
fn agents_keep_their_file_order() {
    let policy = Policy::parse(RULES).unwrap();
    assert_eq!(policy.agents().collect::<Vec<_>>(), ["team.backend", "reader", "idle"]);
}

#[test]
fn narrower_patterns_are_more_specific() {
    let widening = ["a", "query_?", "query_*", "*query_*", "q*", "?", "*"];
    assert!(widening.map(|text| Pattern::new(text).specificity()).is_sorted_by(|a, b| a > b));
}

#[test]
fn no_decision_allocates() {
    let policy = Policy::parse(RULES).unwrap();
    let mut allowed = 0;
    let allocations = allocation_counter::measure(|| {
        for identity in [claim("team.backend"), claim("team.backend").bound(Some("reader"))] {
            let caller = policy.identify(identity).unwrap();
            for server in ["db", "docs", "git", "prod-db"] {
                for tool in ["query", "list", "drop_all", "purge_x"] {
                    allowed += usize::from(caller.tool(server, tool).is_allowed());
                }
            }
        }
    });
    assert_eq!((allowed, allocations.count_total), (5, 0));
}
