//! Faults that users of other gateways have reported, where no one subject's tests cover them.

use serde_json::json;

use crate::harness::{LEGACY, SERVERS, Site, assert_contains, assert_lacks};

#[test]
fn a_call_that_times_out_frees_its_slot() {
    let (site, server) = Site::with("{}");
    site.settings(json!({"tools": {"fx": {"*": {"max_concurrent": 1}}}}));
    let mut client = site.connect();
    client.pid_of("fx");
    let call = json!({"server": "fx", "tool": "echo", "args": {"hang": true}, "timeout_ms": 100});
    client.call("execute_tool", call).fails("TIMEOUT");
    server.wait_to_receive(1, "notifications/cancelled");
    client.echo(json!({})).process();
}

#[test]
fn a_server_may_take_longer_to_start_than_its_calls_may_run() {
    let (site, _) = Site::with(json!({"wait_for": "go"}));
    site.settings(
        json!({"tools": {"fx": {"*": {"timeout_ms": 50, "breaker": {"enabled": false}}}}}),
    );
    let mut client = site.gateway(&["--debug"]).connect();
    client.echo(json!({})).fails("TIMEOUT");
    assert_eq!(client.state_of("fx")["status"], "starting");
    site.save("go", "");
    assert_eq!(client.tools_of("fx"), ["echo"]);
}

#[test]
fn a_cacheable_tools_error_is_asked_for_again_while_its_success_is_kept() {
    let (site, server) = Site::with("{}");
    site.settings(
        json!({"tools": {"fx": {"*": {"read_only": true, "cache": {"ttl_ms": 600_000}}}}}),
    );
    let mut client = site.connect();
    let failing = json!({"result": r#"{"content":[],"isError":true}"#});
    for (args, calls) in [(failing, 2), (json!({}), 3)] {
        let [first, second] = [(); 2].map(|()| client.echo(args.clone()).succeeded());
        assert_eq!((first, second, server.calls().len()), (calls == 3, calls == 3, calls));
    }
}

#[test]
fn a_tool_with_an_output_schema_keeps_every_field_of_its_result() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let tool = json!({"name": "echo", "inputSchema": {"type": "object"}, "outputSchema": schema});
    let (site, _) = Site::with(json!({"tools": [tool]}));
    let result = r#"{"content":[],"structuredContent":{"n":1},"_meta":{"v/k":2},"x-unknown":3}"#;
    let (mut client, args) = (site.connect(), json!({"result": result}));
    assert_eq!(client.echo(args.clone()).raw(&["result"]), Some(result));
    assert_eq!(client.call("fx__echo", args).raw(&["result"]), Some(result));
}

#[test]
fn the_capabilities_are_those_of_all_servers_together() {
    let (site, _) = Site::with("{}");
    site.add_protocol_server("rich");
    let welcome = site.gateway(&[]).spawn().handshake(LEGACY).result();
    for capability in ["tools", "prompts", "resources"] {
        assert_eq!(welcome["capabilities"][capability]["listChanged"], true, "{welcome}");
    }
}

#[test]
fn the_last_words_of_a_server_that_exits_in_a_call_are_redacted() {
    let (site, secret) = (Site::new(), "zq81xkvw93jd-5p");
    site.add_with("fx", "{}", json!({"env": {"API_KEY": secret}}));
    let mut client = site.connect();
    let fatal = client.echo(json!({"stderr": format!("bad key {secret}"), "exit": 1}));
    assert_contains(
        fatal.complaint("SERVER_UNAVAILABLE"),
        &["exit status: 1", "bad key [REDACTED]"],
    );
    assert_lacks(fatal.line, secret);
}

#[test]
fn a_syntax_error_gives_its_file_line_and_column() {
    let site = Site::new();
    site.save(SERVERS, "{ // http://a\n  \"mcpServers\": ]\n}");
    assert_contains(site.run(&["validate"]).exits(1).stderr, &[".mcp.json:2:17"]);
}

#[test]
fn the_tools_that_only_a_setting_turns_on_have_portable_schemas_too() {
    let (site, _) = Site::with("{}");
    site.settings(json!({"tools": {"*": {"*": {"max_result_tokens": 1000}}}, "run_flow": true}));
    let listed = site.connect().request("tools/list", json!({})).result();
    for name in ["read_result", "run_flow"] {
        let tool = listed["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name);
        crate::discovery::assert_portable(&tool.expect(name)["inputSchema"]);
    }
}
