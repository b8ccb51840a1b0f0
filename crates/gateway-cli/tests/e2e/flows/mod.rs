//! Named flows, and `run_flow`.

mod limits;
mod pausing;

use serde_json::{Value, json};

use crate::harness::{Fixture, Site, assert_contains, assert_lacks, wait_until};

fn node(tool: &str, args: Value) -> Value {
    json!({"server": "fx", "tool": tool, "args": args})
}

/// A node whose value is this JSON.
fn giving(value: &str) -> Value {
    node("echo", json!({"result": format!(r#"{{"content":[],"structuredContent":{value} }}"#)}))
}

/// `find`, then `wipe` with what that gave.
fn tidy() -> Value {
    let wipe = node("wipe", json!({"n": "{{find.n}}", "text": "{{input.text}}: {{find.n}}"}));
    let nodes = json!({"find": giving(r#"{"n":1234567890123456789012345,"private":"of-find"}"#), "wipe": wipe});
    json!({"description": "Clears out stale branches", "nodes": nodes, "output": {"by": "{{wipe.tool}}"}})
}

fn site(mut settings: Value) -> (Site, Fixture) {
    let (site, server) = Site::with(json!({"tools": ["echo", "wipe"]}));
    let all = json!({"servers": ["*"]});
    site.agents(json!({
        "default": {"allow": all}, "other": {"allow": all},
        "no-wipe": {"allow": all, "deny": {"tools": {"fx": ["wipe"]}}},
        "no-flows": {"allow": {"servers": ["fx"]}},
    }));
    settings["flows"]["tidy"] = tidy();
    site.settings(settings);
    (site, server)
}

fn input() -> Value {
    json!({"text": "{{find.private}}"})
}

#[test]
fn a_flow_is_a_tool_whose_nodes_are_audited_calls() {
    let (site, server) = site(json!({"tools": {"fx": {"*": {"max_result_tokens": 5}}}}));
    let mut client = site.connect();
    let found = client.ask("search_tools", json!({"query": "stale branches"}))["tools"][0].take();
    assert_eq!(
        json!([found["server"], found["name"], found["inputSchema"]["required"]]),
        json!(["flows", "tidy", ["text"]])
    );
    client.execute("flows", "tidy", json!({})).fails("INVALID_ARGUMENTS");
    let done = client.call("flows__tidy", input());
    assert_eq!(done.ok()["structuredContent"], json!({"by": "wipe"}));
    assert_lacks(done.line, "of-find");
    let sent =
        r#"{"n":1234567890123456789012345,"text":"{{find.private}}: 1234567890123456789012345"}"#;
    assert_contains(&server.calls()[1].line, &[sent]);
    let records = site.audit().into_iter().skip(2);
    let records =
        records.map(|it| json!([it["operation"], it["metadata"]["flow"], it["metadata"]["node"]]));
    let expected = json!([
        ["flow_node", "tidy", "find"],
        ["flow_node", "tidy", "wipe"],
        ["tools/call", null, null]
    ]);
    assert_eq!(json!(Vec::from_iter(records)), expected);
}

#[test]
fn a_flow_grants_nothing_and_a_failed_one_says_what_ran() {
    let (site, server) = site(json!({"tools": {"flows": {"*": {"read_only": true}}}}));
    let mut client = site.connect();
    let mut run = |tool, agent| {
        client.call(
            tool,
            json!({"agent_id": agent, "server": "flows", "tool": "tidy", "args": input()}),
        )
    };
    run("execute_tool", "no-flows").fails("DENIED_BY_POLICY");
    assert_contains(
        run("execute_read_tool", "default").complaint("FLOW_FAILED"),
        &["NOT_READ_ONLY"],
    );
    assert!(server.calls().is_empty());
    let failure = run("execute_tool", "no-wipe").fails("FLOW_FAILED");
    assert_eq!(json!([failure["ran"], failure["failed"][0]["node"]]), json!([["find"], "wipe"]));
    assert_contains(failure["message"].as_str().unwrap(), &["DENIED_BY_POLICY"]);
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn a_tools_own_error_stops_the_flow() {
    let fails = node(
        "echo",
        json!({"result": r#"{"content":[{"type":"text","text":"no disk"}],"isError":true}"#}),
    );
    let nodes = json!({"a": fails, "b": node("wipe", json!({"x": "{{a}}"}))});
    let (site, _) = site(json!({"flows": {"broken": {"nodes": nodes}}}));
    let said = site.run(&["flow", "run", "broken"]).exits(1).stderr;
    assert_contains(said, &["FLOW_FAILED", "no disk", r#"skipped: ["b"]"#]);
    assert_eq!(site.audit()[0]["metadata"]["error_code"], "TOOL_ERROR");
}

#[test]
fn cancelling_a_flow_cancels_its_calls() {
    let hang = node("echo", json!({"hang": true}));
    let (site, server) = site(json!({"flows": {"slow": {"nodes": {"a": hang, "b": hang}}}}));
    let mut client = site.connect();
    let id = client.begin("flows", "slow", json!({}));
    server.wait_to_receive(2, "tools/call");
    client.cancel(id);
    server.wait_to_receive(2, "notifications/cancelled");
}

#[test]
fn flows_are_reloaded_and_a_mistake_has_its_line() {
    let (site, _) = site(json!({}));
    let mut client = site.connect();
    site.settings(json!({"flows": {"new": {"_comment": "", "nodes": {"a": giving("{}")}}}}));
    wait_until("the reload", || client.tools_of("flows") == ["new"]);
    assert_contains(site.run(&["flow", "list"]).exits(0).stdout, &["new"]);
    assert_contains(site.run(&["flow", "graph", "new"]).exits(0).stdout, &["flowchart", "echo"]);
    for (node, complaint) in [
        (
            r#"{"server": "fx", "tool": "echo", "args": {"x": "{{nowhere}}"}}"#,
            ".mcp-gateway.json:2:",
        ),
        (r#"{"server": "fx", "tool": "echo", "depends_on": ["a"]}"#, "a → a"),
        (r#"{"server": "flows", "tool": "new"}"#, "leads to itself"),
    ] {
        site.save(
            crate::harness::SETTINGS,
            format!("{{\"flows\": {{\"new\": {{\"nodes\": {{ // one\n\"a\": {node}}}}}}}}}"),
        );
        assert_contains(site.run(&["validate"]).exits(1).stderr, &[complaint]);
    }
}

#[test]
fn a_circle_through_a_variant_ends() {
    let (site, _) =
        site(json!({"flows": {"again": {"nodes": {"a": {"server": "flows", "tool": "again_x"}}}}}));
    site.save("variants.json", json!({"variants": {"flows": {"again": {"x": {}}}}}).to_string());
    site.connect().execute("flows", "again", json!({})).fails("FLOW_FAILED");
    assert_eq!(site.audit().len(), 6);
}

#[test]
fn an_agent_runs_a_flow_of_its_own_only_where_that_is_on() {
    let call = json!({"flow": tidy(), "input": input()});
    assert_eq!(site(json!({})).0.connect().call("run_flow", call.clone()).rpc_code(), -32602);
    let (site, _) = site(json!({"run_flow": true}));
    let mut client = site.connect();
    assert_eq!(client.ask("run_flow", call), json!({"by": "wipe"}));
    client
        .call("run_flow", json!({"flow": tidy(), "input": input(), "agent_id": "no-wipe"}))
        .fails("FLOW_FAILED");
    let slip = json!({"nodes": {"find": giving("{}")}, "output": "{{fnid}}"});
    assert_contains(
        client.call("run_flow", json!({"flow": slip})).complaint("INVALID_ARGUMENTS"),
        &["`find`"],
    );
}
