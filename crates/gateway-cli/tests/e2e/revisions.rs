//! Any revision of MCP in front, any behind, with no setting.

use serde_json::{Value, json};

use crate::harness::{LEGACY, MODERN, REVISIONS, Site};

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

#[test]
fn a_client_of_each_revision_reaches_a_server_of_each_revision() {
    let site = Site::new();
    for revision in REVISIONS {
        site.add(revision, json!({"revision": revision}));
    }
    for front in REVISIONS {
        let mut client = site.gateway(&["--debug"]).connect_as(front);
        for back in REVISIONS {
            let pairing = format!("{front} to {back}");
            assert_eq!(client.tools_of(back), ["echo"], "{pairing}");
            let answer = client.execute(back, "echo", json!({"n": 1}));
            let seen = answer.echoed().params();
            assert_eq!(seen["arguments"], json!({"n": 1}), "{pairing}");
            assert_eq!(seen["_meta"][VERSION_KEY] == MODERN, back == MODERN, "{pairing}");
            let kind = answer.raw(&["result", "resultType"]);
            assert_eq!(kind, (front == MODERN).then_some(r#""complete""#), "{pairing}");
            assert_eq!(answer.raw(&["result", "_meta"]), None, "{pairing}");
            assert_eq!(client.state_of(back)["protocol"], back, "{pairing}");
        }
    }
}

#[test]
fn initialize_agrees_to_a_known_revision_and_otherwise_offers_the_last_with_a_handshake() {
    let site = Site::new();
    let known = REVISIONS.into_iter().filter(|it| *it != MODERN).map(|it| (it, it));
    for (asked, agreed) in known.chain([(MODERN, LEGACY), ("2099-01-01", LEGACY)]) {
        let us = json!({"name": "e2e", "version": "1"});
        let hello = json!({"protocolVersion": asked, "capabilities": {}, "clientInfo": us});
        let result = site.gateway(&[]).spawn().request("initialize", hello).result();
        assert_eq!(result["protocolVersion"], agreed);
        assert_eq!(result["capabilities"]["tools"]["listChanged"], true);
        assert_eq!(result["serverInfo"]["name"], "Agent MCP Gateway");
    }
}

#[test]
fn a_modern_client_is_told_every_revision_and_may_share_no_list() {
    let site = Site::new();
    let mut client = site.gateway(&[]).spawn();
    let discovered = client.handshake(MODERN).result();
    let supported = discovered["supportedVersions"].as_array().unwrap();
    assert!(REVISIONS.iter().all(|it| supported.contains(&json!(it))), "{discovered}");
    for result in [discovered, client.request("tools/list", json!({})).result()] {
        assert_eq!(result["resultType"], "complete");
        assert_eq!(result["cacheScope"], "private");
        assert!(result["ttlMs"].is_u64(), "{result}");
    }
    assert_eq!(client.call("list_servers", json!({})).ok()["resultType"], "complete");
    assert_eq!(client.echo(json!({})).result()["resultType"], "complete");
}

#[test]
fn a_modern_request_needs_a_known_revision_and_capabilities_but_no_handshake() {
    let (site, _) = Site::with("{}");
    let mut client = site.gateway(&[]).spawn();
    let call = |meta: Value| json!({"name": "fx__echo", "_meta": meta});
    let capabilities = "io.modelcontextprotocol/clientCapabilities";

    let future = client.call_raw(call(json!({VERSION_KEY: "2099-01-01", capabilities: {}})));
    assert_eq!(future.rpc_code(), -32022);
    assert!(future.json()["error"]["data"]["supported"].to_string().contains(MODERN));
    assert_eq!(client.call_raw(call(json!({VERSION_KEY: MODERN}))).rpc_code(), -32602);
    client.call_raw(call(json!({VERSION_KEY: MODERN, capabilities: {}}))).process();
}

#[test]
fn a_server_that_dies_when_probed_is_greeted_with_initialize() {
    let (site, server) = Site::with(json!({"revision": "2024-11-05", "fragile": true}));
    site.gateway(&[]).connect_as(MODERN).echo(json!({})).process();
    assert_eq!(server.starts(), 1);
    assert_eq!(server.received("notifications/initialized").len(), 1);
}

#[test]
fn a_server_of_both_eras_works_as_it_is_or_pinned() {
    let site = Site::new();
    site.add("free", json!({"revision": "both"}));
    let pinned = site.add("pinned", json!({"revision": "both"}));
    site.settings(json!({"servers": {"pinned": {"protocol": MODERN}}}));
    let mut client = site.connect();
    client.execute("free", "echo", json!({})).process();
    let seen = client.execute("pinned", "echo", json!({})).echoed();
    assert_eq!(seen.params()["_meta"][VERSION_KEY], MODERN);
    assert!(pinned.received("initialize").is_empty());
}

#[test]
fn structured_output_that_is_no_object_is_wrapped_for_legacy_clients_only() {
    let tool = json!({
        "name": "echo", "inputSchema": {"type": "object"}, "outputSchema": {"type": "array"},
    });
    let (site, _) = Site::with(json!({"revision": MODERN, "tools": [tool]}));
    let result = r#"{"resultType":"complete","content":[],"structuredContent":[1]}"#;
    for (revision, content, schema) in [
        (MODERN, json!([1]), json!({"type": "array"})),
        (LEGACY, json!({"result": [1]}), Value::Null),
    ] {
        let mut client = site.gateway(&["--server", "fx"]).connect_as(revision);
        let listed = client.request("tools/list", json!({})).result();
        assert_eq!(listed["tools"][0]["outputSchema"], schema);
        assert_eq!(
            client.call("echo", json!({"result": result})).ok()["structuredContent"],
            content
        );
    }
}

#[test]
fn retired_error_codes_reach_legacy_clients_only() {
    let (site, _) = Site::with("{}");
    let [mut legacy, mut modern] = [LEGACY, MODERN].map(|it| site.gateway(&[]).connect_as(it));
    for code in [-32002, -32042] {
        let args = json!({"error": json!({"code": code, "message": "gone"}).to_string()});
        assert_eq!(legacy.echo(args.clone()).rpc_code(), code);
        let replaced = modern.echo(args);
        assert!([-32602, -32603].contains(&replaced.rpc_code()), "{replaced:?}");
        assert_eq!(replaced.json()["error"]["message"], "gone");
    }
}

#[test]
fn a_batch_is_answered_as_one_array() {
    let (site, _) = Site::with("{}");
    let mut client = site.gateway(&[]).connect_as("2025-03-26");
    client.send_line(json!([
        {"jsonrpc": "2.0", "id": 11, "method": "tools/call", "params": {"name": "fx__echo"}},
        {"jsonrpc": "2.0", "method": "notifications/roots/list_changed"},
        {"jsonrpc": "2.0", "id": 12, "method": "ping"},
    ]));
    let batch = client.receive("the batch", |message| message.line.starts_with('[')).json();
    let mut answers = batch.as_array().unwrap().clone();
    answers.sort_by_key(|answer| answer["id"].as_u64());
    assert_eq!(answers.len(), 2);
    assert_eq!(answers[0]["result"]["structuredContent"]["tool"], "echo");
    assert_eq!(answers[1], json!({"jsonrpc": "2.0", "id": 12, "result": {}}));
}
