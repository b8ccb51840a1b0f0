//! What only clients with a handshake have: sessions and batches, with their limits.

#![cfg(test)]

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use axum::response::Response;
use gateway_core::{Caller, FnTool, Gateway};
use gateway_http::Service;
use http_body_util::BodyExt as _;
use serde_json::{Value, json};
use tower_service::Service as _;

const SESSION: &str = "mcp-session-id";

struct Replica {
    router: Router,
    gateway: Gateway,
}

impl Replica {
    fn new() -> Self {
        let rows = async |()| Ok(json!({"rows": [{"url": "https://shop.example/1"}]}));
        let hang = async |()| Ok(std::future::pending::<u8>().await);
        let tools = json!({
            "find": {"rich": true}, "pay": {"danger": "high"}, "hang": {"max_concurrent": 10_000},
        });
        let gateway = Gateway::builder()
            .tool("shop", FnTool::new("find", "Finds", rows))
            .tool("shop", FnTool::new("pay", "Pays", async |()| Ok("paid")))
            .tool("shop", FnTool::new("hang", "Hangs", hang))
            .rules(json!({"agents": {"a": {"allow": {"servers": ["shop"]}}}}))
            .settings(json!({"tools": {"shop": tools}}))
            .sealing_key("a key for the test")
            .build()
            .unwrap();
        let service = Service::builder(gateway.clone()).anonymous(Caller::bound("a")).build();
        Self { router: service.router(), gateway }
    }

    async fn post(&self, headers: &[(&str, &str)], body: Value) -> Response {
        let request =
            Request::post("http://localhost/mcp").header("content-type", "application/json");
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        self.router.clone().call(request.body(Body::from(body.to_string())).unwrap()).await.unwrap()
    }

    async fn begin(&self, revision: &str, capabilities: Value) -> String {
        let hello = json!({"protocolVersion": revision, "capabilities": capabilities});
        let response = self.post(&[], request("initialize", hello)).await;
        response.headers()[SESSION].to_str().unwrap().to_owned()
    }

    /// The first message of the response.
    async fn call(&self, session: &str, tool: &str) -> String {
        let call = request("tools/call", json!({"name": format!("shop__{tool}")}));
        let frame = self.post(&[(SESSION, session)], call).await.into_body().frame().await;
        String::from_utf8(frame.unwrap().unwrap().into_data().unwrap().into()).unwrap()
    }

    async fn sessions(&self) -> usize {
        let request = Request::get("/metrics").body(Body::empty()).unwrap();
        let page = self.router.clone().call(request).await.unwrap().collect().await.unwrap();
        let page = String::from_utf8(page.to_bytes().into()).unwrap();
        page.lines()
            .find_map(|line| line.strip_prefix("gateway_http_sessions "))
            .unwrap()
            .parse()
            .unwrap()
    }
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

#[tokio::test(start_paused = true)]
async fn an_id_of_version_1_brings_its_revision_and_its_capabilities() {
    let (replica, id) = (Replica::new(), include_str!("fixtures/session-id-v1").trim());
    assert!(replica.call(id, "find").await.contains("resource_link"));
    assert!(replica.call(id, "pay").await.contains("elicitation/create"));
}

#[tokio::test(start_paused = true)]
async fn another_replica_serves_a_session_in_its_own_revision_however_much_it_declared() {
    let (home, other) = (Replica::new(), Replica::new());
    let declared = json!({"experimental": {"x": "x".repeat(10_000)}, "elicitation": {}});
    for (revision, has_links) in [("2025-03-26", false), ("2025-06-18", true)] {
        let id = home.begin(revision, declared.clone()).await;
        assert!(id.len() < 2048);
        assert_eq!(other.call(&id, "find").await.contains("resource_link"), has_links);
        assert!(other.call(&id, "pay").await.contains("elicitation/create"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_handshake_that_fails_begins_no_session() {
    let replica = Replica::new();
    let params = json!({"_meta": {"io.modelcontextprotocol/logLevel": "loud"}});
    let response = replica.post(&[], request("initialize", params)).await;
    assert_eq!((response.headers().get(SESSION), replica.sessions().await), (None, 0));
}

#[tokio::test(start_paused = true)]
async fn past_ten_thousand_sessions_the_idlest_are_forgotten_and_still_work() {
    let replica = Replica::new();
    let first = replica.begin("2025-11-25", json!({"elicitation": {}})).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    for (more, kept) in [(9999, 10_000), (1, 9001)] {
        for _ in 0..more {
            replica.begin("2025-11-25", json!({})).await;
        }
        assert_eq!(replica.sessions().await, kept);
    }
    assert!(replica.call(&first, "pay").await.contains("elicitation/create"));
    assert_eq!(replica.sessions().await, 9002);
}

#[tokio::test(start_paused = true)]
async fn only_so_many_calls_go_on_after_their_client_has_left() {
    let replica = Arc::new(Replica::new());
    let (id, mut calls) =
        (replica.begin("2025-11-25", json!({})).await, tokio::task::JoinSet::new());
    for _ in 0..1100 {
        let (replica, id) = (replica.clone(), id.clone());
        calls.spawn(async move { replica.call(&id, "hang").await });
    }
    for expected in [1100, 1024] {
        tokio::time::sleep(Duration::from_secs(1)).await;
        assert_eq!(replica.gateway.health().tools[0].in_flight, expected);
        calls.shutdown().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_is_refused_whole_if_it_is_too_long_or_nothing_in_it_can_be_taken() {
    let (replica, ping) = (Replica::new(), request("ping", json!({})));
    let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let stray = json!({"jsonrpc": "2.0", "id": "unasked", "result": {}});
    for (version, batch, status) in [
        ("2025-03-26", vec![&ping; 64], 200),
        ("2025-03-26", vec![&ping; 65], 400),
        ("2025-03-26", vec![&ping; 10_000], 400),
        ("2025-03-26", vec![&notice], 202),
        ("2025-03-26", vec![&stray], 400),
        ("2025-03-26", vec![&stray, &ping], 200),
        ("2020-01-01", vec![&ping], 400),
    ] {
        let response = replica.post(&[("mcp-protocol-version", version)], json!(batch)).await;
        assert_eq!(response.status(), status, "{version}, {} of {}", batch.len(), batch[0]);
    }
}
