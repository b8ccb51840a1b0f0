//! Who is calling, what the rules let them do, and the codes with which they are refused.

use serde_json::{Value, json};

use crate::harness::{Client, Fixture, Message, Site, assert_contains, assert_lacks, names};

/// `db` and `docs`, with agents that overlap. `defaults` is that object of the rules.
fn site_with(defaults: Value) -> (Site, Fixture) {
    let site = Site::new();
    let db = site.add("db", json!({"tools": ["query", "insert", "drop_table"]}));
    site.add("docs", json!({"tools": ["query"]}));
    let agents = json!({
        "admin": {"allow": {"servers": ["*"]}},
        "default": {"allow": {"servers": ["docs"]}},
        "team.backend": {
            "allow": {"servers": ["*"], "tools": {"db": ["query", "drop_table"]}},
            "deny": {"servers": ["docs"], "tools": {"db": ["truncate", "drop_*"]}},
        },
    });
    site.rules(json!({"agents": agents, "defaults": defaults}));
    (site, db)
}

fn lenient() -> Value {
    json!({"deny_on_missing_agent": false})
}

fn execute_as(client: &mut Client, agent: &str, server: &str, tool: &str) -> Message {
    client.call("execute_tool", json!({"agent_id": agent, "server": server, "tool": tool}))
}

/// All three tools refuse `agent_id` with `code`.
#[track_caller]
fn assert_unidentified(client: &mut Client, agent_id: Value, code: &str) {
    client.call("list_servers", json!({"agent_id": agent_id})).fails(code);
    client.call("get_server_tools", json!({"agent_id": agent_id, "server": "docs"})).fails(code);
    let call = json!({"agent_id": agent_id, "server": "docs", "tool": "query"});
    let number = client.call("execute_tool", call).fails(code)["number"].as_u64().unwrap();
    assert!((40001..=40999).contains(&number));
}

#[test]
fn an_agent_is_shown_exactly_what_it_may_call() {
    let (site, db) = site_with(lenient());
    let mut client = site.connect();
    let agent = "team.backend";
    assert_eq!(names(&client.ask("list_servers", json!({"agent_id": agent}))), ["db"]);
    let found = client.ask("get_server_tools", json!({"agent_id": agent, "server": "db"}));
    assert_eq!(names(&found["tools"]), ["query"]);
    for tool in ["insert", "drop_table", "query"] {
        assert_eq!(execute_as(&mut client, agent, "db", tool).succeeded(), tool == "query");
    }
    assert_eq!(db.calls().len(), 1);
}

#[test]
fn a_denial_names_its_rule() {
    let (site, _) = site_with(lenient());
    let mut client = site.connect();
    for (agent, server, tool, rule) in [
        ("team.backend", "db", "drop_table", "agents.team.backend.deny.tools.db[1]"),
        ("team.backend", "db", "insert", "agents.team.backend.allow.tools.db"),
        ("team.backend", "docs", "query", "agents.team.backend.deny.servers[0]"),
        ("default", "db", "query", "agents.default.allow.servers"),
        // The same as for a server that exists, so that a refusal does not tell.
        ("default", "nowhere", "query", "agents.default.allow.servers"),
    ] {
        let error = execute_as(&mut client, agent, server, tool).fails("DENIED_BY_POLICY");
        assert_eq!((&error["rule"], &error["number"]), (&json!(rule), &json!(40301)));
    }
    client.call("get_server_tools", json!({"server": "db"})).fails("DENIED_BY_POLICY");
}

#[test]
fn an_error_suggests_no_name_that_the_rules_hide() {
    let (site, _) = Site::with(json!({"tools": ["echo", "classified"]}));
    site.add("restricted", "{}");
    let deny = json!({"servers": ["restricted"], "tools": {"fx": ["classified"]}});
    site.agents(json!({"default": {"allow": {"servers": ["*"]}, "deny": deny}}));
    let mut client = site.connect();
    assert_lacks(
        client.execute("fx", "clasified", json!({})).complaint("TOOL_NOT_FOUND"),
        "classified",
    );
    assert_lacks(client.call("fx__clasified", json!({})).line, "classified");
    let no_server = client.execute("restrictd", "echo", json!({}));
    assert_lacks(no_server.complaint("SERVER_UNAVAILABLE"), "restricted");
}

