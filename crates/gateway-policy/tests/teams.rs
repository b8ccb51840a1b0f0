//! Tenants, claims, resources and prompts.
#![expect(clippy::unwrap_used, reason = "test helpers")]

use gateway_policy::{ClaimsError, Identity, IdentityError, Policy};
use serde_json::{Value, json};

fn parse(rules: Value) -> Policy {
    Policy::parse(&rules.to_string()).unwrap()
}

fn team() -> Policy {
    parse(json!({
        "agents": {"backend": {"allow": {"servers": ["*"]}}, "reader": {"allow": {"servers": ["kb"]}}},
        "tenants": {"acme": {"allow": {"servers": ["kb", "db"], "tools": {"db": ["query*"]}}}, "7": {}},
        "identity": {"tenant_claim": "org", "roles_claim": "realm.roles", "roles": [
            {"role": "dba", "agent": "backend"}, {"role": "gone", "agent": "removed"}, {"role": "read*", "agent": "reader"},
        ]},
    }))
}

#[test]
fn a_tenant_narrows_every_agent_and_widens_none() {
    let policy = team();
    let within = |agent| {
        policy.identify(Identity::default().bound(Some(agent)).tenant(Some("acme"))).unwrap()
    };
    assert!(within("backend").tool("db", "query_one").is_allowed());
    for (agent, server, rule) in [
        ("backend", "db", "tenants.acme.allow.tools.db"),
        ("backend", "shell", "tenants.acme.allow.servers"),
    ] {
        let decision = within(agent).tool(server, "drop");
        assert_eq!(
            (decision.is_allowed(), decision.rule(), decision.agent()),
            (false, rule, agent)
        );
    }
    assert!(!within("reader").tool("db", "query").is_allowed());
    let stranger =
        policy.identify(Identity::default().bound(Some("backend")).tenant(Some("other")));
    assert!(matches!(stranger, Err(IdentityError::UnknownTenant { .. })));
}

#[test]
fn the_first_entry_that_matches_a_role_picks_the_agent() {
    let policy = team();
    let admit = |org, roles| {
        policy
            .admit(&json!({"org": org, "realm": {"roles": roles}}))
            .map(|it| (it.tenant.unwrap(), it.agent))
    };
    assert_eq!(admit(json!("acme"), json!(["readers", "dba"])), Ok(("acme", "backend")));
    assert_eq!(admit(json!(["acme"]), json!("readers")), Ok(("acme", "reader")));
    assert_eq!(admit(json!(7), json!(["dba"])), Ok(("7", "backend")));
    assert_eq!(admit(json!("acme"), json!(["gone", "readers"])), Err(ClaimsError::UnknownAgent));
    assert_eq!(admit(json!("*"), json!(["dba"])), Err(ClaimsError::UnknownTenant));
    for roles in [json!("not dba"), json!(["DBA", "*"]), json!({"dba": true}), Value::Null] {
        assert!(matches!(admit(json!("acme"), roles), Err(ClaimsError::NoRole { .. })));
    }
    for org in [json!(["acme", "7"]), json!(""), Value::Null] {
        assert!(matches!(admit(org, json!(["dba"])), Err(ClaimsError::NoTenant { .. })));
    }
    assert_eq!(parse(json!({})).admit(&json!({})), Err(ClaimsError::NoMapping));
}

