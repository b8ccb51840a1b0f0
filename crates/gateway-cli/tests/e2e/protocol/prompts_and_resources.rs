//! Prompts, resources, templates and completion.

use serde_json::{Value, json};

use super::{Stage, on_every_stage};
use crate::harness::{Client, LEGACY, MODERN, assert_contains, names};

fn listed(client: &mut Client, method: &str, key: &str) -> Value {
    client.request(method, json!({})).result()[key].take()
}

#[test]
fn every_page_is_listed_and_each_request_reaches_its_owner() {
    on_every_stage(|stage| {
        stage.site.add("a_plain_one", json!({"revision": "both"}));
        let mut client = stage.connect(json!({}));

        let prompts = names(&listed(&mut client, "prompts/list", "prompts"));
        assert_eq!((prompts.len(), prompts[0].as_str()), (5, "fx__test_simple_prompt"));
        let prompt =
            client.request("prompts/get", json!({"name": prompts[1], "arguments": {"a": "7"}}));
        assert_eq!(prompt.result()["messages"][0]["content"]["text"], r#"Given {"a":"7"}"#);
        let of_a_later_page = client.request("prompts/get", json!({"name": prompts[3]}));
        assert_eq!(of_a_later_page.result()["messages"][0]["content"]["type"], "image");

        assert_eq!(names(&listed(&mut client, "resources/list", "resources")).len(), 3);
        assert_eq!(
            names(&listed(&mut client, "resources/templates/list", "resourceTemplates")),
            ["data"]
        );
        for uri in ["test://static-text", "test://watched-resource", "test://template/7/data"] {
            let read = client.request("resources/read", json!({"uri": uri})).result();
            assert_eq!(read["contents"][0]["uri"], uri);
            assert_eq!(read["cacheScope"] == "private", stage.client_era == MODERN, "{read}");
        }
        let missing = client.request("resources/read", json!({"uri": "test://missing"})).rpc_code();
        let are_legacy = (stage.client_era, stage.server_era) == (LEGACY, LEGACY);
        assert_eq!(missing, if are_legacy { -32002 } else { -32602 });

        let reference = json!({"type": "ref/prompt", "name": prompts[1]});
        let completed =
            client.request("completion/complete", json!({"ref": reference, "argument": {}}));
        assert_contains(completed.line, &[r#"\"name\":\"test_prompt_with_arguments\""#]);
    });
}

#[test]
fn the_rules_hide_and_refuse_prompts_and_resources() {
    let mut stage = Stage::new(false, LEGACY, LEGACY);
    stage.site.agents(json!({"default": {
        "allow": {"servers": ["fx"], "resources": {"fx": ["test://static-*", "test://template/1/*"]}},
        "deny": {"prompts": {"fx": ["*_with_*"]}, "resources": {"fx": ["*binary"]}},
    }}));
    let mut client = stage.connect(json!({}));
    assert_eq!(names(&listed(&mut client, "prompts/list", "prompts")).len(), 2);
    assert_eq!(names(&listed(&mut client, "resources/list", "resources")), ["test://static-text"]);

    let prompt = "fx__test_prompt_with_image";
    for (method, params) in [
        ("prompts/get", json!({"name": prompt})),
        ("completion/complete", json!({"ref": {"type": "ref/prompt", "name": prompt}})),
        ("resources/read", json!({"uri": "test://static-binary"})),
        ("resources/read", json!({"uri": "test://static-%62inary"})),
        ("resources/read", json!({"uri": "test://template/2/data"})),
        ("resources/read", json!({"uri": "test://template/1/../2/data"})),
        ("resources/read", json!({"uri": "gateway:fx/test://static-binary"})),
        ("resources/subscribe", json!({"uri": "test://watched-resource"})),
    ] {
        assert_eq!(client.request(method, params.clone()).rpc_code(), 40301, "{params}");
        assert!(stage.fixture.received(method).is_empty());
        let record = stage.site.audit().pop().unwrap();
        assert_eq!([&record["operation"], &record["decision"]], [method, "DENY"]);
    }
    client.request("resources/read", json!({"uri": "test://template/1/data"})).result();
}

#[test]
fn an_agent_with_rules_for_tools_gets_no_prompt_or_resource_unasked() {
    let mut stage = Stage::new(false, LEGACY, LEGACY);
    stage
        .site
        .agents(json!({"default": {"allow": {"servers": ["fx"], "tools": {"fx": ["echo"]}}}}));
    let mut client = stage.connect(json!({}));
    for (method, key) in [
        ("prompts/list", "prompts"),
        ("resources/list", "resources"),
        ("resources/templates/list", "resourceTemplates"),
    ] {
        assert_eq!(listed(&mut client, method, key), json!([]));
    }
    assert_eq!(
        client.request("resources/read", json!({"uri": "test://static-text"})).rpc_code(),
        40301
    );
}

#[test]
fn two_servers_with_one_uri_can_both_be_read() {
    let mut stage = Stage::new(false, LEGACY, LEGACY);
    stage.site.add_protocol_server("second");
    let mut client = stage.connect(json!({}));
    let resources = listed(&mut client, "resources/list", "resources");
    for (place, owner) in [(0, "fx"), (3, "second")] {
        let read =
            client.request("resources/read", json!({"uri": resources[place]["uri"]})).result();
        assert_eq!(read["contents"][0]["text"], format!("test://static-text of {owner}"));
    }
}

#[test]
fn one_server_alone_keeps_its_names_and_its_instructions() {
    let stage = Stage::new(true, LEGACY, LEGACY);
    let service = stage.site.serve();
    service.execute("fx", "echo", json!({})).message().ok();
    let mut client = Client::over_http(&service, "/mcp/fx");
    assert_eq!(client.handshake(LEGACY).result()["instructions"], "Be brief.");
    assert_eq!(names(&listed(&mut client, "prompts/list", "prompts"))[0], "test_simple_prompt");
    client.request("prompts/get", json!({"name": "test_simple_prompt"})).result();
}
