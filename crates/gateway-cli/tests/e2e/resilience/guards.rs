//! The breaker, the bulkhead and retries.

use serde_json::json;

use crate::harness::{Site, assert_contains, wait_until};

const HOUR_MS: u64 = 3_600_000;

#[test]
fn a_crash_counts_once_however_many_calls_it_fails() {
    let (site, server) = Site::with("{}");
    site.settings(json!({"tools": {"fx": {"*": {"breaker": {"failures": 2}}}}}));
    let mut client = site.connect();
    let pending: Vec<_> =
        (0..10).map(|_| client.begin("fx", "echo", json!({"hang": true}))).collect();
    server.wait_to_receive(10, "tools/call");
    server.rewrite(json!({"wait_for": site.path("go")}));
    client.echo(json!({"exit": 1})).fails("SERVER_UNAVAILABLE");
    pending.into_iter().for_each(|id| drop(client.answer(id).fails("SERVER_UNAVAILABLE")));
    // The restart is held up, so an open breaker would refuse this.
    client
        .call("execute_tool", json!({"server": "fx", "tool": "echo", "timeout_ms": 20}))
        .fails("TIMEOUT");
}

#[test]
fn an_open_breaker_gives_the_cause_and_a_good_restart_ends_the_wait() {
    let (site, server) = Site::with(json!({"stderr": "no database here", "exit": 1}));
    site.settings(json!({"tools": {"fx": {"*": {"breaker": {"recovery_ms": HOUR_MS}}}}}));
    let mut client = site.connect();
    for _ in 0..5 {
        client.echo(json!({})).fails("SERVER_UNAVAILABLE");
    }
    let refusal = client.echo(json!({})).fails("CIRCUIT_OPEN");
    assert!((1..=HOUR_MS).contains(&refusal["retryAfterMs"].as_u64().unwrap()), "{refusal}");
    wait_until("the cause", || {
        client.echo(json!({})).complaint("CIRCUIT_OPEN").contains("no database")
    });
    server.rewrite("{}");
    wait_until("the restart", || client.echo(json!({})).succeeded());
}

#[test]
fn a_servers_errors_a_refusal_and_a_callers_own_deadline_do_not_count() {
    let (site, _) = Site::with("{}");
    site.settings(json!({"tools": {"fx": {"*": {"breaker": {"failures": 1}}}}}));
    let mut client = site.connect();
    for _ in 0..10 {
        assert!(!client.echo(json!({"result": r#"{"content":[],"isError":true}"#})).succeeded());
    }
    assert_eq!(
        client.echo(json!({"error": r#"{"code":-32603,"message":"no"}"#})).rpc_code(),
        -32603
    );
    let hurried = json!({"server": "fx", "tool": "echo", "args": {"hang": true}, "timeout_ms": 20});
    client.call("execute_tool", hurried).fails("TIMEOUT");
    client
        .call("execute_read_tool", json!({"server": "fx", "tool": "echo"}))
        .fails("NOT_READ_ONLY");
    client.echo(json!({})).process();
}

#[test]
fn a_tool_has_256_slots_and_a_cancelled_call_frees_one() {
    let (site, server) = Site::with(json!({"tools": ["echo", "other"]}));
    let mut client = site.connect();
    let held: Vec<_> =
        (0..256).map(|_| client.begin("fx", "echo", json!({"hang": true}))).collect();
    server.wait_to_receive(256, "tools/call");
    assert_eq!(client.echo(json!({})).fails("BULKHEAD_FULL")["number"], 43002);
    client.execute("fx", "other", json!({})).process();
    client.cancel(held[0]);
    server.wait_to_receive(1, "notifications/cancelled");
    client.echo(json!({})).process();
}

#[test]
fn retries_keep_to_their_setting_and_are_on_record() {
    for (retry, attempts) in [(json!({"attempts": 2, "base_ms": 0}), 2), (json!(false), 1)] {
        let (site, server) = Site::with("{}");
        site.settings(json!({"tools": {"fx": {"*": {"idempotent": true, "retry": retry}}}}));
        site.connect().echo(json!({"exit": 1})).fails("SERVER_UNAVAILABLE");
        let retries = site.audit()[0]["metadata"]["retries"].as_u64().unwrap_or(0);
        assert_eq!((server.calls().len(), retries as usize + 1), (attempts, attempts));
    }
}

#[test]
fn the_service_shows_breakers_slots_and_the_hit_rate() {
    let (site, server) = Site::with(json!({"tools": ["echo", "slow", "busy"]}));
    site.settings(json!({"tools": {"fx": {
        "echo": {"read_only": true, "cache": {"ttl_ms": HOUR_MS}},
        "slow": {"timeout_ms": 20, "breaker": {"failures": 1, "recovery_ms": HOUR_MS}},
        "busy": {"max_concurrent": 7},
    }}}));
    let service = site.serve();
    (0..4).for_each(|_| drop(service.execute("fx", "echo", json!({})).message().ok()));
    service.execute("fx", "slow", json!({"hang": true})).message().fails("TIMEOUT");
    let (web, go) = (service.web.clone(), site.path("go"));
    let busy =
        std::thread::spawn(move || web.execute("fx", "busy", json!({"wait_for": go})).message());
    wait_until("the call", || server.calls().iter().any(|call| call.line.contains("busy")));

    let state = service.get("/admin/resilience").is(200).json();
    let tool = |name, breaker, in_flight, slots| json!({"server": "fx", "tool": name, "breaker": breaker, "in_flight": in_flight, "max_concurrent": slots});
    assert_eq!(
        state["tools"],
        json!([
            tool("busy", "closed", 1, 7),
            tool("echo", "closed", 0, 256),
            tool("slow", "open", 0, 256)
        ])
    );
    assert_eq!(
        [&state["cache"]["hit_rate"], &state["cache"]["stale_serves"]],
        [&json!(0.75), &json!(0)]
    );
    assert_contains(
        service.get("/metrics").text(),
        &[
            "gateway_breaker_state{server=\"fx\",tool=\"slow\"} 2\n",
            "gateway_tool_in_flight{server=\"fx\",tool=\"busy\"} 1\n",
            "tool=\"echo\",event=\"hit\"} 3\n",
        ],
    );
    site.save("go", "");
    busy.join().unwrap().ok();
}
