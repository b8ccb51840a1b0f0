//! Two processes with one secret: what either can serve, and what fails clearly on the other.

use serde_json::{Value, json};

use super::{begin_session, echo, request};
use crate::harness::{Client, LEGACY, MODERN, PROPER, Service, Site, assert_contains};

fn replicas(server_era: &str) -> (Site, [Service; 2]) {
    let site = Site::new();
    site.add_protocol_server("fx");
    site.settings(json!({"servers": {"fx": {"protocol": server_era}}}));
    let replica = |state| {
        site.http(&[]).env("GATEWAY_STATE_DIR", site.path(state)).env("MRTR_SECRET", "s".repeat(32))
    };
    let replicas = ["one", "two"].map(|state| replica(state).serve());
    (site, replicas)
}

fn clients(replicas: &[Service; 2], capabilities: Value) -> [Client; 2] {
    replicas.each_ref().map(|replica| {
        let mut client = Client::over_http(replica, "/mcp/fx");
        client.capabilities = capabilities.clone();
        client.handshake(MODERN);
        client
    })
}

#[test]
fn a_modern_servers_rounds_go_on_anywhere_and_a_legacy_servers_only_where_they_began() {
    for server_era in [MODERN, LEGACY] {
        let (_site, replicas) = replicas(server_era);
        let [mut first, mut second] = clients(&replicas, json!({"elicitation": {}}));
        let mut call = json!({"name": "test_input_required_result_request_state"});
        let asked = first.request("tools/call", call.clone()).result();
        let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
        (call["requestState"], call["inputResponses"]) =
            (asked["requestState"].clone(), json!({key: {"action": "accept"}}));
        let mut answer = second.request("tools/call", call.clone());
        if server_era == LEGACY {
            assert_contains(answer.line, &["another replica"]);
            answer = first.request("tools/call", call);
        }
        assert_contains(answer.text(), &["accept"]);
    }
}

#[test]
fn a_task_of_a_replicas_own_process_says_so_elsewhere() {
    let (_site, replicas) = replicas(MODERN);
    let [mut first, mut second] =
        clients(&replicas, json!({"extensions": {"io.modelcontextprotocol/tasks": {}}}));
    let task = first.call("job", json!({})).result()["taskId"].take();
    assert_contains(
        second.request("tasks/get", json!({"taskId": task})).line,
        &["another replica"],
    );
}

#[test]
fn a_session_is_taken_up_by_any_replica_and_its_subscriptions_need_its_stream() {
    let (_site, [first, second]) = replicas(LEGACY);
    let session = ("mcp-session-id", &*begin_session(&first));
    let post = |method, params| {
        second.post("/mcp", &request(method, params), &[session]).unwrap().message()
    };
    post("tools/call", echo(json!({}))).ok();
    let watched = json!({"uri": "test://watched-resource"});
    assert_contains(post("resources/subscribe", watched.clone()).line, &["one replica"]);
    let _stream = second.send("GET", "/mcp", &[session, PROPER[1]], "").is(200);
    post("resources/subscribe", watched).result();
}

#[test]
fn the_secret_is_redacted_from_a_file_that_a_tool_reads() {
    let site = Site::new();
    site.entry("repo", json!({"builtin": "repo"}));
    for file in [".env", "notes.txt"] {
        site.save(file, "MRTR_SECRET=0123456789abcdef0123456789abcdef\n");
    }
    let read = site.serve().execute("repo", "read_file", json!({"path": "notes.txt"})).message();
    assert_contains(read.text(), &["MRTR_SECRET=[REDACTED]"]);
}
