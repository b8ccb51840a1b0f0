//! The gateway's own limits on flows, at them and beyond.

use serde_json::{Value, json};

use super::site;
use crate::harness::assert_contains;

fn idle() -> Value {
    json!({"server": "fx", "tool": "echo", "when": false})
}

fn numbered(count: usize, value: impl Fn(usize) -> Value) -> Value {
    (0..count).map(|number| (format!("n{number}"), value(number))).collect()
}

#[test]
fn an_agents_own_flow_is_small() {
    let (site, _) = site(json!({"run_flow": true}));
    let mut client = site.connect();
    let each = |n: usize| json!({"server": "fx", "tool": "echo", "for_each": [], "max_items": n});
    type OfSize<'a> = &'a dyn Fn(usize) -> Value;
    let cases: [(usize, OfSize<'_>, &str); 4] = [
        (255 << 10, &|n| json!({"nodes": {"a": idle()}, "description": "x".repeat(n)}), "262144"),
        (256, &|n| json!({"nodes": numbered(n, |_| idle())}), "the limit is 256"),
        (1000, &|n| json!({"nodes": {"a": each(n)}}), "from 1 to 1000"),
        (16, &|n| json!({"nodes": {"a": idle()}, "max_concurrent": n}), "from 1 to 16"),
    ];
    for (limit, flow, complaint) in cases {
        client.call("run_flow", json!({"flow": flow(limit)})).ok();
        let refused = client.call("run_flow", json!({"flow": flow(limit * 4)}));
        assert_contains(refused.complaint("INVALID_ARGUMENTS"), &[complaint]);
    }
}

#[test]
fn named_flows_are_only_so_many_and_so_deep() {
    let (site, _) = site(json!({}));
    let link = |number: usize| match number.checked_sub(1) {
        Some(next) => json!({"nodes": {"a": {"server": "flows", "tool": format!("n{next}")}}}),
        None => json!({"nodes": {"a": idle()}}),
    };
    for (flows, complaint) in
        [(numbered(1001, |_| link(0)), "more than 1000 flows"), (numbered(5, link), "4 deep")]
    {
        site.settings(json!({"flows": flows}));
        assert_contains(site.run(&["validate"]).exits(1).stderr, &[complaint]);
    }
    site.settings(json!({"flows": numbered(1000, |number| link(number % 4))}));
    site.connect().execute("flows", "n3", json!({})).ok();
}

fn padded(bytes: usize) -> Value {
    json!({"text": "a", "padding": "x".repeat(bytes)})
}

#[test]
fn a_paused_run_holds_4_mib_with_its_input_twice() {
    let (site, _) = site(json!({"tools": {"fx": {"wipe": {"danger": "high"}}}}));
    let mut client = site.connect();
    client.execute("flows", "tidy", padded(2000 << 10)).fails("APPROVAL_REQUIRED");
    let refused = client.execute("flows", "tidy", padded(2 << 20));
    assert_contains(refused.complaint("RESULT_TOO_LARGE"), &["4 MiB"]);
}

#[test]
fn an_administrators_input_has_1_mib() {
    let (site, _) = site(json!({}));
    let service = site.http(&[]).env("DEV_MODE", "1").serve();
    let web = service.with("dev-token-1");
    for (bytes, status) in [(1023 << 10, 200), (1 << 20, 413)] {
        web.send("POST", "/admin/flows/tidy/run", &[], &padded(bytes).to_string()).is(status);
    }
}
