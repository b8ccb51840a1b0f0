//! `bridge`.

use serde_json::json;

use crate::harness::{LEGACY, MODERN, Site, assert_contains, assert_lacks};

#[test]
fn a_stdio_client_gets_the_remote_gateway_from_a_bare_origin() {
    let site = Site::new();
    site.add_protocol_server("fx");
    let service = site.http(&[]).env("DEV_MODE", "1").serve();
    let laptop = Site::empty();
    for era in [LEGACY, MODERN] {
        let mut client =
            laptop.gateway(&["bridge", "--url", &service.origin, "--token", "dev-token-1"]).spawn();
        client.capabilities = json!({"elicitation": {}});
        client.handshake(era).result();
        assert_eq!(client.servers(), ["fx"]);
        let call = json!({"name": "execute_tool", "arguments": {"server": "fx", "tool": "test_elicitation"}});
        assert_contains(
            client.converse("tools/call", call, |_| json!({"action": "decline"})).text(),
            &["decline"],
        );
        client.request("resources/read", json!({"uri": "test://static-text"})).result();
        client.execute("nowhere", "echo", json!({})).fails("SERVER_UNAVAILABLE");
        assert!(client.close().success());
    }
}

#[test]
fn names_that_the_remote_gateway_takes_without_listing_them_cross_too() {
    let (site, _) = Site::with(json!({}));
    let service = site.serve();
    let mut client = site.gateway(&["bridge", "--url", &service.origin]).connect();
    client.call("fx.echo", json!({})).process();
    assert_eq!(client.call("fx.made_up", json!({})).rpc_code(), -32602);
}

#[test]
fn a_wrong_token_or_address_is_explained() {
    let site = Site::new();
    let service = site.http(&[]).env("DEV_MODE", "1").serve();
    let bridge = site
        .gateway(&["bridge", "--url", &service.origin])
        .env("GATEWAY_TOKEN", "a-wrong-${token}");
    let mut client = bridge.connect();
    let refusal = client.request("tools/list", json!({})).line;
    assert_contains(&refusal, &["401", "The token is not valid"]);
    assert_lacks(refusal + &client.stderr(), "a-wrong-");
    assert_contains(site.run(&["bridge", "--url", "mcp.example.com"]).exits(1).stderr, &["--url"]);
}
