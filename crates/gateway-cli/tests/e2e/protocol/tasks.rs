//! Tasks, in the form that each era has.

use serde_json::{Value, json};

use super::Stage;
use crate::harness::{Client, LEGACY, MODERN, wait_until};

fn takes_tasks() -> Value {
    json!({"extensions": {"io.modelcontextprotocol/tasks": {}}})
}

fn begin(client: &mut Client) -> Value {
    let mut result = client.request("tools/call", json!({"name": "fx__job", "task": {}})).result();
    if result["task"].is_object() {
        result["task"]["taskId"].take()
    } else {
        result["taskId"].take()
    }
}

#[test]
fn a_task_is_followed_under_the_gateways_own_id_while_the_rules_allow_its_tool() {
    for (over_http, era) in [(false, LEGACY), (false, MODERN), (true, LEGACY), (true, MODERN)] {
        let mut stage = Stage::new(over_http, era, era);
        let mut client = stage.connect(takes_tasks());
        let task = json!({"taskId": begin(&mut client)});
        let polled = client.request("tasks/get", task.clone()).result();
        assert_eq!((&polled["taskId"], &polled["status"]), (&task["taskId"], &json!("working")));
        if era == MODERN {
            assert_eq!(
                client.request("tasks/update", task.clone()).result()["status"],
                "completed"
            );
        } else {
            let result = client.request("tasks/result", task.clone()).result();
            assert_eq!(result["_meta"]["io.modelcontextprotocol/related-task"], task);
        }
        assert_eq!(client.request("tasks/cancel", task.clone()).result()["status"], "cancelled");
        assert_eq!(
            client.request("tasks/get", json!({"taskId": "task-of-the-server"})).rpc_code(),
            -32602
        );

        stage.site.agents(
            json!({"default": {"allow": {"servers": ["*"]}, "deny": {"tools": {"fx": ["job"]}}}}),
        );
        wait_until("the new rules", || !client.request("tasks/get", task.clone()).succeeded());
        assert_eq!(client.request("tasks/get", task).rpc_code(), 40301);
    }
}

#[test]
fn across_eras_a_task_becomes_an_ordinary_call() {
    for (client_era, server_era) in [(LEGACY, MODERN), (MODERN, LEGACY)] {
        let mut stage = Stage::new(false, client_era, server_era);
        let mut client = stage.connect(takes_tasks());
        assert_eq!(
            client.request("tools/call", json!({"name": "fx__job", "task": {}})).text(),
            "Done."
        );
    }
}

#[test]
fn a_task_is_not_found_by_another_caller() {
    let stage = Stage::new(true, MODERN, MODERN);
    let token = |name: &str| json!({"token": format!("the-token-of-{name}"), "agent": "default", "subject": name});
    let servers = json!({"fx": {"protocol": MODERN}});
    stage
        .site
        .settings(json!({"servers": servers, "auth": {"tokens": [token("ann"), token("bob")]}}));
    let service = stage.site.serve();
    let [mut ann, mut bob] = ["ann", "bob"].map(|name| {
        let mut client = Client::over_http(&service.with(&format!("the-token-of-{name}")), "/mcp");
        client.capabilities = takes_tasks();
        client.handshake(MODERN);
        client
    });
    let task = json!({"taskId": begin(&mut ann)});
    assert_eq!(bob.request("tasks/cancel", task.clone()).rpc_code(), -32602);
    assert_eq!(ann.request("tasks/get", task).result()["status"], "working");
}

#[test]
fn a_tasks_question_does_not_go_to_whoever_has_a_call_in_flight() {
    let (site, fixture) = crate::harness::Site::with(json!({}));
    let service = site.serve();
    let mut bystander = Client::over_http(&service, "/mcp");
    bystander.capabilities = json!({"elicitation": {}});
    bystander.handshake(LEGACY);
    let params = json!({"_meta": {"io.modelcontextprotocol/related-task": {"taskId": "anothers"}}});
    let question =
        json!({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": params});

    bystander.echo(json!({"write": format!("{question}\n")})).ok();

    assert!(!bystander.backlog.iter().any(|message| message.is("elicitation/create")));
    wait_until("the refusal", || fixture.lines().iter().any(|line| line.contains("no client")));
}
