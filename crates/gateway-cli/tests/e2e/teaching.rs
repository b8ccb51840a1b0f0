//! A mistake gets an error from which a model can correct it.

use serde_json::{Value, json};

use crate::harness::{Site, assert_contains, assert_lacks};

fn schema() -> Value {
    json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]})
}

fn script() -> Value {
    json!({"tools": [{"name": "read_file", "inputSchema": schema()}, "read_secret", "list_dir"]})
}

#[test]
fn an_unknown_tool_gets_the_nearest_names_that_are_allowed() {
    let (site, _) = Site::with(script());
    site.add("other", json!({"tools": ["readSecrets"]}));
    let deny = json!({"servers": ["other"], "tools": {"fx": ["*secret"]}});
    site.agents(json!({"default": {"allow": {"servers": ["*"]}, "deny": deny}}));
    let mut client = site.connect();

    let error = client.execute("fx", "readSecrets", json!({})).fails("TOOL_NOT_FOUND");
    assert_eq!(error["suggestions"], json!(["read_file", "list_dir"]));
    assert_lacks(error.to_string(), "other");

    let direct = client.call("fx__red_file", json!({}));
    assert_eq!(direct.rpc_code(), -32602);
    assert_contains(&direct.line, &["fx__read_file"]);
    assert_lacks(&direct.line, "read_secret");
}

#[test]
fn a_slip_under_a_list_of_allowed_tools_is_denied_with_the_name_that_was_meant() {
    let (site, _) = Site::with(script());
    site.agents(json!({"default": {"allow": {"servers": ["fx"], "tools": {"fx": ["read_file"]}}}}));
    let mut client = site.connect();
    client.tools_of("fx");
    let error = client.execute("fx", "readFile", json!({})).fails("DENIED_BY_POLICY");
    assert_eq!(error["suggestions"], json!(["read_file"]));
}

#[test]
fn a_tool_of_another_server_is_pointed_out() {
    let (site, _) = Site::with("{}");
    site.add("files", script());
    let mut client = site.connect();
    client.tools_of("files");
    let complaint = client.execute("fx", "list_dir", json!({})).complaint("TOOL_NOT_FOUND");
    assert_contains(complaint, &["files", "has one"]);
}

#[test]
fn a_call_that_lacks_a_required_argument_gets_the_schema_and_is_not_sent() {
    let (site, server) = Site::with(script());
    let mut client = site.connect();
    let wrapped = client.execute("fx", "read_file", json!({"file": "a"}));
    for answer in [wrapped, client.call("fx__read_file", json!({}))] {
        let error = answer.fails("INVALID_ARGUMENTS");
        assert_eq!((&error["missing"], &error["inputSchema"]), (&json!(["path"]), &schema()));
    }
    client.execute("fx", "read_file", json!({"path": null})).process();
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn the_check_can_be_turned_off_for_a_server_whose_schema_is_wrong() {
    let (site, _) = Site::with(script());
    site.settings(json!({"tools": {"fx": {"*": {"check_arguments": false}}}}));
    site.connect().execute("fx", "read_file", json!({})).process();
}
