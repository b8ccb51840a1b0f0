//! The sessions of clients with a handshake.

use serde_json::json;

use super::{begin_session, echo, request};
use crate::harness::{Client, LEGACY, LIST_CHANGED, Site, assert_contains};

#[test]
fn a_hundred_abandoned_sessions_share_one_process() {
    let (site, fixture) = Site::with(json!({}));
    let service = site.serve();
    for _ in 0..100 {
        let session = [("mcp-session-id", &*begin_session(&service))];
        service
            .post("/mcp", &request("tools/call", echo(json!({}))), &session)
            .unwrap()
            .message()
            .ok();
    }
    assert_eq!(fixture.starts(), 1);
    assert_contains(service.get("/metrics").text(), &["gateway_http_sessions 100\n"]);
}

#[test]
fn overlapping_requests_with_one_id_each_get_their_own_answer() {
    let (site, fixture) = Site::with(json!({}));
    let service = site.serve();
    let (web, session, gate) = (&service.web, begin_session(&service), site.path("gate"));
    let call = |args| {
        web.post("/mcp", &request("tools/call", echo(args)), &[("mcp-session-id", &session)])
    };
    std::thread::scope(|scope| {
        let first =
            scope.spawn(|| call(json!({"wait_for": gate, "is": "first"})).unwrap().message());
        fixture.wait_to_receive(1, "tools/call");
        assert_contains(call(json!({"is": "second"})).unwrap().message().text(), &["second"]);
        site.save("gate", "");
        assert_contains(first.join().unwrap().text(), &["first"]);
    });
}

#[test]
fn two_clients_with_one_progress_token_and_one_id_hear_and_cancel_only_their_own() {
    let (site, fixture) = Site::with(json!({}));
    let service = site.serve();
    let [mut one, mut two] = ["one", "two"].map(|name| {
        let mut client = Client::over_http(&service, "/mcp");
        client.handshake(LEGACY);
        let mut call = echo(json!({"progress": 1, "message": name, "wait_for": site.path("gate")}));
        call["_meta"] = json!({"progressToken": 7});
        assert_eq!(client.send("tools/call", call), 2);
        client
    });
    for (client, name) in [(&mut one, "one"), (&mut two, "two")] {
        let progress = client.notification("notifications/progress").params();
        assert_eq!((&progress["message"], &progress["progressToken"]), (&json!(name), &json!(7)));
    }
    one.cancel(2);
    fixture.wait_to_receive(1, "notifications/cancelled");
    site.save("gate", "");
    two.answer(2).ok();
}

#[test]
fn a_session_hears_of_changes_on_its_stream() {
    let (site, _) = Site::with(json!({}));
    let service = site.serve();
    let mut client = Client::over_http(&service, "/mcp/fx");
    client.handshake(LEGACY);
    client.call("echo", json!({"tools": ["echo", "new"]})).ok();
    client.notification(LIST_CHANGED);
}

#[test]
fn a_session_that_was_ended_is_not_found() {
    let service = Site::new().serve();
    let session = [("mcp-session-id", &*begin_session(&service))];
    service.send("DELETE", "/mcp", &session, "").is(200);
    service.post("/mcp", &request("ping", json!({})), &session).unwrap().is(404);
}
