//! Payloads cross the gateway byte for byte, and nothing else crosses with them.

use serde_json::json;

use crate::harness::{Client, Fixture, Site, assert_contains, assert_lacks};

/// Values that a typed model rounds, reorders, drops or cannot read.
fn awkward_values() -> Vec<String> {
    let values = [
        "3000000001",
        "9007199254740993",
        "1234567890123456789012345",
        "[1e400,-0,1.0,1.10,1E+2,0.1000000000000000055511151231257827]",
        r#""\ud800 alone, \udc00 too""#,
        r#""\u00e9 é \/ \u0000 😀 \ud83d\ude00""#,
        "\"\u{2028}\u{2029}\u{85}\"",
        r#"{"z":1,"a":2,"z":3}"#,
        "{ \"spaced\" :\t[ 1 , 2 ] }",
    ];
    let deep = "[".repeat(2000) + &"]".repeat(2000);
    values.into_iter().map(String::from).chain([deep]).collect()
}

#[test]
fn arguments_reach_the_server_byte_for_byte() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    for value in awkward_values() {
        let args = format!(r#"{{"value":{value}}}"#);
        let wrapped = format!(r#"{{"server":"fx","tool":"echo","args":{args}}}"#);
        for (name, arguments) in [("execute_tool", &wrapped), ("fx__echo", &args)] {
            let answer = client.call_raw(format!(r#"{{"name":"{name}","arguments":{arguments}}}"#));
            assert_eq!(answer.echoed().raw(&["params", "arguments"]), Some(&*args));
        }
    }
}

#[test]
fn results_reach_the_client_byte_for_byte() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    for value in awkward_values() {
        let result = format!(r#"{{"structuredContent":{{"value":{value}}}, "content":[]}}"#);
        let args = json!({"result": result});
        assert_eq!(client.echo(args.clone()).raw(&["result"]), Some(&*result));
        assert_eq!(client.call("fx__echo", args).raw(&["result"]), Some(&*result));
    }
}

#[test]
fn every_kind_of_block_and_unknown_fields_survive() {
    let result = concat!(
        r#"{"content":[{"type":"text","text":"a","_meta":{"k":1}},"#,
        r#"{"type":"image","data":"AAEC","mimeType":"image/png"},"#,
        r#"{"type":"audio","data":"AwQF","mimeType":"audio/wav"},"#,
        r#"{"type":"resource_link","uri":"file:///a","name":"a"},{"type":"hologram","depth":3}],"#,
        r#""structuredContent":{"n":1},"_meta":{"vendor/trace":"t"},"x-unknown":[null]}"#
    );
    let (site, _) = Site::with("{}");
    assert_eq!(site.connect().echo(json!({"result": result})).raw(&["result"]), Some(result));
}

#[test]
fn a_servers_own_errors_pass_unchanged() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    let result = r#"{"isError":true,"content":[{"type":"text","text":"a"},{"type":"x"}]}"#;
    assert_eq!(client.echo(json!({"result": result})).raw(&["result"]), Some(result));
    let error = r#"{"message":"no","code":-32050,"data":{"n":9007199254740993},"more":1}"#;
    assert_eq!(client.echo(json!({"error": error})).raw(&["error"]), Some(error));
}

#[test]
fn definitions_are_listed_as_the_server_wrote_them() {
    let rest = concat!(
        r##""title":"T","inputSchema":{"type":"object","$defs":{"n":{"maximum":1e400}},"##,
        r##""properties":{"z":{"$ref":"#/$defs/n"},"a":{"const":1234567890123456789012345}},"##,
        r##""additionalProperties":false,"x-keyword":1},"outputSchema":{"type":"object"},"##,
        r##""annotations":{"readOnlyHint":true},"execution":{"x":1},"_meta":{"k":"\ud800"}}"##
    );
    let definition = format!(r#"{{"name":"rich",{rest}"#);
    let (site, _) = Site::with(format!(r#"{{"tools":[{definition}]}}"#));

    let found = site.connect().call("get_server_tools", json!({"server": "fx"}));
    let list = format!("[{definition}]");
    assert_eq!(found.raw(&["result", "structuredContent", "tools"]), Some(&*list));
    let alone = site.gateway(&["--server", "fx"]).connect().request("tools/list", json!({}));
    assert_eq!(alone.raw(&["result", "tools"]), Some(&*list));
    site.settings(json!({"surface": "direct"}));
    let direct = site.connect().request("tools/list", json!({}));
    let renamed = format!(r#"[{{"name":"fx__rich",{rest}]"#);
    assert_eq!(direct.raw(&["result", "tools"]), Some(&*renamed));
}

#[test]
fn one_odd_definition_does_not_spoil_the_list() {
    let (site, _) = Site::with(json!({"tools": ["a", {"name": "no_schema"}, {"x": 1}, 7, "b"]}));
    assert_eq!(site.connect().tools_of("fx"), ["a", "no_schema", "b"]);
}

#[test]
fn a_requests_own_meta_and_unknown_members_go_along() {
    let (site, _) = Site::with("{}");
    let params = r#"{"name":"fx__echo","_meta":{"vendor/trace":1.50},"x-hint":[1, 2]}"#;
    let seen = site.connect().call_raw(params).echoed();
    assert_eq!(seen.raw(&["params", "_meta", "vendor/trace"]), Some("1.50"));
    assert_eq!(seen.raw(&["params", "x-hint"]), Some("[1, 2]"));
}

#[test]
fn ids_are_answered_as_written_and_never_reach_the_server() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    for id in [r#""7""#, r#""""#, r#""\u00e9""#, "-5", "7.5", "1234567890123456789012345"] {
        client.send_line(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"fx__echo"}}}}"#
        ));
        assert_ne!(client.answer(id).echoed().raw(&["id"]), Some(id));
    }
}

