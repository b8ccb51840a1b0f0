//! `list_servers`, `get_server_tools` and `execute_tool`, with the Python gateway's parameters.

use serde_json::{Value, json};

use crate::harness::{LEGACY, Message, Site, assert_contains, assert_lacks, names};

#[test]
fn the_surface_lists_the_gateways_tools_and_teaches_their_use() {
    let (site, _) = Site::with("{}");
    let mut client = site.gateway(&[]).spawn();
    let instructions = client.handshake(LEGACY).result()["instructions"].to_string();
    let listed = client.listed().join(" ");
    assert_contains(&listed, &["list_servers", "get_server_tools", "execute_tool"]);
    assert_lacks(listed, "echo");
    assert_contains(&instructions, &["list_servers", "execute_tool", "agent_id"]);
    assert!(instructions.len() < 1000, "{instructions}");
}

#[track_caller]
pub(crate) fn assert_portable(schema: &Value) {
    for keyword in ["anyOf", "oneOf", "allOf", "not", "$ref"] {
        assert!(schema.get(keyword).is_none(), "{schema}");
    }
    match schema["type"].as_str().unwrap_or_else(|| panic!("not of one type: {schema}")) {
        "array" => assert_portable(&schema["items"]),
        _ => schema["properties"]
            .as_object()
            .iter()
            .flat_map(|it| it.values())
            .for_each(assert_portable),
    }
}

#[test]
fn the_gateways_own_schemas_are_portable_and_have_the_originals_parameters() {
    let site = Site::new();
    let listed = site.gateway(&["--debug"]).connect().request("tools/list", json!({})).result();
    let tools = listed["tools"].as_array().unwrap();
    for tool in tools {
        assert_eq!(tool["inputSchema"]["type"], "object");
        assert_portable(&tool["inputSchema"]);
    }
    let tool = |name: &str| tools.iter().find(|tool| tool["name"] == name).unwrap();
    for (name, parameters) in [
        ("list_servers", "agent_id include_metadata"),
        ("get_server_tools", "agent_id server names pattern max_schema_tokens"),
        ("execute_tool", "agent_id server tool args timeout_ms"),
        ("get_gateway_status", "agent_id"),
    ] {
        let properties = &tool(name)["inputSchema"]["properties"];
        assert!(parameters.split(' ').all(|it| properties[it].is_object()), "{name}: {properties}");
    }
    assert_eq!(tool("execute_tool").get("outputSchema"), None);
}

#[test]
fn list_servers_gives_descriptions_and_on_request_metadata() {
    let site = Site::new();
    site.add_with("fx", "{}", json!({"description": "For tests"}));
    let mut client = site.connect();
    let plain = client.call("list_servers", json!({}));
    assert_eq!(plain.payload(), json!([{"name": "fx", "description": "For tests"}]));
    assert_eq!(plain.ok()["structuredContent"], json!({"result": plain.payload()}));
    for yes in [json!(true), json!("true")] {
        let detailed = client.ask("list_servers", json!({"include_metadata": yes}));
        assert_eq!(detailed[0]["transport"], "stdio");
        assert_contains(detailed[0]["command"].to_string(), &["fixture-server"]);
    }
}

#[test]
fn get_server_tools_filters_by_names_and_pattern_together() {
    let (site, _) = Site::with(json!({"tools": ["get_b", "get_a", "set_a"]}));
    let mut client = site.connect();
    for (mut filter, expected) in [
        (json!({"names": null, "pattern": null}), &["get_b", "get_a", "set_a"][..]),
        (json!({"names": " "}), &["get_b", "get_a", "set_a"]),
        (json!({"names": "set_a, get_b ,unknown"}), &["get_b", "set_a"]),
        (json!({"names": ["set_a"]}), &["set_a"]),
        (json!({"pattern": "?et_a"}), &["get_a", "set_a"]),
        (json!({"pattern": "get_*", "names": "get_a,set_a"}), &["get_a"]),
        (json!({"pattern": "GET_*"}), &[]),
    ] {
        filter["server"] = json!("fx");
        let answer = client.call("get_server_tools", filter.clone());
        let found = answer.payload();
        assert_eq!(names(&found["tools"]), expected, "{filter}");
        assert_eq!(found["server"], "fx");
        assert_eq!(found["returned"], expected.len());
        assert_eq!(found["total_available"], 3);
        assert_eq!(answer.ok()["structuredContent"], found);
    }
}

#[test]
fn a_token_budget_stops_at_the_first_tool_that_does_not_fit_and_says_so() {
    // With a name of 2 characters and a schema of 18, these cost 25, 50 and 10 tokens.
    let tools = [("t1", 80), ("t2", 180), ("t3", 20)].map(|(name, length)| {
        json!({"name": name, "description": "x".repeat(length), "inputSchema": {"type": "object"}})
    });
    let (site, _) = Site::with(json!({"tools": tools}));
    let mut client = site.connect();
    for (budget, returned, used) in
        [(json!(85), 3, 85), (json!("84"), 2, 75), (json!(74.0), 1, 25), (json!(0), 0, 0)]
    {
        let found =
            client.ask("get_server_tools", json!({"server": "fx", "max_schema_tokens": budget}));
        assert_eq!(found["tools"], json!(tools[..returned]), "{budget}");
        assert_eq!(found["tokens_used"], used);
        assert_eq!(found["truncated"], returned < 3);
    }
}

#[test]
fn args_may_be_stringified_null_or_omitted() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    let received = |answer: Message| answer.echoed().params()["arguments"].take();
    assert_eq!(received(client.echo(json!(r#"{"q":1}"#))), json!({"q": 1}));
    assert_eq!(received(client.echo(Value::Null)), json!({}));
    let omitted = client.call("execute_tool", json!({"server": "fx", "tool": "echo"}));
    assert_eq!(received(omitted), json!({}));
}

#[test]
fn names_put_inside_args_get_an_error_that_shows_the_right_shape() {
    let (site, _) = Site::with("{}");
    let call = json!({"args": {"server": "fx", "tool": "echo"}});
    let complaint = site.connect().call("execute_tool", call).complaint("INVALID_ARGUMENTS");
    assert_contains(complaint, &[r#""server":"#, r#""tool":"#, r#""args":"#]);
}

#[test]
fn an_unknown_server_or_tool_is_named_and_nothing_is_sent() {
    let (site, server) = Site::with("{}");
    let mut client = site.connect();
    let no_server = client.execute("nowhere", "echo", json!({}));
    assert_contains(no_server.complaint("SERVER_UNAVAILABLE"), &["nowhere"]);
    client.call("get_server_tools", json!({"server": "nowhere"})).fails("SERVER_UNAVAILABLE");
    let no_tool = client.execute("fx", "nothing", json!({}));
    assert_contains(no_tool.complaint("TOOL_NOT_FOUND"), &["nothing"]);
    assert_eq!(client.call("nothing", json!({})).rpc_code(), -32602);
    assert!(server.calls().is_empty());
}

#[test]
fn wrap_results_restores_the_originals_nesting() {
    let (site, _) = Site::with("{}");
    site.settings(json!({"wrap_results": true}));
    let answer = site.connect().echo(json!({"bytes": 2}));
    let nested = json!({"content": [{"type": "text", "text": "xx"}], "isError": false});
    assert_eq!(answer.payload(), nested);
    assert_eq!(answer.ok()["structuredContent"], nested);
}
