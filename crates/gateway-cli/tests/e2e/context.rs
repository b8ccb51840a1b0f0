//! What the gateway costs, and saves, in a model's context.

use serde_json::{Value, json};

use crate::harness::{LEGACY, MODERN, Site, assert_contains};

fn tokens(json: &str) -> u64 {
    json.len().div_ceil(4) as u64
}

/// Tools of about 150 tokens each, which is small for a real server.
fn catalog(count: usize) -> Vec<Value> {
    let things = ["issue", "branch", "page", "invoice", "user", "file", "event", "table", "alert"];
    let actions =
        ["get", "list", "create", "update", "delete", "search", "move", "copy", "lock", "export"];
    let pairs = things.iter().flat_map(|thing| actions.map(|action| (action, thing)));
    let tool = |(action, thing)| {
        let text = |about: &str| json!({"type": "string", "description": about});
        json!({
            "name": format!("{action}_{thing}"),
            "description": format!(
                "Use this to {action} one {thing} in a workspace. It needs the workspace's name, \
                 and answers with the {thing} as it stands afterwards."
            ),
            "inputSchema": {"type": "object", "required": ["workspace"], "properties": {
                "workspace": text("The name of the workspace, as shown in its address"),
                "id": text("The identifier that an earlier call returned"),
                "fields": text("The fields to return, separated by commas; all if absent"),
                "cursor": text("Where to go on from, if an earlier answer was cut"),
            }},
        })
    };
    pairs.map(tool).take(count).collect()
}

#[test]
fn the_discovery_list_is_at_most_700_tokens_whatever_the_catalog() {
    let (site, _) = Site::with(json!({"tools": catalog(83)}));
    site.settings(json!({"tools": {"*": {"*": {"max_result_tokens": 1000}}}}));
    for revision in [LEGACY, MODERN] {
        for args in [&[][..], &["--agent", "default"], &["--debug"]] {
            let list = site.gateway(args).connect_as(revision).request("tools/list", json!({}));
            let cost = tokens(list.raw(&["result"]).unwrap());
            assert!(cost <= 700, "{cost} tokens in {revision} with {args:?}");
        }
    }
}

#[test]
fn a_search_saves_at_least_89_percent_of_83_tools() {
    let (site, _) = Site::with(json!({"tools": catalog(83)}));
    let found = site.connect().ask("search_tools", json!({"query": "create an invoice"}));
    assert_eq!(found["tools"].as_array().unwrap().len(), 8);
    assert_eq!(found["tools"][0]["name"], "create_invoice");
    let (some, all) = (tokens(&found.to_string()), tokens(&json!(catalog(83)).to_string()));
    assert!(some * 100 <= all * 11, "{some} of {all}");
}

#[test]
fn tokens_reports_each_agent_as_the_gateway_really_lists() {
    let (site, _) = Site::with(json!({"tools": catalog(83)}));
    site.agents(json!({
        "default": {"allow": {"servers": ["*"]}},
        "reader": {"allow": {"servers": ["fx"], "tools": {"fx": ["get_*"]}}},
    }));
    let report = site.run(&["tokens", "--json"]).exits(0).json();
    let [everything, reader] = [0, 1].map(|at| &report["agents"][at]);
    assert_eq!((&everything["tools"], &reader["tools"]), (&json!(83), &json!(9)));
    let attached = tokens(&json!(catalog(83)).to_string());
    assert!(reader["without_gateway"].as_u64().unwrap().abs_diff(attached) <= 1);

    site.settings(json!({"surface": "direct"}));
    let list = site.gateway(&["--agent", "reader"]).connect().request("tools/list", json!({}));
    let listed = tokens(list.raw(&["result"]).unwrap());
    assert!(reader["direct"].as_u64().unwrap().abs_diff(listed) < 30, "{reader} and {listed}");
    assert_contains(site.run(&["tokens"]).exits(0).stdout, &["reader", "no gateway", "%"]);
}

#[test]
fn tokens_says_which_server_it_could_not_count() {
    let (site, _) = Site::with(json!({"exit": 3}));
    assert_contains(site.run(&["tokens"]).exits(1).stderr, &["Not counted: fx"]);
}
