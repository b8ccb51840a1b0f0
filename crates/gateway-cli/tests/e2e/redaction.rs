//! The secrets of the server file reach their server, and nobody else.

use std::fs;

use serde_json::json;

use crate::harness::{Client, Fixture, SERVERS, Site, assert_contains, assert_lacks, wait_until};

const SECRET: &str = "made-up-4f9a1c77e2";
const MASK: &str = "[REDACTED]";

fn with_a_secret(script: impl ToString) -> (Site, Fixture, Client) {
    let site = Site::new();
    let server = site.add_with("fx", script, json!({"env": {"API_KEY": "${OUR_KEY}"}}));
    let client = site.gateway(&["--debug"]).env("OUR_KEY", SECRET).connect();
    (site, server, client)
}

#[test]
fn a_secret_reaches_its_server_but_not_a_result_an_error_or_progress() {
    let (_site, _, mut client) = with_a_secret("{}");
    let result = client.echo(json!({"env": true}));
    assert_eq!(result.process()["env"]["API_KEY"], MASK);

    let error = json!({"code": 1, "message": format!("bad key {SECRET}!")}).to_string();
    assert_eq!(
        client.echo(json!({"error": error})).json()["error"]["message"],
        format!("bad key {MASK}!")
    );

    let arguments = json!({"progress": 1, "message": SECRET});
    let call = json!({"name": "fx__echo", "arguments": arguments, "_meta": {"progressToken": 1}});
    assert_lacks(client.request("tools/call", call).line, SECRET);
    assert_eq!(client.notification("notifications/progress").params()["message"], MASK);
}

#[test]
fn a_secret_spelt_with_escapes_is_found_too() {
    let (_site, _, mut client) = with_a_secret("{}");
    let escaped: String = SECRET.bytes().map(|byte| format!(r"\u{byte:04x}")).collect();
    for spelling in [SECRET.replace('-', r"\u002D"), escaped] {
        let result = format!(r#"{{"content":[{{"type":"text","text":"a {spelling} b"}}]}}"#);
        assert_eq!(client.echo(json!({"result": result})).text(), format!("a {MASK} b"));
    }
}

#[test]
fn a_secret_in_a_definition_is_not_listed() {
    let tool = json!({"name": "echo", "description": SECRET, "inputSchema": {"type": "object"}});
    let (site, _, mut client) = with_a_secret(json!({"tools": [tool]}));
    let found = client.ask("get_server_tools", json!({"server": "fx"}));
    assert_eq!(found["tools"][0]["description"], MASK);
    let mut alone = site.gateway(&["--server", "fx"]).env("OUR_KEY", SECRET).connect();
    assert_eq!(alone.request("tools/list", json!({})).result()["tools"][0]["description"], MASK);
}

#[test]
fn a_failing_servers_last_words_are_redacted_wherever_they_show() {
    let (_site, _, mut client) =
        with_a_secret(json!({"stderr": format!("bad key {SECRET}"), "exit": 1}));
    let last_words = format!("bad key {MASK}");
    assert_contains(client.echo(json!({})).complaint("SERVER_UNAVAILABLE"), &[&last_words]);
    for tool in ["list_servers", "get_gateway_status"] {
        assert_contains(client.call(tool, json!({})).text(), &[&last_words]);
    }
    assert_lacks(client.wait_for_log(&[&last_words]), SECRET);
}

#[test]
fn the_audit_log_hides_known_secrets_and_arguments_named_like_one() {
    let (site, server, mut client) = with_a_secret("{}");
    let args = json!({"note": format!("use {SECRET}"), "login": {"password": "hunter2"}});
    client.echo(args.clone()).process();
    assert_eq!(server.calls()[0].params()["arguments"], args);
    let recorded = json!({"note": format!("use {MASK}"), "login": {"password": MASK}});
    assert_eq!(site.audit()[0]["metadata"]["args"], recorded);

    client.call("execute_tool", json!({"agent_id": SECRET, "server": SECRET, "tool": SECRET}));
    assert_lacks(fs::read_to_string(site.audit_path()).unwrap(), SECRET);
}

#[test]
fn metadata_does_not_show_a_secret_on_a_command_line() {
    let site = Site::new();
    let args = ["--token", SECRET, "postgres://app:made-up-pw-77@db.invalid/app"];
    site.entry("fx", json!({"command": "no-such-program", "args": args}));
    let mut client = site.gateway(&["--debug"]).connect();
    let shown = client.call("list_servers", json!({"include_metadata": true})).text();
    client.close();
    assert_contains(&shown, &["no-such-program"]);
    for secret in [SECRET, "made-up-pw-77"] {
        assert_lacks(shown.clone() + &client.stderr(), secret);
    }
}

#[test]
fn values_that_only_look_like_secrets_stay_in_results() {
    let site = Site::new();
    let env = json!({"DB_PASSWORD": "postgres", "KEY_PATH": "/etc/app/key.pem", "TOKEN": "a1b2"});
    site.add_with("fx", "{}", json!({"env": env}));
    let mut client = site.connect();
    let seen = client.echo(json!({"env": true, "stderr": "using postgres"})).process();
    for (name, value) in env.as_object().unwrap() {
        assert_eq!(&seen["env"][name], value);
    }
    client.wait_for_log(&["using", MASK]);
}

#[test]
fn a_secret_stays_hidden_after_its_entry_has_gone() {
    let (site, _, mut client) = with_a_secret("{}");
    site.add("other", "{}");
    site.remove("fx");
    wait_until("the reload", || client.servers() == ["other"]);
    let seen = client.execute("other", "echo", json!({"q": SECRET})).echoed();
    assert_eq!(seen.params()["arguments"]["q"], MASK);
}

#[test]
fn an_error_in_the_server_file_does_not_quote_a_secret() {
    let site = Site::new();
    site.save(SERVERS, format!(r#"{{"mcpServers": {{"fx": {{"env": {{"API_KEY": "{SECRET}" oops"#));
    let mut client = site.connect();
    let complaint = client.echo(json!({})).complaint("CONFIG_INVALID");
    assert_contains(&complaint, &["API_KEY"]);
    assert_lacks(complaint + &client.wait_for_log(&["API_KEY"]), SECRET);
}

#[test]
fn the_commands_redact_too() {
    let site = Site::new();
    site.add_with("fx", "{}", json!({"env": {"API_KEY": SECRET}}));
    let output = site.run(&["call", "fx", "echo", r#"{"env": true}"#, "--json"]).exits(0);
    assert_eq!(output.json()["structuredContent"]["env"]["API_KEY"], MASK);
}

#[test]
fn a_value_that_is_wrongly_taken_for_a_secret_is_pointed_out_and_can_be_exempted() {
    let site = Site::new();
    let env = json!({"env": {"PARTITION_KEY": "customer_id"}});
    site.add_with("fx", json!({"tools": ["get_customer_id"]}), env);
    let mut client = site.connect();
    assert_eq!(client.tools_of("fx"), ["get_[REDACTED]"]);
    client.wait_for_log(&["not_secret"]);
    site.settings(json!({"not_secret": ["customer_id"]}));
    wait_until("the whole name", || client.tools_of("fx") == ["get_customer_id"]);
}
