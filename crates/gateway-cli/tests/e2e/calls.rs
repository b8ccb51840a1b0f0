//! Calls in flight: side by side, with progress, cancelled and timed out.

use serde_json::{Value, json};

use crate::harness::{Client, Fixture, LEGACY, MODERN, Message, Site, assert_contains, wait_for};

const PROGRESS: &str = "notifications/progress";

#[test]
fn concurrent_calls_each_get_their_own_answer_in_any_order() {
    let (site, server) = Site::with("{}");
    let mut client = site.connect();
    let held: Vec<_> = (0..50)
        .map(|n| client.begin("fx", "echo", json!({"n": n, "wait_for": site.path("go")})))
        .collect();
    server.wait_to_receive(50, "tools/call");
    client.echo(json!({})).process();

    site.save("go", "");
    for (n, id) in held.into_iter().enumerate() {
        assert_eq!(client.answer(id).echoed().params()["arguments"]["n"], n);
    }
}

#[test]
fn overlapping_requests_with_one_id_both_get_their_result() {
    let (site, server) = Site::with("{}");
    let mut client = site.connect();
    for gate in ["first", "second"] {
        let params = json!({"name": "fx__echo", "arguments": {"wait_for": site.path(gate)}});
        client.send_line(
            json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params}),
        );
    }
    let calls = server.wait_to_receive(2, "tools/call");
    assert_ne!(calls[0].raw(&["id"]), calls[1].raw(&["id"]));
    for gate in ["second", "first"] {
        site.save(gate, "");
        assert_contains(client.answer(7).text(), &[gate]);
    }
}

#[test]
fn tools_on_every_page_are_listed_and_callable() {
    let tools = ["a", "b", "c", "d", "e"];
    for revision in [LEGACY, MODERN] {
        let (site, _) = Site::with(json!({"revision": revision, "tools": tools, "page_size": 2}));
        let mut client = site.connect();
        assert_eq!(client.tools_of("fx"), tools);
        for tool in tools {
            assert_eq!(client.execute("fx", tool, json!({})).process()["tool"], tool);
        }
    }
}

fn begin_with_progress(client: &mut Client, token: &Value, args: Value) -> u64 {
    let arguments = json!({"server": "fx", "tool": "echo", "args": args});
    let meta = json!({"progressToken": token});
    client
        .send("tools/call", json!({"name": "execute_tool", "arguments": arguments, "_meta": meta}))
}

/// The `key` of each progress notification that has come for `token`.
fn progress(client: &Client, token: &Value, key: &str) -> Vec<Value> {
    let all = client.backlog.iter().filter(|message| message.is(PROGRESS)).map(Message::params);
    all.filter(|params| params["progressToken"] == *token).map(|it| it[key].clone()).collect()
}

#[test]
fn progress_arrives_whole_in_order_and_before_the_result_across_eras() {
    for (front, back) in [(LEGACY, MODERN), (MODERN, LEGACY)] {
        let (site, _) = Site::with(json!({"revision": back}));
        let mut client = site.gateway(&[]).connect_as(front);
        let token = json!("mine");
        let id = begin_with_progress(&mut client, &token, json!({"progress": 200}));
        client.answer(id).process();
        assert_eq!(progress(&client, &token, "progress"), Vec::from_iter(1..=200));
    }
}

#[test]
fn each_call_gets_only_its_own_progress_under_its_own_token() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    // Small numbers are what the gateway itself uses towards the server.
    let tokens = [json!(4), json!(3), json!("3")];
    let ids = tokens.each_ref().map(|token| {
        let args = json!({"progress": 3, "message": token.to_string()});
        begin_with_progress(&mut client, token, args)
    });
    for (id, token) in ids.into_iter().zip(&tokens) {
        client.answer(id).process();
        assert_eq!(progress(&client, token, "message"), vec![token.to_string(); 3]);
    }
}

