//! Bodies, headers and connections. Slow senders are tested in `gateway-http`, on paused time.

use std::io::{Read as _, Write as _};
use std::net::TcpStream;

use serde_json::json;

use super::modern;
use crate::harness::{Site, Web, assert_contains, wait_until};

/// The response to a `POST` that continues with `rest`.
fn raw(web: &Web, rest: &str) -> String {
    let mut stream = TcpStream::connect(web.address()).unwrap();
    let head =
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\nmcp-method: tools/list\r\n";
    write!(stream, "{head}{rest}").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn a_body_or_head_over_its_limit_is_refused_without_being_waited_for() {
    let site = Site::new();
    site.settings(json!({"max_message_bytes": 100_000}));
    let service = site.serve();
    assert_contains(
        raw(&service, "content-length: 9999999999\r\n\r\n"),
        &["413", "max_message_bytes"],
    );
    let endless = format!("transfer-encoding: chunked\r\n\r\nfffffff\r\n{}", " ".repeat(100_001));
    assert_contains(raw(&service, &endless), &["413"]);
    assert_contains(
        raw(&service, &format!("content-length: 100000\r\n\r\n{}", " ".repeat(100_000))),
        &["200 OK"],
    );

    assert_contains(raw(&service, &format!("x: {}\r\n\r\n", "x".repeat(60_000))), &["200 OK"]);
    assert_contains(raw(&service, &format!("x: {}\r\n\r\n", "x".repeat(200_000))), &["431"]);
    assert_contains(raw(&service, &format!("{}\r\n", "x: y\r\n".repeat(101))), &["431"]);
}

#[test]
fn past_the_limit_on_connections_only_probes_are_served() {
    let site = Site::new();
    site.settings(json!({"http": {"max_connections": 3}}));
    let service = site.serve();
    let listen = modern("subscriptions/listen", json!({"notifications": {}}));
    let streams = [(); 3].map(|()| service.post("/mcp", &listen, &[]).unwrap().is(200));
    assert_eq!(service.curl("tools/list", json!({})).is(503).header("retry-after"), "1");
    service.get("/healthz").is(200);
    drop(streams);
    wait_until("a free place", || service.curl("tools/list", json!({})).status == 200);
}
