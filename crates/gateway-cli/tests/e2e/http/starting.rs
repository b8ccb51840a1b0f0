//! What it refuses to start with, and how it stops.

use rustix::process::Signal;
use serde_json::json;

use super::modern;
use crate::harness::{RULES, Site, assert_contains, wait_until};

#[test]
fn it_refuses_to_start_unsafely_or_on_what_cannot_work() {
    let site = Site::new();
    let everywhere = &["--host", "0.0.0.0"][..];
    for (args, (name, value), complaint) in [
        (everywhere, ("GATEWAY_DEBUG", ""), "without authentication"),
        (everywhere, ("DEV_MODE", "1"), "loopback only"),
        (&["--agent", "default"], ("DEV_MODE", "1"), "--agent"),
        (&[], ("GATEWAY_PORT", "eighty"), "GATEWAY_PORT"),
        (&[], ("GATEWAY_PUBLIC_URL", "mcp.example.com"), "GATEWAY_PUBLIC_URL"),
        (&[], ("MRTR_SECRET", "short"), "32 characters"),
        (&[], ("OAUTH_ISSUER", "login.example.com"), "https"),
        (&[], ("OAUTH_AUDIENCE", "mcp"), "OAUTH_ISSUER is not"),
    ] {
        assert_contains(site.http(args).env(name, value).run("").exits(1).stderr, &[complaint]);
    }
    let running = site.serve();
    let port = running.origin.rsplit(':').next().unwrap();
    assert_contains(site.http(&["--port", port]).run("").exits(1).stderr, &["Cannot listen on"]);

    site.save(".env", "A=1\nnot a variable\n");
    assert_contains(site.http(&[]).run("").exits(1).stderr, &[".env", "line 2"]);
    site.save(".env", "");
    site.save(RULES, "{");
    assert_contains(site.http(&[]).run("").exits(1).stderr, &[".mcp-gateway-rules.json:1:"]);
}

#[test]
fn the_other_binary_serves_http_when_the_variable_says_so() {
    let (site, _) = Site::with(json!({}));
    let service =
        site.gateway(&[]).env("GATEWAY_TRANSPORT", "http").env("GATEWAY_PORT", "0").serve();
    service.execute("fx", "echo", json!({})).message().ok();
}

#[test]
fn sigterm_lets_calls_finish_ends_streams_and_takes_no_more() {
    let (site, fixture) = Site::with(json!({}));
    let mut service = site.serve();
    let listen = modern("subscriptions/listen", json!({"notifications": {}}));
    let stream = service.post("/mcp", &listen, &[]).unwrap();
    let (web, gate) = (service.web.clone(), site.path("gate"));
    let call =
        std::thread::spawn(move || web.execute("fx", "echo", json!({"wait_for": gate})).message());
    fixture.wait_to_receive(1, "tools/call");

    service.process.signal(Signal::TERM);

    assert_eq!(stream.last().unwrap().result()["resultType"], "complete");
    wait_until("a refused connection", || service.try_send("GET", "/readyz", &[], "").is_none());
    site.save("gate", "");
    call.join().unwrap().ok();
    assert!(service.process.wait().success());
}

#[test]
fn a_call_that_outlasts_the_drain_is_cancelled_and_audited() {
    let (site, fixture) = Site::with(json!({}));
    site.settings(json!({"http": {"drain_ms": 50}}));
    let mut service = site.serve();
    let (web, call) =
        (service.web.clone(), modern("tools/call", super::echo(json!({"hang": true}))));
    std::thread::spawn(move || web.post("/mcp", &call, &[]).is_some());
    fixture.wait_to_receive(1, "tools/call");
    service.process.signal(Signal::TERM);
    assert!(service.process.wait().success());
    assert_eq!(site.audit().pop().unwrap()["metadata"]["error_code"], "CANCELLED");
}
