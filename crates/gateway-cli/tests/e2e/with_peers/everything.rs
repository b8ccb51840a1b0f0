//! `server-everything`, a legacy server that uses the whole protocol.

use serde_json::json;

use super::{installed, script};
use crate::harness::{Client, LEGACY, MODERN, Service, Site, assert_contains, wait_until};

fn start() -> (Site, Service) {
    let (site, server) =
        (Site::new(), script("node_modules/@modelcontextprotocol/server-everything/dist/index.js"));
    site.entry(
        "everything",
        json!({"command": installed("target/peers/bin/node"), "args": [server]}),
    );
    let service = site.serve();
    (site, service)
}

#[test]
#[ignore = "needs Node, the official client and server-everything"]
fn its_questions_reach_the_official_client_in_either_era() {
    let (site, service) = start();
    let driver =
        site.node(&[&script("input-driver.ts"), &format!("{}/mcp/everything", service.origin)]);
    let output = driver.run("").exits(0).stdout;
    assert_eq!(output.lines().count(), 2);
    for (line, era) in output.lines().zip([LEGACY, MODERN]) {
        assert_contains(line, &[era, "elicited", "sampled"]);
    }
}

#[test]
#[ignore = "needs Node and server-everything"]
fn its_task_is_followed_to_the_end() {
    let (_site, service) = start();
    let mut client = Client::over_http(&service, "/mcp");
    client.handshake(LEGACY);
    let call = json!({"name": "everything__simulate-research-query", "arguments": {"topic": "tides"}, "task": {}});
    let task = json!({"taskId": client.request("tools/call", call).result()["task"]["taskId"]});
    wait_until("the task", || {
        client.request("tasks/get", task.clone()).result()["status"] == "completed"
    });
    assert_contains(client.request("tasks/result", task).text(), &["tides"]);
}