#[test]
fn an_unknown_agent_is_refused_even_where_a_missing_one_is_not() {
    let (site, _) = site_with(lenient());
    let mut client = site.gateway(&["--debug"]).connect();
    for agent in ["stranger", "Admin", " ", "team", "admin.helper"] {
        assert_unidentified(&mut client, json!(agent), "INVALID_AGENT_ID");
    }
    client.call("get_gateway_status", json!({"agent_id": "stranger"})).fails("INVALID_AGENT_ID");
}

#[test]
fn a_missing_agent_falls_back_to_the_variable_and_then_to_default() {
    let (site, _) = site_with(lenient());
    for (variable, servers) in [("team.backend", ["db"]), ("", ["docs"])] {
        let mut client = site.gateway(&[]).env("GATEWAY_DEFAULT_AGENT", variable).connect();
        for missing in [json!({}), json!({"agent_id": null}), json!({"agent_id": ""})] {
            assert_eq!(names(&client.ask("list_servers", missing)), servers);
        }
    }
}

#[test]
fn strict_rules_refuse_a_missing_agent_whatever_the_variable_says() {
    let (site, _) = site_with(json!({"deny_on_missing_agent": true}));
    let mut client = site.gateway(&[]).env("GATEWAY_DEFAULT_AGENT", "admin").connect();
    assert_unidentified(&mut client, Value::Null, "INVALID_AGENT_ID");
    execute_as(&mut client, "admin", "db", "query").process();
}

#[test]
fn rules_without_the_flag_are_strict_but_honour_the_variable() {
    let (site, _) = site_with(json!({}));
    assert_unidentified(&mut site.connect(), Value::Null, "INVALID_AGENT_ID");
    let mut client = site.gateway(&[]).env("GATEWAY_DEFAULT_AGENT", "team.backend").connect();
    assert_eq!(client.servers(), ["db"]);
}

#[test]
fn a_default_agent_that_the_rules_lack_has_its_own_code() {
    let (site, _) = site_with(lenient());
    let mut client = site.gateway(&[]).env("GATEWAY_DEFAULT_AGENT", "stranger").connect();
    assert_unidentified(&mut client, Value::Null, "FALLBACK_AGENT_NOT_IN_RULES");
}

#[test]
fn having_no_fallback_has_its_own_code() {
    let site = Site::new();
    site.agents(json!({"admin": {"allow": {"servers": ["*"]}}}));
    assert_unidentified(&mut site.connect(), Value::Null, "NO_FALLBACK_CONFIGURED");
}

#[test]
fn a_bound_agent_needs_no_claim_and_a_claim_cannot_widen_it() {
    let (site, _) = site_with(json!({"deny_on_missing_agent": true}));
    let launch = site.gateway(&["--agent", "team.backend"]).env("GATEWAY_DEFAULT_AGENT", "admin");
    let mut client = launch.connect();
    assert_eq!(client.servers(), ["db"]);
    client.call("db__query", json!({})).process();
    assert_eq!(names(&client.ask("list_servers", json!({"agent_id": "admin"}))), ["db"]);
    let error = execute_as(&mut client, "admin", "db", "drop_table").fails("DENIED_BY_POLICY");
    assert_contains(error["rule"].to_string(), &["team.backend"]);
}

#[test]
fn a_claim_narrows_a_bound_agent() {
    let (site, _) = site_with(lenient());
    let mut client = site.gateway(&["--agent", "admin"]).connect();
    client.execute("db", "insert", json!({})).process();
    execute_as(&mut client, "team.backend", "db", "insert").fails("DENIED_BY_POLICY");
    assert_unidentified(&mut client, json!("stranger"), "INVALID_AGENT_ID");
}

#[test]
fn a_bound_agent_that_is_unknown_or_empty_grants_nothing() {
    let (site, _) = site_with(lenient());
    let mut client = site.gateway(&["--agent", "stranger"]).connect();
    assert_unidentified(&mut client, json!("admin"), "INVALID_AGENT_ID");
    site.run(&["--agent", ""]).exits(2);
}

#[test]
fn agent_id_in_a_servers_tool_is_an_argument_and_no_claim() {
    let (site, _) = site_with(lenient());
    let mut client = site.connect();
    let args = json!({"agent_id": "admin"});
    client.call("db__query", args.clone()).fails("DENIED_BY_POLICY");
    client.execute("db", "query", args.clone()).fails("DENIED_BY_POLICY");
    assert_eq!(client.call("docs__query", args.clone()).echoed().params()["arguments"], args);
}
