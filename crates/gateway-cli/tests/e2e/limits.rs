//! Large messages, and peers that do not keep up.

use serde_json::json;

use crate::harness::{Site, assert_contains, plateau};

const MIB: usize = 1 << 20;

#[test]
fn a_result_of_50_mb_passes_and_the_next_call_works() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    let text = client.echo(json!({"bytes": 50_000_000})).text();
    assert!(text == "x".repeat(50_000_000), "{} bytes came", text.len());
    client.echo(json!({})).process();
}

#[test]
fn a_request_of_5_mib_passes() {
    let (site, _) = Site::with("{}");
    let args = format!(r#"{{"content":"{}"}}"#, "x".repeat(5 * MIB));
    let answer = site.connect().call_raw(format!(r#"{{"name":"fx__echo","arguments":{args}}}"#));
    assert!(answer.echoed().raw(&["params", "arguments"]) == Some(&args));
}

#[test]
fn a_request_over_64_mib_is_refused_and_the_next_call_works() {
    let (site, server) = Site::with("{}");
    let mut client = site.connect();
    let content = "x".repeat(64 * MIB);
    let answer =
        client.call_raw(format!(r#"{{"name":"fx__echo","arguments":{{"a":"{content}"}}}}"#));
    assert_eq!(answer.rpc_code(), -32600);
    assert_contains(answer.line, &["max_message_bytes"]);
    client.echo(json!({})).process();
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn the_limit_is_a_setting_and_finds_an_id_at_the_end_of_the_message() {
    let (site, _) = Site::with("{}");
    site.settings(json!({"max_message_bytes": 4096}));
    let mut client = site.connect();
    let params = json!({"name": "fx__echo", "arguments": {"id": 5, "a": "x".repeat(200_000)}});
    client.send_line(format!(
        r#"{{"method":"tools/call","params":{params},"jsonrpc":"2.0","id":77}}"#
    ));
    assert_contains(client.answer(77).line, &["4096", "max_message_bytes"]);
    client.echo(json!({})).process();
}

#[test]
fn a_result_over_the_limit_fails_its_own_call_only() {
    let (site, server) = Site::with("{}");
    site.settings(json!({"max_message_bytes": 4096}));
    let mut client = site.connect();
    let bystander = client.begin("fx", "echo", json!({"wait_for": site.path("go")}));
    let complaint = client.echo(json!({"bytes": MIB})).complaint("RESULT_TOO_LARGE");
    assert_contains(complaint, &["4096", "max_message_bytes"]);
    site.save("go", "");
    client.answer(bystander).process();
    assert_eq!(server.starts(), 1);
}

#[test]
fn results_wait_at_their_server_while_the_client_does_not_read() {
    let (site, server) = Site::with("{}");
    let mut client = site.connect();
    let ids = [(); 40].map(|()| client.begin("fx", "echo", json!({"bytes": MIB})));
    server.wait_to_receive(ids.len(), "tools/call");
    let taken = plateau(|| server.events("answered").len());
    assert!(taken <= 16, "the gateway holds {taken} MiB for a client that does not read");
    for _ in ids {
        assert!(client.receive("a result", |_| true).line.len() > MIB);
    }
    client.echo(json!({})).process();
}

#[test]
fn requests_wait_at_the_client_while_it_does_not_read() {
    let site = Site::new();
    let mut client = site.connect();
    // A long id makes a long answer without a server, and each audit line marks a request taken.
    let ping = format!(r#"{{"jsonrpc":"2.0","id":"{}","method":"ping"}}"#, "x".repeat(MIB));
    for _ in 0..24 {
        client.send_line(&ping);
        client.send("tools/call", json!({"name": "no_such_tool"}));
    }
    let taken = plateau(|| site.audit().len());
    assert!(taken <= 16, "the gateway holds {taken} MiB for a client that does not read");
    for _ in 0..48 {
        client.receive("an answer", |_| true);
    }
    assert_eq!(site.audit().len(), 24);
}

#[test]
fn a_client_that_leaves_without_reading_does_not_keep_the_gateway_alive() {
    let (site, server) = Site::with("{}");
    let mut client = site.connect();
    for _ in 0..12 {
        client.begin("fx", "echo", json!({"bytes": MIB}));
    }
    server.wait_to_receive(12, "tools/call");
    plateau(|| server.events("answered").len());
    client.send("ping", json!({}));
    client.close_stdin();
    assert!(client.wait_without_reading().success());
}

#[test]
fn calls_beyond_the_limit_in_flight_are_refused_and_cancelling_frees_a_place() {
    let (site, _) = Site::with("{}");
    site.settings(json!({"tools": {"*": {"*": {"max_concurrent": 10_000}}}}));
    let mut client = site.connect();
    let hung: Vec<_> =
        (0..1024).map(|_| client.begin("fx", "echo", json!({"hang": true}))).collect();
    client.echo(json!({})).fails("RATE_LIMITED");
    client.cancel(hung[0]);
    client.echo(json!({})).process();
}
