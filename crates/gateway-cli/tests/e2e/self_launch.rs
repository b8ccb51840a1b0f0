//! A client and the gateway often share one server file, which then lists the gateway.

use serde_json::json;

use crate::harness::{GATEWAY, SERVERS, Site, assert_contains};

#[test]
fn a_gateway_in_its_own_file_is_not_launched_and_that_is_said() {
    let (site, server) = Site::with("{}");
    let env = site.variables();
    site.entry("by_path", json!({"command": GATEWAY, "args": ["--agent", "default"], "env": env}));
    site.entry("by_name", json!({"command": "agent-mcp-gateway", "env": env}));
    site.entry("by_shell", json!({"command": "sh", "args": ["-c", GATEWAY], "env": env}));
    let mut client = site.connect();
    assert_eq!(client.servers(), ["fx"]);
    for name in ["by_path", "by_name", "by_shell"] {
        client.wait_for_log(&[name, "itself"]);
        let answer = client.execute(name, "list_servers", json!({}));
        assert_contains(answer.complaint("SERVER_UNAVAILABLE"), &["itself"]);
    }
    client.echo(json!({})).process();
    assert_eq!(server.starts(), 1);
}

#[test]
fn a_gateway_behind_a_wrapper_script_stops_before_it_starts_anything() {
    let (site, server) = Site::with("{}");
    // Only the first gateway gets through, so that a failure here cannot fill the machine.
    let guard = r#"[ -e first ] || echo $PPID >first; [ "$(cat first)" = $PPID ] || exit 9"#;
    site.save("wrapper.sh", format!("{guard}\nexec '{GATEWAY}'\n"));
    site.entry(
        "wrapper",
        json!({"command": "sh", "args": ["wrapper.sh"], "env": site.variables()}),
    );
    let mut client = site.connect();
    let answer = client.execute("wrapper", "list_servers", json!({}));
    assert_contains(answer.complaint("SERVER_UNAVAILABLE"), &["itself"]);
    client.echo(json!({})).process();
    assert_eq!(server.starts(), 1);
}

#[test]
fn a_gateway_on_another_server_file_is_a_server_like_any_other() {
    let site = Site::new();
    let inner = site.fixture("{}");
    site.save("inner.json", json!({"mcpServers": {"fx": inner.entry(json!({}))}}).to_string());
    let args = ["--config", "inner.json", "--server", "fx"];
    site.entry("nested", json!({"command": GATEWAY, "args": args, "env": site.variables()}));
    let process = site.connect().execute("nested", "echo", json!({})).process();
    assert_eq!(process["script"], json!(inner.script));
}

#[test]
fn a_file_that_lists_only_the_gateway_is_passed_over() {
    let site = Site::new();
    site.entry("gateway", json!({"command": GATEWAY, "env": site.variables()}));
    let servers = json!({"mcpServers": {"fx": site.fixture("{}").entry(json!({}))}});
    site.save(site.home().join(".config/agent-mcp-gateway").join(SERVERS), servers.to_string());
    assert_eq!(site.connect().servers(), ["fx"]);
}
