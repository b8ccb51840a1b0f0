//! `execute_read_tool` runs only what is known to be read-only.

use serde_json::{Value, json};

use crate::harness::{Client, Message, Site, assert_contains};

fn hinted(name: &str, read_only: Value) -> Value {
    let hints = json!({"readOnlyHint": read_only});
    json!({"name": name, "inputSchema": {"type": "object"}, "annotations": hints})
}

fn script() -> Value {
    let (look, erase) = (hinted("look", json!(true)), hinted("erase", json!(false)));
    json!({"tools": [look, erase, hinted("vague", json!("true")), "plain"]})
}

fn read(client: &mut Client, tool: &str) -> Message {
    client.call("execute_read_tool", json!({"server": "fx", "tool": tool}))
}

#[test]
fn it_is_marked_read_only_and_refuses_any_tool_that_is_not() {
    let (site, server) = Site::with(script());
    let mut client = site.connect();
    let listed = client.request("tools/list", json!({})).result();
    let hint = |name: &str| {
        let tool = listed["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name);
        tool.unwrap()["annotations"]["readOnlyHint"] == true
    };
    assert!(hint("execute_read_tool") && !hint("execute_tool"));

    for tool in ["erase", "vague", "plain"] {
        assert_contains(read(&mut client, tool).complaint("NOT_READ_ONLY"), &["execute_tool"]);
    }
    read(&mut client, "look").process();
    assert_eq!(server.calls().len(), 1);
    let decisions: Vec<_> =
        site.audit().into_iter().map(|mut line| line["decision"].take()).collect();
    assert!(decisions.ends_with(&["DENY", "DENY", "DENY", "ALLOW"].map(Value::from)));
}

#[test]
fn settings_override_the_hints_both_ways_and_rules_still_apply() {
    let (site, _) = Site::with(script());
    let overrides = json!({"*": {"read_only": true}, "look": {"read_only": false}});
    site.settings(json!({"tools": {"fx": overrides}}));
    let deny = json!({"tools": {"fx": ["erase"]}});
    site.agents(json!({"default": {"allow": {"servers": ["*"]}, "deny": deny}}));
    let mut client = site.connect();
    read(&mut client, "plain").process();
    read(&mut client, "look").fails("NOT_READ_ONLY");
    read(&mut client, "erase").fails("DENIED_BY_POLICY");

    let listed = client.ask("get_server_tools", json!({"server": "fx", "names": "look,plain"}));
    let hints = [0, 1].map(|at| listed["tools"][at]["annotations"]["readOnlyHint"].as_bool());
    assert_eq!(hints, [Some(false), Some(true)]);
}

#[test]
fn a_saved_hint_is_not_trusted_once_the_server_says_otherwise() {
    let (site, server) = Site::with(script());
    site.run(&["tools"]).exits(0);
    server.rewrite(json!({"tools": [hinted("look", json!(false))]}));
    site.settings(json!({"servers": {"*": {"start": "lazy"}}}));
    read(&mut site.connect(), "look").fails("NOT_READ_ONLY");
    assert!(server.calls().is_empty());
}

#[test]
fn a_hint_that_the_server_has_just_withdrawn_is_not_trusted() {
    let (site, _) = Site::with(script());
    let mut client = site.connect();
    client.execute("fx", "look", json!({"tools": [hinted("look", json!(false))]})).process();
    read(&mut client, "look").fails("NOT_READ_ONLY");
}
