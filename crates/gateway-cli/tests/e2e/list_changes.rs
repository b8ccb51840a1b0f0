//! A client hears when its list of tools changes.

use serde_json::json;

use crate::harness::{Client, LEGACY, LIST_CHANGED, MODERN, Site, wait_until};

/// Lists on each announcement only, as a client does.
#[track_caller]
fn follow_until(client: &mut Client, expected: &[&str]) {
    loop {
        client.notification(LIST_CHANGED);
        if client.listed() == expected {
            return;
        }
    }
}

#[test]
fn a_servers_change_is_announced_in_every_pairing_of_eras() {
    for (front, back) in [(LEGACY, LEGACY), (LEGACY, MODERN), (MODERN, LEGACY), (MODERN, MODERN)] {
        let (site, server) = Site::with(json!({"revision": back}));
        site.settings(json!({"surface": "direct"}));
        let mut client = site.gateway(&[]).connect_as(front);
        if front == MODERN {
            client.subscribe();
        }
        assert_eq!(client.listed(), ["fx__echo"]);
        if back == MODERN {
            server.wait_to_receive(1, "subscriptions/listen");
        }
        client.call("fx__echo", json!({"tools": ["fresh"]})).process();
        follow_until(&mut client, &["fx__fresh"]);
        client.call("fx__fresh", json!({})).process();
        assert_eq!(client.call("fx__echo", json!({})).rpc_code(), -32602);
    }
}

#[test]
fn a_modern_client_hears_only_under_a_subscription_that_is_open() {
    let (site, _) = Site::with("{}");
    let mut client = site.gateway(&["--server", "fx"]).connect_as(MODERN);
    client.listed();
    let (closed, open) = (client.subscribe(), client.subscribe());
    client.cancel(closed);
    client.call("echo", json!({"tools": ["fresh"]})).process();
    let tags = client.notification(LIST_CHANGED).params()["_meta"].take();
    assert_eq!(tags["io.modelcontextprotocol/subscriptionId"], open);
}

#[test]
fn a_tool_that_appears_unannounced_becomes_callable() {
    let (site, _) = Site::with("{}");
    let mut client = site.connect();
    client.echo(json!({"tools": ["echo", "fresh"], "quietly": true})).process();
    wait_until("the new tool", || client.execute("fx", "fresh", json!({})).succeeded());
    assert_eq!(client.tools_of("fx"), ["echo", "fresh"]);
}

#[test]
fn the_first_list_waits_for_a_server_that_is_nearly_ready() {
    let (site, _) = Site::with(json!({"sleep_ms": 300}));
    site.settings(json!({"surface": "direct"}));
    assert_eq!(site.connect().listed(), ["fx__echo"]);
}

#[test]
fn a_slow_server_is_left_out_of_lists_and_announced_when_it_arrives() {
    let (site, _) = Site::with("{}");
    site.add("slow", json!({"wait_for": site.path("go")}));
    site.settings(json!({"surface": "direct"}));
    let mut client = site.connect();
    client.call("fx__echo", json!({})).process();
    assert_eq!(client.listed(), ["fx__echo"]);

    // Only the first list waits: a later one is answered before a call that takes a while.
    let list = client.send("tools/list", json!({}));
    client.call("fx__echo", json!({"sleep_ms": 2000})).process();
    assert!(client.backlog.iter().any(|message| message.json()["id"] == list));

    site.save("go", "");
    follow_until(&mut client, &["fx__echo", "slow__echo"]);
}

#[test]
fn a_restart_that_brings_other_tools_is_announced() {
    let (site, server) = Site::with("{}");
    let mut client = site.gateway(&["--server", "fx"]).connect();
    assert_eq!(client.listed(), ["echo"]);
    server.rewrite(json!({"tools": ["upgraded"]}));
    client.call("echo", json!({"exit": 1})).fails("SERVER_UNAVAILABLE");
    follow_until(&mut client, &["upgraded"]);
}
