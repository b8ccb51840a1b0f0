//! Each kind of bad input gets a clear error, and the next call works.

use serde_json::json;

use crate::harness::{Site, assert_contains};

#[test]
fn a_line_that_is_no_message_gets_an_error_without_an_id() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    let deep = "[".repeat(100_000);
    let lines: [(&[u8], i64); 9] = [
        (b"hello", -32700),
        (b"{\"jsonrpc\":", -32700),
        (b"\xff\xfe\x00", -32700),
        (b"{\"method\":\"\xff\"}", -32700),
        (deep.as_bytes(), -32700),
        (b"42", -32600),
        (b"[]", -32600),
        (b"{}", -32600),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600),
    ];
    for (line, code) in lines {
        client.send_bytes([line, b"\n"].concat());
        assert_eq!(client.answer("null").rpc_code(), code, "{:.40}", String::from_utf8_lossy(line));
        client.echo(json!({})).process();
    }
}

#[test]
fn a_malformed_request_is_answered_under_its_id_so_that_nobody_waits() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    for (rest, code) in [
        (r#""method":"tools/call","params":{"name":"#, -32700),
        (r#""method":5}"#, -32600),
        (r#""params":{}}"#, -32600),
        (r#""method":"tools/call","params":[1]}"#, -32602),
        (r#""method":"tools/call"}"#, -32602),
        (r#""method":"tools/call","params":{"name":5}}"#, -32602),
        (r#""method":"tools/call","params":{"name":"fx__echo","arguments":[]}}"#, -32602),
        (r#""method":"tools/list","params":{"cursor":"made up"}}"#, -32602),
    ] {
        client.send_line(format!(r#"{{"jsonrpc":"2.0","id":"bad",{rest}"#));
        assert_eq!(client.answer(r#""bad""#).rpc_code(), code, "{rest}");
        client.echo(json!({})).process();
    }
}

#[test]
fn an_unknown_method_is_named_in_its_error() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    let answer = client.request("tools/juggle", json!({}));
    assert_eq!(answer.rpc_code(), -32601);
    assert_contains(answer.line, &["tools/juggle"]);
    client.echo(json!({})).process();
}

#[test]
fn what_expects_no_answer_gets_none() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    client.send_line("");
    client.send_line(" \t\r");
    client.send_line(json!({"jsonrpc": "2.0", "id": 99, "result": {}}));
    client.notify("notifications/unheard_of", json!({}));
    client.notify("notifications/cancelled", json!({"requestId": [1]}));
    client.cancel(99);
    client.echo(json!({})).process();
    assert!(client.backlog.is_empty(), "{:?}", client.backlog);
}

#[test]
fn a_wrong_argument_is_named_and_nothing_runs() {
    let (site, server) = Site::with("{}");
    let mut client = site.connect();
    for (tool, name, value) in [
        ("list_servers", "agent_id", json!(7)),
        ("list_servers", "include_metadata", json!("perhaps")),
        ("get_server_tools", "server", json!("")),
        ("get_server_tools", "names", json!({})),
        ("get_server_tools", "pattern", json!("[ab]*")),
        ("get_server_tools", "max_schema_tokens", json!(200.5)),
        ("execute_tool", "server", json!(["fx"])),
        ("execute_tool", "tool", json!(null)),
        ("execute_tool", "args", json!([1])),
        ("execute_tool", "args", json!("[1]")),
        ("execute_tool", "args", json!("not JSON")),
        ("execute_tool", "timeout_ms", json!(-1)),
        ("execute_tool", "timeout_ms", json!("soon")),
        ("execute_tool", "colour", json!("red")),
    ] {
        let mut arguments = match tool {
            "execute_tool" => json!({"server": "fx", "tool": "echo"}),
            "get_server_tools" => json!({"server": "fx"}),
            _ => json!({}),
        };
        arguments[name] = value;
        let complaint = client.call(tool, arguments).complaint("INVALID_ARGUMENTS");
        assert_contains(complaint, &[&format!("`{name}`")]);
    }
    client.echo(json!({})).process();
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn an_absurd_timeout_is_no_fault() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    for timeout in [json!(0), json!(u64::MAX), json!(1e300)] {
        let call = json!({"server": "fx", "tool": "echo", "timeout_ms": timeout});
        client.call("execute_tool", call).process();
    }
}

#[test]
fn a_servers_malformed_answer_fails_its_call_only() {
    let (site, server) = Site::with("{}");
    let mut client = site.connect();
    for args in [
        json!({"result": "5"}),
        json!({"result": r#"{"content":[NaN]}"#}),
        json!({"error": r#""just words""#}),
        json!({"write": r#"{"jsonrpc":"2.0","id":$ID,"result":{"content":["#, "hang": true}),
    ] {
        client.echo(args).fails("INVALID_RESULT");
        client.echo(json!({})).process();
    }
    assert_eq!(server.starts(), 1);
}

#[test]
fn a_servers_second_answer_to_one_call_is_dropped() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    let first = r#"{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"1"}]}}"#;
    assert_eq!(client.echo(json!({"write": format!("{first}\n{first}")})).text(), "1");
    client.echo(json!({})).process();
    assert!(client.backlog.is_empty(), "{:?}", client.backlog);
}