#[test]
fn progress_that_nobody_asked_for_is_dropped() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    let params = r#"{"progressToken":$ID,"progress":1}"#;
    let stray = format!(r#"{{"jsonrpc":"2.0","method":"{PROGRESS}","params":{params}}}"#);
    client.echo(json!({"write": stray})).process();
    assert!(!client.backlog.iter().any(|message| message.is(PROGRESS)));
}

#[track_caller]
fn assert_told_to_cancel_its_last_call(server: &Fixture) {
    let cancelled = server.wait_to_receive(1, "notifications/cancelled");
    assert_eq!(cancelled[0].params()["requestId"], server.calls().last().unwrap().json()["id"]);
}

#[test]
fn a_cancelled_call_is_cancelled_at_the_server_and_never_answered() {
    for revision in [LEGACY, MODERN] {
        let (site, server) = Site::with(json!({"revision": revision}));
        let mut client = site.connect();
        let id = client.begin("fx", "echo", json!({"wait_for": site.path("go")}));
        server.wait_to_receive(1, "tools/call");
        client.cancel(id);
        assert_told_to_cancel_its_last_call(&server);

        site.save("go", "");
        wait_for("the late answer", || server.events("answered").pop());
        client.echo(json!({})).process();
        assert!(client.backlog.iter().all(|message| message.json()["id"] != id));
        assert_eq!(server.starts(), 1);
    }
}

#[test]
fn a_call_cancelled_while_its_server_starts_is_never_sent() {
    let site = Site::new();
    let server = site.add("fx", json!({"wait_for": site.path("go")}));
    let mut client = site.connect();
    let id = client.begin("fx", "echo", json!({"cancelled": true}));
    client.cancel(id);
    client.request("ping", json!({})).result();
    site.save("go", "");
    client.echo(json!({})).process();
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn a_call_that_times_out_is_cancelled_at_the_server_and_the_next_works() {
    let (site, server) = Site::with("{}");
    let mut client = site.connect();
    let pid = client.pid_of("fx");
    let call = json!({"server": "fx", "tool": "echo", "args": {"hang": true}, "timeout_ms": 300});
    assert_contains(client.call("execute_tool", call).complaint("TIMEOUT"), &["300"]);
    assert_told_to_cancel_its_last_call(&server);
    assert_eq!(client.pid_of("fx"), pid);
}

#[test]
fn a_caller_cannot_lengthen_the_owners_timeout() {
    let site = Site::new();
    site.add("by_settings", "{}");
    site.add_with("by_entry", "{}", json!({"tool_timeout_sec": 0.2}));
    site.settings(json!({"tools": {"by_settings": {"ec*": {"timeout_ms": 200}}}}));
    let mut client = site.connect();
    for server in ["by_settings", "by_entry"] {
        let call = json!({"server": server, "tool": "echo", "args": {"hang": true}, "timeout_ms": 900_000});
        assert_contains(
            client.call("execute_tool", call).complaint("TIMEOUT"),
            &["200", "Only the user"],
        );
    }
}

#[test]
fn a_timeout_covers_the_wait_for_a_server_to_start() {
    let site = Site::new();
    site.add("fx", json!({"wait_for": site.path("never")}));
    let call = json!({"server": "fx", "tool": "echo", "timeout_ms": 50});
    let complaint = site.connect().call("execute_tool", call).complaint("TIMEOUT");
    assert_contains(complaint, &["nothing was run", "timeout_ms"]);
}

#[test]
fn a_servers_own_request_is_answered_so_that_it_does_not_hang() {
    let (site, server) = Site::with("{}");
    let mut client = site.connect();
    for (method, member) in [("ping", "result"), ("vendor/unknown", "error")] {
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method});
        client.echo(json!({"write": request.to_string()})).process();
        let received = || server.lines().into_iter().map(|line| Message::new(line).json());
        let answer = wait_for(method, || received().find(|message| message["id"] == method));
        assert!(answer[member].is_object(), "{answer}");
    }
}
