//! A server that exits is explained and restarted, and its calls are repeated only if that is safe.

use serde_json::{Value, json};

use crate::harness::{Site, assert_contains, wait_until};

#[test]
fn an_exit_at_start_is_reported_with_its_status_and_last_words() {
    let (site, _) = Site::with(json!({"stderr": "no database here", "exit": 17}));
    let complaint = site.connect().echo(json!({})).complaint("SERVER_UNAVAILABLE");
    assert_contains(complaint, &["fx", "17", "no database here"]);
}

#[test]
fn an_exit_in_a_call_fails_that_servers_calls_and_no_others() {
    let (site, server) = Site::with("{}");
    site.add("other", "{}");
    let mut client = site.connect();
    let bystander = client.begin("other", "echo", json!({"wait_for": site.path("go")}));
    let pending = client.begin("fx", "echo", json!({"hang": true}));
    server.wait_to_receive(1, "tools/call");
    let fatal = client.begin("fx", "echo", json!({"stderr": "out of cheese", "exit": 23}));
    for id in [pending, fatal] {
        assert_contains(
            client.answer(id).complaint("SERVER_UNAVAILABLE"),
            &["23", "out of cheese"],
        );
    }
    site.save("go", "");
    client.answer(bystander).process();
}

#[test]
fn an_exit_is_noticed_while_a_grandchild_holds_the_pipes_open() {
    let (site, _) = Site::with(json!({"children": ["plain"]}));
    let complaint = site.connect().echo(json!({"exit": 23})).complaint("SERVER_UNAVAILABLE");
    assert_contains(complaint, &["23"]);
}

#[test]
fn an_answer_written_just_before_an_exit_is_delivered() {
    let (site, _) = Site::with("{}");
    let answer =
        r#"{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"bye"}]}}"#;
    assert_eq!(site.connect().echo(json!({"write": answer, "exit": 0})).text(), "bye");
}

#[test]
fn the_call_after_a_crash_reaches_a_new_process() {
    for strategy in ["eager", "lazy"] {
        let (site, _) = Site::with("{}");
        let mut client = site.gateway(&[]).env("GATEWAY_INIT_STRATEGY", strategy).connect();
        let before = client.pid_of("fx");
        client.echo(json!({"exit": 1})).fails("SERVER_UNAVAILABLE");
        assert_ne!(client.pid_of("fx"), before);
    }
}

#[test]
fn a_server_that_keeps_failing_is_retried_unasked_until_it_is_mended() {
    let (site, server) = Site::with(json!({"exit": 1}));
    let mut client = site.gateway(&["--debug"]).connect();
    wait_until("a third attempt", || server.starts() >= 3);
    server.rewrite("{}");
    wait_until("the recovery", || client.state_of("fx")["status"] == "ready");
    client.echo(json!({})).process();
}

#[test]
fn calls_to_a_failing_server_do_not_each_start_it() {
    let (site, server) = Site::with(json!({"exit": 1}));
    site.settings(json!({"tools": {"*": {"*": {"breaker": false}}}}));
    let mut client = site.connect();
    for _ in 0..100 {
        client.echo(json!({})).fails("SERVER_UNAVAILABLE");
    }
    // With pauses that double, twenty starts take several minutes.
    assert!(server.starts() < 20, "{} starts", server.starts());
}

/// Crashes the server in the first sending of one call. Returns whether there was a second.
fn is_repeated(annotations: Value, settings: Value) -> bool {
    let tool =
        json!({"name": "echo", "inputSchema": {"type": "object"}, "annotations": annotations});
    let (site, server) = Site::with(json!({"tools": [tool]}));
    site.settings(json!({"tools": {"fx": {"echo": settings}}}));
    let mut client = site.connect();
    let answer = client.echo(json!({"exit": 1, "unless": site.path("crashed")}));
    client.echo(json!({})).process();
    let sendings = server.calls().iter().filter(|call| call.line.contains("unless")).count();
    assert_eq!(sendings, if answer.succeeded() { 2 } else { 1 }, "{answer:?}");
    answer.succeeded()
}

#[test]
fn a_call_that_may_have_run_is_not_sent_twice() {
    assert!(!is_repeated(json!({}), json!({})));
}

#[test]
fn a_call_to_an_idempotent_or_read_only_tool_survives_a_crash() {
    assert!(is_repeated(json!({"idempotentHint": true}), json!({})));
    assert!(is_repeated(json!({"readOnlyHint": true}), json!({})));
}

#[test]
fn settings_beat_a_tools_hints_on_repeating() {
    assert!(is_repeated(json!({}), json!({"idempotent": true})));
    assert!(!is_repeated(json!({"idempotentHint": true}), json!({"idempotent": false})));
}

#[test]
fn an_idempotent_call_that_always_crashes_is_given_up() {
    let (site, server) = Site::with("{}");
    site.settings(json!({"tools": {"*": {"*": {"idempotent": true}}}}));
    site.connect().echo(json!({"exit": 1})).fails("SERVER_UNAVAILABLE");
    assert_eq!(server.calls().len(), 3);
}
