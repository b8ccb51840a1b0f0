//! The direct and one-server surfaces, and the names under which tools are exposed.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::{Site, assert_contains};

fn direct() -> Site {
    let site = Site::new();
    site.settings(json!({"surface": "direct"}));
    site
}

fn denying_the_tool_hidden_and_the_server_closed(site: &Site) {
    site.add("fx", json!({"tools": ["echo", "hidden"]}));
    site.add("closed", "{}");
    let deny = json!({"servers": ["closed"], "tools": {"*": ["hidden"]}});
    site.agents(json!({"default": {"allow": {"servers": ["*"]}, "deny": deny}}));
}

#[test]
fn the_direct_surface_lists_and_runs_what_is_allowed_and_nothing_else() {
    let site = direct();
    denying_the_tool_hidden_and_the_server_closed(&site);
    site.entry("broken", json!({"command": "no-such-program"}));
    let mut client = site.connect();
    assert_eq!(client.listed(), ["fx__echo"]);
    for name in ["fx__echo", "fx.echo"] {
        assert_eq!(client.call(name, json!({})).process()["tool"], "echo");
    }
    for name in ["fx__hidden", "fx.hidden", "closed__echo"] {
        client.call(name, json!({})).fails("DENIED_BY_POLICY");
    }
    for name in ["echo", "fx__nothing", "execute_tool"] {
        assert_eq!(client.call(name, json!({})).rpc_code(), -32602);
    }
}

#[test]
fn the_one_server_surface_keeps_the_servers_own_names() {
    let site = Site::new();
    denying_the_tool_hidden_and_the_server_closed(&site);
    let mut client = site.gateway(&["--server", "fx"]).connect();
    assert_eq!(client.listed(), ["echo"]);
    client.call("echo", json!({})).process();
    client.call("hidden", json!({})).fails("DENIED_BY_POLICY");
    for name in ["fx__echo", "list_servers"] {
        assert_eq!(client.call(name, json!({})).rpc_code(), -32602);
    }
}

#[test]
fn the_one_server_surface_refuses_to_list_a_denied_or_unknown_server() {
    let site = Site::new();
    denying_the_tool_hidden_and_the_server_closed(&site);
    for (server, number) in [("closed", 40301), ("nowhere", 41001)] {
        let answer = site.gateway(&["--server", server]).connect().request("tools/list", json!({}));
        assert_eq!(answer.rpc_code(), number);
        assert_contains(answer.line, &[server]);
    }
}

#[test]
fn without_an_identity_those_surfaces_refuse_and_name_the_flag() {
    let site = direct();
    site.add("fx", "{}");
    site.rules(json!({"agents": {"ann": {"allow": {"servers": ["*"]}}}}));
    for (args, tool) in [(&[][..], "fx__echo"), (&["--server", "fx"], "echo")] {
        let mut client = site.gateway(args).connect();
        let listing = client.request("tools/list", json!({}));
        assert_eq!(listing.rpc_code(), 40101);
        assert_contains(listing.line, &["--agent"]);
        assert_contains(client.call(tool, json!({})).complaint("INVALID_AGENT_ID"), &["--agent"]);
        assert_eq!(site.gateway(&[args, &["--agent", "ann"]].concat()).connect().listed(), [tool]);
    }
}

#[test]
fn an_always_listed_tool_joins_the_discovery_surface_if_it_is_allowed() {
    let site = Site::new();
    denying_the_tool_hidden_and_the_server_closed(&site);
    site.add("other", "{}");
    let always = json!({"*": {"always_listed": true}});
    site.settings(json!({"tools": {"fx": always, "closed": always}}));
    let (theirs, own): (Vec<_>, Vec<_>) =
        site.connect().listed().into_iter().partition(|name| name.contains("__"));
    assert_eq!(theirs, ["fx__echo"]);
    assert!(own.contains(&"execute_tool".into()));
}

#[test]
fn the_separator_is_a_setting() {
    let (site, _) = Site::with("{}");
    site.settings(json!({"surface": "direct", "separator": "-"}));
    let mut client = site.connect();
    assert_eq!(client.listed(), ["fx-echo"]);
    client.call("fx-echo", json!({})).process();
}

/// Lists these servers' tools, and checks that each name is safe, leads to its own tool, and stays
/// the same in another run with one more server.
fn assert_distinct_safe_and_stable(servers: &[(&str, &[&str])]) {
    let site = direct();
    let mut expected = BTreeSet::new();
    for (server, tools) in servers {
        let script = json!(site.add(server, json!({"tools": tools})).script);
        expected.extend(tools.iter().map(|tool| json!([script, tool]).to_string()));
    }
    let mut client = site.connect();
    let listed = client.listed();
    for name in &listed {
        assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)), "{name}");
        assert!("mcp__gateway__".len() + name.len() <= 64, "{name}");
    }
    let place = |process: Value| json!([process["script"], process["tool"]]).to_string();
    let reached = listed.iter().map(|name| place(client.call(name, json!({})).process()));
    assert_eq!(reached.collect::<BTreeSet<_>>(), expected);
    drop(client);

    site.add("0first", "{}");
    let mut later = site.connect().listed();
    later.retain(|name| name != "0first__echo");
    assert_eq!(later, listed);
}

#[test]
fn two_servers_may_offer_the_same_name() {
    assert_distinct_safe_and_stable(&[("web", &["search"]), ("docs", &["search"])]);
}

#[test]
fn a_separator_inside_a_name_confuses_nothing() {
    assert_distinct_safe_and_stable(&[("a", &["b__c"]), ("a__b", &["c"])]);
}

#[test]
fn unsafe_characters_are_replaced_and_map_back() {
    assert_distinct_safe_and_stable(&[("my.docs v2", &["a/b", "a.b", "a_b", "größe"])]);
}

#[test]
fn long_names_that_differ_only_at_the_end_stay_apart() {
    let [one, other] = ["1", "2"].map(|end| "t".repeat(54) + end);
    assert_distinct_safe_and_stable(&[(&"s".repeat(30), &[&one, &other])]);
}