#[test]
fn a_deny_holds_for_every_spelling_of_a_uri_and_an_allow_for_one() {
    let policy = parse(json!({"agents": {"a": {
        "allow": {"servers": ["*"], "resources": {"docs": ["file:///docs/*.md"]}},
        "deny": {"resources": {"fs": ["file:///etc/*", "file:///key.pem", "file:///café/*"]}},
    }}}));
    let agent = policy.identify(Identity::default().bound(Some("a"))).unwrap();
    assert!(agent.resource("fs", "file:///srv/a%20b").is_allowed());
    assert!(agent.resource("docs", "file:///docs/a.md").is_allowed());
    for (server, uri) in [
        ("fs", "FILE:///ETC/passwd"),
        ("fs", "file:///%65tc/passwd"),
        ("fs", "file:///%2565tc/passwd"),
        ("fs", "file://localhost/etc/passwd"),
        ("fs", "file:////etc//passwd"),
        ("fs", "file:///./etc/passwd"),
        ("fs", "file:///srv/../etc/passwd"),
        ("fs", "file:///key.pem?x"),
        ("fs", "file:///e\u{200c}tc/passwd"),
        ("fs", "file:///cafe%CC%81/a"),
        ("fs", "file:///srv/．．/etc/passwd"),
        ("fs", "file:///key.pem%00.txt"),
        ("docs", "file:///docs/key.pem#.md"),
        ("docs", "file:///docs/%2e%2e/a.md"),
        ("docs", "file:///DOCS/a.md"),
    ] {
        assert!(!agent.resource(server, uri).is_allowed(), "{uri}");
    }
}

#[test]
fn a_deny_holds_for_a_letter_that_joins_its_mark_in_one_case_only() {
    let policy = parse(json!({"agents": {"a": {
        "allow": {"servers": ["*"], "resources": {"fs": ["*"]}},
        "deny": {"resources": {"fs": ["t\u{339}\u{308}"]}},
    }}}));
    let agent = policy.identify(Identity::default().bound(Some("a"))).unwrap();
    assert!(!agent.resource("fs", "T\u{339}\u{308}").is_allowed());
    assert!(agent.resource("fs", "T\u{339}").is_allowed());
}

#[test]
fn a_deny_holds_for_every_spelling_of_a_host() {
    let denied = ["https://a.example/*", "http://192.0.2.1/*", "https://bücher.example/*"];
    let policy = parse(json!({"agents": {"a": {
        "allow": {"servers": ["*"], "resources": {"web": ["*"]}},
        "deny": {"resources": {"web": denied}},
    }}}));
    let agent = policy.identify(Identity::default().bound(Some("a"))).unwrap();
    assert!(agent.resource("web", "https://b。example/x").is_allowed());
    for uri in [
        "https://A。example:443/x",
        "http://0xc0.0.513/x",
        "http://3221225985/x",
        "https://xn--bcher-kva.example/x",
    ] {
        assert!(!agent.resource("web", uri).is_allowed(), "{uri}");
    }
}

#[test]
fn resources_and_prompts_come_with_a_server_only_where_no_rule_names_its_tools() {
    let policy = parse(json!({"agents": {"a": {
        "allow": {"servers": ["*"], "tools": {"db": ["query"], "kb": ["search"]}, "prompts": {"kb": ["sum*"]}},
        "deny": {"tools": {"git": ["push"]}},
    }}}));
    let agent = policy.identify(Identity::default().bound(Some("a"))).unwrap();
    let granted = ["wiki", "db", "git", "kb"].map(|server| {
        (agent.resource(server, "x:y").is_allowed(), agent.prompt(server, "summary").is_allowed())
    });
    assert_eq!(granted, [(true, true), (false, false), (false, false), (false, true)]);
}

#[test]
fn a_denial_comes_from_any_deny_rule_over_the_caller_and_from_no_allow() {
    let denying = |server: &str| json!({"deny": {"servers": [server], "tools": {"db": [server]}}});
    let policy = parse(json!({
        "agents": {"outer": denying("a"), "inner": denying("b")}, "tenants": {"acme": denying("c")},
    }));
    let identity = Identity::default().bound(Some("outer")).claimed(Some("inner"));
    let principal = policy.identify(identity.tenant(Some("acme"))).unwrap();
    for (name, owner) in [("a", "agents.outer"), ("b", "agents.inner"), ("c", "tenants.acme")] {
        assert_eq!(principal.denial(name, "t").unwrap().rule(), format!("{owner}.deny.servers[0]"));
        assert_eq!(
            principal.denial("db", name).unwrap().rule(),
            format!("{owner}.deny.tools.db[0]")
        );
    }
    assert!(principal.denial("db", "t").is_none() && !principal.tool("db", "t").is_allowed());
}
