//! What version 1 gave its clients to carry is taken back by this release.

use std::sync::Arc;

use gateway_core::resilience::{MemoryStore, Store as _};
use serde_json::{Value, json};

use super::server::TASK;
use super::{Client, MODERN, TASKS, asking, builder, forms, text};
use crate::rig::{Rig, SECOND, for_all_tools};

const KEY: &str = "a key for the test";

fn sealed(kind: &str) -> Value {
    include_str!("../../fixtures/sealed-v1.json").parse::<Value>().unwrap()[kind].take()
}

async fn store(entries: &Value) -> Arc<MemoryStore> {
    let store = Arc::new(MemoryStore::default());
    for (key, value) in entries.as_object().unwrap() {
        store.put(key, value.to_string().into(), 600 * SECOND).await.unwrap();
    }
    store
}

#[tokio::test(start_paused = true)]
async fn a_tasks_id_and_a_servers_state() {
    let gateway = builder(MODERN).sealing_key(KEY).build().unwrap();
    let client = Client::of(&gateway, MODERN, json!({"extensions": {TASKS: {}}})).await;
    assert!(
        text(&client.request("tasks/get", json!({"taskId": sealed("task")})).await).contains(TASK)
    );

    let mut call = asking(json!({"rounds": 7}));
    call["requestState"] = sealed("state");
    assert!(text(&client.request("tools/call", call).await).contains(r#""requestState":"7""#));
}

#[tokio::test(start_paused = true)]
async fn the_state_of_a_call_that_waits_for_approval() {
    let store = store(&include_str!("../../fixtures/approvals-v1.json").parse().unwrap()).await;
    let rig = Rig::with(for_all_tools(json!({"danger": "high"})), |builder| {
        builder.store(store).sealing_key(KEY)
    });
    let call = json!({
        "name": "lab__write", "arguments": {"n": 1}, "requestState": sealed("approval"),
        "inputResponses": {"approval": {"action": "accept", "content": {"approve": true}}},
    });
    let client = Client::of(&rig.gateway, MODERN, forms()).await;
    assert_eq!(text(&client.request("tools/call", call).await), "write 1");
}

#[tokio::test(start_paused = true)]
async fn the_state_of_a_flow_that_has_asked_its_user() {
    let paused: Value = include_str!("../../fixtures/paused-flow-v1.json").parse().unwrap();
    let rig = crate::flows::rig(&store(&paused["store"]).await);
    let call = json!({
        "name": "flows__pause", "requestState": sealed("flow"),
        "inputResponses": {"9518930c39d0": {"action": "decline"}},
    });
    let response =
        Client::of(&rig.gateway, MODERN, forms()).await.request("tools/call", call).await;
    assert!(text(&response).contains("The user did not approve this call"), "{response}");
}

#[cfg(feature = "http")]
#[tokio::test(start_paused = true)]
async fn the_ticket_in_a_login_link() {
    let gateway = gateway_core::Gateway::builder()
        .servers(json!({"mcpServers": {"tracker": {"url": "https://tracker.invalid/mcp"}}}))
        .settings(json!({"servers": {"tracker": {"isolation": "subject"}}}))
        .lazy(true)
        .sealing_key(KEY);
    let login =
        gateway.build().unwrap().login_by_ticket(sealed("login").as_str().unwrap()).unwrap();
    assert_eq!(
        (&*login.server, login.tenant.as_deref(), login.subject.as_deref()),
        ("tracker", Some("acme"), Some("ann"))
    );
}
