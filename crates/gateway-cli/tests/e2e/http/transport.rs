//! Streamable HTTP: what a request must look like, and what it is answered with.

use serde_json::json;

use super::{echo, modern, request};
use crate::harness::{Client, MODERN, PROPER, REVISIONS, Site, assert_contains, names};

#[test]
fn a_client_of_any_revision_gets_the_servers_own_bytes() {
    let (site, _) = Site::with(json!({}));
    let service = site.serve();
    let content = r#"[{"type":"text","text":"\ud800é","n":12345678901234567890123.10}]"#;
    for revision in REVISIONS {
        let mut client = Client::over_http(&service, "/mcp");
        client.handshake(revision).result();
        let answer = client.echo(json!({"result": format!(r#"{{"content":{content}}}"#)}));
        assert_eq!(answer.raw(&["result", "content"]), Some(content));
        assert_eq!(client.echo(json!({"bytes": 5 << 20})).text().len(), 5 << 20);
    }
}

#[test]
fn plain_curl_lists_and_calls() {
    let (site, _) = Site::with(json!({}));
    let service = site.serve();
    assert_eq!(
        names(&service.curl("tools/list", json!({})).is(200).message().result()["tools"]).len(),
        5
    );
    let (whole, bare) = (request("tools/call", echo(json!({}))), echo(json!({})).to_string());
    let (method, json) = (("mcp-method", "tools/call"), ("content-type", "application/json"));
    for version in [None, Some(MODERN), Some("2025-06-18")] {
        for (body, kind) in [(&whole, Some(json)), (&whole, None), (&bare, None)] {
            let version = version.map(|version| ("mcp-protocol-version", version));
            let headers: Vec<_> = [Some(method), version, kind].into_iter().flatten().collect();
            service.send("POST", "/mcp", &headers, body).is(200).message().process();
        }
    }
}

#[test]
fn headers_that_disagree_with_the_body_run_nothing() {
    let site = Site::new();
    let fixture = site.add_protocol_server("fx");
    let service = site.serve();
    service.get("/catalog").is(200);
    let call = json!({"name": "fx__echo", "arguments": {"region": "eu"}});
    let good = [
        ("mcp-protocol-version", MODERN),
        ("mcp-method", "tools/call"),
        ("mcp-name", "fx__echo"),
        ("mcp-param-region", "eu"),
    ];
    let post = |headers: &[_], body: &str| {
        service.send("POST", "/mcp", &[&PROPER, headers].concat(), body)
    };
    for (place, wrong) in ["2025-11-25", "tools/list", "fx__hang", "us"].into_iter().enumerate() {
        let (mut changed, mut missing, mut twice) = (good.to_vec(), good.to_vec(), good.to_vec());
        changed[place].1 = wrong;
        missing.remove(place);
        twice.push(changed[place]);
        for headers in [changed, missing, twice] {
            assert_eq!(
                post(&headers, &modern("tools/call", call.clone())).is(400).message().rpc_code(),
                -32020
            );
        }
    }
    let legacy = post(&[("mcp-name", "list_servers")], &request("tools/call", call.clone()));
    assert_eq!(legacy.is(400).message().rpc_code(), -32020);
    assert_eq!(
        service.curl("tools/list", json!({"method": "tools/call", "params": call})).status,
        400
    );
    assert!(fixture.calls().is_empty());

    let encoded = [good[0], good[1], ("mcp-name", "=?base64?ZnhfX2VjaG8=?="), good[3]];
    post(&encoded, &modern("tools/call", call)).is(200).message().ok();
}

#[test]
fn a_proper_client_gets_the_specifications_strict_answers() {
    let service = Site::new().serve();
    let (list, version) = (request("tools/list", json!({})), ("mcp-protocol-version", MODERN));
    let post = |headers: &[_], body: &str| service.send("POST", "/mcp", headers, body);
    post(&[("content-type", "text/plain"), PROPER[1]], &list).is(415);
    post(&[PROPER[0], ("accept", "text/html")], &list).is(406);
    for (headers, body, code) in [
        (&[][..], "{", -32700),
        (&[], "{}", -32600),
        (&[version, ("mcp-method", "tools/list")], &list, -32602),
        (&[("mcp-protocol-version", "2099-01-01")], &list, -32022),
    ] {
        assert_eq!(
            post(&[&PROPER, headers].concat(), body).is(400).message().rpc_code(),
            code,
            "{body}"
        );
    }
    for gone in ["ping", "initialize", "made/up"] {
        assert_eq!(
            service
                .post("/mcp", &modern(gone, json!({})), &[])
                .unwrap()
                .is(404)
                .message()
                .rpc_code(),
            -32601
        );
    }
    service.get("/mcp").is(405);
    assert_contains(service.get("/sse").is(404).text(), &["MCP is at /mcp"]);
}

#[test]
fn a_batch_is_answered_as_one_in_the_revision_that_has_them() {
    let (site, _) = Site::with(json!({}));
    let service = site.serve();
    let batch =
        format!("[{},{}]", request("ping", json!({})), request("tools/call", echo(json!({}))));
    let post =
        |version| service.post("/mcp", &batch, &[("mcp-protocol-version", version)]).unwrap();
    assert_eq!(post("2025-03-26").is(200).json().as_array().unwrap().len(), 2);
    post("2025-06-18").is(400);
}

#[test]
fn progress_comes_as_a_stream_and_closing_it_cancels_the_call() {
    let (site, fixture) = Site::with(json!({}));
    let service = site.serve();
    let mut call = echo(json!({"progress": 2, "hang": true}));
    call["_meta"] = json!({"progressToken": "mine"});
    let mut stream = service.post("/mcp", &modern("tools/call", call), &[]).unwrap();
    assert_eq!(stream.header("content-type"), "text/event-stream");
    assert_eq!(stream.nth(1).unwrap().params()["progressToken"], "mine");
    drop(stream);
    fixture.wait_to_receive(1, "notifications/cancelled");
}

#[test]
fn other_sites_cannot_reach_it_through_a_browser() {
    let site = Site::new();
    site.settings(json!({"http": {"allowed_hosts": ["*.internal"], "allowed_origins": ["https://app.example"]}}));
    let service = site.http(&[]).env("GATEWAY_PUBLIC_URL", "https://mcp.example").serve();
    let list = |header| service.post("/mcp", &request("tools/list", json!({})), &[header]).unwrap();
    for host in ["localhost:1", "MCP.example", "gateway.internal:8080"] {
        list(("host", host)).is(200);
    }
    for origin in [&service.origin, "https://mcp.example", "https://app.example"] {
        assert_eq!(list(("origin", origin)).is(200).header("access-control-allow-origin"), origin);
    }
    assert_contains(list(("host", "other.example")).is(403).text(), &["allowed_hosts"]);
    for origin in ["https://other.example", "null", "http://localhost:1", "https://app.example.org"]
    {
        assert_contains(list(("origin", origin)).is(403).text(), &["allowed_origins"]);
    }
    service.send("GET", "/catalog", &[("host", "other.example")], "").is(403);
    service.send("GET", "/healthz", &[("host", "other.example")], "").is(200);
    service.send("OPTIONS", "/mcp", &[("origin", "https://app.example")], "").is(204);
}
