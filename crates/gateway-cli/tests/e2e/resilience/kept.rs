//! What is kept between calls, and across reloads.

use serde_json::{Value, json};

use crate::harness::{RULES, Site, assert_contains, assert_lacks, wait_until};

const HOUR_MS: u64 = 3_600_000;

fn caching() -> Value {
    json!({"tools": {"fx": {"echo": {"read_only": true, "cache": {"ttl_ms": HOUR_MS}}}}})
}

#[test]
fn no_kind_of_error_is_cached() {
    let (site, server) = Site::with("{}");
    site.settings(caching());
    let mut client = site.connect();
    for args in [
        json!({"result": r#"{"content":[],"isError":true}"#}),
        json!({"error": r#"{"code":-32603,"message":"no"}"#}),
        json!({"result": "7"}),
    ] {
        assert!(!client.echo(args.clone()).succeeded() && !client.echo(args).succeeded());
    }
    assert_eq!(server.calls().len(), 6);
}

#[test]
fn a_hit_is_the_same_bytes_without_secrets_and_stops_at_a_revocation() {
    let site = Site::new();
    let server = site.add_with("fx", "{}", json!({"env": {"API_KEY": "s3cret-0123456789"}}));
    site.settings(caching());
    let mut client = site.connect();
    let args = json!({"result": r#"{"content": [], "n": 1.10, "k": "s3cret-0123456789"}"#});
    let [miss, hit] = [(); 2].map(|()| client.echo(args.clone()));
    assert_eq!((miss.raw(&["result"]), server.calls().len()), (hit.raw(&["result"]), 1));
    assert_contains(&hit.line, &["1.10", "[REDACTED]"]);
    site.agents(json!({"default": {}}));
    wait_until("the revocation", || client.servers().is_empty());
    client.echo(args).fails("DENIED_BY_POLICY");
}

#[test]
fn a_changed_entry_or_definition_gets_no_old_result() {
    let (site, server) = Site::with(json!({"tools": ["echo", "other"]}));
    site.settings(caching());
    let mut client = site.connect();
    let first = client.pid_of("fx");
    site.entry("fx", server.entry(json!({"env": {"REGION": "eu"}})));
    wait_until("the new server's answer", || client.pid_of("fx") != first);
    let before = client.echo(json!({})).text();
    let changed = json!({"name": "echo", "description": "New", "inputSchema": {"type": "object"}});
    client.execute("fx", "other", json!({"tools": [changed]})).ok();
    wait_until("the new tool's answer", || client.echo(json!({})).text() != before);
}

#[test]
fn a_reload_keeps_results_breakers_and_counts_that_it_did_not_change() {
    let (site, _) = Site::with(json!({"tools": ["echo", "slow", "rare"]}));
    let mut settings = caching();
    settings["tools"]["fx"]["slow"] =
        json!({"timeout_ms": 20, "breaker": {"failures": 1, "recovery_ms": HOUR_MS}});
    let quota = json!({"per": "agent", "tool": "rare", "limit": 1, "window_ms": HOUR_MS});
    settings["quotas"] = json!([quota]);
    site.settings(settings.clone());
    let mut client = site.connect();
    let answer = client.echo(json!({})).text();
    client.execute("fx", "slow", json!({"hang": true})).fails("TIMEOUT");
    client.execute("fx", "rare", json!({})).ok();

    settings["quotas"] = json!([{"per": "tool", "limit": 1000, "window_ms": 1}, quota]);
    settings["tools"]["fx"]["rare"] = json!({"always_listed": true});
    site.settings(settings);
    site.add("new", "{}");
    wait_until("the reloads", || {
        client.servers().len() == 2 && client.listed().contains(&"fx__rare".into())
    });
    assert_eq!(client.echo(json!({})).text(), answer);
    client.execute("fx", "slow", json!({})).fails("CIRCUIT_OPEN");
    let refusal = client.execute("fx", "rare", json!({})).fails("RATE_LIMITED");
    assert!(refusal["rule"] == "quotas[1]" && refusal["retryAfterMs"].is_u64(), "{refusal}");
}

#[test]
fn metrics_show_which_files_are_in_force_and_a_failed_reload() {
    let site = Site::new();
    let service = site.serve();
    let metrics = || service.get("/metrics").text();
    let hash =
        metrics().lines().find(|line| line.starts_with("gateway_config_info")).unwrap().to_owned();
    site.save(RULES, "{");
    wait_until("the failure", || metrics().contains("gateway_config_behind{file=\"rules\"} 1\n"));
    assert_contains(metrics(), &[&hash]);
    assert_lacks(metrics(), "gateway_config_reload_failures_total{file=\"rules\"} 0\n");
    site.agents(json!({"other": {}}));
    wait_until("the repair", || metrics().contains("gateway_config_behind{file=\"rules\"} 0\n"));
    assert_lacks(metrics(), &hash);
}