fn with_a_denied_tool() -> (Site, Fixture, Client) {
    let (site, server) = Site::with(json!({"tools": ["echo", "forbidden"]}));
    site.agents(json!({"default": {"allow": {"servers": ["fx"], "tools": {"fx": ["echo"]}}}}));
    let client = site.connect();
    (site, server, client)
}

/// Python's text streams end a line at a bare carriage return.
#[test]
fn a_line_break_in_the_arguments_cannot_start_a_second_message() {
    let (_site, server, mut client) = with_a_denied_tool();
    let inner = r#"{"jsonrpc":"2.0","id":99,"method":"tools/call","params":{"name":"forbidden"}}"#;
    let args = format!("{{\"a\":\r{inner}\r}}");
    client.call_raw(format!(r#"{{"name":"fx__echo","arguments":{args}}}"#)).ok();
    client.call_raw(format!(r#"{{"name":"fx__echo","_meta":{args},"more":{args}}}"#)).ok();
    // As a string, the arguments can hold a line feed too.
    client.echo(json!(format!("{{\"a\":\n{inner}\r\n}}"))).ok();

    assert_lacks(server.lines().concat(), "\r");
    let called: Vec<_> = server.calls().iter().map(|call| call.params()["name"].take()).collect();
    assert_eq!(called, ["echo"; 3]);
}

#[test]
fn a_carriage_return_in_a_result_cannot_start_a_second_message() {
    let (site, _) = Site::with("{}");
    let result = "{\"content\":[],\"a\":\r{\"jsonrpc\":\"2.0\",\"id\":99,\"result\":{}}\r}";
    let answer = site.connect().echo(json!({"result": result}));
    assert_eq!(answer.ok()["a"]["id"], 99);
    assert_lacks(answer.line, "\r");
}

/// Parsers differ on which of two keys counts, and Go's ignores their case.
#[test]
fn a_repeated_or_case_varied_key_cannot_name_another_tool() {
    let (_site, server, mut client) = with_a_denied_tool();
    for key in ["name", r"n\u0061me", "Name", "NAME", r"\u004eame"] {
        client.call_raw(format!(r#"{{"name":"fx__echo","{key}":"forbidden"}}"#));
        client.call_raw(format!(r#"{{"{key}":"forbidden","name":"fx__echo"}}"#));
    }
    for key in ["arguments", "Arguments", "argumentſ"] {
        client.call_raw(format!(r#"{{"name":"fx__echo","arguments":{{}},"{key}":"forbidden"}}"#));
    }
    for key in ["tool", r"t\u006fol", "Tool"] {
        let arguments = format!(r#"{{"server":"fx","tool":"echo","{key}":"forbidden"}}"#);
        let answer =
            client.call_raw(format!(r#"{{"name":"execute_tool","arguments":{arguments}}}"#));
        answer.fails("INVALID_ARGUMENTS");
    }
    for key in ["params", "Params"] {
        let id = client.send_raw(
            "tools/call",
            format!(r#"{{"name":"fx__echo"}},"{key}":{{"name":"forbidden"}}"#),
        );
        client.answer(id);
    }
    client.echo(json!({"last": true})).ok();
    let received = server.lines().join("\n");
    assert_contains(&received, &["last"]);
    assert_lacks(received, "forbidden");
}

#[test]
fn a_call_sent_as_a_notification_does_not_run() {
    let (_site, server, mut client) = with_a_denied_tool();
    client.notify("tools/call", json!({"name": "fx__forbidden"}));
    client.echo(json!({})).ok();
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn a_definition_that_would_make_a_client_reject_the_list_is_mended() {
    let loose = json!({"type": "object", "required": null, "properties": {"any": true}});
    let hints = json!({"title": null, "readOnlyHint": "yes", "openWorldHint": true});
    let (site, _) = Site::with(json!({"tools": [
        {"name": "a", "description": null},
        {"name": "b", "inputSchema": {"properties": null}, "outputSchema": null, "annotations": null},
        {"name": "c", "inputSchema": loose, "annotations": hints},
    ]}));
    site.settings(json!({"surface": "direct"}));
    let mended = json!([
        {"name": "fx__a", "inputSchema": {"type": "object"}},
        {"name": "fx__b", "inputSchema": {"type": "object"}},
        {
            "name": "fx__c",
            "inputSchema": {"type": "object", "properties": {"any": {}}},
            "annotations": {"openWorldHint": true},
        },
    ]);
    assert_eq!(site.connect().request("tools/list", json!({})).result()["tools"], mended);
}
