//! What the gateway says of itself: its flags, its start-up summary and `get_gateway_status`.

use serde_json::json;

use crate::harness::{RULES, SERVERS, Site, assert_contains};

#[test]
fn version_and_help_need_no_files_and_an_unknown_flag_exits_2() {
    let site = Site::empty();
    let version = site.run(&["--version"]).exits(0).stdout;
    assert_eq!(version.trim(), concat!("agent-mcp-gateway ", env!("CARGO_PKG_VERSION")));
    let help = site.run(&["--help"]).exits(0).stdout;
    assert_contains(help, &["--init", "--debug", "--agent", "validate", "GATEWAY_RULES"]);
    assert_contains(site.run(&["--no-such-flag"]).exits(2).stderr, &["--no-such-flag"]);
}

#[test]
fn the_status_tool_exists_only_under_the_debug_flag_or_variable() {
    let site = Site::new();
    for (args, variable, offered) in [
        (&[][..], "", false),
        (&[], "no", false),
        (&["--debug"], "", true),
        (&[], "TRUE", true),
        (&[], "1", true),
        (&[], "yes", true),
    ] {
        let mut client = site.gateway(args).env("GATEWAY_DEBUG", variable).connect();
        assert_eq!(client.listed().contains(&"get_gateway_status".into()), offered, "{variable}");
        assert_eq!(client.call("get_gateway_status", json!({})).succeeded(), offered);
    }
}

#[test]
fn the_status_has_the_originals_fields() {
    let (site, _) = Site::with("{}");
    let status = site.gateway(&["--debug"]).connect().status();
    let defaults = json!({"deny_on_missing_agent": false});
    let policy = json!({"total_agents": 1, "agent_ids": ["default"], "defaults": defaults});
    assert_eq!(status["policy_state"], policy);
    assert_eq!(status["available_servers"], json!(["fx"]));
    assert!(status["message"].is_string());
    for (key, file) in [("mcp_config", SERVERS), ("gateway_rules", RULES)] {
        assert_eq!(status["config_paths"][key], json!(site.path(file)));
        let reloads = &status["reload_status"][key];
        assert_eq!((&reloads["attempt_count"], &reloads["success_count"]), (&json!(0), &json!(0)));
        for never in ["last_attempt", "last_success", "last_error"] {
            assert_eq!(reloads.get(never), Some(&json!(null)));
        }
    }
}

#[test]
fn the_status_counts_calls_errors_and_latency_by_agent_and_operation() {
    let (site, _) = Site::with("{}");
    site.agents(json!({"default": {"allow": {"servers": ["fx"]}}, "ann": {}}));
    let mut client = site.gateway(&["--debug"]).connect();
    client.echo(json!({})).process();
    client.echo(json!({})).process();
    client.execute("fx", "nothing", json!({})).fails("TOOL_NOT_FOUND");
    client.execute("closed", "echo", json!({})).fails("DENIED_BY_POLICY");
    client.ask("list_servers", json!({"agent_id": "ann"}));
    client.call("list_servers", json!({"agent_id": "stranger"})).fails("INVALID_AGENT_ID");

    let metrics = client.status()["metrics"].take();
    let calls = &metrics["default"]["execute_tool"];
    assert_eq!([&calls["count"], &calls["errors"], &calls["denied"]], [4, 1, 1]);
    let [median, tail] = ["p50_latency_ms", "p99_latency_ms"].map(|it| calls[it].as_f64().unwrap());
    assert!(median <= tail && tail > 0.0, "{calls}");
    assert_eq!(metrics["ann"]["list_servers"]["count"], 1);
    assert_eq!(metrics.get("stranger"), None, "made-up names must not grow the table");
}

#[test]
fn the_summary_names_the_files_the_agents_and_each_servers_true_state() {
    let (site, _) = Site::with("{}");
    site.entry("absent", json!({"command": "no-such-program"}));
    site.add("sleepy", "{}");
    site.add_with("unwanted", "{}", json!({"disabled": true}));
    site.settings(json!({"servers": {"sleepy": {"start": "lazy"}}}));
    site.agents(json!({"ann": {}, "bob": {}}));
    let client = site.gateway(&[]).env("GATEWAY_DEFAULT_AGENT", "bob").spawn();
    for path in [site.path(SERVERS), site.path(RULES), site.audit_path()] {
        client.wait_for_log(&[path.to_str().unwrap()]);
    }
    client.wait_for_log(&["agents", "ann", "bob"]);
    client.wait_for_log(&["fallback", "bob"]);
    client.wait_for_log(&["fx", "ready"]);
    client.wait_for_log(&["absent", "failed", "no-such-program"]);
    client.wait_for_log(&["sleepy", "idle"]);
    client.wait_for_log(&["unwanted", "off"]);
}
